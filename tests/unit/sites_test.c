// SPDX-License-Identifier: GPL-2.0-only
/* Which instructions may be patched: in made-up code, and in this process's own C library. */
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "repair/remap/gated.h"
#include "repair/remap/sites.h"
#include "repair/remap/text_functions.h"
#include "unit.h"

/* @first and @second are functions, with @between and @after outside of any. Tables go in @constants. */
#define LAYOUT(first, between, second, after, constants)                                \
	({                                                                              \
		const int32_t *marks;                                                   \
		asm(".pushsection .rodata\n80: " first "\n81: " between "\n82: " second \
		    "\n83: " after "\n84: .fill 8, 1, 0\n" constants "\n.balign 4\n"    \
		    "85: .long 80b - 85b, 81b - 85b, 82b - 85b, 83b - 85b, 84b - 85b\n" \
		    ".popsection\nlea 85b(%%rip), %0"                                   \
		    : "=r"(marks));                                                     \
		text_of(marks);                                                         \
	})
#define FUNCTION(code) LAYOUT(code, "", "", "", "")
#define AFTER_FUNCTION(code) LAYOUT("ret", code, "", "", "")

static struct mw_patient self;
static struct mw_refusal refusal;

static const struct mw_patient *open_self(void)
{
	if (!self.pid)
		ck_assert(mw_patient_open(&self, getpid(), &refusal));
	return &self;
}

static struct mw_text *text_of(const int32_t *marks)
{
	static struct mw_range functions[2];
	static struct mw_text text;
	uint64_t base = (uintptr_t)marks;

	functions[0] = (struct mw_range){ base + marks[0], base + marks[1] };
	functions[1] = (struct mw_range){ base + marks[2], base + marks[3] };
	text = (struct mw_text){
		.start = functions[0].start,
		.size = marks[4] - marks[0],
		.bytes = (uint8_t *)marks + marks[0],
		.path = "libmade-up.so",
		.functions = { functions, 1 + (marks[2] != marks[3]) },
		.patient = open_self(),
	};
	return &text;
}

static void print_ways(FILE *out, const struct mw_way_in *ways, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		fprintf(out, " %u", ways[i].length);
}

/* For each gate, its number and the lengths of its ways in, and after a slash those of its last resorts. */
static const char *gates(const struct mw_text *text)
{
	static char description[256];
	FILE *out = fmemopen(description, sizeof(description), "w");
	struct mw_sites sites = {};
	bool is_fine = mw_arch_find_gates(text, &sites, &refusal);

	description[0] = 0;
	mw_vec_for_each(site, &sites.list) {
		uint64_t end = site->address + 2;

		ck_assert_mem_eq(text->bytes + (site->address - text->start), "\x0f\x05", 2);
		for (unsigned int i = 0; i < site->nr_ways_in; i++) {
			ck_assert_uint_le(site->ways_in[i].address + site->ways_in[i].length, end);
			end = site->ways_in[i].address;
		}
		fprintf(out, "%s%d:", site == sites.list.items ? "" : ", ", site->call);
		print_ways(out, site->ways_in, site->nr_ways_in);
		if (site->nr_last_resorts)
			fputs(" /", out);
		print_ways(out, site->last_resorts, site->nr_last_resorts);
	}
	fclose(out);
	mw_vec_free(&sites.list);
	if (is_fine)
		return description;
	ck_assert_int_eq(refusal.obstacle, MW_REMAP_CODE);
	ck_assert_ptr_nonnull(strstr(refusal.why.text, text->path));
	return "refused";
}

/* The lengths of the ways in. */
static const char *ways(const struct mw_text *text, size_t offset, bool has_run)
{
	static char description[64];
	struct mw_site site;
	FILE *out;

	if (!mw_arch_site_at(text, text->start + offset, has_run, &site))
		return "unknown";
	if (!site.nr_ways_in)
		return "";
	out = fmemopen(description, sizeof(description), "w");
	print_ways(out, site.ways_in, site.nr_ways_in);
	fclose(out);
	return description + 1;
}

