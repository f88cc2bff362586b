/* SPDX-License-Identifier: GPL-2.0-only */
/* The names of the kernel's code and data. They come from the running kernel, and so only for its own samples. */
#ifndef MW_EXPLAIN_NAMING_KERNEL_H
#define MW_EXPLAIN_NAMING_KERNEL_H

#include "detect/kernel_time.h"
#include "explain/naming/naming.h"
#include "symbols/kernel/identity.h"

#define MW_KERNEL_MODULE "[kernel]"

struct mw_kernel_names;

/* For the samples in @tally, of the kernel with this build id. It reads nothing before it is asked for a name. */
struct mw_kernel_names *mw_kernel_names_new(const char *build_id,
					    const struct mw_kernel_layout *layout,
					    const struct mw_kernel_tally *tally);
/* The types in the accesses that it has named go with it. */
void mw_kernel_names_free(struct mw_kernel_names *names);

/* The function at a position, or NULL. */
const char *mw_kernel_function_at(struct mw_kernel_names *names, uint64_t position);
/* The system call or fault behind a door, for the caller to free. Where @calls tell none, its other samples do. */
char *mw_name_kernel_entry(struct mw_kernel_names *names, const struct mw_kernel_door *door,
			   const struct mw_kernel_calls *calls);
/* As mw_name_access() and mw_name_callers() together, for an accessor that is in the kernel. */
void mw_name_kernel_access(struct mw_kernel_names *names, const struct mw_accessor *accessor,
			   struct mw_finding_access *access);

#endif
