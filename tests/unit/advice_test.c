// SPDX-License-Identifier: GPL-2.0-only
/* The advice for each shape of sharing, in each language. */
#include <dwarf.h>
#include <string.h>

#include "explain/advice/advice.h"
#include "unit.h"

static struct mw_type word = { .name = "long", .size = 8, .align = 8 };
static struct mw_member members[] = {
	{ "head", "long head", &word, 0, 8 },
	{ "tail", "long tail", &word, 8, 8 },
};

static struct mw_type queue = {
	.kind = MW_TYPE_RECORD,
	.name = "struct queue",
	.tag = "queue",
	.size = 16,
	.align = 8,
	.members = { .items = members, .count = ARRAY_SIZE(members) },
};

static struct mw_type row = { MW_TYPE_ARRAY, "long[8]", .size = 64, .align = 8, .element = &word };

/* Two threads write 8 bytes each, at @offsets in the line and @in_type within a @type. */
static const struct example {
	enum mw_shape shape;
	const struct mw_type *type;
	unsigned int offsets[2];
	unsigned int in_type[2];
	bool bounded;
} examples[] = {
	{ MW_SHAPE_UNKNOWN, NULL, { 0, 8 } },
	{ MW_SHAPE_INDEPENDENT_FIELDS, &queue, { 0, 8 }, { 0, 8 } },
	{ MW_SHAPE_THREAD_SLOTS, &queue, { 0, 16 } },
	{ MW_SHAPE_MISALIGNED_ARRAY, &row, { 16, 8 }, { 0, 56 } },
	{ MW_SHAPE_SEPARATE_ALLOCATIONS, &queue, { 0, 32 }, .bounded = true },
	{ MW_SHAPE_SEPARATE_VARIABLES, &queue, { 0, 32 }, .bounded = true },
	{ MW_SHAPE_HOT_COUNTER, &queue },
};

static struct mw_finding finding;

static void release(void)
{
	/* The accesses borrow their texts. */
	mw_vec_free(&finding.accesses);
	mw_finding_uninit(&finding);
	finding = (struct mw_finding){};
}

static void advise(const struct example *example, enum mw_language of_types,
		   enum mw_language of_code)
{
	bool truly = example->shape == MW_SHAPE_HOT_COUNTER;

	release();
	word.language = queue.language = row.language = of_types;
	members[0].declaration = of_types == MW_LANGUAGE_RUST ? "head: u64" : "long head";
	members[1].declaration = of_types == MW_LANGUAGE_RUST ? "tail: u64" : "long tail";
	finding.kind = truly ? MW_TRUE_SHARING : MW_FALSE_SHARING;
	finding.truly_shared = truly ? 0xff : 0;
	finding.line_size = 64;
	finding.object.storage = MW_STORAGE_HEAP;
	for (int i = 0; i < 2; i++)
		*mw_vec_push(&finding.accesses) = (struct mw_finding_access){
			.tid = 100 + i,
			.write = true,
			.update = MW_UPDATE_COUNTS,
			.offset = example->offsets[i],
			.size = 8,
			.datum = { example->type, example->in_type[i] },
			.object = { .size = queue.size,
				    .bounded = example->bounded,
				    .name = example->shape == MW_SHAPE_SEPARATE_VARIABLES ? "jobs" :
											    NULL },
			.location = { .language = of_code, .module_offset = i },
		};
	mw_advise(&finding);
	ck_assert_int_eq(finding.fix.shape, example->shape);
}

static const struct example *example_of(enum mw_shape shape)
{
	const struct example *example = examples;

	while (example->shape != shape)
		example++;
	return example;
}

START_TEST(each_language_has_its_own_fix)
{
	static const struct {
		enum mw_language language;
		enum mw_shape shape;
		const char *words;
		const char *code;
	} cases[] = {
		{ MW_LANGUAGE_C, MW_SHAPE_INDEPENDENT_FIELDS,
		  "Put alignas(64) before `tail`. Allocate with aligned_alloc(64, size)",
		  "#include <stdalign.h>\nstruct queue {\n    long head;\n    alignas(64) long tail;\n};\n" },
		{ MW_LANGUAGE_C, MW_SHAPE_SEPARATE_ALLOCATIONS, "with aligned_alloc(64, 64)." },
		{ MW_LANGUAGE_C, MW_SHAPE_HOT_COUNTER, "a shard",
		  "#include <stdalign.h>\nstruct padded {\n    alignas(64) long value;\n};\n" },
		{ MW_LANGUAGE_UNKNOWN, MW_SHAPE_UNKNOWN,
		  "with padding and alignment to 64 bytes," },
		{ MW_LANGUAGE_CXX, MW_SHAPE_THREAD_SLOTS, "with alignas(64). From C++17 on",
		  "struct queue {\n    alignas(64) long head;\n    long tail;\n};\n" },
		{ MW_LANGUAGE_RUST, MW_SHAPE_INDEPENDENT_FIELDS,
		  "Start a line at `head` and `tail` with #[repr(align(64))], on a wrapper or on an empty marker field. That costs 112",
		  "#[repr(align(64))]\nstruct CacheLine<T>(T);\nstruct queue {\n    head: CacheLine<u64>,\n    tail: CacheLine<u64>,\n}\n" },
		{ MW_LANGUAGE_RUST, MW_SHAPE_SEPARATE_ALLOCATIONS,
		  "their type with #[repr(align(64))]",
		  "#[repr(align(64))]\nstruct queue { /* ... */ }\n" },
		{ (enum mw_language)DW_LANG_Ada95, MW_SHAPE_INDEPENDENT_FIELDS,
		  "Put 64 bytes of padding before `tail`." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		advise(example_of(cases[i].shape), cases[i].language, cases[i].language);
		ck_assert_msg(strstr(finding.advice, cases[i].words), "case %zu: %s", i,
			      finding.advice);
		ck_assert_pstr_eq(finding.fix.code, cases[i].code);
	}
}

static void check_neutral(void)
{
	static const char *const foreign[] = { "alignas", "alloc(", "malloc", "C++",
					       "repr(",	  "struct", "below" };

	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++)
		ck_assert_msg(!strstr(finding.advice, foreign[i]), "%s", finding.advice);
	ck_assert_ptr_null(finding.fix.code);
}

START_TEST(other_languages_get_neutral_words)
{
	static const enum mw_language others[] = { (enum mw_language)DW_LANG_Ada95,
						   (enum mw_language)DW_LANG_Fortran08,
						   MW_LANGUAGE_JIT };

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		advise(&examples[_i], others[i], others[i]);
		check_neutral();
		/* Types that dwz has moved to a common file name no language. */
		advise(&examples[_i], MW_LANGUAGE_UNKNOWN, others[i]);
		check_neutral();
	}
}

START_TEST(the_language_of_the_type_wins)
{
	advise(example_of(MW_SHAPE_INDEPENDENT_FIELDS), MW_LANGUAGE_C, MW_LANGUAGE_RUST);
	ck_assert_ptr_nonnull(strstr(finding.advice, "alignas(64)"));
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, release);
	tcase_add_test(tests, each_language_has_its_own_fix);
	tcase_add_loop_test(tests, other_languages_get_neutral_words, 0, ARRAY_SIZE(examples));
	tcase_add_test(tests, the_language_of_the_type_wins);
}
