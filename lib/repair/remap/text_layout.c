// SPDX-License-Identifier: GPL-2.0-only
/* This runs with our own rights, outside the symbol reader, so it keeps libelf away from the target's bytes. */
#include <elf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "repair/remap/text_functions.h"
#include "repair/remap/text_layout.h"

#define MAX_SEGMENTS 64
#define MAX_SECTIONS 512

/**
 * struct module - a file as it is loaded; addresses are the file's own
 * @bias: what the loader has added to them
 * @code: all instructions in @vma are within this
 * @frames: the section .eh_frame, if it is known
 */
struct module {
	const struct mw_patient *patient;
	const struct mw_vma *vma;
	uint64_t *allowance;
	Elf64_Ehdr header;
	Elf64_Phdr segments[MAX_SEGMENTS];
	uint64_t bias;
	struct mw_range code;
	struct mw_range frames;
};

static bool is_of_module(const struct module *module, const struct mw_vma *vma)
{
	return vma && vma->inode == module->vma->inode && vma->device == module->vma->device;
}

/* Reads from any mapping of that part of the file. Tools that rewrite a file move its headers far back. */
static bool read_mapped(const struct module *module, uint64_t offset, void *data, size_t size)
{
	const struct mw_patient *patient = module->patient;
	size_t index = module->vma - patient->vmas.items;
	size_t end = min(index + MAX_SEGMENTS, patient->vmas.count);

	for (size_t i = mw_since(index, MAX_SEGMENTS); i < end; i++) {
		const struct mw_vma *vma = &patient->vmas.items[i];
		uint64_t within = offset - vma->offset, length = vma->end - vma->start;

		if (is_of_module(module, vma) && within < length && size <= length - within)
			return mw_patient_read(patient, vma->start + within, data, size);
	}
	return false;
}

static bool read_headers(struct module *module)
{
	Elf64_Ehdr *header = &module->header;

	return read_mapped(module, 0, header, sizeof(*header)) &&
	       !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
	       header->e_ident[EI_CLASS] == ELFCLASS64 &&
	       header->e_phentsize == sizeof(Elf64_Phdr) && header->e_phnum <= MAX_SEGMENTS &&
	       read_mapped(module, header->e_phoff, module->segments,
			   header->e_phnum * sizeof(Elf64_Phdr));
}

/* Segments can share a page of the file, and then only an executable one can be meant. */
static bool find_bias(struct module *module)
{
	const struct mw_vma *vma = module->vma;
	unsigned int nr_found = 0;

	for (unsigned int i = 0; i < module->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &module->segments[i];
		uint64_t bias = vma->start - vma->offset + segment->p_offset - segment->p_vaddr;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
		    segment->p_offset >= vma->offset + (vma->end - vma->start) ||
		    segment->p_offset + segment->p_filesz <= vma->offset)
			continue;
		if (!nr_found++) {
			module->bias = bias;
			module->code.start = segment->p_vaddr;
		}
		if (bias != module->bias)
			return false;
		module->code.end = segment->p_vaddr + segment->p_filesz;
	}
	return nr_found;
}

/* Closes @fd unless it is the module's file. */
static int only_if_same(const struct module *module, int fd)
{
	struct stat status;
	Elf64_Ehdr header;

	if (fd < 0)
		return -1;
	/* On overlayfs and btrfs, the device is not the one that /proc/PID/maps shows. */
	if (!fstat(fd, &status) && status.st_ino == module->vma->inode &&
	    pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
	    !memcmp(&header, &module->header, sizeof(header)))
		return fd;
	close(fd);
	return -1;
}

/* The first way takes privileges, and the last fails for a file that was deleted. */
static int open_file(const struct module *module)
{
	const struct mw_vma *vma = module->vma;
	pid_t tid = module->patient->tid;
	int fd = only_if_same(module, mw_open_regular("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
						      tid, vma->start, vma->end));

	if (fd < 0)
		fd = only_if_same(module, mw_open_regular("/proc/%d/exe", tid));
	if (fd < 0)
		fd = only_if_same(module, mw_open_regular("/proc/%d/root%s", tid, vma->path));
	return fd;
}

