// SPDX-License-Identifier: GPL-2.0-only
/* What the code around an instruction tells of its loop. The label "0:" is at that instruction. */
#include "assemble.h"
#include "decode/arch.h"
#include "unit.h"

static struct mw_loop study(struct mw_code code)
{
	struct mw_loop loop;

	mw_arch_study_loop(&code, 0, &loop);
	return loop;
}

static bool touches(const struct mw_loop *loop, int offset)
{
	for (unsigned int i = 0; i < loop->nr_touches; i++)
		if (loop->touches[i].offset == offset)
			return true;
	return false;
}

START_TEST(fields_before_and_after_the_instruction_and_on_a_side_branch)
{
	struct mw_loop loop = study(
		ASSEMBLE("1: mov 8(%%rdi), %%edx; 0: add 96(%%rdi), %%rax; js 2f; incl 104(%%rdi);"
			 "2: add $224, %%rdi; cmp %%rsi, %%rdi; jne 1b; ret"));

	ck_assert_int_eq(loop.step, 224);
	ck_assert(touches(&loop, 224 - 88) && touches(&loop, 0) && touches(&loop, 8));
	ck_assert(!loop.hides_touches && !loop.chases && loop.decides);
}
END_TEST

START_TEST(a_call_or_an_index_may_use_more_of_the_element)
{
	ck_assert(
		study(ASSEMBLE(
			      "0: add (%%rbx), %%rbp; mov %%rbx, %%rdi; call *%%r12; add $256, %%rbx; jmp 0b"))
			.hides_touches);
	ck_assert(!study(ASSEMBLE("0: mov (%%rbx), %%rdi; call *%%r12; add $256, %%rbx; jmp 0b"))
			   .hides_touches);
	ck_assert(
		study(ASSEMBLE(
			      "0: mov (%%rbx), %%rcx; add 8(%%rbx,%%rcx,8), %%rax; add $256, %%rbx; jmp 0b"))
			.hides_touches);
	ck_assert(
		!study(ASSEMBLE(
			       "0: add (%%rdi), %%rax; add $256, %%rdi; dec %%ecx; jnz 0b; call *%%r12; jmp 0b"))
			 .hides_touches);
	ck_assert(study(ASSEMBLE("0: mov (%%rdi), %%rax; ret")).hides_touches);
}
END_TEST

START_TEST(the_counter_tells_how_far_there_is_to_go)
{
	struct mw_loop loop = study(ASSEMBLE(
		"0: add (%%rdi,%%rcx,8), %%rax; inc %%rcx; cmp %%rcx, %%rsi; jne 0b; ret"));

	ck_assert_uint_eq(loop.counter_step, 1);
	ck_assert_int_eq(loop.to_go.factors[X86_SI], -loop.to_go.factors[X86_CX]);
	ck_assert_int_ne(loop.to_go.factors[X86_SI], 0);
	/* This one may end at any element. */
	loop = study(ASSEMBLE(
		"0: cmp (%%rdi), %%rax; je 1f; add $8, %%rdi; cmp %%rdi, %%rsi; jne 0b; 1: ret"));
	ck_assert_uint_eq(loop.counter_step, 0);
}
END_TEST

START_TEST(unrolling_by_a_stride_in_a_register)
{
	struct mw_loop loop = study(ASSEMBLE(
		"0: add (%%rdi), %%rax; add (%%rdi,%%rdx), %%rax; lea (%%rdi,%%rdx,2), %%rdi; jmp 0b"));

	ck_assert_int_eq(loop.stepping, MW_STEPS_EVENLY);
	ck_assert_uint_eq(loop.unrolling, 2);
	/* Only the registers can tell that one is twice the other. */
	loop = study(ASSEMBLE(
		"0: add (%%rdi), %%rax; add (%%rdi,%%rdx), %%rax; add %%rcx, %%rdi; jmp 0b"));
	ck_assert(loop.unrolling == 1 && loop.nr_abreast == 2 && loop.gap.factors[X86_DX]);
	/* Two fields are not two elements. */
	loop = study(
		ASSEMBLE("0: add (%%rdi), %%rax; add 16(%%rdi), %%rax; add $256, %%rdi; jmp 0b"));
	ck_assert_uint_eq(loop.unrolling, 1);
}
END_TEST

START_TEST(chases_by_pointer_by_index_and_through_the_stack)
{
	struct mw_loop loop = study(
		ASSEMBLE("0: cmp 8(%%rdi), %%rsi; je 1f; mov (%%rdi), %%rdi; jmp 0b; 1: ret"));

	ck_assert(loop.chases);
	ck_assert(loop.steady_registers >> X86_SI & 1 && !(loop.steady_registers >> X86_DI & 1));
	ck_assert(study(ASSEMBLE("0: mov (%%rdi,%%rax,4), %%eax; jmp 0b")).chases);
	ck_assert(
		study(ASSEMBLE(
			      "1: mov -8(%%rbp), %%rax; 0: mov (%%rax), %%rax; mov %%rax, -8(%%rbp); xor %%eax, %%eax; jmp 1b"))
			.chases);
	/* This load overwrites its address too, but the next one does not depend on it. */
	loop = study(ASSEMBLE(
		"1: mov (%%rdi), %%rax; 0: mov 8(%%rax), %%rax; add %%rax, %%rdx; add $8, %%rdi; jmp 1b"));
	ck_assert(!loop.chases && loop.follows_array && !loop.decides);
}
END_TEST

