// SPDX-License-Identifier: GPL-2.0-only
/* Finds the instructions that can have run just before a sampled ip. */
#include <string.h>

#include "arch/x86/decode/backwards.h"
#include "arch/x86/decode/habit.h"
#include "arch/x86/registers.h"

#define STORE_SEARCH_LENGTH 16
#define RETRY_LENGTH 6
/* From the start of a jump of two bytes. */
#define MAX_SHORT_JUMP 129

/* The arms of a switch all jump to one place. It is enough to know that there are several such paths. */
static bool adds_nothing(const struct mw_landing *landing, const struct x86_path *path)
{
	unsigned int nr_alike = 0;

	for (const struct x86_path *other = landing->paths;
	     other < landing->paths + landing->nr_paths; other++)
		nr_alike += !other->last.nr_operands && other->condition == path->condition &&
			    other->loops == path->loops;
	return !path->last.nr_operands && nr_alike > (landing->nr_paths < X86_MAX_PATHS);
}

/*
 * @earlier has the starts of the @nr_earlier instructions before a conditional jump. The nearest retires
 * together with it if the two are fused, and a locked one may.
 */
static void add_path(const struct mw_code *code, struct mw_landing *landing, struct x86_path path,
		     const size_t *earlier, unsigned int nr_earlier)
{
	struct x86_decoded compare;

	if (nr_earlier && x86_decode(code, *earlier, &compare) &&
	    (compare.fuses || compare.memory.atomic)) {
		path.last = compare.memory;
		x86_study_habit(code, &path.last, earlier + 1, nr_earlier - 1);
	}
	if (adds_nothing(landing, &path))
		return;
	if (landing->nr_paths < X86_MAX_PATHS)
		landing->paths[landing->nr_paths++] = path;
	else
		landing->uncertain = true;
}

static void add_fall_through(const struct mw_code *code, struct mw_landing *landing,
			     const struct x86_decoded *before, const struct x86_history *history)
{
	struct x86_path path = { .condition = X86_ALWAYS };
	unsigned int nr_earlier = 0;

	if (before->leaves)
		return;
	if (before->condition != X86_ALWAYS) {
		/* The lowest bit of a condition code negates it. */
		path.condition = before->condition ^ 1;
		nr_earlier = history->count - 1;
	} else if (!before->memory.call) {
		path.last = before->memory;
	}
	add_path(code, landing, path, history->starts + 1, nr_earlier);
}

/* A quick test, which rules out most positions without a branch that depends on their bytes. */
static bool may_jump_to_ip(const struct mw_code *code, size_t position)
{
	uint32_t after_one, after_two, distance = code->at - position;

	if (mw_distance(position, code->at) <= MAX_SHORT_JUMP || position + 6 > code->size)
		return true;
	memcpy(&after_one, code->bytes + position + 1, sizeof(after_one));
	memcpy(&after_two, code->bytes + position + 2, sizeof(after_two));
	return after_one + 5 == distance || after_two + 6 == distance;
}

/* A loop around a locked instruction only tries again, so it seldom goes round at all. */
static bool begins_retry(const struct mw_code *code)
{
	size_t position = code->at;
	struct x86_decoded next;

	for (unsigned int i = 0;
	     i < RETRY_LENGTH && x86_decode(code, position, &next) && !next.leaves; i++) {
		if (next.memory.atomic)
			return true;
		if (next.memory.nr_operands)
			break;
		position += next.length;
	}
	return false;
}

static void add_jumps(const struct mw_code *code, struct mw_landing *landing)
{
	for (size_t position = 0; position < code->size; position++) {
		struct x86_path path = { .loops = position >= code->at };
		struct x86_history history;

		if (!may_jump_to_ip(code, position) ||
		    x86_jump_target(code, position, &path.condition) != code->at ||
		    x86_read_backwards(code, position, &history) == X86_READING_NONE)
			continue;
		/* An unconditional jump back may only end a branch, so a locked access wins. */
		if (path.condition == X86_ALWAYS && (landing->before.atomic || begins_retry(code)))
			path.loops = false;
		add_path(code, landing, path, history.starts,
			 path.condition != X86_ALWAYS ? history.count : 0);
	}
}

/* Whether @store is outside the stack frame, and may be on another line than @stalled. */
static bool could_hold_up(const struct x86_instruction *store,
			  const struct x86_instruction *stalled)
{
	const struct x86_operand *a = &store->operands[0], *b = &stalled->operands[0];

	if (store->nr_operands != 1 || !a->write || store->atomic || store->string ||
	    a->unrecoverable || a->base == X86_SP || a->base == X86_BP)
		return false;
	return !stalled->nr_operands || a->base != b->base || a->index != b->index ||
	       (uint64_t)a->displacement - b->displacement + MW_LINE_SIZE >
		       UINT64_C(2) * MW_LINE_SIZE;
}

