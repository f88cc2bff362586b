// SPDX-License-Identifier: GPL-2.0-only
/*
 * Holds the simulator against recordings of real two-thread programs. The recording's own windows are
 * opened again on the simulated machine, so it does not matter how the detector plans them today.
 */
#include <err.h>
#include <string.h>

#include "compare.h"
#include "recording/stream/replay.h"
#include "watcher.h"

#define NR_WORKERS 2
/* A recording does not tell, and its machine flips between about 45 and 220. */
#define TRANSFER_NS 100

struct worker {
	enum sim_op op;
	double work_ns;
	uint64_t offset;
};

/* The loops of tests/workloads. The work is reckoned from their source, at a nanosecond for a multiply. */
static const struct likeness {
	const char *name;
	struct worker workers[NR_WORKERS];
} likenesses[] = {
	{ "rust_adjacent_atomics", { { SIM_LOCKED_ADD, 0.5, 0 }, { SIM_LOCKED_ADD, 0.5, 8 } } },
	{ "rust_shared_counter", { { SIM_LOCKED_ADD, 2, 0 }, { SIM_LOCKED_ADD, 2, 0 } } },
	{ "silent_padded_atomic", { { SIM_LOCKED_ADD, 0.5, 0 }, { SIM_LOCKED_ADD, 0.5, 64 } } },
	{ "spear_increment", { { SIM_INCREMENT, 2, 0 }, { SIM_INCREMENT, 2, 8 } } },
	{ "spear_reader_writer", { { SIM_INCREMENT, 1, 0 }, { SIM_LOAD, 1, 0 } } },
	{ "store_beside_reader", { { SIM_STORE, 10, 0 }, { SIM_LOAD, 10, 8 } } },
};

struct look {
	struct mw_window window;
	struct sim_sighting seen;
};

/**
 * struct evidence - what the recording holds
 * @looks: its windows on the line of the program's counters
 * @workers: the threads that had hits, in the order of their ids
 * @first_word: the lowest address on that line that was hit
 */
struct evidence {
	struct mw_observer observer;
	struct sim_trace trace;
	MW_DECLARE_VEC(struct look) looks;
	pid_t workers[NR_WORKERS];
	uint64_t first_word;
};

static void note_hit(struct evidence *evidence, const struct mw_record *record)
{
	pid_t *workers = evidence->workers;

	workers[0] = min(workers[0] ?: record->tid, record->tid);
	workers[1] = max(workers[1], record->tid);
}

static void take_record(struct mw_observer *observer, struct mw_grounds *grounds,
			const struct mw_record *record)
{
	struct evidence *evidence = container_of(observer, struct evidence, observer);

	sim_trace_take(&evidence->trace, record);
	if (record->type == MW_RECORD_SAMPLE && record->sample.role == MW_EVENT_WATCH)
		note_hit(evidence, record);
	else if (record->type == MW_RECORD_WINDOW_END && record->window->kind == MW_WINDOW_LINE &&
		 evidence->trace.seen.nr_hits)
		*mw_vec_push(&evidence->looks) =
			(struct look){ *record->window, evidence->trace.seen };
}

static void ignore_access(struct mw_observer *observer, struct mw_grounds *grounds,
			  struct mw_process *process, const struct mw_sample *sample,
			  const struct mw_access *access, bool with_data)
{
}

static void print_verdict(const struct mw_judge *judge)
{
	struct mw_report report;

	mw_judge_report(judge, 0, &report);
	printf("{\"stall_share\": %.3f, \"findings\": {",
	       (double)report.counts.by_decoding[MW_DECODED_ACCESS] /
		       (double)report.counts.nr_samples);
	mw_vec_for_each(finding, &report.findings.list)
		printf("%s\"%s\": %.3f", finding == report.findings.list.items ? "" : ", ",
		       mw_kind_name(finding->kind), finding->time_share);
	printf("}, \"state\": \"%s\"",
	       mw_detector_state_name(report.detectors[MW_DETECT_SHARING].state));
	mw_report_uninit(&report);
}

static void print_looks(const struct evidence *evidence)
{
	printf(", \"windows\": [");
	mw_vec_for_each(look, &evidence->looks)
		printf("%s{\"hits\": %u, \"handovers\": %u, \"span_us\": %.0f}",
		       look == evidence->looks.items ? "" : ", ", look->seen.nr_hits,
		       look->seen.nr_handovers,
		       (double)(look->seen.last_at - look->seen.first_at) / NSEC_PER_USEC);
	puts("]}");
}

