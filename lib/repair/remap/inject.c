// SPDX-License-Identifier: GPL-2.0-only
/*
 * Nothing that the program can see changes until the thread's registers are first set. From then on the
 * thread is in the stub, which takes it back to the program whether or not we are still there.
 */
#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/ptrace.h>

#include "base/clock.h"
#include "base/compat.h"
#include "machine/page.h"
#include "repair/remap/borrow.h"
#include "repair/remap/inject.h"
#include "repair/remap/threads.h"
#include "repair/remap/tracee.h"

#define PATIENCE_NS NSEC_PER_SEC
#define PAUSE_US 1000

enum outcome {
	INJECTED,
	REFUSED,
	/* Another thread may do, or this one at another moment. */
	TRY_AGAIN,
};

struct attempt {
	const struct mw_patient *patient;
	struct mw_injection *injection;
	struct mw_refusal *refusal;
	struct mw_tracee tracee;
	struct mw_borrowed thread;
	enum outcome outcome;
};

#define refuse(attempt, ...) (mw_refuse((attempt)->refusal, __VA_ARGS__), REFUSED)

/* The stub goes at the very end of the vDSO, behind the section headers that end its ELF image. */
static bool find_stub_place(const struct mw_patient *patient, uint64_t *stub,
			    struct mw_refusal *refusal)
{
	Elf64_Ehdr header;
	size_t size;

	mw_arch_stub(&size);
	mw_vec_for_each(vma, &patient->vmas) {
		if (strcmp(vma->path, "[vdso]") != 0 ||
		    !mw_patient_read(patient, vma->start, &header, sizeof(header)))
			continue;
		if (header.e_ident[EI_CLASS] != ELFCLASS64)
			return mw_refuse(refusal, MW_REMAP_RUNTIME, "it is a 32-bit program");
		*stub = vma->end - size;
		if (header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr) <= *stub - vma->start)
			return true;
	}
	return mw_refuse(refusal, MW_REMAP_FAILED,
			 "it has no vDSO with %zu spare bytes, through which to enter it", size);
}

/* An earlier memwatchctl may have written all of it, or have been killed after a part. */
static int write_stub(const struct attempt *attempt)
{
	size_t size;
	const char *stub = mw_arch_stub(&size);

	for (size_t at = 0; at < size; at += sizeof(long)) {
		uint64_t address = attempt->thread.stub + at;
		long present, wanted;

		memcpy(&wanted, stub + at, sizeof(wanted));
		if (!mw_patient_read(attempt->patient, address, &present, sizeof(present)))
			return -ESRCH;
		if (present == wanted)
			continue;
		if (present)
			return -EBUSY;
		if (ptrace(PTRACE_POKEDATA, attempt->thread.tid, address, wanted))
			return -errno;
	}
	return 0;
}

/* The kernel would not abort the sequence if it found the thread in our stub. Notes the signature too. */
static bool is_in_restartable_sequence(const struct attempt *attempt, uint64_t ip)
{
	struct {
		uint64_t area;
		uint32_t size, signature, flags, padding;
	} registered = {};
	struct {
		uint32_t cpu_at_start, cpu;
		uint64_t sequence;
	} area;
	struct {
		uint32_t version, flags;
		uint64_t start, size;
	} sequence;

	ptrace(MW_PTRACE_GET_RSEQ, attempt->thread.tid, sizeof(registered), &registered);
	attempt->injection->rseq_signature = registered.signature;
	if (!registered.area)
		return false;
	if (!mw_patient_read(attempt->patient, registered.area, &area, sizeof(area)))
		return true;
	return area.sequence &&
	       (!mw_patient_read(attempt->patient, area.sequence, &sequence, sizeof(sequence)) ||
		ip - sequence.start < sequence.size);
}

/* As Wine does. The stub's calls would raise SIGSYS. */
static bool intercepts_calls(pid_t tid)
{
	struct {
		uint64_t mode, selector, offset, size;
	} dispatch = {};

	ptrace(MW_PTRACE_GET_DISPATCH, tid, sizeof(dispatch), &dispatch);
	return dispatch.mode;
}

