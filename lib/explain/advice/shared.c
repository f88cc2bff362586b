// SPDX-License-Identifier: GPL-2.0-only
/* The diagnosis and the fix for each shape of true sharing. */
#include "explain/advice/adviser.h"
#include "explain/sharing/usage.h"

void advise_shared(struct adviser *adviser)
{
	const struct mw_finding_access *access = adviser->pattern.a;
	const struct mw_type *type = access ? access_field_type(access) : NULL;
	const struct mw_language_advice *language = mw_language_advice(adviser->finding, type);

	switch (adviser->pattern.shape) {
	case MW_SHAPE_HOT_LOCK:
		say(adviser,
		    "The threads contend for one lock, %s, so padding will not help. Do more work each time that it is taken, or split the data into parts with a lock each, on separate lines.",
		    adviser->a);
		if (adviser->finding->role == MW_ROLE_RWLOCK)
			say(adviser,
			    " Readers write to it too, so it does not help that they only read the data.");
		adviser_say_cost(adviser, round_up(type ? type->size ?: 1 : 1, adviser->line_size),
				 "part");
		return;
	case MW_SHAPE_FLAGS_IN_ONE_WORD:
		say(adviser,
		    "The threads set and clear bits in one word, %s, so padding will not help. Test a flag before writing it, or give each thread's flags a word on a cache line of their own.",
		    adviser->a);
		break;
	case MW_SHAPE_QUEUE_INDICES:
		say(adviser,
		    "%s and %s are the indices of a queue: each side writes one and reads the other, so padding alone can make it slower. Move each index once for a batch of items, and let each side keep a copy of the other's index, to read the real one only when the copy says full or empty. The copy alone does not help a queue that is mostly empty.",
		    adviser->a, adviser->b);
		return;
	case MW_SHAPE_UNCHANGED_STORE:
		say(adviser,
		    "Nearly every store to %s writes the value that is there already, and yet takes the line from the other cores. Read it first, and store only if it differs.",
		    adviser->a);
		adviser_say_cost(adviser, 0, "object");
		return;
	case MW_SHAPE_REFERENCE_COUNT:
		say(adviser,
		    "The threads take and drop references to one object, which %s counts, so padding will not help. Borrow the object where a reference is held already, keep one for longer, or give each thread a copy of the object.",
		    adviser->a);
		return;
	case MW_SHAPE_HOT_COUNTER:
		say(adviser,
		    "The threads all add to one counter, %s, so padding will not help. Add in batches, or give each thread a shard on a cache line of its own and sum the shards when reading.",
		    adviser->a);
		break;
	default:
		if (access && writers_of(adviser->finding, bytes_of(access)).count == 1) {
			say(adviser,
			    "One thread writes %s, and others read it while it does, so padding will not help. Hand the data over in larger batches, write it less often, or let the readers keep a copy for longer.",
			    adviser->a);
			return;
		}
		say(adviser,
		    "The threads really do share %s, so padding will not help. Test before storing, batch the updates, or give each thread a copy on a cache line of its own and combine the copies when reading.",
		    adviser->a);
	}
	adviser_say_cost(adviser, adviser->line_size, "thread");
	if (language->shard && adviser->pattern.shape != MW_SHAPE_UNKNOWN)
		language->shard(adviser->finding, type);
}

void advise_what_remains(struct mw_finding *finding)
{
	const struct mw_finding_access *busiest = NULL;
	char *name;

	mw_vec_for_each(access, &finding->accesses)
		if (bytes_of(access) & finding->truly_shared &&
		    (!busiest || (mw_compare(access->role, busiest->role) ?:
					  mw_compare(access->nr_samples, busiest->nr_samples)) > 0))
			busiest = access;
	name = adviser_name_of(busiest);
	if (busiest && mw_role_is_lock(busiest->role))
		mw_advice_add(
			finding,
			" The threads also contend for one lock, %s, so then take it less often or split what it guards.",
			name);
	else
		mw_advice_add(
			finding,
			" The threads really do share %s, so then shard it or batch its updates.",
			name);
	free(name);
}
