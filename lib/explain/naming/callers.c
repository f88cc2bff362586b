// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "explain/naming/callers.h"
#include "explain/naming/java.h"
#include "process/files.h"

#define MAX_OWN_CALLERS 8

/* Stacks with the same code addresses in the same places unwind alike. That is much quicker to tell. */
static uint64_t outline_of(const struct mw_process *process, const struct mw_snapshot *snapshot)
{
	uint64_t outline = mw_hash(0, snapshot->frame.ip), word;

	for (size_t at = 0; at + sizeof(word) <= snapshot->stack.size; at += sizeof(word)) {
		const struct mw_mapping *mapping;

		memcpy(&word, snapshot->stack.bytes + at, sizeof(word));
		mapping = word ? mw_space_find(&process->space, word) : NULL;
		if (mapping && mapping->image && !mapping->writable)
			outline = mw_hash(mw_hash(outline, at), word);
	}
	return outline;
}

static uint64_t path_of(const struct mw_accessor *accessor, struct mw_table *unwound)
{
	const struct mw_kernel_calls *calls = &accessor->view.kernel_calls;
	uint64_t outline = outline_of(accessor->process, &accessor->view);
	uint64_t path = (uintptr_t)mw_table_get(unwound, outline);
	struct mw_call_chain chain;

	if (!path) {
		mw_chain_of_accessor(&chain, accessor);
		for (unsigned int i = 0; i < chain.frames.count; i++)
			path = mw_hash(path, chain.frames.items[i].offset);
		path |= 1;
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		mw_table_set(unwound, outline, (void *)path);
	}
	for (unsigned int i = 0; i < calls->count; i++)
		path = mw_hash(path, calls->positions[i]);
	return path;
}

static void add_variant(struct mw_variants *variants, const struct mw_variant *seen)
{
	mw_vec_for_each(known, &variants->list) {
		if (known->path == seen->path) {
			known->share += seen->share;
			return;
		}
	}
	*mw_vec_push(&variants->list) = *seen;
}

static int commonest_first(const void *left, const void *right)
{
	const struct mw_variant *a = left, *b = right;

	return mw_compare(b->share, a->share) ?: mw_compare(a->path, b->path);
}

/* The part of @whole from the share @from to the share @to, rounded so that all parts add up. */
static uint64_t slice(uint64_t whole, double from, double to)
{
	return llround((double)whole * to) - llround((double)whole * from);
}

struct mw_variants mw_variants_of(const struct mw_accessor *accessor, size_t most)
{
	size_t count = min(accessor->snapshots.count, most);
	struct mw_variants variants = {};
	struct mw_table unwound = {};
	double from = 0;

	if (count <= 1) {
		*mw_vec_push(&variants.list) = (struct mw_variant){ *accessor, .share = 1 };
		return variants;
	}
	if (!accessor->process->files)
		mw_process_hold_files(accessor->process, false);
	for (size_t i = 0; i < count; i++) {
		struct mw_variant seen = { *accessor, .share = 1 / (double)count };

		seen.accessor.view = accessor->snapshots.items[i];
		seen.path = path_of(&seen.accessor, &unwound);
		add_variant(&variants, &seen);
	}
	mw_table_free(&unwound);
	mw_vec_sort(&variants.list, commonest_first);
	mw_vec_for_each(variant, &variants.list) {
		double to = from + variant->share;

		variant->accessor.nr_samples = slice(accessor->nr_samples, from, to);
		variant->accessor.nr_hitm = slice(accessor->nr_hitm, from, to);
		variant->accessor.nr_hits = slice(accessor->nr_hits, from, to);
		variant->accessor.held_ns = slice(accessor->held_ns, from, to);
		from = to;
	}
	return variants;
}

void mw_add_callers(struct mw_call_path *path, const struct mw_call_chain *chain,
		    bool with_innermost)
{
	size_t end = path->callers.count + MAX_OWN_CALLERS;

	if (mw_java_add_callers(path, chain, with_innermost, end))
		return;
	for (unsigned int i = 0; i < chain->frames.count; i++) {
		const struct mw_activation *at = &chain->frames.items[i];
		const struct mw_code_names *code =
			at->binary ? mw_binary_code(at->binary, at->offset) : NULL;
		const struct mw_source_frame nameless = {
			.system = at->binary && mw_binary_is_runtime(at->binary)
		};
		const struct mw_source_frame *frames =
			code && code->nr_frames ? code->frames : &nameless;
		int count = frames == &nameless ? 1 : code->nr_frames;

		for (const struct mw_source_frame *frame = frames; frame < frames + count;
		     frame++) {
			if (frame->system || path->callers.count == end)
				continue;
			if (with_innermost && chain->mappings[i])
				*mw_vec_push(&path->callers) = (struct mw_caller){
					mw_text_copy(frame->function), mw_text_copy(frame->file),
					frame->line,
					mw_text_copy(mw_path_name(chain->mappings[i]->image->path)),
					at->offset
				};
			with_innermost = true;
		}
	}
}

void mw_name_callers(struct mw_finding_access *access, const struct mw_accessor *accessor,
		     const struct mw_call_chain *chain)
{
	struct mw_call_chain calls = *chain;
	struct mw_call_path *path;

	if (!accessor->view.stack.size)
		return;
	/* The thread stood after the instruction, perhaps in another inlined function. */
	if (calls.mappings[0])
		calls.frames.items[0].offset = mw_mapping_offset(calls.mappings[0], accessor->ip);
	mw_chain_refresh(&calls);
	path = mw_vec_push(&access->paths.list);
	path->share = 1;
	mw_add_callers(path, &calls, false);
}

void mw_mix_callers(struct mw_finding_access *access, double weight,
		    const struct mw_accessor *example, double example_weight)
{
	struct mw_variants variants = mw_variants_of(example, SIZE_MAX);

	mw_vec_for_each(variant, &variants.list) {
		struct mw_finding_access seen = {};
		struct mw_call_chain chain;

		mw_chain_of_accessor(&chain, &variant->accessor);
		mw_name_code(&chain, example->ip, &seen.location);
		if (mw_same_source(&seen.location, &access->location)) {
			mw_name_callers(&seen, &variant->accessor, &chain);
			mw_call_paths_mix(&access->paths, weight, &seen.paths,
					  variant->share * example_weight);
			weight += variant->share * example_weight;
		}
		mw_access_uninit(&seen);
	}
	mw_vec_free(&variants.list);
}