/*
 * Returns the call's result, or a negative errno. Signals wait until the stub has restored the mask, so that
 * no handler can jump out of an errand. That is why they are blocked only once the thread is in the stub.
 */
static long call(struct attempt *attempt, long number,
		 const uint64_t arguments[MW_NR_CALL_ARGUMENTS])
{
	uint64_t all_signals = UINT64_MAX;
	long result;

	if (!mw_arch_aim_at_system_call(&attempt->thread, number, arguments) ||
	    ptrace(PTRACE_SETSIGMASK, attempt->thread.tid, sizeof(all_signals), &all_signals))
		return -ESRCH;
	result = mw_tracee_finish_call(&attempt->tracee);
	if (!result && !mw_arch_call_result(&attempt->thread, &result))
		return -ESRCH;
	return result;
}

#define CALL(attempt, name, ...)                                                  \
	({                                                                        \
		const uint64_t arguments[MW_NR_CALL_ARGUMENTS] = { __VA_ARGS__ }; \
		call(attempt, SYS_##name, arguments);                             \
	})

static enum outcome refuse_suspended(const struct attempt *attempt)
{
	return refuse(attempt, MW_REMAP_IDLE, "it is stopped; let it continue first");
}

static enum outcome fail(const struct attempt *attempt, const char *step, long err)
{
	if (err == -ESRCH)
		return TRY_AGAIN;
	if (err == -ETIMEDOUT)
		return refuse(attempt, MW_REMAP_IDLE,
			      "its thread %d is held up in the kernel; try again later",
			      attempt->thread.tid);
	return refuse(attempt, MW_REMAP_FAILED, "%s: %s", step, strerror((int)-err));
}

static enum outcome start_code(struct attempt *attempt, uint64_t base)
{
	struct mw_injection *injection = attempt->injection;
	long err;

	if (!mw_patient_write(attempt->patient, base, injection->code, injection->code_size))
		return refuse(attempt, MW_REMAP_FAILED, "its memory cannot be written");
	err = CALL(attempt, mprotect, base, round_up(injection->code_size, MW_SMALL_PAGE_SIZE),
		   PROT_READ | PROT_EXEC);
	if (err == -EACCES || err == -EPERM)
		return refuse(
			attempt, MW_REMAP_NOT_PERMITTED,
			"it may not make memory executable, as under MemoryDenyWriteExecute= or SELinux");
	if (err)
		return fail(attempt, "it cannot make memory executable", err);
	if (attempt->tracee.is_suspended)
		return refuse_suspended(attempt);
	if (!mw_arch_aim_at_function(&attempt->thread, base + injection->entry))
		return TRY_AGAIN;
	injection->base = base;
	return INJECTED;
}

static enum outcome load_code(struct attempt *attempt)
{
	size_t size = attempt->injection->size;
	long base = CALL(attempt, mmap, 0, size, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1);
	enum outcome outcome;

	if (base < 0)
		return fail(attempt, "it cannot map more memory", base);
	outcome = start_code(attempt, base);
	if (outcome != INJECTED)
		CALL(attempt, munmap, base, size);
	return outcome;
}

static enum outcome use_stopped_thread(struct attempt *attempt)
{
	pid_t tid = attempt->thread.tid;
	uint64_t ip, signal_mask;
	enum mw_stop_place place = mw_arch_stop_place(tid, &ip);
	int err;

	/* Its id may have gone to another process since we chose it. */
	if (!mw_thread_state(attempt->patient->pid, tid))
		return TRY_AGAIN;
	if (attempt->tracee.is_suspended)
		return refuse_suspended(attempt);
	if (place == MW_STOPPED_IN_32_BIT_CODE)
		return refuse(attempt, MW_REMAP_RUNTIME, "it runs 32-bit code");
	if (place == MW_STOPPED_WITH_SHADOW_STACK)
		return refuse(attempt, MW_REMAP_RUNTIME, "it uses shadow stacks");
	if (intercepts_calls(tid))
		return refuse(attempt, MW_REMAP_RUNTIME, "it intercepts its own system calls");
	/* The frame cannot be written after an exec, so the stub never goes into another program. */
	if (place != MW_STOPPED_IN_PROGRAM || attempt->tracee.signal ||
	    is_in_restartable_sequence(attempt, ip) ||
	    ptrace(PTRACE_GETSIGMASK, tid, sizeof(signal_mask), &signal_mask) ||
	    !mw_arch_save_thread(attempt->patient, &attempt->thread, signal_mask))
		return TRY_AGAIN;
	err = write_stub(attempt);
	return err ? fail(attempt, "the end of its vDSO cannot be used", err) : load_code(attempt);
}

static enum outcome explain_denial(const struct attempt *attempt)
{
	long tracer = mw_procfs_status_number(attempt->thread.tid, "TracerPid:", 0);

	if (!mw_thread_state(attempt->patient->pid, attempt->thread.tid))
		return TRY_AGAIN;
	if (tracer)
		return refuse(attempt, MW_REMAP_DEBUGGER,
			      "process %ld is tracing it; detach that first", tracer);
	return refuse(
		attempt, MW_REMAP_NOT_PERMITTED,
		"that takes the right to trace it; use sudo, or lower Yama's kernel.yama.ptrace_scope");
}

static void *trace(void *context)
{
	struct attempt *attempt = context;
	int err = mw_tracee_stop(&attempt->tracee);

	if (err == -EPERM || err == -EACCES) {
		attempt->outcome = explain_denial(attempt);
	} else if (err) {
		attempt->outcome = fail(attempt, "it cannot be traced", err);
	} else {
		attempt->outcome = use_stopped_thread(attempt);
		mw_tracee_release(&attempt->tracee);
	}
	return NULL;
}

/* Sleeping threads are left in their calls. */
static enum outcome try_thread(struct attempt *attempt, pid_t tid)
{
	char state = mw_thread_state(attempt->patient->pid, tid);
	pthread_t tracer;
	int err;

	if (state == 'T')
		return refuse_suspended(attempt);
	if (state != 'R')
		return TRY_AGAIN;
	attempt->tracee = (struct mw_tracee){ attempt->patient->pid, tid };
	attempt->thread.tid = tid;
	err = pthread_create(&tracer, NULL, trace, attempt);
	if (err)
		return fail(attempt, "memwatchctl cannot start a thread", -err);
	pthread_join(tracer, NULL);
	return attempt->outcome;
}

static enum outcome try_threads(struct attempt *attempt)
{
	enum outcome outcome = TRY_AGAIN;
	struct mw_pids tids = {};

	mw_program_threads(attempt->patient->pid, &tids);
	mw_vec_for_each(tid, &tids.list)
		if (outcome == TRY_AGAIN)
			outcome = try_thread(attempt, *tid);
	mw_vec_free(&tids.list);
	return outcome;
}

static bool has_same_program(const struct attempt *attempt)
{
	char byte;

	return mw_patient_read(attempt->patient, attempt->thread.stub, &byte, sizeof(byte));
}

bool mw_inject(struct mw_patient *patient, struct mw_injection *injection,
	       struct mw_refusal *refusal)
{
	struct attempt attempt = { patient, injection, refusal };
	uint64_t deadline = mw_now() + PATIENCE_NS;
	enum outcome outcome = REFUSED;

	if (find_stub_place(patient, &attempt.thread.stub, refusal)) {
		while ((outcome = try_threads(&attempt)) == TRY_AGAIN &&
		       has_same_program(&attempt) && mw_now() < deadline)
			usleep(PAUSE_US);
	}
	if (outcome == TRY_AGAIN)
		mw_refuse(
			refusal, MW_REMAP_IDLE,
			"none of its threads was found running its own code; try again while it is busy");
	if (outcome != INJECTED && has_same_program(&attempt))
		return false;
	/* If it has ended, that is the cause of whatever went wrong. */
	return mw_patient_refresh(patient, refusal) && outcome == INJECTED;
}
