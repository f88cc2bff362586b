// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>

#include "base/clock.h"
#include "base/line.h"
#include "source/bpf/samplers.h"

#define ADJUST_INTERVAL_NS (40 * NSEC_PER_MSEC)

/**
 * struct samplers - the set
 * @by_slot: the same @recipients
 * @totals: by CPU, as the filter had them at @adjusted_at
 * @needs_adjusting: a target has been found on a CPU that does not sample for it
 */
struct samplers {
	struct mw_filter *filter;
	struct mw_ring_set rings;
	MW_DECLARE_VEC(struct mw_recipient *) recipients;
	struct mw_recipient *by_slot[MW_MAX_RECIPIENTS];
	struct mw_bpf_cpu *totals;
	uint64_t adjusted_at;
	bool needs_adjusting;
	unsigned int nr_cpus;
	struct mw_sampled_cpu cpus[];
};

static struct samplers *set;

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument. */
#define for_each_sampled_cpu(cpu) \
	for (struct mw_sampled_cpu *cpu = set->cpus; cpu < set->cpus + set->nr_cpus; cpu++)
/* NOLINTEND(bugprone-macro-parentheses) */

static void hand_out(const struct mw_sampled_cpu *cpu, const struct mw_audience *audience,
		     const struct mw_message *message)
{
	for (unsigned int word = 0; word < MW_AUDIENCE_WORDS; word++) {
		mw_for_each_bit(bit, audience->words[word]) {
			struct mw_recipient *recipient =
				set->by_slot[64 * word + (unsigned int)bit];

			/* An older message was meant for the slot's last owner. */
			if (recipient && message->record.time >= recipient->joined_at)
				set->needs_adjusting |= mw_recipient_take(recipient, cpu, message);
		}
	}
}

/* Each message goes to its recipients' queues, so the set's own stream stays empty. */
static bool take_next(struct mw_ring *ring, struct mw_record *record)
{
	struct mw_sampled_cpu *cpu = container_of(ring, struct mw_sampled_cpu, perf.ring);
	struct mw_audience audience;
	struct mw_message message;

	if (!mw_message_parse(&message, &audience, &cpu->perf.layout, mw_perf_ring_next(ring)))
		return false;
	hand_out(cpu, &audience, &message);
	free(message.text);
	return false;
}

static int open_ring(struct mw_sampled_cpu *cpu)
{
	static const struct mw_ring_format format = { mw_perf_ring_time, take_next };
	int err = mw_cpu_open_ring(cpu, set->filter, &set->rings);

	if (!err)
		cpu->perf.ring.format = &format;
	return err;
}

static void close_set(void)
{
	for_each_sampled_cpu(cpu)
		mw_cpu_close(cpu);
	mw_filter_free(set->filter);
	mw_vec_free(&set->recipients);
	free(set->totals);
	free(set);
	set = NULL;
}

static int open_set(struct mw_error *why)
{
	struct mw_filter *filter = mw_filter_new(why);
	unsigned int nr_cpus = filter ? mw_filter_nr_cpus(filter) : 0;

	if (!filter)
		return -ENODEV;
	set = mw_zalloc(sizeof(*set) + nr_cpus * sizeof(*set->cpus));
	set->filter = filter;
	set->nr_cpus = nr_cpus;
	set->totals = mw_zalloc(nr_cpus * sizeof(*set->totals));
	for_each_sampled_cpu(cpu) {
		int err;

		cpu->number = cpu - set->cpus;
		err = open_ring(cpu);
		if (err && err != -ENODEV) {
			close_set();
			return mw_perf_fail(why, err, true);
		}
	}
	return 0;
}

void mw_samplers_open_early(void)
{
	struct mw_error why;

	if (!set)
		open_set(&why);
}

void mw_samplers_close_if_unused(void)
{
	if (set && !set->recipients.count)
		close_set();
}

const struct mw_pmu *mw_samplers_pmu(void)
{
	for (size_t i = 0; set && i < set->recipients.count; i++)
		if (set->recipients.items[i]->demand.rate)
			return set->recipients.items[i]->demand.pmu;
	return NULL;
}

/* The fastest of what the recipients with a target on @cpu want. */
static struct mw_demand demand_on(const struct mw_sampled_cpu *cpu, uint64_t now)
{
	struct mw_demand all = {};

	mw_vec_for_each(entry, &set->recipients) {
		const struct mw_demand *own = &(*entry)->demand;

		if ((*entry)->cpus[cpu->number].wanted_until <= now)
			continue;
		all.period_ns = min(all.period_ns ?: UINT64_MAX, own->period_ns);
		if (own->rate > all.rate) {
			all.rate = own->rate;
			all.pmu = own->pmu;
		}
	}
	return all;
}

