// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "memwatch.h"
#include "source/bpf/samplers.h"
#include "source/live/sampling.h"
#include "source/perf/rivals.h"

/* Reading an event's times may interrupt its CPU, so each reading is followed by a rest of this much a call. */
#define TIMING_REST_NS (10 * NSEC_PER_MSEC)

/* The best comes first. */
static const struct mw_transport_ops *const transports[] = { &mw_module_transport,
							     &mw_bpf_transport,
							     &mw_perf_transport };

static unsigned int hardware_rate(const struct mw_sampling *sampling)
{
	unsigned int rate = mw_budget_hardware_rate(sampling->feed->budget,
						    max(sampling->pmu.cpus[0].nr_events, 1));
	unsigned int allowed = mw_perf_max_sample_rate();

	return max(min(rate, allowed), 1);
}

static int try_transports(struct mw_sampling *sampling, unsigned int rate, struct mw_error *why)
{
	const struct mw_live_options *options = &sampling->feed->options;
	enum mw_transport wanted = options->transport;
	int err = mw_fail(why, -ENODEV, "%s is no transport for running programs",
			  mw_transport_name(wanted));

	for (size_t i = 0; err && i < ARRAY_SIZE(transports); i++) {
		bool is_barred = transports[i] == &mw_module_transport && options->spares_module;

		if (wanted == transports[i]->id || (wanted == MW_TRANSPORT_AUTO && !is_barred))
			err = transports[i]->open(sampling, rate, why);
		sampling->transport = err ? NULL : transports[i];
	}
	return err;
}

static int try_hardware(struct mw_sampling *sampling, struct mw_error *why)
{
	bool may_share = mw_sampling_may_use_bpf(&sampling->feed->options);
	int err;

	mw_rivals_avoid(&sampling->pmu, may_share ? mw_samplers_pmu() : NULL);
	err = try_transports(sampling, hardware_rate(sampling), why);
	sampling->has_plain_stores = !err && sampling->pmu.uses_spare;
	if (!err)
		sampling->coverage =
			mw_zalloc(sampling->pmu.nr_cpu_ids * sizeof(*sampling->coverage));
	return err;
}

bool mw_sampling_may_use_bpf(const struct mw_live_options *options)
{
	if (options->transport != MW_TRANSPORT_AUTO)
		return options->transport == MW_TRANSPORT_BPF;
	return options->spares_module || access(MEMWATCH_DEVICE, R_OK);
}

int mw_sampling_open(struct mw_sampling *sampling, struct mw_feed *feed, bool whole_cpus,
		     struct mw_error *error)
{
	enum mw_sampler wanted = feed->options.sampler;
	struct mw_pmu *pmu = &sampling->pmu;
	struct mw_error why;
	int err = -ENODEV;

	sampling->feed = feed;
	sampling->counted_ns = sampling->bystanders_ns = 0;
	sampling->follower = (struct mw_follower){ whole_cpus, feed->options.max_descriptors,
						   &feed->rings, &feed->topology };
	mw_pmu_init(pmu, MW_SYSFS_PMUS, feed->topology.nr_cpu_ids, feed->topology.sockets, &why);
	if (wanted == MW_SAMPLER_AUTO && mw_rivals_hold_ibs(pmu)) {
		sampling->is_ibs_held = true;
		wanted = MW_SAMPLER_TIMER;
	}

	if (pmu->sampler != MW_SAMPLER_TIMER &&
	    (wanted == MW_SAMPLER_AUTO || wanted == pmu->sampler))
		err = try_hardware(sampling, &why);
	else if (pmu->sampler != MW_SAMPLER_TIMER)
		mw_fail(&why, err, "this CPU has %s instead; leave out --sampler",
			mw_sampler_name(pmu->sampler));

	if (err && (wanted == MW_SAMPLER_AUTO || wanted == MW_SAMPLER_TIMER)) {
		mw_pmu_uninit(pmu);
		wanted = MW_SAMPLER_TIMER;
		err = try_transports(sampling, 0, &why);
	}
	return err ? mw_fail(error, err, "cannot sample with %s: %s", mw_sampler_name(wanted),
			     why.text) :
		     0;
}

int mw_sampling_follow(struct mw_sampling *sampling, pid_t pid)
{
	return sampling->transport->follow ? sampling->transport->follow(sampling, pid) : 0;
}

int mw_sampling_follow_thread(struct mw_sampling *sampling, pid_t tid, bool from_exec)
{
	const struct mw_transport_ops *transport = sampling->transport;

	return transport->follow_thread ? transport->follow_thread(sampling, tid, from_exec) : 0;
}

int mw_sampling_start(struct mw_sampling *sampling)
{
	return sampling->transport->start ? sampling->transport->start(sampling) : 0;
}

