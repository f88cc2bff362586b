// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "symbols/dwarf/elf_file.h"
#include "symbols/kernel/identity.h"

void mw_kernel_read_build_id(char id[MW_KERNEL_ID_SIZE])
{
	FILE *notes = fopen("/sys/kernel/notes", "re");
	uint8_t body[256];
	Elf64_Nhdr note;

	*id = '\0';
	while (notes && fread(&note, sizeof(note), 1, notes)) {
		size_t name_size = round_up((size_t)note.n_namesz, 4);
		size_t size = name_size + round_up((size_t)note.n_descsz, 4);
		char *hex;

		if (size > sizeof(body) || fread(body, 1, size, notes) != size)
			break;
		if (note.n_type != NT_GNU_BUILD_ID || name_size != sizeof(ELF_NOTE_GNU) ||
		    memcmp(body, ELF_NOTE_GNU, name_size) != 0)
			continue;
		hex = mw_hex_build_id(body + name_size, note.n_descsz);
		snprintf(id, MW_KERNEL_ID_SIZE, "%s", hex ?: "");
		free(hex);
	}
	if (notes)
		fclose(notes);
}

/* The list is sorted by address, and only the variables of each CPU come before the first function. */
uint64_t mw_kernel_find_text(void)
{
	FILE *list = fopen("/proc/kallsyms", "re");
	uint64_t text = 0;
	char line[1024], *rest;

	while (list && fgets(line, sizeof(line), list)) {
		uint64_t address = strtoull(line, &rest, 16);

		if (!strncasecmp(rest, " t ", 3)) {
			text = address;
			break;
		}
	}
	if (list)
		fclose(list);
	return text;
}
