// SPDX-License-Identifier: GPL-2.0-only
/* A thread may be sent back, or get another version of the code, between any two instructions. */
#include "rig.h"
#include "unit.h"

#define NR_PROGRAMS 600
#define NR_STEPPED_PROGRAMS 40
#define MAX_STEPS 4000
#define MAX_ITEMS 10
#define USED_SIZE 256

#define CODE(text)                     \
	{                              \
		text, sizeof(text) - 1 \
	}

struct code {
	const char *bytes;
	size_t size;
};

/* All use four bytes or fewer, and take eax, ecx or edx. */
static const struct code accesses[] = {
	CODE("\x01"), /* add */
	CODE("\x11"), /* adc */
	CODE("\x33"), /* xor from memory */
	CODE("\x39"), /* cmp */
	CODE("\x89"), /* store */
	CODE("\x8b"), /* load */
	CODE("\xf0\x0f\xc1"), /* lock xadd */
	CODE("\x0f\x40"), /* cmovo */
	CODE("\x0f\x9a"), /* setp */
};

/* The bases are rbx and rsi, and the index is rdi. */
static const struct code others[] = {
	CODE("\x48\x83\xf3\x48"), /* xor $0x48, %rbx */
	CODE("\x48\x81\xf6\x00\x10\x00\x00"), /* xor $0x1000, %rsi: to the page before */
	CODE("\x48\x87\xde"), /* xchg %rbx, %rsi */
	CODE("\x48\x0f\x42\xde"), /* cmovc %rsi, %rbx */
	CODE("\x40\x0f\x98\xc7"), /* sets %dil */
	CODE("\x83\xf7\x06"), /* xor $6, %edi */
	CODE("\x39\xc8"), /* cmp %ecx, %eax */
	CODE("\x01\xd0"), /* add %edx, %eax */
	CODE("\x11\xc2"), /* adc %eax, %edx */
	CODE("\xff\xc1"), /* inc %ecx */
	CODE("\xd3\xe2"), /* shl %cl, %edx */
	CODE("\x9f"), /* lahf */
};

static struct trace {
	struct state states[MAX_STEPS];
	uint64_t passes[MAX_STEPS];
	size_t count;
} original, translated, *tracing;

static uint8_t program[256];
static size_t program_size;
static uint64_t pass_instruction;
static struct state start, wanted, got;

static void add(const void *bytes, size_t size)
{
	memcpy(program + program_size, bytes, size);
	program_size += size;
}

static void add_access(void)
{
	const struct code *code = &accesses[rig_below(ARRAY_SIZE(accesses))];
	uint8_t reg = rig_below(3) << 3, offset = 4 * rig_below(16);
	unsigned int form = rig_below(6);

	add(code->bytes, code->size);
	if (form == 0) {
		add(&(uint8_t){ reg | RBP }, 1);
		add(&(int32_t){ (int32_t)(rig.home + offset - rig.text.start - program_size - 4) },
		    4);
	} else if (form == 1) {
		add((uint8_t[]){ 0x40 | reg | RSP, 0x80 | RDI << 3 | RBX, offset }, 3);
	} else {
		add((uint8_t[]){ 0x40 | reg | (form == 2 ? RSI : RBX), offset }, 2);
	}
}

/* A loop on r15 with branches forward, some of which leave it. */
static void make_program(void)
{
	size_t nr_items = 2 + rig_below(MAX_ITEMS - 1), starts[MAX_ITEMS + 2];
	enum {
		ACCESS,
		OTHER,
		BRANCH
	} roles[MAX_ITEMS];
	bool counts_with_flags = rig_below(2);

	program_size = 0;
	for (size_t i = 0; i < nr_items; i++) {
		const struct code *other = &others[rig_below(ARRAY_SIZE(others))];

		starts[i] = program_size;
		roles[i] = i == nr_items / 2 ? ACCESS : rig_below(5) / 2;
		if (roles[i] == ACCESS)
			add_access();
		else if (roles[i] == OTHER)
			add(other->bytes, other->size);
		else
			add((uint8_t[]){ rig_below(8) ? 0x70 | rig_below(16) : 0xeb, 0 }, 2);
	}
	starts[nr_items] = program_size;
	/* dec keeps the carry alive around the loop, and sub does not. */
	add(counts_with_flags ? "\x49\x83\xef\x01" : "\x90\x49\xff\xcf", 4);
	add((uint8_t[]){ 0x75, -(program_size + 2) }, 2);
	starts[nr_items + 1] = program_size;
	for (size_t i = 0; i < nr_items; i++)
		if (roles[i] == BRANCH)
			program[starts[i] + 1] =
				starts[i + 1 + rig_below(nr_items - i + 1)] - starts[i + 1];
	rig_load(program, program_size);
	pass_instruction = rig.text.start + starts[nr_items / 2];
	for (size_t i = 0; i < nr_items; i++)
		if (roles[i] == ACCESS)
			*mw_vec_push(&rig.layout.accesses) =
				(struct mw_hot_access){ rig.text.start + starts[i], 1,
							i == nr_items / 2 };
}

