// SPDX-License-Identifier: GPL-2.0-only
/* Prometheus's text format. Dashboards rely on these names and labels: add, never change. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/usage.h"
#include "base/version.h"
#include "daemon/status/status.h"
#include "finding/account.h"

#define MAX_SERIES 100
#define MAX_LABEL_SIZE 256

/* Findings whose @labels print the same share one series, since Prometheus rejects duplicates. */
struct series {
	char *labels;
	unsigned int nr_findings;
	double share;
	struct mw_metrics worst;
};

struct series_list {
	MW_DECLARE_VEC(struct series) list;
};

struct mean {
	double sum;
	double weight;
};

/* The mean account of a workload's processes. Each of its @labels begins with a comma. */
struct workload_account {
	char *labels;
	struct mean shares[MW_NR_SHARES];
	struct mean in_kernel;
	struct mean parallelism;
};

struct workload_accounts {
	MW_DECLARE_VEC(struct workload_account) list;
};

static const struct mw_workload others = { .cgroup = "other" };

static void print_label(FILE *out, const char *name, const char *value)
{
	/* It is defused again, since the cut may have split a UTF-8 character. */
	char *text = value ? mw_text_defuse(mw_must(strndup(value, MAX_LABEL_SIZE))) : NULL;

	if (!text)
		return;
	fprintf(out, ",%s=\"", name);
	for (const char *at = text; *at; at++)
		fprintf(out, "%s%c", strchr("\\\"", *at) ? "\\" : "", *at);
	fputc('"', out);
	free(text);
}

static char *workload_labels(const struct mw_workload *workload)
{
	char *labels;
	size_t size;
	FILE *out = mw_must(open_memstream(&labels, &size));

	print_label(out, "cgroup", workload->cgroup);
	print_label(out, "unit", workload->unit);
	print_label(out, "slurm_job", workload->slurm_job);
	print_label(out, "pod_uid", workload->pod_uid);
	print_label(out, "container_id", workload->container_id);
	/* Prometheus itself gives the labels namespace and pod to a target: those of our own pod. */
	print_label(out, "pod_namespace", workload->pod_namespace);
	print_label(out, "pod_name", workload->pod_name);
	fclose(out);
	return labels;
}

static char *labels_of(enum mw_kind kind, const struct mw_workload *workload)
{
	char *rest = workload_labels(workload);
	char *labels = mw_format("kind=\"%s\"%s", mw_kind_name(kind), rest);

	free(rest);
	return labels;
}

static struct series *find_series(const struct series_list *all, const char *labels)
{
	mw_vec_for_each(series, &all->list)
		if (!strcmp(series->labels, labels))
			return series;
	return NULL;
}

static void add_finding(struct series_list *all, const struct subject *subject,
			const struct mw_finding *finding)
{
	char *labels = labels_of(finding->kind, &subject->workload);
	struct series *series = find_series(all, labels);

	if (!series && all->list.count >= MAX_SERIES - MW_NR_KINDS) {
		free(labels);
		labels = labels_of(finding->kind, &others);
		series = find_series(all, labels);
	}
	if (series) {
		free(labels);
	} else {
		series = mw_vec_push(&all->list);
		series->labels = labels;
		series->worst = mw_no_metrics();
	}
	series->nr_findings++;
	series->share = max(series->share, finding->time_share);
	if (!mw_kind_is_sharing(finding->kind))
		for (enum mw_metric metric = 0; metric < MW_NR_METRICS; metric++)
			series->worst.of[metric] =
				fmax(series->worst.of[metric], finding->dram.metrics.of[metric]);
}

static void begin(FILE *out, const char *name, const char *help)
{
	fprintf(out, "# HELP memwatch_%s %s\n# TYPE memwatch_%s %s\n", name, help, name,
		strstr(name, "_total") ? "counter" : "gauge");
}

static void print_one(FILE *out, const char *name, const char *help, const char *labels,
		      double value)
{
	begin(out, name, help);
	fprintf(out, "memwatch_%s%s %.15g\n", name, labels, value);
}

static void print_by_kind(FILE *out, const char *name, const char *help,
			  const uint64_t counts[MW_NR_KINDS])
{
	begin(out, name, help);
	for (enum mw_kind kind = 0; kind < MW_NR_KINDS; kind++)
		fprintf(out, "memwatch_%s{kind=\"%s\"} %" PRIu64 "\n", name, mw_kind_name(kind),
			counts[kind]);
}

static void print_worst(FILE *out, const struct series_list *all, const char *name,
			const char *help, enum mw_metric metric)
{
	begin(out, name, help);
	mw_vec_for_each(series, &all->list)
		if (isfinite(series->worst.of[metric]))
			fprintf(out, "memwatch_%s{%s} %.4f\n", name, series->labels,
				series->worst.of[metric]);
}

