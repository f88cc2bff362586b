// SPDX-License-Identifier: GPL-2.0-only
#include "detect/sharing/evidence.h"
#include "detect/sharing/kernel.h"

/**
 * struct kernel_line - one line, whichever processes have led the kernel to it
 * @evidence: NULL until it was sampled on two cores
 * @last: its latest sample
 * @nr_meetings: timer samples for which that was on another core, by a thread that was still running
 */
struct kernel_line {
	uint64_t address;
	struct stall stall;
	struct mw_heat heat;
	struct evidence *evidence;
	struct touch last;
	uint64_t nr_meetings;
};

static void forget(struct kernel_lines *kernel, struct kernel_line *line)
{
	kernel->nr_studied -= line->evidence != NULL;
	evidence_free(line->evidence);
	free(line);
}

void kernel_lines_uninit(struct kernel_lines *kernel)
{
	struct kernel_line *line;

	mw_table_for_each(line, &kernel->lines)
		forget(kernel, line);
	mw_table_free(&kernel->lines);
}

/* Lines with evidence stay. One of the others that is hot is soon back. */
static void make_room(struct kernel_lines *kernel)
{
	struct mw_table kept = {};
	struct kernel_line *line;

	mw_table_for_each(line, &kernel->lines) {
		if (line->evidence)
			mw_table_set(&kept, line->address, line);
		else
			forget(kernel, line);
	}
	mw_table_free(&kernel->lines);
	kernel->lines = kept;
}

static bool is_proved(const struct kernel_line *line)
{
	return line->nr_meetings >= MIN_MEETINGS || line->stall.nr_hitm >= MIN_SAMPLES;
}

static uint64_t worth_of(const struct kernel_line *line, uint64_t time)
{
	return mw_heat_at(&line->heat, time) +
	       (is_proved(line) ? stall_ns(&line->stall) : line->stall.hitm_ns);
}

static void study(struct kernel_lines *kernel, struct kernel_line *line, uint64_t time)
{
	struct kernel_line *least = NULL, *other;

	if (kernel->nr_studied == MAX_SUSPECTS) {
		mw_table_for_each(other, &kernel->lines)
			if (other->evidence &&
			    (!least || worth_of(other, time) < worth_of(least, time)))
				least = other;
		if (!least || EVICTION_MARGIN * worth_of(least, time) >= worth_of(line, time))
			return;
		forget(kernel, mw_table_remove(&kernel->lines, least->address));
	}
	line->evidence =
		evidence_new((struct mw_place){ .offset = line->address }, kernel->line_size);
	kernel->nr_studied++;
}

static bool meets(const struct kernel_lines *kernel, const struct touch *last,
		  const struct mw_access *access, unsigned int core)
{
	const struct mw_thread *rival = mw_model_thread(kernel->model, last->tid);

	return rival && last->tid != access->tid && last->core != core &&
	       mw_distance(access->time, last->time) <= MEETING_SPAN_NS &&
	       mw_distance(access->time, rival->active_at) <=
		       STILL_RUNNING_PERIODS * access->period_ns / max(access->thinning, 1);
}

/* Of the hardware's samples, only those with HITM are cost. */
static struct stall stall_of(const struct mw_access *access)
{
	if (access->origin == MW_ORIGIN_SAMPLE)
		return (struct stall){ .direct_ns = access->period_ns, .nr_samples = 1 };
	return (struct stall){ .hitm_ns = access->hitm ? access->period_ns : 0,
			       .nr_samples = 1,
			       .nr_hitm = access->hitm };
}

void kernel_lines_add(struct kernel_lines *kernel, struct mw_process *process,
		      const struct mw_access *access)
{
	uint64_t address = mw_line_of(access->address, kernel->line_size);
	struct kernel_line *line = mw_table_get(&kernel->lines, address);
	unsigned int core = mw_core_of_access(kernel->topology, access);
	struct stall stall = stall_of(access);

	if (!line && !stall_ns(&stall))
		return;
	if (!line) {
		if (kernel->lines.count == MAX_KERNEL_LINES)
			make_room(kernel);
		line = mw_zalloc(sizeof(*line));
		line->address = address;
		mw_table_set(&kernel->lines, address, line);
	}
	stall_add(&line->stall, &stall);
	mw_heat_add(&line->heat, access->time, stall_ns(&stall));
	if (!line->evidence && line->last.tid && (line->last.core != core || access->hitm))
		study(kernel, line, access->time);
	if (line->evidence)
		evidence_add_sample(line->evidence, process, access, &stall, core);
	line->nr_meetings +=
		access->origin == MW_ORIGIN_SAMPLE && meets(kernel, &line->last, access, core);
	line->last = (struct touch){ access->time, access->tid, core };
}

