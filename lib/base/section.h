/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_BASE_SECTION_H
#define MW_BASE_SECTION_H

/* Declares @name_start and @name_end, which the linker puts around the section @name. */
#define MW_SECTION_BOUNDS(name)                                     \
	extern const char name##_start[] __asm__("__start_" #name), \
		name##_end[] __asm__("__stop_" #name)

#endif
