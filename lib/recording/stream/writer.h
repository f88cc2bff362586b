/* SPDX-License-Identifier: GPL-2.0-only */
/* Stores the stream in a recording, so that it can be judged again. */
#ifndef MW_RECORDING_STREAM_WRITER_H
#define MW_RECORDING_STREAM_WRITER_H

#include <zstd.h>

#include "base/sql.h"
#include "judge/grounds.h"
#include "recording/stream/wire.h"

struct mw_chunk {
	void *bytes;
	size_t size;
};

/**
 * struct mw_stream_writer - all zeroes is an empty one
 * @wire: the chunk that is being filled
 * @chunks: that are closed and compressed, and wait to be written
 * @images: the ids of those that have their row
 * @stored: the values that hits have stored since the last window began
 */
struct mw_stream_writer {
	struct mw_wire wire;
	ZSTD_CCtx *compressor;
	MW_DECLARE_VEC(struct mw_chunk) chunks;
	struct mw_table images;
	MW_DECLARE_VEC(uint64_t) stored;
};

/* Keeps a record that the judge has just taken. */
void mw_stream_add(struct mw_stream_writer *writer, const struct mw_grounds *grounds,
		   const struct mw_record *record);
/* Writes all that it has, with the source's health as of now, within a transaction. False on failure. */
bool mw_stream_write(struct mw_stream_writer *writer, const struct mw_grounds *grounds,
		     sqlite3 *db);
void mw_stream_writer_uninit(struct mw_stream_writer *writer);

#endif
