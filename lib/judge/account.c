// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "judge/account.h"

/* Half of it is still enough to judge by. An idle process would otherwise be left with mere noise. */
#define MIN_SAMPLES_TO_AGE (4 * MW_MIN_SAMPLES)
/* A part of the target that is known to be able to hide a problem matters from this share on. */
#define NOTABLE_ONE_IN 20

static void add_decoding(struct mw_sample_totals *totals, enum mw_decoding decoding,
			 uint64_t period_ns)
{
	totals->nr_samples++;
	totals->nr_unreadable += decoding == MW_DECODED_UNREADABLE;
	if (decoding == MW_DECODED_UNREADABLE || decoding == MW_DECODED_UNRECOVERABLE ||
	    decoding == MW_DECODED_AMBIGUOUS)
		totals->addressless_ns += period_ns;
	else
		totals->examined_ns += period_ns;
}

void mw_account_decoding(struct mw_books *books, struct mw_process *process,
			 enum mw_decoding decoding, uint64_t period_ns)
{
	add_decoding(&process->totals, decoding, period_ns);
	add_decoding(&books->totals, decoding, period_ns);
}

static void add_turn(const struct mw_model *model, struct mw_turns *turns, pid_t tid,
		     unsigned int core)
{
	mw_turns_add(turns, tid, core,
		     tid == turns->last_tid || mw_model_thread(model, turns->last_tid));
}

void mw_account_turn(struct mw_grounds *grounds, struct mw_process *process,
		     const struct mw_record *record)
{
	unsigned int core = mw_core_of(grounds->setup.topology, record->sample.cpu);
	struct mw_books *books = &grounds->books;

	if (record->sample.cpu == MW_CPU_UNKNOWN)
		return;
	books->nr_confined = mw_since(books->nr_confined, mw_turns_confined(&process->turns));
	add_turn(&grounds->source->model, &process->turns, record->tid, core);
	books->nr_confined += mw_turns_confined(&process->turns);
	if (process->maps_shared_data)
		add_turn(&grounds->source->model, &books->turns_of_sharers, record->tid, core);
}

void mw_account_affinity(struct mw_books *books, struct mw_process *process, bool bound)
{
	books->nr_confined = mw_since(books->nr_confined, mw_turns_confined(&process->turns));
	process->turns.bound = bound;
	books->nr_confined += mw_turns_confined(&process->turns);
}

static void age_turns(struct mw_turns *turns)
{
	if (turns->nr_samples < MIN_SAMPLES_TO_AGE)
		return;
	turns->nr_samples /= 2;
	turns->nr_changes /= 2;
	turns->nr_apart /= 2;
}

static void age_times(struct mw_sample_totals *totals, uint64_t period_ns)
{
	if (totals->cpu_ns < MIN_SAMPLES_TO_AGE * period_ns)
		return;
	totals->cpu_ns /= 2;
	totals->examined_ns /= 2;
	totals->addressless_ns /= 2;
}

void mw_account_age(struct mw_grounds *grounds)
{
	struct mw_process *process;

	mw_table_for_each(process, &grounds->source->model.processes) {
		process->cpu_ns = process->sampled_ns = 0;
		age_times(&process->totals, grounds->setup.period_ns);
		age_turns(&process->turns);
	}
	age_turns(&grounds->books.turns_of_sharers);
}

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

double mw_not_examined(const struct mw_grounds *grounds, const struct mw_health *health,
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

static char *explain_missed_time(const struct mw_grounds *grounds, const struct mw_health *health,
				 const struct mw_process *process)
{
	const char *where = "in the kernel, or in threads that ended before their first sample";
	double share = mw_not_examined(grounds, health, process);
	double missed_ns = share * (double)cpu_time_of(grounds, health, process);

	if (!(share >= MW_MAX_NOT_EXAMINED))
		return NULL;
	if (!process &&
	    (2 * paused_share(health) >= share || 2 * (double)health->paused_cpu_ns >= missed_ns))
		where = "while watching was paused";
	else if (2 * (double)mw_totals_of(grounds, process)->addressless_ns >= missed_ns)
		where = "at instructions whose data address could not be worked out";
	return mw_format("%.0f%% of the CPU time was not examined, most of it spent %s",
			 100 * share, where);
}

static char *explain_missed_latency(const struct mw_sample_totals *totals)
{
	if (totals->addressless_ns < max(totals->examined_ns, 1))
		return NULL;
	return mw_format(
		"%.0f%% of the load latency was not examined, since it is in the kernel or has no address",
		100 * (double)totals->addressless_ns /
			(double)(totals->addressless_ns + totals->examined_ns));
}

char *mw_explain_missed(const struct mw_grounds *grounds, const struct mw_health *health,
			const struct mw_process *process)
{
	if (!process && health->gap)
		return mw_strdup(health->gap);
	if (!process && health->unwatched_ns &&
	    NOTABLE_ONE_IN * health->unwatched_ns >= cpu_time_of(grounds, health, NULL))
		return mw_strdup(health->unwatched);
	return mw_has_timer(grounds) ? explain_missed_time(grounds, health, process) :
				       explain_missed_latency(&grounds->books.totals);
}

bool mw_kept_to_one_core(const struct mw_grounds *grounds, const struct mw_process *process)
{
	uint64_t nr_of_sharers = mw_turns_confined(&grounds->books.turns_of_sharers);
	uint64_t nr_confined = grounds->books.nr_confined + nr_of_sharers;

	if (process)
		return mw_turns_confined(&process->turns) ||
		       (process->maps_shared_data && nr_of_sharers);
	return nr_confined && NOTABLE_ONE_IN * nr_confined >= grounds->counts.nr_samples;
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

void mw_assess_samples(const struct mw_grounds *grounds, const struct mw_process *process,
		       struct mw_assessment *assessment)
{
	const struct mw_sample_totals *totals = mw_totals_of(grounds, process);

	if (!assessment->lack && 2 * totals->nr_unreadable > totals->nr_samples) {
		char *why = mw_explain_unreadable(grounds);

		assessment->lack = mw_format("the target's code cannot be read: %s", why);
		free(why);
	}
	if (mw_has_timer(grounds) && totals->nr_samples < MW_MIN_SAMPLES)
		assessment->too_few = mw_format(
			"%" PRIu64
			" samples of the %d needed; the target ran too briefly, or was idle or stopped, so watch it for longer and under load",
			totals->nr_samples, MW_MIN_SAMPLES);
	else if (!mw_has_timer(grounds) && grounds->counts.nr_hardware < MW_MIN_SAMPLES)
		assessment->too_few =
			mw_format("%" PRIu64 " memory samples of the %d needed; record for longer",
				  grounds->counts.nr_hardware, MW_MIN_SAMPLES);
}
