// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "decode/arch.h"
#include "source/alloc/probes.h"
#include "source/alloc/reader.h"
#include "source/live/allocations.h"

/* The probes may use this part of the budget, and of its burst. */
#define PROBES_PART 0.5

/* A lookup in the library's table takes some dozens of system calls, so rough ones are rationed. */
#define ROUGH_LOOKUP_INTERVAL_NS (50 * NSEC_PER_MSEC)
#define MAX_SAVED_LOOKUPS 32
#define BLOCK_LIFE_NS NSEC_PER_SEC

/* By then a new process has shown that it is no mere step of a script. */
#define SETTLED_SAMPLES 4
/* A process with the library is asked again after so many samples, since that may step aside. */
#define SAMPLES_A_CHECK 16

/**
 * struct allocator - of one process
 * @table: the address of the library's in the process, or 0
 * @lacks_library: this is final
 * @missed_among: how many mappings the process had when the library was not among them, or 0
 */
struct allocator {
	uint64_t table;
	bool lacks_library;
	size_t missed_among;
};

/* The answer to a lookup of @address at @time. @allocation is a reference, or NULL for no block. */
struct lookup {
	uint64_t process_id;
	uint64_t address;
	uint64_t time;
	struct mw_allocation *allocation;
};

/**
 * struct mw_allocations - the tracking of a target's blocks
 * @probes: NULL before they are needed, and once they have failed or were switched off
 * @debt_ns: what they have cost beyond their part of the budget, as of the CPU time @target_ns
 * @gap: why some or all blocks are unknown, or NULL
 * @miss: the same, for as long as @nr_missed processes have yet to map the library
 * @current: the lookups since the last update
 * @latest: the last blocks that those have found, of @nr_found in all
 * @large_blocks: that were asked for roughly
 * @rough_due_at: when the rough lookups so far will have been earned
 */
struct mw_allocations {
	struct mw_feed *feed;
	struct mw_alloc_probes *probes;
	struct mw_probes_health health;
	double debt_ns;
	uint64_t target_ns;
	bool probes_tried;
	bool had_probes;
	bool by_library;
	char *gap;
	char *miss;
	size_t nr_missed;
	struct lookup current[32];
	unsigned int nr_current;
	struct lookup latest[32];
	unsigned int nr_found;
	struct lookup large_blocks[32];
	uint64_t rough_due_at;
};

static struct allocator *allocator_of(struct mw_process *process)
{
	static const char owner;

	return mw_process_note(process, &owner, sizeof(struct allocator));
}

static void note_gap(struct mw_allocations *allocations, char *gap)
{
	free(allocations->gap);
	allocations->gap = gap;
}

static void start_probes(struct mw_allocations *allocations, struct mw_process *process)
{
	struct mw_error why;

	if (allocations->probes_tried && !allocations->probes)
		return;
	allocations->probes_tried = true;
	allocations->probes = allocations->probes ?: mw_alloc_probes_new(&why);
	if (!allocations->probes || mw_alloc_probes_add(allocations->probes, process, &why))
		note_gap(allocations, mw_strdup(why.text));
}

/* Without an @absence, it has no library at all. */
static char *explain_absence(const struct mw_process *process, enum mw_alloc_absence absence)
{
	static const char *const reasons[MW_NR_ABSENCES] = {
		[MW_ABSENT_BYPASSED] = "has an allocator of its own",
		[MW_ABSENT_SANITIZED] = "is built with a sanitizer",
		[MW_ABSENT_FILTERED] = "sets a seccomp filter",
		[MW_ABSENT_LIMITED] = "has a limit on its memory (ulimit -v or -d)",
		[MW_ABSENT_LOCKED] = "locks all its memory",
		[MW_ABSENT_SHORT] = "ran short of memory",
	};
	const char *remedy = "root's `attach --allocations` probes the allocator instead";

	if (absence)
		return mw_format("the library stepped aside in %s, which %s; %s", process->name,
				 reasons[absence], remedy);
	return mw_format(
		"%s lacks the library that `run` preloads into dynamic 64-bit glibc programs; %s",
		process->name, remedy);
}

