// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/clock.h"
#include "daemon/watch/namer.h"
#include "daemon/watch/session.h"
#include "report/text/words.h"

#define PROGRESS_NS (250 * NSEC_PER_MSEC)
#define SLOW_REPORT_NS (10 * NSEC_PER_SEC)
#define MAX_HEADLINES 256

/**
 * struct session - one client's watch. It is freed as soon as @client is answered or hangs up.
 * @namer: writes the report
 * @progress_timer: runs in every state, since a client takes silence for a stuck service
 * @slow_at: when to tell the client that its report takes long, or 0
 * @announced: the ids of the findings whose headline has been sent
 */
struct session {
	struct watch *watch;
	struct client *client;
	struct client_holder holder;
	struct namer namer;
	sd_event_source *progress_timer;
	uint64_t slow_at;
	struct mw_table announced;
};

static void session_free(struct session *session)
{
	namer_cancel(&session->namer);
	watch_free(session->watch);
	loop_remove(&session->progress_timer);
	mw_table_free(&session->announced);
	free(session);
}

static void fail(struct session *session, const char *problem)
{
	client_refuse(session->client, problem);
	session_free(session);
}

/* This may free @session. */
static void start_report(struct session *session)
{
	int err = namer_start(&session->namer, session->watch->judge);
	struct mw_error error;

	if (!err)
		return;
	mw_fail(&error, err, "the service cannot start a process for the report: %s",
		strerror(-err));
	fail(session, error.text);
}

/* This may free @session. */
static void report_without_names(struct session *session)
{
	if (session->namer.blind)
		return;
	namer_cancel(&session->namer);
	session->namer.blind = true;
	start_report(session);
}

static void send_report(struct namer *namer, struct json_object *report, uint64_t cpu_ns)
{
	struct session *session = container_of(namer, struct session, namer);

	if (!report && !namer->blind) {
		report_without_names(session);
	} else if (!report) {
		fail(session,
		     "the service failed to write the report; see its log, or use --no-service");
	} else {
		struct json_object *message = message_of("report", json_object_get(report));

		if (namer->blind)
			mw_json_put_text(
				message, "warning",
				"reading the debug info failed or took too long, so names are missing; --no-service has no limits");
		client_finish(session->client, message);
		session_free(session);
	}
}

static void send_notice(struct session *session, const char *text)
{
	client_send(session->client, message_of("notice", json_object_new_string(text)));
}

/* With a reason @why, the client has not asked for the report yet, so it must not read as clean. */
static void end(struct watch *watch, const char *why)
{
	struct session *session = watch->owner;

	if (watch->state == WATCH_STOPPED)
		return;
	if (why) {
		char *text = mw_format("the report covers only the time until now: %s", why);

		mw_live_note_early_end(watch->source, why);
		send_notice(session, text);
		free(text);
	}
	watch_stop(watch);
	session->slow_at = mw_now() + SLOW_REPORT_NS;
	start_report(session);
}

static void pause_changed(struct watch *watch)
{
	send_notice(watch->owner,
		    watch->state == WATCH_PAUSED ?
			    "memwatchd was paused; watching goes on after memwatchctl resume" :
			    "memwatchd was resumed, and is watching again");
}

static const struct watch_kind kind = {
	.name = "attach",
	.cumulative = true,
	.admits = watch_user_may_trace,
	.end = end,
	.pause_changed = pause_changed,
};

static int show_progress(sd_event_source *timer, uint64_t usec, void *context)
{
	struct session *session = context;
	uint64_t nr_samples = mw_judge_counts(session->watch->judge)->nr_samples;

	loop_set_timer(timer, PROGRESS_NS);
	if (session->slow_at && mw_now() >= session->slow_at) {
		session->slow_at = 0;
		send_notice(session, "memwatchd is still reading debug info for the report");
	}
	/* Messages must not pile up for a client that has been suspended. */
	if (!session->client->output)
		client_send(session->client,
			    message_of("samples", json_object_new_uint64(nr_samples)));
	return 0;
}

static void announce(struct review *review, const struct mw_finding *finding)
{
	struct session *session = container_of(review, struct watch, review)->owner;
	char *headline;

	if (session->announced.count == MAX_HEADLINES ||
	    mw_table_get(&session->announced, finding->id))
		return;
	mw_table_set(&session->announced, finding->id, session);
	headline = mw_words_headline(finding);
	client_send(session->client, message_of("headline", json_object_new_string(headline)));
	free(headline);
}

static void client_interrupted(struct client_holder *holder)
{
	end(container_of(holder, struct session, holder)->watch, NULL);
}

static void client_gone(struct client_holder *holder)
{
	session_free(container_of(holder, struct session, holder));
}

int session_begin(struct watches *watches, struct target *target, struct client *client,
		  struct mw_error *error)
{
	struct session *session = mw_zalloc(sizeof(*session));
	struct user user = user_of_process(target->pid);
	int err;

	/*
	 * A process that has just ended seems to be root's, whose rights the client may lack. Several processes may
	 * be several users'.
	 */
	session->namer =
		(struct namer){ .user = user.uid && !target->others.list.count ? user :
										 client->user,
				.done = send_report };
	session->client = client;
	session->holder = (struct client_holder){ client_interrupted, client_gone };
	session->progress_timer = loop_add_timer(show_progress, session);
	session->watch = watch_attach(watch_new(watches, &kind, RANK_SESSION, target, session));
	session->watch->review.announce = announce;
	err = watch_start(session->watch, error);
	if (err) {
		session_free(session);
		return err;
	}
	client_hold(client, &session->holder);
	client_send(client, mw_json_new());
	loop_set_timer(session->progress_timer, 0);
	return 0;
}

/* It goes backwards, since @act may free the session. */
static void visit_sessions(struct watches *watches, void (*act)(struct session *session))
{
	for (size_t i = watches->attached.count; i--;)
		if (watches->attached.items[i]->kind == &kind)
			act(watches->attached.items[i]->owner);
}

static void cut_short(struct session *session)
{
	end(session->watch, "memwatchd was stopped");
}

static void give_up(struct session *session)
{
	fail(session,
	     "the service has stopped before it could write the report; start it again, or use --no-service");
}

void sessions_cut_short(struct watches *watches)
{
	visit_sessions(watches, cut_short);
}

void sessions_hurry(struct watches *watches)
{
	visit_sessions(watches, report_without_names);
}

void sessions_abort(struct watches *watches)
{
	visit_sessions(watches, give_up);
}
