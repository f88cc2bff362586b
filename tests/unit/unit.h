/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_TESTS_UNIT_H
#define MW_TESTS_UNIT_H

#include <check.h>

/* Each tests/unit/NAME_test.c is one program, and defines this for main.c. */
void unit_add_tests(TCase *tests);

#endif
