// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "base/text.h"
#include "report/text/walk_words.h"

static void tell_stride(FILE *out, const struct mw_walk *walk)
{
	if (walk->stride)
		fprintf(out,
			" The accesses are strided: each lies %" PRIu64 " bytes from the last.",
			walk->stride);
	else
		fputs(" The accesses are strided, by a distance that was not measured.", out);
	if (walk->conflicts)
		fputs(" That crowds their lines into a few sets of the cache, where they evict each other.",
		      out);
}

static void tell_pattern(FILE *out, const struct mw_walk *walk)
{
	switch (walk->pattern) {
	case MW_PATTERN_SEQUENTIAL:
		fputs(" The accesses are sequential.", out);
		break;
	case MW_PATTERN_STRIDED:
		tell_stride(out, walk);
		break;
	case MW_PATTERN_RANDOM:
		fputs(" The accesses are random", out);
		if (walk->nr_streams)
			fprintf(out,
				": they take turns among about %" PRIu64 " streams, each in order",
				walk->nr_streams);
		fputc('.', out);
		break;
	case MW_PATTERN_CHASE:
		fputs(" The accesses are a pointer chase: each address comes from the load before",
		      out);
		if (walk->chain_length)
			fprintf(out, ", in chains of about %" PRIu64, walk->chain_length);
		fputc('.', out);
		break;
	case MW_PATTERN_RUNS:
		fprintf(out,
			" The accesses are runs of about %" PRIu64 " bytes, from random starts.",
			walk->run_bytes);
		break;
	default:
		break;
	}
}

static void tell_line_use(FILE *out, const struct mw_dram_facts *facts)
{
	const struct mw_walk *walk = &facts->walk;

	if (walk->used_bytes >= walk->fetched_bytes)
		fputs(" The loop uses all the bytes that it fetches", out);
	else
		fprintf(out, " The loop uses %" PRIu64 " of each %" PRIu64 " bytes that it fetches",
			walk->used_bytes, walk->fetched_bytes);
	mw_vec_for_each(field, &facts->used_fields)
		fprintf(out, "%s`%s`", field == facts->used_fields.items ? ": " : ", ", *field);
	fputc('.', out);
}

void mw_tell_walk(FILE *out, const struct mw_dram_facts *facts)
{
	tell_pattern(out, &facts->walk);
	if (facts->walk.used_bytes)
		tell_line_use(out, facts);
}

char *mw_words_pattern(const struct mw_finding_access *access)
{
	static const char *const words[MW_NR_PATTERNS] = {
		[MW_PATTERN_SEQUENTIAL] = "sequential", [MW_PATTERN_STRIDED] = "strided",
		[MW_PATTERN_RANDOM] = "random",		[MW_PATTERN_CHASE] = "a pointer chase",
		[MW_PATTERN_RUNS] = "short runs",
	};

	if (access->stride)
		return mw_format("strided by %" PRIu64 " bytes", access->stride);
	return mw_strdup(words[access->pattern]);
}