#define GATES(code, expected) ck_assert_str_eq(gates(FUNCTION(code)), expected)

START_TEST(numbers_follow_copies_branches_and_calls)
{
	GATES("mov $11, %%eax; syscall; ret", "11: 2 5");
	GATES("mov $39, %%eax; syscall; xor %%eax, %%eax; syscall; ret", "");
	GATES("mov $39, %%r9d; jmp 1f; nop; 1: mov %%r9d, %%eax; syscall; jne 1b; ret", "");
	GATES("mov $39, %%ebx; call *%%rdi; mov %%ebx, %%eax; syscall; ret", "");
	GATES("mov $39, %%edx; call *%%rdi; mov %%edx, %%eax; syscall; ret", "-1: 2 2");
	GATES("mov $39, %%ecx; 1: mov %%ecx, %%eax; syscall; jne 1b; ret", "-1: 2 2");
	GATES("mov $39, %%eax; syscall; syscall; ret", "-1: 2");
	GATES("mov $39, %%eax; je 1f; mov $1, %%eax; 1: syscall; ret", "");
	GATES("mov $39, %%eax; je 1f; mov $11, %%eax; 1: syscall; ret", "-1: 2");
	GATES("mov $39, %%eax; mov $11, %%edx; cmove %%edx, %%eax; syscall; ret", "-1: 2 / 3 5 5");
	GATES("mov $39, %%eax; mov $11, %%al; syscall; ret", "11: 2 2 5");
	GATES("mov $39, %%eax; xchg %%eax, %%edx; syscall; ret", "-1: 2 / 1 5");
	GATES("mov $39, %%eax; lock cmpxchg %%edx, (%%rdi); syscall; ret", "-1: 2 / 4 5");
	GATES("mov $0x4000000b, %%eax; syscall; ret", "-1: 2 5");
	GATES("mov $39, %%eax; 1: syscall; ret; mov %%edi, %%eax; jmp 1b", "-1: 2");
}
END_TEST

#define FUTEX(code) code "; 1: mov $202, %%eax; syscall; jne 1b; ret"

START_TEST(a_futex_needs_no_gate_if_its_operation_is_known_to_be_free)
{
	GATES(FUTEX("mov $0x81, %%esi"), "");
	GATES(FUTEX("and $0x80, %%esi; xor $0x81, %%sil"), "");
	GATES(FUTEX("xor %%esi, %%esi; setne %%sil; shl $7, %%esi; or $9, %%esi"), "");
	GATES(FUTEX("sbb %%esi, %%esi; and $0x80, %%esi; add $1, %%esi"), "");
	GATES(FUTEX("and $1, %%esi; add $1, %%esi"), "202: 2 5");
	GATES(FUTEX("mov $0x86, %%esi"), "202: 2 5");
	GATES(FUTEX("xor $0x80, %%sil"), "202: 2 5");
	GATES(FUTEX("and $0x80, %%sil"), "202: 2 5");
	GATES(FUTEX("mov $1, %%esi; lodsb"), "202: 2 5");
}
END_TEST

