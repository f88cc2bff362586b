// SPDX-License-Identifier: GPL-2.0-only
#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "symbols/dwarf/elf_file.h"

/* libdw reads every debug section whole, so the DWARF of a bigger file is mapped instead. */
#define MAX_READ_BYTES (256L << 20)
#define MAX_BUILD_ID_BYTES 64

bool mw_elf_open(struct mw_elf_file *file, int fd)
{
	struct stat status;
	Elf *elf = NULL;

	if (fd < 0)
		return false;
	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || elf_version(EV_CURRENT) == EV_NONE)
		goto fail;
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!elf || elf_kind(elf) != ELF_K_ELF)
		goto fail;
	*file = (struct mw_elf_file){ .fd = fd, .size = status.st_size, .elf = elf };
	return true;

fail:
	elf_end(elf);
	close(fd);
	return false;
}

void mw_elf_close(struct mw_elf_file *file)
{
	if (!file->elf)
		return;
	dwarf_end(file->dwarf);
	elf_end(file->whole);
	elf_end(file->mapped);
	elf_end(file->elf);
	close(file->fd);
	*file = (struct mw_elf_file){ 0 };
}

char *mw_hex_build_id(const void *id, ssize_t length)
{
	const uint8_t *bytes = id;
	char *hex;

	if (length <= 0 || length > MAX_BUILD_ID_BYTES)
		return NULL;
	hex = mw_zalloc(2 * length + 1);
	for (ssize_t i = 0; i < length; i++)
		snprintf(hex + 2 * i, 3, "%02x", bytes[i]);
	return hex;
}

char *mw_elf_build_id(Elf *elf)
{
	const void *id = NULL;
	ssize_t length = dwelf_elf_gnu_build_id(elf, &id);

	return mw_hex_build_id(id, length);
}

const char *mw_elf_soname(Elf *elf)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section))) {
		GElf_Shdr header;
		Elf_Data *data;
		GElf_Dyn entry;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
			if (entry.d_tag == DT_SONAME)
				return elf_strptr(elf, header.sh_link, entry.d_un.d_val);
		break;
	}
	return NULL;
}

/* Empty for a section without contents or a valid name. */
static const char *section_name(Elf *elf, Elf_Scn *section)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) || !gelf_getshdr(section, &header) ||
	    header.sh_type == SHT_NOBITS)
		return "";
	return elf_strptr(elf, names, header.sh_name) ?: "";
}

static bool is_debug_section(Elf *elf, Elf_Scn *section, const char *name)
{
	const char *found = section_name(elf, section);

	return (mw_text_starts_with(found, ".debug_") || mw_text_starts_with(found, ".zdebug_")) &&
	       !strcmp(strchr(found, '_') + 1, name);
}

bool mw_elf_has_debug_section(Elf *elf, const char *name)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section)))
		if (is_debug_section(elf, section, name))
			return true;
	return false;
}

/* The next section of strings after @section, which is NULL at first. */
static Elf_Data *next_strings(Elf *elf, Elf_Scn **section)
{
	while ((*section = elf_nextscn(elf, *section))) {
		Elf_Data *data = NULL;

		if (is_debug_section(elf, *section, "str") ||
		    is_debug_section(elf, *section, "str.dwo") ||
		    is_debug_section(elf, *section, "line_str"))
			data = elf_getdata(*section, NULL);
		if (data && data->d_buf && data->d_size)
			return data;
	}
	return NULL;
}

/* libdw 0.188 hands out strings without checking that they end within their section. */
static bool strings_are_terminated(Elf *elf)
{
	Elf_Scn *section = NULL;

	for (Elf_Data *data; (data = next_strings(elf, &section));)
		if (((char *)data->d_buf)[data->d_size - 1])
			return false;
	return true;
}

Elf_Data *mw_elf_strings_with(Elf *elf, const char *string)
{
	Elf_Scn *section = NULL;

	for (Elf_Data *data; (data = next_strings(elf, &section));)
		if ((uintptr_t)string - (uintptr_t)data->d_buf < data->d_size)
			return data;
	return NULL;
}

Dwarf *mw_elf_load_dwarf(struct mw_elf_file *file)
{
	Elf *elf = file->elf;

	if (file->size > MAX_READ_BYTES) {
		file->mapped = elf_begin(file->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
		elf = file->mapped;
	}
	if (!elf)
		return NULL;
	file->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	return file->dwarf && strings_are_terminated(elf) ? file->dwarf : NULL;
}

Dwarf_CFI *mw_elf_load_eh_frame(struct mw_elf_file *file)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(file->elf, section)))
		if (!strcmp(section_name(file->elf, section), ".eh_frame"))
			return dwarf_getcfi_elf(file->elf);

	/*
	 * Without the section, libdw reads the whole file, which makes libelf 0.188 leak whatever
	 * it had read through the same handle.
	 */
	if (file->size > MAX_READ_BYTES)
		return NULL;
	file->whole = elf_begin(file->fd, ELF_C_READ, NULL);
	return elf_rawfile(file->whole, NULL) ? dwarf_getcfi_elf(file->whole) : NULL;
}

bool mw_elf_mapping_is_cut(const struct mw_elf_file *file)
{
	struct stat status;

	return file->mapped && (fstat(file->fd, &status) || status.st_size < file->size);
}
