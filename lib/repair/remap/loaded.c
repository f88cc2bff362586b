// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "repair/remap/loaded.h"

static bool read_headers(const struct mw_patient *patient, uint64_t start,
			 struct mw_loaded_file *file)
{
	const Elf64_Phdr *first = NULL;
	Elf64_Ehdr header;
	uint64_t bias;

	if (!mw_patient_read(patient, start, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	file->is_32_bit = header.e_ident[EI_CLASS] == ELFCLASS32;
	file->nr_segments = file->is_32_bit ? 0 : min(header.e_phnum, MW_MAX_LOADED_SEGMENTS);
	if (!mw_patient_read(patient, start + header.e_phoff, file->segments,
			     file->nr_segments * sizeof(*file->segments)))
		return false;
	for (unsigned int i = 0; i < file->nr_segments && !first; i++)
		if (file->segments[i].p_type == PT_LOAD)
			first = &file->segments[i];
	if (!first)
		return file->is_32_bit;
	bias = start - (first->p_vaddr - first->p_offset);
	for (unsigned int i = 0; i < file->nr_segments; i++)
		file->segments[i].p_vaddr += bias;
	return true;
}

/* In a small file, several segments start in the first page. The headers are those of the lowest. */
bool mw_loaded_file_of(const struct mw_patient *patient, const struct mw_vma *vma,
		       struct mw_loaded_file *file)
{
	const struct mw_vma *start = NULL;

	for (size_t i = vma - patient->vmas.items + 1; vma->inode && i--;) {
		const struct mw_vma *other = &patient->vmas.items[i];
		bool is_same_file = other->inode == vma->inode && other->device == vma->device;

		if (is_same_file && !other->offset && !other->shared &&
		    (!start || other->end == start->start))
			start = other;
		else if (start)
			break;
	}
	return start && read_headers(patient, start->start, file);
}