START_TEST(ways_into_a_gate_can_be_run_twice)
{
	GATES("mov %%rdi, %%rax; mov %%r9, %%r8; mov 8(%%rsp), %%r9; syscall; ret",
	      "-1: 2 5 / 3 3");
	GATES("mov $11, %%eax; xor %%edi, %%edi; lea 8(%%rsp), %%rsi; syscall; ret", "11: 2 5 2 5");
	GATES("mov $11, %%eax; mov (%%rbx), %%rdi; syscall; ret", "11: 2 / 3 5");
	GATES("mov $11, %%eax; mov %%rdi, (%%rsp); syscall; ret", "11: 2 4 / 5");
	GATES("mov %%rsi, %%rax; mov 8(%%rsp), %%r8; mov %%r11, 8(%%rsp); syscall; ret",
	      "-1: 2 5 / 5 3");
	GATES("mov $11, %%eax; mov %%rdi, (%%rsp); xor %%edi, %%edi; syscall; ret",
	      "11: 2 2 / 4 5");
	GATES("mov $11, %%eax; mov %%rbp, %%rsp; syscall; ret", "11: 2 / 3 5");
	GATES("mov $11, %%eax; lea 1(%%rdi), %%rdi; syscall; ret", "11: 2 / 4 5");
	GATES("mov $11, %%eax; lea 99(%%rip), %%rdi; syscall; ret", "11: 2 / 7 5");
	GATES("mov $11, %%eax; sete %%dl; syscall; ret", "11: 2 / 3 5");
	GATES("mov $11, %%eax; je 1f; xor %%edi, %%edi; syscall; 1: ret", "11: 2 2");
	GATES("mov $11, %%eax; .rept 9; xor %%edi, %%edi; .endr; syscall; ret",
	      "11: 2 2 2 2 2 2 2 5");
	GATES("mov $60, %%edx; 1: mov %%edx, %%eax; syscall; jmp 1b", "60: 2 2 5");
}
END_TEST

#define SHARED "mov $39, %%eax; 1: syscall; ret"

START_TEST(other_functions_may_lead_into_the_middle)
{
	ck_assert_str_eq(gates(LAYOUT(SHARED, "", "jmp 1b", "", "")), "-1: 2");
	ck_assert_str_eq(gates(LAYOUT(SHARED, ".fill 999, 1, 0xcc", "jne 1b; ret", "", "")),
			 "-1: 2");
	ck_assert_str_eq(gates(LAYOUT(SHARED, "", "lea 1b(%%rip), %%rdx; ret", "", "")), "-1: 2");
	/* Its last two bytes only look like that jump. */
	ck_assert_str_eq(
		gates(LAYOUT(SHARED, "", ".byte 0x66, 0xb8, 0xeb, 1b - 2f; 2: ret", "", "")), "");
}
END_TEST

#define SWITCH                                                                               \
	"lea 4f(%%rip), %%rcx; movslq (%%rcx,%%rdi,4), %%rdx; add %%rcx, %%rdx; jmp *%%rdx;" \
	"1: ret; 2: mov $39, %%eax; 3: syscall; ret"

START_TEST(indirect_jumps_land_anywhere_unless_their_table_is_known)
{
	GATES("je 1f; jmp *%%rdx; 1: mov $39, %%eax; syscall; ret", "-1: 2");
	GATES("je 1f; jmp *%%rax; 1: mov $11, %%eax; syscall; ret", "11: 2 5");
	GATES("je 1f; jmp *99(%%rip); 1: mov $39, %%eax; syscall; ret", "");
	ck_assert_str_eq(gates(LAYOUT(SWITCH, "", "", "", "4: .long 1b - 4b, 2b - 4b, 0")), "");
	ck_assert_str_eq(gates(LAYOUT(SWITCH, "", "", "", "4: .long 2b - 4b, 3b - 4b, 0")),
			 "-1: 2");
	ck_assert_str_eq(gates(LAYOUT(SWITCH, "", "", "", "4: .long 0")), "-1: 2");
}
END_TEST

START_TEST(data_is_never_a_gate_and_unclear_code_is_refused)
{
	GATES("mov $0x050f, %%eax; mov $0x80cd340f, %%edx; ret", "");
	GATES("mov $1, %%eax; int $0x80; ret", "refused");
	GATES("sysenter; ret", "refused");
	GATES("jmp 1f + 1; 1: mov $0x050f, %%eax; ret", "refused");
	GATES("ret; .byte 0x0f, 0x05", "refused");
	ck_assert_str_eq(gates(AFTER_FUNCTION(".long 0, 0x06060606, 0x050f, 0x80cd, 0x340f")), "");
	ck_assert_str_eq(gates(LAYOUT("call *%%rax", ".long 0, 0x050f", "", "", "")), "");
	/* As in glibc's clone(), and in its return from a signal handler. */
	ck_assert_str_eq(gates(LAYOUT("mov $56, %%eax", "syscall; ret", "", "", "")), "56: 2 5");
	ck_assert_str_eq(gates(AFTER_FUNCTION("mov $15, %%rax; syscall")), "");
	ck_assert_str_eq(gates(AFTER_FUNCTION("mov $11, %%eax; syscall; ret")), "11: 2 5");
	ck_assert_str_eq(gates(AFTER_FUNCTION("mov %%rdi, %%rax; syscall; ret")), "refused");
	ck_assert_str_eq(gates(AFTER_FUNCTION(".long 0x06060606; mov $11, %%eax; syscall")),
			 "refused");
	ck_assert_str_eq(gates(AFTER_FUNCTION("mov $0x050f, %%edx; ret")), "");
}
END_TEST