static void keep_step(const struct state *state)
{
	size_t count = tracing->count++;

	if (count == MAX_STEPS)
		abort();
	tracing->states[count] = *state;
	tracing->passes[count] = (count ? tracing->passes[count - 1] : 0) + rig_take_passes();
}

static void trace(struct trace *into, struct state *state, enum mw_code_version version)
{
	tracing = into;
	into->count = 0;
	keep_step(state);
	rig.on_step = keep_step;
	state->flags |= TRAP_FLAG;
	rig_run(state, version);
}

static const struct state *random_visit(uint64_t instruction)
{
	size_t first = rig_below(2) ? rig_below(original.count) : 0;

	for (size_t i = 0; i < original.count; i++)
		if (original.states[(first + i) % original.count].at == instruction)
			return &original.states[(first + i) % original.count];
	return &start;
}

/* Each has registers that the program really has there, at some time. */
static void add_thread(void)
{
	struct mw_routines *routines = mw_vec_push(&rig.layout.threads);

	mw_vec_for_each(access, &rig.layout.accesses) {
		const uint64_t *registers = random_visit(access->instruction)->registers;
		struct mw_routine routine = { access->instruction };
		struct x86_movable step;

		if (!x86_movable_at(&rig.text, access->instruction, &step) || !step.base ||
		    !rig_below(8))
			continue;
		routine.base = registers[x86_number_of(step.base)];
		routine.index = step.index ? registers[RDI] : 0;
		if (!rig_below(3)) {
			int moving =
				step.index && rig_below(2) ? RDI : (int)x86_number_of(step.base);

			routine.moving = moving == RDI ? MW_INDEX_MOVES : MW_BASE_MOVES;
			routine.nr_samples = 1 + rig_below(MW_MAX_ZONES);
			for (unsigned int i = 0; i < routine.nr_samples; i++)
				routine.samples[i] =
					random_visit(access->instruction)->registers[moving];
		}
		*mw_vec_push(&routines->list) = routine;
	}
}

/* Gives the number of passes. */
static uint64_t prepare(unsigned int max_laps)
{
	uint64_t passes = 0;

	make_program();
	for (size_t at = 0; at < USED_SIZE; at += 4 + 4 * rig_below(8))
		rig_group_from(at, rig_below(RIG_NR_GROUPS));
	rig.arena->ballast = rig_below(2);
	rig_randomise(&start);
	start.registers[RBX] = rig.home + 4L * rig_below(16);
	start.registers[RSI] = rig.home + 4L * rig_below(16);
	start.registers[RDI] = rig_below(8);
	start.registers[R15] = 1 + rig_below(max_laps);
	wanted = start;
	trace(&original, &wanted, MW_CODE_OFF);
	for (size_t i = 0; i < original.count; i++)
		passes += original.states[i].at == pass_instruction;
	for (unsigned int i = rig_below(4); i; i--)
		add_thread();
	return passes;
}

static void expect_end(int number, const char *how)
{
	const char *difference = rig_difference(&got, &wanted, 0);

	if (difference)
		ck_abort_msg("program %d, %s: %s differs", number, how, difference);
}

START_TEST(programs_end_alike_and_count_their_passes)
{
	rig_init();
	for (int number = 0; number < NR_PROGRAMS; number++) {
		uint64_t passes = prepare(number % 8 ? 6 : 40);
		bool counts = number % 4 != 3;
		uint64_t entry = rig_translate(false, counts);

		for (int version = MW_CODE_OFF; version <= MW_CODE_ON; version++) {
			got = start;
			got.at = entry;
			rig_run(&got, version);
			expect_end(number, version == MW_CODE_ON ? "on" : "off");
			ck_assert_uint_eq(rig.nr_rollbacks, 0);
			ck_assert_uint_eq(rig_take_passes(), counts ? passes : 0);
		}
	}
}
END_TEST

