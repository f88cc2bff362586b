/* SPDX-License-Identifier: GPL-2.0-only */
/* The code of a process's program and libraries, and where its functions start. */
#ifndef MW_REPAIR_REMAP_TEXT_H
#define MW_REPAIR_REMAP_TEXT_H

#include "finding/finding.h"
#include "repair/remap/patient.h"

/**
 * struct mw_text - a copy of one executable mapping of a file
 * @offset: of @start in the file
 * @functions: in order, from the unwind tables. All that they cover is code, and each starts at an instruction.
 * @data_before: so many bytes at its start are known not to be code, and @data_after at its end
 * @patient: to read the tables of switches from, or NULL. It must be open while sites are looked for.
 */
struct mw_text {
	uint64_t start;
	size_t size;
	uint8_t *bytes;
	uint64_t offset;
	char *path;
	MW_DECLARE_VEC(struct mw_range) functions;
	size_t data_before;
	size_t data_after;
	const struct mw_patient *patient;
};

struct mw_texts {
	MW_DECLARE_VEC(struct mw_text) list;
};

/* Reads all of them but the kernel's vDSO. Uninit @texts either way. */
bool mw_texts_read(struct mw_texts *texts, const struct mw_patient *patient,
		   struct mw_refusal *refusal);
void mw_texts_uninit(struct mw_texts *texts);

/* These give NULL if there is none at @address. */
struct mw_text *mw_texts_find(const struct mw_texts *texts, uint64_t address);
const struct mw_range *mw_text_function(const struct mw_text *text, uint64_t address);
/* How many of its functions start at or before @address. */
size_t mw_text_functions_up_to(const struct mw_text *text, uint64_t address);

#endif
