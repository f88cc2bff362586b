// SPDX-License-Identifier: GPL-2.0-only
/* Sums up the dry runs of all routes from an instruction. */
#include "arch/x86/decode/dry_run.h"
#include "arch/x86/decode/instruction.h"
#include "base/alloc.h"

/* A guess at the instructions of a function that is not followed, so that a route through it comes first. */
#define CALL_LENGTH 64
#define MAX_UNROLLING 32
/* Code has no larger constants, so a larger number comes from the arbitrary ones. */
#define MAX_CONSTANT (UINT64_C(1) << 32)
/* The JVM keeps a pointer in 32 bits by dividing it by this. */
#define POINTER_COMPRESSION 8

/**
 * struct study - a loop's description in the making
 * @chasing_writes: the registers that are changed by any route on which it chases
 * @chase_length: of the shortest of those
 * @has_inner_loop: with @back_edge, of its shortest route
 */
struct study {
	const struct mw_code *code;
	struct mw_loop *loop;
	struct x86_dry_run run;
	uint32_t chasing_writes;
	unsigned int chase_length;
	bool has_inner_loop;
	size_t back_edge;
};

static bool is_constant(uint64_t number)
{
	return number + MAX_CONSTANT < 2 * MAX_CONSTANT;
}

/* 0 unless it steps by a constant. */
static int64_t constant_step_of(const struct x86_dry_run *run, unsigned int use)
{
	return is_constant(x86_step_of(run, use)) ? (int64_t)x86_step_of(run, use) : 0;
}

/* Finds how @number of the first pass comes from at most two of the registers that it started with. */
static bool trace_back(uint64_t number, struct mw_register_sum *sum)
{
	static const int8_t factors[] = { 0, 1, -1, 2, 4, 8 };

	for (unsigned int a = 0; a < X86_NR_REGISTERS; a++) {
		for (unsigned int b = 0; b < X86_NR_REGISTERS; b++) {
			for (size_t i = 0; i < ARRAY_SIZE(factors); i++) {
				uint64_t rest = number - x86_starting_value(a) -
						factors[i] * x86_starting_value(b);

				if (!is_constant(rest) || (a == b && factors[i]))
					continue;
				*sum = (struct mw_register_sum){ .constant = (int64_t)rest };
				sum->factors[b] = factors[i];
				sum->factors[a] = 1;
				return true;
			}
		}
	}
	return false;
}

/* With a second test that changes, such as a bounds check, it is not known which of them ends the loop. */
static void add_counter(struct mw_loop *loop, const struct x86_dry_run *run)
{
	unsigned int nr_changing = 0, last = 0;
	uint64_t step;

	for (unsigned int i = 0; i < min(run->nr_tests, X86_MAX_TESTS); i++) {
		nr_changing += run->tests[2][i] != run->tests[1][i];
		last = run->tests[2][i] != run->tests[1][i] ? i : last;
	}
	step = run->tests[2][last] - run->tests[1][last];
	if (nr_changing == 1 && run->nr_tests <= X86_MAX_TESTS && is_constant(step) &&
	    (trace_back(run->tests[0][last], &loop->to_go) ||
	     trace_back(-run->tests[0][last], &loop->to_go)))
		loop->counter_step = min(step, -step);
}

static void add_touch(struct mw_loop *loop, const struct x86_use *use, uint64_t element)
{
	struct mw_touch touch = { (int16_t)(use->address - element), use->size };

	if (!x86_are_near(use->address, element)) {
		/* An index into an array within the element could lead to any of its bytes. */
		loop->hides_touches |= x86_are_near(use->base, element);
		return;
	}
	loop->is_read |= use->reads;
	loop->is_written |= use->writes;
	for (unsigned int i = 0; i < loop->nr_touches; i++)
		if (loop->touches[i].offset == touch.offset && loop->touches[i].size >= touch.size)
			return;
	if (loop->nr_touches < MW_MAX_TOUCHES)
		loop->touches[loop->nr_touches++] = touch;
	else
		loop->hides_touches = true;
}

/* The end of a pass may already be at work on the next one's element. */
static void add_touches(struct mw_loop *loop, const struct x86_dry_run *run)
{
	for (unsigned int i = 0; i < run->nr_uses; i++) {
		const struct x86_use *use = &run->uses[0][i];
		uint64_t own = run->uses[0][0].address;

		add_touch(loop, use,
			  run->nr_passes == 1 || x86_are_near(use->address, own) ?
				  own :
				  run->uses[1][0].address);
	}
	loop->hides_touches |= run->escapes || run->nr_uses == X86_MAX_USES;
}

/* Whether some access lies @part of @nr_parts along a step, in this pass or the one before. */
static bool has_part(const struct x86_dry_run *run, uint64_t part, uint64_t nr_parts)
{
	for (unsigned int pass = 0; pass < X86_NR_PASSES; pass++)
		for (unsigned int i = 0; i < run->nr_uses; i++)
			if ((run->uses[pass][i].address - run->uses[1][0].address) * nr_parts ==
			    part * x86_step_of(run, 0))
				return true;
	return false;
}

