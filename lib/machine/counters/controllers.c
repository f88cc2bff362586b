// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "machine/counters/controllers.h"
#include "machine/counters/perf.h"
#include "machine/counters/sysfs_pmu.h"

#define MIN_INTERVAL_NS (100 * NSEC_PER_MSEC)
/* A driver that is older than the CPU finds its units in a table, but cannot tell what they are. */
#define UNNAMED_PMUS "uncore_type_*"

const struct mw_controller_kind *mw_controller_kind_of(const char *cpu_model)
{
	for (const struct mw_controller_kind *kind = mw_controller_kinds; kind->name; kind++)
		if (!fnmatch(kind->cpus, cpu_model, FNM_EXTMATCH))
			return kind;
	return NULL;
}

static bool encode(const char *directory, const struct mw_controller_kind *kind,
		   struct mw_controller *controller)
{
	for (size_t i = 0; kind->events[i].terms; i++) {
		struct mw_pmu_event event = {};

		if (!mw_sysfs_pmu_encode(directory, kind->events[i].terms, &event))
			return false;
		controller->configs[i] = event.config;
	}
	return mw_sysfs_pmu_type(directory, &controller->type);
}

/* The cpumask names one CPU for each die. The kernel redirects other CPUs to it, which counts twice. */
static void add_pmu(struct mw_controller_list *found, const char *directory)
{
	struct mw_controller controller = {};
	unsigned long first, last;
	char cpus[1024];

	if (!encode(directory, found->kind, &controller))
		return;
	snprintf(controller.name, sizeof(controller.name), "%s", mw_path_name(directory));
	mw_read_text(cpus, sizeof(cpus), "%s/cpumask", directory);
	for (const char *list = cpus; mw_text_next_range(&list, &first, &last);)
		for (; first <= last && found->list.count < MW_MAX_CHANNELS; first++) {
			controller.cpu = first;
			*mw_vec_push(&found->list) = controller;
		}
}

static int in_natural_order(const void *left, const void *right)
{
	const struct mw_controller *a = left, *b = right;

	return mw_compare(a->cpu, b->cpu) ?: strverscmp(a->name, b->name);
}

/* Returns whether there are any. Free @matches either way. */
static bool list_pmus(glob_t *matches, const char *sysfs, const char *pattern)
{
	char *path = mw_format("%s/%s", sysfs, pattern);

	*matches = (glob_t){};
	glob(path, GLOB_NOSORT, NULL, matches);
	free(path);
	return matches->gl_pathc;
}

static bool has_pmus(const char *sysfs, const char *pattern)
{
	glob_t matches;
	bool any = list_pmus(&matches, sysfs, pattern);

	globfree(&matches);
	return any;
}

static void explain_absence(const char *sysfs, const char *cpu_model, bool is_known,
			    struct mw_error *why)
{
	bool has_unnamed = has_pmus(sysfs, UNNAMED_PMUS), has_named = false;

	for (const struct mw_controller_kind *kind = mw_controller_kinds; kind->name; kind++)
		has_named |= has_pmus(sysfs, kind->pattern);
	if (!is_known && (has_named || has_unnamed))
		mw_fail(why, -ENODEV,
			"this version of memwatch does not know the memory controllers of this CPU (%s), and an older one's events could miss traffic; upgrade memwatch",
			cpu_model);
	else if (has_unnamed)
		mw_fail(why, -ENODEV,
			"the kernel does not know the memory controllers of this CPU (%s); use a kernel that is newer than the CPU",
			cpu_model);
	else
		mw_explain_no_controllers(why);
}

int mw_controllers_find(struct mw_controller_list *found, const char *sysfs, const char *cpu_model,
			struct mw_error *why)
{
	*found = (struct mw_controller_list){ mw_controller_kind_of(cpu_model) };
	if (found->kind) {
		glob_t matches;

		list_pmus(&matches, sysfs, found->kind->pattern);
		for (size_t i = 0; i < matches.gl_pathc; i++)
			add_pmu(found, matches.gl_pathv[i]);
		globfree(&matches);
	}
	if (!found->list.count) {
		explain_absence(sysfs, cpu_model, found->kind, why);
		return -ENODEV;
	}
	mw_vec_sort(&found->list, in_natural_order);
	return 0;
}

int mw_controllers_find_own(struct mw_controller_list *found, struct mw_error *why)
{
	char cpu_model[MW_CPU_MODEL_SIZE];

	mw_own_cpu_model(cpu_model);
	return mw_controllers_find(found, MW_SYSFS_PMUS, cpu_model, why);
}

static void close_group(struct controller_group *group)
{
	while (group->nr_events)
		close(group->fds[--group->nr_events]);
}

/* Opens the events from the @first up to @end. Uncore drivers refuse every exclude bit. */
static int open_group(struct mw_controllers *controllers, const struct mw_controller *controller,
		      size_t first, size_t end)
{
	struct controller_group group = { controllers->reading.channels.count,
					  controllers->kind->events + first };

	for (size_t i = first; i < end; i++) {
		struct perf_event_attr attr = {
			.type = controller->type,
			.size = sizeof(attr),
			.config = controller->configs[i],
			.read_format = PERF_FORMAT_GROUP | MW_PERF_FORMAT_TIMES,
		};
		int fd = mw_perf_open_cpu(&attr, -1, (int)controller->cpu,
					  i == first ? -1 : group.fds[0]);

		if (fd < 0) {
			close_group(&group);
			return fd;
		}
		group.fds[group.nr_events++] = fd;
	}
	if (group.nr_events)
		*mw_vec_push(&controllers->groups) = group;
	return 0;
}

