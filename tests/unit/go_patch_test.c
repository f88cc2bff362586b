// SPDX-License-Identifier: GPL-2.0-only
/* The Go patcher's edits and refusals, and Go's names. gofmt leaves each expected text as it is. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "explain/patch/go.h"
#include "symbols/go/names.h"
#include "unit.h"

/* Pads the first struct before its second field, or else the variable or the array that is called x. */
enum change {
	FIELDS,
	VARIABLE,
	ELEMENTS,
};

#define WRAPPER(purpose, fields) \
	"\n// paddedX keeps " purpose ".\ntype paddedX struct {\n" fields "}\n"
#define OF_ELEMENTS WRAPPER("each element off the others' cache lines", "\tv int\n\t_ [56]byte\n")

/* @after is a part of the refusal if it does not end in a line end. */
static const struct {
	enum change change;
	const char *before;
	const char *after;
} cases[] = {
	{ FIELDS,
	  "type t struct {\n\ta    map[string]int // one\n\tlong int            // two\n}\n",
	  "type t struct {\n\ta    map[string]int // one\n\t_    [56]byte\n\tlong int // two\n}\n" },
	{ FIELDS, "type t struct {\n\tsync.Mutex\n\t// Doc.\n\tb int `k:\"b\"`\n}\n",
	  "type t struct {\n\tsync.Mutex\n\t_ [56]byte\n\t// Doc.\n\tb int `k:\"b\"`\n}\n" },
	{ FIELDS,
	  "type t struct{ a, b int }\n\nfunc f() *t { return g(1) }\nfunc h() t  { return t{1, 2} }\n",
	  "type t struct {\n\ta int\n\t_ [56]byte\n\tb int\n}\n\nfunc f() *t { return g(1) }\nfunc h() t  { return t{a: 1, b: 2} }\n" },
	{ FIELDS,
	  "type t struct {\n\ta int\n\tb int\n}\ntype u t\ntype l []*u\n\nvar v, w = l{{1, 2}}, map[t][]int{{3, 4}: {5, 6}}\n",
	  "type t struct {\n\ta int\n\t_ [56]byte\n\tb int\n}\ntype u t\ntype l []*u\n\nvar v, w = l{{a: 1, b: 2}}, map[t][]int{{a: 3, b: 4}: {5, 6}}\n" },
	{ FIELDS, "type t struct {\n\ta int\n\t_ int\n}\n\nvar v = t{1, 2}\n",
	  "other values at a.go:8" },
	{ VARIABLE,
	  "var (\n\tx    int  = 1 // one\n\tlong bool = true\n)\n\nfunc f(s t) {\n\tg(x, s.x, t{x: x})\n\tfor x := range s.all {\n\t\tg(x)\n\t}\n\tx++\n}\nfunc g(x int) { h(x) }\n",
	  "var (\n\tx    paddedX = paddedX{v: 1} // one\n\tlong bool    = true\n)\n" WRAPPER(
		  "other data off its value's cache line",
		  "\t_ [56]byte\n\tv int\n\t_ [56]byte\n") "\nfunc f(s t) {\n\tg(x.v, s.x, t{x: x.v})\n\tfor x := range s.all {\n\t\tg(x)\n\t}\n\tx.v++\n}\nfunc g(x int) { h(x) }\n" },
	{ VARIABLE, "func f(x int) { g(&x) }\n", "how `x` is used at a.go:3" },
	{ VARIABLE, "func f() {\n\tx := 1\n\tx, err := g()\n}\n", "declared again at a.go:5" },
	{ ELEMENTS,
	  "func f() {\n\tvar x [4]int\n\tgo func(p *[4]int) { p[1]++ }(&x)\n\ty := x[:]\n\tg(len(y), y[0])\n}\n",
	  "func f() {\n\tvar x [4]paddedX\n\tgo func(p *[4]paddedX) { p[1].v++ }(&x)\n\ty := x[:]\n\tg(len(y), y[0].v)\n}\n" OF_ELEMENTS },
	{ ELEMENTS, "var x = make([]int, 4)\n\nfunc f() { fmt.Println(x) }\n",
	  "how `x` is used at a.go:5" },
	{ ELEMENTS, "var x []int\n\nfunc f() { x = append(x, 1) }\n", "how `x` is used at a.go:5" },
	{ ELEMENTS, "var x []int\n\nfunc f() []int { return x }\n", "how `x` is used at a.go:5" },
	{ ELEMENTS, "var x []int\n\nfunc g([]int) {}\nfunc f()      { g(x) }\n",
	  "how `x` is used at a.go:6" },
	{ ELEMENTS, "var x []int\n\nfunc g(p []int) {}\nfunc f()        { g(x); g([]int{1}) }\n",
	  "how `g` is used" },
	{ ELEMENTS, "type s struct{ x []int }\ntype t struct{ x []int }\n", "declared again" },
	{ ELEMENTS, "type s[T any] struct{ x []T }\n", "not spelt out" },
};