START_TEST(an_automaton_is_steered_by_its_input_and_a_list_is_not)
{
	struct mw_loop loop = study(ASSEMBLE(
		"1: movzbl (%%rsi), %%ecx; shl $8, %%rax; add %%rcx, %%rax; 0: mov (%%rdi,%%rax,4), %%eax; inc %%rsi;"
		"cmp %%rsi, %%rdx; jne 1b; mov %%rbx, %%rsi; jmp 1b"));

	ck_assert(loop.chases && loop.is_steered);
	loop = study(
		ASSEMBLE("1: add (%%rsi), %%rcx; 0: mov (%%rdi), %%rdi; add $8, %%rsi; jmp 1b"));
	ck_assert(loop.chases && !loop.is_steered);
}
END_TEST

START_TEST(lookups_by_pointer_by_index_and_with_a_prefetch)
{
	struct mw_loop loop = study(ASSEMBLE(
		"1: mov (%%rsi), %%ecx; 0: add 12(%%r12,%%rcx,8), %%eax; add $4, %%rsi; jmp 1b"));

	ck_assert(loop.follows_array && !loop.prefetches);
	loop = study(ASSEMBLE(
		"1: mov (%%rsi), %%ecx; 0: add (%%r12,%%rcx,8), %%eax; mov 4(%%rsi), %%ecx; add (%%r12,%%rcx,8), %%eax;"
		"add $8, %%rsi; cmp %%rsi, %%rdx; jb 1b; prefetcht0 (%%rbx); jmp 1b"));
	ck_assert(!loop.follows_array && loop.prefetches);
	ck_assert_uint_eq(loop.nr_lookups, 2);
	loop = study(ASSEMBLE(
		"1: mov (%%rsi), %%rdx; xor %%eax, %%eax; 0: add 16(%%rdx,%%rax), %%ecx; add $4, %%rax;"
		"cmp $12, %%rax; jne 0b; add $8, %%rsi; jmp 1b"));
	ck_assert(loop.step == 4 && !loop.follows_array && loop.any_follows_array);
}
END_TEST

START_TEST(arrays_that_are_only_written)
{
	struct mw_loop loop = study(ASSEMBLE(
		"0: mov (%%rsi,%%rcx,8), %%rax; mov %%rax, (%%rdi,%%rcx,8); inc %%rcx; jmp 0b"));

	ck_assert(loop.nr_reading == 1 && loop.nr_filling == 1 && !loop.bypasses);
	ck_assert(loop.companion.is_written && !loop.companion.is_read &&
		  loop.companion.has_address);
	ck_assert_int_eq(loop.companion.start, 4);
	loop = study(ASSEMBLE(
		"0: mov (%%rsi,%%rcx,8), %%rax; add %%rax, (%%rdi,%%rcx,8); inc %%rcx; jmp 0b"));
	ck_assert_uint_eq(loop.nr_filling, 0);
	loop = study(ASSEMBLE(
		"0: mov (%%rsi,%%rcx,8), %%rax; movnti %%rax, (%%rdi,%%rcx,8); inc %%rcx; jmp 0b"));
	ck_assert(!loop.nr_filling && loop.bypasses);
	loop = study(ASSEMBLE(
		"1: movzwl (%%rsi), %%eax; mov (%%rbx,%%rax,8), %%rcx; incq (%%rbx,%%rax,8);"
		"0: mov %%eax, (%%rdi,%%rcx,4); add $4, %%rsi; jmp 1b"));
	ck_assert(loop.has_cursors && !loop.is_read);
	/* The rest of each line has to be read. */
	ck_assert_uint_eq(
		study(ASSEMBLE("0: mov %%rax, (%%rdi); add $16, %%rdi; jmp 0b")).nr_filling, 0);
}
END_TEST

/* A target's code is untrusted, and a JIT's may be read while it is being written. */
START_TEST(any_bytes_are_safe)
{
	uint8_t bytes[2 * MW_CODE_REACH];

	for (uint64_t seed = 0; seed < 300; seed++) {
		struct mw_loop loop;

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = mw_hash(seed, i) >> 32;
		loop = study((struct mw_code){ bytes, sizeof(bytes), seed * 7 % sizeof(bytes) });
		ck_assert(loop.unrolling >= 1 && loop.nr_touches <= MW_MAX_TOUCHES);
	}
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, fields_before_and_after_the_instruction_and_on_a_side_branch);
	tcase_add_test(tests, a_call_or_an_index_may_use_more_of_the_element);
	tcase_add_test(tests, the_counter_tells_how_far_there_is_to_go);
	tcase_add_test(tests, unrolling_by_a_stride_in_a_register);
	tcase_add_test(tests, chases_by_pointer_by_index_and_through_the_stack);
	tcase_add_test(tests, an_automaton_is_steered_by_its_input_and_a_list_is_not);
	tcase_add_test(tests, lookups_by_pointer_by_index_and_with_a_prefetch);
	tcase_add_test(tests, arrays_that_are_only_written);
	tcase_add_test(tests, any_bytes_are_safe);
}
