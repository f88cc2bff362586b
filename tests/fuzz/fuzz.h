/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef FUZZ_H
#define FUZZ_H

#include "engine/engine.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* NULL if the file is refused. */
struct mw_engine *fuzz_replay(int fd);
/* Makes its report, and frees it. */
void fuzz_report(struct mw_engine *engine);

/* The targets that have a file of their own. */
void fuzz_control(const uint8_t *data, size_t size);
void fuzz_device(const uint8_t *data, size_t size);
void fuzz_netlink(const uint8_t *data, size_t size);

#endif
