// SPDX-License-Identifier: GPL-2.0-only
#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fixtures/probe.h"
#include "base/text.h"
#include "symbols/dwarf/parts.h"
#include "symbols/dwarf/source_paths.h"
#include "decode/arch.h"
#include "unit.h"

#define MAX_FRAMES 64

static const char *const programs[] = {
	"plain-O0",	     "plain-O2",	 "plain-dwarf4",       "plain-static",
	"plain-shared",	     "plain-lto",	 "plain-zlib",	       "plain-huge-page",
	"plain-debug-frame", "plain-split",	 "plain-split-crc",    "plain-clang-O0",
	"plain-clang-lld",   "classes-O0",	 "classes-O2",	       "classes-lto",
	"classes-dwz",	     "classes-clang-O0", "classes-clang-lld",  "openmp-O0",
	"openmp-O2",	     "openmp-cxx",	 "openmp-clang-O0",    "openmp-clang-O2",
	"modules-O0",	     "modules-O2",	 "modules-v0",	       "plain-dwo4",
	"plain-clang-dwo5",  "classes-dwo5",	 "classes-clang-dwo4",
};

/* The program under test, and the last trace taken in it. */
static const char *program;
static struct mw_symbols *symbols;
static struct mw_source_frame frames[MAX_FRAMES];
static int nr_frames;

/* The result lasts until the next call. */
static const char *fixture_path(const char *name, const char *suffix)
{
	static char path[PATH_MAX];
	ssize_t length = readlink("/proc/self/exe", path, sizeof(path));
	char *slash = length > 0 ? memrchr(path, '/', length) : NULL;

	if (!slash)
		abort();
	snprintf(slash, path + sizeof(path) - slash, "/fixtures/%s%s", name, suffix);
	return path;
}

static void close_program(void)
{
	mw_symbols_close(symbols);
	symbols = NULL;
}

static void open_path(const char *path, const char *claimed_path)
{
	int fd = open(path, O_RDONLY);

	ck_assert_msg(fd >= 0, "cannot open %s", path);
	close_program();
	symbols = mw_symbols_open(fd, claimed_path, -1);
	ck_assert_ptr_nonnull(symbols);
	ck_assert_int_eq(close(fd), 0);
}

static void open_program(const char *name)
{
	const char *path = fixture_path(name, "");

	program = name;
	open_path(path, path);
}

/* Returns a descriptor of a copy that is free to damage. */
static int copy_program(const char *name)
{
	int from = open(fixture_path(name, ""), O_RDONLY);
	int copy = memfd_create(name, 0);

	program = name;
	ck_assert_int_gt(sendfile(copy, from, NULL, INT_MAX), 0);
	close(from);
	return copy;
}

static struct probe_record probe(const char *label)
{
	FILE *file = fopen(fixture_path(program, ".probes"), "r");
	struct probe_record record;

	ck_assert_ptr_nonnull(file);
	do {
		ck_assert_msg(fread(&record, sizeof(record), 1, file), "no record of %s", label);
	} while (strcmp(record.label, label) != 0);
	fclose(file);
	return record;
}

static struct mw_frame_regs regs_of(uint64_t ip, const struct probe_record *record)
{
	struct mw_frame_regs regs;

	mw_arch_unwinding_regs(ip, record->sp, record->bp, &regs);
	return regs;
}

static unsigned int marked_line(const char *path, const char *mark)
{
	FILE *file = fopen(path, "r");
	unsigned int number = 0;
	char line[256];

	ck_assert_ptr_nonnull(file);
	do {
		ck_assert_msg(fgets(line, sizeof(line), file), "no mark %s", mark);
		number++;
	} while (!strstr(line, mark));
	fclose(file);
	return number;
}

