// SPDX-License-Identifier: GPL-2.0-only
/* The Go patcher: which declaration a shape needs padded, and by how much. */
#include <string.h>

#include "base/text.h"
#include "explain/patch/go.h"
#include "explain/sharing/go_padding.h"

/* The variable or field that is an array, or that points to the data. @nr_indexes follow its name. */
struct holder {
	const char *name;
	bool is_field;
	unsigned int nr_indexes;
	struct mw_declared declared;
};

/* A struct without a name may show no package. It is most likely in that of the code that uses it. */
static bool pad_struct(struct mw_patch *patch, const struct mw_type *type, const uint64_t *gaps)
{
	const char *path = type->declared.file;
	const struct mw_token *keyword = NULL;
	struct go_package package;
	bool good;

	if (!path && !type->tag)
		path = patch->pattern->a->location.file;
	if (go_package_init(&package, patch, path))
		keyword = go_find_struct(&package, type);
	good = keyword && go_pad_struct(&package, keyword, gaps) && go_spend(&package, 0);
	go_package_uninit(&package);
	return good;
}

static bool pad_ends(struct mw_patch *patch, const struct mw_type *type, uint64_t before,
		     uint64_t after)
{
	uint64_t *gaps = mw_zalloc((type->members.count + 1) * sizeof(*gaps));
	bool good;

	gaps[0] = before;
	gaps[type->members.count] = after;
	good = pad_struct(patch, type, gaps);
	free(gaps);
	return good;
}

static bool is_nil_checked(const struct mw_patch *patch, const struct mw_type *type)
{
	return patch->finding->nil_checked && mw_type_equal(patch->finding->nil_checked, type);
}

/* The fields keep their order, which is the smaller change, at the cost of a gap for each change of group. */
static bool part_fields(struct mw_patch *patch, const struct layout *layout)
{
	const struct mw_type *type = layout->type;
	uint64_t *gaps = mw_zalloc((type->members.count + 1) * sizeof(*gaps));
	const struct placed_member *last = NULL;
	bool good;

	for (size_t i = 0; i < type->members.count; i++) {
		mw_vec_for_each(placed, &layout->members) {
			if (placed->member != &type->members.items[i] || !placed->used)
				continue;
			if (last && last->group != placed->group)
				gaps[i] = go_gap_after(last->member->type, patch->line_size);
			last = placed;
		}
	}
	if (is_nil_checked(patch, type))
		gaps[0] = patch->line_size;
	good = mw_type_is_own_record(type) && pad_struct(patch, type, gaps);
	free(gaps);
	return good;
}

/* From a name such as "table.rows[]" or "metrics.hits". */
static struct holder holder_named(struct mw_patch *patch, const struct mw_datum *datum)
{
	const char *name = datum->holder ?: "", *dot = strrchr(name, '.');
	struct holder holder = { .is_field = dot, .declared = datum->declared };

	name = dot ? dot + 1 : name;
	holder.name = mw_patch_format(patch, "%.*s", (int)strcspn(name, "["), name);
	while ((name = strchr(name, '['))) {
		holder.nr_indexes++;
		name++;
	}
	return holder;
}

/* A dot may also follow a package's name. The line is 1 for what the package declares. */
static const struct go_name *find_holder(struct go_package *package, const struct holder *holder)
{
	struct mw_token name = { MW_TOKEN_WORD, strlen(holder->name), .text = holder->name,
				 .source = package->home };
	const struct mw_token *use =
		mw_source_find(package->home, holder->declared.line, name.text);
	const struct go_name *found = NULL;

	if (holder->declared.line > 1 && use)
		found = go_declared_by(package, use) ?: go_look_up(package, use, use);
	/* A captured variable may have the line on which its closure starts. */
	else if (holder->declared.line > 1)
		found = go_look_up(package, &name,
				   mw_source_line(package->home, holder->declared.line + 1));
	for (const struct go_name *field = go_namesakes(package, &name); holder->is_field && field;
	     field = field->namesake)
		if (field->kind == GO_FIELD && field->type && mw_tokens_equal(field->token, &name))
			found = field;
	if (!found && holder->declared.line == 1)
		found = go_look_up(package, &name, package->home->first);
	if (!found)
		mw_patch_refuse(package->patch, "the declaration of `%s` was not found in %s",
				holder->name, mw_path_name(package->home->path));
	return found;
}

static bool pad_variable(struct mw_patch *patch, const struct mw_datum *datum)
{
	struct holder holder = holder_named(patch, datum);
	uint64_t gap = go_gap_after(datum->type, patch->line_size);
	const struct go_name *variable = NULL;
	struct go_package package;
	bool good;

	if (mw_type_is_own_record(datum->type))
		return pad_ends(patch, datum->type, gap, gap);
	holder.is_field = false;
	if (go_package_init(&package, patch, holder.declared.file))
		variable = find_holder(&package, &holder);
	good = variable && go_wrap_variable(&package, variable, datum->type, gap);
	go_package_uninit(&package);
	return good;
}

static bool can_be_padded(const struct mw_datum *datum)
{
	return datum->type && (datum->is_variable ? datum->declared.file != NULL :
						    mw_type_is_own_record(datum->type));
}

static bool pad_object(struct mw_patch *patch, const struct mw_finding_access *access)
{
	const struct mw_type *type = access->datum.type;

	if (access->datum.is_variable)
		return pad_variable(patch, &access->datum);
	return pad_ends(patch, type, go_object_front_padding(access, patch->line_size),
			go_tail_padding(access, type, patch->line_size));
}

static bool is_padded_alike(const struct mw_datum *a, const struct mw_datum *b)
{
	if (a->is_variable && !mw_type_is_own_record(a->type))
		return mw_text_equal(a->holder, b->holder);
	return mw_type_equal(a->type, b->type);
}

