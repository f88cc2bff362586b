// SPDX-License-Identifier: GPL-2.0-only
/* Each case is assembled by the real assembler; the label "0:" is where the thread stands. */
#include <string.h>

#include "assemble.h"
#include "base/hash.h"
#include "decode/arch.h"
#include "unit.h"

#define IP UINT64_C(0x400000)
#define AX UINT64_C(0x10000)
#define CX UINT64_C(3)
#define SI UINT64_C(0x50000)
#define DI UINT64_C(0x60000)
#define SP UINT64_C(0x7000000)
#define R12 UINT64_C(0x1200000040)
#define ZERO_FLAG 0x40
#define DIRECTION_FLAG 0x400
#define PERIOD 1000

static struct mw_regs regs;
static struct mw_landing landing;
static struct mw_accesses found;

static void prepare(struct mw_code code, uint64_t flags)
{
	regs = (struct mw_regs){ .value = { [X86_AX] = AX,
					    [X86_CX] = CX,
					    [X86_SI] = SI,
					    [X86_DI] = DI,
					    [X86_SP] = SP,
					    [X86_IP] = IP,
					    [X86_FLAGS] = flags,
					    [X86_R8 + 4] = R12 } };
	found = (struct mw_accesses){ .blank.period_ns = PERIOD };
	mw_arch_analyse(&code, &landing);
}

static enum mw_decoding stall(struct mw_code code, uint64_t flags)
{
	prepare(code, flags);
	return mw_arch_decode_stall(&landing, &regs, &found);
}

static void hit(struct mw_code code, uint64_t cell, unsigned int cell_size)
{
	prepare(code, 0);
	found.blank.cell = cell;
	mw_arch_decode_hit(&landing, &regs, cell_size, &found);
}

#define assert_access(i, at, bytes, is_write)                                 \
	do {                                                                  \
		ck_assert_uint_gt(found.count, i);                            \
		ck_assert_int_eq(found.items[i].precision, MW_ADDRESS_EXACT); \
		ck_assert_uint_eq(found.items[i].address, at);                \
		ck_assert_uint_eq(found.items[i].size, bytes);                \
		ck_assert_int_eq(found.items[i].write, is_write);             \
	} while (0)

START_TEST(plain_forms)
{
	ck_assert_int_eq(stall(ASSEMBLE("mov 8(%%rdi), %%edx; 0: nop"), 0), MW_DECODED_ACCESS);
	assert_access(0, DI + 8, 4, false);
	ck_assert_uint_eq(found.items[0].ip, IP - 3);
	ck_assert_uint_eq(found.items[0].field_offset, 8);
	stall(ASSEMBLE("movb $1, -2(%%r12,%%rcx,8); 0: nop"), 0);
	assert_access(0, R12 + 8 * CX - 2, 1, true);
	stall(ASSEMBLE("movzwl 0x100(%%rip), %%eax; 0: nop"), 0);
	assert_access(0, IP + 0x100, 2, false);
	stall(ASSEMBLE("mov (%%r12d), %%edx; 0: nop"), 0);
	assert_access(0, 0x40, 4, false);
	stall(ASSEMBLE("mov 16(%%rsp), %%rdx; 0: nop"), 0);
	ck_assert(found.items[0].stack_relative);
}

START_TEST(read_modify_write_forms)
{
	stall(ASSEMBLE("addq $1, (%%rdi); 0: nop"), 0);
	assert_access(0, DI, 8, true);
	ck_assert(!found.items[0].atomic);
	stall(ASSEMBLE("lock xadd %%eax, (%%rdi); 0: nop"), 0);
	assert_access(0, DI, 4, true);
	ck_assert(found.items[0].atomic);
	/* The prefix is part of the instruction, though the bytes after it are one too. */
	ck_assert_uint_eq(found.items[0].ip, IP - 4);
	stall(ASSEMBLE("xchg %%al, (%%rsi); 0: nop"), 0);
	ck_assert(found.items[0].atomic);
	stall(ASSEMBLE("lock cmpxchg16b (%%rdi); 0: nop"), 0);
	assert_access(0, DI, 16, true);
	stall(ASSEMBLE("lock bts %%rax, (%%rdi); 0: nop"), 0);
	assert_access(0, DI + AX / 8, 8, true);
}