static void add_channel(struct mw_reading *reading, const char *name, unsigned int socket)
{
	struct mw_channel_counts *added;
	unsigned int die = 0;

	mw_vec_for_each(channel, &reading->channels)
		die += channel->socket == socket && strcspn(channel->name, ".") == strlen(name) &&
		       mw_text_starts_with(channel->name, name);
	added = mw_vec_push(&reading->channels);
	added->socket = socket;
	if (die)
		snprintf(added->name, sizeof(added->name), "%.28s.%u", name, die);
	else
		snprintf(added->name, sizeof(added->name), "%s", name);
}

/* Opens two groups, since the PMU may have too few free counters for all events at once. */
static int open_channel(struct mw_controllers *controllers, const struct mw_controller *controller,
			unsigned int socket)
{
	const struct mw_controller_event *events = controllers->kind->events;
	size_t nr_transfers = 0, nr_events = 0;
	int err;

	for (; events[nr_events].terms; nr_events++)
		nr_transfers += events[nr_events].command <= MW_DRAM_WRITE;
	err = open_group(controllers, controller, 0, nr_transfers);
	if (err)
		return err;
	/* Activates and precharges are optional: reads and writes alone give the bandwidth. */
	open_group(controllers, controller, nr_transfers, nr_events);
	add_channel(&controllers->reading, controller->name, socket);
	return 0;
}

/*
 * We may be preempted between two groups, which would look like a skew. So each count is scaled
 * from its own interval to the common one.
 */
static void read_group(struct controller_group *group, uint64_t duration_ns,
		       double counts[MW_NR_DRAM_COMMANDS])
{
	__auto_type before = group->last;
	bool valid = read(group->fds[0], &group->last, sizeof(group->last)) > 0 &&
		     group->last.nr_values == group->nr_events;
	uint64_t enabled_ns = group->last.enabled_ns - before.enabled_ns;
	double scale = mw_perf_scale(enabled_ns, group->last.running_ns - before.running_ns) *
		       (double)duration_ns / (double)enabled_ns;

	for (unsigned int i = 0; i < group->nr_events; i++)
		counts[group->events[i].command] = 0;
	/* A counter that went backwards leaves a huge count, for the detector to refuse. */
	for (unsigned int i = 0; i < group->nr_events; i++) {
		const struct mw_controller_event *event = &group->events[i];
		double count = scale * (double)(group->last.values[i] - before.values[i]);

		counts[event->command] += valid ? count / (event->counts_half_lines ? 2 : 1) : NAN;
	}
}

static void read_all(struct mw_controllers *controllers)
{
	struct mw_reading *reading = &controllers->reading;
	uint64_t now = mw_now();

	for (size_t channel = 0; channel < reading->channels.count; channel++)
		for (size_t i = 0; i < MW_NR_DRAM_COMMANDS; i++)
			reading->channels.items[channel].counts[i] = NAN;
	reading->duration_ns = now - reading->time;
	reading->time = now;
	mw_vec_for_each(group, &controllers->groups)
		read_group(group, reading->duration_ns,
			   reading->channels.items[group->channel].counts);
}

static void explain(struct mw_error *why, int err)
{
	if (err == -EACCES || err == -EPERM)
		mw_fail(why, err,
			"the memory controllers' counters take CAP_PERFMON; use sudo, or memwatchd");
	else
		mw_fail(why, err,
			"the memory controllers' counters cannot be opened: %s; see dmesg",
			strerror(-err));
}

bool mw_controllers_open(struct mw_controllers *controllers, const struct mw_topology *topology)
{
	struct mw_controller_list found;
	int err = 0;

	if (mw_controllers_find_own(&found, &controllers->problem))
		return false;
	controllers->kind = found.kind;
	if (topology->too_many_sockets) {
		mw_vec_free(&found.list);
		mw_fail(&controllers->problem, -E2BIG,
			"the machine has more sockets than the %d that can be told apart",
			MW_MAX_SOCKETS);
		return false;
	}
	controllers->reading.orders = 1U << found.kind->order;
	for (unsigned int socket = 0; socket < MW_MAX_SOCKETS; socket++)
		controllers->reading.nr_nodes[socket] = mw_nodes_of_socket(topology, socket);
	/* A channel with no memory installed may refuse its events, so go on to the others. */
	mw_vec_for_each(controller, &found.list)
		err = open_channel(controllers, controller, mw_place_of(topology, controller->cpu).socket) ?:
			      err;
	mw_vec_free(&found.list);
	if (!mw_controllers_are_open(controllers)) {
		explain(&controllers->problem, err);
		return false;
	}
	controllers->problem = (struct mw_error){};
	read_all(controllers);
	controllers->due_at = controllers->reading.time + MW_POLL_INTERVAL_NS;
	return true;
}

void mw_controllers_close(struct mw_controllers *controllers)
{
	mw_vec_for_each(group, &controllers->groups)
		close_group(group);
	mw_vec_free(&controllers->groups);
	mw_vec_free(&controllers->reading.channels);
}

bool mw_controllers_poll(struct mw_controllers *controllers)
{
	if (!mw_controllers_are_open(controllers) || mw_now() < controllers->due_at)
		return false;
	read_all(controllers);
	controllers->nr_readings++;
	/* From the last deadline and not from now, so that being late does not add up. */
	while (controllers->due_at < controllers->reading.time + MIN_INTERVAL_NS)
		controllers->due_at += MW_POLL_INTERVAL_NS;
	return true;
}

void mw_controllers_flush(struct mw_controllers *controllers)
{
	controllers->due_at = controllers->reading.time + MIN_INTERVAL_NS;
	mw_controllers_poll(controllers);
}
