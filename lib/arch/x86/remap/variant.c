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

static bool shift_access(struct x86_direct *direct, const struct x86_movable *step, uint64_t shift,
			 const struct mw_translation_job *job)
{
	uint64_t displacement = step->form.displacement + shift;
	ZydisEncoderOperand operand = x86_operand_of(step);

	if (!step->is_relative) {
		operand.mem.displacement = (int64_t)displacement;
		direct->length =
			x86_fits_32(displacement) ? x86_readdress(step, operand, direct->bytes) : 0;
		return direct->length;
	}
	/* The instruction refers to its target from wherever it is said to come from. */
	memcpy(direct->bytes, step->bytes, step->length);
	direct->length = step->length;
	direct->from = step->address + shift;
	return x86_fits_32(displacement - job->start) &&
	       x86_fits_32(displacement - job->start - job->room);
}

/* @value is the moving register's for the access at @address. An access that spans zones is left to fault. */
static void add_direct(struct x86_shortcut *shortcut, const struct x86_movable *step,
		       uint64_t address, int64_t value, const struct mw_translation_job *job)
{
	struct x86_direct *direct = &shortcut->directs[shortcut->nr_directs];
	uint64_t scale = shortcut->moving && shortcut->moving == step->index ? step->form.scale : 1;
	struct mw_zone zone = mw_zone_at(job->layout, address);
	bool spans = zone.last - address < step->form.size - 1;

	if (shortcut->moving && spans)
		return;
	/* Where the zone is open, an address that has wrapped around is not shifted either. */
	if (!zone.first ||
	    __builtin_sub_overflow(value, (address - zone.first) / scale, &direct->low))
		direct->low = INT64_MIN;
	if (zone.last == UINT64_MAX ||
	    __builtin_add_overflow(value, (zone.last - address - (step->form.size - 1)) / scale,
				   &direct->high))
		direct->high = INT64_MAX;
	shortcut->nr_directs += shift_access(direct, step, spans ? 0 : zone.shift, job);
}

static struct x86_shortcut shortcut_for(const struct x86_movable *step, struct mw_routine routine,
					const struct mw_translation_job *job)
{
	bool base_moves = routine.moving == MW_BASE_MOVES;
	uint64_t *value = base_moves ? &routine.base : &routine.index;
	struct x86_shortcut shortcut = { { { step->index, routine.index },
					   { step->base, routine.base } } };

	/* Such a register would have to be fixed and moving, or have two values. */
	if (step->base && step->base == step->index &&
	    (routine.moving || routine.base != routine.index))
		return shortcut;
	if (routine.moving) {
		shortcut.moving = shortcut.fixed[base_moves].name;
		shortcut.fixed[base_moves].name = ZYDIS_REGISTER_NONE;
	}
	for (unsigned int i = 0; i < (shortcut.moving ? routine.nr_samples : 1); i++) {
		if (shortcut.moving)
			*value = routine.samples[i];
		add_direct(&shortcut, step,
			   (step->base ? routine.base : 0) + routine.index * step->form.scale +
				   step->form.displacement,
			   (int64_t)*value, job);
	}
	return shortcut;
}

static struct x86_shortcut *common_shortcuts(const struct x86_piece *piece,
					     const struct mw_translation_job *job)
{
	struct x86_shortcut *shortcuts = mw_zalloc(piece->nodes.count * sizeof(*shortcuts));

	mw_vec_for_each(node, &piece->nodes)
		if ((*node)->hot && x86_has_fixed_address(&(*node)->step))
			shortcuts[(*node)->position] =
				shortcut_for(&(*node)->step, (struct mw_routine){}, job);
	return shortcuts;
}

static bool take_same_threads(const struct x86_shortcut *a, const struct x86_shortcut *b)
{
	for (size_t i = 0; i < ARRAY_SIZE(a->fixed); i++)
		if (a->fixed[i].name != b->fixed[i].name ||
		    (a->fixed[i].name && a->fixed[i].value != b->fixed[i].value))
			return false;
	return !a->moving || a->directs->low == b->directs->low;
}

/* Returns whether the variant has a way in there. A comparison would destroy flags that are live. */
static bool follow_routine(const struct x86_variants *variants, struct x86_shortcut *shortcuts,
			   const struct x86_node *node, const struct mw_routine *routine,
			   const struct mw_translation_job *job)
{
	struct x86_shortcut *shortcut = &shortcuts[node->position];

	*shortcut = shortcut_for(&node->step, *routine, job);
	if (shortcut->moving && node->live_flags)
		shortcut->nr_directs = 0;
	shortcut->is_way_in = shortcut->nr_directs && !node->live_flags;
	mw_vec_for_each(variant, &variants->list)
		if ((*variant)[node->position].is_way_in &&
		    take_same_threads(&(*variant)[node->position], shortcut))
			shortcut->is_way_in = false;
	return shortcut->is_way_in;
}

static bool knows_fixed(const struct facts *facts, const struct x86_shortcut *shortcut)
{
	for (size_t i = 0; i < ARRAY_SIZE(shortcut->fixed); i++) {
		const struct x86_fixed *fixed = &shortcut->fixed[i];

		if (fixed->name && (!(facts->known >> x86_number_of(fixed->name) & 1) ||
				    facts->values[x86_number_of(fixed->name)] != fixed->value))
			return false;
	}
	return true;
}

static void learn_fixed(struct facts *facts, const struct x86_shortcut *shortcut)
{
	for (size_t i = 0; i < ARRAY_SIZE(shortcut->fixed); i++) {
		const struct x86_fixed *fixed = &shortcut->fixed[i];

		if (!fixed->name)
			continue;
		facts->known |= 1U << x86_number_of(fixed->name);
		facts->values[x86_number_of(fixed->name)] = fixed->value;
	}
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

	if (shortcut->nr_directs && !node->live_flags) {
		learn_fixed(&facts, shortcut);
		learn_fixed(&entering, shortcut);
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

		shortcut->needs_check = !knows_fixed(&before[i], shortcut);
		if (shortcut->needs_check && node->live_flags)
			shortcut->nr_directs = 0;
	}
	free(before);
}

static bool has_fixed(const struct x86_shortcut *shortcut)
{
	return shortcut->fixed[0].name || shortcut->fixed[1].name;
}

/* Nothing is known of a thread that comes in without a fixed register, so the loop would need more checks. */
static void prefer_fixed_ways_in(struct x86_shortcut *shortcuts, size_t count)
{
	bool has_better = false;

	for (size_t i = 0; i < count; i++)
		has_better |= shortcuts[i].is_way_in && has_fixed(&shortcuts[i]);
	for (size_t i = 0; has_better && i < count; i++)
		shortcuts[i].is_way_in &= has_fixed(&shortcuts[i]);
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
		prefer_fixed_ways_in(shortcuts, piece->nodes.count);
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