START_TEST(vector_forms)
{
	stall(ASSEMBLE("addsd (%%rdi), %%xmm0; 0: nop"), 0);
	assert_access(0, DI, 8, false);
	stall(ASSEMBLE("vmovdqu %%ymm1, 32(%%rdi); 0: nop"), 0);
	assert_access(0, DI + 32, 32, true);
	stall(ASSEMBLE("vmovdqu64 128(%%rdi), %%zmm1; 0: nop"), 0);
	assert_access(0, DI + 128, 64, false);
}

START_TEST(string_forms)
{
	stall(ASSEMBLE("0: rep movsb"), 0);
	assert_access(0, DI, 1, true);
	assert_access(1, SI, 1, false);
	ck_assert_uint_eq(found.items[0].period_ns + found.items[1].period_ns, PERIOD);
	stall(ASSEMBLE("stosq; 0: nop"), 0);
	assert_access(0, DI - 8, 8, true);
	stall(ASSEMBLE("lodsl; 0: nop"), DIRECTION_FLAG);
	assert_access(0, SI + 4, 4, false);
}

START_TEST(address_arithmetic_is_no_access)
{
	ck_assert_int_eq(stall(ASSEMBLE("lea 8(%%rdi), %%rax; 0: nop"), 0), MW_DECODED_NO_ACCESS);
	ck_assert_int_eq(stall(ASSEMBLE("nopl 0(%%rax); 0: nop"), 0), MW_DECODED_NO_ACCESS);
	ck_assert_int_eq(stall(ASSEMBLE("prefetcht0 (%%rdi); 0: nop"), 0), MW_DECODED_NO_ACCESS);
	ck_assert_int_eq(stall(ASSEMBLE("pop %%rbx; 0: nop"), 0), MW_DECODED_NO_ACCESS);
	/* What ran last was the callee's return. */
	ck_assert_int_eq(stall(ASSEMBLE("call *(%%rdi); 0: nop"), 0), MW_DECODED_NO_ACCESS);
	ck_assert_uint_eq(found.count, 0);
}

START_TEST(unrecoverable_addresses_are_dropped)
{
	ck_assert_int_eq(stall(ASSEMBLE("incq %%fs:16; 0: nop"), 0), MW_DECODED_THREAD_LOCAL);
	ck_assert_uint_eq(found.count, 0);
	ck_assert_int_eq(stall(ASSEMBLE("mov %%gs:(%%rdi), %%eax; 0: nop"), 0),
			 MW_DECODED_UNRECOVERABLE);
	ck_assert_int_eq(stall(ASSEMBLE("vpgatherdd %%ymm0, (%%rdi,%%ymm1,4), %%ymm2; 0: nop"), 0),
			 MW_DECODED_UNRECOVERABLE);
	ck_assert_uint_eq(found.count, 0);
}

START_TEST(overwritten_registers_take_a_probe)
{
	ck_assert_int_eq(stall(ASSEMBLE("mov 8(%%rax), %%eax; 0: nop"), 0), MW_DECODED_NEEDS_PROBE);
	ck_assert_int_eq(found.items[0].precision, MW_ADDRESS_NEEDS_PROBE);
	ck_assert_uint_eq(found.items[0].ip, IP - 3);
	ck_assert_int_eq(stall(ASSEMBLE("add (%%rdi,%%rcx), %%cl; 0: nop"), 0),
			 MW_DECODED_NEEDS_PROBE);
	ck_assert_int_eq(stall(ASSEMBLE("lock cmpxchg %%rdx, (%%rax); 0: nop"), 0),
			 MW_DECODED_NEEDS_PROBE);

	prepare(ASSEMBLE("0: mov 8(%%rax), %%eax"), 0);
	mw_arch_decode_probe(&landing, &regs, &found);
	assert_access(0, AX + 8, 4, false);
}

