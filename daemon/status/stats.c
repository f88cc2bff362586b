// SPDX-License-Identifier: GPL-2.0-only
/* Scripts rely on these keys: add to them, never change them. What is unknown is null. */
#include <unistd.h>

#include "base/version.h"
#include "daemon/findings/restrict.h"
#include "daemon/status/status.h"
#include "explain/dram/finding.h"
#include "report/text/words.h"
#include "report/json/json.h"
#include "service/protocol.h"

/* Adds the members of @item, which it takes over, as PREFIX.KEY. */
static void put_members(struct json_object *stats, const char *prefix, struct json_object *item)
{
	json_object_object_foreach(item, key, value) {
		char *name = mw_format("%s.%s", prefix, key);

		mw_json_put(stats, name, json_object_get(value));
		free(name);
	}
	json_object_put(item);
}

/* The same as LIST.NUMBER.KEY. */
static void put_item(struct json_object *stats, const char *list, size_t number,
		     struct json_object *item)
{
	char *prefix = mw_format("%s.%zu", list, number);

	put_members(stats, prefix, item);
	free(prefix);
}

/* Only the metrics that were measured get a key. */
static void put_metrics_and_advice(struct json_object *item, const struct mw_finding *finding)
{
	struct mw_metrics metrics = finding->dram.metrics;

	for (enum mw_metric metric = 0; metric < MW_NR_METRICS; metric++)
		if (!mw_kind_is_sharing(finding->kind) && isfinite(metrics.of[metric]))
			mw_code_metric(mw_codec_writer(item), &metrics, metric);
	mw_json_put_text(item, "advice", finding->advice);
}

static void put_calls_and_lock(struct json_object *item, const struct mw_finding *finding,
			       const struct mw_finding_access *access)
{
	char *callers = access && access->paths.list.count ?
				mw_words_call_path(access->paths.list.items) :
				NULL;

	mw_json_put_text(item, "thread", access ? access->thread : NULL);
	mw_json_put_text(item, "callers", callers && *callers ? callers : NULL);
	mw_json_put_text(item, "role", mw_role_names[finding->role]);
	if (finding->lock.knows_kernel)
		mw_json_put_number(item, "kernel_share", finding->lock.kernel_share);
	if (finding->lock.knows_blocked)
		mw_json_put_number(item, "blocked_share", finding->lock.blocked_share);
	free(callers);
}

static struct json_object *describe_finding(const struct subject *subject,
					    const struct mw_entry *entry)
{
	const struct mw_finding *finding = &entry->finding;
	const struct mw_finding_access *access = finding_busiest_access(finding, subject->pid);
	struct mw_location location = access ? access->location : (struct mw_location){};
	struct json_object *item = mw_json_new();

	mw_json_put_id(item, "id", finding->id);
	mw_json_put_text(item, "kind", mw_kind_name(finding->kind));
	mw_json_put_number(item, "time_share", finding->time_share);
	mw_json_put_count(item, "opened_at", mw_entry_opened_at(entry));
	mw_codec_address_if(mw_codec_writer(item), "line_address",
			    &(uint64_t){ finding->line_address },
			    mw_kind_is_sharing(finding->kind));
	mw_json_put_text(item, "storage", mw_storage_names[finding->object.storage]);
	mw_json_put_text(item, "object", finding->object.name);
	mw_json_put_text(item, "function", location.function);
	mw_json_put_text(item, "file", location.file);
	mw_json_put_count_if(item, "line", location.line, location.line);
	mw_json_put_text(item, "module", location.module);
	mw_codec_address_if(mw_codec_writer(item), "module_offset", &location.module_offset,
			    access);
	mw_json_put_text(item, "field", access ? access->field : NULL);
	mw_json_put_text(item, "allocated_at", finding->object.allocated_at);
	put_calls_and_lock(item, finding, access);
	put_metrics_and_advice(item, finding);
	return item;
}

static struct json_object *describe_loader(const struct mw_loader *loader)
{
	struct json_object *item = mw_json_new();

	mw_json_put_count(item, "pid", loader->pid);
	mw_json_put_text(item, "process", loader->process_name);
	mw_json_put_text(item, "object", loader->object.name ?: loader->field);
	mw_json_put_text(item, "allocated_at", loader->object.allocated_at);
	if (loader->stride.component) {
		mw_json_put_count(item, "stride.bytes", loader->stride.bytes);
		mw_json_put_text(item, "stride.component", loader->stride.component);
		mw_json_put_count(item, "stride.reached", loader->stride.reached);
		mw_json_put_count(item, "stride.total", loader->stride.total);
		mw_json_put_flag(item, "stride.if_huge_pages", loader->stride.if_huge_pages);
	}
	return item;
}

