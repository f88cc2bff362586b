// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "daemon/requests.h"
#include "daemon/watch/session.h"
#include "service/protocol.h"

#define MAX_WATCHES 128
#define MAX_USER_WATCHES 16
#define MAX_WATCHES_PER_USER 4
#define MAX_USER_BUDGET 0.1
/* Attaching holds up the event loop for some milliseconds. */
#define MAX_ATTACHES_A_SECOND 10

/* lib/service/protocol.h has the fields from @version on. A handler that returns 0 has answered or held @client. */
struct request {
	struct service *service;
	struct client *client;
	struct json_object *json;
	struct target target;
	struct mw_error error;

	uint64_t version;
	const char *command;
	uint64_t own_pid;
	uint64_t pid;
	const char *cgroup;
	bool keep;
	uint64_t since;
	uint64_t until;
	const char *jobs;
	bool has_chosen;
	pid_t chosen;
};

static bool read_request(struct request *request, struct mw_error *why)
{
	struct mw_codec reader = mw_codec_reader(request->json, why);

	mw_codec_count(reader, "version", &request->version);
	mw_codec_borrowed(reader, "command", &request->command);
	mw_codec_count(reader, "own_pid", &request->own_pid);
	mw_codec_count(reader, "pid", &request->pid);
	mw_codec_borrowed(reader, "cgroup", &request->cgroup);
	mw_codec_flag(reader, "keep", &request->keep);
	mw_codec_count(reader, "since", &request->since);
	mw_codec_count(reader, "until", &request->until);
	mw_codec_borrowed(reader, "jobs", &request->jobs);
	request->has_chosen = mw_codec_count(reader, "chosen", &request->chosen);
	if (!request->keep) {
		mw_codec_flag(reader, "from_exec", &request->target.from_exec);
		mw_code_other_pids(reader, &request->target.others);
	}
	return !mw_codec_failed(reader);
}

static int answer(struct request *request, char *notice, const char *warning)
{
	struct json_object *message = mw_json_new();

	mw_json_put_text(message, "notice", mw_text_defuse(notice));
	mw_json_put_text(message, "warning", warning);
	client_finish(request->client, message);
	free(notice);
	return 0;
}

static int need_admin(struct request *request, const char *what)
{
	return user_is_admin(request->client->user) ?
		       0 :
		       mw_fail(&request->error, -EPERM, "%s is for administrators; use sudo", what);
}

static int find_process(struct request *request, struct target *target, uint64_t pid)
{
	int err = target_find_process(target, pid, &request->error);

	if (!err && user_may_trace(request->client->user, target->pid))
		return mw_fail(
			&request->error, -EACCES,
			"no permission for process %d: it is another user's, is not dumpable or has exited; use sudo",
			target->pid);
	return err;
}

static int find_target(struct request *request)
{
	struct target *target = &request->target;
	int err;

	target->user = request->client->user;
	if (request->cgroup)
		return need_admin(request, "--cgroup") ?:
			       target_add_cgroup(target, request->cgroup, &request->error);
	if (request->own_pid != (uint64_t)request->client->pid)
		return mw_fail(
			&request->error, -EXDEV,
			"the service is in another pid namespace; run memwatchctl beside it");
	err = find_process(request, target, request->pid);
	mw_vec_for_each(pid, &target->others.list)
		err = err ?: find_process(request, &(struct target){}, *pid);
	return err;
}

static bool attaches_too_often(struct service *service, uid_t uid)
{
	size_t count = 0;

	if (mw_now() - service->attachers_since >= NSEC_PER_SEC) {
		mw_vec_free(&service->attachers);
		service->attachers_since = mw_now();
	}
	mw_vec_for_each(attacher, &service->attachers)
		count += *attacher == uid;
	if (count < MAX_ATTACHES_A_SECOND)
		*mw_vec_push(&service->attachers) = uid;
	return count == MAX_ATTACHES_A_SECOND;
}

