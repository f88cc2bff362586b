/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_DEVICE_H
#define MW_DEVICE_H

int mw_device_init(void);
void mw_device_exit(void);

#endif
