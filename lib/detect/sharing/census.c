// SPDX-License-Identifier: GPL-2.0-only
#include "detect/sharing/census.h"

uint64_t full_heat_of(const struct roll *roll, const struct mw_thread *thread)
{
	return min(roll->full_heat, mw_since(roll->now, thread->born_at));
}

/* Costs are shares of the CPU time, so in a process that mostly sleeps a thread needs less to matter. */
static uint64_t yardstick_for(const struct roll *roll, const struct mw_thread *thread)
{
	const struct mw_process *process = thread->process;
	uint64_t heat = max(mw_heat_at(&process->busiest, roll->now),
			    mw_heat_at(&process->heat, roll->now) / max(roll->nr_cpus, 1));

	return min(full_heat_of(roll, thread), process->nr_threads > 1 ? heat : UINT64_MAX);
}

bool thread_is_busy(const struct roll *roll, const struct mw_thread *thread)
{
	uint64_t heat = mw_heat_at(&thread->heat, roll->now);

	return heat && heat * BUSY_ONE_IN >= yardstick_for(roll, thread) &&
	       mw_since(roll->now, thread->active_at) <= IDLE_NS &&
	       thread->process->study != MW_STUDY_NOTHING;
}

bool thread_was_present(const struct mw_window *window, const struct mw_window_thread *thread)
{
	uint64_t length = window->end - window->begin;

	/* The window's length includes the time to set it up, which the absence leaves out. */
	return thread->absent_ns < min(length, window->duration_ns) -
					   min(length, window->duration_ns) / PRESENT_ONE_IN ||
	       mw_since(length, thread->absent_ns) > MW_SHORT_WINDOW_NS;
}

static unsigned int all_words(unsigned int line_size)
{
	return (1U << line_size / MW_BREAKPOINT_MAX_SIZE) - 1;
}

unsigned int census_lacks(const struct census *census, pid_t tid, unsigned int line_size)
{
	return all_words(line_size) & ~(uintptr_t)mw_table_get(&census->watched, tid);
}

static unsigned int words_of(const struct mw_window *window, const struct mw_window_thread *thread)
{
	unsigned int words = 0;

	for (unsigned int i = 0; i < thread->nr_breakpoints; i++)
		words |= 1U << thread->breakpoints[i].address % window->line_size /
				       MW_BREAKPOINT_MAX_SIZE;
	return words;
}

bool census_record(struct census *census, const struct mw_window *window)
{
	bool is_new = false;

	for (unsigned int i = 0; i < window->nr_threads; i++) {
		const struct mw_window_thread *thread = &window->threads[i];
		uintptr_t before = (uintptr_t)mw_table_get(&census->watched, thread->tid);
		uintptr_t words = before | words_of(window, thread);

		if (words == before || !thread_was_present(window, thread))
			continue;
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		mw_table_set(&census->watched, thread->tid, (void *)words);
		is_new = true;
	}
	return is_new;
}

/* The words that a thread is still wanted for. */
static unsigned int wanted_of(const struct census *census, const struct roll *roll,
			      const struct mw_window *window, const struct mw_thread *thread,
			      pid_t owner)
{
	if (!thread || thread->tid == owner || !thread_is_busy(roll, thread) ||
	    !mw_process_address(thread->process, window->line))
		return 0;
	return census_lacks(census, thread->tid, window->line_size);
}

void census_record_generation(struct census *census, const struct roll *roll,
			      const struct mw_window *window)
{
	unsigned int words = all_words(window->line_size), nr_present = 0;
	const struct mw_thread *thread;

	for (unsigned int i = 0; i < window->nr_threads; i++) {
		const struct mw_window_thread *member = &window->threads[i];
		bool was_present = thread_was_present(window, member);

		nr_present += was_present;
		if (was_present || !mw_model_thread(roll->model, member->tid))
			words &= ~census_lacks(census, member->tid, window->line_size);
	}
	if (nr_present < 2 || !(words & ~census->of_generations))
		return;
	mw_table_for_each(thread, &roll->model->threads)
		if (thread->born_at < window->begin)
			words &= ~wanted_of(census, roll, window, thread, 0);
	census->of_generations |= words;
}

/* Threads that live for a few milliseconds are gone before windows have covered the line in any of them. */
static bool generations_cover(const struct census *census, const struct roll *roll,
			      unsigned int line_size)
{
	const struct mw_table *watched = &census->watched;
	unsigned int nr_ended = 0;

	if (all_words(line_size) & ~census->of_generations)
		return false;
	for (size_t i = 0; i < watched->nr_slots; i++)
		nr_ended += watched->slots[i].value &&
			    !mw_model_thread(roll->model, (pid_t)watched->slots[i].key);
	return nr_ended >= MIN_SUCCEEDED_THREADS;
}

static bool is_peer(struct exemption exemption, const struct mw_thread *thread)
{
	return exemption.peers && mw_table_get(exemption.peers, thread->tid);
}

bool census_is_complete(const struct census *census, const struct roll *roll,
			const struct mw_window *window, struct exemption exemption)
{
	const struct mw_thread *thread;
	unsigned int nr_done = 0;

	if (generations_cover(census, roll, window->line_size))
		return true;
	mw_table_for_each(thread, &roll->model->threads)
		if (!is_peer(exemption, thread) &&
		    wanted_of(census, roll, window, thread, exemption.owner))
			return false;
	for (unsigned int i = 0; i < window->nr_threads; i++) {
		pid_t tid = window->threads[i].tid;

		if (wanted_of(census, roll, window, mw_model_thread(roll->model, tid),
			      exemption.owner))
			return false;
		nr_done +=
			!census_lacks(census, tid, window->line_size) ||
			(tid == exemption.owner && thread_was_present(window, &window->threads[i]));
	}
	/* With many more threads than cores none is busy by itself, but a fair number must have been seen. */
	return nr_done && nr_done >= window->nr_threads / 4;
}

bool census_choose(const struct census *census, const struct roll *roll,
		   const struct mw_window *window, struct exemption exemption,
		   struct cell cells[MW_NR_BREAKPOINTS])
{
	struct coverage coverage = { .line_size = window->line_size };
	const struct mw_thread *thread;
	bool any = false;

	mw_table_for_each(thread, &roll->model->threads) {
		unsigned int wanted = wanted_of(census, roll, window, thread, exemption.owner);

		any |= wanted;
		for (unsigned int byte = 0; wanted && byte < window->line_size; byte++)
			coverage.nr_watched[byte] += !(wanted >> byte / MW_BREAKPOINT_MAX_SIZE & 1);
	}
	if (any)
		coverage_choose(&coverage, 0, cells);
	return any;
}

void census_uninit(struct census *census)
{
	mw_table_free(&census->watched);
}
