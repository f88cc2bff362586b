/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_PROC_H
#define MW_PROC_H

int mw_proc_init(void);
void mw_proc_exit(void);

#endif
