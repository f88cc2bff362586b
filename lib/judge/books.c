// SPDX-License-Identifier: GPL-2.0-only
#include "judge/books.h"

/* Half of it is still enough to judge by. An idle process would otherwise be left with mere noise. */
#define MIN_SAMPLES_TO_AGE (4 * MW_MIN_SAMPLES)

static void add_decoding(struct mw_sample_totals *totals, enum mw_decoding decoding,
			 bool is_unshared, uint64_t period_ns)
{
	totals->nr_samples++;
	totals->nr_unreadable += decoding == MW_DECODED_UNREADABLE;
	totals->unshared_ns += is_unshared ? period_ns : 0;
	if (decoding == MW_DECODED_UNREADABLE || decoding == MW_DECODED_UNRECOVERABLE ||
	    decoding == MW_DECODED_AMBIGUOUS)
		totals->addressless_ns += period_ns;
	else
		totals->examined_ns += period_ns;
}

void mw_books_add_decoding(struct mw_books *books, struct mw_process *process,
			   enum mw_decoding decoding, bool is_unshared, uint64_t period_ns)
{
	add_decoding(&process->totals, decoding, is_unshared, period_ns);
	add_decoding(&books->totals, decoding, is_unshared, period_ns);
	books->round_ns += period_ns;
}

void mw_books_add_kernel_spin(struct mw_books *books, struct mw_process *process,
			      uint64_t period_ns)
{
	process->totals.kernel_spin_ns += period_ns;
	books->totals.kernel_spin_ns += period_ns;
}

/* A process may have run before it was watched, so its first reading only sets the start. */
void mw_books_add_modes(struct mw_books *books, struct mw_process *process, struct mw_modes reading)
{
	struct mw_modes *totals[] = { &process->totals.modes, &books->totals.modes };
	struct mw_modes before = process->modes;

	process->modes = reading;
	for (size_t i = 0; (before.user_ns || before.kernel_ns) && i < ARRAY_SIZE(totals); i++) {
		totals[i]->user_ns += mw_since(reading.user_ns, before.user_ns);
		totals[i]->kernel_ns += mw_since(reading.kernel_ns, before.kernel_ns);
	}
}

static void add_turn(const struct mw_model *model, struct mw_turns *turns,
		     const struct mw_turn *turn)
{
	mw_turns_add(turns, turn,
		     turn->tid == turns->last.tid || mw_model_thread(model, turns->last.tid));
}

void mw_books_add_turn(struct mw_grounds *grounds, struct mw_process *process,
		       const struct mw_record *record)
{
	const struct mw_sample *sample = &record->sample;
	const struct mw_model *model = &grounds->source->model;
	struct mw_books *books = &grounds->books;
	struct mw_turn turn = { record->tid,
				sample->cpu,
				mw_core_of(grounds->setup.topology, sample->cpu),
				record->time,
				sample->role == MW_EVENT_TIMER ? sample->period : 0,
				sample->thinning };

	/* Where there is a timer, its samples alone tell, since they are even in time. */
	if (sample->cpu == MW_CPU_UNKNOWN || (mw_has_timer(grounds) && !turn.period_ns))
		return;
	books->nr_confined = mw_since(books->nr_confined, process->turns.nr_confined);
	add_turn(model, &process->turns, &turn);
	books->nr_confined += process->turns.nr_confined;
	if (turn.period_ns)
		add_turn(model, &books->turns, &turn);
	if (process->maps_shared_data)
		add_turn(model, &books->turns_of_sharers, &turn);
}

void mw_books_set_affinity(struct mw_books *books, struct mw_process *process, bool bound)
{
	books->nr_confined = mw_since(books->nr_confined, process->turns.nr_confined);
	mw_turns_bind(&process->turns, bound);
	books->nr_confined += process->turns.nr_confined;
}

static void age_turns(struct mw_turns *turns)
{
	if (turns->nr_samples >= MIN_SAMPLES_TO_AGE)
		mw_turns_age(turns);
}

static void age_times(struct mw_sample_totals *totals, uint64_t period_ns)
{
	if (totals->cpu_ns < MIN_SAMPLES_TO_AGE * period_ns)
		return;
	totals->cpu_ns /= 2;
	totals->examined_ns /= 2;
	totals->addressless_ns /= 2;
	totals->unshared_ns /= 2;
	totals->kernel_spin_ns /= 2;
	totals->modes.user_ns /= 2;
	totals->modes.kernel_ns /= 2;
}

void mw_books_age(struct mw_grounds *grounds)
{
	struct mw_process *process;

	mw_table_for_each(process, &grounds->source->model.processes) {
		process->cpu_ns = process->sampled_ns = 0;
		age_times(&process->totals, grounds->setup.period_ns);
		age_turns(&process->turns);
	}
	age_turns(&grounds->books.turns_of_sharers);
	grounds->books.round_ns = 0;
}
