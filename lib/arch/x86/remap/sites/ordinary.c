// SPDX-License-Identifier: GPL-2.0-only
/* The ways into an instruction that uses memory. */
#include "arch/x86/remap/sites/entries.h"

#define MAX_STEPS_BACK 32
#define SHORT_JUMP_REACH 130

static bool can_be_site(const struct x86_step *step)
{
	return x86_step_is_straight(step) || step->kind == X86_STEP_JUMP_BY_SLOT;
}

static void add_if_whole(struct mw_site *site, const struct mw_text *text,
			 const struct x86_step *step)
{
	if (!step->is_cut && !step->is_torn)
		x86_add_way_in(site->ways_in, &site->nr_ways_in, text, step);
}

static void add_ways_in(struct mw_site *site, const struct x86_sweep *sweep,
			const struct x86_step *step)
{
	if (can_be_site(step))
		add_if_whole(site, sweep->text, step);
	if (!x86_step_is_straight(step))
		return;
	for (int i = 0; i < MAX_STEPS_BACK && step > sweep->steps.items; i++) {
		step--;
		/* What nothing leads to may be data. */
		if (!x86_step_is_straight(step) || step->is_padding ||
		    !(step->is_reached || sweep->has_indirect_jumps))
			return;
		add_if_whole(site, sweep->text, step);
	}
}

static bool is_prefix(uint8_t byte)
{
	static const uint8_t prefixes[] = { 0xf0, 0xf2, 0xf3, 0x66, 0x67, 0x64, 0x65, 0x2e, 0x3e };

	return memchr(prefixes, byte, sizeof(prefixes));
}

/* Whether @step may overlap another instruction, when no more is known than that it has run. */
static bool may_overlap(const struct mw_text *text, const struct x86_step *step)
{
	const struct x86_step *seen;
	struct x86_sweep sweep;
	bool overlaps;

	x86_sweep_around(&sweep, text, step->at);
	seen = x86_sweep_find(&sweep, step->at);
	overlaps = seen->at != step->at || seen->is_cut || seen->is_torn;
	x86_sweep_uninit(&sweep);

	/* The sweep may have been out of step, so any two bytes that would jump past a prefix count too. */
	for (size_t at = mw_since(step->at, SHORT_JUMP_REACH); at < step->at + SHORT_JUMP_REACH;
	     at++) {
		size_t target = x86_short_jump_target(text, at);

		overlaps |= target == step->at + 1 && is_prefix(text->bytes[step->at]);
	}
	return overlaps;
}

bool mw_arch_site_at(const struct mw_text *text, uint64_t address, bool has_run,
		     struct mw_site *site)
{
	const struct mw_range *function = mw_text_function(text, address);
	size_t at = address - text->start;
	struct x86_sweep sweep;
	struct x86_step alone;

	*site = (struct mw_site){ .address = address, .call = MW_UNKNOWN_CALL };
	if (function && x86_sweep_function(&sweep, text, function)) {
		const struct x86_step *step = x86_sweep_find(&sweep, at);
		bool starts_here = step->at == at;

		x86_sweep_trace(&sweep);
		if (starts_here)
			add_ways_in(site, &sweep, step);
		x86_sweep_uninit(&sweep);
		return starts_here || has_run;
	}
	if (!has_run || at >= text->size)
		return false;
	alone = x86_step_at(text, at);
	if (can_be_site(&alone) && !may_overlap(text, &alone))
		x86_add_way_in(site->ways_in, &site->nr_ways_in, text, &alone);
	return true;
}
