/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef FUZZ_H
#define FUZZ_H

#include "base/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* netlink.c: takes datagrams as a subscriber does. */
void fuzz_netlink(const uint8_t *data, size_t size);

#endif