#define SKIPS_LOCK "je 1f; lock; 1: cmpxchg %%edx, (%%rdi); incl (%%rsi); ret"

START_TEST(ways_into_an_access)
{
	ck_assert_str_eq(
		ways(FUNCTION("mov $1, %%eax; 1: push %%rax; incl (%%rdi); jmp 1b"), 6, false),
		"2 1 5");
	ck_assert_str_eq(ways(FUNCTION("endbr64; incl (%%rdi); ret"), 4, false), "2");
	ck_assert_str_eq(ways(FUNCTION("nop; call *%%rax; incl (%%rdi); ret"), 3, false), "2");
	ck_assert_str_eq(ways(FUNCTION("jmp 1f; nop; 1: incl (%%rdi); ret"), 3, false), "2");
	ck_assert_str_eq(ways(FUNCTION("jmp 1f; .byte 1, 2; 1: incl (%%rdi); ret"), 4, false), "2");
	ck_assert_str_eq(ways(FUNCTION("nop; jmp *99(%%rip)"), 1, false), "6");
	ck_assert_str_eq(ways(FUNCTION("nop; call *99(%%rip); ret"), 1, true), "");
	ck_assert_str_eq(ways(FUNCTION("mov $1, %%eax; ret"), 1, false), "unknown");

	ck_assert_str_eq(ways(FUNCTION(SKIPS_LOCK), 2, true), "");
	ck_assert_str_eq(ways(FUNCTION(SKIPS_LOCK), 3, true), "");
	ck_assert_str_eq(ways(FUNCTION(SKIPS_LOCK), 6, true), "2");
	ck_assert_str_eq(ways(AFTER_FUNCTION(SKIPS_LOCK), 3, true), "");
	ck_assert_str_eq(ways(AFTER_FUNCTION(SKIPS_LOCK), 4, true), "");
	ck_assert_str_eq(ways(AFTER_FUNCTION(SKIPS_LOCK), 7, true), "2");
	ck_assert_str_eq(ways(AFTER_FUNCTION(SKIPS_LOCK), 7, false), "unknown");
	ck_assert_str_eq(ways(FUNCTION("ret"), 1, true), "unknown");
}
END_TEST

START_TEST(a_signature_marks_restartable_code_unless_it_is_only_registered)
{
	ck_assert(!mw_arch_has_restartable_code(FUNCTION("mov $0x53053053, %%r10d; ret"), 0));
	ck_assert(mw_arch_has_restartable_code(
		FUNCTION("ret; .byte 0x0f, 0xb9, 0x3d; .long 0x53053053; ret"), 7));
	ck_assert(mw_arch_has_restartable_code(AFTER_FUNCTION(".long 0x12345678"), 0x12345678));
	ck_assert(!mw_arch_has_restartable_code(AFTER_FUNCTION(".long 0x12345678"), 0));
}
END_TEST

START_TEST(any_code_is_safe)
{
	for (uint64_t seed = 0; seed < 300; seed++) {
		struct mw_range function = { 4096 + seed % 8, 4096 + 8 + seed % 57 };
		struct mw_text text = { 4096, 64, mw_zalloc(64), 0, "noise", { &function, 1 } };

		for (size_t i = 0; i < text.size; i++)
			text.bytes[i] = mw_hash(seed, i) >> 32;
		memcpy(text.bytes + seed % 63, "\x0f\x05", 2);
		gates(&text);
		ck_assert_str_ne(ways(&text, seed % 64, true), "unknown");
		free(text.bytes);
	}
}
END_TEST

