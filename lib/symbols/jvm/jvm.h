/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Names from a running HotSpot JVM. They are in its memory and in no file, so a reader of its own
 * answers for each JVM while that lives. These functions run in that reader.
 */
#ifndef MW_SYMBOLS_JVM_JVM_H
#define MW_SYMBOLS_JVM_JVM_H

#include "symbols/reader/packet.h"

/**
 * struct mw_jvm_question - one access
 * @address: 0 if it is unknown, or if objects may have moved since
 */
struct mw_jvm_question {
	uint64_t ip;
	uint64_t address;
	bool write;
	bool atomic;
	struct mw_frame_regs regs;
	struct mw_stack_copy stack;
};

/* They take the arguments of MW_ASK_JVM and MW_ASK_JAVA from @asked. */
void mw_jvm_answer_open(struct mw_packet *asked, struct mw_packet *answer);
void mw_jvm_answer_access(struct mw_packet *asked, struct mw_packet *answer);
void mw_jvm_answer_collections(struct mw_packet *answer);

#endif
