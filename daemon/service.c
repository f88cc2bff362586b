// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "daemon/files/receipts.h"
#include "daemon/service.h"
#include "daemon/watch/session.h"

#define TICK_NS NSEC_PER_SEC
/*
 * How long a stopping service waits for reports with names, and for any report at all. A container
 * is often killed 10 s after it was told to stop.
 */
#define NAMING_PATIENCE_NS (5 * NSEC_PER_SEC)
#define STOP_PATIENCE_NS (8 * NSEC_PER_SEC)

/* A service that restarts during a pause must not take the counters from the tool that has them. */
static const struct file paused_file = {
	.name = "paused", .text = "", .mode = 0644, .lasting = true
};

struct status service_status(const struct service *service)
{
	struct status status = {
		.ledgers = &service->ledgers,
		.watches = &service->watches,
		.scan = &service->scan,
		.machine = &service->machine,
		.uptime_ns = mw_now() - service->started_at,
		.netlink = publisher_transport(&service->publisher),
		.sequence = service->publisher.sequence,
		.keeps_history = service->config.history_size > 0,
		.history_problem = service->history.problem,
	};

	for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++)
		status.lacks[detector] = mw_detector_is_of_sockets(detector) ?
						 machine_lack(&service->machine, detector) :
						 watches_lack(&service->watches, detector);
	return status;
}

/* The files come first, so that a subscriber finds in them what it has just heard of. */
static void publish(struct service *service)
{
	struct status status = service_status(service);

	loop_stop_timer(service->publish_timer);
	free(service->http.metrics);
	service->http.metrics = status_write_files(&status, &service->run_dir);
	publisher_flush(&service->publisher);
}

static int on_publish_timer(sd_event_source *timer, uint64_t usec, void *service)
{
	publish(service);
	return 0;
}

static void publish_soon(struct service *service)
{
	if (sd_event_source_get_enabled(service->publish_timer, NULL) == 0)
		loop_set_timer(service->publish_timer, 0);
}

static void on_watch_changed(struct watches *watches)
{
	publish_soon(container_of(watches, struct service, watches));
}

static void on_finding_changed(struct ledgers *ledgers, enum memwatch_event_type event,
			       const struct subject *subject, const struct mw_entry *entry,
			       const char *reason)
{
	struct service *service = container_of(ledgers, struct service, ledgers);
	struct mw_bulletin bulletin = subject_bulletin(subject, entry);

	history_note(&service->history, subject, entry, reason);
	publisher_queue(&service->publisher, event, &bulletin, reason);
	publish_soon(service);
}

static void on_subject_dropped(struct ledgers *ledgers, const struct subject *subject)
{
	status_remove_file(subject, &container_of(ledgers, struct service, ledgers)->run_dir);
}

static void queue_current(struct publisher *publisher, const struct subject *subject)
{
	mw_vec_for_each(entry, &subject->ledger.entries) {
		struct mw_bulletin bulletin = subject_bulletin(subject, entry);

		publisher_queue(publisher, MEMWATCH_EVENT_CURRENT, &bulletin, NULL);
	}
}

static void queue_snapshot(struct publisher *publisher, const struct ledgers *ledgers)
{
	const struct subject *subject;

	publisher_queue(publisher, MEMWATCH_EVENT_BEGIN, NULL, NULL);
	mw_table_for_each(subject, &ledgers->subjects)
		queue_current(publisher, subject);
	queue_current(publisher, &ledgers->sockets);
	publisher_queue(publisher, MEMWATCH_EVENT_END, NULL, NULL);
	publisher->wants_snapshot = false;
}

static bool is_a_target(const struct watches *watches, pid_t pid)
{
	mw_vec_for_each(watch, &watches->attached)
		if ((*watch)->target.pid == pid)
			return true;
	return false;
}