#define TEXT_AT 0x1000
#define FRAMES_AT 0x2000
#define INDEX_AT 0x3000

struct fde {
	uint32_t length;
	uint32_t cie;
	int32_t start;
	uint32_t size;
};

struct frames {
	uint8_t cie[20];
	struct fde fdes[7];
};

struct index {
	uint8_t encodings[4];
	int32_t frames;
	uint32_t count;
	int32_t entries[7][2];
};

static void make_tables(struct frames *frames, struct index *index)
{
	/* One twice, two that overlap, one that ends beyond the text, and two good ones. */
	static const int ranges[][2] = { { 64, 8 }, { 0, 16 },	 { 0, 16 }, { 16, 9 },
					 { 24, 8 }, { 250, 16 }, { 32, 32 } };

	*frames = (struct frames){ { 16, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1,
				     0x1b } };
	*index = (struct index){ { 1, 0x1b, 0x03, 0x3b }, FRAMES_AT - INDEX_AT - 4, 7 };
	for (int i = 0; i < 7; i++) {
		int at = (int)offsetof(struct frames, fdes[i]), start = TEXT_AT + ranges[i][0];

		frames->fdes[i] =
			(struct fde){ 12, at + 4, start - (FRAMES_AT + at + 8), ranges[i][1] };
		index->entries[i][0] = start - INDEX_AT;
		index->entries[i][1] = FRAMES_AT + at - INDEX_AT;
	}
}

/* Gives how many bytes the functions cover. */
static size_t take_functions(const struct frames *frames, size_t size, const struct index *index)
{
	struct mw_unwind_bytes frame_copy = { FRAMES_AT, mw_memdup(frames, size), size };
	struct mw_unwind_bytes index_copy = { INDEX_AT, (uint8_t *)index, sizeof(*index) };
	struct mw_text text = { TEXT_AT, 256 };
	uint64_t end = TEXT_AT;
	size_t covered = 0;

	mw_text_take_functions(&text, &frame_copy, index ? &index_copy : NULL);
	mw_vec_for_each(function, &text.functions) {
		if (function->start < end || function->end <= function->start ||
		    function->end > TEXT_AT + text.size)
			ck_abort_msg("a function is out of order or out of bounds");
		end = function->end;
		covered += function->end - function->start;
	}
	mw_vec_free(&text.functions);
	free(frame_copy.bytes);
	return covered;
}

START_TEST(unwind_tables_give_only_functions_that_make_sense)
{
	struct {
		struct frames frames;
		struct index index;
	} tables;

	make_tables(&tables.frames, &tables.index);
	ck_assert_uint_eq(take_functions(&tables.frames, sizeof(struct frames), NULL), 56);
	ck_assert_uint_eq(take_functions(&tables.frames, sizeof(struct frames), &tables.index), 56);
	for (size_t size = 1; size < sizeof(struct frames); size++)
		ck_assert_uint_le(take_functions(&tables.frames, size, &tables.index), 33);
	for (size_t i = 0; i < sizeof(tables) * 256; i++) {
		make_tables(&tables.frames, &tables.index);
		((uint8_t *)&tables)[i / 256] = i;
		take_functions(&tables.frames, sizeof(struct frames), NULL);
		take_functions(&tables.frames, sizeof(struct frames), &tables.index);
	}
}
END_TEST

static bool has_gate(const struct mw_sites *sites, int call)
{
	mw_vec_for_each(site, &sites->list)
		if (site->call == call)
			return true;
	return false;
}

static bool has_gate_in(const struct mw_text *text, const struct mw_sites *sites, void *address)
{
	const struct mw_range *function = mw_text_function(text, (uintptr_t)address);

	ck_assert(function && function->start == (uintptr_t)address);
	mw_vec_for_each(site, &sites->list)
		if (site->address >= function->start && site->address < function->end)
			return true;
	return false;
}

