// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>

#include <bpf/skel_internal.h>

#include "base/embed.h"
#include "base/vec.h"
#include "source/bpf/filter.h"

#define NR_MAPS 6
#define NR_PROGRAMS 6

MW_EMBED_BYTES(mw_filter_object, "filter.bpf.o");

/* The loader fills in the descriptors, in the order that the object lists its maps and programs. */
struct loaded {
	struct bpf_loader_ctx context;
	struct bpf_map_desc maps[NR_MAPS];
	struct bpf_prog_desc programs[NR_PROGRAMS];
};

struct cgroup_target {
	uint64_t id;
	unsigned int slot;
};

/**
 * struct mw_filter - the loaded programs
 * @fds: all descriptors, of which the named ones are copies
 * @used: the slots that have ever been taken, whose bits members may still carry
 */
struct mw_filter {
	MW_DECLARE_VEC(int) fds;
	int settings_map, members_map, cgroups_map, cpus_map, rings_map;
	int sample_program, command_program;
	unsigned int nr_cpus;
	struct mw_bpf_settings settings;
	struct mw_audience used;
	MW_DECLARE_VEC(struct cgroup_target) cgroups;
};

static void set_slot(struct mw_audience *audience, unsigned int slot, bool on)
{
	audience->words[slot / 64] &= ~(UINT64_C(1) << slot % 64);
	audience->words[slot / 64] |= (uint64_t)on << slot % 64;
}

/*
 * libbpf's usual way of loading reads all the kernel's type information, which takes as long as the whole
 * budget of a short run. With a generated loader, the kernel looks up the offsets itself.
 */
static int run_loader(struct bpf_object *object, struct loaded *loaded)
{
	struct gen_loader_opts loader = { .sz = sizeof(loader) };
	int err = bpf_object__gen_loader(object, &loader) ?: bpf_object__load(object);

	loaded->context.sz = sizeof(*loaded);
	return err   ?:
		       bpf_load_and_run(&(struct bpf_load_and_run_opts){
			       &loaded->context, loader.data, loader.insns, loader.data_sz,
			       loader.insns_sz });
}

static int map_named(const struct bpf_object *object, const struct loaded *loaded, const char *name)
{
	const struct bpf_map_desc *found = loaded->maps;
	const struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		if (!strcmp(bpf_map__name(map), name))
			break;
		found++;
	}
	return found->map_fd;
}

static int take_programs(struct mw_filter *filter, const struct bpf_object *object,
			 const struct bpf_prog_desc *loaded)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		const char *tracepoint = strchr(bpf_program__section_name(program), '/');
		int fd = loaded++->prog_fd;

		if (bpf_program__type(program) == BPF_PROG_TYPE_PERF_EVENT) {
			filter->sample_program = fd;
		} else if (!tracepoint) {
			filter->command_program = fd;
		} else {
			fd = bpf_raw_tracepoint_open(tracepoint + 1, fd);
			if (fd < 0)
				return fd;
			*mw_vec_push(&filter->fds) = fd;
		}
	}
	return 0;
}

static int load(struct mw_filter *filter, struct bpf_object *object)
{
	struct loaded loaded = {};
	int err =
		bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "rings"), filter->nr_cpus) ?:
			run_loader(object, &loaded);

	if (err)
		return err;
	for (size_t i = 0; i < NR_MAPS; i++)
		*mw_vec_push(&filter->fds) = loaded.maps[i].map_fd;
	for (size_t i = 0; i < NR_PROGRAMS; i++)
		*mw_vec_push(&filter->fds) = loaded.programs[i].prog_fd;
	filter->settings_map = map_named(object, &loaded, "settings");
	filter->members_map = map_named(object, &loaded, "members");
	filter->cgroups_map = map_named(object, &loaded, "cgroups");
	filter->cpus_map = map_named(object, &loaded, "cpus");
	filter->rings_map = map_named(object, &loaded, "rings");
	return take_programs(filter, object, loaded.programs);
}

static int command(const struct mw_filter *filter, enum mw_bpf_command what, unsigned int slot,
		   pid_t pid)
{
	uint64_t arguments[] = { what, slot, pid };
	struct bpf_test_run_opts run = { .sz = sizeof(run),
					 .ctx_in = arguments,
					 .ctx_size_in = sizeof(arguments) };

	return bpf_prog_test_run_opts(filter->command_program, &run) ?: (int)run.retval;
}

struct mw_filter *mw_filter_new(struct mw_error *why)
{
	struct mw_filter *filter;
	struct bpf_object *object;
	int err, nr_cpus;