void service_prune_subjects(struct service *service, bool at_once)
{
	const struct mw_ledger_rules *rules = &service->ledgers.rules;
	MW_DECLARE_VEC(struct subject *) done = {};
	struct subject *subject;

	mw_table_for_each(subject, &service->ledgers.subjects) {
		bool is_target = is_a_target(&service->watches, subject->pid);

		/*
		 * A pause leaves findings as they were last seen. And the scan takes a moment to
		 * pick up a process that another watch has let go.
		 */
		if (watches_find(&service->watches, subject->pid) ||
		    (service->watches.paused && (!at_once || is_target)))
			subject->watched_at = mw_now();
		else if ((at_once && !scan_covers(&service->scan, subject)) ||
			 mw_now() - subject->watched_at > rules->nr_rounds * rules->round_ns)
			mw_ledger_clear(&subject->ledger, "unwatched");
		if (!subject->ledger.entries.count && !is_target)
			*mw_vec_push(&done) = subject;
	}
	mw_vec_for_each(entry, &done)
		subject_free(*entry, NULL);
	mw_vec_free(&done);
}

static int tick(sd_event_source *timer, uint64_t usec, void *context)
{
	struct service *service = context;

	machine_maintain(&service->machine);
	scan_maintain(&service->scan, &service->watches);
	watches_prune(&service->watches);
	service_prune_subjects(service, false);
	if (service->publisher.wants_snapshot)
		queue_snapshot(&service->publisher, &service->ledgers);
	history_tick(&service->history);
	publish(service);
	loop_set_timer(timer, TICK_NS);
	return 0;
}

static void start_watches(struct service *service)
{
	watches_prune(&service->watches);
	/* The scan goes first, since only one engine gets the module and the scan gains most by it. */
	scan_maintain(&service->scan, &service->watches);
	kept_start(&service->kept);
}

int service_set_paused(struct service *service, bool paused)
{
	int err = 0;

	if (paused != service->watches.paused)
		mw_log(paused ? "paused" : "resumed");
	if (paused) {
		scan_stop(&service->scan);
		watches_pause(&service->watches);
		err = directory_write(&service->run_dir, &paused_file);
	} else {
		directory_remove(&service->run_dir, &paused_file);
		watches_resume(&service->watches);
		start_watches(service);
	}
	machine_maintain(&service->machine);
	ledgers_note_pause(&service->ledgers);
	publish(service);
	return err;
}

static int configure(struct service *service, struct mw_error *error)
{
	const struct arguments *arguments = &service->arguments;
	struct config config;
	int err = config_read(&config, arguments->config_path, arguments->config_required, error);

	if (err)
		return err;
	err = http_listen(&service->http, arguments->listen ?: config.listen, error);
	config_uninit(err ? &config : &service->config);
	if (err)
		return err;
	config.scan &= !arguments->no_scan;
	service->config = config;
	service->ledgers.rules = config_rules(&config);
	service->ledgers.pod_log_dir = config.pod_log_dir;
	return 0;
}

void service_reload(struct service *service)
{
	bool had_breakpoints = service->config.breakpoints;
	struct mw_error error;

	if (configure(service, &error)) {
		mw_log("%s; the old settings stay", error.text);
		return;
	}
	scan_stop(&service->scan);
	/* Engines stay where they can, since a new one cannot find descendants whose parent has gone. */
	if (service->config.breakpoints != had_breakpoints)
		watches_apply_breakpoints(&service->watches);
	start_watches(service);
	service->history.save_due = true;
	mw_log("reloaded %s", service->arguments.config_path);
}

static int open_run_dir(struct service *service, struct mw_error *error)
{
	const struct arguments *arguments = &service->arguments;
	int err = directory_make(arguments->run_dir, 0755);

	/* It may be a link that leads into a state directory which has yet to be made. */
	if ((err == -EEXIST || err == -ENOENT) && access(arguments->run_dir, F_OK))
		directory_make(arguments->state_dir, 0755);
	return directory_open(&service->run_dir, arguments->run_dir, 0755, NULL, error);
}