/* The loader may not have got to the library yet, or its mappings may not have been reported. */
static void note_miss(struct mw_allocations *allocations, struct mw_process *process)
{
	struct allocator *allocator = allocator_of(process);

	allocations->nr_missed += !allocator->missed_among;
	allocator->missed_among = max(process->space.mappings.count, 1);
	free(allocations->miss);
	allocations->miss = explain_absence(process, MW_ABSENT_NOT);
}

void mw_allocations_examine(struct mw_allocations *allocations, struct mw_process *process,
			    pid_t tid)
{
	enum mw_tracking allowed = allocations->feed->options.tracking;
	struct allocator *allocator = allocator_of(process);
	struct mw_alloc_signpost signpost;
	int err;

	if (allocator->lacks_library || allowed == MW_TRACKING_NONE ||
	    (allocator->table && process->nr_samples % SAMPLES_A_CHECK) ||
	    allocator->missed_among == max(process->space.mappings.count, 1))
		return;
	err = mw_alloc_reader_signpost(process, tid, &signpost);
	/* A short-lived thread has often ended by the time that its sample is read. */
	if (err == -ESRCH)
		err = mw_alloc_reader_signpost(process, process->pid, &signpost);
	if (err == -ENOENT && !allocator->table && allowed != MW_TRACKING_PROBES) {
		note_miss(allocations, process);
		return;
	}
	allocations->nr_missed -= allocator->missed_among != 0;
	allocator->missed_among = 0;
	if (!err && !signpost.absence) {
		allocator->table = signpost.table;
		allocations->by_library |= signpost.table != 0;
		return;
	}
	/* The process may have ended since its sample, or gone on to an exec. */
	if (err == -ESRCH || (err && err != -EPERM && allocator->table))
		return;

	*allocator = (struct allocator){ .lacks_library = true };
	if (err == -EPERM)
		note_gap(allocations, mw_strdup("the process's memory cannot be read; use sudo"));
	else if (allowed == MW_TRACKING_PROBES)
		start_probes(allocations, process);
	else
		note_gap(allocations,
			 explain_absence(process, err ? MW_ABSENT_NOT : signpost.absence));
}

void mw_allocations_note_sample(struct mw_allocations *allocations, struct mw_process *process,
				const struct mw_record *record)
{
	const struct mw_mapping *code;
	struct mw_frame_regs frame;
	const char *name;

	if (allocations->feed->options.tracking == MW_TRACKING_NONE || !record->sample.regs ||
	    allocator_of(process)->lacks_library)
		return;
	mw_arch_frame_regs(record->sample.regs, &frame);
	code = mw_space_find(&process->space, frame.ip);
	name = code && code->image ? mw_path_name(code->image->path) : "";
	/* The library is outside the budget, but the target pays for it all the same. */
	if (!strcmp(name, MW_ALLOC_LIBRARY) && !record->sample.stack)
		mw_budget_note(allocations->feed->budget, record->sample.period);
	/* Until the dynamic loader is done, the preloaded library cannot be found. */
	if (code && process->nr_samples >= SETTLED_SAMPLES &&
	    !mw_text_starts_with(name, "ld-linux") && !mw_text_starts_with(name, "ld-2."))
		mw_allocations_examine(allocations, process, record->tid);
}

static void forget(struct lookup *lookups, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		mw_allocation_put(lookups[i].allocation);
		lookups[i] = (struct lookup){};
	}
}

static void forget_current(struct mw_allocations *allocations)
{
	forget(allocations->current, allocations->nr_current);
	allocations->nr_current = 0;
}

