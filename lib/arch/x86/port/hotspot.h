/* SPDX-License-Identifier: GPL-2.0-only */
/* HotSpot's conventions on x86-64, as far as its own tables do not tell them. */
#ifndef MW_PORT_HOTSPOT_H
#define MW_PORT_HOTSPOT_H

/* By DWARF's numbers: rbp, and r13, which points to the bytecode that is being interpreted. */
#define MW_HOTSPOT_FRAME_REGISTER 6
#define MW_HOTSPOT_BYTECODE_REGISTER 13

/* In an interpreted frame, so many words below the frame pointer. */
#define MW_HOTSPOT_CALLER_SP_SLOT 1
#define MW_HOTSPOT_METHOD_SLOT 3
#define MW_HOTSPOT_BYTECODE_SLOT 8

/* Of a call from one piece of generated code to another. */
#define MW_HOTSPOT_CALL_SIZE 5

#endif
