/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The sharing detector. Stalls and HITM samples make suspects. It asks for breakpoint windows on
 * them, and the hits decide; failing those, the samples do. It reads no clock and does no I/O, so a
 * replayed stream gives the same conclusions. docs/method.md follows it stage by stage.
 */
#ifndef MW_DETECT_SHARING_SHARING_H
#define MW_DETECT_SHARING_SHARING_H

#include "detect/accessor.h"
#include "detect/allowance.h"
#include "finding/kind.h"
#include "machine/topology.h"
#include "stream/kernel.h"
#include "stream/window.h"

/* Why a suspect was neither convicted nor cleared. */
enum mw_doubt {
	MW_NO_DOUBT,
	MW_DOUBT_REFUSED,
	MW_DOUBT_NOT_REACHED,
	MW_DOUBT_UNFINISHED,
	MW_DOUBT_SELDOM_CONTENDED,
	MW_DOUBT_NEVER_MET,
	MW_DOUBT_ELUDED,
	MW_DOUBT_NO_ADDRESS,
	MW_DOUBT_EARLIER_STORE,
	MW_DOUBT_HITM,
	MW_DOUBT_KERNEL_WRITER,
	MW_NR_DOUBTS,
};

/* A thread that has spun, been in the kernel or slept for @ns to get a lock. */
struct mw_waiter {
	pid_t tid;
	uint64_t ns;
};

/**
 * struct mw_lock_cost - what threads have paid for a lock besides the stall at its line
 * @spin_ns: this and @kernel_ns are in the conflict's cost
 * @blocked_ns: asleep on the lock, if it @knows_blocked
 * @asleep_ns: asleep on anything, by the same threads
 */
struct mw_lock_cost {
	uint64_t spin_ns;
	uint64_t kernel_ns;
	uint64_t blocked_ns;
	uint64_t asleep_ns;
	bool knows_blocked;
	MW_DECLARE_VEC(struct mw_waiter) waiters;
};

/**
 * struct mw_conflict - a contended line, or an instruction that sweeps over many; or a suspect in @doubt
 * @line: for a sweep, an example
 * @span: and the distance from its lowest sample to its highest
 * @changes_owners: its bytes pass from thread to thread, and only the latest owners are listed
 * @has_kin: other lines of the same array count towards it
 * @cost_ns: stalled time, as far as sharing explains it. No other conflict counts the same time.
 * @unexplained_ns: the rest of the time at its lines
 * @futex_ns: the part of these two that was no stall, but futex calls on a lock there
 * @first_at: with @last_at, when its line was in use
 * @role: of its truly shared bytes
 * @in_kernel: @line is the kernel's, as in stream/kernel.h
 * @nr_hitm: HITM samples, if the hardware gave any
 * @nr_pooled_hitm: those of them that a sweep would count again
 * @stalled: timer samples bear it out
 * @watched: the bytes that breakpoints covered, if the verdict rests on them
 * @truly_shared: the bytes that one thread writes and another uses
 * @refusal: the errno with which breakpoints were last refused, or 0
 * @accessors: those that took part; they borrow from the detector until it is next fed
 */
struct mw_conflict {
	enum mw_kind kind;
	enum mw_doubt doubt;
	bool sweep;
	bool has_kin;
	bool changes_owners;
	struct mw_place line;
	uint64_t span;
	uint64_t cost_ns;
	uint64_t unexplained_ns;
	uint64_t futex_ns;
	uint64_t first_at;
	uint64_t last_at;
	enum mw_role role;
	struct mw_lock_cost lock;
	bool in_kernel;
	uint64_t nr_hitm;
	uint64_t nr_pooled_hitm;
	bool stalled;
	__uint128_t watched;
	__uint128_t truly_shared;
	int refusal;
	MW_DECLARE_VEC(struct mw_accessor) accessors;
};

/**
 * struct mw_conflicts - the detector's conclusions so far
 * @line_size: 64, or 128 if pairs of lines count as one
 * @undecided: the suspects that could be neither convicted nor cleared, which have @undecided_ns in all
 * @nr_undecided: those of them that are costly for their process, alone or together
 * @contended_ns: the part of @undecided_ns at which threads were seen to contend
 * @cleared_ns: the stall of the suspects that were examined and found harmless
 * @nr_evicted: lines, instructions and suspects that were forgotten for lack of room
 */
