// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/text.h"
#include "engine/advice.h"

char *mw_format_bytes(uint64_t bytes)
{
	char *text = mw_strdup("");

	while (bytes) {
		unsigned int first = __builtin_ctzll(bytes), last = first;
		const char *comma = *text ? ", " : "";
		char *longer;

		while (last + 1 < MW_LINE_SIZE && bytes >> (last + 1) & 1)
			last++;
		if (first == last)
			longer = mw_format("%s%s%u", text, comma, first);
		else
			longer = mw_format("%s%s%u-%u", text, comma, first, last);
		free(text);
		text = longer;
		bytes &= ~mw_byte_mask(0, last + 1);
	}
	return text;
}

static const char *alignment_syntax(const struct mw_finding *finding)
{
	mw_vec_for_each(access, &finding->accesses)
		if (access->location.language == MW_LANGUAGE_RUST)
			return "a #[repr(align(64))] wrapper";
	return "alignas(64)";
}

/* The program reaches the line through a library function that locks. */
static bool holds_lock(const struct mw_finding *finding)
{
	mw_vec_for_each(access, &finding->accesses)
		if (access->atomic && access->location.via &&
		    strcasestr(access->location.via, "lock"))
			return true;
	return false;
}

/* One instruction, writing at a different place in each thread. */
static bool has_thread_slots(const struct mw_finding *finding)
{
	mw_vec_for_each(a, &finding->accesses)
		mw_vec_for_each(b, &finding->accesses)
			if (a->write && b->write && a->tid != b->tid && a->offset != b->offset &&
			    a->location.module_offset == b->location.module_offset)
				return true;
	return false;
}

/* The bytes that one writing thread writes. */
static uint64_t first_writer_bytes(const struct mw_finding *finding)
{
	uint64_t bytes = 0;
	pid_t writer = 0;

	mw_vec_for_each(access, &finding->accesses) {
		if (access->write && (!writer || access->tid == writer)) {
			writer = access->tid;
			bytes |= mw_byte_mask(access->offset, access->size);
		}
	}
	return bytes;
}

static char *advise_variables(const struct mw_finding *finding)
{
	const char *other = NULL;

	mw_vec_for_each(access, &finding->accesses)
		if (!mw_text_equal(access->variable, finding->object.name))
			other = access->variable;
	return mw_format(
		"The linker put `%s` and `%s` on one cache line. Give each a line of its own: declare both with %s.",
		finding->object.name, other, alignment_syntax(finding));
}

static char *advise_false(const struct mw_finding *finding)
{
	char *bytes, *advice;

	if (finding->scope == MW_SCOPE_INTER_OBJECT)
		return advise_variables(finding);
	if (has_thread_slots(finding) && finding->many_lines)
		return mw_format(
			"The threads' elements are interleaved. Give each thread a contiguous block that starts on a multiple of 64 bytes (in OpenMP, schedule(static) with no chunk size), or pad each element with %s.",
			alignment_syntax(finding));
	if (has_thread_slots(finding) && holds_lock(finding))
		return mw_format(
			"Each thread takes its own lock, right beside another's. Give each lock a cache line of its own, together with its data, with %s.",
			alignment_syntax(finding));
	if (has_thread_slots(finding))
		return mw_format(
			"Each thread writes its own data, right beside another's. Give each thread's data a cache line of its own with %s%s, or work in a local variable and store it once at the end.",
			alignment_syntax(finding),
			finding->object.storage == MW_STORAGE_HEAP ? " and an aligned allocation" :
								     "");

	if (!first_writer_bytes(finding))
		return mw_format(
			"Give the bytes that each thread uses a cache line of their own, with %s. No store was sampled, so the writer is unknown.",
			alignment_syntax(finding));

	bytes = mw_format_bytes(first_writer_bytes(finding));
	advice = mw_format(
		"Writes to bytes %s take the line from threads that use only other bytes. Move those bytes to a cache line of their own, with %s on them and on what follows, or regroup the fields by the thread that writes them.",
		bytes, alignment_syntax(finding));
	free(bytes);
	return advice;
}

char *mw_advise(const struct mw_finding *finding)
{
	char *bytes, *advice;

	if (finding->kind == MW_FALSE_SHARING)
		return advise_false(finding);

	if (finding->kind == MW_TRUE_SHARING && holds_lock(finding))
		return mw_strdup(
			"The threads contend for one lock, so padding will not help. Split the data into parts with a lock each, keep it per thread, or do more work each time the lock is taken.");

	bytes = mw_format_bytes(finding->truly_shared);
	if (finding->kind == MW_TRUE_SHARING)
		advice = mw_format(
			"The threads really do share bytes %s, so padding will not help. Shard the data by thread and combine it when it is read, batch the updates, or avoid the write: test before storing, and borrow rather than count references.",
			bytes);
	else
		advice = mw_format(
			"The line holds several things, and the threads really do share bytes %s. First move what is used independently to separate cache lines with %s, keeping a lock with its data. Then shard or batch what is still contended.",
			bytes, alignment_syntax(finding));
	free(bytes);
	return advice;
}
