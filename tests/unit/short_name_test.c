// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols/reader/protocol.h"
#include "symbols/short_name.h"
#include "unit.h"

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
#define TEN "0123456789"
#define SIXTY "012345678901234567890123456789012345678901234567890123456789"

static const struct {
	enum mw_language language;
	const char *whole;
	const char *shown;
} names[] = {
	{ MW_LANGUAGE_CXX, "std::vector<" STRING ", std::allocator<" STRING " > >",
	  "std::vector<std::string>" },
	{ MW_LANGUAGE_CXX,
	  "std::__1::map<int, Job, std::__1::less<int>, std::__1::allocator<Job> >::find",
	  "std::map<int, Job>::find" },
	{ MW_LANGUAGE_CXX, "std::map<int, Job, std::less<int>, Arena<Job> >",
	  "std::map<int, Job, std::less<int>, Arena<Job>>" },
	{ MW_LANGUAGE_CXX, "std::allocator_traits<std::allocator<Job> >",
	  "std::allocator_traits<std::allocator<Job>>" },
	{ MW_LANGUAGE_CXX,
	  "Cache<Key, std::vector<std::pair<SessionIdentifier, SessionDescription> > >::get",
	  "Cache<Key, std::vector<std::pair<...>>>::get" },
	{ MW_LANGUAGE_CXX, "Log<int>::operator<< <(anonymous namespace)::Entry>",
	  "Log<int>::operator<< <(anonymous namespace)::Entry>" },
	{ MW_LANGUAGE_CXX, "Pool<void (*)(int, long), 4>::operator->",
	  "Pool<void (*)(int, long), 4>::operator->" },
	{ MW_LANGUAGE_CXX, "core::engine::Widget<int", "core::engine::Widget<int" },
	{ MW_LANGUAGE_CXX, "std::_Sp_counted_base<(__gnu_cxx::_Lock_policy)2>",
	  "shared_ptr's control block" },
	{ MW_LANGUAGE_RUST, "Vec<core::option::Option<shop::std::Till>, alloc::alloc::Global>",
	  "Vec<Option<shop::std::Till>>" },
	{ MW_LANGUAGE_RUST, "<alloc::sync::Arc<T,A> as core::clone::Clone>::clone",
	  "<Arc<T, A> as Clone>::clone" },
	{ MW_LANGUAGE_RUST, "std::thread::spawn::{{closure}}", "spawn::{{closure}}" },
	{ MW_LANGUAGE_JAVA, "Stats.<init>", "Stats.<init>" },
};

START_TEST(names_are_shortened_once)
{
	char *shown = mw_short_name(names[_i].whole, names[_i].language);
	char *again = mw_short_name(shown, names[_i].language);

	ck_assert_str_eq(shown, names[_i].shown);
	ck_assert_str_eq(again, shown);
	free(again);
	free(shown);
}
END_TEST

static char *excerpt_of(const char *file, uint64_t line, uint64_t column, const char *word)
{
	int fd = memfd_create("source", 0);
	char *text;

	ck_assert_int_eq(write(fd, file, strlen(file)), strlen(file));
	text = mw_read_source_line(fd, line, column, word);
	close(fd);
	return text;
}

START_TEST(a_lines_dress_makes_no_difference)
{
	static const char *const files[] = { "hits++;\n", "\xef\xbb\xbfhits++;",
					     "\t hits++; \t\r\nnext\r\n" };
	char *text = excerpt_of(files[_i], 1, 1, NULL);

	ck_assert_str_eq(text, "hits++;");
	free(text);
}
END_TEST

START_TEST(a_long_line_is_cut_around_the_access)
{
	const char *file = "\n  whits " SIXTY SIXTY " HITS " SIXTY SIXTY "\n";
	char *by_column = excerpt_of(file, 2, 130, NULL), *by_word = excerpt_of(file, 2, 0, "hits");
	char *start = excerpt_of(file, 2, 0, "misses"), *end = excerpt_of(file, 2, 9999, NULL);

	ck_assert_str_eq(by_column, "...456789" TEN TEN TEN TEN " HITS " TEN TEN TEN TEN "01...");
	ck_assert_str_eq(by_word, by_column);
	ck_assert_str_eq(start, "whits " SIXTY TEN TEN TEN "0...");
	ck_assert_str_eq(end, "...3456789" TEN TEN TEN SIXTY);
	free(by_column);
	free(by_word);
	free(start);
	free(end);
}
END_TEST

START_TEST(a_cut_leaves_characters_whole)
{
	char file[300 * 3 + 1] = "", wanted[sizeof(file)] = "...", *end = file, *text;

	for (int i = 0; i < 300; i++)
		end = stpcpy(end, "\u20ac");
	snprintf(wanted, sizeof(wanted), "...%.*s...", 94 * 3, file);
	text = excerpt_of(file, 1, 450 + _i, NULL);
	ck_assert_str_eq(text, wanted);
	free(text);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, names_are_shortened_once, 0, ARRAY_SIZE(names));
	tcase_add_loop_test(tests, a_lines_dress_makes_no_difference, 0, 3);
	tcase_add_test(tests, a_long_line_is_cut_around_the_access);
	tcase_add_loop_test(tests, a_cut_leaves_characters_whole, 0, 3);
}