	libbpf_set_print(NULL);
	/* The kernel writes a value for each of them, so a guess could overrun a buffer. */
	nr_cpus = libbpf_num_possible_cpus();
	if (nr_cpus < 0) {
		mw_fail(why, nr_cpus, "BPF takes the list of possible CPUs; mount /sys");
		return NULL;
	}
	filter = mw_zalloc(sizeof(*filter));
	filter->nr_cpus = nr_cpus;
	object = bpf_object__open_mem(mw_filter_object,
				      (uintptr_t)mw_filter_object_end - (uintptr_t)mw_filter_object,
				      NULL);
	err = object ? load(filter, object) : -errno;
	bpf_object__close(object);
	err = err ?: command(filter, MW_BPF_LEARN_NAMESPACE, 0, 0);
	err = err ?: bpf_map_lookup_elem(filter->settings_map, &(uint32_t){ 0 }, &filter->settings);
	if (!err)
		return filter;

	mw_filter_free(filter);
	if (err == -EPERM)
		mw_fail(why, err, "BPF takes CAP_BPF and CAP_PERFMON; use sudo");
	else
		mw_fail(why, err,
			"the kernel refuses memwatch's BPF programs (%s), which take Linux 6.1 with BTF; use --transport perf",
			strerror(-err));
	return NULL;
}

void mw_filter_free(struct mw_filter *filter)
{
	mw_vec_for_each(fd, &filter->fds)
		close(*fd);
	mw_vec_free(&filter->fds);
	mw_vec_free(&filter->cgroups);
	free(filter);
}

unsigned int mw_filter_nr_cpus(const struct mw_filter *filter)
{
	return filter->nr_cpus;
}

int mw_filter_set_ring(const struct mw_filter *filter, unsigned int cpu, int perf_fd)
{
	return bpf_map_update_elem(filter->rings_map, &cpu, &perf_fd, BPF_ANY);
}

int mw_filter_read_cpus(const struct mw_filter *filter, struct mw_bpf_cpu *cpus)
{
	return bpf_map_lookup_elem(filter->cpus_map, &(uint32_t){ 0 }, cpus);
}

int mw_filter_attach(const struct mw_filter *filter, int perf_fd, unsigned int role)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = role);

	return bpf_link_create(filter->sample_program, perf_fd, BPF_PERF_EVENT, &options);
}

static int write_settings(struct mw_filter *filter)
{
	filter->settings.nr_cgroups = filter->cgroups.count;
	return bpf_map_update_elem(filter->settings_map, &(uint32_t){ 0 }, &filter->settings,
				   BPF_ANY);
}

int mw_filter_take_slot(struct mw_filter *filter, bool is_unprivileged)
{
	unsigned int slot = 0;
	int err;

	while (slot < MW_MAX_RECIPIENTS && mw_audience_has(&filter->settings.active, slot))
		slot++;
	if (slot == MW_MAX_RECIPIENTS)
		return -EBUSY;
	err = mw_audience_has(&filter->used, slot) ? command(filter, MW_BPF_CLEAR_SLOT, slot, 0) :
						     0;
	if (err)
		return err;
	set_slot(&filter->used, slot, true);
	set_slot(&filter->settings.active, slot, true);
	set_slot(&filter->settings.unprivileged, slot, is_unprivileged);
	err = write_settings(filter);
	set_slot(&filter->settings.active, slot, !err);
	return err ?: (int)slot;
}

static int write_cgroup(const struct mw_filter *filter, uint64_t id)
{
	struct mw_audience audience = {};
	bool is_wanted = false;

	mw_vec_for_each(target, &filter->cgroups) {
		if (target->id == id)
			set_slot(&audience, target->slot, true);
		is_wanted |= target->id == id;
	}
	return is_wanted ? bpf_map_update_elem(filter->cgroups_map, &id, &audience, BPF_ANY) :
			   bpf_map_delete_elem(filter->cgroups_map, &id);
}

void mw_filter_release_slot(struct mw_filter *filter, unsigned int slot)
{
	for (size_t i = filter->cgroups.count; i--;) {
		struct cgroup_target target = filter->cgroups.items[i];

		if (target.slot != slot)
			continue;
		mw_vec_remove(&filter->cgroups, i);
		/* Better that the others lose the cgroup than that the slot's next owner gets it. */
		if (write_cgroup(filter, target.id))
			bpf_map_delete_elem(filter->cgroups_map, &target.id);
	}
	set_slot(&filter->settings.active, slot, false);
	set_slot(&filter->settings.everything, slot, false);
	write_settings(filter);
}

int mw_filter_add_process(const struct mw_filter *filter, unsigned int slot, pid_t pid)
{
	return command(filter, MW_BPF_ADD_MEMBER, slot, pid);
}

int mw_filter_add_cgroup(struct mw_filter *filter, unsigned int slot, uint64_t id)
{
	if (!id) {
		set_slot(&filter->settings.everything, slot, true);
		return write_settings(filter);
	}
	*mw_vec_push(&filter->cgroups) = (struct cgroup_target){ id, slot };
	return write_cgroup(filter, id) ?: write_settings(filter);
}

bool mw_filter_is_unchanged(const struct mw_filter *filter, unsigned int slot, pid_t pid,
			    uint64_t time)
{
	struct mw_bpf_member member;

	return !bpf_map_lookup_elem(filter->members_map, &pid, &member) &&
	       mw_audience_has(&member.audience, slot) && member.program_since <= time;
}