struct mw_conflicts {
	MW_DECLARE_VEC(struct mw_conflict) list;
	MW_DECLARE_VEC(struct mw_conflict) undecided;
	uint64_t undecided_ns;
	uint64_t contended_ns;
	uint64_t cleared_ns;
	unsigned int line_size;
	unsigned int nr_undecided;
	uint64_t nr_evicted;
};

struct mw_sharing;

struct mw_sharing *mw_sharing_new(const struct mw_model *model, const struct mw_topology *topology,
				  unsigned int line_size);
void mw_sharing_free(struct mw_sharing *sharing);

/*
 * The stream. Hits come between the begin and the end of their window; a refused window has both
 * too. Of the window that ends, only its time and its absences are read. Windows need not be the planned ones: one
 * that is malformed, never ends, or lies on no suspect is ignored.
 */
void mw_sharing_access(struct mw_sharing *sharing, struct mw_process *process,
		       const struct mw_access *access);
/* A timer sample on an instruction that waits for earlier stores, after any accesses that it gave. */
void mw_sharing_wait(struct mw_sharing *sharing, struct mw_process *process,
		     const struct mw_access *wait);
/*
 * A sample in the kernel, whose address is 0 if it has none; or one in user mode that pauses or is just back from
 * a futex call. @futex is the call, if any.
 */
void mw_sharing_delay(struct mw_sharing *sharing, struct mw_process *process,
		      const struct mw_access *access, const struct mw_futex *futex);
void mw_sharing_glance(struct mw_sharing *sharing, pid_t tid, uint64_t time,
		       const struct mw_glance *glance);
void mw_sharing_note_pause(struct mw_sharing *sharing, pid_t pid);
/* Whether it wants to know the stores before the instruction at @ip, which a probe has hit. */
bool mw_sharing_traces(const struct mw_sharing *sharing, const struct mw_process *process,
		       uint64_t ip);
void mw_sharing_earlier_stores(struct mw_sharing *sharing, struct mw_process *process,
			       const struct mw_access *hit, const struct mw_earlier_stores *stores);
/* False for a hardware sample that would be ignored, and so need not be decoded. */
bool mw_sharing_wants(const struct mw_sharing *sharing, const struct mw_process *process,
		      const struct mw_access *access);
/* Whether some suspect was last sampled at this instruction. */
bool mw_sharing_suspects_code(const struct mw_sharing *sharing, const struct mw_process *process,
			      uint64_t ip);
void mw_sharing_window_begin(struct mw_sharing *sharing, const struct mw_window *window);
void mw_sharing_window_refill(struct mw_sharing *sharing, uint64_t time);
void mw_sharing_window_end(struct mw_sharing *sharing, const struct mw_window *ended);

/* The most useful window to open, if any. Planning changes nothing in the detector. */
bool mw_sharing_plan(const struct mw_sharing *sharing, const struct mw_allowance *allowance,
		     struct mw_window *window);
/* Whether the open window should go on, now that its hits so far have been taken. */
bool mw_sharing_plan_refill(const struct mw_sharing *sharing);
/* Threads whose samples are too few for a verdict or its cost. Returns how many. */
unsigned int mw_sharing_plan_boost(const struct mw_sharing *sharing,
				   const struct mw_allowance *allowance, pid_t *tids,
				   unsigned int max_tids);
/* Threads that use a contended lock on which they may sleep. Returns how many. */
unsigned int mw_sharing_plan_glances(const struct mw_sharing *sharing, pid_t *tids,
				     unsigned int max_tids);

/* The two CPUs that were last seen at a contended line, unless that was long before @now. */
bool mw_sharing_plan_timing(const struct mw_sharing *sharing, uint64_t now,
			    struct mw_rivals *rivals);

/* Of the suspects in @process, or for NULL of all. */
void mw_sharing_conclude(const struct mw_sharing *sharing, const struct mw_process *process,
			 struct mw_conflicts *conflicts);
/* Tells of each @store that probes found before the instruction at @ip, and in what @share of its runs. */
typedef void mw_wait_fn(void *context, struct mw_process *process, uint64_t ip, uint64_t store,
			double share);
void mw_sharing_list_waits(const struct mw_sharing *sharing, mw_wait_fn *take, void *context);
/* The share of its time from which a process cannot be called clean if that is undecided. */
double mw_costly_share(const struct mw_turns *turns);

static inline void mw_conflict_uninit(struct mw_conflict *conflict)
{
	mw_vec_free(&conflict->accessors);
	mw_vec_free(&conflict->lock.waiters);
}

void mw_conflicts_uninit(struct mw_conflicts *conflicts);

#endif
