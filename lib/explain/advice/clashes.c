// SPDX-License-Identifier: GPL-2.0-only
/* The diagnosis and the fix for each shape of false sharing. What depends on the language is in its table. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "explain/advice/adviser.h"
#include "explain/sharing/usage.h"

static void say_how_to_allocate(const struct adviser *adviser)
{
	if (adviser->finding->object.storage == MW_STORAGE_HEAP &&
	    adviser->language->say_how_to_allocate)
		adviser->language->say_how_to_allocate(adviser->finding);
}

static void pad_element(const struct adviser *adviser)
{
	if (adviser->language->pad_element)
		adviser->language->pad_element(adviser->finding, adviser->pattern.type);
	say_how_to_allocate(adviser);
}

static uint64_t padding_of(const struct adviser *adviser, uint64_t size)
{
	return round_up(size, adviser->line_size) - size;
}

static void advise_variables(struct adviser *adviser)
{
	const struct mw_object *a = &adviser->pattern.a->object, *b = &adviser->pattern.b->object;

	say(adviser,
	    "The %s put `%s` and `%s` on one cache line. Give each a line of its own: declare both with %s.",
	    a->storage == MW_STORAGE_STACK ? "compiler" : "linker", a->name, b->name ?: "?",
	    adviser->alignment);
	adviser_say_cost(adviser, padding_of(adviser, a->size) + padding_of(adviser, b->size),
			 "program");
}

static void advise_allocations(struct adviser *adviser)
{
	const struct mw_object *a = &adviser->pattern.a->object, *b = &adviser->pattern.b->object;
	const struct mw_type *type = adviser->pattern.a->datum.type;

	say(adviser, "The allocator put separate objects on one cache line: those from %s",
	    a->allocated_at ?: "an unknown place");
	if (b->allocated_at && !mw_text_equal(a->allocated_at, b->allocated_at))
		say(adviser, " and %s", b->allocated_at);
	say(adviser, ".");
	if (type && type->size != a->size)
		type = NULL;
	mw_language_advice(adviser->finding, type)->align_block(adviser->finding, type, a->size);
	adviser_say_cost(adviser, padding_of(adviser, a->size), "object");
}

static void advise_misaligned(struct adviser *adviser)
{
	const struct pattern *pattern = &adviser->pattern;

	say(adviser,
	    "Each element of %" PRIu64
	    " bytes would fill whole lines, but the array starts %" PRIu64
	    " bytes into one, so %s shares a line with %s of the next or last element. Align the array: declare the element with %s.",
	    pattern->type->size, (uint64_t)pattern->start % adviser->line_size, adviser->a,
	    adviser->b, adviser->alignment);
	pad_element(adviser);
	adviser_say_cost(adviser,
			 adviser->line_size - (uint64_t)pattern->start % adviser->line_size,
			 "array");
}

static void advise_interleaved(struct adviser *adviser)
{
	say(adviser,
	    "The threads' elements are interleaved, as at %s. Give each thread a contiguous block that starts on a multiple of %u bytes%s.",
	    adviser->a, adviser->line_size,
	    adviser->finding->uses_openmp ? " (in OpenMP, schedule(static) with no chunk size)" :
					    "");
	if (!adviser->pattern.a->object.bounded)
		say(adviser,
		    " If this is a table with a column for each thread, put the thread index first.");
	adviser_say_cost(adviser, 0, "array");
}

static void advise_rows(struct adviser *adviser)
{
	const struct pattern *pattern = &adviser->pattern;

	say(adviser,
	    "Each thread writes a row of its own, such as that of %s, but one row ends on the cache line where the next begins.",
	    adviser->a);
	if (adviser->language->pad_rows)
		adviser->language->pad_rows(adviser->finding, pattern);
	else if (pattern->stride)
		say(adviser,
		    " Lengthen the stride from %" PRIu64 " to %" PRIu64
		    " bytes; the elements need no padding.",
		    pattern->stride, pattern->new_stride);
	else
		say(adviser, " Leave %u unused bytes after each row; the elements need no padding.",
		    adviser->line_size);
	adviser_say_cost(adviser,
			 pattern->stride ? pattern->new_stride - pattern->stride :
					   adviser->line_size,
			 "thread");
}

static void advise_table(struct adviser *adviser)
{
	say(adviser,
	    "Each thread writes its own element, such as %s, in every row of a table, so all threads meet on each row.",
	    adviser->a);
	if (adviser->language->group_by_thread)
		adviser->language->group_by_thread(adviser->finding, &adviser->pattern);
	else
		say(adviser,
		    " Put the thread index first, as in [thread][bin], and keep the threads' rows %u bytes apart.",
		    adviser->line_size);
	adviser_say_cost(adviser, adviser->line_size, "thread");
}

static void advise_slots(struct adviser *adviser)
{
	const struct pattern *pattern = &adviser->pattern;
	bool of_locks = access_is_to_lock(pattern->a);

	if (pattern->thread_index_last) {
		advise_table(adviser);
		return;
	}
	if (pattern->needs_copies) {
		say(adviser,
		    "Several threads write each of the neighbouring elements, such as %s, so padding would gain little. Give each thread a copy of the array, and combine the copies when they are read.",
		    adviser->a);
		adviser_say_cost(
			adviser,
			round_up(pattern->type ? pattern->type->size * max(pattern->count, 1) : 1,
				 adviser->line_size),
			"thread");
		return;
	}
	if (adviser->finding->kind == MW_MIXED_SHARING || (of_locks && adviser->finding->sweep))
		say(adviser, "The threads use neighbouring %s of an array, such as %s.",
		    of_locks ? "locks" : "elements", adviser->a);
	else
		say(adviser, "Each thread %s, such as %s, right beside another's.",
		    of_locks ? "takes its own lock in an array of them" : "writes its own element",
		    adviser->a);
	say(adviser, " Give each element a cache line of its own with %s.", adviser->alignment);
	pad_element(adviser);
	if (!pattern->type)
		return;
	adviser_say_cost(adviser, padding_of(adviser, pattern->type->size), "element");
	if (pattern->count > 1)
		say(adviser, " The %" PRIu64 " elements grow by %" PRIu64 " bytes in all.",
		    pattern->count, pattern->count * adviser->finding->fix.extra_bytes);
	if (adviser->finding->kind == MW_FALSE_SHARING && !pattern->a->atomic)
		say(adviser, " Working in a local variable, and storing it once, costs nothing.");
}

static void advise_bytes(struct adviser *adviser)
{
	if (!adviser->pattern.a) {
		say(adviser,
		    "Give the bytes that each thread uses a cache line of their own, with %s.%s",
		    adviser->alignment,
		    adviser->finding->kind == MW_FALSE_SHARING ?
			    " No store was sampled, so the writer is unknown." :
			    "");
		return;
	}
	say(adviser,
	    "Writes to %s take the line from threads that use %s. Move what is used independently to separate cache lines with %s, keeping a lock with its data, or regroup the fields by the thread that writes them.",
	    adviser->a, adviser->b, adviser->alignment);
}

static void pad_fields(const struct adviser *adviser, const struct layout *layout)
{
	char *fields = mw_strdup(""), *longer;

	mw_vec_for_each(placed, &layout->members) {
		struct mw_proposed_field *field;

		if (!placed->member->name)
			continue;
		field = mw_vec_push(&adviser->finding->fix.field_order);
		*field = (struct mw_proposed_field){ mw_text_copy(placed->member->name),
						     placed->starts_line };
		if (!placed->starts_line)
			continue;
		longer = mw_format("%s%s`%s`", fields, *fields ? " and " : "", field->name);
		free(fields);
		fields = longer;
	}
	adviser->language->pad_field(adviser->finding, layout, fields);
	say_how_to_allocate(adviser);
	free(fields);
}

static void advise_fields(struct adviser *adviser)
{
	const struct pattern *pattern = &adviser->pattern;
	bool a_is_lock = access_is_to_lock(pattern->a);
	struct layout layout;

	if (!layout_regroup(&layout, adviser->finding, pattern,
			    adviser->language->reorders_fields)) {
		layout_uninit(&layout);
		advise_bytes(adviser);
		return;
	}
	if (pattern->shape == MW_SHAPE_LOCK_BESIDE_DATA)
		say(adviser, "The lock %s shares its cache line with %s, which other threads use.",
		    a_is_lock ? adviser->a : adviser->b, a_is_lock ? adviser->b : adviser->a);
	else if (pattern->shape == MW_SHAPE_READ_MOSTLY_BESIDE_HOT)
		say(adviser, "%s is only read, but each write to %s takes it from its readers.",
		    adviser->b, adviser->a);
	else
		say(adviser, "%s and %s are written independently, and share a cache line.",
		    adviser->a, adviser->b);
	pad_fields(adviser, &layout);
	adviser_say_cost(adviser, mw_since(layout.size, pattern->type->size), "object");
	layout_uninit(&layout);
}

static void advise_readers(struct adviser *adviser)
{
	struct layout layout = {};

	say(adviser,
	    "The threads only read %s, but each writes the word of the lock beside it, %s, and so takes the line from the other readers. Move the data off the lock's line",
	    strcmp(adviser->a, adviser->b) ? adviser->b : "the guarded data", adviser->a);
	if (adviser->pattern.type && layout_regroup(&layout, adviser->finding, &adviser->pattern,
						    adviser->language->reorders_fields)) {
		say(adviser, ".");
		pad_fields(adviser, &layout);
		adviser_say_cost(adviser, mw_since(layout.size, adviser->pattern.type->size),
				 "object");
	} else {
		say(adviser, ", with %s.", adviser->alignment);
	}
	layout_uninit(&layout);
}

void advise_clash(struct adviser *adviser)
{
	static void (*const advisers[MW_NR_SHAPES])(struct adviser *) = {
		[MW_SHAPE_UNKNOWN] = advise_bytes,
		[MW_SHAPE_INDEPENDENT_FIELDS] = advise_fields,
		[MW_SHAPE_READ_MOSTLY_BESIDE_HOT] = advise_fields,
		[MW_SHAPE_LOCK_BESIDE_DATA] = advise_fields,
		[MW_SHAPE_THREAD_SLOTS] = advise_slots,
		[MW_SHAPE_INTERLEAVED_ELEMENTS] = advise_interleaved,
		[MW_SHAPE_MISALIGNED_ARRAY] = advise_misaligned,
		[MW_SHAPE_SEPARATE_ALLOCATIONS] = advise_allocations,
		[MW_SHAPE_SEPARATE_VARIABLES] = advise_variables,
		[MW_SHAPE_SHORT_ROWS] = advise_rows,
		[MW_SHAPE_READERS_WRITE_LOCK] = advise_readers,
		[MW_SHAPE_UNCHANGED_STORE] = advise_shared,
	};
	const struct pattern *pattern = &adviser->pattern;

	advisers[pattern->shape](adviser);
	if (pattern->a && pattern->shape != MW_SHAPE_UNCHANGED_STORE &&
	    !access_is_to_lock(pattern->a) &&
	    stays_unchanged(adviser->finding, bytes_of(pattern->a)))
		say(adviser,
		    " The stores to %s hardly ever change it, so testing before storing would help too.",
		    adviser->a);
}
