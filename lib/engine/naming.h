/* SPDX-License-Identifier: GPL-2.0-only */
/* From addresses to the names in the program's source. */
#ifndef MW_ENGINE_NAMING_H
#define MW_ENGINE_NAMING_H

#include "engine/finding.h"

/* The innermost frame in the program's own source; failing that, the innermost of all. */
void mw_name_code(const struct mw_accessor *accessor, struct mw_location *location);
void mw_location_uninit(struct mw_location *location);

/* The object that holds the accessor's first byte, and that byte's offset in it if it has a name. */
void mw_name_data(const struct mw_accessor *accessor, struct mw_object *object, uint64_t *offset);

#endif