/*
 * Each object that is written gets lines of its own, and then it does not matter what its neighbours are.
 * If one cannot, as when it is the runtime's, those that are only read must.
 */
static bool part_objects(struct mw_patch *patch)
{
	const struct mw_finding_access *all = patch->finding->accesses.items;
	bool with_reads = false;

	mw_vec_for_each(access, &patch->finding->accesses)
		with_reads |= access->write && !can_be_padded(&access->datum);
	mw_vec_for_each(access, &patch->finding->accesses) {
		bool is_due = (access->write || with_reads) && can_be_padded(&access->datum);

		for (const struct mw_finding_access *other = all; other < access && is_due; other++)
			is_due = !(other->write || with_reads) || !can_be_padded(&other->datum) ||
				 !is_padded_alike(&access->datum, &other->datum);
		if (is_due && !pad_object(patch, access))
			return false;
	}
	return true;
}

/* The array's element is the outermost in which the two accesses differ. NULL if it is behind a pointer. */
static const struct mw_type *find_array(struct mw_patch *patch, struct holder *holder)
{
	const struct mw_finding_access *access = patch->pattern->a;
	const struct mw_part *array = NULL;
	struct mw_path path;

	mw_type_locate(access->datum.type, access->datum.offset, access->size, &path);
	for (const struct mw_part *part = path.parts; part < mw_path_end(&path); part++) {
		if (part->type->kind == MW_TYPE_ARRAY) {
			array = array ?: part;
		} else if (!part->type->system && part->member->name) {
			*holder = (struct holder){ part->member->name, true, 0,
						   part->member->declared };
			array = NULL;
		}
	}
	if (access->datum.in_array && array == path.parts)
		return access->datum.type;
	return array ? array[1].type : NULL;
}

static bool pad_elements(struct mw_patch *patch)
{
	const struct pattern *pattern = patch->pattern;
	const struct mw_datum *datum = &pattern->a->datum, *other = &pattern->b->datum;
	struct holder holder = holder_named(patch, datum);
	const struct mw_type *element = find_array(patch, &holder);
	bool are_rows = pattern->shape == MW_SHAPE_SHORT_ROWS, are_blocks;
	const struct go_name *name = NULL;
	struct go_package package;
	bool good;

	/* Each goroutine has its own small slice, or a pointer to a value that was allocated by itself. */
	are_blocks = !element && (!datum->in_array || holder.nr_indexes ||
				  (datum->index_known && other->index_known &&
				   pattern->a->offset - datum->index * datum->type->size !=
					   pattern->b->offset - other->index * datum->type->size));
	element = element ?: datum->type;
	if (are_rows && !are_blocks && element->kind != MW_TYPE_ARRAY)
		return mw_patch_refuse(patch, "the code works out where each row starts");
	if (!element->size || holder.nr_indexes > 1)
		return false;
	if (!holder.declared.file)
		holder.declared = (struct mw_declared){ pattern->a->location.file,
							pattern->a->location.line };
	if (go_package_init(&package, patch, holder.declared.file))
		name = find_holder(&package, &holder);
	if (are_blocks)
		good = name && go_lengthen_blocks(&package, name, holder.nr_indexes,
						  round_up(patch->line_size, element->size) /
							  element->size);
	else
		good = name &&
		       go_wrap_elements(&package, name, go_front_padding(patch->finding, element),
					go_tail_padding(pattern->a, element, patch->line_size));
	go_package_uninit(&package);
	return good;
}

static bool pad_slots(struct mw_patch *patch)
{
	const struct pattern *pattern = patch->pattern;

	if (pattern->thread_index_last)
		return mw_patch_refuse(patch, "each use of the table needs its indexes swapped");
	if (mw_type_is_own_record(pattern->type) && pattern->shape != MW_SHAPE_SHORT_ROWS)
		return pad_ends(patch, pattern->type,
				go_front_padding(patch->finding, pattern->type),
				go_tail_padding(pattern->a, pattern->type, patch->line_size));
	return pad_elements(patch);
}

static bool choose_edits(struct mw_patch *patch)
{
	if (patch->layout)
		return part_fields(patch, patch->layout);
	switch (patch->pattern->shape) {
	case MW_SHAPE_SEPARATE_ALLOCATIONS:
	case MW_SHAPE_SEPARATE_VARIABLES:
		return part_objects(patch);
	case MW_SHAPE_THREAD_SLOTS:
	case MW_SHAPE_MISALIGNED_ARRAY:
	case MW_SHAPE_SHORT_ROWS:
		return pad_slots(patch);
	default:
		return false;
	}
}

bool mw_patch_go(struct mw_patch *patch)
{
	const struct mw_type *checked = patch->finding->nil_checked;
	const struct pattern *pattern = patch->pattern;

	if (!pattern->a || !pattern->b ||
	    (!pattern->a->datum.type && pattern->shape != MW_SHAPE_SEPARATE_ALLOCATIONS))
		return mw_patch_refuse(
			patch,
			"the data's type is unknown, as it always is after -ldflags=-s or -w");
	if (pattern->b->checks_nil && checked && checked->kind == MW_TYPE_ARRAY &&
	    mw_type_is_own_record(checked->element))
		checked = checked->element;
	if (pattern->b->checks_nil ? !mw_type_is_own_record(checked) : !choose_edits(patch))
		return false;
	/* Parted fields have this in front of them already. */
	if (mw_type_is_own_record(checked) &&
	    (pattern->b->checks_nil || !patch->layout ||
	     !is_nil_checked(patch, patch->layout->type)) &&
	    !pad_ends(patch, checked, patch->line_size, 0))
		return false;
	return go_tidy(patch);
}
