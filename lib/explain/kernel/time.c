// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/text.h"
#include "explain/kernel/time.h"
#include "explain/naming/callers.h"

/* Reading the kernel's symbols takes a tenth of a second, which less of the time is not worth. */
#define NOTABLE_SHARE 0.1
#define MIN_NOTABLE_NS (50 * NSEC_PER_MSEC)
#define MIN_LISTED_SHARE 0.01
#define MAX_LISTED 8
#define MAX_NAMED_DOORS 32

static int costliest_door_first(const void *left, const void *right)
{
	const struct mw_kernel_door *a = left, *b = right;

	return mw_compare(b->ns, a->ns) ?: mw_compare(a->last_at, b->last_at);
}

static int costliest_entry_first(const void *left, const void *right)
{
	return mw_compare(((const struct mw_kernel_entry *)right)->share,
			  ((const struct mw_kernel_entry *)left)->share);
}

static int costliest_function_first(const void *left, const void *right)
{
	const struct mw_kernel_function *a = left, *b = right;

	return mw_compare(b->share, a->share) ?: strcmp(a->name, b->name);
}

static void entry_uninit(struct mw_kernel_entry *entry)
{
	free(entry->name);
	mw_location_uninit(&entry->origin);
}

/* Takes over @entry. */
static void add_entry(struct mw_kernel_time *time, struct mw_kernel_entry *entry)
{
	mw_vec_for_each(known, &time->entries) {
		if (mw_text_equal(known->name, entry->name) &&
		    mw_same_source(&known->origin, &entry->origin)) {
			known->share += entry->share;
			entry_uninit(entry);
			return;
		}
	}
	*mw_vec_push(&time->entries) = *entry;
}

static void add_door(struct mw_kernel_time *time, const struct mw_kernel_door *door,
		     uint64_t whole_ns, struct mw_kernel_names *names)
{
	struct mw_variants variants = mw_variants_of(&door->example, SIZE_MAX);

	mw_vec_for_each(variant, &variants.list) {
		struct mw_kernel_entry entry = {
			door->example.process->pid,
			mw_name_kernel_entry(names, door, &variant->accessor.view.kernel_calls),
			.share = variant->share * (double)door->ns / (double)whole_ns
		};
		struct mw_call_chain chain;

		mw_chain_of_accessor(&chain, &variant->accessor);
		mw_name_code(&chain, variant->accessor.view.frame.ip, &entry.origin);
		add_entry(time, &entry);
	}
	mw_vec_free(&variants.list);
}

static void list_entries(struct mw_kernel_time *time, const struct mw_kernel_tally *tally,
			 uint64_t whole_ns, struct mw_kernel_names *names)
{
	MW_DECLARE_VEC(struct mw_kernel_door) doors = {};
	const struct mw_kernel_door *door;

	mw_table_for_each(door, &tally->doors)
		*mw_vec_push(&doors) = *door;
	mw_vec_sort(&doors, costliest_door_first);
	for (size_t i = 0; i < min(doors.count, MAX_NAMED_DOORS); i++)
		add_door(time, &doors.items[i], whole_ns, names);
	mw_vec_free(&doors);
	mw_vec_sort(&time->entries, costliest_entry_first);
	while (time->entries.count > MAX_LISTED ||
	       (time->entries.count &&
		time->entries.items[time->entries.count - 1].share < MIN_LISTED_SHARE))
		entry_uninit(&time->entries.items[--time->entries.count]);
}

static void list_functions(struct mw_kernel_time *time, const struct mw_kernel_tally *tally,
			   uint64_t whole_ns, struct mw_kernel_names *names)
{
	MW_DECLARE_VEC(struct mw_kernel_function) all = {};
	const struct mw_kernel_spot *spot;
	struct mw_kernel_function *function;
	struct mw_table by_name = {};

	mw_table_for_each(spot, &tally->spots) {
		const char *name = mw_kernel_function_at(names, spot->position);

		if (!name)
			continue;
		function = mw_table_get(&by_name, (uintptr_t)name) ?: mw_zalloc(sizeof(*function));
		*function = (struct mw_kernel_function){
			(char *)name, function->share + (double)spot->ns / (double)whole_ns
		};
		mw_table_set(&by_name, (uintptr_t)name, function);
	}
	mw_table_for_each(function, &by_name) {
		*mw_vec_push(&all) = *function;
		free(function);
	}
	mw_vec_sort(&all, costliest_function_first);
	mw_vec_for_each(costly, &all)
		if (time->functions.count < MAX_LISTED && costly->share >= MIN_LISTED_SHARE)
			*mw_vec_push(&time->functions) =
				(struct mw_kernel_function){ mw_text_copy(costly->name),
							     costly->share };
	mw_table_free(&by_name);
	mw_vec_free(&all);
}

void mw_explain_kernel_time(struct mw_kernel_time *time, const struct mw_kernel_tally *tally,
			    uint64_t whole_ns, struct mw_kernel_names *names)
{
	if (tally->ns < MIN_NOTABLE_NS || (double)tally->ns < NOTABLE_SHARE * (double)whole_ns)
		return;
	list_entries(time, tally, whole_ns, names);
	list_functions(time, tally, whole_ns, names);
}
