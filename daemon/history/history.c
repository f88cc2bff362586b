// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "daemon/history/history.h"
#include "service/overview.h"

/* This much can wait in memory while the file cannot be written. */
#define MAX_SIGHTINGS 1024
#define MAX_TALLIES 1440

/* The pause after an ordinary user's inquiry, so that such users cannot keep the disk busy. */
#define REST_NS (200 * NSEC_PER_MSEC)
/* An archivist gets less time than memwatchctl waits for, so that the client learns the reason. */
#define PATIENCE_NS (25 * NSEC_PER_SEC)
#define LAST_PATIENCE_MS 10000

static bool is_kept(const struct history *history)
{
	return history->config->history_size && history->state_dir->path;
}

/* Takes over @problem, which may be NULL. */
static void set_problem(struct history *history, char *problem)
{
	if (problem && !mw_text_equal(problem, history->problem))
		mw_log("the history is not being saved: %s", problem);
	else if (!problem && history->problem)
		mw_log("the history is being saved again");
	free(history->problem);
	history->problem = problem;
}

#define drop_first(vec, number)                                        \
	do {                                                           \
		(vec)->count -= (number);                              \
		if ((vec)->count)                                      \
			memmove((vec)->items, (vec)->items + (number), \
				(vec)->count * sizeof(*(vec)->items)); \
		else                                                   \
			mw_vec_free(vec);                              \
	} while (0)

static void forget(struct mw_history_batch *batch, size_t nr_sightings, size_t nr_tallies)
{
	for (size_t i = 0; i < nr_sightings; i++)
		free(batch->sightings.items[i].json);
	drop_first(&batch->sightings, nr_sightings);
	drop_first(&batch->tallies, nr_tallies);
}

static void inquiry_free(struct inquiry *inquiry)
{
	free(inquiry->question.jobs);
	free(inquiry);
}

static void answer(struct inquiry *inquiry, struct json_object *result, const char *problem)
{
	struct json_object *history = mw_json_object(result, "history");

	if (inquiry->client && history) {
		mw_json_put_text(history, "problem", problem);
		client_finish(inquiry->client, message_of("history", json_object_get(history)));
	} else if (inquiry->client) {
		client_refuse(inquiry->client, problem);
	}
	inquiry_free(inquiry);
}

static void schedule(struct history *history)
{
	if (!history->archivist.child && (history->save_due || history->inquiries.count))
		loop_set_timer(history->timer, mw_since(history->rests_until, mw_now()));
}

/* Ends the archivist's turn. With a @failure, it has no result. */
static void conclude(struct history *history, const char *failure)
{
	struct json_object *result = failure ? NULL : mw_json_parse(history->archivist.output);

	loop_remove(&history->reader);
	loop_stop_timer(history->timer);
	mw_errand_end(&history->archivist);
	if (!result && !failure)
		failure = "the child that writes " MW_HISTORY_NAME " has died; see dmesg";
	set_problem(history, mw_text_copy(failure ?: mw_json_text(result, "problem")));
	if (!history->problem)
		forget(&history->unsaved, history->nr_sightings, history->nr_tallies);
	if (history->inquiry && !user_is_admin(history->inquiry->question.user))
		history->rests_until = mw_now() + REST_NS;
	if (history->inquiry)
		answer(history->inquiry, result, history->problem);
	history->inquiry = NULL;
	json_object_put(result);
	schedule(history);
}

static int on_output(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct history *history = context;

	if (mw_errand_is_done(&history->archivist))
		conclude(history, NULL);
	return 0;
}

static void read_odometer(struct history *history)
{
	struct mw_odometer *odometer = &history->odometer;
	uint64_t now = mw_now(), by_kind[MW_NR_KINDS];
	uint64_t nr_findings = ledgers_count(history->ledgers, by_kind);

	odometer->ns += now - history->counted_at;
	if (!watches_lack(history->watches, MW_MAIN_DETECTOR) ||
	    history->watches->totals.nr_samples != odometer->nr_samples)
		odometer->watched_ns += now - history->counted_at;
	history->counted_at = now;
	odometer->nr_samples = history->watches->totals.nr_samples;
	odometer->nr_lost = history->watches->totals.nr_lost;
	odometer->nr_hits = history->watches->totals.nr_hits;
	mw_odometer_read_channels(odometer, history->channels);
	mw_tally_between(&history->tally, &history->tally_base, odometer);
	history->tally.nr_findings = max(history->tally.nr_findings, nr_findings);
}

static void send_archivist(struct history *history)
{
	struct archivist_job job = {
		.state_dir = history->state_dir->path,
		.max_bytes = (uint64_t)history->config->history_size << 20,
		.batch = &history->unsaved,
		.tally = &history->tally,
		.ledgers = history->ledgers,
		.question = history->inquiry ? &history->inquiry->question : NULL,
	};

	read_odometer(history);
	history->save_due = false;
	history->nr_sightings = history->unsaved.sightings.count;
	history->nr_tallies = history->unsaved.tallies.count;
	if (mw_errand_start(&history->archivist, &(struct mw_descriptors){}, archivist_work, &job))
		conclude(history, "cannot start a child to write " MW_HISTORY_NAME
				  "; raise the service's limits on tasks and files");
}

