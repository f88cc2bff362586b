/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The numbers that the DRAM detectors decide by; docs/dram.md tells how. X_ONE_IN is a share: 20
 * means a twentieth.
 */
#ifndef MW_DETECT_DRAM_THRESHOLDS_H
#define MW_DETECT_DRAM_THRESHOLDS_H

#include "base/line.h"

/* A finding of any kind needs 1% of the time, as one of sharing does. */
#define MIN_COST_ONE_IN 100

/* Memory-boundedness. Every program waits for memory a little; from this share on, it matters. */
#define MIN_BOUND_SHARE 0.25
/* The timer counts only waits that look like misses of the last cache, which are a part of those stalls. */
#define MIN_MISSING_SHARE 0.1
/* Over a few milliseconds or less, counters that take turns cannot be compared. */
#define MIN_CYCLES 1e7
/* With fewer timer samples, a share is too rough to compare with MIN_MISSING_SHARE. */
#define MIN_STALLS 40
/* An object is named if it has this share of the time, and is no small part of the cache. */
#define MIN_OBJECT_SHARE 0.05
#define MIN_OBJECT_ONE_IN 16
/* An object misses if one in so many of its samples is far from the last. Fewer still push others out of the cache. */
#define MISSING_ONE_IN 2
#define CROWDING_ONE_IN 4

/* Misses by the timer. Even a slow sweep through DRAM covers a byte in this time; a tile does not. */
#define NS_PER_BYTE 2
/* A probe's hit has no period, so it is given the timer's usual one. */
#define USUAL_PERIOD_NS (2 * NSEC_PER_MSEC)
/* Hits this close together come from one probe, and count as one step. */
#define PROBE_WINDOW_NS NSEC_PER_MSEC
/* Near is at most this part of the range, so that random addresses are seldom near by chance. */
#define NEAR_ONE_IN 64
/* Fewer lines sampled twice give no usable estimate of the working set. */
#define MIN_REPEATS 3
#define REPEATS_STANDARD_ERRORS 2
/* Prefetchers stop at the end of a page, so a sweep may stall on only the first lines of each. */
#define PREFETCHER_PAGE 4096
#define PAGE_START (4 * (uint64_t)MW_LINE_SIZE)

/* Strides. With fewer steps, chance alone can give most of them a common factor. */
#define MIN_STEPS 24
/* A thread that lets so many accesses of others pass has stopped. */
#define MAX_PASSED 256
/* A shorter stride uses every line, and so every channel and bank. */
#define MIN_STRIDE (2 * (uint64_t)MW_LINE_SIZE)

/* Patterns. Reading an instruction's loop takes as long as some dozens of samples, and a burst as some hundreds. */
#define MIN_SAMPLES_TO_STUDY 5
#define STUDY_ONE_IN 200
#define MIN_SAMPLES_TO_BURST 8
#define BURST_ONE_IN 100
/* With this share, an instruction gets further and longer bursts, and gets them on credit. */
#define MAJOR_ONE_IN 25
#define BURST_QUOTA 32
/* Code that has had no sample for this long is not likely to run during a window. */
#define RECENT_NS (250 * NSEC_PER_MSEC)
#define BURST_WINDOW_NS (6 * NSEC_PER_MSEC)
#define MAX_BURST_DOUBLINGS 3
#define BURST_PAUSE_NS (20 * NSEC_PER_MSEC)
#define MAX_PAUSE_DOUBLINGS 10
/* One burst may fall on an odd moment. */
#define MIN_BURSTS 2
#define MAX_BURSTS 4
/* The bursts are taken anew whenever the instruction's wait has grown by this factor. */
#define RENEWAL_GROWTH 4
#define MIN_RENEWAL_NS (100 * NSEC_PER_MSEC)
#define MIN_PLAIN_PASSES 16
#define MIN_BURST_STEPS 8
/* Prefetchers take steps up to this length for one stream, and fetch all lines of it. */
#define MAX_SHORT_STEP (2 * (uint64_t)MW_LINE_SIZE)
/* A run is at least a line and a half, and ends before a prefetcher has made up for the miss at its start. */
#define MIN_RUN_BYTES 96
#define MAX_RUN_BYTES (UINT64_C(2) * PREFETCHER_PAGE)
/* After a page or so in order, a shorter jump may be to the next of the pages that memcpy() copies side by side. */
#define MIN_FAR_JUMP (64 << 10)
/* Longer runs at even distances are the rows of a tile. */
#define MAX_STRIDED_RUN (4 * (uint64_t)MW_LINE_SIZE)
#define LIKE_LEAP_ONE_IN 16
#define MAX_LEAP_CHANGE 256
#define MIN_RETURNS UINT64_C(2)
/* A chain of one or two is a hash table's, where the wait is for the random bucket. */
#define MIN_CHAIN_LENGTH 3
#define MIN_RESUMED 4
#define MAX_RESUMING_STEP 32
/* A core looks some hundred instructions ahead, so it has about ten passes of such a loop under way. */
#define MAX_OVERLAPPING_LOOP 32
/* With so few instructions a lookup, it has as many misses under way as it can, and prefetching adds none. */
#define MAX_TIGHT_LOOKUP 8
/* In smaller records, little is gained by leaving fields out. */
#define MIN_RECORD 32
#define MAX_USUAL_RECORD 512
#define MIN_VISITS 4
/* This stride reaches an eighth of the first-level cache's sets. */
#define MIN_CONFLICTING_STRIDE 512
/* For a recording that does not tell. */
#define USUAL_L1_BYTES (32 << 10)
#define USUAL_L2_BYTES (1 << 20)
/* An object has the pattern of its costliest instructions, if those have this part of its wait. */
#define LEADING_PATTERN_ONE_IN 5
/* A loop transposes if the array that it goes through in order is at least this part of the strided one. */
#define TRANSPOSED_ONE_IN 8
/* Shorter columns are those of a tile, or of a few arrays that are used side by side. */
#define MAX_TILE_ROWS 64
/* Up to here, prefetching the next line of each stream gains about as much as having fewer streams does. */
#define MAX_CACHED_STREAMS 4096
/* A chase that ends this soon is a search, of which others could run beside it. */
#define MAX_SEARCH_LENGTH 48

