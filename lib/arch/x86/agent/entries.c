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

/*
 * The program's handler is jumped to, so that an unwinder finds no frame of ours. What it is to start with
 * waits in vector registers, which the agent's C code leaves alone. There finish_thunk() finds it too.
 */
__asm__(".section .thunks, \"ax\"\n"
	".balign " TEXT(MW_THUNK_SIZE) "\n"
	".globl thunks, thunk_has_saved\n"
	".hidden thunks, thunk_has_saved\n"
	"thunks:\n"
	"	.set index, 0\n"
	"	.rept " TEXT(MW_NR_THUNKS) "\n"
	"	mov $index, %ecx\n"
	"	jmp enter_handler\n"
	"	.balign " TEXT(MW_THUNK_SIZE) "\n"
	"	.set index, index + 1\n"
	"	.endr\n"
	"enter_handler:\n"
	"	movq %rdi, %xmm0\n"
	"	movq %rsi, %xmm1\n"
	"	movq %rdx, %xmm2\n"
	"	movq %rcx, %xmm3\n"
	"	movq %rsp, %xmm4\n"
	"thunk_has_saved:\n"
	"	push %rax\n"
	"	mov %ecx, %edi\n"
	"	call before_handler\n"
	"	mov %rax, %r11\n"
	"	pop %rax\n"
	"	movq %xmm0, %rdi\n"
	"	movq %xmm1, %rsi\n"
	"	movq %xmm2, %rdx\n"
	"	jmp *%r11\n"
	".text\n");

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