static void take_turn(struct history *history)
{
	if (history->inquiries.count) {
		history->inquiry = history->inquiries.items[0];
		drop_first(&history->inquiries, 1);
	}
	send_archivist(history);
	if (!history->archivist.child)
		return;
	history->reader = loop_add_reader(history->archivist.fd, on_output, history);
	loop_set_timer(history->timer, PATIENCE_NS);
}

static void give_up(struct history *history)
{
	conclude(history, MW_HISTORY_NAME " takes too long; check the state directory's disk");
}

static void refuse_inquiries(struct history *history, const char *why)
{
	mw_vec_for_each(inquiry, &history->inquiries)
		answer(*inquiry, NULL, why);
	mw_vec_free(&history->inquiries);
}

static int on_timer(sd_event_source *timer, uint64_t usec, void *context)
{
	struct history *history = context;

	if (history->archivist.child)
		give_up(history);
	else if (is_kept(history))
		take_turn(history);
	else
		refuse_inquiries(history, "the history has just been turned off");
	return 0;
}

static void begin_tally(struct history *history)
{
	history->tally = (struct mw_tally){ .time = time(NULL) };
	history->tally_base = history->odometer;
}

void history_tick(struct history *history)
{
	struct mw_history_batch *unsaved = &history->unsaved;

	read_odometer(history);
	if (!is_kept(history)) {
		begin_tally(history);
		return;
	}
	if (time(NULL) / MW_TALLY_SECONDS != history->tally.time / MW_TALLY_SECONDS) {
		if (unsaved->tallies.count < MAX_TALLIES)
			*mw_vec_push(&unsaved->tallies) = history->tally;
		else
			unsaved->dropped_at = time(NULL);
		begin_tally(history);
		history->save_due = true;
	}
	/* Findings are saved at once, but after a failure only once a minute. */
	history->save_due |= unsaved->sightings.count && !history->problem;
	schedule(history);
}

void history_note(struct history *history, const struct subject *subject,
		  const struct mw_entry *entry, const char *reason)
{
	struct mw_history_batch *unsaved = &history->unsaved;

	if (!is_kept(history))
		return;
	/* The finding is counted now, since it may have resolved by the next tick. */
	if (!reason)
		read_odometer(history);
	/* A service that stops resolves all of its findings at once, and none of those may be lost. */
	if (unsaved->sightings.count < MAX_SIGHTINGS || mw_text_equal(reason, "stopped"))
		*mw_vec_push(&unsaved->sightings) = archivist_sighting(subject, entry, reason);
	else
		unsaved->dropped_at = time(NULL);
}

static void inquirer_gone(struct client_holder *holder)
{
	container_of(holder, struct inquiry, holder)->client = NULL;
}

/* Otherwise clients that ask and hang up could make the queue endless. */
static void drop_abandoned(struct history *history)
{
	size_t count = 0;

	mw_vec_for_each(inquiry, &history->inquiries) {
		if ((*inquiry)->client)
			history->inquiries.items[count++] = *inquiry;
		else
			inquiry_free(*inquiry);
	}
	history->inquiries.count = count;
}

/* Administrators go first, so that no number of users can keep them waiting. */
static void enqueue(struct history *history, struct inquiry *inquiry)
{
	struct inquiry **place = mw_vec_push(&history->inquiries);

	for (; place > history->inquiries.items && user_is_admin(inquiry->question.user) &&
	       !user_is_admin(place[-1]->question.user);
	     place--)
		*place = place[-1];
	*place = inquiry;
}

int history_inquire(struct history *history, struct client *client, int64_t since, int64_t until,
		    const char *jobs, struct mw_error *error)
{
	struct inquiry *inquiry;

	if (!history->config->history_size)
		return mw_fail(error, -ENOENT,
			       "the service keeps no history; set history_size in memwatchd.conf");
	if (!history->state_dir->path)
		return mw_fail(error, -ENOENT, "%s", history->problem);
	drop_abandoned(history);
	inquiry = mw_zalloc(sizeof(*inquiry));
	*inquiry =
		(struct inquiry){ .holder = { .gone = inquirer_gone },
				  .client = client,
				  .question = { client->user, since, until, mw_text_copy(jobs) } };
	enqueue(history, inquiry);
	client_hold(client, &inquiry->holder);
	schedule(history);
	return 0;
}

void history_start(struct history *history)
{
	history->unsaved.run = (int64_t)mw_clock_ns(CLOCK_REALTIME);
	history->counted_at = mw_now();
	history->timer = loop_add_timer(on_timer, history);
	history->save_due = true;
	begin_tally(history);
	if (!history->state_dir->path)
		history->problem = mw_strdup(
			"the service has no state directory to keep a history in; see its log");
}

/* This blocks, which is right only once the event loop has ended. */
static void await_archivist(struct history *history)
{
	while (history->archivist.child) {
		if (mw_errand_is_done(&history->archivist))
			conclude(history, NULL);
		else if (poll(&(struct pollfd){ history->archivist.fd, POLLIN }, 1,
			      LAST_PATIENCE_MS) <= 0)
			give_up(history);
	}
}

void history_stop(struct history *history)
{
	struct mw_history_batch *unsaved = &history->unsaved;

	refuse_inquiries(history, "the service is stopping; start it again");
	await_archivist(history);
	unsaved->stopped = true;
	if (is_kept(history))
		send_archivist(history);
	await_archivist(history);
	forget(unsaved, unsaved->sightings.count, unsaved->tallies.count);
	loop_remove(&history->timer);
	free(history->problem);
}
