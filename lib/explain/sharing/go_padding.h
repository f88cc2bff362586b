/* SPDX-License-Identifier: GPL-2.0-only */
/* How much padding Go needs. It aligns no type to more than 8 bytes, so often only distance helps. */
#ifndef MW_EXPLAIN_SHARING_GO_PADDING_H
#define MW_EXPLAIN_SHARING_GO_PADDING_H

#include "finding/finding.h"

/* What keeps the next bytes off the cache line of a @type, wherever that lies. */
uint64_t go_gap_after(const struct mw_type *type, unsigned int line_size);
/* What the end of @type needs, so that the one that @access uses shares no line with the next. */
uint64_t go_tail_padding(const struct mw_finding_access *access, const struct mw_type *type,
			 unsigned int line_size);
/* What its start needs, which is nothing unless goroutines check a pointer to an array of them for nil. */
uint64_t go_front_padding(const struct mw_finding *finding, const struct mw_type *type);
/* What the start of the object of @access needs, to keep off the line of a neighbour of any type. */
uint64_t go_object_front_padding(const struct mw_finding_access *access, unsigned int line_size);

#endif
