// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <inttypes.h>
#include <numaif.h>
#include <sched.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "source/live/futex.h"
#include "source/live/live.h"
#include "source/live/pages.h"
#include "source/live/threads.h"
#include "source/live/unwatched.h"

#define LONGEST_TICK_NS (10 * NSEC_PER_MSEC)

/* In samples of a process. The first check spares the many that are brief. */
#define FIRST_AFFINITY_CHECK 16
#define AFFINITY_CHECK_INTERVAL 64
/* In samples of a thread, whose name not every transport reports. */
#define FIRST_NAME_CHECK 4
#define NAME_CHECK_INTERVAL 1024

/* The kernel adds up all of a process's threads for each reading of its clock. */
#define CLOCK_REST_NS_A_THREAD (500 * NSEC_PER_USEC)

#define live_of(pointer) container_of(pointer, struct mw_live, feed.source)

/* The last samples of a process are read after its end, and then the earlier answer stands. */
static void check_affinity(const struct mw_feed *feed, const struct mw_process *process,
			   unsigned int cpu)
{
	const struct mw_topology *topology = &feed->topology;
	bool bound = process->nr_threads > 1;
	cpu_set_t allowed[MW_MAX_AFFINITY_CPUS / CPU_SETSIZE];

	if (sched_getaffinity(process->pid, sizeof(allowed), allowed))
		return;
	for (unsigned int other = 0; bound && other < topology->nr_cpu_ids; other++)
		bound = !CPU_ISSET_S(other, sizeof(allowed), allowed) ||
			mw_core_of(topology, other) == mw_core_of(topology, cpu);
	if (bound != process->turns.bound)
		mw_source_send(&feed->source, MW_RECORD_AFFINITY, .pid = process->pid,
			       .bound = bound);
}

/* Tells the judge what it must know of a sample's process beforehand. Gives NULL if the model is full. */
static struct mw_process *introduce(struct mw_live *live, const struct mw_record *record)
{
	const struct mw_source *source = &live->feed.source;
	const struct mw_thread *thread = mw_model_thread(&source->model, record->tid);
	struct mw_process *process;
	enum mw_study study;

	/* A scan ignores births, and elsewhere this one may be among lost records. */
	if (!thread || thread->process->pid != record->pid)
		mw_source_send(source, MW_RECORD_THREAD_START, .time = record->time,
			       .pid = record->pid, .tid = record->tid);
	process = mw_model_process(&source->model, record->pid);
	if (!process)
		return NULL;
	study = live->scope->ops->study(live->scope, process, record);
	if (study != process->study)
		mw_source_send(source, MW_RECORD_STUDY, .pid = record->pid, .study = study);
	if (record->sample.cpu != MW_CPU_UNKNOWN &&
	    (process->nr_samples + 1) % AFFINITY_CHECK_INTERVAL == FIRST_AFFINITY_CHECK)
		check_affinity(&live->feed, process, record->sample.cpu);
	return process;
}

/* A thread that is watched closely may be in a finding, however few samples it has had. */
static void check_name(const struct mw_feed *feed, const struct mw_record *record)
{
	const struct mw_thread *thread = mw_model_thread(&feed->source.model, record->tid);
	bool is_timer = record->sample.role == MW_EVENT_TIMER;

	if (thread && ((!*thread->name && record->sample.stack) ||
		       (is_timer && thread->nr_samples % NAME_CHECK_INTERVAL == FIRST_NAME_CHECK)))
		mw_feed_name(feed, record->pid, record->tid);
}

/* Returns false for a sample that tells nothing, such as one of a kernel thread. */
static bool take_kernel_sample(struct mw_live *live, struct mw_record *record)
{
	struct mw_live_kernel *kernel = &live->feed.kernel;
	struct mw_sample *sample = &record->sample;
	const struct mw_process *process;

	if (!kernel->text || !sample->regs || !sample->kernel_regs)
		return false;
	process = introduce(live, record);
	if (!process || process->study == MW_STUDY_NOTHING) {
		*sample = (struct mw_sample){ MW_EVENT_TIMER, sample->cpu, sample->period,
					      .kernel = true };
		return true;
	}
	check_name(&live->feed, record);
	sample->futex = mw_futex_in_progress(process, sample->regs);
	mw_live_kernel_decode(kernel, record);
	return true;
}

