/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every number that the sharing detector decides by, in the order of the stages in docs/method.md.
 * X_ONE_IN is a share: 20 means a twentieth. Most are judgements, so each says what it weighs.
 */
#ifndef MW_DETECT_SHARING_THRESHOLDS_H
#define MW_DETECT_SHARING_THRESHOLDS_H

#include "base/line.h"
#include "finding/report.h"

/* Stage 1, tally: where stalls are counted. */

/* A line worth reporting is sampled again long before another newcomer picks its set. */
#define NR_TALLY_SETS MW_SMALLER_IF_FUZZED(8192)
#define NR_TALLY_WAYS 4
/* A line with this much of its process's time is a matter of its own, and no part of a sweep. */
#define DOMINANT_ONE_IN 10

/* Stage 2, suspect: which tallies are worth breakpoints. */

/* A little under the 1% of a process's time that is reported, since few samples are rough. */
#define HOT_ONE_IN 128
/* Finding the stores before a wait takes several probes, so the wait must be nearly costly. */
#define TRACED_ONE_IN 32
/* While a process has few samples, any one of them would make a line hot. */
#define MIN_SIGHTINGS 3
/* No more tallies than this can be hot in one process. */
#define MAX_SUSPECTS HOT_ONE_IN
/* A newcomer must be this much hotter, or equals would evict each other before any verdict. */
#define EVICTION_MARGIN 2
/* Threads remembered for each suspect: as many as one window can watch. */
#define MAX_SAMPLED_THREADS 16
/* Accessors remembered for each line: a dozen for each of those threads. */
#define MAX_ACCESSORS 192
/* Once they are that many, a thread keeps so many instructions for the same bytes. More add nothing to a verdict. */
#define MAX_ALIKE 3
/* Threads remembered for each sweep: several for each CPU of the largest machines. */
#define MAX_RUNNERS 4096
/* Places in the code remembered for each suspect. Its stall at any others is taken to be like theirs. */
#define MAX_PORTIONS 32
/* Lines that hardware samples may add for one sweep: a few votes, and room left for others. */
#define MAX_ADOPTED 8

/* Stage 3, plan: where the next window goes, and when. */

/* A thread or a suspect that has had no sample for this long is not busy enough to matter. */
#define IDLE_NS (500 * NSEC_PER_MSEC)
/* A line that is seen to move ranks this much higher, so that one verdict is finished first. */
#define UNFINISHED_BONUS 4
/* One that several threads use and one writes is so much likelier to be contended than one with no such sign. */
#define RIVALS_BONUS 4
/* One that has its verdict ranks this much lower, since details matter less than another suspect's verdict. */
#define SETTLED_MALUS 16
/* When the budget is spent, a costly suspect may borrow for as many windows as a verdict takes. */
#define FIRST_LOOKS 6
/* If it was seen to be contended, the windows so far would be wasted without a few more. */
#define FIRST_LOOKS_IF_MOVING 16
/* So may a line with rivals that has this part of the time, since it is the likeliest to become a finding. */
#define PROMISING_ONE_IN 50
/* A thread that runs less than this part of the time cannot by itself keep others waiting for long. */
#define BUSY_ONE_IN 8
/* About how long a thread keeps a CPU that others are waiting for. */
#define TIME_SLICE_NS (4 * NSEC_PER_MSEC)
/* A longer window holds up the other suspects too much. */
#define LONG_WINDOW_NS (128 * NSEC_PER_MSEC)
/* A window that lasts for so many of a line's mean gaps between stalls seldom passes without one. */
#define GAPS_A_WINDOW 3
/* Shorter than a time slice or a burst that matters, and many times what waking up costs. */
#define REFILL_NS (3 * NSEC_PER_MSEC / 2)
/* Most looks find one thread alone, so they get just enough hits for MIN_TRANSFERS with a late start. */
#define REFILLED_QUOTA 10
/* A thread that begins this soon after the other's last hit may only have been slow to get its CPU back. */
#define NEAR_MISS_NS (300 * NSEC_PER_USEC)
/* Or, where traps are slow, after so many of them. */
#define NEAR_MISS_TRAPS 16
/* A refilled window ends after so many contended looks, so that the next can watch the other bytes. */
#define CONTENDED_LOOKS_A_WINDOW 3
/* Beside a line's known rivals, a window watches so many threads that there is no need to. */
#define GUESTS_A_WINDOW 2
/* On a line with one user, such threads fill the window only up to so many for each CPU. */
#define SEATS_A_CPU 2
/* A suspect's rank has halved after so many windows, so that none takes the whole budget. */
#define HALVING_WINDOWS 4
/* The usual limit of a stack. Further from the stack pointer, a mapping holds something else. */
#define STACK_REACH (UINT64_C(8) << 20)

