// SPDX-License-Identifier: GPL-2.0-only
/* Advice for Go, which has no way to ask for alignment: all padding is a blank field. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "explain/advice/language.h"
#include "explain/sharing/go_padding.h"

#define PADDING "_ [%" PRIu64 "]byte"

static char *alignment(unsigned int line_size)
{
	return mw_format("a blank field such as `_ [%u]byte`", line_size);
}

/* Empty for an embedded field. */
static int name_length(const char *line)
{
	return strchr(line, ' ') ? (int)strcspn(line, " ") : 0;
}

/* Takes over @fields, which has one on each line, and lines up their types as gofmt does. */
static char *declare(const char *name, char *fields)
{
	char *text = NULL, *rest = fields, *line;
	int width = 0;
	size_t size;
	FILE *out = mw_must(open_memstream(&text, &size));

	fprintf(out, "type %s struct {\n", name);
	while ((line = strsep(&rest, "\n")) && *line) {
		int length = name_length(line);

		width = length ? max(width, length) : 0;
		for (const char *next = rest; length && next[strcspn(next, "\n ")] == ' ';
		     next = strchr(next, '\n') + 1)
			width = max(width, name_length(next));
		fprintf(out, "    %-*.*s%s\n", width, length, line, line + length);
	}
	fputs("}\n", out);
	fclose(out);
	free(fields);
	return mw_must(text);
}

/* Gives no code for a struct that has no name, or a field that cannot be spelt. */
static void declare_layout(struct mw_finding *finding, const struct layout *layout, uint64_t front,
			   uint64_t tail)
{
	bool is_checked = finding->nil_checked && mw_type_equal(finding->nil_checked, layout->type);
	bool is_complete = layout->type->tag;
	char *fields = NULL;
	size_t size;
	FILE *out = mw_must(open_memstream(&fields, &size));

	front = max(front,
		    is_checked ? layout->line_size : go_front_padding(finding, layout->type));
	if (front)
		fprintf(out, PADDING "\n", front);
	finding->fix.extra_bytes += front;
	mw_vec_for_each(placed, &layout->members) {
		const char *declaration = placed->member->declaration;

		if (placed->starts_line && placed > layout->members.items) {
			uint64_t gap = go_gap_after(placed[-1].member->type, layout->line_size);

			fprintf(out, PADDING "\n", gap);
			finding->fix.extra_bytes += gap;
		}
		is_complete &= declaration && !strchr(declaration, '\n');
		fprintf(out, "%s\n", declaration ?: "");
	}
	if (tail)
		fprintf(out, PADDING "\n", tail);
	fclose(out);
	if (is_complete)
		finding->fix.code = declare(layout->type->tag, mw_must(fields));
	else
		free(fields);
}

static void mention_nil_checks(struct mw_finding *finding)
{
	const struct mw_type *checked = finding->nil_checked;

	if (checked)
		mw_advice_add(
			finding,
			" Go reads the first byte of the `%s` to check each pointer to it for nil, so start %s with `_ [%u]byte`.",
			checked->tag	      ?:
				checked->name ?:
						"object",
			checked->kind == MW_TYPE_ARRAY ? "each element" : "it", finding->line_size);
}

static void pad_field(struct mw_finding *finding, const struct layout *layout, const char *fields)
{
	uint64_t gap = 0;

	mw_vec_for_each(placed, &layout->members)
		if (placed->starts_line && placed > layout->members.items)
			gap = max(gap, go_gap_after(placed[-1].member->type, layout->line_size));
	mw_advice_add(
		finding, " %s `" PADDING "` before %s, which parts them wherever the struct lies.",
		layout->moved ? "Group the fields by the goroutines that write them, and put" :
				"Put",
		gap, fields);
	mention_nil_checks(finding);
	declare_layout(finding, layout, 0, 0);
}

