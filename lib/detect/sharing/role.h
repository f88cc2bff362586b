/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells locks and reference counts by the pairs of operations that one thread applies to them. */
#ifndef MW_DETECT_SHARING_ROLE_H
#define MW_DETECT_SHARING_ROLE_H

#include "detect/sharing/sharing.h"

/* What the bytes of @accessor are, going by what its thread does to them. */
enum mw_role role_of(const struct mw_accessor *all, size_t count,
		     const struct mw_accessor *accessor);
/* Sets the roles of its accessors, and its own. */
void role_assign(struct mw_conflict *conflict);
/* If the latest hit of @accessor lets go of a lock that its thread has taken in @window, notes how long it held that. */
void role_note_hit(struct mw_accessor *all, size_t count, const struct mw_accessor *accessor,
		   const struct mw_window *window);

#endif
