// SPDX-License-Identifier: GPL-2.0-only
#include "base/hash.h"
#include "detect/dram/thresholds.h"
#include "detect/dram/traffic.h"
#include "detect/dram/traffic_memory.h"

#define MAX_SITES 8192
#define MAX_CELLS 8192
#define MAX_CELLS_OF_SITE 128
#define MAX_GAITS 1024
#define MAX_COUNTED 1024
#define MAX_CROWD 1024

/* Telling globals apart takes the symbol table, so it waits until they are named. */
#define NR_SLICES 64
#define MIN_SLICE 4096

#define STACK_AFTER_SAMPLES 16
/* A boost can be half a second in coming, in which a few threads give a thousand samples. */
#define STACK_UNTIL_SAMPLES 4096

struct mw_traffic *mw_traffic_new(const struct mw_topology *topology)
{
	struct mw_traffic *traffic = mw_zalloc(sizeof(*traffic));

	traffic->topology = topology;
	traffic->memory = traffic_memory_new();
	return traffic;
}

static uint64_t site_key(const struct mw_process *process, uint64_t ip)
{
	return mw_hash(process->id, ip);
}

static uint64_t cell_key(uint64_t of_site, uint64_t area, uint64_t part)
{
	return of_site ^ mw_hash(area, part);
}

static void site_free(struct mw_traffic *traffic, struct mw_site *site)
{
	mw_vec_for_each(cell, &site->cells) {
		mw_table_remove(&traffic->cells, cell_key(site->key, (*cell)->area, (*cell)->part));
		mw_example_uninit(&(*cell)->example);
		free(*cell);
	}
	mw_vec_free(&site->cells);
	if (site->gait)
		mw_table_remove(&traffic->gaits, site->key);
	free(site->gait);
	mw_allocation_put(site->small_block);
	mw_process_put(site->process);
	free(site);
}

void mw_traffic_free(struct mw_traffic *traffic)
{
	struct mw_counted_process *counted;
	struct mw_site *site;

	if (!traffic)
		return;
	mw_table_for_each(site, &traffic->sites)
		site_free(traffic, site);
	mw_table_for_each(counted, &traffic->counted) {
		mw_process_put(counted->process);
		free(counted);
	}
	mw_table_free(&traffic->sites);
	mw_table_free(&traffic->cells);
	mw_table_free(&traffic->gaits);
	mw_table_free(&traffic->counted);
	mw_table_free(&traffic->crowd.threads);
	mw_table_free(&traffic->crowd.cores);
	traffic_memory_free(traffic->memory);
	free(traffic);
}

static int cheapest_first(const void *left, const void *right)
{
	const struct mw_site *const *a = left, *const *b = right;

	return mw_compare((*a)->waited_ns, (*b)->waited_ns);
}

/* A quarter at once, so that the sorting is paid for seldom. */
static void make_room(struct mw_traffic *traffic)
{
	MW_DECLARE_VEC(struct mw_site *) all = {};
	struct mw_site *site;

	mw_table_for_each(site, &traffic->sites)
		*mw_vec_push(&all) = site;
	mw_vec_sort(&all, cheapest_first);
	mw_vec_for_each(entry, &all) {
		if (traffic->sites.count <= MAX_SITES * 3 / 4 &&
		    traffic->cells.count <= MAX_CELLS * 3 / 4)
			break;
		traffic->entry_ns = (*entry)->waited_ns + 1;
		mw_table_remove(&traffic->sites, (*entry)->key);
		site_free(traffic, *entry);
		traffic->nr_evicted++;
	}
	mw_vec_free(&all);
}

/* Once sites have had to go, a newcomer must first outweigh them, or each sample would evict one. */
static struct mw_site *site_of(struct mw_traffic *traffic, struct mw_process *process,
			       const struct mw_access *access)
{
	uint64_t key = site_key(process, access->ip), waited_ns = 0;
	struct mw_site *site;

	if (traffic->sites.count == MAX_SITES || traffic->cells.count >= MAX_CELLS)
		make_room(traffic);
	site = mw_table_get(&traffic->sites, key);
	if (site)
		return site;
	if (traffic->entry_ns)
		waited_ns = traffic_apply(traffic->memory, key, access->period_ns);
	if (waited_ns < traffic->entry_ns) {
		traffic->nr_evicted++;
		return NULL;
	}
	site = mw_zalloc(sizeof(*site));
	*site = (struct mw_site){ mw_process_get(process), access->ip, key, .waited_ns = waited_ns,
				  .low = UINT64_MAX };
	mw_table_set(&traffic->sites, key, site);
	return site;
}