static unsigned int unrolling_of(const struct x86_dry_run *run)
{
	for (unsigned int nr_parts = min(run->nr_uses, MAX_UNROLLING);
	     nr_parts > 1 && x86_step_of(run, 0); nr_parts--) {
		unsigned int part = 1;

		while (part < nr_parts && has_part(run, part, nr_parts))
			part++;
		if (part == nr_parts)
			return nr_parts;
	}
	return 1;
}

static bool has_cursors(const struct x86_dry_run *run)
{
	const struct x86_use *uses = run->uses[1];

	for (unsigned int store = 1; store < run->nr_uses; store++)
		for (unsigned int load = 1; load < run->nr_uses; load++)
			if (uses[store].writes && uses[load].reads &&
			    !is_constant(x86_step_of(run, store)) &&
			    (uses[load].address == uses[store].address ||
			     run->uses[0][load].address == uses[store].address))
				return true;
	return false;
}

static void add_abreast(struct mw_loop *loop, const struct x86_dry_run *run)
{
	bool has_gap = false;

	loop->nr_abreast = 1;
	loop->gap = (struct mw_register_sum){};
	for (unsigned int i = 1; i < run->nr_uses; i++) {
		uint64_t gap = run->uses[0][i].address - run->uses[0][0].address;

		if (x86_step_of(run, i) != x86_step_of(run, 0) || x86_are_near(gap, 0))
			continue;
		loop->nr_abreast++;
		has_gap = has_gap || trace_back(gap, &loop->gap) || trace_back(-gap, &loop->gap);
	}
}

/* The accesses of a pass to one array that it goes through in order. */
struct stream {
	bool is_new;
	bool reads;
	bool writes;
	bool bypasses;
};

static struct stream stream_of(const struct x86_dry_run *run, unsigned int first)
{
	const struct x86_use *uses = run->uses[1];
	uint64_t step = llabs(constant_step_of(run, first)), used = 0;
	struct stream stream = { step };

	for (unsigned int i = 0; i < run->nr_uses; i++) {
		if (!x86_are_near(uses[i].address, uses[first].address))
			continue;
		stream.is_new &= i >= first;
		stream.reads |= uses[i].reads;
		stream.writes |= uses[i].writes;
		stream.bypasses |= uses[i].bypasses;
		used += uses[i].size;
	}
	/* Stores to a part of each line need the rest of it read. */
	stream.reads |= used < step;
	stream.is_new &= step <= max(2 * used, MW_LINE_SIZE);
	return stream;
}

static struct mw_companion companion_of(const struct x86_dry_run *run, const struct x86_use *use,
					struct stream stream)
{
	struct mw_companion companion = { (int16_t)(use->position - run->uses[0][0].position),
					  stream.writes, stream.reads };

	companion.has_address = trace_back(use->address, &companion.address);
	return companion;
}

static unsigned int interest_in(bool is_written, bool is_read)
{
	return 2 * is_written + (is_written != is_read);
}

/* HotSpot keeps its heap's start in r12, and no field lies at an object's start, as a C array's element does. */
static bool points_to(const struct x86_use *use, uint64_t address)
{
	uint64_t offset = address - use->loaded * POINTER_COMPRESSION;
	uint64_t field = offset - x86_starting_value(X86_R12);

	return x86_are_near(address, use->loaded) || x86_are_near(offset, 0) ||
	       (use->size == sizeof(uint32_t) && field && field < MW_TOUCH_REACH);
}

static bool follows_array(const struct x86_dry_run *run)
{
	for (unsigned int i = 1; i < run->nr_uses; i++)
		if (constant_step_of(run, i) && run->uses[0][i].reads &&
		    points_to(&run->uses[0][i], run->uses[1][0].address))
			return true;
	return false;
}

static unsigned int count_lookups(const struct x86_dry_run *run)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < run->nr_uses; i++) {
		unsigned int first = 0;

		while (!x86_are_near(run->uses[1][first].address, run->uses[1][i].address))
			first++;
		count += first == i && !is_constant(x86_step_of(run, i));
	}
	return count;
}

static void add_streams(struct mw_loop *loop, const struct x86_dry_run *run)
{
	for (unsigned int i = 0; i < run->nr_uses; i++) {
		const struct x86_use *use = &run->uses[0][i];
		struct stream stream = stream_of(run, i);

		loop->bypasses |= use->bypasses;
		if (!stream.is_new)
			continue;
		loop->nr_reading += stream.reads;
		loop->nr_filling += !stream.reads && !stream.bypasses;
		if (i && interest_in(stream.writes, stream.reads) >
				 interest_in(loop->companion.is_written, loop->companion.is_read))
			loop->companion = companion_of(run, use, stream);
	}
}