static void take_sample(struct mw_live *live, struct mw_record record)
{
	struct mw_sample *sample = &record.sample;
	bool is_hardware = mw_sample_is_hardware(sample);
	struct mw_process *process;

	mw_sampling_account_for_counters(&live->sampling, &record);
	if (sample->kernel && sample->role == MW_EVENT_TIMER) {
		if (take_kernel_sample(live, &record))
			mw_source_deliver(&live->feed.source, &record);
		return;
	}
	/* IBS cannot leave the kernel out. There the timer alone is judged, and no address may be recorded. */
	if (is_hardware && !mw_sample_has_user_address(sample))
		sample->ip = sample->address = 0;
	if (is_hardware ? mw_sample_has_user_address(sample) : sample->role == MW_EVENT_TIMER)
		process = introduce(live, &record);
	else
		process = mw_model_process(&live->feed.source.model, record.pid);
	if (is_hardware) {
		sample->absent_roles |=
			live->roles & ~mw_sampling_roles(&live->sampling, sample->cpu);
	} else if (process && process->study != MW_STUDY_NOTHING) {
		check_name(&live->feed, &record);
		if (sample->role == MW_EVENT_TIMER && sample->regs)
			sample->futex = mw_futex_in_progress(process, sample->regs);
		mw_allocations_note_sample(live->allocations, process, &record);
	}
	mw_source_deliver(&live->feed.source, &record);
}

static void take_from_ring(void *context, const struct mw_record *record)
{
	struct mw_live *live = context;

	live->feed.records_missing |= record->type == MW_RECORD_LOSS;
	if (record->type != MW_RECORD_SAMPLE)
		live->scope->ops->take(live->scope, record);
	else if (live->scope->ops->wants(live->scope, record))
		take_sample(live, *record);
}

static int read_code(struct mw_source *source, const struct mw_code_request *request,
		     struct mw_code *code)
{
	return mw_code_read(&live_of(source)->code, request, code);
}

static struct mw_allocation *find_block(struct mw_source *source, struct mw_process *process,
					const struct mw_access *access, enum mw_block_need need)
{
	const struct mw_mapping *code =
		process->java ? mw_space_find(&process->space, access->ip) : NULL;
	bool is_generated = process->java && (!code || !code->image);
	struct mw_live *live = live_of(source);
	struct mw_allocation *block = NULL;

	/* The JVM's own code takes over when threads have to wait for a monitor. */
	if (is_generated || (code && code->image->is_jvm && need == MW_BLOCK_AS_EVIDENCE))
		block = mw_jvms_find(live->jvms, process, access, need);
	if (block || is_generated || (process->java && access->precision != MW_ADDRESS_EXACT))
		return block;
	return mw_allocations_find(live->allocations, process, access, need);
}

/* With no nodes to move them to, move_pages() only looks. */
static unsigned int find_node(struct mw_source *source, const struct mw_access *access)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the target's address. */
	void *page = (void *)access->address;
	struct mw_live *live = live_of(source);
	int node = -1;

	if (move_pages(access->tid, 1, &page, NULL, &node, 0) && errno != ESRCH && errno != EINVAL)
		live->page_error = errno;
	return node < 0 ? MW_NO_NODE : mw_node_by_id(&live->feed.topology, node);
}

static bool find_page(struct mw_source *source, struct mw_process *process,
		      const struct mw_access *access, struct mw_page_answer *answer)
{
	return mw_live_find_page(&live_of(source)->feed, process, access, answer);
}

static void hold_files(struct mw_source *source, struct mw_process *process, uint64_t time)
{
	struct mw_live_scope *scope = live_of(source)->scope;

	if (scope->ops->hold_files)
		scope->ops->hold_files(scope, process, time);
}

/* What the target pays of its own CPU time, and what others pay of the time that they and it have had. */
static double overhead_of(const struct mw_live *live, uint64_t duration_ns)
{
	const struct mw_budget *budget = live->feed.budget;
	const struct mw_sampling *sampling = &live->sampling;
	uint64_t open_ns = sampling->transport ? sampling->bystanders_ns : 0;
	double paid_ns = live->bystanders_paid_ns + (double)open_ns * mw_sampling_cost(sampling);
	double setup_share;

	if (!budget->target_ns)
		return 0;
	/* A command waits for the set-up with all of its threads. */
	setup_share = (double)live->setup_ns / (double)(live->scope->target.from_exec ?
								duration_ns + live->setup_ns :
								budget->target_ns);
	return setup_share + (budget->spent_ns + budget->noted_ns) / (double)budget->target_ns +
	       paid_ns / (double)(budget->target_ns + live->bystanders_ns + open_ns);
}

