// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <stdio.h>

#include "trace.h"

static double ms(uint64_t ns)
{
	return (double)ns / NSEC_PER_MSEC;
}

static void print_window(const struct sim_trace *trace, const struct mw_window *window)
{
	static const char *const kinds[] = { "line", "sweep", "probe" };

	printf("%9.3f ms  %-5s %#" PRIx64
	       " for %.2f ms: %u threads, quota %u, %u refills, %u hits, %u handovers\n",
	       ms(window->begin - trace->origin), kinds[window->kind],
	       window->kind == MW_WINDOW_PROBE ? window->threads[0].breakpoints[0].address :
						 window->line.offset,
	       ms(window->end - window->begin), window->nr_threads, window->quota,
	       trace->seen.nr_refills, trace->seen.nr_hits, trace->seen.nr_handovers);
	for (unsigned int i = 0; trace->verbosity > 1 && i < window->nr_threads; i++) {
		const struct mw_window_thread *thread = &window->threads[i];

		printf("\t\tthread %d: absent %.2f ms, waited %.2f ms, at",
		       thread->tid - thread->pid, ms(thread->absent_ns), ms(thread->waited_ns));
		for (unsigned int k = 0; k < thread->nr_breakpoints; k++)
			printf(" %#" PRIx64 "/%u", thread->breakpoints[k].address,
			       thread->breakpoints[k].size);
		putchar('\n');
	}
}

static void take_hit(struct sim_trace *trace, const struct mw_record *record)
{
	const struct mw_sample *sample = &record->sample;

	trace->seen.nr_handovers += trace->seen.nr_hits++ && sample->cpu != trace->seen.last_cpu;
	trace->seen.last_cpu = sample->cpu;
	trace->seen.first_at = trace->seen.first_at ?: record->time;
	trace->seen.lowest = min(trace->seen.lowest ?: UINT64_MAX, sample->address);
	trace->seen.last_at = record->time;
	if (trace->verbosity > 2)
		printf("\t%9.3f ms  thread %d on CPU %u at %#" PRIx64 "\n",
		       ms(record->time - trace->origin), record->tid - record->pid, sample->cpu,
		       sample->address);
}

void sim_trace_take(struct sim_trace *trace, const struct mw_record *record)
{
	trace->origin = trace->origin ?: record->time;
	if (record->type == MW_RECORD_SAMPLE && record->sample.role != MW_EVENT_TIMER)
		take_hit(trace, record);
	else if (record->type == MW_RECORD_WINDOW_BEGIN)
		trace->seen = (struct sim_sighting){};
	else if (record->type == MW_RECORD_WINDOW_REFILL)
		trace->seen.nr_refills++;
	else if (record->type == MW_RECORD_WINDOW_END && trace->verbosity)
		print_window(trace, record->window);
}
