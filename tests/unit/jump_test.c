// SPDX-License-Identifier: GPL-2.0-only
/* The jumps that are patched into a program, and the gates that some of them lead to. */
#include "repair/remap/gated.h"
#include "rig.h"
#include "unit.h"

#define FAR_ADDRESS UINT64_C(0x7f0000000000)

static uint64_t target_of(const uint8_t *bytes, uint64_t address, unsigned int *length)
{
	struct zydis_view view;
	uint64_t target;

	ck_assert(x86_view_bytes(bytes, MW_HOP_SIZE, &view));
	ck_assert_int_eq(view.instruction.mnemonic, ZYDIS_MNEMONIC_JMP);
	ZydisCalcAbsoluteAddress(&view.instruction, view.operands, address, &target);
	if (view.operands->type == ZYDIS_OPERAND_TYPE_MEMORY)
		memcpy(&target, bytes + (target - address), sizeof(target));
	*length = view.instruction.length;
	return target;
}

static void check_jump(const struct mw_text *text, const struct mw_jump_form *form, uint64_t target)
{
	struct mw_jump_patch patch;
	uint8_t bytes[MW_HOP_SIZE];
	unsigned int length;

	mw_arch_spell_jump(form, target, &patch);
	ck_assert_uint_eq(patch.address, text->start);
	ck_assert_uint_le(patch.size, form->way_in.length);
	memcpy(bytes, text->bytes, sizeof(bytes));
	memcpy(bytes, patch.bytes, patch.size);
	ck_assert_uint_eq(target_of(bytes, text->start, &length), target);
	ck_assert_uint_eq(length, form->span);
}

START_TEST(each_form_of_jump_reaches_its_targets)
{
	for (int round = 0; round < 50; round++) {
		uint64_t words[] = { rig_random(), rig_random() };
		struct mw_text text = { FAR_ADDRESS, sizeof(words), (uint8_t *)words };
		struct mw_jump_form form = { { text.start, _i } };

		for (; mw_arch_jump_form(&text, &form); form.number++) {
			uint64_t range = form.last_target - form.first_target + 1;

			check_jump(&text, &form, form.first_target);
			check_jump(&text, &form, form.first_target + rig_random() % range);
			check_jump(&text, &form, form.last_target);
		}
		ck_assert_uint_eq(form.number, _i < X86_JUMP_SIZE ? _i : 1);
	}
}
END_TEST

START_TEST(a_hop_reaches_anywhere)
{
	static const int64_t distances[] = { 0, INT32_MAX, INT32_MIN, INT64_C(1) << 40 };
	uint8_t bytes[MW_HOP_SIZE];
	unsigned int length;

	for (size_t i = 0; i < ARRAY_SIZE(distances); i++) {
		for (int beside = -8; beside <= 8; beside++) {
			uint64_t target = FAR_ADDRESS + distances[i] + beside;

			mw_arch_spell_hop(bytes, FAR_ADDRESS, target);
			ck_assert_uint_ne(bytes[0], MW_NO_CODE);
			ck_assert_uint_eq(target_of(bytes, FAR_ADDRESS, &length), target);
		}
	}
}
END_TEST

/* It stands in for the agent, and has its variables right after its code. */
struct mock {
	uint8_t before_call[16];
	uint8_t after_call[16];
	uint32_t verdict;
	uint32_t nr_asked;
	uint32_t nr_told;
};

static struct mock *mock;

