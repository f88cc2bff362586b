/* SPDX-License-Identifier: GPL-2.0-only */
/* What cannot be remapped exactly. These only read /proc, and change nothing in the process. */
#ifndef MW_REPAIR_REMAP_FITNESS_H
#define MW_REPAIR_REMAP_FITNESS_H

#include "repair/remap/patient.h"

/* Whether the kernel can do it at all. */
bool mw_remap_suits_kernel(struct mw_refusal *refusal);
/* Whether the seccomp filter and the rights that they inherit from us allow it. */
bool mw_remap_suits_our_children(struct mw_refusal *refusal);
/* @agent is the thread of ours that it has already, or 0. */
bool mw_remap_suits_process(const struct mw_patient *patient, pid_t agent,
			    struct mw_refusal *refusal);
/* Whether the page at @page may be taken away from it for a while. */
bool mw_remap_suits_page(const struct mw_patient *patient, uint64_t page,
			 struct mw_refusal *refusal);
/* Whether the code in @vma is as its file has it, so that a new mapping of the file can take its place. */
bool mw_remap_suits_code(const struct mw_patient *patient, const struct mw_vma *vma,
			 struct mw_refusal *refusal);

#endif
