/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells from a process's mappings whether it runs code that cannot be patched, or that would notice. */
#ifndef MW_REPAIR_REMAP_RUNTIMES_H
#define MW_REPAIR_REMAP_RUNTIMES_H

#include "repair/remap/patient.h"

bool mw_remap_suits_runtime(const struct mw_patient *patient, struct mw_refusal *refusal);

#endif
