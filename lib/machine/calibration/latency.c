// SPDX-License-Identifier: GPL-2.0-only
/* Latency, by following a chain of pointers that no prefetcher can foresee. */
#include <errno.h>
#include <numa.h>
#include <numaif.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/line.h"
#include "machine/calibration/kernels.h"
#include "machine/calibration/measure.h"

#define DRAM_CHASE_SIZE ((size_t)32 << 20)
#define DRAM_CHASE_NS (300 * NSEC_PER_MSEC)
/* Prefetchers fetch a line's neighbours, so only one line in so many bytes is used. */
#define DRAM_SPACING 512
/* The chain covers one segment of this size at a time, so that it hits the TLB even with small pages. */
#define SEGMENT_SIZE ((size_t)2 << 20)
#define MIN_STEPS 65536
#define MIN_TRIALS 3
#define WARMING_PASSES 8

struct run {
	const struct mw_chase *chase;
	struct mw_trials *ns;
	char *buffer;
};

/* Links the lines into a random cycle that starts at @buffer, and returns its length. */
static size_t lay_chain(char *buffer, size_t size, size_t spacing)
{
	size_t count = size / spacing, per_segment = SEGMENT_SIZE / spacing;
	char **links = mw_zalloc(count * sizeof(*links));

	for (size_t i = 0; i < count; i++) {
		size_t other = i - mw_hash(1, i) % (i % per_segment + 1);

		other += !other && i;
		links[i] = links[other];
		links[other] = buffer + i * spacing +
			       (i ? mw_hash(2, i) % (spacing / MW_LINE_SIZE) * MW_LINE_SIZE : 0);
	}
	for (size_t i = 0; i < count; i++)
		*(char **)links[i] = links[(i + 1) % count];
	free(links);
	return count;
}

__attribute__((noinline, no_sanitize("address", "undefined"))) void mw_follow(const void *link,
									      size_t steps)
{
	while (steps--)
		link = *(const void *const volatile *)link;
}

/* Uses fast sequential loads: following the chain is so slow that other cores would evict it. */
static void warm(char *buffer, size_t size)
{
	for (unsigned int pass = 0; pass < WARMING_PASSES; pass++)
		mw_kernels()->run[MW_KERNEL_LOAD](buffer, size - size % MW_KERNEL_BLOCK);
}

static void chase_once(struct mw_team *team, unsigned int member)
{
	const struct run *run = team->context;
	const struct mw_chase *chase = run->chase;
	size_t count =
		lay_chain(run->buffer, chase->size, chase->from_dram ? DRAM_SPACING : MW_LINE_SIZE);
	size_t steps = chase->from_dram ? count : max(count, MIN_STEPS);
	uint64_t end = mw_now() + chase->duration_ns, start;

	for (unsigned int trial = 0; trial < MIN_TRIALS || mw_now() < end; trial++) {
		if (chase->from_dram)
			mw_flush(run->buffer, chase->size);
		else
			warm(run->buffer, chase->size);
		start = mw_now();
		mw_follow(run->buffer, steps);
		mw_trials_add(run->ns, (double)(mw_now() - start) / (double)steps);
	}
}

/* numa_tonode_memory() would print its error, and not return it. */
static int bind_to(char *buffer, size_t size, unsigned int node)
{
	struct bitmask *nodes = numa_bitmask_setbit(numa_bitmask_alloc(node + 1), node);
	int err = mbind(buffer, size, MPOL_BIND, nodes->maskp, nodes->size + 1, 0) ? -errno : 0;

	numa_bitmask_free(nodes);
	return err;
}

int mw_measure_latency(const struct mw_chase *chase, struct mw_trials *ns)
{
	struct run run = { chase, ns, mw_buffer_new(chase->size) };
	int err = run.buffer ? 0 : -ENOMEM;

	*ns = (struct mw_trials){};
	if (!err && chase->node >= 0)
		err = bind_to(run.buffer, chase->size, chase->node);
	err = err ?: mw_team_run(&chase->cpu, 1, chase_once, &run);
	mw_buffer_free(run.buffer, chase->size);
	return err;
}

/* The sampler calls a load remote if it goes to another socket, so such a node is the best. */
static int remote_node(const struct mw_topology *topology, struct mw_cpu_place here)
{
	int best = -1, best_rank = -1;

	for (unsigned int i = 0; i < topology->nr_nodes; i++) {
		const struct mw_node *node = &topology->nodes[i];
		int rank = 2 * node->has_cpus + (node->socket != here.socket);

		if (i != here.node && rank > best_rank) {
			best = (int)node->id;
			best_rank = rank;
		}
	}
	return best;
}

bool mw_dram_chase_init(struct mw_chase *chase, const struct mw_bench *bench,
			enum mw_locality locality)
{
	*chase = (struct mw_chase){ bench->cpus.list.items[0], -1, DRAM_CHASE_SIZE, true,
				    DRAM_CHASE_NS };
	if (locality == MW_REMOTE)
		chase->node =
			remote_node(bench->topology, mw_place_of(bench->topology, chase->cpu));
	return locality == MW_LOCAL || chase->node >= 0;
}
