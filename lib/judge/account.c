// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "judge/account.h"

/* A part of the target that is known to be able to hide a problem matters from this share on. */
#define NOTABLE_ONE_IN 20
/* A lock costs several times its spinning. With little time in the kernel, a few samples there are chance. */
#define NOTABLE_KERNEL_SPINS 0.02
#define NOTABLE_KERNEL_SHARE 0.1
/* A few dozen of the kernel's ticks. */
#define MIN_TICKED_NS (100 * NSEC_PER_MSEC)

const struct mw_sample_totals *mw_totals_of(const struct mw_grounds *grounds,
					    const struct mw_process *process)
{
	return process ? &process->totals : &grounds->books.totals;
}

static uint64_t cpu_time_of(const struct mw_grounds *grounds, const struct mw_health *health,
			    const struct mw_process *process)
{
	const struct mw_sample_totals *totals = mw_totals_of(grounds, process);
	uint64_t clocked_ns = process ? totals->cpu_ns : health->all_cpu_ns;

	return max(clocked_ns, totals->examined_ns + totals->addressless_ns);
}

/* By the wall clock, since processes that came and went during a pause have left no CPU time. */
static double paused_share(const struct mw_health *health)
{
	return (double)health->paused_ns / (double)max(health->duration_ns, 1);
}

static double not_examined(const struct mw_grounds *grounds, const struct mw_health *health,
			   const struct mw_process *process)
{
	const struct mw_sample_totals *totals = mw_totals_of(grounds, process);
	uint64_t cpu_ns = cpu_time_of(grounds, health, process);
	double missed = 1 - (double)totals->examined_ns / (double)max(cpu_ns, 1);

	/* The share is rough until the target has run for as long as a verdict takes. */
	if (!mw_has_timer(grounds) || (totals->nr_samples < MW_MIN_SAMPLES &&
				       cpu_ns < 2 * MW_MIN_SAMPLES * grounds->setup.period_ns))
		return NAN;
	return process ? missed : max(missed, paused_share(health));
}

double mw_kernel_share(const struct mw_sample_totals *totals)
{
	uint64_t ticked_ns = totals->modes.user_ns + totals->modes.kernel_ns;

	return ticked_ns < MIN_TICKED_NS ? NAN :
					   (double)totals->modes.kernel_ns / (double)ticked_ns;
}

static double parallelism(const struct mw_grounds *grounds, const struct mw_health *health,
			  const struct mw_process *process)
{
	const struct mw_turns *turns = process ? &process->turns : &grounds->books.turns;
	uint64_t nr_threads =
		process ? process->nr_threads : grounds->source->model.nr_threads_seen;
	/* Samples miss the time in the kernel, which the clocks have. */
	double by_clocks =
		process ? 0 : (double)health->cpu_ns / (double)max(health->duration_ns, 1);
	double most = (double)max(min(nr_threads, grounds->setup.topology->nr_cpus), 1);

	if (turns->nr_samples < MW_MIN_SAMPLES && by_clocks < 1)
		return NAN;
	return min(max(turns->nr_samples < MW_MIN_SAMPLES ? 1 : mw_turns_parallelism(turns),
		       by_clocks),
		   most);
}

/* Takes as much of @share out of what is @left as there is. */
static double take(double *left, double share)
{
	share = min(max(share, 0.0), *left);
	*left -= share;
	return share;
}

struct mw_account mw_account_of(const struct mw_grounds *grounds, const struct mw_health *health,
				const struct mw_process *process, const struct mw_claims *claims)
{
	const struct mw_sample_totals *totals = mw_totals_of(grounds, process);
	double sampled_ns = (double)max(totals->examined_ns + totals->addressless_ns, 1);
	struct mw_account account = MW_NO_ACCOUNT;
	double left = 1, per_ns, missed = not_examined(grounds, health, process);

	if (isnan(missed))
		return account;
	/* The claims are of this round, and the totals reach further back. */
	per_ns = (1 - missed) * sampled_ns / (double)max(totals->examined_ns, 1) /
		 (double)max(process ? process->sampled_ns : grounds->books.round_ns, 1);
	account.not_examined = take(&left, missed);
	account.findings = take(&left, per_ns * claims->found_ns);
	account.undecided = take(&left, per_ns * claims->undecided_ns);
	account.cleared = take(&left, per_ns * claims->cleared_ns +
					      (1 - missed) * (double)totals->unshared_ns /
						      (double)max(totals->examined_ns, 1));
	account.other = left;
	account.in_kernel = mw_kernel_share(totals);
	account.parallelism = parallelism(grounds, health, process);
	return account;
}

double mw_undecided_limit(const struct mw_grounds *grounds, const struct mw_process *process)
{
	return mw_costly_share(process ? &process->turns : &grounds->books.turns);
}

