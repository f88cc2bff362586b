// SPDX-License-Identifier: GPL-2.0-only
/* Prices a plan's charges by the coherence curves. A step lasts as long as its slowest thread. */
#include <math.h>
#include <string.h>

#include "model/predict.h"

/* The first sizes fit in any cache, so up to this one a curve is a straight line. */
#define STRAIGHT_UNTIL 4

/* It has either @points, or the @line_ns of a @stride. @gauge may be NULL. */
struct curve {
	struct mw_curve_point *points;
	const struct mw_gauge *gauge;
	unsigned int which;
	float *line_ns;
	uint64_t stride;
	bool filled;
};

/* @measured has the strides that this prediction has needed so far, by threads and by @filled. */
struct pricer {
	struct mw_costs *costs;
	struct mw_stride_curves measured[MW_NR_THREAD_COUNTS][2][MW_MAX_PLAN_STRIDES];
};

static bool has_point(const struct curve *curve, int index)
{
	if (curve->gauge)
		return index < (int)curve->gauge->nr_sizes;
	return (curve->points ? curve->points[index].ns : curve->line_ns[index]) > 0;
}

/* The index of the nearest available point, searching from @index in @direction, or else -1. */
static int seek(const struct curve *curve, int index, int direction)
{
	for (; index >= 0 && index < MW_NR_CURVE_SIZES; index += direction)
		if (has_point(curve, index))
			return index;
	return -1;
}

static double ns_at(const struct curve *curve, int index)
{
	if (curve->gauge && !curve->points[index].ns && has_point(curve, index))
		curve->points[index].ns = (float)mw_gauge_time(curve->gauge, curve->which, index);
	return curve->points[index].ns ?: NAN;
}

/* The fixed cost of an access: the straight part of the curve, extended to a size of 0. */
static double startup_ns(const struct curve *curve)
{
	double first = ns_at(curve, 0), growth = ns_at(curve, STRAIGHT_UNTIL) - first;
	double steps = (double)mw_curve_size(STRAIGHT_UNTIL) / (double)mw_curve_size(0) - 1;

	return growth > 0 ? fmax(first - growth / steps, 0) : 0;
}

static double line_ns_at(const struct curve *curve, int index)
{
	if (curve->gauge && !curve->line_ns[index])
		curve->line_ns[index] = (float)mw_gauge_line_time(curve->gauge, curve->which, index,
								  curve->stride, curve->filled);
	return curve->line_ns[index] ?: NAN;
}

static double ns_per_byte_at(const struct curve *curve, int index)
{
	if (!curve->points)
		return line_ns_at(curve, index) / MW_LINE_SIZE;
	return (ns_at(curve, index) - startup_ns(curve)) / (double)mw_curve_size(index);
}

static double between(double low, double high, double share)
{
	return low + (high - low) * share;
}

/* Interpolates between the two nearest points. Beyond its ends, a curve counts as flat. */
static double ns_per_byte(const struct curve *curve, uint64_t reach)
{
	int index = 0, below, above;
	double low, high;

	while (index < MW_NR_CURVE_SIZES && mw_curve_size(index) < reach)
		index++;
	above = seek(curve, index, 1);
	below = seek(curve, index - 1, -1);
	if (above < 0)
		return below < 0 ? NAN : ns_per_byte_at(curve, below);
	if (below < 0 || mw_curve_size(above) == reach)
		return ns_per_byte_at(curve, above);
	low = (double)mw_curve_size(below);
	high = (double)mw_curve_size(above);
	return between(ns_per_byte_at(curve, below), ns_per_byte_at(curve, above),
		       ((double)reach - low) / (high - low));
}

static struct curve plain_curve(struct mw_costs *costs, size_t count, unsigned int which)
{
	return (struct curve){ costs->curves[count].points[which],
			       costs->gauges ? &costs->gauges[count] : NULL, which };
}

static struct curve strided_curve(struct mw_stride_curves *curves, unsigned int which)
{
	return (struct curve){ .which = which,
			       .line_ns = curves->line_ns[which],
			       .stride = curves->stride };
}

static double measured_stride_per_byte(struct pricer *pricer, size_t count,
				       const struct mw_charge *charge)
{
	struct mw_stride_curves *curves = pricer->measured[count][charge->filled];
	struct curve curve;

	while (curves->stride && curves->stride != charge->stride)
		curves++;
	curves->stride = charge->stride;
	curve = strided_curve(curves, charge->which);
	curve.gauge = &pricer->costs->gauges[count];
	curve.filled = charge->filled;
	return ns_per_byte(&curve, charge->filled ? charge->reach : charge->room);
}

/*
 * A profile has few states with a stride, so the one that costs the most alike without one stands in.
 * Lines that are farther away than a cached state was measured for count as in no cache.
 */
static double stand_in_per_byte(struct mw_costs *costs, struct mw_stride_curves *curves,
				const struct mw_charge *charge)
{
	const struct curve own = plain_curve(costs, 0, charge->which);
	double wanted = ns_per_byte(&own, charge->reach), least = INFINITY, ns = NAN;

	for (enum mw_line_state state = 0; state < MW_NR_LINE_STATES; state++) {
		unsigned int which = mw_case_of(mw_op_of_case(charge->which), state);
		const struct curve strided = strided_curve(curves, which);
		const struct curve plain = plain_curve(costs, 0, which);
		double distance = fabs(ns_per_byte(&plain, charge->reach) - wanted);
		int last = seek(&strided, MW_NR_CURVE_SIZES - 1, -1);

		if (last < 0 || (state != MW_MISS_INVALID && mw_curve_size(last) < charge->reach))
			continue;
		if (which == charge->which || distance < least) {
			least = distance;
			ns = ns_per_byte(&strided, charge->room);
		}
	}
	return ns;
}

