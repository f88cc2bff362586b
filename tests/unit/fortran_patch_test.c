// SPDX-License-Identifier: GPL-2.0-only
/* Changes to the array `a` or the type `t` of small programs. tests/fortran_test.py compiles real patches. */
#include <string.h>

#include "explain/patch/fortran/fortran.h"
#include "unit.h"

#define MAIN(body) "program p\n" body "\nend\n"
#define TABLE "real(8) :: a(3, 2)\n"
#define SUB(body) "subroutine f(b, n)\n" body "\nend subroutine\n"
#define TYPE "type t\ninteger :: x, y\nend type\ntype(t) :: v(2)\n"
#define PAD_TYPE ((enum fortran_change)(FORTRAN_SWAP + 1))
#define NO_PATCH NULL

/* @after is some of the new lines, each of which the diff must add. */
static const struct example {
	enum fortran_change change;
	const char *source;
	const char *after;
	const char *path;
} examples[] = {
	{ FORTRAN_LENGTHEN, MAIN(TABLE "A = 0\nprint *, SUM(A), size(a(2:, 1))"),
	  "real(8) :: a(11, 2)\nprint *, SUM(A(:3, :)), size(a(2:3, 1))" },
	{ FORTRAN_LENGTHEN, MAIN("real(8), dimension(0:n, 2) :: b, a\nx = maxval(a)"),
	  "real(8), dimension(0:n, 2) :: b, a(0:n + 8, 2)\nx = maxval(a(:ubound(a, 1) - 8, :))" },
	{ FORTRAN_LENGTHEN, MAIN(TABLE "where (m) a = 0"), "where (m) a(:3, :) = 0" },
	{ FORTRAN_LENGTHEN, MAIN(TABLE "!$ x = sum(a)\nprint *, 'it''s &\n&long', a"),
	  "!$ x = sum(a(:3, :))\n&long', a(:3, :)" },
	{ FORTRAN_LENGTHEN, MAIN(TABLE "call f(a, 3)") SUB("real(8) b(n, *)\nx = sum(b(:, 1))"),
	  "real(8) b(n + 8, *)\nx = sum(b(:ubound(b, 1) - 8, 1))" },
	{ FORTRAN_LENGTHEN, MAIN(TABLE "call f(a, 3)") SUB("real(8) b(:, :)\nb = 1"),
	  "call f(a(:3, :), 3)" },
	{ FORTRAN_LENGTHEN, MAIN(TABLE "call f(a, 6)") SUB("real(8) b(n)\nb = 1"), NO_PATCH },
	{ FORTRAN_LENGTHEN, MAIN(TABLE "call f(a, 2)") SUB("real(8) b(n, 3)\nb = 1"), NO_PATCH },
	{ FORTRAN_LENGTHEN, MAIN(TABLE "call f(a(1, 1), 6)") SUB("real(8) b(n)"), NO_PATCH },
	{ FORTRAN_LENGTHEN, MAIN(TABLE "call f(a, 3)\ncall f(c, 3)") SUB("real(8) b(n, 2)"),
	  NO_PATCH },
	{ FORTRAN_LENGTHEN, MAIN(TABLE "call f(a, 3)") SUB("real(8) b(:, :)\ncall g(b)"),
	  NO_PATCH },
	{ FORTRAN_LENGTHEN, MAIN(TABLE "x = ddot(6, a(1, 1), 1, y, 1)"), NO_PATCH },
	{ FORTRAN_LENGTHEN, MAIN(TABLE "equivalence (a(1, 1), z)"), NO_PATCH },
	{ FORTRAN_LENGTHEN, MAIN(TABLE "data a /6 * 1/"), NO_PATCH },
	{ FORTRAN_LENGTHEN, MAIN(TABLE "q => a"), NO_PATCH },
	{ FORTRAN_LENGTHEN, MAIN(TABLE "!$omp task depend(in: a(:, 1))"), NO_PATCH },
	{ FORTRAN_LENGTHEN, "#define ALL sum(a)\n" MAIN(TABLE "x = ALL"), NO_PATCH },
	{ FORTRAN_LENGTHEN,
	  MAIN("real(8), allocatable :: a(:, :)\nreal(8) c(4, 4)\nallocate (a(3, 2))\na = c"),
	  NO_PATCH },
	{ FORTRAN_ADD_DIMENSION, "#define AT(i) a(i)\n" MAIN("real(8) a(2)\nAT(1) = 0"),
	  "#define AT(i) a(1, i)" },
	{ FORTRAN_ADD_DIMENSION, "#define AT(i) a(i)\n" MAIN("real(8) a(2)\ncall g(AT(1))"),
	  NO_PATCH },
	{ FORTRAN_ADD_DIMENSION, MAIN("real(8) :: a(2) = [1, 2]"), NO_PATCH },
	{ FORTRAN_ADD_DIMENSION, MAIN("real(8) a(0:1)\nprint *, lbound(a)"), NO_PATCH },
	{ FORTRAN_ADD_DIMENSION,
	  "module m\nreal(8), allocatable :: a(:)\nend module\n" MAIN(
		  "use m\nallocate (a(n))\nif (allocated(a)) x = a(1) + v%a(1) + g(a=2)\ncontains\n"
		  "subroutine s\ninteger a\na = 1\nend subroutine"),
	  "real(8), allocatable :: a(:, :)\nallocate (a(8, n))\nif (allocated(a)) x = a(1, 1) + v%a(1) + g(a=2)" },
	{ FORTRAN_ADD_DIMENSION, "module m\nreal(8) a(2)\nend module\n" MAIN("use m, b => a"),
	  NO_PATCH },
	{ FORTRAN_ADD_DIMENSION,
	  "      PROGRAM P\r\n      REAL*8 A(2)\r\n      X = 1 +\r\nC     A(1)\r\n"
	  "     1 A(1) + 1000000000 + 1000000000 + 1000000000 + 1000000000 + A(2)\r\n      END\r\n",
	  "      REAL*8 A(8, 2)\r\n     &1, 2)\r", "/p.f" },
	{ FORTRAN_SWAP, MAIN("real(8) a(2, 5)\na(me, i + 1) = sum(a(me, :)) + sum(sum(a, 1))"),
	  "real(8) a(13, 2)\na(i + 1, me) = sum(a(:5, me)) + sum(sum(transpose(a(:5, :)), 1))" },
	{ FORTRAN_SWAP, MAIN("real(8) a(2, 5)\nprint *, a(:, 1:2)"), NO_PATCH },
	{ FORTRAN_SWAP, MAIN("real(8) a(2, 5)\nread (*, *) a"), NO_PATCH },
	{ PAD_TYPE, MAIN(TYPE "print *, v%x, size(v)"), "integer(1) :: pad(64)" },
	{ PAD_TYPE, MAIN(TYPE "v = t(1, 2)"), "integer(1) :: pad(64) = 0" },
	{ PAD_TYPE, MAIN(TYPE "write (9) v(1)"), NO_PATCH },
	{ PAD_TYPE, MAIN(TYPE "type u\ntype(t) w\nend type\ntype(u) z\nprint *, z"), NO_PATCH },
	{ PAD_TYPE, MAIN(TYPE "n = storage_size(v)"), NO_PATCH },
	{ PAD_TYPE, MAIN("type, bind(c) :: t\ninteger :: x\nend type"), NO_PATCH },
};

