// SPDX-License-Identifier: GPL-2.0-only
/* The shape of true sharing. */
#include "explain/sharing/shape.h"
#include "explain/sharing/usage.h"

static enum mw_shape shape_of_shared(const struct mw_finding *finding,
				     const struct mw_finding_access *access)
{
	struct nest nest;

	nest_init(&nest, access);
	if (access_is_to_lock(access))
		return MW_SHAPE_HOT_LOCK;
	if (access->role == MW_ROLE_REFERENCE_COUNT ||
	    mw_datum_is_count(&access->datum, access->size))
		return MW_SHAPE_REFERENCE_COUNT;
	if (stays_unchanged(finding, bytes_of(access)))
		return MW_SHAPE_UNCHANGED_STORE;
	if (access->update == MW_UPDATE_BITS ||
	    (nest.end - nest.path.parts > 1 && nest.end[-2].member &&
	     nest.end[-2].member->bit_field))
		return MW_SHAPE_FLAGS_IN_ONE_WORD;
	return access->update == MW_UPDATE_COUNTS &&
			       writers_of(finding, bytes_of(access)).count > 1 ?
		       MW_SHAPE_HOT_COUNTER :
		       MW_SHAPE_UNKNOWN;
}

/* A lock wins even over busier data, which is shared only because the lock guards it. */
struct pattern pattern_of_shared(const struct mw_finding *finding)
{
	struct pattern best = {};

	mw_vec_for_each(access, &finding->accesses) {
		enum mw_shape shape;

		if (!access->write || !(bytes_of(access) & finding->truly_shared))
			continue;
		shape = shape_of_shared(finding, access);
		if (!best.a ||
		    (mw_compare(shape == MW_SHAPE_HOT_LOCK, best.shape == MW_SHAPE_HOT_LOCK) ?:
			     mw_compare(access->nr_samples, best.a->nr_samples)) > 0)
			best = (struct pattern){ shape, access };
	}
	return best;
}
