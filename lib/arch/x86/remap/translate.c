// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each piece is written out in several copies: a plain one, in which threads run while the repair is off,
 * and its variants, which use the shadows. Between two of the program's instructions, a thread has the
 * same registers in all of them. So a version of the code only has to put a jump to another copy in the
 * place of each access that would go to the wrong place, and it is right for a thread that is stopped anywhere.
 *
 * Counting each pass would add a store to the loop, and that alone can multiply the cost of false sharing.
 * So while passes are counted, a loop is written out for many laps, and the lap that a thread is in is its count.
 */
#include "arch/x86/remap/frame.h"
#include "arch/x86/remap/variant.h"

#define PLAIN 0
/* The copy of the first variant, through which a thread finds its own. */
#define COMMON 1

#define MAX_LAPS 16
/* With more, the CPU no longer predicts which load follows which store, and the loop slows down. */
#define MAX_UNROLLED_NODES 384
#define MAX_VARIANTS 256
#define LOOP_ALIGNMENT 64
#define LAP_ALIGNMENT 16

/* One of the places at which a node is written out. */
struct place {
	size_t copy;
	unsigned int lap;
	const struct x86_node *node;
};

/* The rarer zones of a shortcut, which are kept out of the loop's way. */
struct detour {
	struct place place;
	size_t label;
	size_t back;
};

/* A way out of a piece that first counts the passes of its lap. */
struct exit {
	size_t label;
	unsigned int lap;
	uint64_t address;
	bool are_flags_live;
};

/**
 * struct writer - of one piece
 * @first_label: of two for each copy, lap and node: before its checks, and at its shortcut
 * @goes_on: control falls off the end of the code so far, and is to get to @next_label, at @next_address
 */
struct writer {
	struct x86_assembler *as;
	const struct mw_translation_job *job;
	const struct x86_piece *piece;
	struct x86_variants variants;
	unsigned int nr_laps;
	size_t first_label;
	MW_DECLARE_VEC(struct detour) detours;
	MW_DECLARE_VEC(struct exit) exits;
	bool goes_on;
	size_t next_label;
	uint64_t next_address;
};

static size_t label_of(const struct writer *writer, size_t copy, struct place place)
{
	return writer->first_label +
	       2 * ((copy * writer->nr_laps + place.lap) * writer->piece->nodes.count +
		    place.node->position);
}

static size_t shortcut_label_of(const struct writer *writer, size_t copy, struct place place)
{
	return label_of(writer, copy, place) + 1;
}

static const struct x86_shortcut *shortcut_of(const struct writer *writer, size_t copy,
					      const struct x86_node *node)
{
	return &writer->variants.list.items[copy - COMMON][node->position];
}

/* Where control goes for the instruction at @address, which is that of @place's node if there is one. */
static size_t label_for(struct writer *writer, struct place place, uint64_t address)
{
	if (place.node && place.node->piece)
		return label_of(writer, place.copy, place);
	if (!writer->job->counters)
		return x86_label_at(writer->as, address);
	mw_vec_for_each(exit, &writer->exits)
		if (exit->lap == place.lap && exit->address == address)
			return exit->label;
	*mw_vec_push(&writer->exits) = (struct exit){ x86_labels(writer->as, 1), place.lap, address,
						      x86_are_flags_live(place.node) };
	return writer->exits.items[writer->exits.count - 1].label;
}

static void go_on(struct writer *writer, struct place place, uint64_t address)
{
	writer->next_label = label_for(writer, place, address);
	writer->next_address = address;
	writer->goes_on = true;
}

static void jump_on(struct writer *writer)
{
	if (!writer->goes_on)
		return;
	x86_way_back(writer->as, writer->next_address, 0);
	x86_jump(writer->as, writer->next_label);
	writer->goes_on = false;
}

/* The next instruction belongs to one of the two versions in which the code is used. */
static void switch_to_other(struct writer *writer, struct place place)
{
	struct x86_assembler *as = writer->as;

	if (place.copy == PLAIN)
		x86_switch(as, MW_CODE_ON, label_of(writer, COMMON, place));
	else
		x86_switch(as, MW_CODE_OFF, label_of(writer, PLAIN, place));
	x86_switch(as, MW_CODE_LEAVING, x86_label_at(as, place.node->step.address));
}

static void compare(struct x86_assembler *as, ZydisRegister name, uint64_t value,
		    unsigned int condition, size_t label)
{
	x86_emit(as, CMP, x86_register(name),
		 x86_fits_32(value) ? x86_number((int64_t)value) : x86_value(as, value));
	x86_jump_if(as, condition, label);
}

static void check_fixed(struct x86_assembler *as, const struct x86_shortcut *shortcut,
			size_t otherwise)
{
	for (size_t i = 0; i < ARRAY_SIZE(shortcut->fixed); i++)
		if (shortcut->fixed[i].name)
			compare(as, shortcut->fixed[i].name, shortcut->fixed[i].value,
				X86_IF_NOT_EQUAL, otherwise);
}