START_TEST(the_c_library_has_gates_where_it_needs_them)
{
	static const int calls[] = { SYS_clone, SYS_clone3, SYS_vfork,	SYS_rt_sigaction,
				     SYS_exit,	SYS_futex,  SYS_tgkill, SYS_brk };
	static const char *const gated[] = { "munmap", "mmap",	 "mprotect", "madvise",
					     "prctl",  "setuid", "syscall" };
	void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
	struct mw_sites sites = {};
	const struct mw_text *text;
	struct mw_texts texts;

	ck_assert(mw_texts_read(&texts, open_self(), &refusal));
	ck_assert_ptr_null(mw_texts_find(&texts, (uintptr_t)&texts));
	text = mw_texts_find(&texts, (uintptr_t)dlsym(libc, "munmap"));
	ck_assert_msg(mw_arch_find_gates(text, &sites, &refusal), "%s", refusal.why.text);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		ck_assert_msg(has_gate(&sites, calls[i]), "no gate for call %d", calls[i]);
	for (size_t i = 0; i < ARRAY_SIZE(gated); i++)
		ck_assert_msg(has_gate_in(text, &sites, dlsym(libc, gated[i])), "no gate in %s",
			      gated[i]);
	ck_assert(!has_gate_in(text, &sites, dlsym(libc, "read")));
	ck_assert(!has_gate_in(text, &sites, dlsym(libc, "getpid")));
	ck_assert(!mw_arch_has_restartable_code(text, 0));
	mw_vec_free(&sites.list);
	mw_texts_uninit(&texts);
}
END_TEST

static size_t count_functions_near(void *address)
{
	struct mw_texts texts;
	size_t count;

	ck_assert(mw_texts_read(&texts, open_self(), &refusal));
	count = mw_texts_find(&texts, (uintptr_t)address)->functions.count;
	mw_texts_uninit(&texts);
	return count;
}

/* Static programs have none. */
START_TEST(without_an_index_the_sections_lead_to_the_same_functions)
{
	void *address = dlsym(dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD), "munmap");
	size_t count = count_functions_near(address), count_without;
	const uint32_t hidden = PT_NULL, shown = PT_GNU_EH_FRAME;
	const Elf64_Phdr *segment;
	Dl_info library;

	ck_assert(dladdr(address, &library));
	segment = (void *)((char *)library.dli_fbase + ((Elf64_Ehdr *)library.dli_fbase)->e_phoff);
	while (segment->p_type != shown)
		segment++;
	ck_assert(mw_patient_write(&self, (uintptr_t)&segment->p_type, &hidden, sizeof(hidden)));
	count_without = count_functions_near(address);
	ck_assert(mw_patient_write(&self, (uintptr_t)&segment->p_type, &shown, sizeof(shown)));
	ck_assert_uint_gt(count, 1000);
	ck_assert_uint_eq(count_without, count);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, numbers_follow_copies_branches_and_calls);
	tcase_add_test(tests, a_futex_needs_no_gate_if_its_operation_is_known_to_be_free);
	tcase_add_test(tests, ways_into_a_gate_can_be_run_twice);
	tcase_add_test(tests, other_functions_may_lead_into_the_middle);
	tcase_add_test(tests, indirect_jumps_land_anywhere_unless_their_table_is_known);
	tcase_add_test(tests, data_is_never_a_gate_and_unclear_code_is_refused);
	tcase_add_test(tests, ways_into_an_access);
	tcase_add_test(tests, a_signature_marks_restartable_code_unless_it_is_only_registered);
	tcase_add_test(tests, any_code_is_safe);
	tcase_add_test(tests, unwind_tables_give_only_functions_that_make_sense);
	tcase_add_test(tests, the_c_library_has_gates_where_it_needs_them);
	tcase_add_test(tests, without_an_index_the_sections_lead_to_the_same_functions);
}
