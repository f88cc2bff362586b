/* SPDX-License-Identifier: GPL-2.0-only */
/* The watched processes and threads, as the stream describes them. Only the judge changes them. */
#ifndef MW_PROCESS_MODEL_H
#define MW_PROCESS_MODEL_H

#include "base/heat.h"
#include "process/totals.h"
#include "process/agent.h"
#include "process/space.h"

#define MW_NAME_SIZE 16

/* How closely the detectors may look at a process. Recordings store these numbers. */
enum mw_study {
	MW_STUDY_ALL,
	/* It has one thread and no shared memory, so it has nobody to share a cache line with. */
	MW_STUDY_ALONE,
	/* Its samples are only counted, and it gets no findings. */
	MW_STUDY_NOTHING,
};

/**
 * struct mw_process - one program run by one process: an exec starts a new one
 * @id: never reused, unlike @pid
 * @nr_threads: live ones; at 0 only references keep the process, for naming what was found in it
 * @sampled_ns: the user time that its samples stand for
 * @heat: the recent part of @sampled_ns
 * @busiest: the heat of its busiest thread
 * @maps_shared_data: it has, or once had, memory that another process can write to
 * @has_repair_thread: or once had, and so its code outside of any file is ours
 * @cpu_ns: user and kernel time since it was first seen or the round began, by the process's clock
 * @cpu_clock_ns: that clock's last reading
 * @modes: the last reading of its time by mode; zeroes before the first
 * @files: NULL until mw_process_hold_files()
 * @java: NULL unless it runs a JVM
 * @notes: see mw_process_note()
 * @recorded: it is from a file, so whatever has its pid now is something else
 * @recorded_by: the user who owns that file; 0 for root, and for a pipe
 *
 * What every sample needs comes first, in as few cache lines as possible.
 */
struct mw_process {
	uint64_t id;
	pid_t pid;
	unsigned int nr_threads;
	uint64_t sampled_ns;
	uint64_t nr_samples;
	struct mw_heat heat;
	struct mw_heat busiest;
	struct mw_space space;
	struct mw_turns turns;
	bool maps_shared_data;
	bool has_goroutines;
	bool has_repair_thread;
	enum mw_study study;
	struct mw_sample_totals totals;
	char name[MW_NAME_SIZE];
	unsigned int refs;
	uint64_t cpu_ns;
	uint64_t cpu_clock_ns;
	struct mw_modes modes;
	struct mw_held_files *files;
	struct mw_java *java;
	struct mw_note *notes;
	bool recorded;
	uid_t recorded_by;
};

/* Goroutines' stacks lie among the heap's objects. Each has whole aligned blocks of this size. */
#define MW_GOROUTINE_STACK_UNIT 2048

/**
 * struct mw_thread - a live thread
 * @born_at: or when it was first seen; 0 if it predates the watching
 * @active_at: the time of its last sample, or of its birth
 * @heat: the recent time that its samples stand for
 * @sp: the stack pointer in that sample, or 0
 * @name: empty until it is known
 */
struct mw_thread {
	pid_t tid;
	struct mw_process *process;
	uint64_t born_at;
	uint64_t active_at;
	struct mw_heat heat;
	uint64_t sp;
	uint64_t nr_samples;
	char name[MW_NAME_SIZE];
};

/**
 * struct mw_model - all watched processes; all zeroes is an empty model
 * @former_space: between mw_model_begin_maps() and mw_model_end_maps(), the mappings being replaced
 * @nr_refused: threads and mappings that found their table full
 * @recorded: this and @recorded_by are copied to each new process
 */
struct mw_model {
	struct mw_table processes;
	struct mw_table threads;
	struct mw_table images;
	struct mw_space_pool spaces;
	struct mw_space former_space;
	uint64_t last_process_id;
	uint64_t nr_processes_seen;
	uint64_t nr_threads_seen;
	uint64_t nr_refused;
	bool recorded;
	uid_t recorded_by;
};

/**
 * struct mw_place - memory, whichever address it is reached by
 * @backing: a process for private memory, a file for a shared mapping
 * @offset: the address in the first case, the file offset in the second
 */
struct mw_place {
	uint64_t backing;
	uint64_t offset;
};

/* All references to processes must have been dropped. */
void mw_model_uninit(struct mw_model *model);

/* A new process copies its parent's mappings. @parent_pid is 0 if it predates the watching. */
void mw_model_start_thread(struct mw_model *model, pid_t pid, pid_t tid, pid_t parent_pid,
			   uint64_t time);
void mw_model_end_thread(struct mw_model *model, pid_t tid);
void mw_model_end_process(struct mw_model *model, pid_t pid);
void mw_model_exec(struct mw_model *model, pid_t pid, uint64_t time);
/* A process has the name of its first thread. */
void mw_model_rename(struct mw_model *model, pid_t pid, pid_t tid, const char *name);
void mw_model_map(struct mw_model *model, pid_t pid, const struct mw_map_event *event);
/* The mappings that come between these two calls replace all of the process's, unless none come. */
void mw_model_begin_maps(struct mw_model *model, pid_t pid);
void mw_model_end_maps(struct mw_model *model, pid_t pid);

/* Counts a sample of @period_ns, and returns its process. NULL if there is no room for it. */
struct mw_process *mw_model_sample(struct mw_model *model, pid_t pid, pid_t tid, uint64_t time,
				   uint64_t period_ns);
/* Adds the time since the last reading of the process's CPU clock to its CPU time. */
void mw_model_cpu_clock(struct mw_model *model, pid_t pid, uint64_t clock_ns);

static inline struct mw_process *mw_model_process(const struct mw_model *model, pid_t pid)
{
	return mw_table_get(&model->processes, pid);
}

static inline struct mw_thread *mw_model_thread(const struct mw_model *model, pid_t tid)
{
	return mw_table_get(&model->threads, tid);
}

struct mw_process *mw_process_get(struct mw_process *process);
/* Takes NULL too. */
void mw_process_put(struct mw_process *process);

/*
 * Room for what one part of memwatch keeps for each process, such as when it next looks at it. @owner
 * is the address of any static variable of that part. The room starts zeroed, and ends with the process.
 */
void *mw_process_note(struct mw_process *process, const void *owner, size_t size);

/* Both undercount: the clock misses the last moments, and samples miss time in the kernel. */
static inline uint64_t mw_process_cpu_ns(const struct mw_process *process)
{
	return max(process->cpu_ns, process->sampled_ns);
}

struct mw_place mw_process_place(const struct mw_process *process, uint64_t address);
/* Where @process reaches @place, or 0 if it cannot. */
uint64_t mw_process_address(const struct mw_process *process, struct mw_place place);

static inline bool mw_place_is_shared(struct mw_place place)
{
	return place.backing & 1;
}

static inline bool mw_place_equal(struct mw_place a, struct mw_place b)
{
	return a.backing == b.backing && a.offset == b.offset;
}

#endif
