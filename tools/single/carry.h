/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MEMWATCH_SINGLE_CARRY_H
#define MEMWATCH_SINGLE_CARRY_H

#include <stdint.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
/* Declares @name and @name_end around the bytes of @file, which the build puts on the assembler's search path. */
#define CARRY(name, file)                                                       \
	__asm__(".pushsection .rodata; " #name ": .incbin \"" file "\"; " #name \
		"_end: .popsection");                                           \
	extern const uint8_t name[], name##_end[]
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
