// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#include "base/embed.h"
#include "base/hash.h"
#include "source/alloc/blocks.h"
#include "source/alloc/links.h"
#include "source/alloc/probes.h"
#include "decode/arch.h"

#define MAX_PROCESSES 8
#define MAX_BLOCKS 8192
#define THINNING_FACTOR 4
/* Bounds on what the probes cost a call. A longer time means that the call itself was slow. */
#define MIN_CALL_NS 1200
#define MAX_CALL_NS 20000

MW_EMBED_BYTES(mw_bpf_object, "probes.bpf.o");

/* A probed process, to which we hold a reference. */
struct target {
	struct mw_process *process;
	struct mw_errand search;
	struct mw_links links;
	struct mw_blocks blocks;
};

struct mw_alloc_probes {
	struct bpf_object *object;
	struct ring_buffer *ring;
	MW_DECLARE_VEC(struct target) targets;
	struct mw_probes_health health;
	uint64_t nr_calls;
	size_t nr_taken;
};

static struct target *target_of(const struct mw_alloc_probes *probes, uint64_t process_id)
{
	mw_vec_for_each(target, &probes->targets)
		if (target->process->id == process_id)
			return target;
	return NULL;
}

static int map_fd(const struct mw_alloc_probes *probes, const char *name)
{
	return bpf_object__find_map_fd_by_name(probes->object, name);
}

static struct mw_allocation *allocation_of(const struct mw_probe_event *event, bool mapped)
{
	size_t stack_size = min(event->stack_size, sizeof(event->stack));
	struct mw_allocation *allocation = mw_zalloc(sizeof(*allocation) + stack_size);

	*allocation = (struct mw_allocation){
		.start = event->start,
		.size = event->size,
		.site = mw_hash(event->ip, event->size),
		.mapped = mapped,
		.refs = 1,
		.stack_size = stack_size,
	};
	mw_arch_unwinding_regs(event->ip, event->sp, event->fp, &allocation->regs);
	memcpy(allocation->stack, event->stack, stack_size);
	return allocation;
}

/* Large blocks are few, and each could be a contended array, so the small ones give way. */
static void make_room(struct mw_alloc_probes *probes)
{
	uint64_t *min_size = &probes->health.min_size;
	size_t count = 0;

	mw_vec_for_each(target, &probes->targets)
		count += target->blocks.count;
	if (count <= MAX_BLOCKS)
		return;
	*min_size = max(*min_size, sizeof(uint64_t)) * THINNING_FACTOR;
	bpf_map_update_elem(map_fd(probes, "min_size"), &(uint32_t){ 0 }, min_size, BPF_ANY);
	mw_vec_for_each(target, &probes->targets)
		mw_blocks_thin(&target->blocks, *min_size);
}

static int take_event(void *context, void *data, size_t size)
{
	const struct mw_probe_event *event = data;
	enum mw_probe_kind kind = event->cookie % (1 << MW_PROBE_KIND_BITS);
	bool mapped = kind == MW_PROBE_MMAP || kind == MW_PROBE_MUNMAP;
	struct mw_alloc_probes *probes = context;
	struct target *target = target_of(probes, event->cookie >> MW_PROBE_KIND_BITS);

	if (target && size < sizeof(*event)) {
		mw_blocks_remove(&target->blocks, event->start, mapped);
	} else if (target && event->size >= probes->health.min_size) {
		mw_blocks_add(&target->blocks, allocation_of(event, mapped));
		make_room(probes);
	}
	/* Stop after a while, so that a flood of allocations cannot keep the engine here. */
	return ++probes->nr_taken > (size_t)2 * MAX_BLOCKS ? -EAGAIN : 0;
}

struct mw_alloc_probes *mw_alloc_probes_new(struct mw_error *error)
{
	struct mw_alloc_probes *probes = mw_zalloc(sizeof(*probes));
	int err;

	libbpf_set_print(NULL);
	probes->object = bpf_object__open_mem(
		mw_bpf_object, (uintptr_t)mw_bpf_object_end - (uintptr_t)mw_bpf_object, NULL);
	if (probes->object)
		mw_links_prepare(probes->object);
	if (probes->object && !bpf_object__load(probes->object))
		probes->ring = ring_buffer__new(map_fd(probes, "events"), take_event, probes, NULL);
	if (probes->ring)
		return probes;