/* Collects a probe's frames and its callers', so that inlining makes no difference. */
static void trace(const char *label)
{
	struct probe_record record = probe(label);
	struct mw_stack_copy stack = { record.sp, record.stack_size, record.stack };
	struct mw_frame_regs regs = regs_of(record.address + 1, &record);
	uint64_t offset;

	nr_frames = 0;
	do {
		offset = record.offset + (regs.ip - 1 - record.address);
		nr_frames += mw_dwarf_symboliser.frames(symbols, offset, frames + nr_frames,
							MAX_FRAMES - nr_frames);
	} while (mw_dwarf_symboliser.unwind(symbols, offset, &stack, &regs));
}

static void check_function(int index, const char *pattern, enum mw_language language)
{
	const char *function = frames[index].function;

	ck_assert_msg(index < nr_frames, "%s: no frame for %s", program, pattern);
	ck_assert_msg(function && !fnmatch(pattern, function, FNM_EXTMATCH), "%s: %s is not %s",
		      program, function ?: "nothing", pattern);
	ck_assert_int_eq(frames[index].language, language);
}

static void check_frame(int index, const char *pattern, enum mw_language language,
			const char *source, const char *mark)
{
	const char *path = fixture_path("source/", source);

	check_function(index, pattern, language);
	ck_assert_pstr_eq(frames[index].file, path);
	ck_assert_uint_eq(frames[index].line, marked_line(path, mark));
	ck_assert(!frames[index].system);
}

static struct mw_stretch stretch_at(uint64_t offset)
{
	return mw_dwarf_symboliser.stretch(symbols, offset);
}

static void check_variable(const char *label, const char *name, uint64_t size, uint64_t offset)
{
	struct mw_stretch stretch = stretch_at(probe(label).offset);

	ck_assert(stretch.is_static);
	ck_assert_msg(stretch.name, "%s: no %s", program, name);
	ck_assert_str_eq(stretch.name, name);
	ck_assert_uint_eq(stretch.size, size);
	ck_assert_uint_eq(probe(label).offset - stretch.start, offset);
}

static void check_system_from(int first)
{
	ck_assert_int_gt(nr_frames, first);
	for (int i = first; i < nr_frames; i++)
		ck_assert_msg(frames[i].system, "%s: %s in %s", program, frames[i].function,
			      frames[i].file);
}

START_TEST(c_program)
{
	open_program(programs[_i]);
	trace("inlined");
	check_frame(0, "innermost", MW_LANGUAGE_C, "plain.c", "@innermost");
	check_frame(1, "middle", MW_LANGUAGE_C, "plain.c", "@middle");
	check_frame(2, "work", MW_LANGUAGE_C, "plain.c", "@work");
	check_frame(3, "realigned", MW_LANGUAGE_C, "plain.c", "@realigned");
	check_frame(4, "main", MW_LANGUAGE_C, "plain.c", "@main");
	if (!strcmp(program, "plain-static"))
		check_system_from(5);
	trace("cold");
	check_frame(0, "realigned", MW_LANGUAGE_C, "plain.c", "@cold");
	check_frame(1, "main", MW_LANGUAGE_C, "plain.c", "@main");

	check_variable("initialised", "initialised", 32, 8);
	check_variable("zeroed", "zeroed", 32768, 32760);
	check_variable("counter", "counter", 8, 0);
	check_variable("before_gap", "before_gap", 8, 7);
	ck_assert(stretch_at(probe("before_gap").offset + 1).is_static);
	ck_assert(!stretch_at(probe("before_gap").offset + 1).name);
	ck_assert(!stretch_at(probe("inlined").offset).is_static);
	ck_assert(!stretch_at(UINT64_MAX).is_static);
	ck_assert_int_eq(
		mw_dwarf_symboliser.frames(symbols, probe("initialised").offset, frames, 1), 0);
}
END_TEST

