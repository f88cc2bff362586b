/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_BASE_EMBED_H
#define MW_BASE_EMBED_H

#include <stdint.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
/*
 * Declares the string @name, with the text of the file at @path from the top of the tree. It is
 * global because link-time optimisation may put it and its user in different objects.
 */
#define MW_EMBED(name, path)                                                          \
	__asm__(".pushsection .rodata\n.globl " #name "\n" #name ":\n.incbin \"" path \
		"\"\n.byte 0\n.popsection");                                          \
	extern const char name[] __attribute__((visibility("hidden")))

/* Declares @name and @name_end around the bytes of @file, which the build puts on the assembler's search path. */
#define MW_EMBED_BYTES(name, file)                                                         \
	__asm__(".pushsection .rodata; .balign 8; " #name ": .incbin \"" file "\"; " #name \
		"_end: .popsection");                                                      \
	extern __attribute__((visibility("hidden"))) const uint8_t name[], name##_end[]
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
