// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <numaif.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "machine/page.h"
#include "repair/pages.h"

#define MIN_STRIPES_PER_NODE 2
#define BATCH_PAGES 512
#define MAX_NODE_NUMBER 1023

struct batch {
	size_t count;
	uint64_t addresses[BATCH_PAGES];
	int targets[BATCH_PAGES];
	int status[BATCH_PAGES];
};

/* With no @targets it only looks. Each status becomes a node, or a negative errno. */
static bool ask_kernel(struct mw_page_move *move, struct batch *batch, const int *targets)
{
	if (move_pages(move->pid, batch->count, (void **)batch->addresses, targets, batch->status,
		       MPOL_MF_MOVE) >= 0)
		return true;
	move->error = errno;
	return false;
}

static void keep_misplaced(struct mw_page_move *move, struct batch *batch)
{
	size_t kept = 0;

	for (size_t i = 0; i < batch->count; i++) {
		move->nr_resident += batch->status[i] >= 0;
		if (batch->status[i] < 0 || batch->status[i] == batch->targets[i])
			continue;
		batch->addresses[kept] = batch->addresses[i];
		batch->targets[kept++] = batch->targets[i];
	}
	batch->count = kept;
	move->nr_misplaced += kept;
}

static void move_batch(struct mw_page_move *move, struct batch *batch)
{
	if (!ask_kernel(move, batch, NULL))
		return;
	keep_misplaced(move, batch);
	if (move->dry_run || !batch->count)
		return;

	ask_kernel(move, batch, batch->targets);
	for (size_t i = 0; i < batch->count; i++)
		if (batch->status[i] == -EACCES)
			move->error = EMLINK;
	/* Look again: the status that a move gives is unreliable for the parts of a huge page. */
	if (!ask_kernel(move, batch, NULL))
		return;
	for (size_t i = 0; i < batch->count; i++)
		move->nr_moved += batch->status[i] == batch->targets[i];
}

static bool is_settled(const struct mw_page_move *move, uint64_t page, uint64_t page_size)
{
	for (size_t i = 0; i < move->nr_settled; i++)
		if (page < move->settled[i].end && page + page_size > move->settled[i].start)
			return true;
	return false;
}

/* True where that cannot be told. */
static bool has_huge_pages(pid_t pid)
{
	static const char *const keys[] = { "AnonHugePages:", "ShmemPmdMapped:", "FilePmdMapped:",
					    "Private_Hugetlb:" };
	char text[2048];

	if (mw_read_text(text, sizeof(text), "/proc/%d/smaps_rollup", pid))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const char *line = strstr(text, keys[i]);

		if (line && strtoull(line + strlen(keys[i]), NULL, 10))
			return true;
	}
	return false;
}

void mw_pages_move(struct mw_page_move *move, struct mw_range range)
{
	uint64_t page_size = getpagesize(), page = range.start - range.start % page_size;
	/* A huge page moves only as a whole. */
	uint64_t stripe = MW_HUGE_PAGE_SIZE;
	struct batch batch;

	if (range.end - range.start < stripe * MIN_STRIPES_PER_NODE * move->nr_nodes &&
	    !has_huge_pages(move->pid))
		stripe = page_size;
	while (page < range.end) {
		for (batch.count = 0; page < range.end && batch.count < BATCH_PAGES;
		     page += page_size) {
			if (is_settled(move, page, page_size))
				continue;
			batch.addresses[batch.count] = page;
			batch.targets[batch.count++] = move->nodes[page / stripe % move->nr_nodes];
		}
		move_batch(move, &batch);
	}
}

/* Interleaving gives each node the same number of pages, give or take one. */
bool mw_nodes_are_interleaved(const int *nodes, size_t count)
{
	unsigned int nr_pages[MAX_NODE_NUMBER + 1] = {}, most = 0, next = 0;

	for (size_t i = 0; i < count; i++)
		if (nodes[i] >= 0 && nodes[i] <= MAX_NODE_NUMBER)
			nr_pages[nodes[i]]++;
	for (size_t node = 0; node <= MAX_NODE_NUMBER; node++) {
		next = max(next, min(most, nr_pages[node]));
		most = max(most, nr_pages[node]);
	}
	return next && most - next <= 1;
}

bool mw_pages_are_interleaved(pid_t pid, uint64_t start)
{
	struct batch batch = { BATCH_PAGES };

	for (size_t i = 0; i < BATCH_PAGES; i++)
		batch.addresses[i] = start + i * (MW_HUGE_PAGE_SIZE / BATCH_PAGES);
	return ask_kernel(&(struct mw_page_move){ pid }, &batch, NULL) &&
	       mw_nodes_are_interleaved(batch.status, batch.count);
}
