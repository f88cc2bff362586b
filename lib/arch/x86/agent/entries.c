// SPDX-License-Identifier: GPL-2.0-only
/* The ways into the agent's code, none of which follows C's calling convention. */
#include <string.h>

#include "port/agent.h"
#include "port/system_call.h"
#include "repair/remap/protocol.h"

#define TEXT_OF(value) #value
#define TEXT(value) TEXT_OF(value)

/* clang-format off */

/* struct mw_agent_header */
__asm__(".section .header, \"a\"\n"
	"header:\n"
	"	.ascii \"" MW_AGENT_MARK "\"\n"
	"	.org " TEXT(MW_MARK_SIZE) "\n"
	"	.long " TEXT(MW_AGENT_VERSION) "\n"
	"	.long status - header, start_agent - header\n"
	"	.long enter_before_call - header, enter_after_call - header\n"
	"	.long end_of_agent - header\n"
	".text\n");

/*
 * These two keep all registers, which they hand over as a struct gated_call. They return with the
 * flags of a comparison between the function's result and GATE_CALL_AND_TELL.
 */
__asm__(".macro gate_entry name, function\n"
	"\\name:\n"
	"	.irp register, r11, rcx, r9, r8, r10, rdx, rsi, rdi, rax\n"
	"	push %\\register\n"
	"	.endr\n"
	"	mov %rsp, %rdi\n"
	"	push %rbp\n"
	"	mov %rsp, %rbp\n"
	"	and $-16, %rsp\n"
	"	call \\function\n"
	"	leave\n"
	"	cmp $1, %eax\n"
	"	.irp register, rax, rdi, rsi, rdx, r10, r8, r9, rcx, r11\n"
	"	pop %\\register\n"
	"	.endr\n"
	"	ret\n"
	".endm\n"
	"gate_entry enter_before_call, before_call\n"
	"gate_entry enter_after_call, after_call\n");

/* The program's handler is jumped to, so that an unwinder finds no frame of ours. */
__asm__(".balign " TEXT(MW_THUNK_SIZE) "\n"
	".globl thunks\n"
	".hidden thunks\n"
	"thunks:\n"
	"	.set index, 0\n"
	"	.rept " TEXT(MW_NR_THUNKS) "\n"
	"	mov $index, %eax\n"
	"	jmp enter_handler\n"
	"	.balign " TEXT(MW_THUNK_SIZE) "\n"
	"	.set index, index + 1\n"
	"	.endr\n"
	"enter_handler:\n"
	"	push %rdi\n"
	"	push %rsi\n"
	"	push %rdx\n"
	"	mov %eax, %edi\n"
	"	call before_handler\n"
	"	mov %rax, %r11\n"
	"	pop %rdx\n"
	"	pop %rsi\n"
	"	pop %rdi\n"
	"	xor %eax, %eax\n"
	"	jmp *%r11\n");

__asm__(".globl clone_thread\n"
	".hidden clone_thread\n"
	"clone_thread:\n"
	"	mov %rdx, %r9\n"
	"	mov %rcx, %r10\n"
	"	xor %r8d, %r8d\n"
	"	mov $" TEXT(SYS_clone) ", %eax\n"
	"	syscall\n"
	"	test %rax, %rax\n"
	"	jz 1f\n"
	"	ret\n"
	"1:	xor %ebp, %ebp\n"
	"	call *%r9\n"
	"	xor %edi, %edi\n"
	"	mov $" TEXT(SYS_exit) ", %eax\n"
	"	syscall\n");

/* clang-format on */

/* The compiler may call these two whether or not the source does. */
void *memcpy(void *to, const void *from, size_t size)
{
	void *at = to;

	__asm__ volatile("rep movsb" : "+D"(at), "+S"(from), "+c"(size) : : "memory");
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	void *at = to;

	__asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(byte) : "memory");
	return to;
}