START_TEST(cxx_program)
{
	const char *source = "classes.cc";

	open_program(programs[_i]);
	trace("method");
	check_frame(0, "shop::Till<long>::add", MW_LANGUAGE_CXX, source, "@add");
	check_frame(1, "shop::(anonymous namespace)::Clerk::serve", MW_LANGUAGE_CXX, source,
		    "@serve");
	check_frame(2, "shop::open::Door::swing", MW_LANGUAGE_CXX, source, "@swing");
	check_frame(3, "shop::open", MW_LANGUAGE_CXX, source, "@open");
	check_frame(4, "main::@({lambda}|$_0)::operator()", MW_LANGUAGE_CXX, source, "@lambda");
	check_function(5, "std::__invoke_impl<*>", MW_LANGUAGE_CXX);
	check_system_from(5);
	check_variable("visits", "shop::open::visits", 4, 0);
	check_variable("total", "shop::Till<long>::total", 8, 0);
}
END_TEST

START_TEST(openmp_program)
{
	open_program(programs[_i]);
	trace("region");
	check_frame(0, "spread", strstr(program, "cxx") ? MW_LANGUAGE_CXX : MW_LANGUAGE_C,
		    "openmp.c", "@region");
}
END_TEST

START_TEST(rust_program)
{
	const char *source = "modules.rs";

	open_program(programs[_i]);
	trace("method");
	check_frame(0, "@(modules::shop::Till|<modules::shop::Till>)::add", MW_LANGUAGE_RUST,
		    source, "@add");
	check_frame(1, "modules::shop::open", MW_LANGUAGE_RUST, source, "@open");
	check_frame(2, "modules::main::@({{closure}}|{closure#0})", MW_LANGUAGE_RUST, source,
		    "@closure");
	check_system_from(3);
	check_variable("total", "modules::shop::TOTAL", 8, 0);
}
END_TEST

START_TEST(outermost_frames_are_kept)
{
	open_program("plain-O2");
	ck_assert_int_eq(mw_dwarf_symboliser.frames(symbols, probe("inlined").offset, frames, 0),
			 0);
	nr_frames = mw_dwarf_symboliser.frames(symbols, probe("inlined").offset, frames, 2);
	ck_assert_int_eq(nr_frames, 2);
	check_frame(0, "middle", MW_LANGUAGE_C, "plain.c", "@middle");
	check_frame(1, "work", MW_LANGUAGE_C, "plain.c", "@work");
}
END_TEST

START_TEST(a_globals_type_does_not_depend_on_earlier_questions)
{
	struct mw_datum datum;
	uint64_t counter;
	bool found;

	open_program("plain-O2");
	/* A function's static variable, which only the search of its own unit finds. */
	counter = probe("counter").offset;
	found = mw_dwarf_symboliser.global(symbols, counter, 0, &datum);
	ck_assert(mw_dwarf_symboliser.global(symbols, counter, probe("inlined").offset, &datum));
	ck_assert_str_eq(datum.holder, "counter");
	ck_assert_int_eq(mw_dwarf_symboliser.global(symbols, counter, 0, &datum), found);
}
END_TEST

START_TEST(unwinding_stays_in_the_copy_and_needs_no_dwarf)
{
	struct probe_record record;
	struct mw_frame_regs regs, before;
	struct mw_stack_copy stack;

	open_program("plain-O2");
	record = probe("inlined");
	before = regs_of(record.address, &record);
	regs = before;
	stack = (struct mw_stack_copy){ record.sp, 0, record.stack };
	for (; !mw_dwarf_symboliser.unwind(symbols, record.offset, &stack, &regs); stack.size++) {
		ck_assert_mem_eq(&regs, &before, offsetof(struct mw_frame_regs, known));
		ck_assert_uint_lt(stack.size, record.stack_size);
	}
	ck_assert_uint_eq(regs.sp, stack.base + stack.size);

	regs = before;
	stack.base = UINT64_MAX - 3;
	ck_assert(!mw_dwarf_symboliser.unwind(symbols, record.offset, &stack, &regs));
	ck_assert_str_eq(symbols->build_id, "0123456789abcdef");
	ck_assert(!mw_dwarf_of(symbols)->debug.tried_dwarf);
}
END_TEST