static int check_limits(struct request *request)
{
	struct service *service = request->service;
	const struct target *target = &request->target;
	const struct watch *replaced = request->keep ? kept_find(&service->kept, target) : NULL;
	size_t total = 0, of_users = 0, of_user = 0;

	mw_vec_for_each(watch, &service->watches.attached) {
		if (*watch == replaced)
			continue;
		total++;
		of_users += !user_is_admin((*watch)->target.user);
		of_user += (*watch)->target.user.uid == target->user.uid;
	}
	if (!user_is_admin(target->user)) {
		if (!service->config.allow_users)
			return mw_fail(&request->error, -EXDEV,
				       "memwatchd.conf has allow_users off; use sudo");
		if (target->options.source.transport == MW_TRANSPORT_MODULE)
			return need_admin(request, "--transport module");
		if (target->options.budget > MAX_USER_BUDGET)
			return mw_fail(
				&request->error, -EPERM,
				"the service spends at most %g%% for a user; lower --budget, or use --no-service",
				100 * MAX_USER_BUDGET);
		if (of_user >= MAX_WATCHES_PER_USER || of_users >= MAX_USER_WATCHES)
			return mw_fail(
				&request->error, -EXDEV,
				"the service has %d targets for each user and %d for all; detach one",
				MAX_WATCHES_PER_USER, MAX_USER_WATCHES);
		if (attaches_too_often(service, target->user.uid))
			return mw_fail(
				&request->error, -EXDEV,
				"the service attaches %d times a second for each user; try again",
				MAX_ATTACHES_A_SECOND);
	}
	return total < MAX_WATCHES ?
		       0 :
		       mw_fail(&request->error, -EXDEV,
			       "the service has %d targets, its limit; detach one", MAX_WATCHES);
}

static int keep(struct request *request)
{
	struct service *service = request->service;
	char *name = target_describe(&request->target);
	int err = kept_add(&service->kept, &request->target, &request->error);

	if (!err)
		answer(request,
		       mw_format("memwatchd is watching %s%s.", name,
				 service->watches.paused ? ", once it is resumed" : ""),
		       kept_save(&service->kept) ?
			       "the service cannot save that, and will forget it on a restart; see its log" :
			       NULL);
	free(name);
	return err;
}

static int attach(struct request *request)
{
	int err;

	if (!mw_options_from_json(request->json, &request->target.options))
		return mw_fail(&request->error, -EINVAL,
			       "the request has bad options; use memwatchctl");
	err = find_target(request) ?: check_limits(request);
	if (err)
		return err;
	if (request->keep)
		return keep(request);
	if (request->service->watches.paused)
		return mw_fail(
			&request->error, -EBUSY,
			"the service is paused; run memwatchctl resume, or use --no-service");

	return session_begin(&request->service->watches, &request->target, request->client,
			     &request->error);
}

/* The process need not exist any more, since its watch goes on with its descendants. */
static int find_attached(struct request *request)
{
	int err = find_target(request);

	if (!err || err == -EXDEV || request->cgroup)
		return err;
	mw_vec_for_each(watch, &request->service->watches.attached) {
		request->target.pid = (*watch)->target.pid;
		request->target.start_time = (*watch)->target.start_time;
		if ((uint64_t)request->target.pid == request->pid &&
		    target_may_end(&request->target, &(*watch)->target))
			return 0;
	}
	return err;
}

static int detach(struct request *request)
{
	struct service *service = request->service;
	int err = find_attached(request);
	bool found = false;
	char *name;

	if (err)
		return err;
	for (size_t i = service->watches.attached.count; i--;) {
		struct watch *watch = service->watches.attached.items[i];

		if (!target_may_end(&request->target, &watch->target))
			continue;
		found = true;
		watch->kind->end(watch, "someone detached from the target");
	}
	name = target_describe(&request->target);
	if (found) {
		service_prune_subjects(service, true);
		answer(request, mw_format("Detached from %s.", name),
		       kept_save(&service->kept) && service->state_dir.path ?
			       "the service cannot save that, and may attach again on a restart; see its log" :
			       NULL);
	} else {
		err = mw_fail(&request->error, -ENOENT,
			      "you have not attached to %s; see memwatchctl stats", name);
	}
	free(name);
	return err;
}

