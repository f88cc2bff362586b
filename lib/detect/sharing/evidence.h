/* SPDX-License-Identifier: GPL-2.0-only */
/* All that is known of who uses one line: evidence.c gathers it, and proof.c reads it. */
#ifndef MW_DETECT_SHARING_EVIDENCE_H
#define MW_DETECT_SHARING_EVIDENCE_H

#include "detect/sharing/sharing.h"
#include "detect/sharing/census.h"
#include "detect/sharing/coverage.h"
#include "detect/sharing/pairs.h"
#include "detect/sharing/tally.h"

/**
 * struct closeness - pairs of samples on a line, from two cores and within some span of time
 * @unpaused: as many as there would be without pauses of the timer
 * @stall_ns: the stall that they stand for, of which they are a random part
 */
struct closeness {
	uint64_t count;
	double unpaused;
	double stall_ns;
};

/**
 * struct evidence - one line
 * @stall_at: sampled time, by the access's first byte
 * @close: timer samples that came right after one from another core
 * @in_one_slice: those that came so soon after it that both threads most likely still had their CPUs
 * @first_tid: the first thread that was seen on it; @has_two_users once there was another
 * @eager_tid: a thread whose hits came fast enough to contend; @has_two_eager once there was another
 * @highest_bar: the rate, in accesses a nanosecond, that it took to keep up with the busiest look
 * @walked: bytes that two threads go through in order, all of them each time
 * @stored: by its first byte, what the last write in the window that began at @stored_since has left
 * @pairs: NULL until there is a hardware sample
 */
struct evidence {
	struct mw_place line;
	struct coverage coverage;
	MW_DECLARE_VEC(struct mw_accessor) accessors;
	uint64_t stall_at[MW_MAX_LINE_SIZE];
	struct closeness close;
	struct closeness in_one_slice;
	uint64_t last_sample_at;
	unsigned int last_sample_core;
	struct census census;
	pid_t first_tid;
	bool has_two_users;
	pid_t eager_tid;
	bool has_two_eager;
	double highest_bar;
	__uint128_t walked;
	uint32_t stored[MW_MAX_LINE_SIZE];
	uint64_t stored_since;
	struct pairs *pairs;
};

struct evidence *evidence_new(struct mw_place line, unsigned int line_size);
void evidence_free(struct evidence *evidence);

static inline void evidence_note_user(struct evidence *evidence, pid_t tid)
{
	evidence->first_tid = evidence->first_tid ?: tid;
	evidence->has_two_users |= tid && tid != evidence->first_tid;
}

/* The only thread that is known to use the line, or 0. */
static inline pid_t evidence_owner(const struct evidence *evidence)
{
	return evidence->has_two_users ? 0 : evidence->first_tid;
}

/* @access has an exact address, and starts on the line. */
void evidence_add_sample(struct evidence *evidence, struct mw_process *process,
			 const struct mw_access *access, const struct stall *stall,
			 unsigned int core);
/* Returns the accessor's index, which holds until @window ends; -1 if there is none. */
int evidence_add_hit(struct evidence *evidence, struct mw_process *process,
		     const struct mw_access *access, const struct mw_window *window);

/* Whether @access shows that the bytes have been freed, and now belong to another object. */
bool evidence_is_outdated(const struct evidence *evidence, const struct mw_process *process,
			  const struct mw_access *access);

/* Whether they differ only in their instruction. */
bool accessors_are_alike(const struct mw_accessor *a, const struct mw_accessor *b);

/* The offset that @tid waits for or uses most, or -1. */
int evidence_favourite(const struct evidence *evidence, pid_t tid);

/* Whether @tid was seen to write to the line, or for 0 any thread. */
bool evidence_has_writer(const struct evidence *evidence, pid_t tid);

/* proof.c */
bool has_two_threads(const struct mw_accessor *accessors, size_t count);
/* Whether its users had every chance to meet during a window that has ended. @hitters is as in struct exchange. */
bool could_have_met(const struct evidence *evidence, const struct mw_window *window,
		    uint64_t hitters);
/*
 * Whether enough is known to tell the kind, although threads that seldom meet have not been caught on all their
 * bytes. Those with nearly all of the stall, or those that several threads use, must have been seen contended.
 */
bool shows_enough_bytes(const struct evidence *evidence);
/* Whether some bytes have had a writer and another user, and yet are not known to be shared. */
bool shows_handovers(const struct evidence *evidence);
/* Whether two threads used the line over the same stretch of time, and one of them wrote. */
bool shows_overlap(const struct evidence *evidence);
/* Whether breakpoints have covered every byte, and neither they nor any sample showed a write. */
bool shows_only_reads(const struct evidence *evidence);

/*
 * Each fills in the kind, line, byte masks and accessors of @conflict, which must have none yet. The
 * caller frees the accessors. False or 0 means that this kind of evidence proves nothing.
 */
bool prove_by_hits(const struct evidence *evidence, struct mw_conflict *conflict);
bool prove_by_pairs(const struct evidence *evidence, struct mw_conflict *conflict);
/* Returns the share of the line's stall that other threads explain. */
double prove_by_closeness(const struct evidence *evidence, const struct closeness *closeness,
			  uint64_t span_ns, struct mw_conflict *conflict);

/* Each time another thread waits for the line, the busiest one waits to get it back. */
static inline double explained_by_rivals(uint64_t nr_of_rivals, uint64_t nr_samples)
{
	return min(1.0, 2.0 * (double)nr_of_rivals / (double)nr_samples);
}

/* tasks.c: gives all of a goroutine's accessors to one of the threads that it ran on. */
void settle_tasks(struct mw_conflict *conflict);

/* classify.c: sets the kind to false, true or mixed, from the accessors and truly shared bytes of @conflict. */
void classify(struct mw_conflict *conflict, const struct evidence *evidence);

#endif