static void print_workloads(FILE *out, const struct status *status)
{
	const struct subject *subject;
	struct series_list all = {};

	mw_table_for_each(subject, &status->ledgers->subjects)
		mw_vec_for_each(entry, &subject->ledger.entries)
			add_finding(&all, subject, &entry->finding);

	begin(out, "workload_findings", "Open findings in the processes of one cgroup.");
	mw_vec_for_each(series, &all.list)
		fprintf(out, "memwatch_workload_findings{%s} %u\n", series->labels,
			series->nr_findings);
	print_worst(out, &all, "workload_relative_latency",
		    "The highest DRAM latency among them, over that of the idle machine.",
		    MW_RELATIVE_LATENCY);
	print_worst(out, &all, "workload_numa_imbalance", "Their highest NUMA imbalance.",
		    MW_IMBALANCE);
	print_worst(out, &all, "workload_latency_bound_ratio",
		    "Their highest share of cycles that wait for latency.", MW_LATENCY_BOUND_SHARE);
	print_worst(out, &all, "workload_bandwidth_bound_ratio",
		    "Their highest share of cycles that wait for bandwidth.",
		    MW_BANDWIDTH_BOUND_SHARE);
	begin(out, "workload_cost_ratio",
	      "The costliest of those findings, as a share of its process's CPU time.");
	mw_vec_for_each(series, &all.list) {
		fprintf(out, "memwatch_workload_cost_ratio{%s} %.4f\n", series->labels,
			series->share);
		free(series->labels);
	}
	mw_vec_free(&all.list);
}

static struct workload_account *account_of(struct workload_accounts *all,
					   const struct mw_workload *workload)
{
	char *labels = workload_labels(workload);
	struct workload_account *account = NULL;

	mw_vec_for_each(known, &all->list)
		if (!strcmp(known->labels, labels))
			account = known;
	if (!account && (workload == &others || all->list.count + 1 < MAX_SERIES / MW_NR_SHARES)) {
		account = mw_vec_push(&all->list);
		account->labels = mw_strdup(labels);
	}
	free(labels);
	return account;
}

static void add_to_mean(struct mean *mean, double value, uint64_t weight)
{
	if (isnan(value))
		return;
	mean->sum += value * (double)weight;
	mean->weight += (double)weight;
}

static void add_account(struct workload_accounts *all, const struct subject *subject)
{
	struct mw_shares shares = mw_account_shares(&subject->account);
	uint64_t weight = subject->recent_cpu_ns;
	struct workload_account *sum = NULL;

	if (!weight || !mw_account_is_whole(&subject->account))
		return;
	/* Anyone may read the metrics, so they name only the cgroups that have findings. */
	if (subject->ledger.entries.count)
		sum = account_of(all, &subject->workload);
	sum = sum ?: account_of(all, &others);
	for (enum mw_share share = 0; share < MW_NR_SHARES; share++)
		add_to_mean(&sum->shares[share], shares.of[share], weight);
	add_to_mean(&sum->in_kernel, subject->account.in_kernel, weight);
	add_to_mean(&sum->parallelism, subject->account.parallelism, weight);
}

static void print_mean(FILE *out, const char *name, const char *labels, struct mean mean)
{
	if (mean.weight)
		fprintf(out, "memwatch_%s{%s} %.4f\n", name, labels + (*labels == ','),
			mean.sum / mean.weight);
}

static void print_shares(FILE *out, const struct workload_account *sum)
{
	struct mw_account account;
	struct mw_shares shares;

	for (enum mw_share share = 0; share < MW_NR_SHARES; share++)
		shares.of[share] = sum->shares[share].sum / sum->shares[share].weight;
	/* Rounded as an account, so that the five series sum to 1. */
	mw_account_set_shares(&account, shares);
	shares = mw_account_shares(&account);
	for (enum mw_share share = 0; share < MW_NR_SHARES; share++)
		fprintf(out, "memwatch_workload_time_ratio{share=\"%s\"%s} %.4f\n",
			mw_share_names[share], sum->labels, shares.of[share]);
}

static void print_accounts(FILE *out, const struct status *status)
{
	struct workload_accounts all = {};
	const struct subject *subject;

	mw_table_for_each(subject, &status->ledgers->subjects)
		add_account(&all, subject);

	begin(out, "workload_time_ratio",
	      "Where the CPU time of one cgroup's processes went. The five shares sum to 1.");
	mw_vec_for_each(sum, &all.list)
		print_shares(out, sum);
	begin(out, "workload_kernel_ratio", "The share of that time that was spent in the kernel.");
	mw_vec_for_each(sum, &all.list)
		print_mean(out, "workload_kernel_ratio", sum->labels, sum->in_kernel);
	begin(out, "workload_parallelism",
	      "The mean number of a process's threads that ran at once.");
	mw_vec_for_each(sum, &all.list) {
		print_mean(out, "workload_parallelism", sum->labels, sum->parallelism);
		free(sum->labels);
	}
	mw_vec_free(&all.list);
}

