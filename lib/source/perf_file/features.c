// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "base/hash.h"
#include "base/text.h"
#include "source/perf_file/features.h"

/* The most that Linux can be built for. */
#define MAX_CPUS 8192
#define MAX_PMUS 4096
#define MAX_BUILD_IDS 32768

#define BUILD_ID_SIZE 20
#define MD5_SIZE 16
#define XXHASH_SIZE 8

/* Follows a record header, and is followed by the path. */
struct build_id_entry {
	uint8_t pid[4];
	uint8_t id[BUILD_ID_SIZE];
	uint8_t size;
	uint8_t reserved[3];
};

struct mmap2_with_build_id {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, offset;
	uint8_t size;
	uint8_t reserved[3];
	uint8_t id[BUILD_ID_SIZE];
};

void mw_perf_features_uninit(struct mw_perf_features *features)
{
	char *build_id;

	mw_table_for_each(build_id, &features->build_ids)
		free(build_id);
	mw_table_free(&features->build_ids);
	mw_vec_free(&features->pmus);
	mw_topology_uninit(&features->topology);
}

static const char *take_string(struct mw_perf_bytes *bytes)
{
	return mw_perf_take_text(bytes, mw_perf_take_u32(bytes));
}

const char *mw_perf_features_build_id(const struct mw_perf_features *features, const char *path)
{
	return mw_table_get(&features->build_ids, mw_hash_text(0, path));
}

/* A path keeps its first id, since a caller may still point to it. */
static void add_build_id(struct mw_perf_features *features, const char *path, const uint8_t *id,
			 size_t size)
{
	char *hex;

	if (!size || size > BUILD_ID_SIZE || features->build_ids.count == MAX_BUILD_IDS ||
	    mw_perf_features_build_id(features, path))
		return;
	hex = mw_zalloc(2 * size + 1);
	for (size_t i = 0; i < size; i++)
		snprintf(hex + 2 * i, 3, "%02x", id[i]);
	mw_table_set(&features->build_ids, mw_hash_text(0, path), hex);
}

/* Older perf pads the shorter kinds of id with zeroes, and does not say so. */
static size_t unpadded_size(const uint8_t *id)
{
	size_t used = BUILD_ID_SIZE;

	while (used && !id[used - 1])
		used--;
	if (used > MD5_SIZE)
		return BUILD_ID_SIZE;
	if (used > XXHASH_SIZE)
		return MD5_SIZE;
	return used ? XXHASH_SIZE : 0;
}

bool mw_perf_features_read_build_ids(struct mw_perf_features *features, struct mw_perf_bytes bytes)
{
	while (bytes.left) {
		const void *start = mw_perf_take(&bytes, sizeof(struct perf_event_header));
		const struct build_id_entry *entry = mw_perf_take(&bytes, sizeof(*entry));
		struct perf_event_header header;
		const char *path;

		if (!start || !entry)
			return false;
		memcpy(&header, start, sizeof(header));
		path = mw_perf_take_text(&bytes,
					 mw_since(header.size, sizeof(header) + sizeof(*entry)));
		if (bytes.overrun)
			return false;
		add_build_id(features, path, entry->id,
			     header.misc & MW_PERF_MISC_BUILD_ID_SIZE ? entry->size :
									unpadded_size(entry->id));
	}
	return true;
}

void mw_perf_features_read_mapping(struct mw_perf_features *features,
				   const struct perf_event_header *header, const char *path)
{
	const struct mmap2_with_build_id *mapping = (const void *)header;

	add_build_id(features, path, mapping->id, mapping->size);
}

