// SPDX-License-Identifier: GPL-2.0-only
/* The suites carry their own copy of the code under test, so memwatch.ko exports nothing. */

#include <linux/module.h>

MODULE_DESCRIPTION("KUnit suites for memwatch");
MODULE_LICENSE("GPL");