static void check_moving(struct x86_assembler *as, const struct x86_shortcut *shortcut,
			 const struct x86_direct *direct, size_t otherwise)
{
	if (shortcut->moving && direct->low != INT64_MIN)
		compare(as, shortcut->moving, direct->low, X86_IF_LESS, otherwise);
	if (shortcut->moving && direct->high != INT64_MAX)
		compare(as, shortcut->moving, direct->high, X86_IF_GREATER, otherwise);
}

static void write_ways_in(struct writer *writer, struct place place)
{
	for (size_t copy = COMMON; copy < COMMON + writer->variants.list.count; copy++) {
		const struct x86_shortcut *shortcut = shortcut_of(writer, copy, place.node);
		size_t next;

		if (!shortcut->is_way_in)
			continue;
		next = x86_labels(writer->as, 1);
		check_fixed(writer->as, shortcut, next);
		check_moving(writer->as, shortcut, shortcut->directs, next);
		x86_jump(writer->as, shortcut_label_of(writer, copy, place));
		x86_bind(writer->as, next);
	}
}

static void write_direct(struct writer *writer, struct place place, unsigned int index,
			 size_t otherwise)
{
	const struct x86_shortcut *shortcut = shortcut_of(writer, place.copy, place.node);
	const struct x86_direct *direct = &shortcut->directs[index];

	check_moving(writer->as, shortcut, direct,
		     index + 1 < shortcut->nr_directs ? otherwise :
							label_of(writer, COMMON, place));
	if (!index)
		x86_bind(writer->as, shortcut_label_of(writer, place.copy, place));
	switch_to_other(writer, place);
	x86_move(writer->as, direct->bytes, direct->length, direct->from, X86_JUMP_SIZE);
}

static void write_detours(struct writer *writer)
{
	mw_vec_for_each(detour, &writer->detours) {
		const struct x86_movable *step = &detour->place.node->step;
		size_t label = detour->label;

		for (unsigned int i = 1;
		     i < shortcut_of(writer, detour->place.copy, detour->place.node)->nr_directs;
		     i++) {
			x86_bind(writer->as, label);
			label = x86_labels(writer->as, 1);
			x86_way_back(writer->as, step->address, 0);
			write_direct(writer, detour->place, i, label);
			x86_way_back(writer->as, x86_end_of(step), 0);
			x86_jump(writer->as, detour->back);
		}
	}
	mw_vec_free(&writer->detours);
}

static void write_redirected(struct writer *writer, struct place place)
{
	const struct x86_shortcut *shortcut = shortcut_of(writer, place.copy, place.node);
	struct x86_assembler *as = writer->as;
	struct detour detour;

	if (place.copy == COMMON)
		write_ways_in(writer, place);
	if (!shortcut->nr_directs) {
		as->failed |= place.node->step.flow != X86_FALLS_THROUGH;
		switch_to_other(writer, place);
		x86_look_up_and_access(as, place.node, writer->job->layout);
		return;
	}
	if (shortcut->needs_check)
		check_fixed(as, shortcut, label_of(writer, COMMON, place));
	detour = (struct detour){ place, x86_labels(as, 1), x86_labels(as, 1) };
	write_direct(writer, place, 0, detour.label);
	x86_bind(as, detour.back);
	*mw_vec_push(&writer->detours) = detour;
}

static void write_instruction(struct writer *writer, struct place place)
{
	const struct x86_movable *step = &place.node->step;
	uint64_t sightings = writer->job->sightings;
	size_t min_length = 0;

	if (place.copy == PLAIN && place.node->hot) {
		switch_to_other(writer, place);
		min_length = X86_JUMP_SIZE;
	} else if (place.copy != PLAIN && sightings && step->is_access) {
		switch_to_other(writer, place);
		x86_record(writer->as, place.node, sightings);
	} else if (place.node->hot) {
		write_redirected(writer, place);
		return;
	}
	x86_move(writer->as, step->bytes, step->length, step->address, min_length);
}

static void count_here(struct writer *writer, unsigned int nr_passes, uint64_t next,
		       bool are_flags_live)
{
	size_t after = x86_labels(writer->as, 1);

	x86_count(writer->as, writer->job, nr_passes, next, are_flags_live, after);
	x86_bind(writer->as, after);
	x86_way_back(writer->as, next, 0);
}

static void write_node(struct writer *writer, struct place place)
{
	const struct x86_node *node = place.node;
	const struct x86_movable *step = &node->step;
	struct place next = { place.copy, (place.lap + node->is_pass) % writer->nr_laps,
			      node->next };
	struct place taken = { place.copy, place.lap, node->taken };
	size_t label = label_of(writer, place.copy, place);
	struct x86_assembler *as = writer->as;

	if (writer->next_label != label)
		jump_on(writer);
	x86_way_back(as, step->address, 0);
	if (node->is_loop_head && !writer->goes_on)
		x86_align(as, writer->nr_laps == 1 ? LOOP_ALIGNMENT : LAP_ALIGNMENT);
	x86_bind(as, label);
	writer->goes_on = false;

	if (step->flow == X86_JUMPS) {
		go_on(writer, taken, step->target);
		return;
	}
	/* That is a way out too, and must carry the ballast. */
	if (step->flow == X86_JUMPS_AWAY && writer->job->counters)
		count_here(writer, 0, step->address, true);
	if (step->flow == X86_BRANCHES)
		x86_jump_if(as, step->condition, label_for(writer, taken, step->target));
	else
		write_instruction(writer, place);
	if (node->is_pass && !next.lap)
		count_here(writer, writer->nr_laps, x86_end_of(step),
			   x86_are_flags_live(node->next));
	if (step->flow != X86_JUMPS_AWAY)
		go_on(writer, next, x86_end_of(step));
}

