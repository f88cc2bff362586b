/* SPDX-License-Identifier: GPL-2.0-only */
/* The two sizes of page, and the entries of /proc/PID/pagemap. */
#ifndef MW_MACHINE_PAGE_H
#define MW_MACHINE_PAGE_H

#include "base/util.h"

#define MW_SMALL_PAGE_SIZE 4096
#define MW_HUGE_PAGE_SIZE (UINT64_C(2) << 20)
#define MW_PAGES_A_HUGE_PAGE (MW_HUGE_PAGE_SIZE / MW_SMALL_PAGE_SIZE)

#define MW_PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define MW_PAGEMAP_FILE_OR_SHARED (UINT64_C(1) << 61)
#define MW_PAGEMAP_EXCLUSIVE (UINT64_C(1) << 56)
#define MW_PAGEMAP_FRAME ((UINT64_C(1) << 55) - 1)

#endif