/* Whether a stride is nearer to a power of two than to an odd number of lines. */
static bool crowds_sets(uint64_t stride)
{
	return mw_room_for_line(stride) / MW_LINE_SIZE > stride / mw_room_for_line(stride);
}

/* Interpolates between the nearest saved strides that use the cache's sets as this one does. */
static double saved_stride_per_byte(struct mw_costs *costs, const struct mw_charge *charge)
{
	struct mw_stride_curves *below = NULL, *above = NULL;
	uint64_t stride = charge->stride;

	for (size_t i = 0; i < MW_MAX_SAVED_STRIDES && costs->strides[i].stride; i++) {
		struct mw_stride_curves *saved = &costs->strides[i];

		if (saved->stride > MW_LINE_SIZE &&
		    crowds_sets(saved->stride) != crowds_sets(stride))
			continue;
		if (saved->stride <= stride && (!below || saved->stride > below->stride))
			below = saved;
		if (saved->stride >= stride && (!above || saved->stride < above->stride))
			above = saved;
	}
	if (!below || !above || below == above)
		return below || above ? stand_in_per_byte(costs, below ?: above, charge) : NAN;
	/* Within a line, the cost goes by the number of words. */
	return between(
		stand_in_per_byte(costs, below, charge), stand_in_per_byte(costs, above, charge),
		stride < MW_LINE_SIZE ? (double)((stride - below->stride) * above->stride) /
						(double)((above->stride - below->stride) * stride) :
					log((double)stride / (double)below->stride) /
						log((double)above->stride / (double)below->stride));
}

static double per_byte(struct pricer *pricer, size_t count, const struct mw_charge *charge)
{
	const struct curve curve = plain_curve(pricer->costs, count, charge->which);
	double plain, strided;

	if (charge->stride && curve.gauge)
		return measured_stride_per_byte(pricer, count, charge);
	plain = ns_per_byte(&curve, charge->reach);
	strided = charge->stride ? saved_stride_per_byte(pricer->costs, charge) : plain;
	/* Saved strides are of one thread. Many get their lines no faster than without a stride. */
	return isnan(plain) || plain > strided ? plain : strided;
}

static double price_by(struct pricer *pricer, size_t count, const struct mw_charge *charge)
{
	const struct curve curve = plain_curve(pricer->costs, count, charge->which);
	double flow = (double)charge->bytes * per_byte(pricer, count, charge);

	return (flow < 0 ? 0 : flow) + (charge->continues ? 0 : startup_ns(&curve));
}

static double price(struct pricer *pricer, unsigned int nr_threads, const struct mw_charge *charge)
{
	const struct mw_curves *curves = pricer->costs->curves;

	for (size_t i = 0; i < MW_NR_THREAD_COUNTS; i++) {
		unsigned int most = curves[i].nr_threads;
		unsigned int fewer = i ? curves[i - 1].nr_threads : 0;

		if (most == nr_threads)
			return price_by(pricer, i, charge);
		if (fewer && most > nr_threads)
			return between(price_by(pricer, i - 1, charge), price_by(pricer, i, charge),
				       (double)(nr_threads - fewer) / (most - fewer));
	}
	return NAN;
}

/* Gives the first charge of the next step. */
static size_t add_step(const struct mw_plan *plan, size_t first, struct pricer *pricer,
		       struct mw_prediction *prediction)
{
	struct mw_prediction threads[MW_MAX_COHERENCE_THREADS] = {}, *slowest = threads;
	const struct mw_charge *charges = plan->charges.items;
	uint64_t active = 0;
	size_t end;

	for (end = first; end < plan->charges.count && charges[end].step == charges[first].step;
	     end++)
		active |= UINT64_C(1) << charges[end].thread;
	for (const struct mw_charge *charge = charges + first; charge < charges + end; charge++) {
		struct mw_prediction *thread = &threads[charge->thread];
		double ns = price(pricer, __builtin_popcountll(active), charge);

		thread->ns += ns;
		thread->case_ns[charge->which] += ns;
		if (isnan(ns) || thread->ns > slowest->ns)
			slowest = thread;
	}
	prediction->ns += slowest->ns;
	for (size_t which = 0; which < MW_NR_CASES; which++)
		prediction->case_ns[which] += slowest->case_ns[which];
	return end;
}

void mw_costs_init(struct mw_costs *costs, const struct mw_coherence *saved)
{
	memcpy(costs->curves, saved->curves, sizeof(costs->curves));
	memcpy(costs->strides, saved->strides, sizeof(costs->strides));
	costs->gauges = NULL;
}

void mw_predict(const struct mw_plan *plan, struct mw_costs *costs,
		struct mw_prediction *prediction)
{
	struct pricer *pricer = mw_zalloc(sizeof(*pricer));

	pricer->costs = costs;
	*prediction = (struct mw_prediction){};
	for (size_t next = 0; next < plan->charges.count;)
		next = add_step(plan, next, pricer, prediction);
	free(pricer);
}