START_TEST(unwinding_needs_no_section_names)
{
	int fd = copy_program("plain-O2");
	off_t size = lseek(fd, 0, SEEK_END);
	char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	char *name = memmem(bytes, size, ".eh_frame", sizeof(".eh_frame"));

	ck_assert_ptr_nonnull(name);
	name[1] = 'x';
	munmap(bytes, size);
	symbols = mw_symbols_open(fd, NULL, -1);
	close(fd);
	trace("inlined");
	check_frame(4, "main", MW_LANGUAGE_C, "plain.c", "@main");
}
END_TEST

START_TEST(symbol_table_stands_in_for_dwarf)
{
	open_program("plain-nodebug");
	trace("inlined");
	check_function(0, "work", MW_LANGUAGE_UNKNOWN);
	ck_assert(!frames[0].file && !frames[0].line && !frames[0].system);
	trace("cold");
	check_function(0, "realigned", MW_LANGUAGE_UNKNOWN);

	open_program("classes-nodebug");
	trace("method");
	check_function(0, "shop::open::Door::swing", MW_LANGUAGE_CXX);
	check_function(2, "main::{lambda#1}::operator()", MW_LANGUAGE_CXX);
	ck_assert(!frames[2].system);
	check_system_from(3);
}
END_TEST

START_TEST(stripped_program_names_only_exports)
{
	open_program("plain-stripped");
	ck_assert_int_eq(mw_dwarf_symboliser.frames(symbols, probe("inlined").offset, frames, 1),
			 0);
	trace("inlined");
	check_function(0, "realigned", MW_LANGUAGE_UNKNOWN);
	check_variable("zeroed", "zeroed", 32768, 32760);
	ck_assert(stretch_at(probe("counter").offset).is_static);
	ck_assert(!stretch_at(probe("counter").offset).name);
}
END_TEST

START_TEST(wrong_debug_file_is_ignored)
{
	char directory[] = "/tmp/memwatch-symbols-XXXXXX", link[PATH_MAX];

	program = _i ? "plain-split-crc" : "plain-split";
	ck_assert_ptr_nonnull(mkdtemp(directory));
	snprintf(link, sizeof(link), "%s/%s.debug", directory, program);

	ck_assert_int_eq(symlink(fixture_path("plain-O2", ""), link), 0);
	open_path(fixture_path(program, ""), link);
	trace("inlined");
	unlink(link);
	ck_assert_int_eq(nr_frames, 0);

	ck_assert_int_eq(mkfifo(link, 0600), 0);
	open_path(fixture_path(program, ""), link);
	trace("inlined");
	unlink(link);
	rmdir(directory);
	ck_assert_int_eq(nr_frames, 0);
	ck_assert_int_eq(!symbols->build_id, _i);
}
END_TEST

/* Gives what is said about the .dwo file, for a program that sees @root as its root directory. */
static const char *dwo_fault_below(int root)
{
	int fd = open(fixture_path(program, ""), O_RDONLY);

	close_program();
	symbols = mw_symbols_open(fd, "/program", root);
	close(fd);
	trace("inlined");
	ck_assert_int_gt(nr_frames, 0);
	ck_assert_uint_ne(frames[0].line, 0);
	return frames[0].fault;
}

static void put_file(int directory, const char *name, const char *fixture, size_t most_bytes)
{
	int from = open(fixture_path(fixture, ""), O_RDONLY);
	int to = openat(directory, name, O_WRONLY | O_CREAT | O_TRUNC, 0644);

	ck_assert_int_gt(sendfile(to, from, NULL, most_bytes), 0);
	close(to);
	close(from);
}