START_TEST(a_load_before_a_loop_is_not_blamed_for_it)
{
	ck_assert_int_eq(stall(ASSEMBLE("mov (%%rdi), %%edx; 0: dec %%ecx; jne 0b"), 0),
			 MW_DECODED_NO_ACCESS);
	ck_assert_int_eq(stall(ASSEMBLE("mov (%%rdi), %%edx; 0: .fill 600, 1, 0x90; jne 0b"), 0),
			 MW_DECODED_NO_ACCESS);
	/* With these flags the jump cannot have been taken. */
	ck_assert_int_eq(stall(ASSEMBLE("mov (%%rdi), %%edx; 0: dec %%ecx; jne 0b"), ZERO_FLAG),
			 MW_DECODED_ACCESS);
}

START_TEST(a_jump_back_does_not_hide_a_locked_access)
{
	ck_assert_int_eq(stall(ASSEMBLE("lock incq (%%rdi); 0: inc %%eax; jmp 0b"), 0),
			 MW_DECODED_NEEDS_PROBE);
	ck_assert(found.items[0].atomic);
}

START_TEST(the_other_arms_of_a_switch_do_not_hide_a_locked_access)
{
	ck_assert_int_eq(
		stall(ASSEMBLE(".rept 6; inc %%eax; jmp 0f; .endr; lock incq (%%rdi); 0: nop"), 0),
		MW_DECODED_NEEDS_PROBE);
	ck_assert(found.items[0].atomic);
}

START_TEST(a_retry_does_not_hide_the_load_before_it)
{
	ck_assert_int_eq(
		stall(ASSEMBLE(
			      "mov (%%rdi), %%eax; 0: lea 1(%%rax), %%edx; lock cmpxchg %%edx, (%%rdi); jne 1f; ret; 1: jmp 0b"),
		      0),
		MW_DECODED_NEEDS_PROBE);
	ck_assert(!found.items[0].write);
	ck_assert_int_eq(stall(ASSEMBLE("mov (%%rdi), %%eax; 0: lea 1(%%rax), %%eax; jmp 0b"), 0),
			 MW_DECODED_NO_ACCESS);
}

START_TEST(a_quick_instruction_may_overrun_a_load)
{
	stall(ASSEMBLE("mov 8(%%rdi), %%edx; inc %%edx; 0: nop"), 0);
	assert_access(0, DI + 8, 4, false);
	ck_assert(found.items[0].overrun);
	stall(ASSEMBLE("mov 8(%%rdi), %%edx; inc %%rdi; 0: nop"), 0);
	ck_assert(found.items[0].overrun && found.items[0].precision == MW_ADDRESS_NEEDS_PROBE);
	stall(ASSEMBLE("mov (%%rax), %%rax; inc %%rax; 0: nop"), 0);
	ck_assert(found.count == 1 && found.items[0].precision == MW_ADDRESS_NEEDS_PROBE);
	stall(ASSEMBLE("mov 8(%%rdi), %%edx; div %%ecx; 0: nop"), 0);
	ck_assert_uint_eq(found.count, 0);
	stall(ASSEMBLE("mov 8(%%rdi), %%edx; 1: dec %%ecx; 0: jne 1b"), 0);
	ck_assert_uint_eq(found.count, 0);
}

START_TEST(a_fused_compare_lands_past_its_jump)
{
	stall(ASSEMBLE("cmp %%eax, (%%rdi); je 1f; 0: nop; 1: nop"), 0);
	assert_access(0, DI, 4, false);
	stall(ASSEMBLE("cmp %%eax, (%%rdi); je 0f; ret; 0: nop"), ZERO_FLAG);
	assert_access(0, DI, 4, false);
	/* The head of a spin loop can be reached from above as well. */
	ck_assert_int_eq(stall(ASSEMBLE("0: pause; cmp %%eax, (%%rdi); jne 0b"), 0),
			 MW_DECODED_NEEDS_PROBE);
	ck_assert_uint_eq(found.items[0].ip, IP + 2);
}