static bool is_eh_frame(int fd, const Elf64_Shdr *names, const Elf64_Shdr *section)
{
	char name[sizeof(".eh_frame")];

	return pread(fd, name, sizeof(name), (off_t)(names->sh_offset + section->sh_name)) ==
		       sizeof(name) &&
	       !memcmp(name, ".eh_frame", sizeof(name));
}

/* Only sections tell code from the constants in the same segment, and they are not loaded. */
static void read_sections(struct module *module, int fd)
{
	const Elf64_Ehdr *header = &module->header;
	size_t size = header->e_shnum * sizeof(Elf64_Shdr);
	struct mw_range code = { UINT64_MAX, 0 };
	Elf64_Shdr sections[MAX_SECTIONS];

	if (header->e_shentsize != sizeof(Elf64_Shdr) || size > sizeof(sections) ||
	    header->e_shstrndx >= header->e_shnum ||
	    pread(fd, sections, size, (off_t)header->e_shoff) != (ssize_t)size)
		return;
	for (unsigned int i = 0; i < header->e_shnum; i++) {
		const Elf64_Shdr *section = &sections[i];
		struct mw_range range = { section->sh_addr, section->sh_addr + section->sh_size };

		if (!(section->sh_flags & SHF_ALLOC))
			continue;
		if (section->sh_flags & SHF_EXECINSTR && range.start < module->code.end &&
		    range.end > module->code.start)
			code = (struct mw_range){ min(code.start, range.start),
						  max(code.end, range.end) };
		else if (is_eh_frame(fd, &sections[header->e_shstrndx], section))
			module->frames = range;
	}
	code = (struct mw_range){ max(code.start, module->code.start),
				  min(code.end, module->code.end) };
	if (code.start < code.end)
		module->code = code;
}

/* Copies from @address on, at most @size bytes and at most to the end of its segment. */
static struct mw_unwind_bytes copy(struct module *module, uint64_t address, uint64_t size)
{
	const struct mw_vma *vma = mw_patient_vma(module->patient, address + module->bias);
	struct mw_unwind_bytes copy = { address + module->bias };

	for (unsigned int i = 0; i < module->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &module->segments[i];
		uint64_t within = address - segment->p_vaddr;

		if (segment->p_type != PT_LOAD || within >= segment->p_filesz)
			continue;
		size = min(size, segment->p_filesz - within);
		/* A file can also be mapped by hand, without the rest of it in the expected place. */
		if (!is_of_module(module, vma) || !size || size > *module->allowance ||
		    vma->offset + (copy.address - vma->start) != segment->p_offset + within)
			break;
		*module->allowance -= size;
		copy.bytes = mw_zalloc(size);
		if (mw_patient_read(module->patient, copy.address, copy.bytes, size))
			copy.size = size;
		break;
	}
	return copy;
}

static void read_functions(struct module *module, struct mw_text *text)
{
	struct mw_unwind_bytes index = {}, frames;
	uint64_t address;

	for (unsigned int i = 0; i < module->header.e_phnum && !index.bytes; i++)
		if (module->segments[i].p_type == PT_GNU_EH_FRAME)
			index = copy(module, module->segments[i].p_vaddr,
				     module->segments[i].p_filesz);
	if (mw_unwind_index_frames(&index, &address)) {
		frames = copy(module, address - module->bias, UINT64_MAX);
		mw_text_take_functions(text, &frames, &index);
	} else {
		/* Static programs are linked without an index. */
		frames = copy(module, module->frames.start,
			      module->frames.end - module->frames.start);
		mw_text_take_functions(text, &frames, NULL);
	}
	free(index.bytes);
	free(frames.bytes);
}

void mw_text_read_layout(struct mw_text *text, const struct mw_patient *patient,
			 const struct mw_vma *vma, uint64_t *allowance)
{
	struct module module = { patient, vma, allowance };
	uint64_t start, end;
	int fd;

	if (!read_headers(&module) || !find_bias(&module))
		return;
	fd = open_file(&module);
	if (fd >= 0) {
		read_sections(&module, fd);
		close(fd);
	}
	start = max(module.code.start + module.bias, vma->start);
	end = min(module.code.end + module.bias, vma->end);
	if (start < end) {
		text->data_before = start - vma->start;
		text->data_after = vma->end - end;
	}
	read_functions(&module, text);
}
