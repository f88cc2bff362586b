// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>

#include "base/clock.h"
#include "base/usage.h"
#include "memwatchctl/live.h"
#include "memwatchctl/machine.h"
#include "machine/counters/perf.h"
#include "report/json/json.h"
#include "memwatchctl/session.h"

#define LISTEN_NS (50 * NSEC_PER_MSEC)

static void block_signals(struct session *session)
{
	struct sigaction hangup;

	sigemptyset(&session->signals);
	sigaddset(&session->signals, SIGINT);
	sigaddset(&session->signals, SIGTERM);
	/* Not under nohup. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&session->signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &session->signals, NULL);
	/* A closed pipe is a write error to report. */
	signal(SIGPIPE, SIG_IGN);
}

bool session_init(struct session *session, const struct options *options)
{
	struct mw_error error;

	*session = (struct session){ .options = options };
	if (mw_procfs_require(&error)) {
		mw_log("%s", error.text);
		return false;
	}
	if (!machine_options(options, &session->calibration, &session->engine_options))
		return false;
	session->engine_options.judge.dram_map = &session->dram_map;
	return record_init(&session->record, options, options->format == FORMAT_HTML,
			   &session->engine_options.judge) &&
	       output_open(&session->output, options->output);
}

static int start_engine(struct session *session, struct mw_target target, struct mw_error *error)
{
	struct mw_engine_options options = session->engine_options;

	options.source.scanning = !target.pid;
	target.cgroups = &session->cgroup;
	target.nr_cgroups = !target.pid;
	if (!target.pid && mw_cgroup_open(&session->cgroup, session->options->cgroup, error))
		return -ENOENT;
	session->engine = mw_engine_new(&options, error);
	if (!session->engine)
		return -ENODEV;
	return mw_engine_start(session->engine, &target, error);
}

static bool start_in_service(struct session *session, struct mw_target target, bool *unusable,
			     struct mw_error *error)
{
	struct json_object *request = client_request("attach", session->options), *answer;

	mw_json_put_count_if(request, "pid", target.pid, target.pid);
	mw_code_other_pids(mw_codec_writer(request), &target.others);
	mw_options_to_json(request, &session->options->engine);
	mw_json_put_flag(request, "from_exec", target.from_exec);
	answer = client_call(&session->client, request, unusable, error);
	json_object_put(answer);
	return session->client.open;
}

/* The service has a profile of its own, and keeps no samples. The HTML report can do without them. */
bool session_start(struct session *session, struct mw_target target)
{
	bool may_ask = !(session->options->given &
			 (ABOUT_PLACE | ABOUT_MACHINE | ABOUT_LATENCY | ABOUT_RECORDING));
	bool asks_first = may_ask && !session->record.recorder, unusable = true;
	struct mw_error error, refusal;

	mw_perf_raise_file_limit();
	if (!session->child)
		block_signals(session);
	machine_load_map(session->options, &session->dram_map);
	if (asks_first && start_in_service(session, target, &unusable, &error))
		return true;
	if (unusable && !start_engine(session, target, &error))
		return record_start(&session->record, session->options);
	if (may_ask && !asks_first && !session->engine &&
	    start_in_service(session, target, &unusable, &refusal))
		return true;
	mw_log("%s", error.text);
	return false;
}

void session_uninit(struct session *session)
{
	record_uninit(&session->record);
	mw_engine_free(session->engine);
	mw_dram_map_uninit(&session->dram_map);
	mw_cgroup_close(&session->cgroup);
	client_close(&session->client);
	output_abandon(&session->output);
}

/* Being stopped or frozen interrupts the wait too, and is no reason to do a step's work early. */
static bool wait_for_signal(const sigset_t *signals, uint64_t until)
{
	int got;

	do {
		uint64_t wait_ns = mw_since(until, mw_now());
		struct timespec timeout = { (time_t)(wait_ns / NSEC_PER_SEC),
					    (long)(wait_ns % NSEC_PER_SEC) };

		got = sigtimedwait(signals, NULL, &timeout);
	} while (got < 0 && errno == EINTR);
	return got > 0;
}

