// SPDX-License-Identifier: GPL-2.0-only
/* Which change to Rust each shape needs. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "explain/patch/rust/crate.h"

/* The name in the source of a type that is used through references alone; else NULL. */
static const char *shared_type_name(struct mw_patch *patch, const struct mw_type *type)
{
	const char *tag = type && type->tag ? type->tag : "",
		   *name = mw_patch_last_name(patch, tag);
	const char *argument = !strcmp(name, "Atomic") ? strchr(tag, '<') : NULL;

	/* In newer versions of Rust, AtomicU64 is another name for Atomic<u64>. */
	if (argument && argument[1])
		return mw_patch_format(patch, "Atomic%c%.*s", toupper((unsigned char)argument[1]),
				       (int)strcspn(argument + 2, ">"), argument + 2);
	return mw_text_starts_with(name, "Atomic") || !strcmp(name, "Mutex") ||
			       !strcmp(name, "RwLock") ?
		       name :
		       NULL;
}

static void locate(const struct mw_finding_access *access, struct mw_path *path)
{
	path->count = 0;
	if (access && access->datum.type && !access->datum.ambiguous)
		mw_type_locate(access->datum.type, access->datum.offset, access->size, path);
}

static bool part_slots(struct rust_crate *crate, const struct mw_type *type)
{
	const char *name = shared_type_name(crate->patch, type);

	if (mw_type_is_own_record(type))
		return rust_align_struct(crate, type);
	if (!name)
		return mw_patch_refuse(crate->patch,
				       "every use of the elements would have to change");
	return rust_wrap_elements(crate, name);
}

static bool part_block(struct rust_crate *crate, const struct mw_finding_access *access)
{
	struct mw_path path;

	locate(access, &path);
	for (const struct mw_part *part = path.parts; part < path.parts + path.count; part++) {
		const char *name = shared_type_name(crate->patch, part->type);

		if (mw_type_is_own_record(part->type))
			return rust_align_struct(crate, part->type);
		if (name)
			return rust_wrap_boxed(crate, name);
	}
	return false;
}

/* Aligning what a lock holds moves it to lines of its own. */
static bool part_lock_from_data(struct rust_crate *crate)
{
	const char *lock = NULL;
	struct mw_path path;

	locate(crate->patch->pattern->b, &path);
	for (const struct mw_part *part = path.parts; part < path.parts + path.count; part++) {
		if (lock && mw_type_is_own_record(part->type))
			return rust_align_struct(crate, part->type);
		if (lock && !mw_text_starts_with(part->type->tag ?: "", "UnsafeCell"))
			return rust_wrap_guarded(crate, lock);
		lock = lock ?: part->type->lock ? shared_type_name(crate->patch, part->type) : NULL;
	}
	return false;
}

static const struct mw_token *find_variable(const struct rust_crate *crate,
					    const struct mw_datum *datum)
{
	const char *name = mw_patch_last_name(crate->patch, datum->holder);
	const struct mw_token *found = NULL;

	if (datum->declared.file)
		return mw_patch_find(crate->patch, datum->declared.file, datum->declared.line,
				     name);
	rust_for_each_token(token, crate) {
		if (!mw_token_is(token, name) || !mw_token_in(token - 1, "static let"))
			continue;
		if (found)
			return NULL;
		found = token;
	}
	return found;
}

static bool part_variables(struct rust_crate *crate)
{
	struct mw_tokens names = {};
	const struct mw_token *name;
	bool good = true;

	/* A wrapper fills its lines, so what is only read can stay as it is. */
	mw_vec_for_each(access, &crate->patch->finding->accesses) {
		const struct mw_datum *datum = &access->datum;

		if (!good || !access->write)
			continue;
		if (mw_type_is_own_record(datum->type)) {
			good = rust_align_struct(crate, datum->type);
			continue;
		}
		name = datum->is_variable && datum->holder &&
				       shared_type_name(crate->patch, datum->type) ?
			       find_variable(crate, datum) :
			       NULL;
		good = name;
		if (name)
			mw_tokens_add(&names, name);
	}
	good = good && (!names.list.count || rust_wrap_variables(crate, &names));
	mw_vec_free(&names.list);
	return good;
}

static bool change_layout(struct rust_crate *crate)
{
	const struct pattern *pattern = crate->patch->pattern;

	switch (pattern->shape) {
	case MW_SHAPE_THREAD_SLOTS:
	case MW_SHAPE_MISALIGNED_ARRAY:
		return part_slots(crate, pattern->type);
	case MW_SHAPE_SEPARATE_ALLOCATIONS:
		return part_block(crate, pattern->a);
	case MW_SHAPE_SEPARATE_VARIABLES:
		return part_variables(crate);
	case MW_SHAPE_READERS_WRITE_LOCK:
		return part_lock_from_data(crate);
	default:
		return crate->patch->layout && rust_part_fields(crate, crate->patch->layout);
	}
}

bool mw_patch_rust(struct mw_patch *patch)
{
	struct rust_crate crate;
	bool good = rust_crate_init(&crate, patch, patch->pattern->a->location.file) &&
		    change_layout(&crate);

	rust_crate_uninit(&crate);
	return good;
}
