// SPDX-License-Identifier: GPL-2.0-only
#include "explain/advice/language.h"

static void say_how_to_allocate(struct mw_finding *finding)
{
	mw_advice_add(finding,
		      " From C++17 on, new and the containers honour that; malloc does not.");
}

static void align_block(struct mw_finding *finding, const struct mw_type *type, uint64_t size)
{
	mw_advice_add(finding,
		      " Declare their type with alignas(%u), so that each gets whole lines.",
		      finding->line_size);
	mw_c_declare_padded(finding, type);
}

const struct mw_language_advice mw_cxx_advice = {
	.alignment = mw_c_alignment,
	.pad_field = mw_c_declare_fields,
	.pad_element = mw_c_declare_padded,
	.say_how_to_allocate = say_how_to_allocate,
	.align_block = align_block,
	.shard = mw_c_declare_padded,
	.walks = { "__builtin_prefetch()", "_mm_stream_si128() or its kin" },
};
