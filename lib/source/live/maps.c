// SPDX-License-Identifier: GPL-2.0-only
#include "base/clock.h"
#include "source/live/maps.h"

/* Of the budget, for a process that changes its mappings all the time. */
#define READING_PART 0.05
/* A process maps the most while it is young, and gets so many times more then. */
#define YOUNG_SAMPLES 500
#define YOUNG_FACTOR 8
/* One mapping can replace another of the same size, which leaves the digest as it was. */
#define ROUTINE_SAMPLES 2500

/* Times are in samples of the process, so that one that sleeps costs nothing. */
struct last_reading {
	uint32_t digest;
	uint64_t time;
	uint64_t nr_samples;
	uint64_t rest;
};

struct reading {
	const struct mw_sampling *sampling;
	const struct mw_process *process;
	uint64_t sampled_at;
	bool has_begun;
	bool is_valid;
	bool has_sought_repair;
};

static bool is_known(const struct mw_process *process, const struct mw_map_event *event)
{
	const struct mw_mapping *known = mw_space_find(&process->space, event->start);

	if (!known || known->start != event->start || known->end != event->end ||
	    known->writable != event->writable || known->executable != event->executable)
		return false;
	if (!known->image)
		return !event->inode && !event->shared;
	return known->image->inode == event->inode && known->image->device == event->device &&
	       known->offset == event->offset && known->shared == event->shared;
}

static void take_mapping(void *context, pid_t pid, const struct mw_map_event *event)
{
	struct reading *reading = context;
	const struct mw_sampling *sampling = reading->sampling;

	/* The open file stays with one program, so only now can a check tell which one that is. */
	if (!reading->has_begun)
		reading->is_valid =
			mw_feed_admits(sampling->feed, pid) &&
			(!sampling->transport->is_unchanged ||
			 sampling->transport->is_unchanged(sampling, pid, reading->sampled_at));
	reading->has_begun = true;
	if (!reading->is_valid || is_known(reading->process, event))
		return;
	if (mw_may_be_repaired_code(event) && !reading->has_sought_repair) {
		reading->has_sought_repair = true;
		mw_feed_name_repair_thread(sampling->feed, pid);
	}
	mw_source_send(&sampling->feed->source, MW_RECORD_MAP, .pid = pid, .map = *event);
}

static bool is_due(struct last_reading *last, const struct mw_process *process,
		   const struct mw_record *sample, uint32_t digest)
{
	uint64_t age = process->nr_samples - last->nr_samples;

	/* The last reading has seen whatever changed before it. */
	if (sample->time < last->time)
		last->digest = digest;
	return age >= last->rest && (digest != last->digest || age >= ROUTINE_SAMPLES);
}

bool mw_maps_catch_up(struct mw_sampling *sampling, struct mw_process *process,
		      const struct mw_record *sample, uint32_t digest)
{
	static const char owner;
	struct last_reading *last = mw_process_note(process, &owner, sizeof(*last));
	const struct mw_budget *budget = sampling->feed->budget;
	struct reading reading = { sampling, process, sample->time };
	uint64_t now, start_ns;
	double rest;

	if (!is_due(last, process, sample, digest))
		return false;
	now = mw_now();
	start_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	mw_procfs_mappings(process->pid, sample->tid, take_mapping, &reading);
	/* A brief thread has often ended by the time that its sample is read. */
	if (!reading.has_begun && sample->tid != process->pid)
		mw_procfs_mappings(process->pid, process->pid, take_mapping, &reading);
	if (reading.is_valid)
		mw_feed_name(sampling->feed, process->pid, process->pid);

	rest = (double)(mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) /
	       (READING_PART * budget->share * (double)budget->period_ns);
	last->rest = (uint64_t)(process->nr_samples < YOUNG_SAMPLES ? rest / YOUNG_FACTOR : rest);
	last->nr_samples = process->nr_samples;
	if (reading.is_valid) {
		last->digest = digest;
		last->time = now;
	}
	return reading.is_valid;
}