void mw_allocations_stop(struct mw_allocations *allocations)
{
	forget_current(allocations);
	forget(allocations->latest, ARRAY_SIZE(allocations->latest));
	forget(allocations->large_blocks, ARRAY_SIZE(allocations->large_blocks));
	allocations->had_probes = allocations->probes;
	mw_alloc_probes_free(allocations->probes);
	allocations->probes = NULL;
}

/* Allocations and frees during the pause were missed, so the probes start with no blocks. */
void mw_allocations_resume(struct mw_allocations *allocations, struct mw_process *root)
{
	struct mw_process *process;

	if (!allocations->had_probes)
		return;
	allocations->probes_tried = false;
	allocations->health.cost_ns = 0;
	mw_table_for_each(process, &allocations->feed->source.model.processes)
		allocator_of(process)->lacks_library = false;
	if (root)
		mw_allocations_examine(allocations, root, root->pid);
}

void mw_allocations_update(struct mw_allocations *allocations)
{
	struct mw_probes_health *health = &allocations->health;
	struct mw_budget *budget = allocations->feed->budget;
	uint64_t before_ns = health->cost_ns;
	double earned_ns;

	forget_current(allocations);
	if (!allocations->probes)
		return;
	mw_alloc_probes_drain(allocations->probes, health);
	mw_budget_spend_upkeep(budget, health->cost_ns - before_ns);

	earned_ns = budget->share * (double)(budget->target_ns - allocations->target_ns);
	allocations->target_ns = budget->target_ns;
	allocations->debt_ns += (double)(health->cost_ns - before_ns) - PROBES_PART * earned_ns;
	allocations->debt_ns = max(allocations->debt_ns, 0);
	if (allocations->debt_ns <= PROBES_PART * mw_budget_burst(budget) && !health->nr_lost)
		return;
	mw_allocations_stop(allocations);
	note_gap(
		allocations,
		mw_strdup(
			"the probes were switched off, since the program allocates too often for the budget; raise --budget, or use memwatchctl run"));
}

static struct mw_allocation *read_table(struct mw_process *process, const struct mw_access *access)
{
	return mw_alloc_reader_find(process->pid, access->tid, allocator_of(process)->table,
				    access->address);
}

/* The hits of a process's last window are read after its end, and then the newest earlier answer stands. */
static struct mw_allocation *read_or_recall(struct mw_allocations *allocations,
					    struct mw_process *process,
					    const struct mw_access *access)
{
	const unsigned int room = ARRAY_SIZE(allocations->latest);
	struct mw_allocation *found = read_table(process, access);
	bool has_ended = !found && errno == ESRCH;
	struct lookup *lookup;

	if (found) {
		lookup = &allocations->latest[allocations->nr_found++ % room];
		mw_allocation_put(lookup->allocation);
		*lookup = (struct lookup){ process->id, .allocation = mw_allocation_get(found) };
	}
	for (unsigned int age = 1; has_ended && age <= room; age++) {
		lookup = &allocations->latest[(allocations->nr_found - age) % room];
		if (lookup->process_id == process->id &&
		    mw_allocation_holds(lookup->allocation, access->address))
			return mw_allocation_get(lookup->allocation);
	}
	return found;
}

/* The many hits of a window are on one line, so nearly all of them are answered from memory. */
static struct mw_allocation *find_current(struct mw_allocations *allocations,
					  struct mw_process *process,
					  const struct mw_access *access)
{
	struct lookup *lookup;

	for (lookup = allocations->current; lookup < allocations->current + allocations->nr_current;
	     lookup++)
		if (lookup->process_id == process->id &&
		    (lookup->address == access->address ||
		     (mw_allocation_holds(lookup->allocation, access->address) &&
		      !lookup->allocation->mapped)))
			return mw_allocation_get(lookup->allocation);
	if (allocations->nr_current == ARRAY_SIZE(allocations->current))
		return NULL;
	allocations->nr_current++;
	*lookup = (struct lookup){ process->id, access->address,
				   .allocation = read_or_recall(allocations, process, access) };
	return mw_allocation_get(lookup->allocation);
}

