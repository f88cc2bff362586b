// SPDX-License-Identifier: GPL-2.0-only
#include "base/hash.h"
#include "explain/dram/finding.h"

#define MAX_PIECES 1024

/* Pieces come in the order of a hash table, so ties are broken. */
static int costliest_first(const void *left, const void *right)
{
	const struct mw_piece *a = left, *b = right;
	const struct mw_accessor *of_a = &a->cell->example, *of_b = &b->cell->example;

	return mw_compare(mw_piece_ns(b), mw_piece_ns(a))		  ?:
		       mw_compare(of_a->process->pid, of_b->process->pid) ?:
		       mw_compare(of_a->ip, of_b->ip)			  ?:
		       mw_compare(a->cell->low, b->cell->low);
}

/* Only some samples have their allocation looked up, so a piece may need another piece's. */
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

static void label_piece(const struct mw_pieces *pieces, struct mw_piece *piece)
{
	struct mw_accessor example = piece->cell->example;
	struct mw_label *label = piece->label = mw_zalloc(sizeof(*label));
	const char *function;

	example.allocation = example.allocation ?: find_block(pieces, piece);
	mw_label_init(label, &example);
	function = label->access.location.function;
	piece->function =
		function ? mw_hash_text(0, function) : example.ip / MW_NAMELESS_FUNCTION_SIZE;
	piece->object = label->object_site ?: mw_piece_area(piece);
}

void mw_pieces_label(struct mw_pieces *pieces)
{
	mw_vec_sort(&pieces->list, costliest_first);
	pieces->list.count = min(pieces->list.count, MAX_PIECES);
	mw_vec_for_each(piece, &pieces->list)
		label_piece(pieces, piece);
}

void mw_pieces_unlabel(struct mw_pieces *pieces)
{
	mw_vec_for_each(piece, &pieces->list) {
		struct mw_label *label = piece->label;

		mw_access_uninit(&label->access);
		free(label);
	}
}
