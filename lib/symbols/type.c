// SPDX-License-Identifier: GPL-2.0-only
/* From an offset in a type to the member or element there. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "symbols/type.h"

/* Unions within unions multiply, and a damaged file could nest many. */
#define MAX_TRIALS 256

struct search {
	uint64_t size;
	unsigned int nr_trials;
	struct mw_path trial;
	struct mw_path *best;
};

static bool covers(const struct mw_type *record, const struct mw_member *member, uint64_t offset)
{
	return offset >= member->offset &&
	       (offset - member->offset < member->size || mw_member_runs_on(record, member));
}

/* An empty base class overlaps real members, and ends the path in what looks like padding. */
static int fit_of(const struct mw_path *path, uint64_t size)
{
	const struct mw_part *end = mw_path_end(path);

	if (end->type->kind == MW_TYPE_RECORD)
		return 0;
	if (end->offset || end->type->size != size)
		return 1;
	return end->type->kind == MW_TYPE_POINTER ? 3 : 2;
}

static void descend(struct search *search, const struct mw_type *type, uint64_t offset)
{
	struct mw_path *trial = &search->trial;
	struct mw_part *part = &trial->parts[trial->count++];
	bool room = trial->count < MW_MAX_TYPE_DEPTH, ends = true;

	*part = (struct mw_part){ type, offset };
	if (room && type->kind == MW_TYPE_ARRAY && type->element->size) {
		descend(search, type->element, offset % type->element->size);
		ends = false;
	}
	mw_vec_for_each(member, &type->members) {
		if (!room || !covers(type, member, offset) || search->nr_trials >= MAX_TRIALS)
			continue;
		part->member = member;
		descend(search, member->type, member->bit_field ? 0 : offset - member->offset);
		ends = false;
	}
	if (ends && (!search->nr_trials++ ||
		     fit_of(trial, search->size) > fit_of(search->best, search->size)))
		*search->best = *trial;
	trial->count--;
}

void mw_type_locate(const struct mw_type *type, uint64_t offset, uint64_t size,
		    struct mw_path *path)
{
	descend(&(struct search){ .size = size, .best = path }, type, offset);
}

const struct mw_part *mw_path_own_record(const struct mw_path *path)
{
	for (const struct mw_part *part = path->parts; part <= mw_path_end(path); part++)
		if (part->member && !part->type->system)
			return part;
	return NULL;
}

static bool starts_word(const char *at, const char *word)
{
	return !strncasecmp(at, word, strlen(word));
}

bool mw_name_means_lock(const char *name)
{
	for (const char *at = name; at && *at && *at != '<'; at++) {
		bool block_or_clock =
			at > name && strchr("bBcC", at[-1]) && !(islower(at[-1]) && *at == 'L');

		if (starts_word(at, "mutex") || starts_word(at, "mtx"))
			return true;
		if (starts_word(at, "lock") && !block_or_clock && !starts_word(at, "lockfree") &&
		    !starts_word(at, "lock_free") && !starts_word(at, "lockless"))
			return true;
	}
	return false;
}

bool mw_type_is_slice(const struct mw_type *type)
{
	return type->language == MW_LANGUAGE_GO && type->system && type->members.count == 3 &&
	       mw_text_equal(type->members.items->name, "array");
}

bool mw_type_equal(const struct mw_type *a, const struct mw_type *b)
{
	return a == b || (a->name && a->size == b->size && mw_text_equal(a->name, b->name));
}
