// SPDX-License-Identifier: GPL-2.0-only
#include <asm/processor-flags.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "base/compat.h"
#include "repair/remap/borrow.h"

#define CODE_SEGMENT_64 0x33
#define REGSET_SHADOW_STACK 0x204L
/* The kernel's own code for a call that is to be restarted if no handler runs. */
#define ERESTARTNOHAND 514
#define NO_CALL (~0ULL)
#define RED_ZONE 128
/* For the function that is called. A signal's frame takes more than this. */
#define STACK_ROOM 1024

/* In the order in which the stub pops it. It ends where the red zone starts. */
struct frame {
	uint64_t signal_mask;
	uint64_t registers[15];
	uint64_t flags;
	uint64_t ip;
};

/* The way to a function is at its start. */
struct stub {
	const uint8_t *start;
	const uint8_t *system_call;
	const uint8_t *end;
};

static struct stub assemble_stub(void)
{
	struct stub stub;

	__asm__(".pushsection .rodata\n"
		".balign 8\n"
		"1:	mov %%rsp, %%rbx\n"
		"	and $-16, %%rsp\n"
		"	call *%%rax\n"
		"	mov %%rbx, %%rsp\n"
		"	jmp 3f\n"
		"2:	syscall\n"
		"3:	mov %[sigprocmask], %%eax\n"
		"	mov %[set_mask], %%edi\n"
		"	mov %%rsp, %%rsi\n"
		"	xor %%edx, %%edx\n"
		"	mov $8, %%r10d\n"
		"	syscall\n"
		"	pop %%rax\n"
		".irp name, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
		"	pop %%\\name\n"
		".endr\n"
		"	popfq\n"
		"	ret %[red_zone]\n"
		".balign 8, 0xcc\n"
		"4: .popsection\n"
		"lea 1b(%%rip), %0; lea 2b(%%rip), %1; lea 4b(%%rip), %2"
		: "=r"(stub.start), "=r"(stub.system_call), "=r"(stub.end)
		: [sigprocmask] "i"(SYS_rt_sigprocmask), [set_mask] "i"(SIG_SETMASK),
		  [red_zone] "i"(RED_ZONE));
	return stub;
}

const void *mw_arch_stub(size_t *size)
{
	struct stub stub = assemble_stub();

	*size = stub.end - stub.start;
	return stub.start;
}

static bool get_registers(pid_t tid, struct user_regs_struct *regs)
{
	return !ptrace(PTRACE_GETREGS, tid, NULL, regs);
}

static bool has_shadow_stack(pid_t tid)
{
	uint64_t pointer;
	struct iovec into = { &pointer, sizeof(pointer) };

	return !ptrace(PTRACE_GETREGSET, tid, REGSET_SHADOW_STACK, &into);
}

enum mw_stop_place mw_arch_stop_place(pid_t tid, uint64_t *ip)
{
	struct user_regs_struct regs;

	if (!get_registers(tid, &regs))
		return MW_STOPPED_ELSEWHERE;
	if (regs.cs != CODE_SEGMENT_64)
		return MW_STOPPED_IN_32_BIT_CODE;
	if (has_shadow_stack(tid))
		return MW_STOPPED_WITH_SHADOW_STACK;
	*ip = regs.rip;
	/* A program that steps through itself would get a trap from the stub. */
	if (regs.orig_rax != NO_CALL || regs.eflags & X86_EFLAGS_TF)
		return MW_STOPPED_ELSEWHERE;
	return MW_STOPPED_IN_PROGRAM;
}

long mw_arch_interrupted_call(pid_t tid)
{
	struct user_regs_struct regs;

	if (!get_registers(tid, &regs) || regs.cs != CODE_SEGMENT_64 || (long)regs.rax != -EINTR)
		return -1;
	return (long)regs.orig_rax;
}

void mw_arch_restart_call(pid_t tid)
{
	ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), (long)-ERESTARTNOHAND);
}

/*
 * The first read makes the main stack grow if it has to, but would also go through a guard page. The second
 * does neither.
 */
static bool has_room(const struct mw_patient *patient, pid_t tid, uint64_t frame)
{
	char room[STACK_ROOM + sizeof(struct frame)];
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's address. */
	struct iovec remote = { (void *)(frame - STACK_ROOM), sizeof(room) };
	struct iovec local = { room, sizeof(room) };

	return mw_patient_read(patient, frame - STACK_ROOM, room, sizeof(room)) &&
	       process_vm_readv(tid, &local, 1, &remote, 1, 0) == sizeof(room);
}

bool mw_arch_save_thread(const struct mw_patient *patient, struct mw_borrowed *thread,
			 uint64_t signal_mask)
{
	struct user_regs_struct regs;
	struct frame frame;

	if (!get_registers(thread->tid, &regs))
		return false;
	frame = (struct frame){
		signal_mask,
		{ regs.rax, regs.rbx, regs.rcx, regs.rdx, regs.rsi, regs.rdi, regs.rbp, regs.r8,
		  regs.r9, regs.r10, regs.r11, regs.r12, regs.r13, regs.r14, regs.r15 },
		regs.eflags,
		regs.rip,
	};
	thread->frame = regs.rsp - RED_ZONE - sizeof(frame);
	return has_room(patient, thread->tid, thread->frame) &&
	       mw_patient_write(patient, thread->frame, &frame, sizeof(frame));
}

static bool aim(const struct mw_borrowed *thread, size_t offset, uint64_t rax,
		const uint64_t arguments[MW_NR_CALL_ARGUMENTS])
{
	struct user_regs_struct regs;

	if (!get_registers(thread->tid, &regs))
		return false;
	regs.rip = thread->stub + offset;
	regs.rsp = thread->frame;
	regs.eflags &= ~(X86_EFLAGS_DF | X86_EFLAGS_AC);
	regs.orig_rax = NO_CALL;
	regs.rax = rax;
	regs.rdi = arguments[0];
	regs.rsi = arguments[1];
	regs.rdx = arguments[2];
	regs.r10 = arguments[3];
	regs.r8 = arguments[4];
	regs.r9 = arguments[5];
	return !ptrace(PTRACE_SETREGS, thread->tid, NULL, &regs);
}

bool mw_arch_aim_at_system_call(const struct mw_borrowed *thread, long number,
				const uint64_t arguments[MW_NR_CALL_ARGUMENTS])
{
	struct stub stub = assemble_stub();

	return aim(thread, stub.system_call - stub.start, number, arguments);
}

bool mw_arch_aim_at_function(const struct mw_borrowed *thread, uint64_t function)
{
	static const uint64_t none[MW_NR_CALL_ARGUMENTS];

	return aim(thread, 0, function, none);
}

bool mw_arch_call_result(const struct mw_borrowed *thread, long *result)
{
	struct user_regs_struct regs;

	if (!get_registers(thread->tid, &regs))
		return false;
	*result = (long)regs.rax;
	return true;
}