bool mw_sampling_drain(struct mw_sampling *sampling)
{
	const struct mw_transport_ops *transport = sampling->transport;
	struct mw_feed *feed = sampling->feed;
	uint64_t until = mw_now();
	bool filling = transport && transport->collect && transport->collect(sampling);

	filling |= mw_ring_set_drain(&feed->rings, until, &feed->intake);
	/* perf reports a loss only with the next record, and after an exit there is none. */
	feed->records_missing |= filling && sampling->follower.events.count;
	return filling;
}

uint64_t mw_sampling_cpu_ns(const struct mw_sampling *sampling)
{
	return sampling->counted_ns + mw_follower_cpu_ns(&sampling->follower);
}

double mw_sampling_cost(const struct mw_sampling *sampling)
{
	const struct mw_budget *budget = sampling->feed->budget;
	unsigned int nr_events = sampling->pmu.cpus ? sampling->pmu.cpus[0].nr_events : 0;
	double rate = nr_events ? nr_events * hardware_rate(sampling) : 0;

	return (double)budget->sample_ns * (1 / (double)budget->period_ns + rate / NSEC_PER_SEC);
}

static void read_coverage(struct mw_sampling *sampling, unsigned int cpu)
{
	struct mw_cpu_coverage *coverage = &sampling->coverage[cpu];
	struct mw_perf_times times[MW_NR_EVENT_ROLES] = {};
	unsigned int nr_calls;

	coverage->read_at = mw_now();
	nr_calls = sampling->transport->time_events(sampling, cpu, times);
	mw_coverage_update(coverage, times);
	coverage->due_at =
		coverage->read_at + mw_coverage_rest(coverage, nr_calls * TIMING_REST_NS);
	mw_starvation_add(&sampling->starvation, coverage, coverage->unread_ns);
	coverage->unread_ns = 0;
}

/* Samples prompt the readings, so a CPU that the target does not use is left alone. */
void mw_sampling_account_for_counters(struct mw_sampling *sampling, struct mw_record *record)
{
	struct mw_sample *sample = &record->sample;
	struct mw_cpu_coverage *coverage;

	if (!sampling->coverage || sample->cpu >= sampling->pmu.nr_cpu_ids)
		return;
	coverage = &sampling->coverage[sample->cpu];
	if (record->time > coverage->read_at && mw_now() >= coverage->due_at)
		read_coverage(sampling, sample->cpu);
	if (mw_sample_is_hardware(sample))
		mw_coverage_correct(coverage, sample);
	else if (sample->role == MW_EVENT_TIMER && record->time > coverage->read_at)
		coverage->unread_ns += sample->period;
	else if (sample->role == MW_EVENT_TIMER)
		mw_starvation_add(&sampling->starvation, coverage, sample->period);
}

void mw_sampling_stop(struct mw_sampling *sampling)
{
	/* This reading stands for all samples that are still to come, since the events may then be gone. */
	for (unsigned int cpu = 0; sampling->coverage && cpu < sampling->pmu.nr_cpu_ids; cpu++) {
		read_coverage(sampling, cpu);
		sampling->coverage[cpu].read_at = UINT64_MAX;
	}
	if (sampling->transport && sampling->transport->stop)
		sampling->transport->stop(sampling);
}

void mw_sampling_close(struct mw_sampling *sampling)
{
	if (sampling->transport && sampling->transport->close)
		sampling->transport->close(sampling);
	sampling->transport = NULL;
	free(sampling->coverage);
	sampling->coverage = NULL;
	mw_follower_uninit(&sampling->follower);
	mw_pmu_uninit(&sampling->pmu);
}

unsigned int mw_sampling_roles(const struct mw_sampling *sampling, unsigned int cpu)
{
	unsigned int roles = 0;

	for (enum mw_event_role role = MW_EVENT_LOADS; role < MW_NR_EVENT_ROLES; role++)
		roles |= (unsigned int)mw_pmu_has_event(&sampling->pmu, cpu, role) << role;
	return roles;
}

void mw_sampling_health(const struct mw_sampling *sampling, struct mw_health *health)
{
	if (sampling->is_ibs_held)
		mw_health_warn(
			health,
			"another profiler holds the IBS counter, so only the timer samples; stop it, or run memwatchctl pause");
	if (sampling->has_plain_stores)
		mw_health_warn(
			health,
			"another profiler holds counter 0, so sampled stores have no latency or HITM; stop it, or run memwatchctl pause");
	mw_starvation_health(&sampling->starvation, health);
	if (sampling->nr_failed)
		mw_health_warn(health, "%u events could not be created on CPUs that came online",
			       sampling->nr_failed);
	if (sampling->error)
		mw_health_warn(health,
			       "a CPU that the target used could not be sampled for a time: %s",
			       strerror(-sampling->error));
	if (sampling->nr_throttles)
		mw_health_warn(health,
			       "the kernel throttled sampling %" PRIu64
			       " times; lower --budget, or raise kernel.perf_event_max_sample_rate",
			       sampling->nr_throttles);
}