/*
 * A process that the kernel took our events off may have ended before we heard of it, and then only its parent's
 * account has its time. The ticks that split that account into user and kernel time are one off for each process.
 */
static void add_uncounted_time(const struct mw_live *live, struct mw_health *health)
{
	uint64_t slack_ns = live->feed.source.model.nr_processes_seen * LONGEST_TICK_NS;
	uint64_t missed_ns = mw_since(live->command_user_ns, health->all_cpu_ns + slack_ns);

	/* Other transports lose no command of ours, and closed events count nothing. */
	if (!missed_ns || live->transport != MW_TRANSPORT_PERF || live->gap.total_ns)
		return;
	health->all_cpu_ns += missed_ns;
	health->unwatched_ns += missed_ns;
	if (health->unwatched)
		return;
	health->unwatched = mw_strdup("a process could not be watched: " MW_LOST_AT_EXEC);
	mw_health_warn(health, "%s", health->unwatched);
}

static void describe(struct mw_source *source, const struct mw_counts *counts,
		     struct mw_health *health)
{
	const struct mw_live *live = live_of(source);
	const struct mw_budget *budget = live->feed.budget;
	const struct mw_pause *pause = &live->pause;
	uint64_t now = live->stopped_at ?: mw_now();

	*health = (struct mw_health){
		.transport = live->transport,
		.sampler = live->sampler,
		.knows_hitm = live->knows_hitm,
		.pid = live->scope->target.pid,
		.name = mw_strdup(live->scope->name),
		.duration_ns = now - live->started_at,
		.paused_ns = pause->total_ns + (pause->since ? now - pause->since : 0),
		.cpu_ns = budget->target_ns,
		.paused_cpu_ns = pause->cpu_ns,
		.budget = budget->share,
		.overhead = overhead_of(live, now - live->started_at),
		.ending = mw_strdup(live->early_end	 ?:
					    pause->since ? "it was paused, and not resumed" :
							   NULL),
		.no_kernel = mw_strdup(live->feed.kernel.refusal),
		.kernel_layout = live->feed.kernel.disguise.layout,
		.page_error = live->page_error,
		.may_measure = live->stopped_at,
	};
	if (live->sampler == MW_SAMPLER_TIMER)
		health->lacks[MW_DETECT_CONTENTION] =
			"load latencies take PEBS or IBS; see memwatchctl doctor";
	live->add_health(source->sink.context, health);
	if (live->scope->ops->health)
		live->scope->ops->health(live->scope, health);
	health->all_cpu_ns =
		max(budget->target_ns, live->counted_ns) + health->unwatched_ns + pause->cpu_ns;
	add_uncounted_time(live, health);
	if (counts->nr_lost)
		mw_health_warn(health,
			       "%" PRIu64 " records were lost because memwatch could not keep up",
			       counts->nr_lost);
	mw_sampling_health(&live->sampling, health);
	mw_counters_health(&live->counters, health);
	mw_allocations_health(live->allocations, health);
}

static int open_events(struct mw_live *live, struct mw_error *error)
{
	int err =
		mw_sampling_open(&live->sampling, &live->feed, live->scope->ops->whole_cpus, error);

	if (err)
		return err;
	live->sampler = live->sampling.pmu.sampler;
	live->knows_hitm = live->sampling.pmu.reports_hitm;
	live->transport = live->sampling.transport->id;
	mw_counters_open(&live->counters, &live->feed);
	return 0;
}

int mw_live_init(struct mw_live *live, const struct mw_live_options *options,
		 struct mw_budget *budget, struct mw_error *error)
{
	static const struct mw_source_ops ops = { .read_code = read_code,
						  .find_block = find_block,
						  .find_node = find_node,
						  .find_page = find_page,
						  .hold_files = hold_files,
						  .health = describe };
	const struct mw_live_scope_ops *kind = options->scanning ? &mw_scan_scope : &mw_tree_scope;
	struct mw_feed *feed = &live->feed;
	struct mw_setup setup;
	int err;