/* The text is "mov %ebx, %eax; syscall". Gives the gate's entry. */
static uint64_t make_gate(int call, bool has_lead_up)
{
	struct mw_site site = { rig.text.start + 2, .call = call };
	struct mw_translation_job job = { &rig.text, (uintptr_t)rig.arena->code, PAGE };
	struct mw_agent_header header = { .after_call = offsetof(struct mock, after_call) };
	struct mw_gates gates = {};

	mock = (struct mock *)(rig.arena->text + PAGE);
	*mock = (struct mock){
		/* incl nr_asked; cmpl $1, verdict; ret */
		{ 0xff, 0x05, 30, 0, 0, 0, 0x83, 0x3d, 19, 0, 0, 0, GATE_CALL_AND_TELL, 0xc3 },
		/* incl nr_told; ret */
		{ 0xff, 0x05, 18, 0, 0, 0, 0xc3 },
	};
	rig_load("\x89\xd8\x0f\x05", 4);
	*mw_vec_push(&gates.list) =
		(struct mw_gate){ &site, has_lead_up ? rig.text.start : site.address, true };
	mw_translation_uninit(&rig.translation);
	ck_assert(mw_arch_make_gates(&job, &gates, (uintptr_t)mock, &header, &rig.translation));
	mw_vec_free(&gates.list);
	return mw_arch_entry(job.start, 0);
}

START_TEST(a_gate_keeps_the_registers_for_each_verdict)
{
	static struct state wanted, got;

	rig_init();
	for (int verdict = GATE_DONE; verdict <= GATE_PASS; verdict++) {
		/* The gate of a known call always asks, so a harmless one can stand in for it. */
		uint64_t entry = make_gate(SYS_mmap, _i);

		rig_randomise(&wanted);
		wanted.registers[RBX] = wanted.registers[_i ? RBX : RAX] = SYS_getpid;
		got = wanted;
		got.at = entry;
		mock->verdict = verdict;
		rig_run(&got, MW_CODE_OFF);
		if (verdict == GATE_DONE) {
			wanted.registers[RAX] = SYS_getpid;
			rig_load("", 0);
		}
		rig_run(&wanted, MW_CODE_OFF);
		/* The system call instruction itself overwrites these. */
		got.registers[RCX] = wanted.registers[RCX];
		got.registers[R11] = wanted.registers[R11];
		ck_assert_pstr_eq(rig_difference(&got, &wanted, X86_STATUS_FLAGS), NULL);
		ck_assert_uint_eq(mock->nr_asked, 1);
		ck_assert_uint_eq(mock->nr_told, verdict == GATE_CALL_AND_TELL);
	}
}
END_TEST

static bool asks(uint64_t entry, uint64_t call, uint64_t operation)
{
	static struct state state;

	/* No call is really made: the verdict is that it is done, and the program's own is a nop. */
	rig_load("\x89\xd8\x66\x90", 4);
	rig_randomise(&state);
	state.registers[RBX] = call;
	state.registers[RSI] = operation;
	state.at = entry;
	mock->nr_asked = 0;
	rig_run(&state, MW_CODE_OFF);
	ck_assert_int_eq(state.signal, 0);
	return mock->nr_asked;
}

START_TEST(a_gate_asks_about_just_the_gated_calls)
{
	uint64_t entry;

	rig_init();
	entry = make_gate(MW_UNKNOWN_CALL, true);
	for (long call = -2; call < MW_NR_CALLS + 64; call++)
		ck_assert_int_eq(asks(entry, call, FUTEX_LOCK_PI), mw_call_is_gated(call));
	for (int is_known = 0; is_known < 2; is_known++) {
		entry = make_gate(is_known ? SYS_futex : MW_UNKNOWN_CALL, true);
		for (unsigned int operation = 0; operation < MW_NR_CALLS + 64; operation++)
			ck_assert_int_eq(asks(entry, SYS_futex, rig_random() << 32 | operation),
					 mw_futex_is_gated(operation));
	}
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, each_form_of_jump_reaches_its_targets, 1, MW_MAX_PATCH_SIZE + 1);
	tcase_add_test(tests, a_hop_reaches_anywhere);
	tcase_add_loop_test(tests, a_gate_keeps_the_registers_for_each_verdict, 0, 2);
	tcase_add_test(tests, a_gate_asks_about_just_the_gated_calls);
}