static void print_detectors(FILE *out, const struct status *status)
{
	begin(out, "detector_available",
	      "Whether it can measure. At 0, having no findings means nothing.");
	for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++)
		fprintf(out, "memwatch_detector_available{detector=\"%s\"} %d\n",
			mw_detector_name(detector), !status->lacks[detector]);
}

static void print_of_sockets(FILE *out, const struct mw_channels *channels, const char *name,
			     const char *help, enum mw_metric metric)
{
	struct mw_metrics metrics;

	begin(out, name, help);
	for (unsigned int socket = 0; socket < MW_MAX_SOCKETS; socket++) {
		mw_dram_sum_metrics(&channels->sockets[socket].latest, channels->peaks[socket],
				    &metrics);
		if (isfinite(metrics.of[metric]))
			fprintf(out, "memwatch_%s{socket=\"%u\"} %.4f\n", name, socket,
				metrics.of[metric]);
	}
}

static void print_of_channels(FILE *out, const struct mw_channels *channels, const char *name,
			      const char *help, enum mw_dram_command command)
{
	begin(out, name, help);
	mw_vec_for_each(channel, &channels->list)
		if (channel->populated)
			fprintf(out, "memwatch_%s{socket=\"%u\",channel=\"%s\"} %.0f\n", name,
				channel->socket, channel->name,
				channel->total.counts[command] * MW_LINE_SIZE);
}

static void print_controllers(FILE *out, const struct mw_channels *channels)
{
	print_of_channels(out, channels, "dram_read_bytes_total", "Read from a channel.",
			  MW_DRAM_READ);
	print_of_channels(out, channels, "dram_written_bytes_total", "Written to a channel.",
			  MW_DRAM_WRITE);
	print_of_sockets(out, channels, "dram_utilisation_ratio",
			 "Bandwidth over the calibrated peak.", MW_UTILISATION);
	print_of_sockets(out, channels, "dram_channel_skew", "The busiest channel over the mean.",
			 MW_CHANNEL_SKEW);
	print_of_sockets(out, channels, "dram_row_hit_ratio", "Accesses that found their row open.",
			 MW_ROW_HIT_RATIO);
	print_of_sockets(out, channels, "dram_row_empty_ratio", "Accesses that found no row open.",
			 MW_ROW_EMPTY_RATIO);
	print_of_sockets(out, channels, "dram_row_conflict_ratio",
			 "Accesses that found another row open.", MW_ROW_CONFLICT_RATIO);
}

char *metrics_render(const struct status *status)
{
	const struct totals *totals = &status->watches->totals;
	uint64_t open[MW_NR_KINDS];
	size_t size;
	char *text;
	FILE *out = mw_must(open_memstream(&text, &size));

	print_one(out, "build_info", "The version of memwatchd.", "{version=\"" MW_VERSION "\"}",
		  1);
	print_detectors(out, status);
	print_one(out, "paused", "Whether the counters have been handed to another tool.", "",
		  status->watches->paused);
	print_one(out, "scan_failing", "Whether the scan should be running and cannot.", "",
		  status->scan->problem != NULL);
	print_one(out, "watches", "Processes and cgroups that have been attached to.", "",
		  (double)status->watches->attached.count);
	print_one(out, "samples_total", "Samples read.", "", (double)totals->nr_samples);
	print_one(out, "samples_lost_total", "Records that a full ring dropped.", "",
		  (double)totals->nr_lost);
	print_one(out, "breakpoint_hits_total", "Breakpoint hits taken in watched programs.", "",
		  (double)totals->nr_hits);
	print_one(out, "cpu_seconds_total", "CPU time of memwatchd and its children.", "",
		  (double)mw_used_with_children_ns() / NSEC_PER_SEC);
	ledgers_count(status->ledgers, open);
	print_by_kind(out, "findings", "Open findings.", open);
	print_by_kind(out, "findings_opened_total", "Findings that have been opened.",
		      status->ledgers->nr_opened);
	print_workloads(out, status);
	print_accounts(out, status);
	print_controllers(out, mw_controllers_are_open(&status->machine->controllers) ?
				       &status->machine->channels :
				       &(struct mw_channels){});
	fclose(out);
	return text;
}
