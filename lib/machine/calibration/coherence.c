// SPDX-License-Identifier: GPL-2.0-only
#include "machine/calibration/coherence.h"

#define SMALLEST_SIZE ((size_t)4096)
/* Up to 4 MiB, where the private caches end, there are two sizes to each doubling. */
#define LAST_FINE_SIZE 20
/* Anything longer in a profile is damage, and might not fit a float. */
#define MAX_NS 1e12

#define STATE_NAMES(op)                                                         \
	op "hit_modified", op "hit_exclusive", op "hit_shared", op "hit_owned", \
		op "miss_modified", op "miss_exclusive", op "miss_shared", op "miss_invalid"

/* The latency between two CPUs, as the profile lists it. */
struct saved_pair {
	unsigned int from, to;
	float ns;
};

const char *const mw_line_state_names[MW_NR_LINE_STATES] = { STATE_NAMES("") };
const char *const mw_case_names[MW_NR_CASES] = { STATE_NAMES("load_"), STATE_NAMES("store_"),
						 STATE_NAMES("stream_") };

size_t mw_curve_size(unsigned int index)
{
	if (index > LAST_FINE_SIZE)
		return SMALLEST_SIZE << (index - LAST_FINE_SIZE / 2);
	return (SMALLEST_SIZE << index / 2) * (2 + index % 2) / 2;
}

/* MW_NR_CURVE_SIZES if @size is not one of ours. */
static unsigned int index_of_size(uint64_t size)
{
	unsigned int index = 0;

	while (index < MW_NR_CURVE_SIZES && mw_curve_size(index) != size)
		index++;
	return index;
}

/* A figure that is read as below @lowest, or as absurdly large, stays unknown. */
static void code_within(struct mw_codec codec, const char *key, float *figure, double lowest)
{
	double value = *figure;

	if (mw_code_figure(codec, key, &value) && mw_codec_reads(codec))
		*figure = value >= lowest && value < MAX_NS ? (float)value : 0;
}

/* The list has only the sizes that were measured. A size that is not one of ours is skipped. */
static void code_curve(struct mw_codec codec, unsigned int which, struct mw_curves *curves)
{
	struct mw_curve_point *points = curves->points[which];
	MW_DECLARE_VEC(uint64_t) sizes = {};

	for (unsigned int i = 0; i < MW_NR_CURVE_SIZES; i++)
		if (points[i].ns)
			*mw_vec_push(&sizes) = mw_curve_size(i);
	mw_codec_for_each(entry, size, codec, mw_case_names[which], &sizes) {
		unsigned int i;

		mw_codec_count(entry, "bytes", size);
		i = index_of_size(*size);
		if (i == MW_NR_CURVE_SIZES)
			continue;
		code_within(entry, "ns", &points[i].ns, 1);
		if (!mw_codec_reads(entry))
			mw_json_put_count(entry.json, "bandwidth",
					  (uint64_t)((double)(curves->nr_threads * *size) *
						     NSEC_PER_SEC / points[i].ns));
		code_within(entry, "spread", &points[i].spread, 0);
	}
	mw_vec_free(&sizes);
}

static void code_curves(struct mw_codec codec, struct mw_coherence *coherence)
{
	MW_DECLARE_VEC(unsigned int) counts = {};
	struct mw_curves *curves = coherence->curves;

	for (size_t i = 0; i < MW_NR_THREAD_COUNTS && curves[i].nr_threads; i++)
		*mw_vec_push(&counts) = curves[i].nr_threads;
	mw_codec_for_each(entry, nr_threads, codec, "coherence", &counts) {
		struct mw_codec cases;

		mw_codec_count(entry, "threads", nr_threads);
		if (!*nr_threads || *nr_threads > MW_MAX_COHERENCE_THREADS ||
		    curves == coherence->curves + MW_NR_THREAD_COUNTS)
			continue;
		if (mw_codec_reads(entry))
			curves->nr_threads = *nr_threads;
		mw_code_figure(entry, "handoff_ns", &curves->handoff_ns);
		cases = mw_codec_object(entry, "curves");
		for (unsigned int which = 0; which < MW_NR_CASES; which++)
			code_curve(cases, which, curves);
		curves++;
	}
	mw_vec_free(&counts);
}

