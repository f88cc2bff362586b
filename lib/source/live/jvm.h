/* SPDX-License-Identifier: GPL-2.0-only */
/* One running JVM, and the reader that looks into its memory for us. Nothing is written to the JVM. */
#ifndef MW_SOURCE_LIVE_JVM_H
#define MW_SOURCE_LIVE_JVM_H

#include "process/model.h"
#include "stream/access.h"

/**
 * struct mw_jvm - all zeroes is one that is not open
 * @reader: NULL if it cannot be read, or is not understood, or has failed
 * @nr_collections: the JVM's count of them from @still_since to @checked_at.
 * @read_at: when the reader began to keep what it reads of the memory
 * @reader_ns: the reader's CPU time so far
 */
struct mw_jvm {
	struct mw_reader *reader;
	uint32_t nr_collections;
	uint64_t still_since;
	uint64_t checked_at;
	uint64_t read_at;
	uint64_t reader_ns;
};

/* @block has the names, or is NULL. From @uniform_from to its end, all offsets in it have the same. */
struct mw_jvm_answer {
	struct mw_allocation *block;
	uint64_t uniform_from;
};

/* Whether readers have left the caller enough time of its own. If not, no JVM may be opened, checked or asked. */
bool mw_jvm_may_wait(void);
/* Opens the memory of the thread @tid, or returns a negative errno. */
int mw_jvm_open_memory(const struct mw_process *process, pid_t tid);
/* Takes over @memory. */
void mw_jvm_open(struct mw_jvm *jvm, const struct mw_process *process, pid_t tid, int memory);
void mw_jvm_close(struct mw_jvm *jvm);
/* Reads the count of collections. If objects may have moved, still_since changes. */
void mw_jvm_check(struct mw_jvm *jvm);
/* An @address of 0 asks only about the code. It ends with what mw_jvm_check() does. */
struct mw_jvm_answer mw_jvm_ask(struct mw_jvm *jvm, const struct mw_access *access,
				uint64_t address);
/* The CPU time that its reader has used since the last call. */
uint64_t mw_jvm_take_cost(struct mw_jvm *jvm);

#endif