START_TEST(joining_paths_are_never_guessed)
{
	ck_assert_int_eq(
		stall(ASSEMBLE("cmp %%eax, (%%rdi); je 0f; mov (%%rsi), %%edx; 0: nop"), ZERO_FLAG),
		MW_DECODED_AMBIGUOUS);
	ck_assert_uint_eq(found.count, 0);
	ck_assert_int_eq(stall(ASSEMBLE("jmp 0f; mov (%%rsi), %%edx; 0: nop"), 0),
			 MW_DECODED_NEEDS_PROBE);
	/* The jump's bytes are only an immediate here. */
	ck_assert_int_eq(stall(ASSEMBLE("mov $0x02eb0000, %%eax; mov (%%rsi), %%edx; 0: nop"), 0),
			 MW_DECODED_ACCESS);
}

START_TEST(a_waiting_store_points_at_its_neighbour)
{
	stall(ASSEMBLE("mov %%eax, (%%rdi); inc %%eax; mov %%eax, 8(%%rsp); 0: nop"), 0);
	assert_access(0, SP + 8, 4, true);
	ck_assert_uint_eq(found.count, 2);
	ck_assert(found.items[1].queued);
	ck_assert_int_eq(found.items[1].precision, MW_ADDRESS_NEEDS_PROBE);
	ck_assert_uint_eq(found.items[1].ip, IP - 8);

	ck_assert_int_eq(stall(ASSEMBLE("inc %%eax; 0: mov %%eax, (%%rdi)"), 0),
			 MW_DECODED_NO_ACCESS);
	assert_access(0, DI, 4, true);
	ck_assert(found.items[0].queued);
}

static struct mw_store_search search_before(struct mw_code code, bool is_return_address)
{
	struct mw_store_search search;

	mw_arch_search_before(&code, is_return_address, &search);
	return search;
}

START_TEST(stores_before_a_wait_are_found_on_every_path)
{
	struct mw_store_search search = search_before(
		ASSEMBLE(
			"ret; movb $1, (%%rsi); jmp 0f; ret; movb $1, (%%rdi); mov %%eax, 8(%%rsp); 0: mfence"),
		false);

	ck_assert_uint_eq(search.nr_stores, 2);
	ck_assert_int_eq(search.stores[0], -7);
	ck_assert_int_eq(search.stores[1], -13);
	ck_assert(search.reaches_caller);

	/* The last store of a loop comes before its first instruction. */
	search = search_before(ASSEMBLE("ret; 0: mfence; movb $1, (%%rbp); jmp 0b"), false);
	ck_assert_uint_eq(search.nr_stores, 1);
	ck_assert_int_eq(search.stores[0], 3);
	ck_assert(!search.reaches_caller);
}

START_TEST(the_search_for_stores_ends_at_a_fence_and_at_padding)
{
	struct mw_store_search search =
		search_before(ASSEMBLE("movb $1, (%%rsi); lock incl (%%rdi); 0: mfence"), false);

	ck_assert(!search.nr_stores && !search.reaches_caller);
	search = search_before(ASSEMBLE("ret; .fill 8, 1, 0; push %%rbx; 0: mfence"), false);
	ck_assert(!search.nr_stores && search.reaches_caller);
}

START_TEST(earlier_calls_are_searched_but_not_the_one_under_way)
{
	struct mw_store_search search =
		search_before(ASSEMBLE("ret; call 1f; call 2f; 0: ret; 1: nop; 2: ret"), true);
	struct mw_code callee =
		ASSEMBLE("0: jz 1f; ret; 1: movb $1, (%%rdi); ret; movb $1, (%%rsi)");

	ck_assert_uint_eq(search.nr_callees, 1);
	ck_assert_int_eq(search.callees[0], 1);
	mw_arch_search_callee(&callee, &search);
	ck_assert_uint_eq(search.nr_stores, 1);
	ck_assert_int_eq(search.stores[0], 3);
}

