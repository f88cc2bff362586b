/* SPDX-License-Identifier: GPL-2.0-only */
/* The sharing detector's state, and what its stages ask of each other. */
#ifndef MW_DETECT_SHARING_DETECTOR_H
#define MW_DETECT_SHARING_DETECTOR_H

#include "detect/sharing/kernel.h"
#include "detect/sharing/locks.h"
#include "detect/sharing/sweep.h"

/* A thread that was sampled on a suspect. */
struct sampled_thread {
	pid_t tid;
	uint64_t nr_samples;
	uint64_t last_at;
};

/* A suspect's stall at one place in the code. The first two members are as in struct charge. */
struct portion {
	uint64_t site;
	uint64_t probed_ip;
	uint64_t ns;
};

/**
 * struct looks - a look is a window, or the time between two refills of one
 * @count: those that could have shown contention, since a line's users were known and one of them was at it
 * @nr_near_misses: those in which one thread began just after another had used up its quota
 * @hitters: as in struct exchange, of all of them
 * @explained_cpus: summed over them
 */
struct looks {
	unsigned int count;
	unsigned int nr_contended;
	unsigned int nr_near_misses;
	uint64_t hitters;
	double explained_cpus;
};

/**
 * struct hot_line - a line that stalls enough to be watched for its own sake
 * @recent: those of the @looks that belong to the open window
 * @nr_contended_before: looks that found the same object contended at other addresses
 * @nr_fair: looks that were contended, or in which the users could have met
 * @nr_excused: the others, as far as the users run together when they are not watched
 * @nr_empty: looks without a hit, which are not among the @looks
 * @nr_clear: fair looks that were not contended, although two users came; they took in @nr_clear_stalls
 * @streak: contended looks in a row; @sustained once that was long
 * @nr_direct: the samples that gave its address without a probe
 * @stalls_before: all its stalls when the open window began
 * @nr_quiet: windows in which it did not stall
 * @was_at_it: a hit came as soon as the open window began
 * @comes_in_bursts: none did in its last window, although no user was waiting for a CPU
 * @is_crowded: in some window, its users were kept off the CPUs and not asleep
 * @surveyed: its census is complete, but for the thread @surveyed_owner if that is not 0
 * @settled: enough was seen for a verdict
 * @out_of_step: its threads used up their quotas one after the other, so they get larger ones
 * @specimen_for: the sweep whose HITM samples it is an example of, or 0
 */
struct hot_line {
	struct evidence *evidence;
	struct looks looks;
	struct looks recent;
	unsigned int nr_contended_before;
	unsigned int nr_fair;
	double nr_excused;
	unsigned int nr_empty;
	unsigned int nr_clear;
	uint64_t nr_clear_stalls;
	unsigned int streak;
	bool sustained;
	uint64_t nr_direct;
	uint64_t stalls_before;
	unsigned int nr_quiet;
	uint64_t window_began_at;
	bool was_at_it;
	bool comes_in_bursts;
	bool is_crowded;
	bool surveyed;
	pid_t surveyed_owner;
	bool settled;
	bool out_of_step;
	uint64_t specimen_for;
};

/**
 * struct blind - an instruction whose samples have no address
 * @placed: the stall that probes have moved to its lines' tallies
 * @stranded_ns: the part of that which went to lines that were seen too seldom to become suspects
 * @stranded_at: an address on one of those
 * @nearby_site: a wait that is so near that its samples name this instruction by themselves
 * @roams: it is a costly load that goes far from the @first_address of the thread @first_tid
 * @is_rare: it is a store that was blamed for a wait, but seldom runs
 */
struct blind {
	struct stall placed;
	uint64_t stranded_ns;
	uint64_t stranded_at;
	uint64_t nearby_site;
	pid_t first_tid;
	uint64_t first_address;
	bool roams;
	bool is_rare;
};

/**
 * struct wait - an instruction that waits for earlier stores, such as a fence or an unlock
 * @stores: that may come before it; each did in @nr_hits_after of the @nr_hits that probes have had
 * @layout: tells which processes have them at those addresses
 * @passed_ns: its stall that has gone to them
 * @traced_ns: its stall at the last probe
 * @is_explained: its own line is contended, which is reason enough for the wait
 */
struct wait {
	struct mw_earlier_stores stores;
	unsigned int nr_hits_after[MW_MAX_EARLIER_STORES];
	unsigned int nr_hits;
	uint64_t layout;
	uint64_t passed_ns;
	uint64_t traced_ns;
	bool is_explained;
};

