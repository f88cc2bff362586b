// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "daemon/watch/watch.h"

/* One watch of an ordinary user may take this part of the service's descriptors. */
#define USER_DESCRIPTORS_ONE_IN 64
#define USER_MAPPINGS 262144

static bool studies(const struct watch *watch, pid_t pid)
{
	return watch->state == WATCH_RUNNING && mw_judge_process(watch->judge, pid);
}

const struct watch *watches_find(const struct watches *watches, pid_t pid)
{
	mw_vec_for_each(watch, &watches->attached)
		if (studies(*watch, pid))
			return *watch;
	mw_vec_for_each(watch, &watches->all)
		if (studies(*watch, pid))
			return *watch;
	return NULL;
}

const char *watches_lack(const struct watches *watches, enum mw_detector detector)
{
	const char *lack = "no process is being watched";

	mw_vec_for_each(watch, &watches->all)
		if (lack && (*watch)->state == WATCH_RUNNING)
			lack = mw_judge_lack((*watch)->judge, detector);
	return lack;
}

bool watch_is_outranked(const struct watch *watch, pid_t pid)
{
	mw_vec_for_each(other, &watch->watches->all)
		if ((*other)->rank > watch->rank && studies(*other, pid))
			return true;
	return false;
}

bool watch_user_may_trace(const struct watch *watch, pid_t pid)
{
	return user_may_trace(watch->target.user, pid) != -EACCES;
}

static bool admits(void *context, pid_t pid)
{
	const struct watch *watch = context;

	return pid != getpid() && watch->kind->admits(watch, pid);
}

static bool may_arm(void *context, pid_t tid)
{
	const struct watch *watch = context;

	mw_vec_for_each(other, &watch->watches->all)
		if ((*other)->state == WATCH_RUNNING && mw_engine_has_armed((*other)->engine, tid))
			return false;
	return true;
}

static void executed(void *context, pid_t pid)
{
	const struct watch *watch = context;

	ledgers_note_exec(watch->watches->ledgers, pid);
}

static void add_to_totals(struct watch *watch)
{
	const struct mw_counts *counts = mw_judge_counts(watch->judge);
	struct totals *totals = &watch->watches->totals;

	totals->nr_samples += counts->nr_samples - watch->counted.nr_samples;
	totals->nr_lost += counts->nr_lost - watch->counted.nr_lost;
	totals->nr_hits += counts->nr_hits - watch->counted.nr_hits;
	watch->counted = *counts;
}

static void end_round(struct watch *watch)
{
	struct judges superiors = {};

	mw_vec_for_each(other, &watch->watches->all)
		if ((*other)->rank > watch->rank && (*other)->state == WATCH_RUNNING)
			*mw_vec_push(&superiors.list) = (*other)->judge;
	review_end_round(&watch->review, &superiors);
	mw_vec_free(&superiors.list);
	if (!watch->kind->cumulative)
		mw_engine_begin_round(watch->engine);
}

static int step(sd_event_source *timer, uint64_t usec, void *context)
{
	struct watch *watch = context;
	uint64_t wait_ns;

	/* The review comes first. After the engine's step we must sleep at once, to let the target run. */
	if (review_round_is_over(&watch->review))
		end_round(watch);
	else
		review_news(&watch->review);

	wait_ns = mw_engine_step(watch->engine);
	add_to_totals(watch);
	if (mw_live_has_targets(watch->source))
		loop_set_timer(timer, wait_ns);
	else
		watch->kind->end(watch, NULL);
	return 0;
}

struct watch *watch_new(struct watches *watches, const struct watch_kind *kind,
			enum watch_rank rank, struct target *target, void *owner)
{
	struct watch *watch = mw_zalloc(sizeof(*watch));

	*watch = (struct watch){
		.watches = watches,
		.kind = kind,
		.rank = rank,
		.owner = owner,
		.target = *target,
		.review = { .ledgers = watches->ledgers, .cumulative = kind->cumulative },
		.timer = loop_add_timer(step, watch),
	};
	*target = (struct target){};
	*mw_vec_push(&watches->all) = watch;
	return watch;
}

struct watch *watch_attach(struct watch *watch)
{
	*mw_vec_push(&watch->watches->attached) = watch;
	return watch;
}

