/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Writes an engine's stream to a recording. Samples wait in memory and go out in short transactions,
 * so that the file is whole and needs no journal at nearly any moment.
 */
#ifndef MW_RECORDING_RECORDER_H
#define MW_RECORDING_RECORDER_H

#include "engine/engine.h"
#include "recording/database.h"

struct mw_recorder;

struct mw_recorder *mw_recorder_new(void);
/* Before its engine is freed. Takes NULL too. */
void mw_recorder_free(struct mw_recorder *recorder);

/* For the engine's options. */
struct mw_engine_tap *mw_recorder_tap(struct mw_recorder *recorder);
/* Until now it has only gathered. @db stays the caller's. */
void mw_recorder_start(struct mw_recorder *recorder, sqlite3 *db);

/* Call it before each step of a live engine. It writes what is due, and the report so far. */
void mw_recorder_keep_up(struct mw_recorder *recorder, struct mw_engine *engine);
/* Writes the rest, with the final @report. */
void mw_recorder_finish(struct mw_recorder *recorder, struct mw_engine *engine,
			struct json_object *report);
/* Why it has stopped writing, or NULL. */
const char *mw_recorder_failure(const struct mw_recorder *recorder);

#endif