/* How the code that uses a type can name it, or NULL if that depends on its package. */
static const char *spelling_of(const struct mw_type *type)
{
	if (!type || !type->name || strstr(type->name, "..."))
		return NULL;
	if (mw_text_starts_with(type->name, "main.") && !strpbrk(type->name, "[·"))
		return type->name + strlen("main.");
	if (mw_text_starts_with(type->name, "sync.") || mw_text_starts_with(type->name, "atomic."))
		return type->name;
	return strchr(type->name, '.') ? NULL : type->name;
}

static void declare_wrapper(struct mw_finding *finding, const char *name,
			    const struct mw_type *type, uint64_t before, uint64_t after)
{
	const char *inner = spelling_of(type);
	char *first = before ? mw_format(PADDING "\n", before) : mw_strdup("");

	if (inner && !strchr(inner, '\n'))
		finding->fix.code =
			declare(name, mw_format("%s%s%s\n" PADDING "\n", first,
						strchr(inner, '.') ? "" : "v ", inner, after));
	free(first);
}

static uint64_t tail_of(const struct mw_finding *finding, const struct mw_type *type)
{
	uint64_t tail = 0;

	mw_vec_for_each(access, &finding->accesses)
		if (access->write)
			tail = max(tail, go_tail_padding(access, type, finding->line_size));
	return tail ?: finding->line_size;
}

static void pad_element(struct mw_finding *finding, const struct mw_type *type)
{
	struct layout layout;
	uint64_t tail;

	if (!type) {
		mw_advice_add(
			finding,
			" Put it at the end of the element's struct. Only a build without -ldflags=-s and -w shows which that is.");
		return;
	}
	tail = finding->fix.extra_bytes = tail_of(finding, type);
	if (mw_type_is_own_record(type)) {
		mw_advice_add(finding, " Here, add `" PADDING "` at the end of %s%s%s.", tail,
			      type->tag ? "`" : "the struct", type->tag ?: "",
			      type->tag ? "`" : "");
		layout_init(&layout, type, finding->line_size);
		declare_layout(finding, &layout, 0, tail);
		layout_uninit(&layout);
	} else {
		mw_advice_add(finding,
			      " Here, wrap each `%s` in a struct that ends in `" PADDING "`.",
			      type->name ?: "value", tail);
		declare_wrapper(finding, "slot", type, go_front_padding(finding, type), tail);
	}
	if (tail >= finding->line_size)
		mw_advice_add(finding, " Less may not do, since Go need not start them on a line.");
	mention_nil_checks(finding);
}

static void align_block(struct mw_finding *finding, const struct mw_type *type, uint64_t size)
{
	pad_element(finding, type);
}

static void pad_rows(struct mw_finding *finding, const struct pattern *pattern)
{
	uint64_t size = pattern->type ? max(pattern->type->size, 1) : 1;

	mw_advice_add(
		finding,
		" Leave %" PRIu64
		" unused %s after each row: as spare capacity if each is made by itself, or else by a longer stride.",
		round_up(finding->line_size, size) / size, pattern->type ? "elements" : "bytes");
}

static void shard(struct mw_finding *finding, const struct mw_type *type)
{
	mw_advice_add(finding,
		      " Goroutines move between threads, so hand each its own as it starts.");
	if (type)
		declare_wrapper(finding, "counterShard", type, 0, tail_of(finding, type));
}