static struct json_object *describe_socket_finding(const struct mw_finding *finding,
						   uint64_t opened_at)
{
	struct json_object *item = mw_json_new();
	size_t number = 0;

	mw_json_put_id(item, "id", finding->id);
	mw_json_put_text(item, "kind", mw_kind_name(finding->kind));
	mw_json_put_count(item, "socket", finding->dram.socket);
	mw_json_put_text(item, "channel", finding->dram.channel);
	mw_json_put_number(item, "time_share", finding->time_share);
	mw_json_put_count(item, "opened_at", opened_at);
	put_metrics_and_advice(item, finding);
	mw_vec_for_each(loader, &finding->dram.loaders.list)
		put_item(item, "loaded_by", number++, describe_loader(loader));
	return item;
}

/* With a @pid, it lists only the sockets that this process loads, and names no other loader. */
static void put_socket_findings(struct json_object *stats, const struct status *status, pid_t pid,
				const struct user *reader)
{
	size_t number = 0;

	mw_vec_for_each(entry, &status->ledgers->sockets.ledger.entries) {
		struct mw_finding finding = finding_restrict(&entry->finding, pid, reader);

		if (!pid || finding.dram.loaders.list.count)
			put_item(stats, "socket_finding", number++,
				 describe_socket_finding(&finding, mw_entry_opened_at(entry)));
		restricted_uninit(&finding);
	}
}

struct mw_watching status_watching(const struct status *status, pid_t pid)
{
	const struct subject *subject = subject_find(status->ledgers, pid);
	const struct watch *watch = watches_find(status->watches, pid);
	struct mw_watching watching = { "none",
					.nr_findings = subject ? subject->ledger.entries.count : 0,
					.account = MW_NO_ACCOUNT };

	for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++)
		watching.states[detector] = MW_DETECTOR_UNAVAILABLE;
	if (watch) {
		watching.watched_by = watch->kind->name;
		watching.sampler = mw_sampler_name(watch->source->sampler);
		watching.transport = mw_transport_name(watch->source->transport);
		review_describe(&watch->review, pid, &watching);
	}
	return watching;
}

struct json_object *stats_of_subject(const struct status *status, const struct subject *subject)
{
	const struct watch *watch = watches_find(status->watches, subject->pid);
	struct mw_watching watching = status_watching(status, subject->pid);
	struct json_object *stats = mw_json_new(), *account = mw_json_new();

	mw_json_put_count(stats, "pid", subject->pid);
	mw_json_put_count(stats, "start_time", subject->start_time);
	mw_json_put_text(stats, "name", subject->name);
	mw_code_workload(mw_codec_writer(stats), (struct mw_workload *)&subject->workload);
	mw_code_watching(mw_codec_writer(stats), &watching);
	mw_json_put_count_if(stats, "undecided", watch,
			     watch ? review_count_undecided(&watch->review, subject) : 0);
	mw_code_account(mw_codec_writer(account), &watching.account);
	put_members(stats, "account", account);
	for (size_t i = 0; i < subject->ledger.entries.count; i++)
		put_item(stats, "finding", i,
			 describe_finding(subject, &subject->ledger.entries.items[i]));
	put_socket_findings(stats, status, subject->pid, NULL);
	return stats;
}

static void list_watches(struct json_object *stats, const struct status *status, struct user reader)
{
	size_t number = 0;

	mw_vec_for_each(entry, &status->watches->attached) {
		const struct target *target = &(*entry)->target;
		struct json_object *item;

		if (!user_is_admin(reader) && reader.uid != target->user.uid)
			continue;
		item = mw_json_new();
		if (target->pid)
			mw_json_put_count(item, "pid", target->pid);
		else
			mw_json_put_defused(item, "cgroup", target->cgroups.items->path);
		mw_json_put_text(item, "kind", (*entry)->kind->name);
		mw_json_put_count(item, "uid", target->user.uid);
		put_item(stats, "watch", number++, item);
	}
}

static void list_findings(struct json_object *stats, const struct status *status,
			  struct user reader)
{
	const struct subject *subject;
	size_t number = 0;

	mw_table_for_each(subject, &status->ledgers->subjects) {
		if (!subject->ledger.entries.count || user_may_trace(reader, subject->pid))
			continue;
		mw_vec_for_each(entry, &subject->ledger.entries) {
			struct json_object *item = mw_json_new();

			mw_json_put_count(item, "pid", subject->pid);
			mw_json_put_text(item, "name", subject->name);
			mw_json_put_text(item, "kind", mw_kind_name(entry->finding.kind));
			mw_json_put_number(item, "time_share", entry->finding.time_share);
			put_item(stats, "finding", number++, item);
		}
	}
}