/* Those that the original overwrites, from that step on, before it reads them. */
static uint64_t dead_flags_at(size_t step)
{
	uint64_t dead = 0, read = 0;

	for (; step < original.count && (dead | read) != X86_STATUS_FLAGS; step++) {
		const ZydisAccessedFlags *flags;
		struct zydis_view view;

		x86_view_bytes(rig.text.bytes + (original.states[step].at - rig.text.start),
			       ZYDIS_MAX_INSTRUCTION_LENGTH, &view);
		flags = view.instruction.cpu_flags;
		read |= flags->tested & ~dead;
		dead |= (flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & ~read;
	}
	return dead;
}

static void check_ways_back(int number)
{
	size_t step = 0;

	for (size_t i = 0; i < translated.count; i++) {
		got = translated.states[i];
		if (!rig_send_back(&got))
			ck_abort_msg("program %d has no way back at step %zu", number, i);
		while (original.states[step].at != got.at ||
		       rig_difference(&original.states[step], &got, dead_flags_at(step)))
			if (++step == original.count)
				ck_abort_msg(
					"program %d, step %zu: the original is never like that",
					number, i);
		rig_run(&got, MW_CODE_OFF);
		expect_end(number, "sent back");
	}
}

static void check_switches(int number, int from, uint64_t passes)
{
	for (size_t i = 0; i < translated.count; i++) {
		for (int version = 0; version < MW_NR_CODE_VERSIONS; version++) {
			uint64_t counted;

			if (version == from)
				continue;
			got = translated.states[i];
			rig_run(&got, version);
			expect_end(number, "switched");
			counted = translated.passes[i] + rig_take_passes();
			if (version != MW_CODE_LEAVING && counted != passes)
				ck_abort_msg("program %d, switched at step %zu: wrong count",
					     number, i);
		}
	}
}

START_TEST(any_boundary_will_do_for_a_way_back_or_a_switch)
{
	rig_init();
	for (int number = 0; number < NR_STEPPED_PROGRAMS; number++) {
		uint64_t passes = prepare(number % 8 ? 4 : 20);
		bool counts = number % 2 == 0;
		uint64_t entry = rig_translate(number % 8 == 1, counts);

		for (int version = MW_CODE_OFF; version <= MW_CODE_ON; version++) {
			got = start;
			got.at = entry;
			trace(&translated, &got, version);
			expect_end(number, "stepped");
			check_ways_back(number);
			check_switches(number, version, counts ? passes : 0);
		}
	}
}
END_TEST

/* The decoder does not list its pointer as written. */
START_TEST(a_string_instruction_moves_a_base_into_another_group)
{
	/* add %eax, 0x1000(%rdi); scasq; sub $1, %r15; and back */
	static const char loop[] = "\x01\x87\x00\x10\x00\x00\x48\xaf\x49\x83\xef\x01\x75\xf2";
	struct mw_routines *routines;

	rig_init();
	rig_load(loop, sizeof(loop) - 1);
	*mw_vec_push(&rig.layout.accesses) = (struct mw_hot_access){ rig.text.start, 1 };
	routines = mw_vec_push(&rig.layout.threads);
	*mw_vec_push(&routines->list) = (struct mw_routine){ rig.text.start, rig.home - PAGE };
	for (unsigned int group = 0; group < RIG_NR_GROUPS; group++)
		rig_group_from(8UL * group, group);
	rig_randomise(&start);
	start.registers[RDI] = rig.home - PAGE;
	start.registers[R15] = RIG_NR_GROUPS;
	wanted = start;
	rig_run(&wanted, MW_CODE_OFF);
	got = start;
	got.at = rig_translate(false, false);
	rig_run(&got, MW_CODE_ON);
	expect_end(0, "on");
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, programs_end_alike_and_count_their_passes);
	tcase_add_test(tests, a_string_instruction_moves_a_base_into_another_group);
	tcase_add_test(tests, any_boundary_will_do_for_a_way_back_or_a_switch);
}
