// SPDX-License-Identifier: GPL-2.0-only
#include "budget/budget.h"

#define SLOW_SAMPLING_PART 0.35
#define MIN_PERIOD_NS (2 * NSEC_PER_MSEC)
#define HARDWARE_PART 0.25
#define MIN_HARDWARE_RATE 10.0
#define MAX_HARDWARE_RATE 2000.0

/* For a target that switches threads often; see mw_budget_pace(). */
#define MAX_TIMER_PART 0.6
#define PACED_TIMER_PART 0.3

#define AMPLE_PART 0.9
/* Upkeep is high at first, while much code is new. If it took all the earnings, no verdict would come. */
#define WARM_UP_NS (10 * NSEC_PER_SEC)
#define UPKEEP_PART 0.5
#define OVERDRAFT_PART 0.3
#define FINISHING_PART 0.2

/* Of the target's CPU time. A scan earns slowly, and must still afford a verdict on a slow machine. */
#define BURST_NS (2 * NSEC_PER_SEC)
#define SHARED_BURST_NS (24 * NSEC_PER_SEC)

struct own_bucket {
	bool is_limited;
	double balance_ns;
};

double mw_budget_burst(const struct mw_budget *budget)
{
	return budget->share * (double)budget->burst_target_ns;
}

void mw_budget_init(struct mw_budget *budget, double share, uint64_t sample_ns, bool is_shared)
{
	uint64_t period_ns = (uint64_t)((double)sample_ns / (share * SLOW_SAMPLING_PART));

	*budget = (struct mw_budget){
		.share = share,
		.sample_ns = sample_ns,
		.is_shared = is_shared,
		.burst_target_ns = is_shared ? SHARED_BURST_NS : BURST_NS,
		.period_ns = max(period_ns, MIN_PERIOD_NS),
	};
	budget->balance_ns = mw_budget_burst(budget);
	mw_budget_pace(budget, 0, budget->period_ns, false);
}

/* The timer fires in the kernel too, where its samples are discarded. */
static double timer_cost(const struct mw_budget *budget, double switching, uint64_t period_ns)
{
	return switching + (double)budget->sample_ns / (double)period_ns;
}

bool mw_budget_affords_switching(const struct mw_budget *budget, double switching)
{
	return timer_cost(budget, switching, budget->period_ns) <= MAX_TIMER_PART * budget->share;
}

double mw_budget_pace(struct mw_budget *budget, double switching, uint64_t period_ns,
		      bool may_pause)
{
	double cost = timer_cost(budget, switching, period_ns);
	double duty = may_pause ? min(PACED_TIMER_PART * budget->share / cost, 1.0) : 1;

	budget->running_share = duty * cost;
	/* Whatever happens, something must be left for verdicts. */
	budget->paid_share = min(duty * cost, MAX_TIMER_PART * budget->share);
	return duty;
}

void mw_budget_set_aside(struct mw_budget *budget, double aftermath)
{
	budget->paid_share += min(aftermath, MW_AFTERMATH_PART * budget->share);
}

unsigned int mw_budget_hardware_rate(const struct mw_budget *budget, unsigned int nr_events)
{
	double rate = budget->share * HARDWARE_PART * NSEC_PER_SEC / (double)budget->sample_ns /
		      nr_events;

	return (unsigned int)(rate < MIN_HARDWARE_RATE ? MIN_HARDWARE_RATE :
							 min(rate, MAX_HARDWARE_RATE));
}

void mw_budget_earn(struct mw_budget *budget, uint64_t target_ns)
{
	double advance = (double)mw_since(target_ns, budget->target_ns);
	double income = advance * (budget->share - budget->paid_share);
	double paid = min(budget->owed_ns, (target_ns < WARM_UP_NS ? UPKEEP_PART : 1) * income);

	budget->target_ns = max(budget->target_ns, target_ns);
	budget->spent_ns += advance * budget->running_share;
	budget->owed_ns -= paid;
	budget->balance_ns = min(budget->balance_ns + income - paid, mw_budget_burst(budget));
}

void mw_budget_spend(struct mw_budget *budget, uint64_t ns)
{
	budget->spent_ns += (double)ns;
	budget->balance_ns -= (double)ns;
}

void mw_budget_note(struct mw_budget *budget, uint64_t ns)
{
	budget->noted_ns += (double)ns;
}

void mw_budget_spend_upkeep(struct mw_budget *budget, uint64_t ns)
{
	double most_owed = (1 - AMPLE_PART) * mw_budget_burst(budget);

	budget->spent_ns += (double)ns;
	budget->owed_ns = min(budget->owed_ns + (double)ns, most_owed);
}

bool mw_budget_allows(const struct mw_budget *budget, uint64_t ns)
{
	return budget->balance_ns > (double)ns;
}

bool mw_budget_allows_overdraft(const struct mw_budget *budget)
{
	return budget->balance_ns >
	       (budget->is_shared ? 0 : -OVERDRAFT_PART * mw_budget_burst(budget));
}

bool mw_budget_allows_finishing(const struct mw_budget *budget, double balance_ns)
{
	return budget->balance_ns > min(balance_ns, 0.0) - FINISHING_PART * mw_budget_burst(budget);
}

bool mw_budget_is_ample(const struct mw_budget *budget)
{
	return budget->balance_ns >= AMPLE_PART * mw_budget_burst(budget);
}

bool mw_budget_allows_refining(const struct mw_budget *budget)
{
	return !budget->is_shared || mw_budget_is_ample(budget);
}

static struct own_bucket *bucket_of(struct mw_process *process)
{
	static const char owner;

	return mw_process_note(process, &owner, sizeof(struct own_bucket));
}

void mw_budget_limit(const struct mw_budget *budget, struct mw_process *process)
{
	*bucket_of(process) = (struct own_bucket){ true, mw_budget_burst(budget) };
}

void mw_budget_credit(const struct mw_budget *budget, struct mw_process *process, uint64_t cpu_ns)
{
	struct own_bucket *bucket;

	if (!process || !budget->is_shared)
		return;
	bucket = bucket_of(process);
	bucket->balance_ns += (double)cpu_ns * budget->share * (1 - SLOW_SAMPLING_PART);
	bucket->balance_ns = min(bucket->balance_ns, mw_budget_burst(budget));
}

void mw_budget_charge(struct mw_budget *budget, struct mw_process *process, uint64_t ns)
{
	mw_budget_spend(budget, ns);
	if (process && bucket_of(process)->is_limited)
		bucket_of(process)->balance_ns -= (double)ns;
}

bool mw_budget_covers(struct mw_process *process)
{
	return bucket_of(process)->balance_ns >= 0;
}