static uint64_t slice_of(const struct mw_mapping *mapping, uint64_t address)
{
	return 1 + (address - mapping->start) /
			   max((mapping->end - mapping->start) / NR_SLICES, MIN_SLICE);
}

/* Looking a block up is dear, so an instruction's small ones are taken to be like its last. */
static uint64_t part_of(struct mw_site *site, const struct mw_mapping *mapping,
			const struct mw_access *access)
{
	if (access->allocation && access->allocation->size < MW_SMALL_BLOCK) {
		mw_allocation_put(site->small_block);
		site->small_block = mw_allocation_get(access->allocation);
		site->small_area = mapping ? mapping->start : 0;
	}
	if (access->allocation)
		return access->allocation->site;
	if (!mapping)
		return 0;
	if (site->small_block && site->small_area == mapping->start)
		return site->small_block->site;
	return mw_space_data_file_of(&site->process->space, mapping) ?
		       slice_of(mapping, access->address) :
		       0;
}

static struct mw_cell *cell_of(struct mw_traffic *traffic, struct mw_site *site,
			       const struct mw_access *access)
{
	const struct mw_mapping *mapping = mw_space_find(&site->process->space, access->address);
	uint64_t area = mapping ? mapping->start : 0, part = part_of(site, mapping, access);
	uint64_t key = cell_key(site->key, area, part);
	struct mw_cell *cell = mw_table_get(&traffic->cells, key);

	if (cell)
		return cell;
	if (site->cells.count == MAX_CELLS_OF_SITE) {
		traffic->nr_evicted++;
		return NULL;
	}
	cell = mw_zalloc(sizeof(*cell));
	*cell = (struct mw_cell){ .low = UINT64_MAX, .area = area, .part = part };
	*mw_vec_push(&site->cells) = cell;
	mw_table_set(&traffic->cells, key, cell);
	return cell;
}

/* A block names the most, then a stack, and registers more than nothing. */
static unsigned int worth_as_example(const struct mw_access *access)
{
	return 1 + 4 * !!access->allocation + 2 * !!access->stack.size + !!access->frame.ip;
}

static void keep_example(struct mw_cell *cell, struct mw_process *process,
			 const struct mw_access *access)
{
	if (worth_as_example(access) <= cell->example_worth) {
		mw_example_add(&cell->example, access);
		return;
	}
	mw_example_uninit(&cell->example);
	mw_example_init(&cell->example, process, access);
	cell->example_worth = worth_as_example(access);
}

static void place(struct mw_traffic *traffic, struct mw_flow *flow, const struct mw_access *access,
		  enum mw_witness witness, enum mw_locality locality)
{
	unsigned int node = mw_place_of(traffic->topology, access->cpu).node, last;

	if (node == MW_NO_NODE || traffic->topology->nr_nodes < 2)
		return;
	flow->placed[witness][node][locality]++;
	last = traffic_visit(traffic->memory, access, node);
	flow->nr_revisits += last != MW_NO_NODE;
	flow->nr_crossings += last != MW_NO_NODE && last != node;
}

/* Where the page's node is not known, remote memory is on the other socket if there are two. */
static void load_socket(const struct mw_topology *topology, struct mw_cell *cell,
			const struct mw_access *access, enum mw_locality locality, uint64_t ns)
{
	unsigned int sockets = 1U << mw_place_of(topology, access->cpu).socket;

	if (access->home != MW_NO_NODE)
		sockets = 1U << topology->nodes[access->home].socket;
	else if (locality == MW_REMOTE)
		sockets = topology->sockets & ~sockets ?: sockets;
	cell->flow.sockets |= sockets;
	mw_for_each_bit(socket, sockets)
		cell->recent_ns[socket] += ns / __builtin_popcount(sockets);
}

/* A thread that wanders over the cores is still one. */
static unsigned int join_crowd(struct mw_traffic *traffic, const struct mw_access *access)
{
	struct mw_crowd *crowd = &traffic->crowd;
	uint64_t second = access->time / NSEC_PER_SEC;

	if (second > crowd->second) {
		crowd->last_size = second == crowd->second + 1 ?
					   min(crowd->threads.count, crowd->cores.count) :
					   0;
		mw_table_free(&crowd->threads);
		mw_table_free(&crowd->cores);
		crowd->second = second;
	}
	if (crowd->threads.count < MAX_CROWD)
		mw_table_set(&crowd->threads, access->tid, crowd);
	if (crowd->cores.count < MAX_CROWD)
		mw_table_set(&crowd->cores, mw_core_of_access(traffic->topology, access), crowd);
	return max(crowd->last_size, min(crowd->threads.count, crowd->cores.count));
}