static bool change(struct fortran *program, enum fortran_change kind)
{
	const struct mw_type type = { MW_TYPE_RECORD, "type(t)", "t" };
	struct fortran_array array = { .element_size = 8 };
	const struct mw_token *shape;

	if (kind == PAD_TYPE)
		return fortran_pad_type(program, &type, NULL, false);
	if (!program->scopes.count || !fortran_find_word(program, "a"))
		return false;
	array.entity =
		fortran_look_up(program, *program->scopes.items, fortran_find_word(program, "a"));
	shape = fortran_shape(program, array.entity);
	array.rank = shape ? fortran_count_items(shape) : 0;
	return array.rank > (kind == FORTRAN_SWAP) && fortran_change_array(program, &array, kind);
}

/* Takes over @text. Gives the diff, or else sets @refused if a reason was given. */
static char *diff_of(const struct example *example, char *text, bool *refused)
{
	struct mw_patch patch = { &(struct mw_finding){}, .language = MW_LANGUAGE_FORTRAN,
				  .line_size = 64 };
	const char *path = example->path ?: "/p.F90";
	struct fortran program = { &patch };
	char *diff = NULL;

	*mw_vec_push(&patch.sources) = mw_source_new(mw_strdup(path), text, MW_LANGUAGE_FORTRAN);
	if (fortran_read(&program, path) && change(&program, example->change) &&
	    fortran_wrap_lines(&patch))
		diff = mw_patch_diff(&patch, "/");
	*refused = patch.refusal;
	fortran_uninit(&program);
	mw_patch_uninit(&patch);
	return diff;
}

START_TEST(uses_keep_their_meaning_or_there_is_no_patch)
{
	const struct example *example = &examples[_i];
	bool refused;
	char *diff = diff_of(example, mw_strdup(example->source), &refused);

	ck_assert_msg(refused == !example->after && refused == !diff, "gave %s",
		      diff ?: "no patch");
	for (const char *line = example->after; line; line = strchr(line, '\n'), line += !!line) {
		char *added = mw_format("\n+%.*s\n", (int)strcspn(line, "\n"), line);

		ck_assert_msg(strstr(diff, added), "%s lacks %s", diff, added);
		free(added);
	}
	free(diff);
}
END_TEST

/* The sanitizers judge this. */
START_TEST(a_damaged_source_does_no_harm)
{
	const struct example *example = &examples[_i];
	bool refused;

	for (size_t at = 0; example->source[at]; at++) {
		for (const char *byte = " (),\n"; *byte; byte++) {
			char *text = mw_strdup(example->source);

			text[at] = *byte;
			free(diff_of(example, text, &refused));
		}
	}
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, uses_keep_their_meaning_or_there_is_no_patch, 0,
			    ARRAY_SIZE(examples));
	tcase_add_loop_test(tests, a_damaged_source_does_no_harm, 0, ARRAY_SIZE(examples));
}