/* Few threads have more than this in their frames, and few runtimes give a thread less of a stack. */
#define FRAMES_REACH (UINT64_C(256) << 10)

/* Misses in a row before looks get rarer. Two windows cover a line, and a third its used bytes. */
#define PATIENCE 3
/* For a line that has changed cores before, a miss may be bad luck. */
#define PATIENCE_IF_MOVING 12
/* For a written line with rivals it probably is: on a busy machine they seldom run at once. */
#define PATIENCE_WITH_RIVALS 48
/* Then the pause doubles with each miss, up to 2.5 s, so that a late start is still noticed. */
#define FIRST_BACKOFF_NS (20 * NSEC_PER_MSEC)
#define MAX_BACKOFF_SHIFT 7
/* After so many contended windows or specimens the cost is steady, and only needs rechecking. */
#define AMPLE_WINDOWS 16
#define AMPLE_SPECIMENS 6
#define RECHECK_NS (250 * NSEC_PER_MSEC)
/* Whatever refused the breakpoints, such as a debugger, will not let go at once. */
#define RETRY_REFUSED_NS NSEC_PER_SEC

/* Faster sampling stops here: a line's cost and its split are then known to a few percent. */
#define AMPLE_SAMPLES 400
/* So many tell its kind, and are all it gets while another costly suspect waits for a verdict. */
#define TELLING_SAMPLES 48
/* Without breakpoints the verdict rests on samples that coincide, and few do. */
#define AMPLE_UNWATCHED_SAMPLES 2000

/* A thread's hits on all its breakpoints add up, so until a verdict those in use share the quota of so many. */
#define FULL_QUOTAS 2
#define MIN_SHARED_QUOTA 6
/* While a line has one user, a window only has to tell whether another comes, and how often. */
#define SURVEY_QUOTA 4
/* A thread that has had no sample while the others had so many each is asleep. */
#define SLEEPER_SAMPLES 3
/* Other threads seldom use a thread's stack without being sampled there, so it ranks this much lower. */
#define OWN_STACK_MALUS 16

/* Hits for each thread of a probe: three steps, enough to tell a steady stride. */
#define PROBE_QUOTA 4
/* A probe is not worth its traps for less than these samples, nor for a small addition. */
#define MIN_BACKLOG 2
#define BACKLOG_ONE_IN 8
/* Until they lead to contention, probes come only when the stall has grown by this factor, and answer for more. */
#define BACKLOG_GROWTH 2
#define MAX_BACKLOG_GROWTH 16
/* In a long run, this much unplaced stall is no small addition any more. */
#define MAX_BACKLOG_NS NSEC_PER_SEC
/* Enough probes for an instruction's lines to become suspects and be watched. */
#define TRIAL_PROBES 3
/*
 * A load with this part of the time, over so much memory, needs more: to follow it, and to tell DRAM's part.
 * So does a costly instruction whose lines have yet to become suspects.
 */
#define ROAMING_BYTES (UINT64_C(128) << 10)
#define ROAMING_ONE_IN 8
#define ROAMING_PROBES 8
/* A probe that has caught nothing is made this much longer, since its threads may have had no CPU. */
#define PROBE_GROWTH 4
/* A probe that told nothing is tried again soon; one that showed jumps, in case they end. */
#define RETRY_PROBE_NS (100 * NSEC_PER_MSEC)
#define RETRY_SCATTERED_NS NSEC_PER_SEC