static void code_stride_curve(struct mw_codec codec, const char *name, float *line_ns)
{
	MW_DECLARE_VEC(uint64_t) sizes = {};

	for (unsigned int i = 0; i < MW_NR_CURVE_SIZES; i++)
		if (line_ns[i])
			*mw_vec_push(&sizes) = mw_curve_size(i);
	/* Most cases are never measured with a stride, so they are not even named. */
	if (!sizes.count && !mw_codec_reads(codec))
		return;
	mw_codec_for_each(entry, size, codec, name, &sizes) {
		mw_codec_count(entry, "bytes", size);
		if (index_of_size(*size) < MW_NR_CURVE_SIZES)
			code_within(entry, "line_ns", &line_ns[index_of_size(*size)], 0);
	}
	mw_vec_free(&sizes);
}

static void code_strides(struct mw_codec codec, struct mw_coherence *coherence)
{
	struct mw_stride_curves *curves = coherence->strides;
	MW_DECLARE_VEC(uint64_t) strides = {};

	for (size_t i = 0; i < MW_MAX_SAVED_STRIDES && curves[i].stride; i++)
		*mw_vec_push(&strides) = curves[i].stride;
	mw_codec_for_each(entry, stride, codec, "strides", &strides) {
		struct mw_codec cases;

		mw_codec_count(entry, "stride", stride);
		if (!*stride || *stride > MW_MAX_STRIDE ||
		    curves == coherence->strides + MW_MAX_SAVED_STRIDES)
			continue;
		if (mw_codec_reads(entry))
			curves->stride = *stride;
		cases = mw_codec_object(entry, "curves");
		for (unsigned int which = 0; which < MW_NR_STRIDED_CASES; which++)
			code_stride_curve(cases, mw_case_names[which], curves->line_ns[which]);
		curves++;
	}
	mw_vec_free(&strides);
}

/* Adds @cpu if it is new. Returns MW_MAX_PAIRED_CORES if there is no room for it. */
static unsigned int index_of_cpu(struct mw_core_pairs *pairs, unsigned int cpu)
{
	unsigned int index = 0;

	while (index < pairs->nr_cpus && pairs->cpus[index] != cpu)
		index++;
	if (index == pairs->nr_cpus && index < MW_MAX_PAIRED_CORES)
		pairs->cpus[pairs->nr_cpus++] = cpu;
	return index;
}

static void code_pairs(struct mw_codec codec, struct mw_core_pairs *pairs)
{
	MW_DECLARE_VEC(struct saved_pair) saved = {};

	for (unsigned int from = 0; from < pairs->nr_cpus; from++)
		for (unsigned int to = from + 1; to < pairs->nr_cpus; to++)
			if (pairs->ns[from][to])
				*mw_vec_push(&saved) =
					(struct saved_pair){ pairs->cpus[from], pairs->cpus[to],
							     pairs->ns[from][to] };
	mw_codec_for_each(entry, pair, codec, "pairs", &saved) {
		unsigned int from, to;

		mw_codec_count(entry, "from", &pair->from);
		mw_codec_count(entry, "to", &pair->to);
		code_within(entry, "ns", &pair->ns, 1);
		from = index_of_cpu(pairs, pair->from);
		to = index_of_cpu(pairs, pair->to);
		if (mw_codec_reads(entry) && max(from, to) < MW_MAX_PAIRED_CORES)
			pairs->ns[from][to] = pairs->ns[to][from] = pair->ns;
	}
	mw_codec_number_if(codec, "spread", &pairs->spread, pairs->nr_cpus);
	mw_vec_free(&saved);
}

void mw_code_coherence(struct mw_codec profile, struct mw_coherence *coherence)
{
	code_curves(profile, coherence);
	code_strides(profile, coherence);
	code_pairs(mw_codec_object(profile, "core_to_core"), &coherence->pairs);
	mw_codec_flag(profile, "cores_moved", &coherence->cores_moved);
}
