/* SPDX-License-Identifier: GPL-2.0-only */
/* The agent is copied into a process as it is, so it can have no data but constants and zeroes. */
SECTIONS
{
	.text 0 : { KEEP(*(.header)) *(.text .text.*) *(.thunks) *(.thunk_code) end_of_thunk_code = .; *(.rodata .rodata.*) }
	.data : { *(.data .data.* .got .got.*) }
	.bss ALIGN(4096) : { *(.bss .bss.* COMMON) }
	end_of_agent = ALIGN(4096);
	/DISCARD/ : { *(.note* .comment .eh_frame*) }
}
ASSERT(SIZEOF(.data) == 0, "the agent has data that would have to be loaded or relocated")
