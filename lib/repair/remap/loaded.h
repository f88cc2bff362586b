/* SPDX-License-Identifier: GPL-2.0-only */
/* The headers of a program or library, as a process has them in memory. */
#ifndef MW_REPAIR_REMAP_LOADED_H
#define MW_REPAIR_REMAP_LOADED_H

#include <elf.h>

#include "repair/remap/patient.h"

#define MW_MAX_LOADED_SEGMENTS 64

/* The p_vaddr of @segments are addresses in the process. A file that @is_32_bit gets no segments. */
struct mw_loaded_file {
	bool is_32_bit;
	unsigned int nr_segments;
	Elf64_Phdr segments[MW_MAX_LOADED_SEGMENTS];
};

/* False unless @vma, one of the patient's, maps a part of an ELF file whose start is mapped below it. */
bool mw_loaded_file_of(const struct mw_patient *patient, const struct mw_vma *vma,
		       struct mw_loaded_file *file);

#endif
