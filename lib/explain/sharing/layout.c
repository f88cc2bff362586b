// SPDX-License-Identifier: GPL-2.0-only
#include "base/hash.h"
#include "explain/sharing/layout.h"

/* A longer struct is shown without the members that stay as they are. */
#define MAX_LISTED_MEMBERS 16

void layout_init(struct layout *layout, const struct mw_type *type, unsigned int line_size)
{
	*layout = (struct layout){ type, line_size };
	mw_vec_for_each(member, &type->members)
		*mw_vec_push(&layout->members) =
			(struct placed_member){ member, mw_member_runs_on(type, member) };
}

void layout_uninit(struct layout *layout)
{
	mw_vec_free(&layout->members);
}

static bool is_first_write_by_thread(const struct mw_finding *finding,
				     const struct pattern *pattern,
				     const struct mw_finding_access *access)
{
	for (const struct mw_finding_access *other = finding->accesses.items; other < access;
	     other++)
		if (other->write && mw_actor_of(other) == mw_actor_of(access) &&
		    pattern_member(pattern, other) == pattern_member(pattern, access))
			return false;
	return access->write;
}

static void note_uses(struct layout *layout, const struct mw_finding *finding,
		      const struct pattern *pattern)
{
	mw_vec_for_each(access, &finding->accesses) {
		const struct mw_member *member = pattern_member(pattern, access);
		struct placed_member *placed;

		if (!member)
			continue;
		placed = &layout->members.items[member - layout->type->members.items];
		placed->used = true;
		if (is_first_write_by_thread(finding, pattern, access))
			placed->writers += mw_hash(1, mw_actor_of(access));
		placed->alone |= access->atomic && !access_is_to_lock(access) &&
				 mw_byte_mask(access->offset, access->size) & finding->truly_shared;
	}
}

/* A member that was not seen in use stays with the one before it. Returns how many groups there are. */
static size_t form_groups(struct layout *layout)
{
	struct placed_member *all = layout->members.items;
	size_t nr_groups = 0, group = 0;

	mw_vec_for_each(placed, &layout->members) {
		const struct placed_member *first = all;

		while (placed->used && first < placed &&
		       !(first->used && first->writers == placed->writers && !first->alone &&
			 !placed->alone))
			first++;
		if (placed->used && first < placed)
			group = first->group;
		else if (placed->used && nr_groups++)
			group = placed - all;
		placed->group = group;
	}
	return nr_groups;
}

static int in_new_order(const void *left, const void *right)
{
	const struct placed_member *a = left, *b = right;

	return mw_compare(a->runs_on, b->runs_on)     ?:
		       mw_compare(a->group, b->group) ?:
							mw_compare(a->member, b->member);
}

static uint64_t new_size(const struct layout *layout)
{
	const struct mw_member *previous = NULL;
	uint64_t end = 0;

	mw_vec_for_each(placed, &layout->members) {
		const struct mw_member *member = placed->member;
		uint64_t align = member->declared_align ?: member->type->align;

		/* Bit-fields share bytes, and an empty base class takes none. */
		if (previous && member == previous + 1 && !placed->starts_line)
			end -= min(end,
				   mw_since(previous->offset + previous->size, member->offset));
		if (placed->starts_line)
			align = max(align, layout->line_size);
		else if (member->bit_field)
			align = 1;
		end = round_up(end, align) + member->size;
		previous = member;
	}
	return round_up(end, max(layout->type->align, layout->line_size));
}

/* Where the compiler chooses the order, each written field gets a wrapper that fills its line. */
static void wrap_written(struct layout *layout)
{
	uint64_t rest = 0;

	mw_vec_for_each(placed, &layout->members) {
		placed->starts_line = placed->writers;
		if (placed->writers)
			layout->size += round_up(placed->member->size, layout->line_size);
		else
			rest += placed->member->size;
	}
	layout->size += round_up(rest, layout->line_size);
}

bool layout_regroup(struct layout *layout, const struct mw_finding *finding,
		    const struct pattern *pattern, bool compiler_reorders)
{
	bool nameable = true;

	layout_init(layout, pattern->type, finding->line_size);
	note_uses(layout, finding, pattern);
	if (form_groups(layout) < 2 || layout->type->is_union)
		return false;
	if (compiler_reorders) {
		wrap_written(layout);
		return true;
	}

	mw_vec_sort(&layout->members, in_new_order);
	for (size_t i = 1; i < layout->members.count; i++) {
		struct placed_member *placed = &layout->members.items[i];

		placed->starts_line = placed->used && placed->group != placed[-1].group;
		layout->moved |= placed->member < placed[-1].member;
		nameable &= placed->member->name || !placed->starts_line;
	}
	layout->size = new_size(layout);
	return nameable;
}

char *layout_members_source(const struct layout *layout, layout_print_fn print_member)
{
	bool shorten = layout->members.count > MAX_LISTED_MEMBERS, elided = false;
	char *text = NULL;
	size_t length;
	FILE *out = mw_must(open_memstream(&text, &length));

	mw_vec_for_each(placed, &layout->members) {
		bool listed = placed->member->declaration &&
			      (!shorten || placed->used || placed->starts_line);

		if (listed)
			print_member(out, placed, layout->line_size);
		else if (!elided)
			fputs("    /* ... */\n", out);
		elided = !listed;
	}
	fclose(out);
	return mw_must(text);
}