/* In the program's own order, and changing laps on the way, so that control falls through where it did. */
static void write_copy(struct writer *writer, size_t copy)
{
	for (unsigned int first_lap = 0; first_lap < writer->nr_laps; first_lap++) {
		unsigned int lap = first_lap;

		mw_vec_for_each(node, &writer->piece->nodes) {
			write_node(writer, (struct place){ copy, lap, *node });
			lap = (lap + (*node)->is_pass) % writer->nr_laps;
		}
	}
	jump_on(writer);
}

static void write_exits(struct writer *writer)
{
	mw_vec_for_each(exit, &writer->exits) {
		x86_bind(writer->as, exit->label);
		x86_count(writer->as, writer->job, exit->lap, exit->address, exit->are_flags_live,
			  x86_label_at(writer->as, exit->address));
	}
	mw_vec_free(&writer->exits);
}

/* Without a loop, a lap for each pass leaves all counting to the way out. */
static unsigned int laps_for(const struct x86_piece *piece, unsigned int max_laps)
{
	size_t nr_passes = 0;

	mw_vec_for_each(node, &piece->nodes)
		nr_passes += (*node)->is_pass;
	if (!nr_passes || !piece->loops)
		return min(nr_passes + 1, max_laps);
	return max(min(MAX_UNROLLED_NODES / piece->nodes.count, max_laps), 1);
}

/* What is given up, step by step, to make the code fit. */
struct limits {
	unsigned int laps;
	size_t variants;
};

/* @entry_labels is the first of two for each entry: where it leads while the repair is off, and on. */
static void write_piece(struct writer *writer, const struct x86_region *region,
			struct limits limits, size_t entry_labels)
{
	const struct mw_addresses *entries = writer->job->entries;
	struct x86_assembler *as = writer->as;
	size_t nr_copies;

	x86_variants_init(&writer->variants, writer->piece, writer->job,
			  writer->job->sightings ? 0 : limits.variants);
	nr_copies = COMMON + writer->variants.list.count;
	writer->nr_laps = laps_for(writer->piece, limits.laps);
	writer->first_label =
		x86_labels(as, 2 * nr_copies * writer->nr_laps * writer->piece->nodes.count);
	for (size_t copy = 0; copy < nr_copies && as->code.count <= writer->job->room; copy++)
		write_copy(writer, copy);
	write_detours(writer);
	write_exits(writer);
	x86_variants_uninit(&writer->variants);

	for (size_t i = 0; i < entries->list.count; i++) {
		struct place place = { .node = mw_table_get(&region->by_address,
							    entries->list.items[i]) };

		if (!place.node || place.node->piece != writer->piece)
			continue;
		for (size_t copy = PLAIN; copy <= COMMON; copy++)
			as->labels.items[entry_labels + 2 * i + copy] =
				as->labels.items[label_of(writer, copy, place)];
	}
}

static size_t write_entries(struct x86_assembler *as, const struct mw_addresses *entries)
{
	size_t labels = x86_labels(as, 2 * entries->list.count);

	for (size_t i = 0; i < entries->list.count; i++) {
		x86_begin_entry(as, entries->list.items[i]);
		x86_switch(as, MW_CODE_ON, labels + 2 * i + COMMON);
		x86_switch(as, MW_CODE_LEAVING, x86_label_at(as, entries->list.items[i]));
		x86_jump(as, labels + 2 * i + PLAIN);
	}
	return labels;
}

static bool write_region(const struct x86_region *region, const struct mw_translation_job *job,
			 struct limits limits, struct mw_translation *translation)
{
	struct x86_assembler as;
	size_t entry_labels;

	x86_begin(&as, job->start, translation);
	entry_labels = write_entries(&as, job->entries);
	mw_vec_for_each(piece, &region->pieces)
		write_piece(&(struct writer){ &as, job, *piece }, region, limits, entry_labels);
	return x86_finish(&as, job->room);
}

bool mw_arch_translate(const struct mw_translation_job *job, struct mw_translation *translation)
{
	struct limits limits = { job->counters ? MAX_LAPS : 1, MAX_VARIANTS };
	struct x86_region region;
	bool fits;

	x86_region_init(&region, job);
	while (!(fits = write_region(&region, job, limits, translation)) && limits.variants) {
		if (limits.laps > 1)
			limits.laps /= 4;
		else
			limits.variants /= 4;
	}
	x86_region_uninit(&region);
	return fits;
}