/* An instruction on fewer lines is no sweep: each of them is hot enough to be watched alone. */
#define MIN_SWEEP_LINES 5
/* Scattered over more than a core's own caches hold, a line would miss without sharing too. */
#define PRIVATE_CACHE_LINES ((1 << 20) / MW_LINE_SIZE)
/* The span says little of how many lines there are, so a few are tried for whether they come up again. */
#define SCATTERED_TRIALS 2
#define TRIAL_WINDOW_NS (16 * NSEC_PER_MSEC)
#define MIN_REVISITS 4
/* Fewer repeated lines than this give no usable estimate of how many lines there are. */
#define MIN_REPEATS 8
/* A specimen's window grows until a pass comes by. Waiting is cheap, but holds up other suspects. */
#define FIRST_SWEEP_WINDOW_NS (8 * NSEC_PER_MSEC)
#define MAX_SWEEP_WINDOW_NS (256 * NSEC_PER_MSEC)
#define SWEEP_WINDOW_GROWTH 4
/* A specimen whose bytes are not all verified by then gives way to a fresh one. */
#define MAX_SPECIMEN_WINDOWS 8
/* A pass this long may never come round again, so the window goes where it is heading. */
#define LONG_PASS_NS (40 * NSEC_PER_MSEC)
/* Random addresses seldom run in one direction for so many samples. */
#define MIN_TRACK_POINTS 6
/* Far enough ahead to arm the breakpoints, and to catch a thread that leads the sampled one. */
#define LEAD_NS (CONTENTION_SPAN_NS + 2 * NSEC_PER_MSEC)
/* The speed is only an estimate, so the window stays open well past the expected visit. */
#define AHEAD_WINDOW_NS (3 * LEAD_NS)

/* Stage 4, watch: what the hits of one window show. */

/* Accesses further apart than this do not contend. The value is Helm's. */
#define CONTENTION_SPAN_NS (5 * NSEC_PER_MSEC)
/* A hot line must go there and back twice; threads that take turns hand it over once. */
#define MIN_TRANSFERS 4
/* A typical core-to-core transfer in a server. It only bounds a cost that samples measure. */
#define TRANSFER_NS 100.0
/* Traps vary this much between cores and moments, so a shorter gap between hits means no gap. */
#define TRAP_TOLERANCE 1.5
/* One access can set off several breakpoints. Hits within this part of a trap are one trap. */
#define SAME_TRAP_ONE_IN 3
/* A monitor that looks now and then keeps up with neither this part of the transfers nor this rate. */
#define REGULAR_ONE_IN 16
#define ALWAYS_REGULAR_PER_NS (1.0 / (16 * NSEC_PER_USEC))
/* Looks differ, so an accessor that kept up with one needs only this part of the rate that the busiest asks for. */
#define NEAR_BAR_ONE_IN 16
/* A thread that had a CPU for less than this part of a window has not been watched. */
#define PRESENT_ONE_IN 16
/* A thread that waited for a CPU for this part of a window may have missed the others because of that. */
#define STARVED_ONE_IN 4
/* One thread may hand bytes over to another. Only if they come back are they shared. */
#define MIN_ALTERNATIONS 3
/* A thread walks through a line if it goes round so many places in order. A quota's end makes it skip a few. */
#define MIN_WALKED_PLACES 4
#define STRAY_STEPS_ONE_IN 8
/* A specimen is visited too seldom for rates, so there an accessor needs this part of the visits. */
#define REGULAR_VISITS_ONE_IN 4
/* No window lasts this long, so an accessor that has been idle for longer is not in use by one. */
#define LONGER_THAN_WINDOWS_NS NSEC_PER_SEC

/* A store that runs less often cannot hold up 1% of the time, however slow it is. */
#define RARE_GAP_NS (20 * NSEC_PER_USEC)
/* Each trap between two probe hits may take this many times what was measured. */
#define PROBE_TRAP_TOLERANCE 2
/* Steps of up to so many bytes are a walk through memory, even if they are uneven. */
#define NEARBY_STRIDE UINT64_C(512)

/* Stage 5, verdict: is it contended, and of which kind? */

/* Fewer samples, or fewer HITM samples, cannot tell a cost of 1% from nothing. */
#define MIN_SAMPLES MW_MIN_FINDING_SAMPLES
/* A suspect with this much of its process's time must not go unmentioned for lack of a verdict. */
#define COSTLY_ONE_IN 20