	err = errno;
	mw_alloc_probes_free(probes);
	if (err == EPERM || err == EACCES)
		mw_fail(error, -err,
			"probing the allocator takes root; use sudo, or memwatchctl run");
	else
		mw_fail(error, -err, "the kernel refuses the BPF probes: %s; use memwatchctl run",
			strerror(err));
	return NULL;
}

static void target_uninit(struct target *target)
{
	mw_links_detach(&target->links);
	mw_errand_end(&target->search);
	mw_blocks_thin(&target->blocks, UINT64_MAX);
	mw_process_put(target->process);
}

void mw_alloc_probes_free(struct mw_alloc_probes *probes)
{
	if (!probes)
		return;
	mw_vec_for_each(target, &probes->targets)
		target_uninit(target);
	mw_vec_free(&probes->targets);
	ring_buffer__free(probes->ring);
	bpf_object__close(probes->object);
	free(probes);
}

int mw_alloc_probes_add(struct mw_alloc_probes *probes, struct mw_process *process,
			struct mw_error *error)
{
	struct mw_errand search;
	int err;

	if (probes->targets.count == MAX_PROCESSES)
		return mw_fail(error, -EDQUOT,
			       "only %d processes are probed at a time; use memwatchctl run",
			       MAX_PROCESSES);
	if (mw_links_are_unsafe())
		return mw_fail(
			error, -EPERM,
			"on this kernel, probes could kill a process under seccomp; upgrade it, or use memwatchctl run");
	err = mw_alloc_points_search(&search, process);
	if (err)
		return mw_fail(error, err, "cannot start a process to find the allocator: %s",
			       strerror(-err));
	*mw_vec_push(&probes->targets) = (struct target){ mw_process_get(process), search };
	return 0;
}

static int attach_all(const struct mw_alloc_probes *probes, struct target *target)
{
	const struct mw_alloc_point *points = (const void *)target->search.output;
	size_t count = min(target->search.size / sizeof(*points), MW_MAX_ALLOC_POINTS);

	for (size_t i = 0; i < count; i++)
		if (!mw_alloc_point_is_valid(&points[i], target->process))
			return -EINVAL;
	return count ? mw_links_attach(&target->links, probes->object, target->process, points,
				       count) :
		       -ENOENT;
}

/* Attaches the probes once the search is done. False if the target is to be dropped. */
static bool tend(struct mw_alloc_probes *probes, struct target *target)
{
	int err;

	if (!target->process->nr_threads)
		return false;
	if (!target->search.child || !mw_errand_is_done(&target->search))
		return true;
	err = attach_all(probes, target);
	mw_errand_end(&target->search);
	probes->health.nr_probed += !err;
	if (err && err != -ESRCH)
		probes->health.error = err;
	return !err;
}

void mw_alloc_probes_drain(struct mw_alloc_probes *probes, struct mw_probes_health *health)
{
	struct mw_probe_status status = {};

	for (size_t i = probes->targets.count; i--;) {
		if (tend(probes, &probes->targets.items[i]))
			continue;
		target_uninit(&probes->targets.items[i]);
		mw_vec_remove(&probes->targets, i);
	}
	probes->nr_taken = 0;
	ring_buffer__consume(probes->ring);
	bpf_map_lookup_elem(map_fd(probes, "status"), &(uint32_t){ 0 }, &status);
	probes->health.cost_ns += mw_since(status.nr_calls, probes->nr_calls) *
				  min(max(status.quickest_ns, MIN_CALL_NS), MAX_CALL_NS);
	probes->nr_calls = status.nr_calls;
	probes->health.nr_lost = status.nr_lost;
	*health = probes->health;
}

struct mw_allocation *mw_alloc_probes_find(const struct mw_alloc_probes *probes,
					   const struct mw_process *process, uint64_t address)
{
	const struct target *target = target_of(probes, process->id);

	return target ? mw_blocks_find(&target->blocks, address) : NULL;
}
