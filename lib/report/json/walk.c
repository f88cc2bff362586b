// SPDX-License-Identifier: GPL-2.0-only
#include "report/json/walk.h"

void mw_code_pattern(struct mw_codec codec, enum mw_walk_pattern *pattern, uint64_t *stride)
{
	static const char *const names[MW_NR_PATTERNS] = {
		[MW_PATTERN_SEQUENTIAL] = "sequential",
		[MW_PATTERN_STRIDED] = "strided",
		[MW_PATTERN_RANDOM] = "random",
		[MW_PATTERN_CHASE] = "chase",
		[MW_PATTERN_RUNS] = "runs",
	};

	mw_codec_choice(codec, "pattern", pattern, names);
	mw_codec_count_if(codec, "stride_bytes", stride, *stride);
}

static void code_line_use(struct mw_codec codec, struct mw_dram_facts *facts)
{
	struct mw_walk *walk = &facts->walk;
	double share = (double)walk->used_bytes / (double)max(walk->fetched_bytes, 1);

	mw_codec_number_if(codec, "share", &share, true);
	mw_codec_count(codec, "used_bytes", &walk->used_bytes);
	mw_codec_count(codec, "fetched_bytes", &walk->fetched_bytes);
	mw_codec_for_each_value_if(list, field, codec, "fields", &facts->used_fields,
				   facts->used_fields.count) {
		mw_codec_text(list, NULL, field);
		if (!*field)
			mw_codec_fail(codec, "one of its `fields` has no name");
	}
}

void mw_code_walk(struct mw_codec codec, struct mw_dram_facts *facts)
{
	struct mw_walk *walk = &facts->walk;

	mw_code_pattern(codec, &walk->pattern, &walk->stride);
	mw_codec_flag_if(codec, "set_conflicts", &walk->conflicts, walk->stride);
	mw_codec_count_if(codec, "run_bytes", &walk->run_bytes, walk->run_bytes);
	mw_codec_count_if(codec, "chain_length", &walk->chain_length, walk->chain_length);
	mw_codec_count_if(codec, "streams", &walk->nr_streams, walk->nr_streams);
	mw_codec_count_if(codec, "block_bytes", &facts->block_bytes, facts->block_bytes);
	code_line_use(mw_codec_object_if(codec, "line_use", walk->used_bytes), facts);
}
