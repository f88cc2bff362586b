// SPDX-License-Identifier: GPL-2.0-only
/*
 * Follows an instruction's address backwards through copies, sums, loads, spills and calls, and
 * notes each variable that it is found to come from.
 */
#include "base/hash.h"
#include "symbols/dwarf/dialect.h"
#include "symbols/dwarf/identify/inquiry.h"

#define MAX_HOPS 8
#define MAX_LEADS 4096
#define MAX_BIAS_STEPS 24

/* What is added to a pointer: @offset, and with @indexed some multiple of an element's size. */
struct hop {
	uint64_t offset;
	bool indexed;
};

/**
 * struct lead - how to get from a register to the address
 * @frame: in whose file @function is
 * @in_maker: @function is not that frame's, but made the closure that runs there, and may have returned
 * @step: the register is as before this instruction
 * @hops: add the last, load a pointer, add the one before, and so on to the first
 */
struct lead {
	unsigned int frame;
	bool in_maker;
	const struct mw_function *function;
	const struct mw_step *step;
	uint8_t base;
	uint8_t nr_hops;
	struct hop hops[MAX_HOPS];
};

/* An @object that the address comes from by adding @hop. The others are indices: of its lead, and spread. */
struct source {
	struct mw_datum object;
	struct hop hop;
	size_t found_at;
	size_t spread;
};

/* Among the sources of one @type, the GCD of the differences from the @first one's offset. */
struct spread {
	const struct mw_type *type;
	uint64_t first;
	uint64_t stride;
};

/**
 * struct trace - a breadth-first search
 * @seen: for a place in the code, register and number of hops, one more than its lead's index
 * @stride: where paths through the code add different offsets, the GCD of the differences; else 0
 * @forks_at: the first lead where such paths meet; @stride does not apply to sources before it
 */
struct trace {
	const struct mw_use *use;
	MW_DECLARE_VEC(struct lead) leads;
	MW_DECLARE_VEC(struct source) sources;
	MW_DECLARE_VEC(struct spread) spreads;
	struct mw_table seen;
	size_t current;
	uint64_t stride;
	size_t forks_at;
};

static struct hop *last_hop(struct lead *lead)
{
	return &lead->hops[lead->nr_hops - 1];
}

static struct mw_dwarf *dwarf_of(const struct trace *trace, const struct lead *lead)
{
	return mw_dwarf_of(trace->use->frames->items[lead->frame].symbols);
}

static uint64_t common_divisor(uint64_t divisor, uint64_t a, uint64_t b)
{
	uint64_t difference = (int64_t)(a - b) < 0 ? b - a : a - b;

	while (divisor) {
		uint64_t rest = difference % divisor;

		difference = divisor;
		divisor = rest;
	}
	return difference;
}

/* Branches may choose between fields, as in `mine = first ? &pair->a : &pair->b`. */
static size_t widen_spread(struct trace *trace, const struct mw_type *type, uint64_t offset)
{
	mw_vec_for_each(spread, &trace->spreads) {
		if (mw_type_equal(spread->type, type)) {
			spread->stride = common_divisor(spread->stride, spread->first, offset);
			return spread - trace->spreads.items;
		}
	}
	*mw_vec_push(&trace->spreads) = (struct spread){ type, offset };
	return trace->spreads.count - 1;
}

/* The lead's base points to @datum. Follows the hops from there to the accessed object. */
static void note_source(struct trace *trace, const struct lead *lead, struct mw_datum datum)
{
	for (const struct hop *hop = &lead->hops[lead->nr_hops - 1]; hop > lead->hops; hop--) {
		int64_t distance = (int64_t)hop->offset;

		if ((hop->indexed && !mw_undo_lower_bounds(&datum, &distance)) ||
		    !mw_datum_advance(&datum, distance))
			return;
		datum.vague = hop->indexed;
		datum.index_known &= !hop->indexed;
		datum.in_array |= hop->indexed && !datum.is_variable;
		if (!mw_datum_follow(dwarf_of(trace, lead), &datum, &datum))
			return;
	}
	*mw_vec_push(&trace->sources) =
		(struct source){ datum, lead->hops[0], trace->current,
				 widen_spread(trace, datum.type,
					      datum.offset + lead->hops[0].offset) };
}