static struct json_object *describe_load(const char *channel, const struct mw_dram_sum *sum,
					 double peak)
{
	struct mw_metrics metrics = mw_metrics_of_sum(sum, peak);
	struct json_object *item = mw_json_new();

	if (channel)
		mw_json_put_text(item, "name", channel);
	mw_code_dram_load(mw_codec_writer(item), &metrics);
	if (channel)
		json_object_object_del(item, mw_metric_name(MW_CHANNEL_SKEW));
	return item;
}

static void put_socket(struct json_object *stats, const struct mw_channels *channels,
		       unsigned int socket)
{
	struct json_object *item =
		describe_load(NULL, &channels->sockets[socket].latest, channels->peaks[socket]);
	double peak = channels->peaks[socket] / mw_channels_count(channels, socket);
	size_t number = 0;

	mw_vec_for_each(channel, &channels->list)
		if (channel->socket == socket && channel->populated)
			put_item(item, "channel", number++,
				 describe_load(channel->name, &channel->latest, peak));
	put_item(stats, "socket", socket, item);
}

static void put_machine(struct json_object *stats, const struct machine *machine)
{
	const struct mw_calibration *calibration = machine_calibration(machine);

	mw_json_put_count_if(stats, "calibrated_at", calibration,
			     calibration ? calibration->measured_at : 0);
	mw_json_put_count(stats, "controller_readings", machine->controllers.nr_readings);
	for (unsigned int socket = 0; socket < MW_MAX_SOCKETS; socket++)
		if (mw_controllers_are_open(&machine->controllers) &&
		    mw_channels_count(&machine->channels, socket))
			put_socket(stats, &machine->channels, socket);
}

static void put_scan(struct json_object *stats, const struct status *status)
{
	const struct scan *scan = status->scan;
	const struct mw_live *source = scan->watch ? scan->watch->source : NULL;

	mw_json_put_text(stats, "scan", scan->problem ? NULL : scan->watch ? "on" : "off");
	if (scan->problem)
		mw_json_put_defused(stats, "scan_reason", scan->problem);
	mw_vec_for_each(watch, &status->watches->all)
		if (!source && (*watch)->state == WATCH_RUNNING)
			source = (*watch)->source;
	mw_json_put_text(stats, "sampler", source ? mw_sampler_name(source->sampler) : NULL);
	mw_json_put_text(stats, "transport", source ? mw_transport_name(source->transport) : NULL);
}

static void put_history(struct json_object *stats, const struct status *status)
{
	const char *problem = status->history_problem;

	if (!status->keeps_history) {
		mw_json_put_text(stats, "history", "off");
		return;
	}
	mw_json_put_text(stats, "history", problem ? NULL : "on");
	if (problem)
		mw_json_put_text(stats, "history_reason", problem);
}

static void put_findings(struct json_object *stats, const struct status *status)
{
	uint64_t counts[MW_NR_KINDS], total = ledgers_count(status->ledgers, counts);

	for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++) {
		char *key = mw_format("%s_reason", mw_detector_name(detector));
		const char *lack = status->lacks[detector];

		mw_json_put_text(
			stats, mw_detector_name(detector),
			mw_detector_state_name(lack ? MW_DETECTOR_UNAVAILABLE : MW_DETECTOR_OK));
		if (lack)
			mw_json_put_text(stats, key, lack);
		free(key);
	}
	mw_json_put_count(stats, "findings", total);
	for (enum mw_kind kind = 0; kind < MW_NR_KINDS; kind++) {
		char *key = mw_format("findings.%s", mw_kind_name(kind));

		mw_json_put_count_if(stats, key,
				     counts[kind] || !status->lacks[mw_detector_of(kind)],
				     counts[kind]);
		free(key);
	}
}

struct json_object *stats_of_service(const struct status *status, const struct user *reader)
{
	struct json_object *stats = mw_json_new();

	mw_json_put_text(stats, "version", MW_VERSION);
	mw_json_put_count(stats, "pid", getpid());
	mw_json_put_count(stats, "uptime_seconds", status->uptime_ns / NSEC_PER_SEC);
	mw_json_put_text(stats, "state", status->watches->paused ? "paused" : "running");
	put_scan(stats, status);
	mw_json_put_text(stats, "netlink", status->netlink);
	mw_json_put_count(stats, "sequence", status->sequence);
	mw_json_put_count(stats, "watches", status->watches->attached.count);
	mw_json_put_count(stats, "samples", status->watches->totals.nr_samples);
	mw_json_put_count(stats, "samples_lost", status->watches->totals.nr_lost);
	mw_json_put_count(stats, "breakpoint_hits", status->watches->totals.nr_hits);
	put_history(stats, status);
	put_findings(stats, status);
	put_machine(stats, status->machine);
	put_socket_findings(stats, status, 0, reader);
	if (reader) {
		list_watches(stats, status, *reader);
		list_findings(stats, status, *reader);
	}
	return stats;
}