START_TEST(hits_are_placed_in_their_cell)
{
	hit(ASSEMBLE("incl 4(%%rdi); 0: nop"), DI, 8);
	assert_access(0, DI + 4, 4, true);
	hit(ASSEMBLE("mov (%%rax), %%rax; 0: nop"), DI, 8);
	assert_access(0, DI, 8, false);
	hit(ASSEMBLE("mov (%%rax), %%eax; 0: nop"), DI, 8);
	ck_assert_int_eq(found.items[0].precision, MW_ADDRESS_IN_CELL);
	hit(ASSEMBLE("mov (%%rax), %%eax; 0: nop"), DI + 4, 4);
	assert_access(0, DI + 4, 4, false);
	hit(ASSEMBLE("0: rep movsb"), SI - 64, 8);
	assert_access(0, SI - 64, 8, false);
	hit(ASSEMBLE("incl 64(%%rdi); 0: nop"), DI, 8);
	ck_assert_uint_eq(found.count, 0);
}

START_TEST(a_call_through_memory_is_a_read)
{
	prepare(ASSEMBLE("call *8(%%rdi); 0: nop"), 0);
	found.blank.cell = DI + 8;
	mw_arch_decode_call_hit(&landing, IP, &found);
	assert_access(0, DI + 8, 8, false);
	ck_assert_uint_eq(found.items[0].ip, IP - 3);
}

START_TEST(any_bytes_are_survived)
{
	uint8_t bytes[2 * MW_CODE_REACH];

	for (uint64_t round = 0; round < 3000; round++) {
		size_t size = 1 + mw_hash(1, round) % (round % 2 ? sizeof(bytes) : 40);
		uint8_t *start = bytes + sizeof(bytes) - size;

		for (size_t i = 0; i < size; i++)
			start[i] = mw_hash(round, i);
		stall((struct mw_code){ start, size, mw_hash(2, round) % size }, round);
		ck_assert_uint_le(found.count, MW_MAX_ACCESSES);
		if (round % 10 < 2)
			ck_assert_uint_le(
				search_before(
					(struct mw_code){ start, size, mw_hash(2, round) % size },
					false)
					.nr_stores,
				MW_MAX_EARLIER_STORES);
	}
}

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, plain_forms);
	tcase_add_test(tests, read_modify_write_forms);
	tcase_add_test(tests, vector_forms);
	tcase_add_test(tests, string_forms);
	tcase_add_test(tests, address_arithmetic_is_no_access);
	tcase_add_test(tests, unrecoverable_addresses_are_dropped);
	tcase_add_test(tests, overwritten_registers_take_a_probe);
	tcase_add_test(tests, a_load_before_a_loop_is_not_blamed_for_it);
	tcase_add_test(tests, a_jump_back_does_not_hide_a_locked_access);
	tcase_add_test(tests, the_other_arms_of_a_switch_do_not_hide_a_locked_access);
	tcase_add_test(tests, a_retry_does_not_hide_the_load_before_it);
	tcase_add_test(tests, a_quick_instruction_may_overrun_a_load);
	tcase_add_test(tests, a_fused_compare_lands_past_its_jump);
	tcase_add_test(tests, joining_paths_are_never_guessed);
	tcase_add_test(tests, a_waiting_store_points_at_its_neighbour);
	tcase_add_test(tests, stores_before_a_wait_are_found_on_every_path);
	tcase_add_test(tests, the_search_for_stores_ends_at_a_fence_and_at_padding);
	tcase_add_test(tests, earlier_calls_are_searched_but_not_the_one_under_way);
	tcase_add_test(tests, hits_are_placed_in_their_cell);
	tcase_add_test(tests, a_call_through_memory_is_a_read);
	tcase_add_test(tests, any_bytes_are_survived);
}