	feed->source.ops = &ops;
	feed->source.model.spaces.limit = options->max_mappings;
	feed->options = *options;
	feed->budget = budget;
	feed->intake = (struct mw_record_sink){ take_from_ring, live };
	live->scope = mw_zalloc(kind->size);
	*live->scope = (struct mw_live_scope){ kind, feed, &live->sampling };
	live->allocations = mw_allocations_new(feed);
	live->jvms = mw_jvms_new(feed);
	/* A scan meets files on every mount, and must not hang with one. Running code is in memory. */
	live->code.nr_files_left = kind->whole_cpus ? 0 : options->max_descriptors ?: SIZE_MAX;

	mw_live_kernel_init(&feed->kernel);
	err = mw_topology_init(&feed->topology, error) ?: open_events(live, error);
	if (err)
		return err;
	for (unsigned int cpu = 0; cpu < feed->topology.nr_cpu_ids; cpu++)
		live->roles |= mw_sampling_roles(&live->sampling, cpu);
	setup = (struct mw_setup){ &feed->topology,
				   mw_machine_is_virtual(),
				   budget->period_ns,
				   live->roles,
				   live->sampling.pmu.flags_clean_forwards,
				   feed->kernel.text };
	mw_kernel_read_build_id(setup.kernel_id);
	mw_source_send(&feed->source, MW_RECORD_SETUP, .setup = setup);
	return 0;
}

static void discard(void *context, const struct mw_record *record)
{
}

void mw_live_uninit(struct mw_live *live)
{
	live->feed.source.sink.deliver = discard;
	mw_allocations_free(live->allocations);
	mw_jvms_free(live->jvms);
	mw_counters_close(&live->counters);
	mw_sampling_close(&live->sampling);
	mw_live_kernel_uninit(&live->feed.kernel);
	mw_code_reader_uninit(&live->code);
	if (live->scope->ops->uninit)
		live->scope->ops->uninit(live->scope);
	free(live->scope->name);
	free(live->scope);
	mw_vec_free(&live->pause.processes);
	mw_vec_free(&live->gap.processes);
	mw_model_uninit(&live->feed.source.model);
	mw_topology_uninit(&live->feed.topology);
	free(live->early_end);
}

static struct mw_process *root_of(const struct mw_live *live)
{
	return mw_model_process(&live->feed.source.model, live->scope->target.pid);
}

int mw_live_start(struct mw_live *live, const struct mw_target *target, struct mw_error *error)
{
	int err;

	live->scope->target = *target;
	live->started_at = mw_now();
	err = live->scope->ops->start(live->scope, error);
	if (!err && !target->from_exec && root_of(live))
		mw_allocations_examine(live->allocations, root_of(live), live->scope->target.pid);
	return err;
}

bool mw_live_drain(struct mw_live *live)
{
	bool is_flooded;

	mw_allocations_update(live->allocations);
	is_flooded = mw_sampling_drain(&live->sampling);
	mw_jvms_update(live->jvms);
	return is_flooded;
}

void mw_live_read_clocks(struct mw_live *live)
{
	const struct mw_source *source = &live->feed.source;
	struct mw_process *process;

	mw_table_for_each(process, &source->model.processes) {
		uint64_t clock_ns =
			live->scope->ops->is_clocked(process) ? mw_cpu_clock_of(process->pid) : 0;

		if (clock_ns <= process->cpu_clock_ns)
			continue;
		live->clocked_ns += clock_ns - process->cpu_clock_ns;
		mw_source_send(source, MW_RECORD_CLOCK, .pid = process->pid, .clock_ns = clock_ns);
		mw_source_send(source, MW_RECORD_MODES, .pid = process->pid,
			       .modes = mw_modes_of(process->pid));
	}
	if (live->scope->ops->read_clocks)
		live->scope->ops->read_clocks(live->scope);
	live->clocks_read_at = mw_now();
}

void mw_live_tend(struct mw_live *live, uint64_t now)
{
	uint64_t rest_ns = CLOCK_REST_NS_A_THREAD * live->feed.source.model.threads.count;

	live->scope->ops->tend(live->scope, now);
	if (mw_since(now, live->clocks_read_at) >=
	    max(live->scope->ops->clock_interval_ns, min(rest_ns, NSEC_PER_SEC)))
		mw_live_read_clocks(live);
}

