// SPDX-License-Identifier: GPL-2.0-only
#include "explain/sharing/nil_checks.h"

/* The outermost struct or array that starts at the checked byte, or NULL. */
static const struct mw_type *object_of(const struct mw_finding_access *check)
{
	struct mw_path path;

	if (!check->datum.type || check->datum.ambiguous)
		return NULL;
	mw_type_locate(check->datum.type, check->datum.offset, 1, &path);
	for (const struct mw_part *part = path.parts; part < mw_path_end(&path); part++)
		if (!part->offset && !part->type->system)
			return part->type;
	return NULL;
}

/* A goroutine's check of an object that only it writes does no harm once the objects are apart. */
static bool is_written_by_other(const struct mw_finding *finding,
				const struct mw_finding_access *check, uint64_t size)
{
	mw_vec_for_each(access, &finding->accesses)
		if (access->write && mw_actor_of(access) != mw_actor_of(check) &&
		    access->offset >= check->offset && access->offset - check->offset < size)
			return true;
	return false;
}

static bool has_two_sides(const struct mw_finding *finding)
{
	pid_t first = 0;

	mw_vec_for_each(access, &finding->accesses) {
		if (access->checks_nil)
			continue;
		if (first && access->tid != first)
			return true;
		first = access->tid;
	}
	return false;
}

void mw_set_nil_checks_aside(struct mw_finding *finding)
{
	size_t kept = 0;

	mw_vec_for_each(check, &finding->accesses) {
		const struct mw_type *type = check->checks_nil ? object_of(check) : NULL;

		if (type && is_written_by_other(finding, check, type->size) &&
		    (!finding->nil_checked || type->size > finding->nil_checked->size))
			finding->nil_checked = type;
	}
	if (!has_two_sides(finding))
		return;
	mw_vec_for_each(access, &finding->accesses) {
		if (access->checks_nil)
			mw_access_uninit(access);
		else
			finding->accesses.items[kept++] = *access;
	}
	finding->accesses.count = kept;
}