/* @stated is the address in the instruction. In Fortran, what an index adds to that is often negative. */
static void try_global(struct trace *trace, struct lead lead, uint64_t stated)
{
	struct mw_variables *variables = &dwarf_of(trace, &lead)->variables;
	struct hop *hop = last_hop(&lead);
	struct mw_datum datum;

	if (hop->indexed && hop->offset != stated &&
	    mw_global_at(variables, stated, lead.step->address, &datum) &&
	    datum.type->language == MW_LANGUAGE_FORTRAN)
		hop->offset -= stated;
	else if (mw_global_at(variables, hop->offset, lead.step->address, &datum))
		hop->offset = 0;
	else
		return;
	note_source(trace, &lead, datum);
}

static bool is_within(const struct mw_local *local, const struct hop *hop)
{
	return hop->offset < local->size ||
	       (hop->indexed && -hop->offset <= mw_lower_bounds_bias(local->type));
}

static void try_locals(struct trace *trace, const struct lead *found)
{
	struct mw_dwarf *dwarf = dwarf_of(trace, found);

	mw_vec_for_each(local, &mw_locals_at(&dwarf->variables, found->step->address)->list) {
		struct mw_datum datum = mw_local_datum(local);
		struct lead lead = *found;

		if (local->base != lead.base ||
		    (local->in_memory && lead.nr_hops == 1 && !mw_local_is_object(local, &datum)))
			continue;
		last_hop(&lead)->offset -= local->displacement;
		if (local->in_memory ? is_within(local, last_hop(&lead)) :
				       mw_datum_follow(dwarf, &datum, &datum))
			note_source(trace, &lead, datum);
	}
}

static void try_callee(struct trace *trace, const struct lead *lead)
{
	struct mw_dwarf *dwarf = dwarf_of(trace, lead);
	struct mw_datum datum = {};
	Dwarf_Die callee;

	if (dwarf->file.dialect &&
	    dwarf->file.dialect->result_of(dwarf, lead->function, lead->step, &datum)) {
		note_source(trace, lead, datum);
		return;
	}
	if (!mw_units_function(&dwarf->units, lead->step->target, &callee))
		return;
	datum.type = mw_type_of(&dwarf->types, &callee);
	if (mw_datum_follow(dwarf, &datum, &datum))
		note_source(trace, lead, datum);
}

static void pursue(struct trace *trace, struct lead lead)
{
	uint64_t key =
		mw_hash((uintptr_t)lead.step, lead.frame << 16 | lead.base << 8 | lead.nr_hops);
	size_t earlier;

	if (lead.nr_hops > 1)
		key = mw_hash(key, lead.base == mw_stack_register ? last_hop(&lead)->offset : 0);
	earlier = (uintptr_t)mw_table_get(&trace->seen, key);
	if (earlier && lead.hops[0].offset != trace->leads.items[earlier - 1].hops[0].offset) {
		trace->forks_at = min(trace->forks_at, earlier - 1);
		trace->stride = common_divisor(trace->stride, lead.hops[0].offset,
					       trace->leads.items[earlier - 1].hops[0].offset);
	} else if (!earlier && trace->leads.count < MAX_LEADS) {
		*mw_vec_push(&trace->leads) = lead;
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		mw_table_set(&trace->seen, key, (void *)trace->leads.count);
	}
}

/* The constant part of an index, where compilers like to put an array's offset in its struct. */
static uint64_t bias_of(const struct mw_function *function, const struct mw_step *step,
			uint8_t index, unsigned int *patience)
{
	while (index != MW_NO_REGISTER && *patience && step > function->steps.items &&
	       !step->jumped_from) {
		const struct mw_sum *value = &(--step)->value;

		--*patience;
		if (!(step->written >> index & 1))
			continue;
		if (step->result != index ||
		    (step->effect != MW_EFFECT_SUM && step->effect != MW_EFFECT_NARROW_SUM))
			break;
		return value->displacement + bias_of(function, step, value->base, patience) +
		       value->scale * bias_of(function, step, value->index, patience);
	}
	return 0;
}

static void pursue_pointer(struct trace *trace, struct lead lead, const struct mw_sum *sum,
			   uint8_t pointer, uint8_t index)
{
	unsigned int patience = MAX_BIAS_STEPS;
	struct hop *hop = last_hop(&lead);

	hop->offset += sum->displacement +
		       sum->scale * bias_of(lead.function, lead.step, index, &patience);
	hop->indexed |= index != MW_NO_REGISTER;
	lead.base = pointer;
	if (pointer == MW_NO_REGISTER)
		try_global(trace, lead, sum->displacement);
	else
		pursue(trace, lead);
}