static char *explain_missed_time(const struct mw_grounds *grounds, const struct mw_health *health,
				 const struct mw_process *process)
{
	const struct mw_sample_totals *totals = mw_totals_of(grounds, process);
	const char *where = "in the kernel, or in threads that ended before their first sample";
	double share = not_examined(grounds, health, process);
	double missed_ns = share * (double)cpu_time_of(grounds, health, process);

	if (!(share >= MW_MAX_NOT_EXAMINED))
		return NULL;
	if (!process &&
	    (2 * paused_share(health) >= share || 2 * (double)health->paused_cpu_ns >= missed_ns))
		where = "while watching was paused";
	else if (2 * (double)totals->addressless_ns >= missed_ns)
		where = grounds->setup.sees_kernel && 2 * mw_kernel_share(totals) >= share ?
				"in the kernel with interrupts off, or where the data address could not be worked out" :
				"at instructions whose data address could not be worked out";
	else if (!grounds->setup.sees_kernel && 2 * mw_kernel_share(totals) >= share)
		where = "in the kernel";
	return mw_format("%.0f%% of the CPU time was not examined, most of it spent %s",
			 100 * share, where);
}

static char *explain_missed_latency(const struct mw_sample_totals *totals)
{
	if (totals->addressless_ns < max(totals->examined_ns, 1))
		return NULL;
	return mw_format(
		"%.0f%% of the load latency was not examined, since it has no address or no process",
		100 * (double)totals->addressless_ns /
			(double)(totals->addressless_ns + totals->examined_ns));
}

char *mw_explain_missed(const struct mw_grounds *grounds, const struct mw_health *health,
			const struct mw_process *process)
{
	if (health->gap)
		return mw_strdup(health->gap);
	if (!process && health->unwatched_ns &&
	    NOTABLE_ONE_IN * health->unwatched_ns >= cpu_time_of(grounds, health, NULL))
		return mw_strdup(health->unwatched);
	return mw_has_timer(grounds) ? explain_missed_time(grounds, health, process) :
				       explain_missed_latency(&grounds->books.totals);
}

bool mw_hardly_ran_together(const struct mw_grounds *grounds, const struct mw_process *process)
{
	uint64_t nr_of_sharers = grounds->books.turns_of_sharers.nr_confined;
	uint64_t nr_confined = grounds->books.nr_confined + nr_of_sharers;
	uint64_t nr_samples = mw_has_timer(grounds) ? grounds->books.turns.nr_samples :
						      grounds->counts.nr_samples;

	if (process)
		return process->turns.nr_confined || (process->maps_shared_data && nr_of_sharers);
	return nr_confined && NOTABLE_ONE_IN * nr_confined >= nr_samples;
}

char *mw_explain_kernel_spins(const struct mw_grounds *grounds, const struct mw_health *health,
			      const struct mw_process *process)
{
	const struct mw_sample_totals *totals = mw_totals_of(grounds, process);
	double share = (double)totals->kernel_spin_ns /
		       (double)max(cpu_time_of(grounds, health, process), 1);

	if (share < NOTABLE_KERNEL_SPINS || !(mw_kernel_share(totals) >= NOTABLE_KERNEL_SHARE))
		return NULL;
	return mw_format(
		"threads spin in the kernel for %.0f%% of the CPU time, as they do for a contended lock, and no such lock was found",
		100 * share);
}

char *mw_explain_unreadable(const struct mw_grounds *grounds)
{
	int err = mw_decoder_error(grounds->decoder);

	if (err == -ENOEXEC)
		return mw_strdup("only 64-bit programs can be decoded");
	if (err == -EMFILE)
		return mw_format("%s (EMFILE); raise the limit with ulimit -n", strerror(-err));
	if (err == -EACCES || err == -EPERM)
		return mw_format("%s; use sudo, or get CAP_SYS_PTRACE", strerror(-err));
	return mw_strdup("it was unmapped, or its process ended, before it could be read");
}

static const char *explain_few_samples(const struct mw_grounds *grounds,
				       const struct mw_health *health,
				       const struct mw_process *process)
{
	const struct mw_sample_totals *totals = mw_totals_of(grounds, process);

	if (cpu_time_of(grounds, health, process) <
	    MW_MIN_SAMPLES * grounds->setup.period_ns * 5 / 4)
		return "the target ran too briefly, or was idle or stopped, so watch it for longer and under load";
	if (health->duty > 0 && health->duty < 1)
		return "the target switches threads so often that sampling was cut back, so watch it for longer or raise --budget";
	if (mw_kernel_share(totals) * NOTABLE_ONE_IN >= 1)
		return "much of the target's time was spent in the kernel, so watch it for longer";
	return "much of the target's CPU time gave no samples, as in the kernel and in brief threads, so watch it for longer";
}

void mw_assess_samples(const struct mw_grounds *grounds, const struct mw_health *health,
		       const struct mw_process *process, struct mw_assessment *assessment)
{
	const struct mw_sample_totals *totals = mw_totals_of(grounds, process);

	if (!assessment->lack && 2 * totals->nr_unreadable > totals->nr_samples) {
		char *why = mw_explain_unreadable(grounds);

		assessment->lack = mw_format("the target's code cannot be read: %s", why);
		free(why);
	}
	if (mw_has_timer(grounds) && totals->nr_samples < MW_MIN_SAMPLES)
		assessment->too_few =
			mw_format("%" PRIu64 " samples of the %d needed; %s", totals->nr_samples,
				  MW_MIN_SAMPLES, explain_few_samples(grounds, health, process));
	else if (!mw_has_timer(grounds) && grounds->counts.nr_hardware < MW_MIN_SAMPLES)
		assessment->too_few =
			mw_format("%" PRIu64 " memory samples of the %d needed; record for longer",
				  grounds->counts.nr_hardware, MW_MIN_SAMPLES);
}
