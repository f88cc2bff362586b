/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_BASE_EMBED_H
#define MW_BASE_EMBED_H

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
/*
 * Declares the string @name, with the text of the file at @path from the top of the tree. It is
 * global because link-time optimisation may put it and its user in different objects.
 */
#define MW_EMBED(name, path)                                                          \
	__asm__(".pushsection .rodata\n.globl " #name "\n" #name ":\n.incbin \"" path \
		"\"\n.byte 0\n.popsection");                                          \
	extern const char name[] __attribute__((visibility("hidden")))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
