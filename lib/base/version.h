/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_BASE_VERSION_H
#define MW_BASE_VERSION_H

/* dkms.conf and debian/changelog have it too. */
#define MW_VERSION "0.1.0"

#endif
