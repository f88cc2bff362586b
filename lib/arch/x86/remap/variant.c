// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/remap/variant.h"

#define NR_REGISTERS 16
/* Without a loop a thread looks for its variant at each pass, and among more that takes longer than it saves. */
#define MAX_VARIANTS_WITHOUT_LOOP 4

/* The registers whose values are known at some point, if a thread gets there. */
struct facts {
	bool is_reached;
	uint32_t known;
	uint64_t values[NR_REGISTERS];
};

/* By how much an access is shifted while the repair is on. It stays if it is not all in one group. */
static uint64_t shift_of(const struct mw_remap_layout *layout, uint64_t address, unsigned int size)
{
	mw_vec_for_each(page, &layout->pages) {
		uint64_t offset = address - page->home;

		if (offset < MW_SMALL_PAGE_SIZE && page->map.room[offset] >= size)
			return page->shadows + page->map.group[offset] * MW_SMALL_PAGE_SIZE -
			       page->home;
	}
	return 0;
}

static void make_shortcut(struct x86_shortcut *shortcut, const struct x86_movable *step,
			  const struct mw_translation_job *job)
{
	const struct mw_access_form *form = &step->form;
	uint64_t address = shortcut->base + shortcut->index * form->scale + form->displacement;
	uint64_t shift = shift_of(job->layout, address, form->size);
	ZydisEncoderOperand operand = x86_operand_of(step);

	if (!step->is_relative) {
		operand.mem.displacement = (int64_t)(form->displacement + shift);
		if (x86_fits_32(operand.mem.displacement))
			shortcut->length = x86_readdress(step, operand, shortcut->bytes);
	} else if (x86_fits_32(address + shift - job->start) &&
		   x86_fits_32(address + shift - job->start - job->room)) {
		/* The instruction refers to its target from wherever it is said to come from. */
		memcpy(shortcut->bytes, step->bytes, step->length);
		shortcut->length = step->length;
		shortcut->from = step->address + shift;
	}
}

static struct x86_shortcut *common_shortcuts(const struct x86_piece *piece,
					     const struct mw_translation_job *job)
{
	struct x86_shortcut *shortcuts = mw_zalloc(piece->nodes.count * sizeof(*shortcuts));

	mw_vec_for_each(node, &piece->nodes)
		if ((*node)->hot && x86_has_fixed_address(&(*node)->step))
			make_shortcut(&shortcuts[(*node)->position], &(*node)->step, job);
	return shortcuts;
}

static bool is_taken(const struct x86_variants *variants, size_t position,
		     const struct x86_shortcut *wanted)
{
	mw_vec_for_each(variant, &variants->list) {
		const struct x86_shortcut *other = &(*variant)[position];

		if (other->is_way_in && other->base == wanted->base &&
		    other->index == wanted->index)
			return true;
	}
	return false;
}

/* Returns whether the variant has a way in there. A comparison would destroy flags that are live. */
static bool follow_routine(const struct x86_variants *variants, struct x86_shortcut *shortcuts,
			   const struct x86_node *node, const struct mw_routine *routine,
			   const struct mw_translation_job *job)
{
	struct x86_shortcut *shortcut = &shortcuts[node->position];

	*shortcut = (struct x86_shortcut){ node->step.base ? routine->base : 0,
					   node->step.index ? routine->index : 0 };
	/* One register may be both, and a torn sighting may have two values for it. */
	if (node->step.base == node->step.index)
		shortcut->index = shortcut->base;
	make_shortcut(shortcut, &node->step, job);
	shortcut->is_way_in = shortcut->length && !node->live_flags &&
			      !is_taken(variants, node->position, shortcut);
	return shortcut->is_way_in;
}

static bool knows(const struct facts *facts, ZydisRegister name, uint64_t value)
{
	return !name || (facts->known >> x86_number_of(name) & 1 &&
			 facts->values[x86_number_of(name)] == value);
}

static void learn(struct facts *facts, ZydisRegister name, uint64_t value)
{
	if (!name)
		return;
	facts->known |= 1U << x86_number_of(name);
	facts->values[x86_number_of(name)] = value;
}

