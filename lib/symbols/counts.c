// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/text.h"
#include "symbols/counts.h"
#include "symbols/short_name.h"

/* @block starts the tag of the library's record that has the members @strong and @weak. */
struct counted {
	const char *block;
	const char *strong;
	const char *weak;
	const char *pointer;
};

static const struct counted blocks[] = {
	{ "_Sp_counted_base<", "_M_use_count", "_M_weak_count", "shared_ptr" },
	{ "__shared_", "__shared_owners_", "__shared_weak_owners_", "shared_ptr" },
	{ "ArcInner<", "strong", "weak", "Arc" },
	{ "RcInner<", "strong", "weak", "Rc" },
	{ "RcBox<", "strong", "weak", "Rc" },
};

static bool is_library_record(const struct mw_type *type, const char *prefix)
{
	return type->system && type->tag && mw_text_starts_with(type->tag, prefix);
}

static const struct counted *find_count(const struct mw_path *path, const struct mw_part **found)
{
	for (const struct mw_part *part = path->parts; part < mw_path_end(path); part++) {
		*found = part;
		for (const struct counted *row = blocks; row < blocks + ARRAY_SIZE(blocks); row++)
			if (part->member && is_library_record(part->type, row->block) &&
			    (mw_text_equal(part->member->name, row->strong) ||
			     mw_text_equal(part->member->name, row->weak)))
				return row;
	}
	return NULL;
}

bool mw_path_is_count(const struct mw_path *path)
{
	const struct mw_part *part;

	return find_count(path, &part);
}

char *mw_count_name(const struct mw_datum *datum, const struct mw_path *path)
{
	const struct mw_part *part;
	const struct counted *row = find_count(path, &part);
	const char *tag, *arguments, *which;
	char *full, *pointer, *holder, *name;
	enum mw_language language;

	if (!row)
		return NULL;
	language = part->type->language;
	/* C++ has one kind of control block for all types, so only the pointer to it knows which. */
	tag = language == MW_LANGUAGE_RUST ? part->type->tag : datum->shared_ptr;
	arguments = tag ? strchr(tag, '<') : NULL;
	which = language == MW_LANGUAGE_RUST ? "strong" : "use";
	if (mw_text_equal(part->member->name, row->weak))
		which = "weak";
	full = mw_format("%s%s", row->pointer, arguments ?: "");
	pointer = mw_short_name(full, language);
	holder = mw_short_field_name(datum->holder, language);
	name = holder ? mw_format("%s (%s %s count)", holder, pointer, which) :
			mw_format("%s %s count", pointer, which);
	free(holder);
	free(pointer);
	free(full);
	return name;
}

const char *mw_path_shared_ptr(const struct mw_path *path)
{
	static const char *const tags[] = { "shared_ptr<", "__shared_ptr<", "weak_ptr<",
					    "__weak_ptr<" };

	for (const struct mw_part *part = mw_path_end(path); part-- > path->parts;)
		for (size_t i = 0; i < ARRAY_SIZE(tags); i++)
			if (is_library_record(part->type, tags[i]))
				return part->type->tag;
	return NULL;
}