static void take_as_shortest(struct study *study, const struct x86_route *route,
			     unsigned int length)
{
	const struct x86_dry_run *run = &study->run;
	struct mw_loop *loop = study->loop;

	study->has_inner_loop = run->has_inner_loop;
	loop->length = length;
	loop->first = loop->last = 0;
	for (unsigned int i = 0; i < route->count; i++) {
		loop->first = min(loop->first, route->positions[i] - route->positions[0]);
		loop->last = max(loop->last, route->positions[i] - route->positions[0]);
	}
	loop->is_long = run->nr_calls || run->has_inner_loop;
	loop->has_cursors = has_cursors(run);
	loop->decides = run->decides;
	loop->nr_lookups = count_lookups(run);
	loop->step = constant_step_of(run, 0);
	loop->unrolling = unrolling_of(run);
	if (loop->step)
		loop->stepping = MW_STEPS_BY_CONSTANT;
	else if (!x86_step_of(run, 0) || run->nr_calls)
		loop->stepping = MW_STEPS_UNKNOWN;
	else if (x86_step_of(run, 0) == run->uses[1][0].address - run->uses[0][0].address)
		loop->stepping = MW_STEPS_EVENLY;
	else
		loop->stepping = MW_STEPS_UNEVENLY;
	loop->companion = (struct mw_companion){};
	loop->to_go = (struct mw_register_sum){};
	loop->counter_step = 0;
	loop->nr_reading = loop->nr_filling = 0;
	loop->bypasses = false;
	loop->follows_array = follows_array(run);
	add_streams(loop, run);
	add_abreast(loop, run);
	if (loop->step)
		add_counter(loop, run);
}

/* The last jump backwards that the route takes, or 0. */
static size_t back_edge_of(const struct x86_route *route)
{
	for (unsigned int i = route->count; i--;)
		if (route->positions[(i + 1) % route->count] < route->positions[i])
			return route->positions[i];
	return 0;
}

/* What an outer loop does between two runs of the inner one says nothing of that one's elements. */
static bool leaves_loop(const struct study *study, const struct x86_route *route)
{
	for (unsigned int i = 0; study->loop->length && i < route->count; i++)
		if (route->positions[i] == study->back_edge &&
		    route->positions[(i + 1) % route->count] > study->back_edge)
			return true;
	return study->loop->length && !route->closes;
}

static void add_chase(struct study *study, unsigned int length)
{
	if (!study->loop->chases || length < study->chase_length) {
		study->chase_length = length;
		study->loop->is_steered = study->run.uses[2][0].is_steered;
	}
	study->loop->chases = true;
	study->chasing_writes |= study->run.written;
}

static void take_route(void *context, const struct x86_route *route)
{
	struct study *study = context;
	struct x86_dry_run *run = &study->run;
	struct mw_loop *loop = study->loop;
	unsigned int length;

	x86_dry_run(study->code, route, run);
	if (!run->nr_uses || run->uses[0][0].position != route->positions[0])
		return;
	/* What comes after a loop does not tell what its passes use. */
	if (route->closes && !loop->length) {
		loop->nr_touches = 0;
		loop->hides_touches = loop->is_read = loop->is_written = false;
	}
	if (!leaves_loop(study, route))
		add_touches(loop, run);
	if (!route->closes)
		return;
	/* A prefetch is often on a side branch, so that it stops before the end of the input. */
	loop->prefetches |= run->prefetches;
	loop->any_follows_array |= follows_array(run);
	length = route->count + CALL_LENGTH * run->nr_calls;
	if (run->uses[2][0].is_dependent)
		add_chase(study, length);
	if (loop->length && length >= loop->length)
		return;
	take_as_shortest(study, route, length);
	study->back_edge = back_edge_of(route);
}

void mw_arch_study_loop(const struct mw_code *code, int start, struct mw_loop *loop)
{
	struct x86_decoded decoded;
	struct study *study;

	*loop = (struct mw_loop){ .unrolling = 1 };
	if (!x86_decode(code, code->at + start, &decoded))
		return;
	loop->is_string = decoded.memory.repeated;
	if (loop->is_string) {
		loop->step = decoded.memory.operands[0].size;
		loop->counter_step = 1;
		loop->to_go.factors[X86_CX] = 1;
		return;
	}
	study = mw_zalloc(sizeof(*study));
	study->code = code;
	study->loop = loop;
	x86_find_routes(code, code->at + start, take_route, study);
	/* Without a loop, the code before the instruction and its callers have not been seen. */
	loop->hides_touches |= !loop->length || study->has_inner_loop;
	if (loop->chases)
		loop->steady_registers = ((1U << X86_NR_REGISTERS) - 1) &
					 ~(study->chasing_writes | MW_PLACE_REGISTERS);
	free(study);
}