/* Other lines, such as that of the flag which ends the program, have no part in the script. */
static void keep_liveliest_line(struct evidence *evidence)
{
	struct look liveliest = {};
	size_t count = 0;

	mw_vec_for_each(look, &evidence->looks)
		if (!liveliest.seen.nr_hits ||
		    look->seen.nr_handovers > liveliest.seen.nr_handovers)
			liveliest = *look;
	evidence->first_word = UINT64_MAX;
	mw_vec_for_each(look, &evidence->looks) {
		if (!mw_place_equal(look->window.line, liveliest.window.line))
			continue;
		evidence->first_word = min(evidence->first_word, look->seen.lowest);
		evidence->looks.items[count++] = *look;
	}
	evidence->looks.count = count;
}

static void read_recording(const char *path, struct evidence *evidence)
{
	struct mw_judge_options options = { .observer = &evidence->observer };
	struct mw_error error;
	sqlite3 *db = mw_recording_open(path, &error);
	struct mw_source *source = db ? mw_replay_open(db, &options, &error) : NULL;
	struct mw_judge *judge = source ? mw_judge_new(source, &options) : NULL;

	if (!judge || source->ops->read(source, &error))
		errx(2, "%s: %s", path, error.text);
	keep_liveliest_line(evidence);
	print_verdict(judge);
	print_looks(evidence);
	mw_judge_free(judge);
	source->ops->close(source);
	sqlite3_close(db);
}

/* The same window on the simulated workers. The real program's idle threads are left out. */
static struct mw_window translate(const struct evidence *evidence, const struct mw_window *real)
{
	struct mw_window window = *real;

	window.nr_threads = 0;
	for (unsigned int i = 0; i < real->nr_threads; i++) {
		struct mw_window_thread thread = real->threads[i];

		if (thread.tid != evidence->workers[0] && thread.tid != evidence->workers[1])
			continue;
		thread.tid = SIM_PID + (thread.tid != evidence->workers[0]);
		for (unsigned int k = 0; k < thread.nr_breakpoints; k++)
			thread.breakpoints[k].address += SIM_DATA - evidence->first_word;
		window.threads[window.nr_threads++] = thread;
	}
	return window;
}

static void only_trace(void *trace, const struct mw_record *record)
{
	sim_trace_take(trace, record);
}

static struct sim_sighting look_again(struct sim_watcher *watcher, struct mw_window window,
				      unsigned int nr_refills)
{
	const struct mw_instrument_ops *ops = watcher->instruments.ops;
	struct sim_machine *machine = &watcher->machine;
	uint64_t closes_at;

	machine->trap_ns = window.trap_ns;
	watcher->trace.seen = (struct sim_sighting){};
	watcher->source.sink = (struct mw_record_sink){ only_trace, &watcher->trace };
	sim_sleep_until(watcher, machine->now);
	ops->arm(&watcher->instruments, &window);
	closes_at = machine->now + (window.end - window.begin);
	ops->start(&watcher->instruments);
	while (nr_refills--) {
		sim_sleep_until(watcher, machine->now + window.refill_ns);
		ops->refill(&watcher->instruments);
	}
	sim_sleep_until(watcher, closes_at);
	ops->disarm(&watcher->instruments, &window);
	return watcher->trace.seen;
}

static void simulate(const struct likeness *likeness, uint64_t seed, struct evidence *evidence)
{
	struct sim_program program = { NR_WORKERS, .transfer_ns = TRANSFER_NS,
				       .duration_ns = NSEC_PER_SEC, .random = mw_hash(seed, 0),
				       .nr_scripts = NR_WORKERS };
	struct sim_watcher *watcher;

	for (unsigned int i = 0; i < NR_WORKERS; i++) {
		const struct worker *worker = &likeness->workers[i];

		program.scripts[i] = (struct sim_script){ { { worker->op, worker->work_ns } }, 1 };
		mw_vec_push(&program.roles)->job =
			(struct sim_job){ &program.scripts[i], { SIM_DATA + worker->offset } };
	}
	sim_assemble(&program);
	watcher = sim_watch(&program, 0.01, 0);
	print_verdict(watcher->judge);
	mw_vec_for_each(look, &evidence->looks)
		look->seen = look_again(watcher, translate(evidence, &look->window),
					look->seen.nr_refills);
	print_looks(evidence);
	sim_watcher_free(watcher);
	mw_vec_free(&program.roles);
}

void sim_compare(const char *path, uint64_t seed)
{
	struct evidence evidence = { { take_record, ignore_access } };
	const char *name = basename(path);

	for (const struct likeness *each = likenesses; each < likenesses + ARRAY_SIZE(likenesses);
	     each++) {
		if (!mw_text_starts_with(name, each->name) ||
		    !mw_text_equal(name + strlen(each->name), ".db"))
			continue;
		read_recording(path, &evidence);
		simulate(each, seed, &evidence);
		mw_vec_free(&evidence.looks);
		return;
	}
	errx(2, "no script is like the program of %s", path);
}