static void wire_parts(struct service *service)
{
	service->publisher.run_dir = service->run_dir.path;
	service->ledgers.announce = on_finding_changed;
	service->ledgers.dropped = on_subject_dropped;
	service->watches = (struct watches){
		.config = &service->config,
		.ledgers = &service->ledgers,
		.calibration = &service->machine.calibration,
		.controllers = &service->machine.controllers,
		.changed = on_watch_changed,
		.paused = receipt_exists(service->run_dir.fd, paused_file.name),
	};
	service->kept = (struct kept){ &service->watches, &service->state_dir };
	service->machine = (struct machine){ &service->config, &service->watches, &service->ledgers,
					     &service->state_dir };
	service->history = (struct history){ &service->config, &service->ledgers, &service->watches,
					     &service->machine.channels, &service->state_dir };
	service->publish_timer = loop_add_timer(on_publish_timer, service);
	service->tick_timer = loop_add_timer(tick, service);
}

/* Process 1 is in no container of ours if we have the machine's pids. */
static void check_view_of_cgroups(void)
{
	struct mw_workload first;

	if (!mw_workload_read(&first, 1) && mw_cgroup_contains("/..", first.cgroup ?: "/"))
		mw_log("only this container's cgroups are mounted, so the paths of all others start with /.., and the settings cannot name them; mount the machine's /sys/fs/cgroup");
	mw_workload_uninit(&first);
}

int service_start(struct service *service, struct mw_error *error)
{
	struct mw_error why;
	int err;

	err = open_run_dir(service, error)	?:
		      configure(service, error) ?:
		      control_open(&service->control, &service->run_dir, error);
	if (err)
		return err;
	if (directory_open(&service->state_dir, service->arguments.state_dir, 0700,
			   &service->run_dir, &why))
		mw_log("%s; there will be no history, and kept targets will not outlast a restart, unless --state-dir names another place",
		       why.text);

	service->started_at = mw_now();
	wire_parts(service);
	if (service->watches.paused)
		mw_log("still paused; run memwatchctl resume");
	check_view_of_cgroups();
	ledgers_init(&service->ledgers);
	history_start(&service->history);
	machine_init(&service->machine);
	kept_load(&service->kept);
	start_watches(service);
	publisher_flush(&service->publisher);
	return tick(service->tick_timer, 0, service);
}

static int await_answers(struct service *service, uint64_t deadline)
{
	uint64_t left_ns;
	int err = 0;

	while (err >= 0 && control_owes_answers(&service->control) &&
	       (left_ns = mw_since(deadline, mw_now())))
		err = sd_event_run(loop_get(), left_ns / NSEC_PER_USEC + 1);
	return min(err, 0);
}

int service_wind_down(struct service *service)
{
	uint64_t now = mw_now();
	int err;

	control_stop_listening(&service->control);
	sessions_cut_short(&service->watches);
	err = await_answers(service, now + NAMING_PATIENCE_NS);
	sessions_hurry(&service->watches);
	return err ?: await_answers(service, now + STOP_PATIENCE_NS);
}

void service_stop(struct service *service)
{
	if (service->started_at) {
		/* Every counter is released before the last save of the history, which may be slow. */
		scan_stop(&service->scan);
		sessions_abort(&service->watches);
		watches_uninit(&service->watches);
		machine_release_controllers(&service->machine);
		ledgers_uninit(&service->ledgers);
		publisher_flush(&service->publisher);
		history_stop(&service->history);
		machine_uninit(&service->machine);
	}
	loop_remove(&service->tick_timer);
	loop_remove(&service->publish_timer);
	mw_vec_free(&service->attachers);
	publisher_uninit(&service->publisher);
	control_close(&service->control);
	http_uninit(&service->http);
	config_uninit(&service->config);
	directory_close(&service->state_dir);
	directory_close(&service->run_dir);
}
