/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MEMWATCHCTL_PRELOAD_H
#define MEMWATCHCTL_PRELOAD_H

/* Has the environment load libmemwatch-alloc.so into @command, unless that could keep it from starting. */
void preload_for(const char *command);

#endif
