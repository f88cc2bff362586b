/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A static program that loads one of the machine's libraries gets a second glibc with it, and may crash.
 * So dist/single.mk has the linker send every attempt to these, and each caller goes on as if the library
 * were not installed.
 */
#ifndef MEMWATCH_SINGLE_ISOLATION_H
#define MEMWATCH_SINGLE_ISOLATION_H

void *find_nothing(void);
int find_no_address(void);

#endif