static void add_load(struct mw_traffic *traffic, struct mw_cell *cell,
		     const struct mw_access *access)
{
	enum mw_level level = access->source.level;
	enum mw_locality locality = level == MW_LEVEL_REMOTE_DRAM ? MW_REMOTE : MW_LOCAL;
	struct mw_flow *flow = &cell->flow;
	struct mw_latencies *clean = &flow->clean[locality];
	unsigned int crowd;

	flow->nr_loads++;
	flow->load_ns += access->period_ns;
	flow->nr_misses += level == MW_LEVEL_FILL_BUFFER;
	if (level != MW_LEVEL_LOCAL_DRAM && level != MW_LEVEL_REMOTE_DRAM)
		return;

	crowd = join_crowd(traffic, access);
	flow->active_cores = max(flow->active_cores, crowd);
	flow->nr_misses++;
	flow->dram_ns[locality] += access->period_ns;
	place(traffic, flow, access, MW_WITNESS_HARDWARE, locality);
	load_socket(traffic->topology, cell, access, locality, access->period_ns);
	if (access->source.locked || access->source.tlb == MW_TLB_MISS || !access->latency) {
		flow->nr_unfit++;
		return;
	}
	clean->count++;
	clean->sum += access->latency;
	clean->squares += (double)access->latency * access->latency;
}

static void add_address(struct mw_traffic *traffic, struct mw_site *site, struct mw_cell *cell,
			const struct mw_access *access)
{
	unsigned int sightings = traffic_see_line(traffic->memory, access);
	unsigned int node = mw_place_of(traffic->topology, access->cpu).node;
	enum mw_locality locality = access->home != MW_NO_NODE && access->home != node;
	bool probe = access->origin == MW_ORIGIN_PROBE, far;
	struct mw_flow *flow = &cell->flow;

	site->nr_probes += probe;
	if (sightings > 2)
		return;
	far = traffic_is_far(traffic->memory, access, site->high - site->low);
	cell->nr_probes += probe;
	flow->nr_stalls += !probe;
	flow->stall_ns += access->period_ns;
	flow->nr_addresses++;
	flow->nr_repeats += sightings == 2;
	flow->nr_far += far;
	if (access->home != MW_NO_NODE)
		place(traffic, flow, access, MW_WITNESS_PAGES, locality);
	if (far && mw_site_is_wide(site))
		load_socket(traffic->topology, cell, access, locality, access->period_ns);
}

/* The stall goes to the sockets that the probes have found. */
static void add_blind(struct mw_site *site, uint64_t ns)
{
	site->nr_blind++;
	site->blind_ns += ns;
	mw_vec_for_each(cell, &site->cells)
		mw_for_each_bit(socket, (*cell)->nr_probes ? (*cell)->flow.sockets : 0)
			(*cell)->recent_ns[socket] += ns * (*cell)->nr_probes / site->nr_probes /
						      __builtin_popcount((*cell)->flow.sockets);
}

static void learn_callers(struct mw_site *site, const struct mw_access *hit)
{
	mw_vec_for_each(cell, &site->cells)
		if (hit->stack.size && hit->address >= (*cell)->low &&
		    hit->address <= (*cell)->high)
			mw_example_add(&(*cell)->example, hit);
}

void mw_traffic_access(struct mw_traffic *traffic, struct mw_process *process,
		       const struct mw_access *access)
{
	struct mw_site *site;
	struct mw_cell *cell;

	if (access->stack_relative)
		return;
	site = site_of(traffic, process, access);
	if (!site)
		return;
	site->tid = access->tid;
	site->nr_samples += access->origin != MW_ORIGIN_PROBE;
	site->waited_ns += access->period_ns;
	if (access->precision != MW_ADDRESS_EXACT) {
		add_blind(site, access->period_ns);
		return;
	}
	/* The sharing detector probes for reasons of its own too. */
	if (access->origin == MW_ORIGIN_PROBE && !site->nr_blind) {
		learn_callers(site, access);
		return;
	}
	cell = cell_of(traffic, site, access);
	if (!cell)
		return;

	site->low = min(site->low, access->address);
	site->high = max(site->high, access->address);
	cell->low = min(cell->low, access->address);
	cell->high = max(cell->high, access->address);
	mw_steps_add(&site->steps, access);
	keep_example(cell, process, access);
	if (access->origin == MW_ORIGIN_HARDWARE)
		add_load(traffic, cell, access);
	else
		add_address(traffic, site, cell, access);
}