/* The right file always lies outside the root, at the very path that the program names. */
START_TEST(a_dwo_file_is_taken_from_the_targets_root)
{
	static const char name[] = "plain-dwo4-plain.dwo";
	char directory[] = "/tmp/memwatch-symbols-XXXXXX";
	int root = open(mkdtemp(directory), O_PATH);

	program = "plain-dwo4";
	ck_assert_ptr_nonnull(strstr(dwo_fault_below(root), "-plain.dwo is missing"));
	ck_assert_int_eq(mkfifoat(root, name, 0600), 0);
	ck_assert_ptr_nonnull(strstr(dwo_fault_below(root), "-plain.dwo is missing"));
	unlinkat(root, name, 0);
	put_file(root, name, "classes-dwo5-classes.dwo", INT_MAX);
	ck_assert_ptr_nonnull(strstr(dwo_fault_below(root), "is from another build"));
	put_file(root, name, name, 100);
	ck_assert_ptr_nonnull(strstr(dwo_fault_below(root), "is cut short or damaged"));
	put_file(root, name, name, INT_MAX);
	ck_assert_ptr_null(dwo_fault_below(root));
	unlinkat(root, name, 0);
	close(root);
	rmdir(directory);
}
END_TEST

START_TEST(c_library_is_system)
{
	void *libc = dlopen("libc.so.6", RTLD_NOW);
	const char *function = dlsym(libc, "qsort");
	Dl_info info;

	ck_assert(dladdr(function, &info));
	program = info.dli_fname;
	open_path(program, NULL);
	nr_frames =
		mw_dwarf_symboliser.frames(symbols, function - (char *)info.dli_fbase, frames, 1);
	check_system_from(0);
	ck_assert_pstr_eq(frames[0].function, "qsort");
	dlclose(libc);
}
END_TEST