/**
 * struct suspect - a tally that is worth breakpoints
 * @line: exactly one of this, @sweep, @blind and @wait is set
 * @process: a reference to the one that was last sampled
 * @ip: the last sample's, in that process
 * @example: an early sample, by which it is named if it stays undecided; its process is a reference
 * @portions: where its stall has been since it became a suspect
 * @is_on_own_stack: every sample was of the sampled thread's own stack
 * @due_at: no window before this
 * @nr_misses: windows in a row that found no contention, and nothing else that was new
 * @changes_hands: its line was seen to move between cores, so misses may be bad luck
 * @routine: its next window would only check on what is known
 * @refusal: the errno that kept its last window from opening, or 0
 */
struct suspect {
	struct tally *tally;
	struct hot_line *line;
	struct sweep *sweep;
	struct blind *blind;
	struct wait *wait;

	struct mw_process *process;
	uint64_t ip;
	struct mw_accessor example;
	MW_DECLARE_VEC(struct portion) portions;
	uint64_t last_at;
	struct sampled_thread threads[MAX_SAMPLED_THREADS];
	bool may_be_shared;
	bool is_on_own_stack;

	uint64_t due_at;
	unsigned int nr_windows;
	unsigned int nr_misses;
	bool changes_hands;
	bool routine;
	int refusal;
};

/* @process is a reference. */
struct probe_hit {
	struct mw_process *process;
	struct mw_access access;
};

/**
 * struct mw_sharing - the detector
 * @first_at: the time of the first sample; @period_ns is what the last one of the timer stood for
 * @contended_site: where the last sample was, if it was on a contended line
 * @look_began_at: the open window's begin, or its last refill
 * @window: the last one that began; it is still open if @window_open
 * @watched: the suspect that the window is for, which cannot be evicted meanwhile
 * @tracing: likewise one whose stall is being passed on to others
 * @watched_evidence: where the window's hits go, or NULL if nowhere
 */
struct mw_sharing {
	const struct mw_model *model;
	const struct mw_topology *topology;
	unsigned int line_size;
	struct tallies tallies;
	MW_DECLARE_VEC(struct suspect *) suspects;
	struct kernel_lines kernel;
	struct locks locks;

	uint64_t first_at;
	uint64_t period_ns;
	uint64_t contended_site;
	struct mw_rivals rivals;

	uint64_t look_began_at;
	struct mw_window window;
	bool window_open;
	struct suspect *watched;
	struct suspect *tracing;
	struct evidence *watched_evidence;
	struct hits hits;
	MW_DECLARE_VEC(struct probe_hit) probe_hits;
};

/* keys.c */
struct tally_key line_key(const struct mw_sharing *sharing, struct mw_place place);
struct tally_key sweep_key(const struct mw_process *process, uint64_t ip, uint64_t backing);
struct tally_key blind_key(const struct mw_process *process, uint64_t ip);
struct tally_key site_key(uint64_t site);
/* The place in the code where the thread stood. */
uint64_t site_of(const struct mw_process *process, const struct mw_access *access);
struct suspect *suspect_find(const struct mw_sharing *sharing, struct tally_key key);

/* weight.c */
struct roll roll_at(const struct mw_sharing *sharing, uint64_t now);
/* Whether @tally has at least one part in @one_in of the process's recent time. */
bool has_heat(const struct tally *tally, const struct mw_process *process, uint64_t time,
	      unsigned int one_in);
/* Its recent stall. Probes bring that of their lines only now and then, so there the sites tell. */
uint64_t suspect_heat(const struct mw_sharing *sharing, const struct suspect *suspect,
		      uint64_t now);
bool is_on_stack(const struct mw_process *process, uint64_t sp, uint64_t address);
/* How many times its stall a portion has, with what its blind instruction has gathered since the last probe. */
double backlog_factor(const struct mw_sharing *sharing, const struct suspect *suspect,
		      const struct portion *portion);
/* Whether so much stall must not go unmentioned. */
bool is_costly(uint64_t ns, const struct mw_process *process);
/* The same of a suspect, by all of its process's time or by the recent part. */
bool suspect_is_costly(const struct suspect *suspect, uint64_t now);

/* rivals.c */
/* For a sample or hit on a line that is contended. */
void rivals_note(struct mw_sharing *sharing, const struct mw_access *access);

/* intake.c */
void intake_timer_sample(struct mw_sharing *sharing, struct mw_process *process,
			 const struct mw_access *access);
void intake_hardware_sample(struct mw_sharing *sharing, struct mw_process *process,
			    const struct mw_access *access);
/* Whether the line, or the instruction's sweep, was seen often enough to be a suspect if it deserved to. */
bool intake_has_weighed(const struct mw_sharing *sharing, const struct mw_process *process,
			uint64_t ip, uint64_t address);
/* Charges the access's line and instruction. True if either is known to be contended. */
bool intake_stall(struct mw_sharing *sharing, struct mw_process *process,
		  const struct mw_access *access, const struct charge *charge);