void mw_live_look_away(struct mw_live *live)
{
	struct mw_follower *follower = &live->sampling.follower;

	mw_follower_stop(follower);
	mw_live_drain(live);
	live->counted_ns += live->scope->ops->counted_ns(live->scope);
	mw_follower_keep_first(follower, 0);
	mw_pause_begin(&live->gap, &live->feed.source.model);
}

bool mw_live_can_look_again(const struct mw_live *live)
{
	const struct mw_follower *follower = &live->sampling.follower;
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	/* Breakpoints and files need descriptors too, and threads may yet be born. */
	return live->feed.source.model.threads.count * follower->cpu_events.count <=
	       (follower->max_fds ?: files.rlim_cur) / 2;
}

void mw_live_look_again(struct mw_live *live, uint64_t period_ns)
{
	struct mw_pids survivors = {};
	struct mw_error why;
	int err;

	mw_pause_end(&live->gap, live->scope, false, &survivors);
	mw_follower_set_period(&live->sampling.follower, period_ns);
	err = live->scope->ops->look_again(live->scope, &survivors);
	mw_vec_free(&survivors.list);
	if (!err)
		return;
	/* Unread, since an event may be on a program that has just gained privileges. */
	mw_follower_keep_first(&live->sampling.follower, 0);
	mw_perf_fail(&why, err, true);
	mw_live_note_early_end(live, why.text);
}

bool mw_live_vouches_for(const struct mw_live *live, pid_t tid)
{
	return (!live->gap.since && !live->feed.options.is_unprivileged) ||
	       mw_threads_is_still_ours(&live->feed, tid);
}

static void let_go(struct mw_live *live)
{
	struct mw_pids survivors = {};

	mw_sampling_stop(&live->sampling);
	mw_live_drain(live);
	if (live->gap.since)
		mw_pause_end(&live->gap, live->scope, false, &survivors);
	mw_vec_free(&survivors.list);
	mw_live_read_clocks(live);
	live->counted_ns += live->scope->ops->counted_ns(live->scope);
	live->bystanders_ns += live->sampling.bystanders_ns;
	live->bystanders_paid_ns +=
		(double)live->sampling.bystanders_ns * mw_sampling_cost(&live->sampling);
	mw_counters_close(&live->counters);
	mw_allocations_stop(live->allocations);
	mw_sampling_close(&live->sampling);
}

void mw_live_pause(struct mw_live *live)
{
	let_go(live);
	mw_pause_begin(&live->pause, &live->feed.source.model);
}

void mw_live_stop(struct mw_live *live)
{
	uint64_t now = mw_now();

	/* To read the clocks in a pause would water the costs down with time that nobody watched. */
	if (!live->pause.since)
		let_go(live);
	live->stopped_at = now;
}

int mw_live_resume(struct mw_live *live, struct mw_error *error)
{
	struct mw_live_options *options = &live->feed.options;
	struct mw_pids survivors = {};
	int err;

	/* The samples of two samplers would not add up. */
	options->sampler = live->sampler;
	/* Another engine may have the module, and one set of its events is enough. */
	if (live->transport != MW_TRANSPORT_MODULE)
		options->transport = live->transport;
	mw_pause_end(&live->pause, live->scope, true, &survivors);
	err = open_events(live, error) ?: live->scope->ops->resume(live->scope, &survivors, error);
	mw_vec_free(&survivors.list);
	if (err)
		return err;
	mw_allocations_resume(live->allocations, root_of(live));
	if (!mw_live_has_targets(live))
		mw_live_note_early_end(live, "it was paused when the target ended");
	return 0;
}

void mw_live_note_early_end(struct mw_live *live, const char *why)
{
	if (!live->early_end)
		live->early_end = mw_strdup(why);
}

bool mw_live_has_targets(const struct mw_live *live)
{
	if (live->pause.since && !live->scope->ops->whole_cpus)
		return mw_pause_has_survivors(&live->pause);
	/* Once the known processes have ended, no later look could find their descendants. */
	if (live->gap.since && !mw_pause_has_survivors(&live->gap))
		return false;
	return live->scope->ops->has_targets(live->scope);
}