/* NUMA. With so many accesses, chance opens a gap of MIN_IMBALANCE under once in a thousand. */
#define MIN_ACCESSES_OF_NODE 20
#define MIN_IMBALANCE 0.5
/*
 * Interleaving spreads pages, not accesses. In Helm's measurements, objects with a few busy pages
 * kept an imbalance of up to 0.8 when interleaved, and those that lay on one node had 0.9 or more.
 */
#define MIN_IMBALANCE_TO_INTERLEAVE 0.85
/* A thread that strayed to another node for a moment must not make the imbalance. */
#define MINOR_NODE_ONE_IN 10
/* Evenly remote is bad too. On many nodes the limit is a part of the little that interleaving gives. */
#define MIN_LOCAL_SHARE 0.2
#define MIN_OF_INTERLEAVED 0.8
/* By chance, interleaved memory falls so many standard errors short about once in a thousand. */
#define MIN_STANDARD_ERRORS 3
/* The timer sees cached accesses too, so the object must take a good part of the cache. */
#define MIN_FOOTPRINT_ONE_IN 4
/* Nodes keep to parts of their own if few of enough returns to a part come from another node. */
#define MIN_REVISITS 8
#define CROSSINGS_ONE_IN 8

/* Contention. Fewer loads give no usable mean; CONFIDENCE is Student's t there, for 95% one-sided. */
#define MIN_LOADS 25
#define CONFIDENCE 1.71
/* Code whose loads seldom reach DRAM would gain little from faster DRAM. */
#define MIN_MISSES_ONE_IN 10
/* A wait for DRAM with this much of the time must not go unmentioned for lack of usable loads. */
#define COSTLY_ONE_IN 20
/* Two calibrations of one machine differ by a few percent. */
#define MIN_RELATIVE_LATENCY 1.1
/* Up to four cores can be slow for want of their own fill buffers, while DRAM has time to spare. */
#define ENOUGH_CORES 5
#define ENOUGH_CORES_IF_ALL 3
/* At this part of a socket's peak, DRAM is crowded however few cores load from it. */
#define BUSY_UTILISATION 0.6

/* Controllers. Several times what any of them does, since perf may have added sockets up. */
#define MAX_COMMANDS_PER_NS 8.0
/* A nearly idle socket's traffic is often uneven, and costs nothing. */
#define MIN_BYTES_PER_SECOND 1e9
#define MIN_UTILISATION 0.05
/* At this skew, the busiest channel is full when the mean one has a quarter to spare. */
#define MIN_SKEW 1.3
/* Nodes explain a skew if they leave under this part of it, which one busy channel never does. */
#define SKEW_LEFT_ONE_IN 3
/* Sequential streams close each other's rows now and then too, so it takes a large part. */
#define MIN_CONFLICT_RATIO 0.4
/* A burst matters, but one stray interval does not. */
#define LASTING_ONE_IN 20
#define LASTING_NS (900 * NSEC_PER_MSEC)

#endif