/* Looks behind the stalled instruction, then ahead of it, where a loop's last store would be. */
static void find_nearby_store(const struct mw_code *code, struct mw_landing *landing,
			      const struct x86_history *history)
{
	size_t position = code->at;
	struct x86_decoded other;

	for (unsigned int i = 1; i < min(history->count, STORE_SEARCH_LENGTH); i++) {
		if (!x86_decode(code, history->starts[i], &other) || other.leaves)
			break;
		if (could_hold_up(&other.memory, &landing->before)) {
			landing->nearby_store = other.memory;
			return;
		}
	}
	for (unsigned int i = 0; i < STORE_SEARCH_LENGTH; i++, position += other.length) {
		if (!x86_decode(code, position, &other) || other.leaves)
			break;
		if (could_hold_up(&other.memory, &landing->before)) {
			landing->nearby_store = other.memory;
			return;
		}
	}
}

/* An instruction that retires along with a slow load takes the interrupt in its place. */
static void find_overrun(const struct mw_code *code, struct mw_landing *landing,
			 const struct x86_decoded *before, const struct x86_history *history)
{
	struct mw_code between = { code->bytes, code->size, history->starts[0] };
	const struct x86_operand *operand;
	struct mw_landing other_ways = {};
	struct x86_decoded load;

	if (history->count < 2 || !x86_decode(code, history->starts[1], &load))
		return;
	operand = load.memory.operands;
	if (load.memory.nr_operands != 1 || load.memory.call || load.memory.string || load.leaves ||
	    operand->write || operand->unrecoverable || operand->bit_index != X86_NO_REGISTER)
		return;
	load.memory.operands[0].clobbered |= !!(before->written & x86_address_registers(operand));
	add_jumps(&between, &other_ways);
	if (!other_ways.nr_paths)
		landing->overrun = load.memory;
}

/* The interrupt may come one instruction late, and after sti it always does. */
static void note_state(const struct mw_code *code, struct mw_landing *landing,
		       const struct x86_decoded *before, const struct x86_history *history)
{
	struct x86_decoded earlier = {};

	if (history->count > 1)
		x86_decode(code, history->starts[1], &earlier);
	landing->pauses = before->pauses || (earlier.pauses && !before->memory.nr_operands);
	landing->unmasks = before->unmasks || earlier.unmasks;
}

/*
 * Most Go functions start by comparing the stack pointer, or R12 for a large frame, with the goroutine's
 * limit: "cmp 16(%r14), %rsp; jbe". No other compiler has a use for that.
 */
static bool has_go_prologue(const struct mw_code *code)
{
	const uint8_t *end = code->bytes + code->size, *at = code->bytes;

	while (end - at > 1 && (at = memmem(at + 1, end - at - 1, "\x3b\x66\x10", 3)))
		if (end - at >= 5 && (at[-1] == 0x49 || at[-1] == 0x4d) &&
		    (at[3] == 0x76 || (at[3] == 0x0f && at[4] == 0x86)))
			return true;
	return false;
}

uint64_t mw_arch_task(const struct mw_landing *landing, const struct mw_frame_regs *frame)
{
	return landing->is_go && frame->known >> DWARF_R14 & 1 ? frame->value[DWARF_R14] : 0;
}

void mw_arch_analyse(const struct mw_code *code, struct mw_landing *landing)
{
	struct x86_decoded decoded;
	struct x86_history history;

	*landing = (struct mw_landing){ .is_go = has_go_prologue(code) };
	if (x86_decode(code, code->at, &decoded))
		landing->at = decoded.memory;

	landing->uncertain = x86_read_backwards(code, code->at, &history) != X86_READING_CERTAIN;
	x86_study_habit(code, &landing->at, history.starts, history.count);
	if (history.count && x86_decode(code, history.starts[0], &decoded)) {
		x86_study_habit(code, &decoded.memory, history.starts + 1, history.count - 1);
		note_state(code, landing, &decoded, &history);
		landing->before = decoded.memory;
		add_fall_through(code, landing, &decoded, &history);
		if (landing->before.waits_for_stores)
			find_nearby_store(code, landing, &history);
		if (decoded.quick)
			find_overrun(code, landing, &decoded, &history);
	}
	add_jumps(code, landing);
}

bool mw_arch_follows_call(const struct mw_landing *landing)
{
	return landing->before.call;
}
