// SPDX-License-Identifier: GPL-2.0-only
#include "base/hash.h"
#include "engine/dram_finding.h"
#include "engine/naming.h"
#include "process/files.h"

#define MAX_PIECES 1024

static int costliest_first(const void *left, const void *right)
{
	return mw_compare(mw_piece_ns(right), mw_piece_ns(left));
}

/* Blocks are looked up only now and then, so a piece may have missed its own. */
static struct mw_allocation *find_block(const struct mw_pieces *pieces,
					const struct mw_piece *piece)
{
	const struct mw_cell *cell = piece->cell;

	mw_vec_for_each(other, &pieces->list) {
		struct mw_allocation *block = other->cell->example.allocation;

		if (block && other->site->process == piece->site->process &&
		    ((mw_allocation_holds(block, cell->low) &&
		      mw_allocation_holds(block, cell->high)) ||
		     (other->site == piece->site && other->cell->area == cell->area &&
		      block->size < MW_SMALL_BLOCK)))
			return block;
	}
	return NULL;
}

static void label_object(struct mw_piece *piece, const struct mw_accessor *example,
			 struct label *label)
{
	const struct mw_finding_access *access = &label->access;
	const struct mw_type *type = access->datum.type;
	const char *name = access->object.name;
	struct call_chain chain = {};

	if (example->allocation)
		chain_of_allocation(&chain, example->process, example->allocation);
	if (chain.frames.count) {
		label->object_site = mw_chain_site(&chain);
		piece->object = example->allocation->site;
		return;
	}
	if (!name && type)
		name = type->kind == MW_TYPE_RECORD && !type->system ? type->name :
								       access->datum.holder;
	label->object_site = name ? mw_hash_text(0, name) : 0;
	piece->object = label->object_site ?: piece->cell->area;
}

static void label_piece(const struct mw_pieces *pieces, struct mw_piece *piece)
{
	struct mw_accessor example = piece->cell->example;
	struct label *label = piece->label = mw_zalloc(sizeof(*label));
	struct mw_finding_access *access = &label->access;
	struct call_chain chain;

	*access = (struct mw_finding_access){
		.pid = example.process->pid,
		.tid = example.tid,
		.write = example.write,
		.atomic = example.atomic,
		.size = example.size,
		.size_unknown = example.size_unknown,
	};
	example.allocation = example.allocation ?: find_block(pieces, piece);
	if (!example.process->files)
		mw_process_hold_files(example.process, false);
	chain_of_accessor(&chain, &example);
	mw_name_code(&chain, example.ip, &access->location);
	mw_name_data(&chain, &example, access);
	/* The example's element is any one. */
	access->datum.vague = true;
	access->datum.index_known = false;
	mw_name_field(access);

	label->function_site = mw_function_site(&chain);
	piece->function = access->location.function ? mw_hash_text(0, access->location.function) :
						      example.ip / NAMELESS_FUNCTION_SIZE;
	label_object(piece, &example, label);
}

void pieces_label(struct mw_pieces *pieces)
{
	mw_vec_sort(&pieces->list, costliest_first);
	pieces->list.count = min(pieces->list.count, MAX_PIECES);
	mw_vec_for_each(piece, &pieces->list)
		label_piece(pieces, piece);
}

void pieces_unlabel(struct mw_pieces *pieces)
{
	mw_vec_for_each(piece, &pieces->list) {
		struct label *label = piece->label;

		mw_access_uninit(&label->access);
		free(label);
	}
}