static bool make_change(struct go_package *package, enum change change)
{
	static const struct mw_type integer = { .name = "int", .size = 8, .align = 8 };
	static const uint64_t gaps[64] = { 0, 56, 0 };

	mw_vec_for_each(each, &package->names) {
		const struct go_name *name = *each;

		if (change == FIELDS && name->kind == GO_FIELD)
			return go_pad_struct(package, name->owner, gaps);
		if (change != FIELDS && mw_token_is(name->token, "x"))
			return change == VARIABLE ? go_wrap_variable(package, name, &integer, 56) :
						    go_wrap_elements(package, name, 0, 56);
	}
	return false;
}

/* go_tidy() leaves the edits in the order of the text. */
static char *edited_text(const struct mw_patch *patch, const char *text)
{
	size_t at = 0, size;
	char *edited = NULL;
	FILE *out = mw_must(open_memstream(&edited, &size));

	mw_vec_for_each(edit, &patch->edits) {
		fprintf(out, "%.*s%s", (int)(edit->start - at), text + at, edit->text);
		at = edit->end;
	}
	fputs(text + at, out);
	fclose(out);
	return mw_must(edited);
}

static const char head[] = "package main\n\n";

/* Takes over @text. Gives the edited text, or NULL. */
static char *try_change(struct mw_patch *patch, char *text, enum change change)
{
	struct go_package package;
	bool good;

	*mw_vec_push(&patch->sources) = mw_source_new(mw_strdup("/a.go"), text, MW_LANGUAGE_GO);
	good = go_package_init(&package, patch, "/a.go") && make_change(&package, change) &&
	       go_tidy(patch);
	go_package_uninit(&package);
	return good ? edited_text(patch, text) : NULL;
}

START_TEST(edits_and_refusals)
{
	struct mw_patch patch = { .language = MW_LANGUAGE_GO };
	char *edited =
		try_change(&patch, mw_format("%s%s", head, cases[_i].before), cases[_i].change);
	const char *after = cases[_i].after;

	if (after[strlen(after) - 1] == '\n') {
		ck_assert_msg(edited, "%s", patch.refusal);
		ck_assert_str_eq(edited + strlen(head), after);
	} else {
		ck_assert_msg(!edited && patch.refusal && strstr(patch.refusal, after), "%s",
			      edited ?: patch.refusal);
	}
	free(edited);
	mw_patch_uninit(&patch);
}
END_TEST

/* A source may have been changed into anything since the build. The sanitizers watch the rest. */
START_TEST(a_broken_source_gives_edits_or_none)
{
	const char *whole = cases[_i].before;

	for (int cut = 0; whole[cut]; cut++) {
		for (size_t length = 1; length < 300; length *= 16) {
			struct mw_patch patch = { .language = MW_LANGUAGE_GO };
			char *text = mw_format("%s%.*s%s", head, cut, whole,
					       whole + cut + strnlen(whole + cut, length));
			char *edited = try_change(&patch, text, cases[_i].change);

			ck_assert(!edited || mw_text_starts_with(edited, head));
			free(edited);
			mw_patch_uninit(&patch);
		}
	}
}
END_TEST

START_TEST(names_are_shortened)
{
	static const char *const names[][2] = {
		{ "sync/atomic.(*Int64).Add", "atomic.(*Int64).Add" },
		{ "example.com/a/b.(*T[go.shape.map[string][]int]).M.func1",
		  "b.(*T[...]).M.func1" },
		{ "map[string][4]*math/rand/v2.Rand", "map[string][4]*rand.Rand" },
		{ "chan<- gopkg.in/yaml%2ev3.Node", "chan<- yaml.Node" },
		{ "[]main.shard", "[]shard" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char *name = mw_go_shorten(names[i][0], "main.");

		ck_assert_str_eq(name, names[i][1]);
		free(name);
	}
	ck_assert(mw_go_is_standard("internal/sync.Mutex") && mw_go_is_standard("sync.Mutex"));
	ck_assert(!mw_go_is_standard("go.etcd.io/bbolt.DB") && !mw_go_is_standard("syncer/a.T"));
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, edits_and_refusals, 0, ARRAY_SIZE(cases));
	tcase_add_loop_test(tests, a_broken_source_gives_edits_or_none, 0, ARRAY_SIZE(cases));
	tcase_add_test(tests, names_are_shortened);
}