static bool shares_counters(const struct watch *watch)
{
	return watch->source->transport == MW_TRANSPORT_BPF &&
	       watch->source->sampler != MW_SAMPLER_TIMER;
}

/* The module serves one engine, and cannot let go of a process that gains privileges. */
static bool module_suits(const struct watch *watch)
{
	mw_vec_for_each(other, &watch->watches->all)
		if ((*other)->state == WATCH_RUNNING &&
		    ((*other)->source->transport == MW_TRANSPORT_MODULE || shares_counters(*other)))
			return false;
	return watch->target.cgroups.count <= 1 && user_is_admin(watch->target.user);
}

/* The module's hardware events would keep the counters from those that all other engines share. */
static void vacate_module(const struct watches *watches)
{
	struct watch *holder = NULL;
	struct mw_error error;

	mw_vec_for_each(watch, &watches->all)
		if ((*watch)->state == WATCH_RUNNING &&
		    (*watch)->source->transport == MW_TRANSPORT_MODULE)
			holder = *watch;
	if (!holder || holder->target.options.source.transport != MW_TRANSPORT_AUTO)
		return;
	mw_engine_pause(holder->engine);
	holder->source->feed.options.spares_module = true;
	if (!mw_engine_resume(holder->engine, &error))
		return;
	if (holder->kind->cumulative)
		holder->kind->end(holder, error.text);
	else
		watch_stop(holder);
}

static struct mw_engine_options engine_options(struct watch *watch)
{
	static const struct mw_live_hooks hooks = { admits, may_arm, executed };
	struct mw_engine_options options = watch->target.options;
	struct rlimit files;

	options.breakpoints &= watch->watches->config->breakpoints;
	options.source.scanning = !watch->target.pid;
	if (options.source.scanning || !user_is_admin(watch->target.user))
		options.source.tracking = min(options.source.tracking, MW_TRACKING_LIBRARY);
	options.judge.calibration = watch->watches->calibration;
	options.source.controllers = watch->watches->controllers;
	options.source.hooks = &hooks;
	options.source.context = watch;
	options.source.spares_module = !module_suits(watch);
	if (!user_is_admin(watch->target.user)) {
		options.source.is_unprivileged = true;
		getrlimit(RLIMIT_NOFILE, &files);
		options.source.max_descriptors = files.rlim_cur / USER_DESCRIPTORS_ONE_IN;
		options.source.max_mappings = USER_MAPPINGS;
	}
	return options;
}

static int point_engine(struct mw_engine *engine, const struct target *target,
			struct mw_error *error)
{
	struct mw_target aim = { target->pid, target->from_exec, .cgroups = target->cgroups.items,
				 .nr_cgroups = target->cgroups.count, .others = target->others };
	int err = mw_engine_start(engine, &aim, error);
	struct target now = {};

	/* Meanwhile the pid may have passed to another process, or the process to another user. */
	if (!err && target->pid &&
	    ((!target_find_process(&now, target->pid, error) && !target_equal(&now, target)) ||
	     user_may_trace(target->user, target->pid) == -EACCES))
		err = mw_fail(error, -ESRCH,
			      "process %d is not the one that was asked for any more", target->pid);
	return err;
}

int watch_start(struct watch *watch, struct mw_error *error)
{
	struct mw_engine_options options = engine_options(watch);
	struct mw_engine *engine = mw_engine_new(&options, error);
	int err = engine ? point_engine(engine, &watch->target, error) : -ENODEV;

	if (err) {
		mw_engine_free(engine);
		return err;
	}
	watch->state = WATCH_RUNNING;
	watch->engine = engine;
	watch->judge = watch->review.judge = mw_engine_judge(engine);
	watch->source = mw_engine_source(engine);
	watch->review.budget = options.budget;
	watch->review.round_began_at = mw_now();
	watch->counted = (struct mw_counts){};
	loop_set_timer(watch->timer, 0);
	if (watch->target.pid)
		subject_get(watch->watches->ledgers, watch->target.pid);
	if (shares_counters(watch))
		vacate_module(watch->watches);
	watch->watches->changed(watch->watches);
	return 0;
}

