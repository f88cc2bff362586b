/* SPDX-License-Identifier: GPL-2.0-only */
/* What it costs to go through memory, by the state that its lines are in. 0 is unknown. */
#ifndef MW_MACHINE_CALIBRATION_COHERENCE_H
#define MW_MACHINE_CALIBRATION_COHERENCE_H

#include "base/codec.h"
#include "base/line.h"

#define MW_MAX_COHERENCE_THREADS 64
/* Curves are measured with 1, 2, 4 and so on threads, up to that maximum. */
#define MW_NR_THREAD_COUNTS 7
#define MW_NR_CURVE_SIZES 27
#define MW_MAX_PAIRED_CORES 32
#define MW_MAX_SAVED_STRIDES 12
#define MW_MAX_STRIDE (1 << 20)

/* The MOESI state in which a core finds a line. For a miss, it is that in another core's cache. */
enum mw_line_state {
	MW_HIT_MODIFIED,
	MW_HIT_EXCLUSIVE,
	/* This core has read what another core wrote. */
	MW_HIT_SHARED,
	/* Another core has read what this core wrote. */
	MW_HIT_OWNED,
	MW_MISS_MODIFIED,
	MW_MISS_EXCLUSIVE,
	MW_MISS_SHARED,
	MW_MISS_INVALID,
	MW_NR_LINE_STATES,
};

enum mw_move_op {
	MW_MOVE_LOAD,
	MW_MOVE_STORE,
	/* A non-temporal store, which leaves the line in no cache. */
	MW_MOVE_STREAM,
	/* Evicts the bytes from every cache. It is never timed. */
	MW_MOVE_FLUSH,
};

/* A case is an access that can be timed, on a line in one of the states. */
#define MW_NR_CASES (MW_MOVE_FLUSH * MW_NR_LINE_STATES)
/* Only loads and plain stores can have a stride. */
#define MW_NR_STRIDED_CASES (MW_MOVE_STREAM * MW_NR_LINE_STATES)

static inline unsigned int mw_case_of(enum mw_move_op op, enum mw_line_state state)
{
	return op * MW_NR_LINE_STATES + state;
}

static inline enum mw_move_op mw_op_of_case(unsigned int which)
{
	return which / MW_NR_LINE_STATES;
}

/*
 * How much of a cache each line of a strided walk uses up. A stride that is a multiple of 2^n lines
 * reaches only one set in 2^n, so the cache holds that many times fewer of its lines.
 */
static inline uint64_t mw_room_for_line(uint64_t stride)
{
	return max(stride & -stride, MW_LINE_SIZE);
}

/* The index of the smallest measured thread count that is at least @nr_threads. */
static inline unsigned int mw_thread_count_index(unsigned int nr_threads)
{
	return nr_threads > 1 ? 32 - __builtin_clz(nr_threads - 1) : 0;
}

struct mw_curve_point {
	float ns;
	float spread;
};

/**
 * struct mw_curves - how long each of @nr_threads takes, all at once, over a chunk of its own
 * @handoff_ns: the latency between the first two cores while the curves were measured
 * @points: by case, and by the index of the chunk's size
 */
struct mw_curves {
	unsigned int nr_threads;
	double handoff_ns;
	struct mw_curve_point points[MW_NR_CASES][MW_NR_CURVE_SIZES];
};

/* The time for each line, by case and by the index of the size of cache that the lines use up. */
struct mw_stride_curves {
	uint64_t stride;
	float line_ns[MW_NR_STRIDED_CASES][MW_NR_CURVE_SIZES];
};

/* @ns[i][j] is the latency between @cpus[i] and @cpus[j]. */
struct mw_core_pairs {
	unsigned int nr_cpus;
	unsigned int cpus[MW_MAX_PAIRED_CORES];
	float ns[MW_MAX_PAIRED_CORES][MW_MAX_PAIRED_CORES];
	double spread;
};

/**
 * struct mw_coherence - all of these costs
 * @curves: from one thread up
 * @strides: of one thread; the unused ones are last, and have a stride of 0
 * @cores_moved: a hypervisor changed the distance between the cores
 */
struct mw_coherence {
	struct mw_curves curves[MW_NR_THREAD_COUNTS];
	struct mw_stride_curves strides[MW_MAX_SAVED_STRIDES];
	struct mw_core_pairs pairs;
	bool cores_moved;
};

/* The names that JSON uses. */
extern const char *const mw_line_state_names[MW_NR_LINE_STATES];
extern const char *const mw_case_names[MW_NR_CASES];

size_t mw_curve_size(unsigned int index);

/* Codes a measurement that is 0 in the struct, and null in JSON, if it is unknown. */
static inline bool mw_code_figure(struct mw_codec codec, const char *key, double *figure)
{
	return mw_codec_number_if(codec, key, figure, *figure > 0);
}

/* Its keys are members of the profile's own object. */
void mw_code_coherence(struct mw_codec profile, struct mw_coherence *coherence);

#endif