bool mw_traffic_wants_lookup(const struct mw_traffic *traffic, const struct mw_process *process,
			     const struct mw_access *access)
{
	const struct mw_site *site = mw_table_get(&traffic->sites, site_key(process, access->ip));

	if (access->stack_relative || access->precision != MW_ADDRESS_EXACT)
		return false;
	if (access->origin == MW_ORIGIN_HARDWARE)
		return access->source.level == MW_LEVEL_LOCAL_DRAM ||
		       access->source.level == MW_LEVEL_REMOTE_DRAM;
	return site && site->cells.count &&
	       max(site->high, access->address) - min(site->low, access->address) >= MW_NARROW_SPAN;
}

struct mw_gait *mw_traffic_gait(const struct mw_traffic *traffic, const struct mw_process *process,
				uint64_t ip)
{
	return mw_table_get(&traffic->gaits, site_key(process, ip));
}

struct mw_gait *mw_traffic_add_gait(struct mw_traffic *traffic, const struct mw_process *process,
				    const struct mw_access *access)
{
	struct mw_site *site = mw_table_get(&traffic->sites, site_key(process, access->ip));

	if (!site || !mw_site_is_wide(site) || site->nr_samples < MIN_SAMPLES_TO_STUDY ||
	    site->waited_ns * STUDY_ONE_IN < process->sampled_ns ||
	    traffic->gaits.count == MAX_GAITS)
		return NULL;
	site->gait = mw_zalloc(sizeof(*site->gait));
	*site->gait = (struct mw_gait){ site, .size = access->size, .companion_low = UINT64_MAX };
	mw_table_set(&traffic->gaits, site->key, site->gait);
	return site->gait;
}

void mw_traffic_stalls(struct mw_traffic *traffic, struct mw_process *process,
		       const struct mw_stalls *stalls)
{
	struct mw_counted_process *counted = mw_table_get(&traffic->counted, process->id);

	if (!counted && traffic->counted.count == MAX_COUNTED) {
		traffic->nr_evicted++;
		return;
	}
	if (!counted) {
		counted = mw_zalloc(sizeof(*counted));
		counted->process = mw_process_get(process);
		mw_table_set(&traffic->counted, process->id, counted);
	}
	for (size_t i = 0; i < MW_NR_STALLS; i++)
		counted->stalls.cycles[i] += stalls->cycles[i];
}

static void blame(struct mw_cell *cell, const struct mw_channels *channels)
{
	mw_for_each_bit(socket, cell->flow.sockets) {
		for (unsigned int trouble = 0; trouble < MW_NR_SOCKET_TROUBLES; trouble++)
			if (channels->sockets[socket].states >> trouble & 1)
				cell->flow.blamed_ns[socket][trouble] += cell->recent_ns[socket];
		cell->recent_ns[socket] = 0;
	}
}

void mw_traffic_reading(struct mw_traffic *traffic, const struct mw_channels *channels)
{
	const struct mw_site *site;

	mw_table_for_each(site, &traffic->sites)
		mw_vec_for_each(cell, &site->cells)
			blame(*cell, channels);
}

bool mw_site_lacks_stack(const struct mw_site *site)
{
	const struct mw_mapping *code = mw_space_find(&site->process->space, site->ip);

	if (!code || !code->image || !code->image->is_c_library)
		return false;
	mw_vec_for_each(cell, &site->cells)
		if (!(*cell)->example.snapshots.count &&
		    4 * (*cell)->flow.nr_stalls >= site->nr_samples)
			return true;
	return false;
}

pid_t mw_traffic_needs_stack(const struct mw_traffic *traffic)
{
	const struct mw_site *site;

	mw_table_for_each(site, &traffic->sites)
		if (site->nr_samples >= STACK_AFTER_SAMPLES &&
		    site->nr_samples < STACK_UNTIL_SAMPLES && mw_site_is_wide(site) &&
		    20 * site->waited_ns >= site->process->sampled_ns &&
		    site->process->nr_threads && site->process->study != MW_STUDY_NOTHING &&
		    mw_site_lacks_stack(site))
			return site->tid;
	return 0;
}