/* With no scale, either register may be the pointer. */
static void pursue_sum(struct trace *trace, struct lead lead, const struct mw_sum *sum)
{
	pursue_pointer(trace, lead, sum, sum->base, sum->index);
	if (sum->scale == 1 && sum->index != MW_NO_REGISTER)
		pursue_pointer(trace, lead, sum, sum->index, sum->base);
}

static void pursue_load(struct trace *trace, struct lead lead)
{
	if (lead.nr_hops == MAX_HOPS)
		return;
	lead.hops[lead.nr_hops++] = (struct hop){};
	pursue_sum(trace, lead, &lead.step->operand);
}

/* True if the step put something into the word that the lead is about to load. */
static bool cross_store(struct trace *trace, struct lead lead)
{
	const struct mw_step *step = lead.step;
	uint64_t distance = last_hop(&lead)->offset - step->operand.displacement;

	if (lead.nr_hops == 1 || last_hop(&lead)->indexed || !step->overwrites ||
	    step->operand.base != lead.base || step->operand.index != MW_NO_REGISTER ||
	    distance >= step->operand_size)
		return false;
	if (step->effect == MW_EFFECT_STORE) {
		lead.nr_hops--;
		pursue_sum(trace, lead, &step->value);
	}
	return true;
}

/* Steps back over @step: turns @lead, which is valid after it, into the leads valid before it. */
static void cross(struct trace *trace, struct lead lead, const struct mw_step *step)
{
	lead.step = step;
	if (!(step->written >> lead.base & 1)) {
		if (lead.base == mw_stack_register)
			last_hop(&lead)->offset += step->stack_change;
		if (!cross_store(trace, lead))
			pursue(trace, lead);
		return;
	}
	if (step->call && lead.base == mw_result_register)
		try_callee(trace, &lead);
	if (step->result != lead.base)
		return;

	last_hop(&lead)->indexed |= step->effect == MW_EFFECT_ADD_LOADED;
	if (step->effect == MW_EFFECT_CHOICE || step->effect == MW_EFFECT_ADD_LOADED)
		pursue(trace, lead);
	if (step->effect == MW_EFFECT_SUM || step->effect == MW_EFFECT_CHOICE)
		pursue_sum(trace, lead, &step->value);
	if (step->effect == MW_EFFECT_LOAD || step->effect == MW_EFFECT_ADD_LOADED)
		pursue_load(trace, lead);
}

/* Moves @lead to the instruction at @offset in the file of its frame. */
static bool enter_frame(const struct trace *trace, struct lead *lead, uint64_t offset)
{
	struct mw_dwarf *dwarf = dwarf_of(trace, lead);
	uint64_t address;

	if (!dwarf || !mw_file_code_address(&dwarf->file, offset, &address))
		return false;
	lead->function = mw_function_at(&dwarf->code, address);
	lead->step = mw_function_step(lead->function, address);
	return lead->step;
}

/* Follows a captured value to where the closure was made. */
static void leave_for_makers(struct trace *trace, struct lead lead)
{
	struct mw_dwarf *dwarf = dwarf_of(trace, &lead);
	struct mw_capture captures[MW_MAX_CAPTURES];
	size_t count;

	if (!dwarf->file.dialect || lead.nr_hops == 1 || last_hop(&lead)->indexed)
		return;
	count = dwarf->file.dialect->find_captures(dwarf, lead.function, lead.base,
						   last_hop(&lead)->offset, captures);
	lead.nr_hops--;
	lead.in_maker = true;
	for (size_t i = 0; i < count; i++) {
		lead.function = captures[i].function;
		lead.step = captures[i].step;
		pursue_sum(trace, lead, &lead.step->value);
	}
}

/*
 * Follows an argument into the caller, but only if that called this very function. A tail call in
 * between leaves no frame, and may have changed the arguments.
 */
static void leave_for_caller(struct trace *trace, struct lead lead)
{
	const struct mw_activations *frames = trace->use->frames;
	const struct mw_dwarf *callee = dwarf_of(trace, &lead);
	uint64_t entry = lead.step->address;
	struct mw_dwarf *caller;

	if (lead.in_maker || !(lead.function->argument_registers >> lead.base & 1) ||
	    ++lead.frame == frames->count)
		return;
	if (!enter_frame(trace, &lead, frames->items[lead.frame].offset) || !lead.step->call)
		return;
	caller = dwarf_of(trace, &lead);
	if ((caller == callee && lead.step->target == entry) || lead.step->through_table ||
	    mw_is_stub(&caller->file, lead.step->target))
		pursue(trace, lead);
}