static void advise_objects(struct mw_finding *finding, const struct pattern *pattern)
{
	const struct mw_finding_access *access =
		mw_type_is_own_record(pattern->a->datum.type) ? pattern->a : pattern->b;
	const struct mw_type *type = access->datum.type;
	uint64_t front, tail;
	struct layout layout;

	mw_advice_add(finding, "The allocator put separate objects on one cache line");
	if (access->object.allocated_at)
		mw_advice_add(finding, ", such as those from %s", access->object.allocated_at);
	if (!mw_type_is_own_record(type)) {
		mw_advice_add(finding, ". Make each %u bytes longer.", finding->line_size);
		return;
	}
	front = go_object_front_padding(access, finding->line_size);
	tail = finding->fix.extra_bytes = go_tail_padding(access, type, finding->line_size);
	mw_advice_add(finding, ". Add `" PADDING "` at the end of `%s`", tail,
		      type->tag		 ?:
			      type->name ?:
					   "struct");
	if (front)
		mw_advice_add(finding, ", and `" PADDING "` at its start.", front);
	else
		mw_advice_add(finding,
			      ", which moves it to a size class whose blocks have whole lines.");
	mention_nil_checks(finding);
	layout_init(&layout, type, finding->line_size);
	declare_layout(finding, &layout, front, tail);
	layout_uninit(&layout);
	finding->fix.per = "object";
	mw_advice_add(finding, " That costs %" PRIu64 " bytes per object.",
		      finding->fix.extra_bytes);
}

static void advise_variables(struct mw_finding *finding, const struct pattern *pattern)
{
	const struct mw_type *type = pattern->a->datum.type;
	uint64_t gap = type ? go_gap_after(type, finding->line_size) : finding->line_size;

	mw_advice_add(
		finding,
		"The %s put `%s` beside %s%s%s on one cache line, and their order cannot be chosen. Put each that is written into a struct, between two fields `" PADDING
		"`. That costs %" PRIu64 " bytes per variable.",
		pattern->a->object.storage == MW_STORAGE_GLOBAL ? "linker" : "allocator",
		pattern->a->object.name, pattern->b->object.name ? "`" : "",
		pattern->b->object.name ?: "another object", pattern->b->object.name ? "`" : "",
		gap, 2 * gap);
	finding->fix.extra_bytes = 2 * gap;
	finding->fix.per = "object";
	declare_wrapper(finding, "padded", type, gap, gap);
}

/* Such checks are left in a finding only where they are all that one side does on the line. */
static bool advise_nil_checks(struct mw_finding *finding, struct pattern *pattern)
{
	struct pattern found = { MW_SHAPE_READ_MOSTLY_BESIDE_HOT, .type = finding->nil_checked };
	struct layout layout;

	mw_vec_for_each(access, &finding->accesses) {
		found.a = access->write ? access : found.a;
		found.b = access->checks_nil ? access : found.b;
	}
	if (!found.type || !found.a || !found.b)
		return false;
	*pattern = found;
	mw_advice_add(finding,
		      "Writes to `%s` take the line from goroutines that use nothing on it.",
		      found.a->field ?: "the data");
	mention_nil_checks(finding);
	if (mw_type_is_own_record(found.type)) {
		layout_init(&layout, found.type, finding->line_size);
		declare_layout(finding, &layout, 0, 0);
		layout_uninit(&layout);
		finding->fix.per = "object";
	}
	return true;
}

static bool advise(struct mw_finding *finding, struct pattern *pattern)
{
	if (mw_go_explain_runtime(finding)) {
		pattern->shape =
			mw_role_is_lock(finding->role) || pattern->shape == MW_SHAPE_HOT_LOCK ?
				MW_SHAPE_HOT_LOCK :
				MW_SHAPE_UNKNOWN;
		return true;
	}
	if (advise_nil_checks(finding, pattern))
		return true;
	if (pattern->shape == MW_SHAPE_SEPARATE_VARIABLES)
		advise_variables(finding, pattern);
	else if (pattern->shape == MW_SHAPE_SEPARATE_ALLOCATIONS)
		advise_objects(finding, pattern);
	else
		return false;
	return true;
}

const struct mw_language_advice mw_go_advice = {
	.advise = advise,
	.alignment = alignment,
	.pad_field = pad_field,
	.pad_element = pad_element,
	.pad_rows = pad_rows,
	.align_block = align_block,
	.shard = shard,
	.walks = { .huge_pages =
			   "allocate it with syscall.Mmap, and call syscall.Madvise with MADV_HUGEPAGE before its first use" },
};