static struct mw_allocation *find_roughly(struct mw_allocations *allocations,
					  struct mw_process *process,
					  const struct mw_access *access)
{
	struct lookup *oldest = allocations->large_blocks, *known = NULL;
	struct mw_allocation *found = NULL;

	for (size_t i = 0; !known && i < ARRAY_SIZE(allocations->large_blocks); i++) {
		struct lookup *block = &allocations->large_blocks[i];

		if (block->process_id == process->id &&
		    mw_allocation_holds(block->allocation, access->address))
			known = block;
		oldest = block->time < oldest->time ? block : oldest;
	}
	if ((!known || mw_since(access->time, known->time) >= BLOCK_LIFE_NS) &&
	    mw_since(allocations->rough_due_at, access->time) <=
		    MAX_SAVED_LOOKUPS * ROUGH_LOOKUP_INTERVAL_NS) {
		allocations->rough_due_at =
			max(allocations->rough_due_at, access->time) + ROUGH_LOOKUP_INTERVAL_NS;
		found = read_table(process, access);
	}
	if (found && found->size >= MW_SMALL_BLOCK) {
		known = known ?: oldest;
		mw_allocation_put(known->allocation);
		*known = (struct lookup){ process->id, access->address, access->time,
					  mw_allocation_get(found) };
	}
	/* The old answer also serves if the process has ended since the sample. */
	return found ?: mw_allocation_get(known ? known->allocation : NULL);
}

struct mw_allocation *mw_allocations_find(struct mw_allocations *allocations,
					  struct mw_process *process,
					  const struct mw_access *access, enum mw_block_need need)
{
	if (allocations->feed->options.tracking == MW_TRACKING_NONE)
		return NULL;
	if (!allocator_of(process)->table || need == MW_BLOCK_AS_EVIDENCE)
		mw_allocations_examine(allocations, process, access->tid);
	if (!allocator_of(process)->table)
		return mw_allocation_get(allocations->probes ?
						 mw_alloc_probes_find(allocations->probes, process,
								      access->address) :
						 NULL);
	if (need == MW_BLOCK_FOR_OBSERVER)
		return read_table(process, access);
	return (need == MW_BLOCK_ROUGHLY ? find_roughly : find_current)(allocations, process,
									access);
}

static char *explain_gap(const struct mw_allocations *allocations)
{
	const struct mw_probes_health *health = &allocations->health;

	if (allocations->feed->options.tracking == MW_TRACKING_NONE)
		return mw_strdup("switched off with --no-allocations");
	if (allocations->gap || allocations->nr_missed)
		return mw_strdup(allocations->gap ?: allocations->miss);
	if (health->error == -ENOENT)
		return mw_strdup("no allocator was found; keep the program's symbols");
	if (health->error)
		return mw_format("the kernel refuses a probe: %s; use memwatchctl run",
				 strerror(-health->error));
	if (health->min_size)
		return mw_format("blocks under %" PRIu64
				 " bytes were too many to keep; use memwatchctl run",
				 health->min_size);
	return allocations->by_library || health->nr_probed ?
		       NULL :
		       mw_strdup("the target ran too briefly");
}

void mw_allocations_health(const struct mw_allocations *allocations, struct mw_health *health)
{
	if (allocations->by_library)
		health->tracking = MW_TRACKING_LIBRARY;
	else if (allocations->health.nr_probed)
		health->tracking = MW_TRACKING_PROBES;
	health->tracking_gap = explain_gap(allocations);
}

struct mw_allocations *mw_allocations_new(struct mw_feed *feed)
{
	struct mw_allocations *allocations = mw_zalloc(sizeof(*allocations));

	allocations->feed = feed;
	return allocations;
}

void mw_allocations_free(struct mw_allocations *allocations)
{
	if (!allocations)
		return;
	mw_allocations_stop(allocations);
	free(allocations->gap);
	free(allocations->miss);
	free(allocations);
}
