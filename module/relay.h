/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MEMWATCH_RELAY_H
#define MEMWATCH_RELAY_H

int mw_relay_init(void);
void mw_relay_exit(void);

#endif