/* Charges an instruction whose address is unknown. */
void intake_blind(struct mw_sharing *sharing, struct mw_process *process,
		  const struct mw_access *access, const struct charge *charge);

/* suspect.c */
/* Makes a suspect of @tally, which may be NULL, if it deserves that, and notes the sample. */
struct suspect *suspect_sighted(struct mw_sharing *sharing, struct tally *tally,
				struct mw_process *process, const struct mw_access *access,
				const struct charge *charge);
/* Makes a suspect of a line that is too cool for one, as a specimen for @parent, a sweep. */
void suspect_adopt(struct mw_sharing *sharing, struct tally *line, struct suspect *parent);
void suspect_free(struct suspect *suspect);
bool suspect_is_contended(const struct suspect *suspect);
bool suspect_is_cleared(const struct suspect *suspect);
void suspect_reschedule(struct suspect *suspect, uint64_t now, bool contended);

/* line.c, for suspects that are lines */
void line_window_begin(const struct mw_sharing *sharing, struct suspect *suspect);
/* @look is the window, but with the begin and end of one look. */
void line_look_end(struct suspect *suspect, const struct mw_window *look, const struct hits *hits);
enum outcome line_window_end(const struct mw_sharing *sharing, struct suspect *suspect,
			     const struct mw_window *window);
/* Whether its windows have often failed to catch its rivals together. */
bool line_needs_refills(const struct suspect *suspect);
bool line_needs_more_looks(const struct mw_sharing *sharing, const struct suspect *suspect);
/* Whether its windows have shown contention often enough to believe. */
bool line_is_contended(const struct suspect *suspect);
/* Whether several threads use it often, and one of them writes. */
bool line_has_rivals(const struct suspect *suspect);
/* Whether it is known only from one probe or two, which may have caught a sweep as it passed. */
bool line_is_tentative(const struct suspect *suspect);
bool line_is_cleared(const struct suspect *suspect);
/* The share of its stall during which another core stalled on it too, going by the samples. */
double line_share_in_company(const struct suspect *suspect);
/* Fills in @conflict as prove_by_hits() does; returns the explained share of the stall, or 0. */
double line_prove(const struct suspect *suspect, struct mw_conflict *conflict);

/* moves.c, for lines that hold an object which a garbage collector moves */
/* Whether its users have gone on to another line since it was last seen. */
bool line_was_left(const struct mw_sharing *sharing, const struct suspect *suspect);
unsigned int line_contended_elsewhere(const struct mw_sharing *sharing,
				      const struct suspect *suspect);
/* Whether it may have held the object of @proof at another time, and was not seen to be harmless then. */
bool line_held_the_same(const struct suspect *suspect, const struct mw_conflict *proof);

/* probe.c */
void probe_add_hit(struct mw_sharing *sharing, struct mw_process *process,
		   const struct mw_access *access);
void probe_end(struct mw_sharing *sharing, const struct mw_window *window);
/* Whether probes have spread a costly stall so thin that no suspect answers for it. */
bool probe_has_stranded(const struct mw_sharing *sharing, const struct suspect *suspect);
void probe_drop_hits(struct mw_sharing *sharing);

/* wait.c, for suspects that wait for earlier stores */
bool wait_needs_probe(const struct suspect *suspect);
void wait_probe_end(struct mw_sharing *sharing, const struct mw_window *window,
		    const struct mw_process *process, uint64_t ip);

/* length.c; each takes a short window with the usual quota, and changes what it has to */
void length_for_line(const struct mw_sharing *sharing, const struct suspect *suspect,
		     const struct mw_allowance *allowance, struct mw_window *window);
void length_for_sweep(const struct mw_sharing *sharing, const struct suspect *suspect,
		      const struct mw_allowance *allowance, struct mw_window *window);
void length_share_quota(const struct suspect *suspect, const struct cell cells[MW_NR_BREAKPOINTS],
			struct mw_window *window);
void length_for_probe(const struct mw_sharing *sharing, const struct suspect *suspect,
		      const struct mw_allowance *allowance, struct mw_window *window);
void length_for_turns(const struct mw_sharing *sharing, const struct suspect *suspect,
		      const struct mw_allowance *allowance, struct mw_window *window);

/* crew.c */
/* The busy threads that should watch the line of @window for @suspect, with @cells as their breakpoints. */
void crew_for_watch(const struct mw_sharing *sharing, const struct suspect *suspect,
		    const struct mw_allowance *allowance, struct cell cells[MW_NR_BREAKPOINTS],
		    struct mw_window *window);
/* The same for a probe, whose threads get no breakpoints yet. */
void crew_for_probe(const struct mw_sharing *sharing, const struct suspect *suspect,
		    const struct mw_allowance *allowance, struct mw_window *window);
bool is_idle(const struct mw_allowance *allowance, uint64_t sampled_at);

#endif