/* Gives each CPU of @list, such as "0,8" or "0-1", to @add. False if that is not a list of CPUs. */
static bool add_cpus(struct mw_topology *topology, const char *list, unsigned int group,
		     bool (*add)(struct mw_topology *, unsigned int cpu, unsigned int group))
{
	unsigned long first, last;

	while (mw_text_next_range(&list, &first, &last)) {
		if (first > last || last >= MAX_CPUS)
			return false;
		for (unsigned long cpu = first; cpu <= last; cpu++)
			if (!add(topology, cpu, group))
				return false;
		topology->nr_cpu_ids = max(topology->nr_cpu_ids, last + 1);
	}
	return !*list || *list == '\n';
}

static bool add_to_socket(struct mw_topology *topology, unsigned int cpu, unsigned int socket)
{
	topology->place_of[cpu].socket = topology->too_many_sockets ? 0 : socket;
	topology->sockets |= 1U << topology->place_of[cpu].socket;
	return true;
}

static bool add_to_core(struct mw_topology *topology, unsigned int cpu, unsigned int core)
{
	if (topology->core_of[cpu] != MW_CPU_OFFLINE)
		return false;
	topology->core_of[cpu] = (int)core;
	topology->nr_cores = core + 1;
	topology->nr_cpus++;
	return true;
}

static bool add_to_node(struct mw_topology *topology, unsigned int cpu, unsigned int node)
{
	topology->place_of[cpu].node = node;
	topology->nodes[node].has_cpus = true;
	topology->nodes[node].socket = topology->place_of[cpu].socket;
	return true;
}

static struct mw_topology *topology_of(struct mw_perf_features *features)
{
	struct mw_topology *topology = &features->topology;
	char model[sizeof(topology->model)];

	if (!topology->core_of) {
		memcpy(model, topology->model, sizeof(model));
		mw_topology_init_empty(topology, MAX_CPUS);
		memcpy(topology->model, model, sizeof(model));
		topology->nr_cpu_ids = 0;
	}
	return topology;
}

/* The section lists the CPUs of each socket, and then those of each core. */
static bool read_cores(struct mw_topology *topology, struct mw_perf_bytes *bytes)
{
	uint32_t count = mw_perf_take_u32(bytes);
	bool valid = count <= MAX_CPUS;

	if (topology->nr_cores)
		return true;
	topology->too_many_sockets = count > MW_MAX_SOCKETS;
	for (uint32_t i = 0; valid && i < count; i++)
		valid = add_cpus(topology, take_string(bytes), i, add_to_socket);
	count = mw_perf_take_u32(bytes);
	for (uint32_t i = 0; valid && i < count; i++)
		valid = !bytes->overrun && add_cpus(topology, take_string(bytes), i, add_to_core) &&
			topology->nr_cores == i + 1;
	if (valid && !bytes->overrun)
		return true;
	mw_topology_uninit(topology);
	return false;
}

/* For each node, the section has its number, its total and free memory, and its CPUs. */
static bool read_nodes(struct mw_topology *topology, struct mw_perf_bytes *bytes)
{
	uint32_t count = mw_perf_take_u32(bytes);

	if (count > MW_MAX_NODES) {
		topology->too_many_nodes = !topology->nr_nodes;
		return true;
	}
	for (topology->nr_nodes = 0; topology->nr_nodes < count;) {
		unsigned int node = topology->nr_nodes++;

		topology->nodes[node].id = mw_perf_take_u32(bytes);
		mw_perf_take(bytes, 2 * sizeof(uint64_t));
		if (!add_cpus(topology, take_string(bytes), node, add_to_node))
			return false;
	}
	return !bytes->overrun;
}

static bool read_event_names(struct mw_perf_events *events, struct mw_perf_bytes *bytes)
{
	uint32_t count = mw_perf_take_u32(bytes);
	uint32_t attr_size = mw_perf_take_u32(bytes);

	for (uint32_t i = 0; i < count; i++) {
		struct mw_perf_event *event;
		struct mw_perf_bytes ids;
		const char *name;
		uint64_t nr_ids;

		mw_perf_take(bytes, attr_size);
		nr_ids = mw_perf_take_u32(bytes);
		name = take_string(bytes);
		ids = *bytes;
		mw_perf_take(bytes, nr_ids * sizeof(uint64_t));
		if (bytes->overrun)
			return false;
		event = nr_ids ? mw_perf_events_find(events, mw_perf_take_u64(&ids)) : NULL;
		if (!event && i < events->list.count)
			event = &events->list.items[i];
		if (event)
			snprintf(event->name, sizeof(event->name), "%s", name);
	}
	return !bytes->overrun;
}