/* Only the faster samples tell the system call and the program's own line. */
static bool lacks_samples(const struct kernel_line *line, uint64_t now)
{
	const struct mw_process *process = line->evidence->accessors.items[0].process;
	uint64_t nr_stacks = 0;

	mw_vec_for_each(accessor, &line->evidence->accessors)
		nr_stacks += accessor->nr_stacks;
	return line->nr_meetings && nr_stacks < MIN_SAMPLES &&
	       line->stall.nr_samples >= MIN_SIGHTINGS && evidence_has_writer(line->evidence, 0) &&
	       mw_heat_at(&line->heat, now) * HOT_ONE_IN > mw_heat_at(&process->heat, now);
}

unsigned int kernel_lines_plan_boost(const struct kernel_lines *kernel,
				     const struct mw_allowance *allowance, pid_t *tids,
				     unsigned int max_tids)
{
	const struct kernel_line *line;
	unsigned int count = 0;

	mw_table_for_each(line, &kernel->lines) {
		if (!line->evidence || !line->evidence->accessors.count ||
		    !lacks_samples(line, allowance->now))
			continue;
		mw_vec_for_each(accessor, &line->evidence->accessors)
			if (count < max_tids && mw_model_thread(kernel->model, accessor->tid) &&
			    mw_since(allowance->now, accessor->last_at) < MEETING_SPAN_NS &&
			    (!allowance->covers || allowance->covers(accessor->process)) &&
			    !mw_has_tid(tids, count, accessor->tid))
				tids[count++] = accessor->tid;
	}
	return count;
}

static bool prove_by_meetings(const struct kernel_line *line, struct mw_conflict *conflict)
{
	bool is_written = false;

	mw_vec_for_each(a, &line->evidence->accessors) {
		*mw_vec_push(&conflict->accessors) = *a;
		is_written |= a->write;
		mw_vec_for_each(b, &line->evidence->accessors)
			if (a->tid != b->tid && a->write)
				conflict->truly_shared |= mw_byte_mask(a->offset, a->size) &
							  mw_byte_mask(b->offset, b->size);
	}
	conflict->line = line->evidence->line;
	classify(conflict, line->evidence);
	return is_written && has_two_threads(conflict->accessors.items, conflict->accessors.count);
}

static bool is_used_by(const struct kernel_line *line, const struct mw_process *process)
{
	mw_vec_for_each(accessor, &line->evidence->accessors)
		if (!process || accessor->process == process)
			return true;
	return false;
}

/* Threads on several cores wait for the line, but whoever writes it never does. */
static void doubt(const struct kernel_line *line, struct mw_conflict *conflict,
		  struct mw_conflicts *conflicts)
{
	const struct mw_process *process = line->evidence->accessors.items[0].process;

	if (!conflict->accessors.count ||
	    conflict->cost_ns * COSTLY_ONE_IN < mw_process_cpu_ns(process)) {
		mw_conflict_uninit(conflict);
		return;
	}
	conflict->kind = MW_NR_KINDS;
	conflict->doubt = line->stall.nr_hitm ? MW_DOUBT_HITM : MW_DOUBT_KERNEL_WRITER;
	conflicts->undecided_ns += conflict->cost_ns;
	*mw_vec_push(&conflicts->undecided) = *conflict;
}

void kernel_lines_conclude(const struct kernel_lines *kernel, const struct mw_process *process,
			   struct mw_conflicts *conflicts)
{
	const struct kernel_line *line;

	mw_table_for_each(line, &kernel->lines) {
		const struct stall *stall = &line->stall;
		struct mw_conflict conflict = { .in_kernel = true,
						.cost_ns = stall_ns(stall),
						.nr_hitm = stall->nr_hitm,
						.stalled = stall->direct_ns };
		bool is_convicted;

		if (!line->evidence || stall->nr_samples < MIN_SAMPLES || !is_proved(line) ||
		    !is_used_by(line, process))
			continue;
		is_convicted = stall->nr_hitm ? prove_by_pairs(line->evidence, &conflict) :
						prove_by_meetings(line, &conflict);
		/* Of two threads that contend all the time, half of the samples are meetings, give or take. */
		if (!stall->nr_hitm)
			conflict.cost_ns =
				min(conflict.cost_ns, conflict.cost_ns / stall->nr_samples *
							      MEETINGS_ONE_IN * line->nr_meetings);
		if (is_convicted)
			*mw_vec_push(&conflicts->list) = conflict;
		else
			doubt(line, &conflict, conflicts);
	}
}