/* Traps stretch time, so a brief visitor overlaps one window, or a few of many, by luck. */
#define MIN_CONTENDED_WINDOWS 2
#define CONTENDED_WINDOWS_ONE_IN 5
/* Other threads with this part of a line's samples are rivals, and no brief visitors. */
#define RIVAL_ONE_IN 20
/* No brief visitor is there for so many looks in a row. */
#define SUSTAINED_LOOKS 3
/* Rivals that could have met in so many looks, and did not, take turns. */
#define CLEARING_LOOKS 12
/* Contention may come in bursts, so those looks must have taken in so many of a costly line's stalls. */
#define CLEARING_STALLS 2
/* Where the timer is paced, no window may ever do so. After so many they count all the same. */
#define MAX_QUIET_WINDOWS 8
/* Once so many watched threads have ended, a program is taken to keep replacing them with their like. */
#define MIN_SUCCEEDED_THREADS 6
/* So many specimens clear a sweep; one more or one less if samples show its lines to have two threads or one. */
#define CLEARING_SPECIMENS 2
/* One such line may lie at the edge of two threads' ranges. */
#define MIN_CROSSINGS 2
/* A window sees half a line, so a verdict from this many has seen each half contended twice. */
#define SETTLING_WINDOWS 4
/* Lines at the edges of the threads' ranges are contended in any loop, and must not convict it. */
#define MIN_CONTENDED_SPECIMENS 3
#define CONTENDED_SPECIMENS_ONE_IN 3
/* Lines this near, at which one instruction stalls, are taken to be of one array. */
#define KIN_REACH_LINES 64
/* Samples miss the ends of an array, so a sweep over the same one may reach this part further. */
#define KIN_MARGIN_ONE_IN 8
/* A slot that passes from one thread to another looks shared in fewer of the windows than this. */
#define SHARED_WINDOWS_ONE_IN 3
/* Bytes that went back and forth in more than this part are shared. With less, padding gains nearly all. */
#define ALTERNATING_WINDOWS_ONE_IN 4
/* While threads have used the same bytes, but were never seen to share them, a line gets this many. */
#define AMPLE_WINDOWS_IF_UNCLEAR 48

/* Threads that hand a line over once make a pair of hardware samples or two. */
#define MIN_PAIRS 3
/* An occasional monitor makes less than this part of the pairs, so its bytes are not shared. */
#define SHARED_PAIRS_ONE_IN 50
/* An accessor with less than this part of the hardware samples is no part of the contention. */
#define RARE_ACCESSOR_ONE_IN 500

/* A single timer sample may be an initialisation, or a misread instruction. */
#define MIN_ACCESSOR_SAMPLES 2
/* Far less than a time slice, so that threads which take turns are seldom sampled this close. */
#define CLOSE_SAMPLES_NS (100 * NSEC_PER_USEC)
/* A small part of a time slice, for threads that only the scheduler takes off their CPUs. */
#define ONE_SLICE_NS (TIME_SLICE_NS / 6)
/* A few close samples fall at the changes of turn. */
#define MIN_CLOSE_SAMPLES 4
/* Of the close samples that chance gives threads that run at once; the rest is room for noise. */
#define MIN_CLOSE_OF_EXPECTED 0.4

/* If one truly shared group has this much of the stall, padding the others would gain little. */
#define TRUE_SHARING_PERCENT 90
/* Locked writes always stall. With less than this part of the samples, the timer misses them. */
#define UNSAMPLED_ONE_IN 10
/* A group with this part of the busiest one's locked hits is then taken to be costly too. */
#define RIVAL_HITS_ONE_IN 4

/* Locks. */

/* So many samples in futex waits tell whether they expect the same value; three in four must. */
#define MIN_LOCK_WAITS 4
#define USUAL_VALUE_LEAD_ONE_IN 2
/* What the word of a mutex holds while threads sleep on it, in glibc and in Rust. */
#define TAKEN_WITH_WAITERS 2
/* Traps vary, so of a time between hits that they seem to fill, this part is still taken for the thread's own. */
#define OWN_TIME_ONE_IN 16
/* The scheduler's account of a running thread lags by a tick, which must be little beside this. */
#define MIN_GLANCED_NS (100 * NSEC_PER_MSEC)
/* From a pause to the instructions of the same loop that use the lock, in bytes. */
#define SPIN_LOOP_REACH 256
#define MAX_FUTEX_WORDS 512
#define MAX_SPINS 1024
#define MAX_SLEEPERS 1024
#define MAX_LOCK_USERS 256

/* Lines in the kernel. */

/* A thread whose last sample is no older than so many periods is taken to be running still. */
#define STILL_RUNNING_PERIODS 6
/* A line that has 1% of two threads' time is sampled about this often. */
#define MEETING_SPAN_NS (250 * NSEC_PER_MSEC)
/* A thread that changes CPUs while its neighbour does can make one meeting or two without any contention. */
#define MIN_MEETINGS 4
/* With meetings in this part of the samples, sharing explains the whole stall. */
#define MEETINGS_ONE_IN 3
#define MAX_KERNEL_LINES 4096

/* A transfer is timed only while contention goes on. Samples reach the detector up to this late. */
#define RIVALS_FRESH_NS (500 * NSEC_PER_MSEC)

#endif
