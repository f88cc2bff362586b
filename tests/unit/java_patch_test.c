// SPDX-License-Identifier: GPL-2.0-only
/* Spreading a Java array: every index has to change, or else there must be no patch. */
#include <string.h>

#include "explain/patch/java.h"
#include "unit.h"

#define STRIDE 8

/* Members of a class, in which `slots` is contended, and what the patch makes of them; NULL for none. */
static const struct {
	const char *before;
	const char *after;
} cases[] = {
	{ "long[] slots = new long[n]; void f(int i) { slots[i % slots.length]++; }",
	  "long[] slots = new long[(n + 1) * 8]; void f(int i) { slots[((i % (slots.length / 8 - 1)) + 1) * 8]++; }" },
	{ "long[] slots = new long[2]; void f(long[] a) { a[0] = 1; } void g() { f(slots); f(new long[3]); }",
	  "long[] slots = new long[(2 + 1) * 8]; void f(long[] a) { a[(0 + 1) * 8] = 1; } void g() { f(slots); f(new long[(3 + 1) * 8]); }" },
	{ "long[][] slots = new long[n][2]; void f() { for (long[] row : slots) row[1] = slots[0][0]; }",
	  "long[][] slots = new long[n][(2 + 1) * 8]; void f() { for (long[] row : slots) row[(1 + 1) * 8] = slots[0][(0 + 1) * 8]; }" },
	{ "long[] slots; A(long[] slots) { this.slots = slots; } static A a = new A(new long[2]);",
	  "long[] slots; A(long[] slots) { this.slots = slots; } static A a = new A(new long[(2 + 1) * 8]);" },
	{ "long[] slots = new long[2]; void f(int[] slots) { slots[1] = 0; }",
	  "long[] slots = new long[(2 + 1) * 8]; void f(int[] slots) { slots[1] = 0; }" },
	{ "long[] slots = new long[2]; void f() { for (long each : slots) sum += each; }",
	  "long[] slots = new long[(2 + 1) * 8]; void f() { for (long each : slots) sum += each; }" },
	{ "long[] slots = new long[2]; void f() { for (long each : slots) least = min(least, each); }" },
	{ "long[] slots = new long[2]; long[] f() { return slots; }" },
	{ "long[] slots = new long[2]; void f() { print(Arrays.toString(slots)); }" },
	{ "long[] slots = new long[2]; void f() { long[] copy = slots.clone(); }" },
	{ "long[] slots = new long[2]; void f() { var same = slots; }" },
	{ "long[] slots = new long[2]; void f(long[] a) { } void g() { f(slots); each(this::f); }" },
	{ "long[] slots = new long[2]; void f(long[] a) { } void f(int a) { } void g() { f(slots); }" },
	{ "long[] slots = new long[2]; void f() { rows.forEach(slots -> slots[0]++); }" },
	{ "long[] slots = new long[2]; class B { long[] slots; } void f(B b) { b.slots[0]++; }" },
	{ "long[] slots = { 1, 2 };" },
	{ "long[] slots = load();" },
	{ "AtomicLongArray slots = new AtomicLongArray(first); long[] first;" },
	{ "long[][] slots = new long[2][2]; int n = slots[.length;" },
	{ "long[] slots = new long[2]; void f() {" },
};

static void add_source(struct mw_patch *patch, const char *path, const char *class,
		       const char *members)
{
	*mw_vec_push(&patch->sources) = mw_source_new(
		mw_strdup(path), mw_format("class %s { %s }\n", class, members), MW_LANGUAGE_JAVA);
}

/* The diff, to be freed, or NULL. */
static char *spread(const char *members, const char *members_of_other)
{
	struct mw_patch patch = { .language = MW_LANGUAGE_JAVA };
	const struct mw_source *source;
	const struct mw_token *field;
	char *diff = NULL;

	add_source(&patch, "/project/A.java", "A", members);
	add_source(&patch, "/project/Other.java", "Other", members_of_other);
	source = mw_patch_read(&patch, "/project/A.java");
	field = source ? java_find_field(source, "A", "slots") : NULL;
	ck_assert(field || !source);
	if (field && java_spread_array(&patch, NULL, field, STRIDE, STRIDE))
		diff = mw_patch_diff(&patch, "/project");
	mw_patch_uninit(&patch);
	return diff;
}

START_TEST(all_indexes_change_or_none)
{
	char *diff = spread(cases[_i].before, "");

	if (cases[_i].after)
		ck_assert_msg(diff && strstr(diff, cases[_i].after), "%s", diff ?: "no patch");
	else
		ck_assert_pstr_eq(diff, NULL);
	free(diff);
}

START_TEST(another_file_may_use_the_array)
{
	static const char other[] = "void f(A a) { a.slots[1]++; }";
	char *diff = spread("private long[] slots = new long[2];", other);

	ck_assert_ptr_nonnull(diff);
	ck_assert_ptr_null(spread("long[] slots = new long[2];", other));
	free(diff);
}

/* Each of these declarators is known as one only by going back to the first. */
START_TEST(a_search_that_is_cut_short_gives_no_patch)
{
	static const char start[] = "long a; void f() { int a", finish[] = "; }";
	const size_t count = 20000;
	struct mw_patch patch = { .language = MW_LANGUAGE_JAVA };
	char *members = mw_zalloc(sizeof(start) + 2 * count + sizeof(finish));
	char *end = stpcpy(members, start);

	for (size_t i = 0; i < count; i++)
		end = stpcpy(end, ",a");
	stpcpy(end, finish);
	add_source(&patch, "/project/A.java", "A", members);
	ck_assert_ptr_null(java_find_field(patch.sources.items[0], "A", "a"));
	ck_assert(!java_searches_ended(&patch));
	mw_patch_uninit(&patch);
	free(members);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, all_indexes_change_or_none, 0, ARRAY_SIZE(cases));
	tcase_add_test(tests, another_file_may_use_the_array);
	tcase_add_test(tests, a_search_that_is_cut_short_gives_no_patch);
}
