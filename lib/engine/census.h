/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_ENGINE_CENSUS_H
#define MW_ENGINE_CENSUS_H

#include "engine/engine.h"

/* Adds to @processes, by pid, those that the engine studies and has lately had samples of. */
void mw_engine_busy_processes(const struct mw_engine *engine, struct mw_table *processes);

#endif
