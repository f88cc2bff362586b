/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The stream as a recording stores it; docs/recordings.md has the format. Each struct has one function
 * that both writes and reads it, so the two cannot differ. What is read is untrusted.
 */
#ifndef MW_RECORDING_STREAM_WIRE_H
#define MW_RECORDING_STREAM_WIRE_H

#include "source/source.h"

/* A chunk is closed once it has this much. Its last record may take it some way beyond. */
#define MW_CHUNK_SIZE ((size_t)1 << 20)
#define MW_MAX_CHUNK_SIZE (4 * MW_CHUNK_SIZE)
/* No file can be opened by a longer path, and each mapped file keeps a copy of its own. */
#define MW_MAX_STORED_PATH 4096

/**
 * struct mw_wire - records as bytes; all zeroes is an empty one for writing
 * @at: the next byte of @bytes. Writing may go on up to @end, and then grows it; reading stops there.
 * @failed: what was read is no valid record
 * @time: of the record before, since each holds only the difference
 * @names: the texts of a JVM's names by their hashes, since each is stored only with its first block
 * @regs: with all that follows, room for what a record that has been read points to
 */
struct mw_wire {
	bool is_reading;
	uint8_t *bytes;
	size_t at;
	size_t end;
	bool failed;
	uint64_t time;
	struct mw_table names;
	struct mw_regs regs;
	uint64_t kernel_calls[MW_MAX_KERNEL_CALLS];
	struct mw_window window;
	struct mw_reading reading;
	struct mw_topology topology;
	struct mw_allocation *allocation;
};

/*
 * These write or read, as @wire is set. A @record to be read starts zeroed; one of a type that only a later
 * version knows is skipped, and gets the type MW_NR_RECORD_TYPES.
 */
void mw_wire_record(struct mw_wire *wire, struct mw_record *record);
/* When reading, @health gets copies of its texts, but its lacks point into the wire's bytes. */
void mw_wire_health(struct mw_wire *wire, struct mw_health *health);
/* It leaves the bytes to the caller. */
void mw_wire_uninit(struct mw_wire *wire);

#endif