static int send_stats(struct request *request, struct json_object *stats)
{
	client_finish(request->client, message_of("stats", stats));
	return 0;
}

static int stats(struct request *request)
{
	struct service *service = request->service;
	struct status status = service_status(service);
	const struct subject *subject;
	pid_t pid;
	int err;

	if (!request->pid)
		return send_stats(request, stats_of_service(&status, &request->client->user));
	err = find_target(request);
	if (err)
		return err;
	pid = request->target.pid;
	subject = watches_find(&service->watches, pid) ? subject_get(&service->ledgers, pid) :
							 subject_find(&service->ledgers, pid);
	if (!subject && service->ledgers.subjects.count == MAX_SUBJECTS)
		return mw_fail(
			&request->error, -ENOSPC,
			"the service keeps the findings of %d processes, its limit; run: memwatchctl attach %d",
			MAX_SUBJECTS, pid);
	if (!subject)
		return mw_fail(
			&request->error, -ENOENT,
			"process %d is idle or is not being watched; run: memwatchctl attach %d --keep",
			pid, pid);
	return send_stats(request, stats_of_subject(&status, subject));
}

static int top(struct request *request)
{
	struct status status = service_status(request->service);
	struct client *client = request->client;

	client_finish(client, overview_for(&status, client->user,
					   request->has_chosen ? &request->chosen : NULL));
	return 0;
}

static int history(struct request *request)
{
	if (request->since > request->until || request->until > INT64_MAX)
		return mw_fail(&request->error, -EINVAL,
			       "the request has a bad period; use memwatchctl");
	return history_inquire(&request->service->history, request->client, (int64_t)request->since,
			       (int64_t)request->until, request->jobs, &request->error);
}

static int set_paused(struct request *request, bool paused)
{
	int err = need_admin(request, paused ? "pause" : "resume");

	if (err)
		return err;
	err = service_set_paused(request->service, paused);
	return answer(
		request,
		mw_strdup(
			paused ?
				"memwatchd has released every counter and breakpoint until memwatchctl resume." :
				"memwatchd is sampling again."),
		err ? "the service cannot save that, and will resume on a restart; see its log" :
		      NULL);
}

static int dispatch(struct request *request)
{
	struct mw_error why;
	bool is_valid = read_request(request, &why);
	const char *command = request->command ?: "";

	if (request->version != MW_PROTOCOL_VERSION)
		return mw_fail(
			&request->error, -EXDEV,
			"memwatchctl and the running memwatchd are of different versions; restart the service");
	if (!is_valid)
		return mw_fail(&request->error, -EINVAL,
			       "the request is malformed, so use memwatchctl: %s", why.text);
	if (request->service->stopping)
		return mw_fail(&request->error, -EXDEV, "the service is stopping; start it again");
	if (!strcmp(command, "attach"))
		return attach(request);
	if (!strcmp(command, "detach"))
		return detach(request);
	if (!strcmp(command, "stats"))
		return stats(request);
	if (!strcmp(command, "top"))
		return top(request);
	if (!strcmp(command, "history"))
		return history(request);
	if (!strcmp(command, "pause") || !strcmp(command, "resume"))
		return set_paused(request, !strcmp(command, "pause"));
	return mw_fail(&request->error, -EINVAL,
		       "the service does not know the command '%.32s'; restart it after an upgrade",
		       command);
}

void requests_take(void *service, struct client *client, struct json_object *json)
{
	struct request request = { service, client, json };
	int err = dispatch(&request);

	if (err) {
		struct json_object *message = mw_json_new();

		mw_json_put_text(message, "error", mw_text_defuse(request.error.text));
		mw_json_put_flag(message, "unusable", err == -EXDEV);
		client_finish(client, message);
	}
	target_uninit(&request.target);
}