/* Sleeps for up to @wait_ns. Returns true if the user wants the report or the command has ended. */
static bool wait_for_end(struct session *session, uint64_t wait_ns)
{
	struct child *child = session->child;

	if (!child)
		return wait_for_signal(&session->signals, mw_now() + wait_ns);
	child_wait(child, -1, wait_ns);
	return !child->pid || child->interruption;
}

/* Sleeps for up to @wait_ns. Returns false if it is time for the report. */
static bool goes_on(struct session *session, uint64_t deadline, uint64_t wait_ns)
{
	uint64_t left_ns = mw_since(deadline, mw_now());

	return left_ns && !wait_for_end(session, min(wait_ns, left_ns));
}

static bool has_targets(const struct session *session)
{
	if (session->cgroup.path)
		return !mw_cgroup_is_removed(session->cgroup.fd);
	return session->child || mw_live_has_targets(mw_engine_source(session->engine));
}

static int watch_by_engine(struct session *session, struct live *live, uint64_t deadline)
{
	struct mw_report report;
	uint64_t wait_ns;
	bool recorded;
	int status;

	do {
		record_keep_up(&session->record, session->engine);
		live_follow(live, session->engine, session->record.recorder);
		live_draw(live);
		wait_ns = mw_engine_step(session->engine);
	} while (has_targets(session) && goes_on(session, deadline, wait_ns));
	mw_engine_stop(session->engine);
	if (session->child && !session->child->pid)
		mw_engine_source(session->engine)->command_user_ns =
			mw_timeval_ns(session->child->usage.ru_utime);
	live_uninit(live);
	mw_judge_report(mw_engine_judge(session->engine), 0, &report);
	mw_repair_add_outcomes(session->plan, &report);
	recorded = record_finish(&session->record, mw_engine_judge(session->engine), &report);
	status = output_report(&session->output, &report, session->record.db, session->options);
	mw_report_uninit(&report);
	return recorded ? status : EXIT_FAILURE;
}

/* Shows what the service has to say on the way, and gives its last message if that has come. */
static struct json_object *hear_service(struct session *session, struct live *live, bool to_the_end)
{
	struct json_object *message;

	while ((message = client_follow(&session->client, to_the_end))) {
		if (mw_json_object(message, "report") || mw_json_text(message, "error"))
			return message;
		if (mw_json_text(message, "headline"))
			live_announce(live, mw_json_text(message, "headline"));
		live->nr_samples = mw_json_count(message, "samples") ?: live->nr_samples;
		json_object_put(message);
	}
	return NULL;
}

static int deliver_from_service(struct session *session, struct json_object *json)
{
	struct mw_report report;
	struct mw_error error;
	int status;

	if (mw_report_from_json(&report, json, &error)) {
		mw_log("the service's report cannot be read: %s", error.text);
		return EXIT_FAILURE;
	}
	mw_repair_add_outcomes(session->plan, &report);
	status = output_report(&session->output, &report, NULL, session->options);
	mw_report_uninit(&report);
	return status;
}

static int watch_by_service(struct session *session, struct live *live, uint64_t deadline)
{
	struct json_object *last;
	int status = EXIT_FAILURE;
	const char *problem;

	while (!(last = hear_service(session, live, false)) &&
	       goes_on(session, deadline, LISTEN_NS))
		live_draw(live);
	if (!last) {
		client_interrupt(&session->client);
		last = hear_service(session, live, true);
	}
	live_uninit(live);

	problem = mw_json_text(last, "error") ?: mw_json_text(last, "warning");
	if (problem)
		mw_log("%s", problem);
	mw_json_defuse(last);
	if (mw_json_object(last, "report"))
		status = deliver_from_service(session, mw_json_object(last, "report"));
	json_object_put(last);
	return status;
}

int session_watch(struct session *session)
{
	uint64_t duration_ns = session->options->duration_ns;
	uint64_t deadline = duration_ns ? mw_now() + duration_ns : UINT64_MAX;
	struct live live;

	live_init(&live);
	return session->engine ? watch_by_engine(session, &live, deadline) :
				 watch_by_service(session, &live, deadline);
}
