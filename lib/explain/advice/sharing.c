// SPDX-License-Identifier: GPL-2.0-only
/* The diagnosis and the fix for each shape of sharing. What depends on the language is in its table. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "explain/advice/language.h"
#include "explain/patch/patch.h"

/* @a and @b name the data of the pattern's two accesses. */
struct adviser {
	struct mw_finding *finding;
	struct pattern pattern;
	const struct mw_language_advice *language;
	unsigned int line_size;
	char *a;
	char *b;
	char *alignment;
};

#define say(adviser, ...) mw_advice_add((adviser)->finding, __VA_ARGS__)

static char *name_of(const struct mw_finding_access *access)
{
	char *bytes, *name;

	if (!access)
		return mw_strdup("the data");
	if (access->field)
		return mw_format("`%s`", access->field);
	bytes = mw_format_bytes(mw_byte_mask(access->offset, access->size));
	name = mw_format("the data at byte%s %s", access->size > 1 ? "s" : "", bytes);
	free(bytes);
	return name;
}

static void say_cost(const struct adviser *adviser, uint64_t bytes, const char *per)
{
	adviser->finding->fix.extra_bytes = bytes;
	adviser->finding->fix.per = per;
	if (bytes)
		say(adviser, " That costs %" PRIu64 " bytes per %s.", bytes, per);
	else
		say(adviser, " That costs no memory.");
}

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
	say_cost(adviser, padding_of(adviser, a->size) + padding_of(adviser, b->size), "program");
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
	say_cost(adviser, padding_of(adviser, a->size), "object");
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
	say_cost(adviser, adviser->line_size - (uint64_t)pattern->start % adviser->line_size,
		 "array");
}

static void advise_interleaved(struct adviser *adviser)
{
	say(adviser,
	    "The threads' elements are interleaved, as at %s. Give each thread a contiguous block that starts on a multiple of %u bytes (in OpenMP, schedule(static) with no chunk size).",
	    adviser->a, adviser->line_size);
	say_cost(adviser, 0, "array");
}

static void advise_slots(struct adviser *adviser)
{
	const struct pattern *pattern = &adviser->pattern;

	if (adviser->finding->kind == MW_MIXED_SHARING)
		say(adviser,
		    "Several threads use each of the neighbouring elements, such as %s. Best give each thread a copy of the array, and combine the copies when they are read. Or give",
		    adviser->a);
	else
		say(adviser, "Each thread %s, such as %s, right beside another's. Give",
		    access_is_to_lock(pattern->a) ? "takes its own lock" : "writes its own element",
		    adviser->a);
	say(adviser, " each element a cache line of its own with %s.", adviser->alignment);
	pad_element(adviser);
	if (!pattern->type)
		return;
	say_cost(adviser, padding_of(adviser, pattern->type->size), "element");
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
	say_cost(adviser, mw_since(layout.size, pattern->type->size), "object");
	layout_uninit(&layout);
}

static void advise_shared(struct adviser *adviser)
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
		say_cost(adviser, round_up(type ? type->size ?: 1 : 1, adviser->line_size), "part");
		return;
	case MW_SHAPE_FLAGS_IN_ONE_WORD:
		say(adviser,
		    "The threads set and clear bits in one word, %s, so padding will not help. Test a flag before writing it, or give each thread's flags a word on a cache line of their own.",
		    adviser->a);
		break;
	case MW_SHAPE_HOT_COUNTER:
		if (adviser->finding->role == MW_ROLE_REFERENCE_COUNT) {
			say(adviser,
			    "The threads take and drop references to one object, which %s counts, so padding will not help. Borrow the object where a reference is held already, keep one for longer, or give each thread a copy of the object.",
			    adviser->a);
			return;
		}
		say(adviser,
		    "The threads all add to one counter, %s, so padding will not help. Add in batches, borrow rather than count references, or give each thread a shard on a cache line of its own and sum the shards when reading.",
		    adviser->a);
		break;
	default:
		say(adviser,
		    "The threads really do share %s, so padding will not help. Test before storing, batch the updates, or give each thread a copy on a cache line of its own and combine the copies when reading.",
		    adviser->a);
	}
	say_cost(adviser, adviser->line_size, "thread");
	if (language->shard && adviser->pattern.shape != MW_SHAPE_UNKNOWN)
		language->shard(adviser->finding, type);
}

static void say_what_remains(struct mw_finding *finding)
{
	const struct mw_finding_access *busiest = NULL;
	char *name;

	mw_vec_for_each(access, &finding->accesses)
		if (mw_byte_mask(access->offset, access->size) & finding->truly_shared &&
		    (!busiest || (mw_compare(access->role, busiest->role) ?:
					  mw_compare(access->nr_samples, busiest->nr_samples)) > 0))
			busiest = access;
	name = name_of(busiest);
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

static void advise_clash(struct adviser *adviser)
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
	};

	advisers[adviser->pattern.shape](adviser);
}

/* The code has a target's names in it, which must not bring control characters along. */
static void defuse_lines(char *text)
{
	for (char *line = text, *end; line && (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		mw_text_defuse(line);
		*end = '\n';
	}
}

static void advise(struct mw_finding *finding, struct pattern pattern,
		   void (*say_all)(struct adviser *))
{
	struct adviser adviser = {
		.finding = finding,
		.pattern = pattern,
		.language = mw_language_advice(finding, pattern.type),
		.line_size = finding->line_size,
		.a = name_of(pattern.a),
		.b = name_of(pattern.b),
	};

	adviser.alignment = adviser.language->alignment(finding->line_size);
	finding->fix.shape = pattern.shape;
	say_all(&adviser);
	mw_propose_patch(finding, &adviser.pattern, adviser.language->reorders_fields);
	defuse_lines(finding->fix.code);
	free(adviser.alignment);
	free(adviser.b);
	free(adviser.a);
}

void mw_advise_false_sharing(struct mw_finding *finding)
{
	advise(finding, pattern_of_clash(finding), advise_clash);
}

void mw_advise_true_sharing(struct mw_finding *finding)
{
	advise(finding, pattern_of_shared(finding), advise_shared);
}

void mw_advise_mixed_sharing(struct mw_finding *finding)
{
	advise(finding, pattern_of_clash(finding), advise_clash);
	say_what_remains(finding);
}