static void learn_from(struct facts *facts, const struct x86_movable *step,
		       const struct x86_shortcut *shortcut)
{
	learn(facts, step->base, shortcut->base);
	learn(facts, step->index, shortcut->index);
}

/* Keeps in @facts what holds on the way of @other too. Returns whether that has changed them. */
static bool meet(struct facts *facts, const struct facts *other)
{
	uint32_t known = facts->known & other->known;

	if (!other->is_reached)
		return false;
	if (!facts->is_reached) {
		*facts = *other;
		return true;
	}
	for (unsigned int i = 0; i < NR_REGISTERS; i++)
		if (facts->values[i] != other->values[i])
			known &= ~(1U << i);
	if (known == facts->known)
		return false;
	facts->known = known;
	return true;
}

static struct facts facts_after(const struct x86_node *node, const struct x86_shortcut *shortcut,
				struct facts facts)
{
	struct facts entering = { shortcut->is_way_in };

	if (shortcut->length && !node->live_flags) {
		learn_from(&facts, &node->step, shortcut);
		learn_from(&entering, &node->step, shortcut);
		meet(&facts, &entering);
	}
	facts.known &= ~node->step.written;
	return facts;
}

static bool pass_on(struct facts *all, const struct x86_node *to, const struct facts *facts)
{
	return to && to->piece && meet(&all[to->position], facts);
}

static void choose_checks(const struct x86_piece *piece, struct x86_shortcut *shortcuts)
{
	struct facts *before = mw_zalloc(piece->nodes.count * sizeof(*before));

	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = 0; i < piece->nodes.count; i++) {
			const struct x86_node *node = piece->nodes.items[i];
			struct facts after = facts_after(node, &shortcuts[i], before[i]);

			changed |= pass_on(before, node->next, &after);
			changed |= pass_on(before, node->taken, &after);
		}
	}
	for (size_t i = 0; i < piece->nodes.count; i++) {
		const struct x86_node *node = piece->nodes.items[i];
		struct x86_shortcut *shortcut = &shortcuts[i];

		shortcut->needs_check = !knows(&before[i], node->step.base, shortcut->base) ||
					!knows(&before[i], node->step.index, shortcut->index);
		if (shortcut->needs_check && node->live_flags)
			shortcut->length = 0;
	}
	free(before);
}

static void add_variant(struct x86_variants *variants, const struct x86_piece *piece,
			const struct mw_routines *routines, const struct mw_translation_job *job)
{
	struct x86_shortcut *shortcuts =
		mw_memdup(variants->list.items[0], piece->nodes.count * sizeof(*shortcuts));
	bool has_way_in = false;

	mw_vec_for_each(node, &piece->nodes) {
		if (!(*node)->hot || x86_has_fixed_address(&(*node)->step))
			continue;
		mw_vec_for_each(routine, &routines->list)
			if (routine->instruction == (*node)->step.address)
				has_way_in |=
					follow_routine(variants, shortcuts, *node, routine, job);
	}
	if (has_way_in) {
		choose_checks(piece, shortcuts);
		*mw_vec_push(&variants->list) = shortcuts;
	} else {
		free(shortcuts);
	}
}

void x86_variants_init(struct x86_variants *variants, const struct x86_piece *piece,
		       const struct mw_translation_job *job, size_t max_variants)
{
	*variants = (struct x86_variants){};
	*mw_vec_push(&variants->list) = common_shortcuts(piece, job);
	mw_vec_for_each(routines, &job->layout->threads)
		if (variants->list.count <= max_variants)
			add_variant(variants, piece, routines, job);
	if (!piece->loops && variants->list.count > 1 + MAX_VARIANTS_WITHOUT_LOOP)
		while (variants->list.count > 1)
			free(variants->list.items[--variants->list.count]);
}

void x86_variants_uninit(struct x86_variants *variants)
{
	mw_vec_for_each(variant, &variants->list)
		free(*variant);
	mw_vec_free(&variants->list);
}
