// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.h"
#include "finding/calls.h"

static bool same_caller(const struct mw_caller *a, const struct mw_caller *b)
{
	if (a->line)
		return a->line == b->line && mw_text_equal(a->file, b->file);
	return a->module_offset == b->module_offset && mw_text_equal(a->module, b->module);
}

static bool same_path(const struct mw_call_path *a, const struct mw_call_path *b)
{
	if (a->callers.count != b->callers.count)
		return false;
	for (size_t i = 0; i < a->callers.count; i++)
		if (!same_caller(&a->callers.items[i], &b->callers.items[i]))
			return false;
	return true;
}

static struct mw_call_path *find_or_add(struct mw_call_paths *paths,
					const struct mw_call_path *model)
{
	struct mw_call_path *added;

	mw_vec_for_each(path, &paths->list)
		if (same_path(path, model))
			return path;
	added = mw_vec_push(&paths->list);
	mw_vec_for_each(caller, &model->callers)
		*mw_vec_push(&added->callers) =
			(struct mw_caller){ mw_strdup(caller->function), mw_strdup(caller->file),
					    caller->line, mw_strdup(caller->module),
					    caller->module_offset };
	return added;
}

/* An insertion sort, which keeps equals in their order. */
static void rank(struct mw_call_paths *paths)
{
	struct mw_call_path *list = paths->list.items;

	for (size_t i = 1; i < paths->list.count; i++) {
		struct mw_call_path moved = list[i];
		size_t to = i;

		for (; to && list[to - 1].share < moved.share; to--)
			list[to] = list[to - 1];
		list[to] = moved;
	}
}

void mw_call_paths_mix(struct mw_call_paths *into, double into_weight,
		       const struct mw_call_paths *from, double from_weight)
{
	double part =
		into->list.count && into_weight > 0 ? from_weight / (into_weight + from_weight) : 1;

	if (!from->list.count)
		return;
	mw_vec_for_each(path, &into->list)
		path->share *= 1 - part;
	mw_vec_for_each(path, &from->list)
		find_or_add(into, path)->share += part * path->share;
	rank(into);
}

void mw_call_paths_trim(struct mw_call_paths *paths, size_t count)
{
	while (paths->list.count > count) {
		struct mw_call_path *path = &paths->list.items[--paths->list.count];

		mw_vec_for_each(caller, &path->callers) {
			free(caller->function);
			free(caller->file);
			free(caller->module);
		}
		mw_vec_free(&path->callers);
	}
}

void mw_call_paths_uninit(struct mw_call_paths *paths)
{
	mw_call_paths_trim(paths, 0);
	mw_vec_free(&paths->list);
}
