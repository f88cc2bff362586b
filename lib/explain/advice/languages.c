// SPDX-License-Identifier: GPL-2.0-only
/* The table of languages, and the neutral words for those that it lacks. */
#include <inttypes.h>

#include "explain/advice/language.h"

static const struct {
	enum mw_language language;
	const struct mw_language_advice *advice;
} languages[] = {
	{ MW_LANGUAGE_C, &mw_c_advice },       { MW_LANGUAGE_CXX, &mw_cxx_advice },
	{ MW_LANGUAGE_JAVA, &mw_java_advice }, { MW_LANGUAGE_RUST, &mw_rust_advice },
	{ MW_LANGUAGE_GO, &mw_go_advice },     { MW_LANGUAGE_FORTRAN, &mw_fortran_advice },
};

static char *neutral_alignment(unsigned int line_size)
{
	return mw_format("padding and alignment to %u bytes", line_size);
}

static void pad_field(struct mw_finding *finding, const struct layout *layout, const char *fields)
{
	mw_advice_add(finding, " %s %u bytes of padding before %s.",
		      layout->moved ? "Group the fields by the threads that write them, and put" :
				      "Put",
		      layout->line_size, fields);
}

static void align_block(struct mw_finding *finding, const struct mw_type *type, uint64_t size)
{
	mw_advice_add(finding,
		      " Pad each to %" PRIu64
		      " bytes, and align it to %u, so that it gets whole lines.",
		      round_up(size, finding->line_size), finding->line_size);
}

static const struct mw_language_advice neutral = {
	.alignment = neutral_alignment,
	.pad_field = pad_field,
	.align_block = align_block,
	.walks = { "the language's prefetch hint, if it has one",
		   "the language's non-temporal stores, if it has any" },
};

enum mw_language mw_language_of(const struct mw_finding *finding, const struct mw_type *type)
{
	enum mw_language language = type ? type->language : MW_LANGUAGE_UNKNOWN;

	mw_vec_for_each(access, &finding->accesses)
		language = language ?: access->location.language;
	return language;
}

const char *mw_language_name(enum mw_language language)
{
	static const char *const names[] = {
		[MW_LANGUAGE_C] = "c",
		[MW_LANGUAGE_CXX] = "c++",
		[MW_LANGUAGE_FORTRAN] = "fortran",
		[MW_LANGUAGE_JAVA] = "java",
		[MW_LANGUAGE_GO] = "go",
		[MW_LANGUAGE_RUST] = "rust",
	};

	return language < ARRAY_SIZE(names) ? names[language] : NULL;
}

const struct mw_language_advice *mw_language_advice(const struct mw_finding *finding,
						    const struct mw_type *type)
{
	enum mw_language language = mw_language_of(finding, type);

	for (size_t i = 0; i < ARRAY_SIZE(languages); i++)
		if (languages[i].language == language)
			return languages[i].advice;
	return &neutral;
}