START_TEST(paths_are_normalised)
{
	static const char *const cases[][3] = {
		{ "/a/b", "../c//./d.c", "/a/c/d.c" },
		{ "/a", "/usr/bin/../../../x.h", "/x.h" },
		{ "./nptl", "./nptl/lock.c", "nptl/lock.c" },
		{ "./nptl", "../../../x.c", "../../x.c" },
		{ NULL, "a/../b.c", "b.c" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *path = mw_source_path(cases[i][0], cases[i][1]);

		ck_assert_str_eq(path, cases[i][2]);
		free(path);
	}
}
END_TEST

START_TEST(system_frames_are_told_by_file_then_name)
{
	static const struct mw_source_frame cases[] = {
		{ "f", "/usr/include/stdlib.h", .system = true },
		{ "f", "/usr/lib/llvm-14/lib/clang/14/include/stdatomic.h", .system = true },
		{ "f", "/opt/rust/lib/rustlib/src/rust/library/core/src/ptr.rs", .system = true },
		{ "pthread_pool_run", "/src/usr/include/pool.h", .system = false },
		{ "pthread_mutex_lock", .system = true },
		{ "<alloc::vec::Vec<T> as shop::Stock>::count", .system = true },
		{ "<&T as core::fmt::Debug>::fmt", .system = true },
		{ "<shop::Till as core::ops::Drop>::drop", .system = false },
		{ "free_list", .system = false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		ck_assert_msg(mw_is_system_frame(&cases[i]) == cases[i].system, "case %zu", i);
}
END_TEST

START_TEST(other_files_are_refused)
{
	static const char *const contents[] = { "", "#!/bin/sh\n", "\177ELF\2\1\1", "!<arch>\n" };
	int directory = open("/", O_RDONLY);

	for (size_t i = 0; i < ARRAY_SIZE(contents); i++) {
		int fd = memfd_create("other", 0);

		ck_assert_int_eq(dprintf(fd, "%s", contents[i]), strlen(contents[i]));
		ck_assert_ptr_null(mw_symbols_open(fd, NULL, -1));
		ck_assert_int_eq(close(fd), 0);
	}
	ck_assert_ptr_null(mw_symbols_open(directory, "/", -1));
	ck_assert_ptr_null(mw_symbols_open(-1, NULL, -1));
	close(directory);
}
END_TEST

START_TEST(cut_files_name_nothing)
{
	int fd = copy_program("plain-O2");
	unsigned int opened = 0;

	for (off_t size = lseek(fd, 0, SEEK_END) - 1; size > 0; size -= 211) {
		ck_assert_int_eq(ftruncate(fd, size), 0);
		symbols = mw_symbols_open(fd, NULL, -1);
		if (!symbols)
			continue;
		trace("inlined");
		ck_assert_int_eq(nr_frames, 0);
		close_program();
		opened++;
	}
	ck_assert_uint_gt(opened, 0);
	close(fd);
}
END_TEST

/* Round 0 cuts before the first query, 1 after it, and 2 a file so big that it is mapped. */
START_TEST(file_cut_after_opening_is_harmless)
{
	int fd = copy_program("plain-O2");

	if (_i == 2)
		ck_assert_int_eq(ftruncate(fd, 1L << 30), 0);
	symbols = mw_symbols_open(fd, NULL, -1);
	if (_i)
		trace("inlined");
	ck_assert_int_eq(ftruncate(fd, 0), 0);
	close(fd);
	if (_i)
		check_frame(0, "innermost", MW_LANGUAGE_C, "plain.c", "@innermost");

	nr_frames = mw_dwarf_symboliser.frames(symbols, probe("cold").offset, frames, 1);
	ck_assert_int_eq(nr_frames, _i == 1);
}
END_TEST

START_TEST(damaged_files_give_bounded_answers)
{
	int fd = copy_program("classes-O2");
	off_t size = lseek(fd, 0, SEEK_END);
	uint8_t *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	uint64_t data = probe("total").offset;
	unsigned int seed = 1, named = 0;

	for (int round = 0; round < 300; round++) {
		struct mw_stretch stretch;
		off_t places[16];

		for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
			places[i] = rand_r(&seed) % size;
			bytes[places[i]] ^= 1 << (i % 8);
		}
		symbols = mw_symbols_open(fd, NULL, -1);
		if (symbols) {
			trace("method");
			named += nr_frames > 0;
			stretch = stretch_at(data);
			if (stretch.name)
				ck_assert_uint_lt(data - stretch.start, stretch.size);
		}
		close_program();
		for (size_t i = 0; i < ARRAY_SIZE(places); i++)
			bytes[places[i]] ^= 1 << (i % 8);
	}
	ck_assert_uint_gt(named, 150);
	munmap(bytes, size);
	close(fd);
}
END_TEST

START_TEST(unbuilt_program)
{
	unit_skip("the tools to build %s are missing", programs[_i]);
}
END_TEST

static void add_programs(TCase *tests, const TTest *test, const char *prefix)
{
	for (int i = 0; i < (int)ARRAY_SIZE(programs); i++) {
		bool built = !access(fixture_path(programs[i], ".probes"), R_OK);

		if (mw_text_starts_with(programs[i], prefix))
			tcase_add_loop_test(tests, built ? test : unbuilt_program, i, i + 1);
	}
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, close_program);
	add_programs(tests, c_program, "plain");
	add_programs(tests, cxx_program, "classes");
	add_programs(tests, openmp_program, "openmp");
	add_programs(tests, rust_program, "modules");
	tcase_add_test(tests, outermost_frames_are_kept);
	tcase_add_test(tests, a_globals_type_does_not_depend_on_earlier_questions);
	tcase_add_test(tests, unwinding_stays_in_the_copy_and_needs_no_dwarf);
	tcase_add_test(tests, unwinding_needs_no_section_names);
	tcase_add_test(tests, symbol_table_stands_in_for_dwarf);
	tcase_add_test(tests, stripped_program_names_only_exports);
	tcase_add_loop_test(tests, wrong_debug_file_is_ignored, 0, 2);
	tcase_add_test(tests, a_dwo_file_is_taken_from_the_targets_root);
	tcase_add_test(tests, c_library_is_system);
	tcase_add_test(tests, paths_are_normalised);
	tcase_add_test(tests, system_frames_are_told_by_file_then_name);
	tcase_add_test(tests, other_files_are_refused);
	tcase_add_test(tests, cut_files_name_nothing);
	tcase_add_loop_test(tests, file_cut_after_opening_is_harmless, 0, 3);
	tcase_add_test(tests, damaged_files_give_bounded_answers);
}