static void go_back(struct trace *trace, struct lead lead)
{
	try_locals(trace, &lead);
	if (lead.step == lead.function->steps.items) {
		leave_for_caller(trace, lead);
		leave_for_makers(trace, lead);
	} else if (lead.step[-1].goes_on) {
		cross(trace, lead, lead.step - 1);
	}
	for (const struct mw_step *jump = lead.step->jumped_from; jump; jump = jump->next_jump)
		cross(trace, lead, jump);
}

static void start(struct trace *trace)
{
	const struct mw_use *use = trace->use;
	const struct mw_frame_regs *regs = &use->frames->items[0].regs;
	struct lead lead = { .nr_hops = 1 };
	const struct mw_sum *operand;

	if (!enter_frame(trace, &lead, use->instruction) || !lead.step->operand_size)
		return;
	operand = &lead.step->operand;
	if (operand->scale > 1 && operand->base != MW_NO_REGISTER &&
	    (regs->known & ~lead.step->written) >> operand->base & 1 &&
	    use->address - regs->value[operand->base] <= UINT32_MAX) {
		/* The sampled base tells how far the index reached. */
		lead.base = operand->base;
		lead.hops[0].offset = use->address - regs->value[operand->base];
		pursue(trace, lead);
	} else {
		pursue_sum(trace, lead, operand);
	}
}

/* Whether the datum lies in an array whose element size divides @stride. Any size divides 0. */
static bool is_in_array(const struct mw_datum *datum, uint64_t stride, uint64_t size)
{
	struct mw_path path;

	mw_type_locate(datum->type, datum->offset, size, &path);
	for (const struct mw_part *part = path.parts; part < mw_path_end(&path); part++)
		if (part->type->kind == MW_TYPE_ARRAY && stride % part[1].type->size == 0)
			return true;
	return false;
}

static uint64_t stride_of(const struct trace *trace, const struct source *source)
{
	return common_divisor(source->found_at >= trace->forks_at ? trace->stride : 0,
			      trace->spreads.items[source->spread].stride, 0);
}

static void conclude(const struct trace *trace, const struct source *source, struct mw_datum *best)
{
	uint64_t stride = stride_of(trace, source);
	struct mw_datum datum = source->object;
	const struct mw_use *use = trace->use;
	int64_t distance = (int64_t)source->hop.offset;
	bool sure = !source->hop.indexed || mw_undo_lower_bounds(&datum, &distance);

	/* A negative offset is container_of(), and the container's type is unknown. */
	if ((distance < 0 && !source->hop.indexed && !stride) ||
	    !mw_datum_advance(&datum, distance))
		return;
	if (source->hop.indexed || stride) {
		/* Only a stride of whole elements always leads to the same field. */
		datum.ambiguous = (datum.is_variable || stride % datum.type->size) &&
				  !is_in_array(&datum, stride, use->size);
		datum.ambiguous |= !sure;
		datum.vague = is_in_array(&datum, 0, use->size);
		datum.in_array |= !datum.vague && !datum.ambiguous && !datum.is_variable;
		datum.index_known = false;
	}
	if ((datum.vague || datum.ambiguous) && !datum.is_variable &&
	    use->allocation_size == datum.type->size) {
		datum.offset = use->address - use->allocation_start;
		datum.vague = datum.ambiguous = false;
	}
	mw_datum_offer(use, best, &datum);
}

void mw_identify_by_code(const struct mw_use *use, struct mw_datum *best)
{
	struct trace trace = { use, .forks_at = SIZE_MAX };

	start(&trace);
	for (; trace.current < trace.leads.count; trace.current++)
		go_back(&trace, trace.leads.items[trace.current]);
	/* Of two names that say as much, the one further back is nearer to the declaration. */
	for (size_t i = trace.sources.count; i--;)
		conclude(&trace, &trace.sources.items[i], best);
	mw_vec_free(&trace.leads);
	mw_vec_free(&trace.sources);
	mw_vec_free(&trace.spreads);
	mw_table_free(&trace.seen);
}
