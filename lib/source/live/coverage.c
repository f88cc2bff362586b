// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "base/clock.h"
#include "source/live/coverage.h"

/* The kernel changes turns every 1 to 10 ms, and a dozen events may be waiting. */
#define MIN_SCALED_NS (20 * NSEC_PER_MSEC)
#define MIN_STARVED_NS (100 * NSEC_PER_MSEC)
/* The module asks for a lost counter again each second. What samples would say of a longer time is a guess. */
#define MAX_OWED_NS (2 * NSEC_PER_SEC)

#define NOTABLE_SHARE 0.05
#define GAP_SHARE 0.5

static const char *const sampled_things[MW_NR_EVENT_ROLES] = {
	[MW_EVENT_LOADS] = "loads",
	[MW_EVENT_STORES] = "stores",
	[MW_EVENT_LOCAL_HITM] = "local HITM",
	[MW_EVENT_REMOTE_HITM] = "remote HITM",
	[MW_EVENT_IBS] = "IBS",
};

/* The flags of sampled loads count HITM while its own event cannot, so that time is not to be made up for. */
static bool has_stand_in(const struct mw_cpu_coverage *cpu, enum mw_event_role role)
{
	return (role == MW_EVENT_LOCAL_HITM || role == MW_EVENT_REMOTE_HITM) &&
	       !(cpu->starved_roles >> MW_EVENT_LOADS & 1);
}

/* At most by doubling the samples' weight, so that no brief phase of the program stands for a long time. */
static void make_up(struct mw_event_coverage *event)
{
	uint64_t repaid_ns = min(event->owed_ns, event->pending.enabled_ns);

	event->owed_ns -= repaid_ns;
	event->extra += (double)repaid_ns /
			(double)min(event->pending.running_ns, event->pending.enabled_ns);
}

static void judge(struct mw_cpu_coverage *cpu, enum mw_event_role role)
{
	struct mw_event_coverage *event = &cpu->events[role];
	uint64_t enabled_ns = event->pending.enabled_ns;
	double scale = mw_perf_scale(enabled_ns, event->pending.running_ns);
	bool is_starved = isnan(scale);
	bool is_long = enabled_ns >= (is_starved ? MIN_STARVED_NS : MIN_SCALED_NS);

	/* At the start a short interval is the best that there is. */
	if (!enabled_ns || (event->is_judged && !is_long))
		return;
	if (is_starved)
		cpu->starved_roles |= 1U << role;
	else
		cpu->starved_roles &= ~(1U << role);
	event->extra = is_starved ? 0 : max(scale - 1, 0.0);
	if (!is_long)
		return;

	if (!is_starved)
		make_up(event);
	event->pending = (struct mw_perf_times){};
	event->is_judged = true;
}

void mw_coverage_update(struct mw_cpu_coverage *cpu,
			const struct mw_perf_times times[MW_NR_EVENT_ROLES])
{
	for (enum mw_event_role role = MW_EVENT_LOADS; role < MW_NR_EVENT_ROLES; role++) {
		cpu->events[role].pending.enabled_ns += times[role].enabled_ns;
		cpu->events[role].pending.running_ns += times[role].running_ns;
		judge(cpu, role);
	}
}

void mw_coverage_correct(const struct mw_cpu_coverage *cpu, struct mw_sample *sample)
{
	sample->period +=
		(uint64_t)llround(cpu->events[sample->role].extra * (double)sample->period);
	sample->absent_roles |= cpu->starved_roles;
}

uint64_t mw_coverage_rest(const struct mw_cpu_coverage *cpu, uint64_t wanted_ns)
{
	for (enum mw_event_role role = MW_EVENT_LOADS; role < MW_NR_EVENT_ROLES; role++)
		if (cpu->events[role].pending.enabled_ns && !cpu->events[role].is_judged)
			return min(wanted_ns, MIN_SCALED_NS);
	return wanted_ns;
}

void mw_starvation_add(struct mw_starvation *starvation, struct mw_cpu_coverage *cpu,
		       uint64_t period_ns)
{
	starvation->sampled_ns += period_ns;
	for (enum mw_event_role role = MW_EVENT_LOADS; role < MW_NR_EVENT_ROLES; role++) {
		struct mw_event_coverage *event = &cpu->events[role];

		if (!(cpu->starved_roles >> role & 1))
			continue;
		starvation->starved_ns[role] += period_ns;
		if (!has_stand_in(cpu, role))
			event->owed_ns = min(event->owed_ns + period_ns, MAX_OWED_NS);
	}
}

void mw_starvation_health(const struct mw_starvation *starvation, struct mw_health *health)
{
	for (enum mw_event_role role = MW_EVENT_LOADS; role < MW_NR_EVENT_ROLES; role++) {
		double share = (double)starvation->starved_ns[role] /
			       (double)max(starvation->sampled_ns, 1);

		if (share < NOTABLE_SHARE)
			continue;
		mw_health_warn(
			health,
			"the sampling of %s went without a counter for %.0f%% of the time; stop other profilers, run memwatchctl pause, or use --sampler timer",
			sampled_things[role], 100 * share);
		if (share >= GAP_SHARE && !health->gap)
			health->gap = mw_strdup(health->warnings.items[health->warnings.count - 1]);
	}
}