static bool read_pmu_names(struct mw_perf_features *features, struct mw_perf_events *events,
			   struct mw_perf_bytes *bytes)
{
	uint32_t count = mw_perf_take_u32(bytes);

	if (count > MAX_PMUS)
		return false;
	features->pmus.count = 0;
	while (count-- && !bytes->overrun) {
		uint32_t type = mw_perf_take_u32(bytes);
		const char *name = take_string(bytes);
		struct mw_perf_pmu *pmu = mw_vec_push(&features->pmus);

		snprintf(pmu->name, sizeof(pmu->name), "%s", name);
		mw_vec_for_each(event, &events->list)
			if (event->attr.type == type && !*event->pmu)
				snprintf(event->pmu, sizeof(event->pmu), "%s", name);
	}
	return !bytes->overrun;
}

static bool read_capabilities(struct mw_perf_features *features, struct mw_perf_bytes *bytes)
{
	for (uint32_t count = mw_perf_take_u32(bytes); count && !bytes->overrun; count--) {
		const char *name = take_string(bytes);
		const char *value = take_string(bytes);

		if (!strcmp(name, "max_precise"))
			features->lacks_precision = *value == '0';
	}
	return !bytes->overrun;
}

bool mw_perf_feature_is_used(uint64_t feature)
{
	return feature == MW_PERF_FEATURE_BUILD_ID || feature == MW_PERF_FEATURE_CPUID ||
	       feature == MW_PERF_FEATURE_EVENT_DESC || feature == MW_PERF_FEATURE_CPU_TOPOLOGY ||
	       feature == MW_PERF_FEATURE_NUMA_TOPOLOGY || feature == MW_PERF_FEATURE_CPU_DESC ||
	       feature == MW_PERF_FEATURE_PMU_MAPPINGS || feature == MW_PERF_FEATURE_ARCH ||
	       feature == MW_PERF_FEATURE_CPU_PMU_CAPS;
}

bool mw_perf_features_read(struct mw_perf_features *features, struct mw_perf_events *events,
			   uint64_t feature, struct mw_perf_bytes bytes)
{
	/* perf leaves a section empty if it had nothing to put there. */
	if (!bytes.left)
		return true;
	switch (feature) {
	case MW_PERF_FEATURE_BUILD_ID:
		return mw_perf_features_read_build_ids(features, bytes);
	case MW_PERF_FEATURE_CPUID:
		snprintf(events->cpuid, sizeof(events->cpuid), "%s", take_string(&bytes));
		return !bytes.overrun;
	case MW_PERF_FEATURE_EVENT_DESC:
		return read_event_names(events, &bytes);
	case MW_PERF_FEATURE_CPU_TOPOLOGY:
		return read_cores(topology_of(features), &bytes);
	case MW_PERF_FEATURE_NUMA_TOPOLOGY:
		return read_nodes(topology_of(features), &bytes);
	case MW_PERF_FEATURE_CPU_DESC:
		snprintf(features->topology.model, sizeof(features->topology.model), "%s",
			 take_string(&bytes));
		return !bytes.overrun;
	case MW_PERF_FEATURE_PMU_MAPPINGS:
		return read_pmu_names(features, events, &bytes);
	case MW_PERF_FEATURE_ARCH:
		snprintf(features->arch, sizeof(features->arch), "%s", take_string(&bytes));
		return !bytes.overrun;
	case MW_PERF_FEATURE_CPU_PMU_CAPS:
		return read_capabilities(features, &bytes);
	default:
		return true;
	}
}
