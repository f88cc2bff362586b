/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the judge can ask a source about a sample, and the answers. Each answer is a record too, so
 * that a recording can give it again when the process is gone.
 */
#ifndef MW_STREAM_INQUIRY_H
#define MW_STREAM_INQUIRY_H

#include "base/hash.h"
#include "base/text.h"
#include "process/model.h"
#include "process/page_sizes.h"
#include "stream/access.h"

/* Machine code, of which @bytes[@at] is where a thread stood. */
struct mw_code {
	const uint8_t *bytes;
	size_t size;
	size_t at;
};

/**
 * struct mw_code_request - for the machine code on both sides of @ip
 * @mapping: that holds @ip, or NULL
 * @key: tells this instruction from all others; for code in a file, it is the same in every process
 * @reach: how many bytes are wanted on each side; @buffer has room for twice as many
 */
struct mw_code_request {
	const struct mw_process *process;
	const struct mw_mapping *mapping;
	pid_t tid;
	uint64_t ip;
	uint64_t key;
	size_t reach;
	uint8_t *buffer;
};

/* A JIT can change such code at any time, so it has to be read from the process's memory. */
static inline bool mw_code_can_change(const struct mw_mapping *mapping)
{
	return !mapping || !mapping->image || mapping->writable || mapping->shared ||
	       mw_text_starts_with(mapping->image->path, "/memfd:");
}

/* Why the block that holds an address is wanted. Finding it is slow, so a source may decline. */
enum mw_block_need {
	/* To name the object on a suspect cache line. The answer must be current. */
	MW_BLOCK_AS_EVIDENCE,
	/* To sort very many accesses by object. An answer from a moment ago will do. */
	MW_BLOCK_ROUGHLY,
	/* For an observer, which limits by itself how often it asks. */
	MW_BLOCK_FOR_OBSERVER,
};

static inline uint64_t mw_code_request_id(const struct mw_code_request *request)
{
	return mw_hash(request->key, request->reach);
}

/* @error is a negative errno if the code could not be read. */
struct mw_code_answer {
	uint64_t request_id;
	struct mw_code code;
	int error;
};

/* A block with names is the answer only for the instruction at @ip. */
struct mw_block_answer {
	uint64_t address;
	enum mw_block_need need;
	struct mw_allocation *allocation;
	uint64_t ip;
};

/* @node is an index into the topology's nodes. */
struct mw_node_answer {
	uint64_t address;
	unsigned int node;
};

/**
 * struct mw_page_answer - on the page that holds @address
 * @huge_share: 1 if it is huge and 0 if not; in between where only its whole mapping could be read
 * @resident_share: of the huge page that would hold it, what is in memory already; 0 if unknown
 * @error: a negative errno if its size could not be read
 */
struct mw_page_answer {
	uint64_t address;
	double huge_share;
	double resident_share;
	enum mw_page_obstacle obstacle;
	int error;
};

#endif