/* Nobody knows whose events were lost, so all are told. */
static void settle(struct mw_sampled_cpu *cpu, const struct mw_bpf_cpu *totals, uint64_t now)
{
	const struct mw_bpf_cpu *before = &set->totals[cpu->number];
	struct mw_message loss = {
		MW_BPF_LOSS, { MW_RECORD_LOSS, now, .nr_lost = totals->nr_lost - before->nr_lost }
	};

	mw_vec_for_each(entry, &set->recipients) {
		if ((*entry)->cpus[cpu->number].wanted_until > set->adjusted_at)
			(*entry)->busy_ns += totals->busy_ns - before->busy_ns;
		if (loss.record.nr_lost)
			mw_recipient_take(*entry, cpu, &loss);
	}
	/* The CPU has come online. Events from before it went offline stay dead. */
	if (totals->nr_ringless != before->nr_ringless) {
		mw_cpu_close(cpu);
		open_ring(cpu);
	}
}

static void adjust(uint64_t now)
{
	struct mw_bpf_cpu *totals = mw_zalloc(set->nr_cpus * sizeof(*totals));

	if (!mw_filter_read_cpus(set->filter, totals)) {
		for_each_sampled_cpu(cpu) {
			settle(cpu, &totals[cpu->number], now);
			set->totals[cpu->number] = totals[cpu->number];
		}
	}
	free(totals);

	for_each_sampled_cpu(cpu) {
		struct mw_demand demand = demand_on(cpu, now);
		int err = cpu->perf.ring.mapping ? mw_cpu_meet(cpu, set->filter, &demand) : 0;

		if (err && err != -ENODEV)
			mw_vec_for_each(entry, &set->recipients)
				if ((*entry)->cpus[cpu->number].wanted_until > now)
					(*entry)->error = err;
	}
	set->adjusted_at = now;
	set->needs_adjusting = false;
}

void mw_samplers_collect(bool at_once)
{
	uint64_t now = mw_now();

	if (mw_ring_set_drain(&set->rings, now, NULL))
		mw_vec_for_each(entry, &set->recipients)
			(*entry)->is_flooded |= (*entry)->head != (*entry)->tail;
	if (at_once || set->needs_adjusting || now - set->adjusted_at >= ADJUST_INTERVAL_NS)
		adjust(now);
}

/* Whether the CPUs take the hardware's events shows only when they are opened. */
static int try_hardware(const struct mw_demand *demand)
{
	struct mw_sampled_cpu first = {}, trial = {};
	int err = 0;

	for_each_sampled_cpu(cpu) {
		/* Keep one open: closing the last frees every CPU's PEBS buffer. */
		struct mw_sampled_cpu *stand_in = first.rate ? &trial : &first;

		if (err || cpu->rate || !cpu->perf.ring.mapping)
			continue;
		stand_in->number = cpu->number;
		err = mw_cpu_meet(stand_in, set->filter,
				  &(struct mw_demand){ 0, demand->rate, demand->pmu });
		mw_cpu_close(&trial);
	}
	mw_cpu_close(&first);
	return err;
}

struct mw_recipient *mw_samplers_join(struct mw_ring_set *rings, const struct mw_demand *demand,
				      bool is_unprivileged, struct mw_error *why)
{
	struct mw_recipient *recipient;
	int slot;

	if (!set && open_set(why))
		return NULL;
	slot = demand->rate ? try_hardware(demand) : 0;
	slot = slot ?: mw_filter_take_slot(set->filter, is_unprivileged);
	if (slot < 0) {
		mw_perf_fail(why, slot, true);
		mw_samplers_close_if_unused();
		return NULL;
	}
	recipient = mw_recipient_new(rings, set->nr_cpus);
	recipient->slot = slot;
	recipient->demand = *demand;
	recipient->joined_at = mw_now();
	set->by_slot[slot] = recipient;
	*mw_vec_push(&set->recipients) = recipient;
	return recipient;
}

void mw_samplers_leave(struct mw_recipient *recipient)
{
	mw_filter_release_slot(set->filter, recipient->slot);
	mw_samplers_collect(true);
	set->by_slot[recipient->slot] = NULL;
	for (size_t i = set->recipients.count; i--;)
		if (set->recipients.items[i] == recipient)
			mw_vec_remove(&set->recipients, i);
	if (set->recipients.count)
		adjust(mw_now());
	else
		close_set();
}

struct mw_filter *mw_samplers_filter(void)
{
	return set->filter;
}

const struct mw_sampled_cpu *mw_samplers_time_events(unsigned int cpu)
{
	mw_cpu_time_events(&set->cpus[cpu]);
	return &set->cpus[cpu];
}