/* The engine has just been paused or stopped. */
static void stop_stepping(struct watch *watch, enum watch_state state)
{
	loop_stop_timer(watch->timer);
	add_to_totals(watch);
	review_abandon(&watch->review);
	watch->state = state;
	watch->watches->changed(watch->watches);
}

void watch_stop(struct watch *watch)
{
	if (watch->state != WATCH_RUNNING && watch->state != WATCH_PAUSED)
		return;
	mw_engine_stop(watch->engine);
	stop_stepping(watch, WATCH_STOPPED);
}

static void drop_engine(struct watch *watch)
{
	watch_stop(watch);
	mw_engine_free(watch->engine);
	watch->engine = NULL;
	watch->judge = watch->review.judge = NULL;
	watch->source = NULL;
	watch->state = WATCH_IDLE;
	/* By itself, glibc gives back only the top of the heap, and so would keep the engine's memory. */
	malloc_trim(0);
}

void watch_free(struct watch *watch)
{
	struct watches *watches = watch->watches;

	drop_engine(watch);
	for (size_t i = watches->all.count; i--;)
		if (watches->all.items[i] == watch)
			mw_vec_remove(&watches->all, i);
	for (size_t i = watches->attached.count; i--;)
		if (watches->attached.items[i] == watch)
			mw_vec_remove(&watches->attached, i);
	loop_remove(&watch->timer);
	target_uninit(&watch->target);
	free(watch);
}

void watches_pause(struct watches *watches)
{
	watches->paused = true;
	mw_vec_for_each(entry, &watches->attached) {
		struct watch *watch = *entry;

		if (watch->state != WATCH_RUNNING)
			continue;
		mw_engine_pause(watch->engine);
		stop_stepping(watch, WATCH_PAUSED);
		watch->paused_at = mw_now();
		if (watch->kind->pause_changed)
			watch->kind->pause_changed(watch);
	}
}

static void resume(struct watch *watch)
{
	struct mw_error error;

	if (mw_engine_resume(watch->engine, &error)) {
		if (watch->kind->cumulative)
			watch->kind->end(watch, error.text);
		else
			drop_engine(watch);
		return;
	}
	/* The pause does not count towards the round, which would otherwise end on too little evidence. */
	watch->review.round_began_at += mw_now() - watch->paused_at;
	watch->state = WATCH_RUNNING;
	loop_set_timer(watch->timer, 0);
	if (watch->kind->pause_changed)
		watch->kind->pause_changed(watch);
}

/* This loop and others run backwards, since the watch at hand may be removed from the list. */
void watches_resume(struct watches *watches)
{
	watches->paused = false;
	for (size_t i = watches->attached.count; i--;)
		if (watches->attached.items[i]->state == WATCH_PAUSED)
			resume(watches->attached.items[i]);
}

static bool target_is_gone(const struct watch *watch)
{
	const struct target *target = &watch->target;
	struct target now = {};
	struct mw_error error;

	if (target->cgroups.count)
		return mw_cgroup_is_removed(target->cgroups.items->fd);
	if (watch->state == WATCH_PAUSED)
		return !mw_live_has_targets(watch->source);
	if (watch->state == WATCH_STOPPED)
		return !watch->kind->cumulative;
	/* A running engine goes on with the descendants, and says itself when the last has ended. */
	return watch->state == WATCH_IDLE &&
	       (target_find_process(&now, target->pid, &error) || !target_equal(&now, target));
}

void watches_prune(struct watches *watches)
{
	for (size_t i = watches->attached.count; i--;) {
		struct watch *watch = watches->attached.items[i];

		if (!watches->config->allow_users && !user_is_admin(watch->target.user))
			watch->kind->end(watch, "memwatchd was closed to ordinary users");
		else if (target_is_gone(watch))
			watch->kind->end(watch, NULL);
	}
}

void watches_apply_breakpoints(struct watches *watches)
{
	mw_vec_for_each(watch, &watches->attached) {
		if (!(*watch)->kind->cumulative)
			drop_engine(*watch);
		else if (!watches->config->breakpoints)
			mw_engine_forgo_breakpoints((*watch)->engine);
	}
}

void watches_uninit(struct watches *watches)
{
	for (size_t i = watches->all.count; i--;)
		watch_free(watches->all.items[i]);
	mw_vec_free(&watches->all);
	mw_vec_free(&watches->attached);
}
