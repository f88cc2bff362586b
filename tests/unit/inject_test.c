// SPDX-License-Identifier: GPL-2.0-only
/* Borrowing a thread of a child that would notice any change to its registers, stack or signals. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/compat.h"
#include "machine/page.h"
#include "repair/remap/inject.h"
#include "repair/remap/threads.h"
#include "repair/remap/tracee.h"
#include "unit.h"

#define NR_KILLS 50
#define NR_ROUNDS 6
#define SIGNATURE 0x53053053
#define STATUS 42
#define NOBODY 65534
#define PAUSE_US 100

/* Check's own time limit ends a wait for what never comes. */
#define AWAIT(condition)                  \
	do {                              \
		while (!(condition)) {    \
			expect_alive();   \
			usleep(PAUSE_US); \
		}                         \
	} while (0)

/* Shared with all children. The assembly knows where the first two are. */
struct board {
	uint64_t nr_passes;
	uint64_t nr_calls;
	int nr_sent;
	int nr_received;
	/* Not plain bools: with UBSan, GCC 12 reads even a volatile one only once. */
	atomic_bool is_calm;
	atomic_bool is_ready;
};

static volatile struct board *board;
static struct mw_injection injection;
static struct mw_patient patient;
static struct mw_refusal refusal;
static pid_t child;

/* Each of these runs into an undefined instruction if anything is wrong. */
__asm__(".pushsection .text\n"
	".macro each_register operation\n"
	".set value, 0x1001\n"
	".irp name, rax, rbx, rcx, rdx, rsi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
	"	\\operation %\\name\n"
	"	.set value, value + 1\n"
	".endr\n"
	".irp word, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16\n"
	"	\\operation -8*\\word(%rsp)\n"
	".endr\n"
	".endm\n"
	".macro fill place\n movq $value, \\place\n .endm\n"
	".macro expect place\n cmpq $value, \\place\n jne 9f\n .endm\n"

	".globl check_registers_forever, check_sequences_forever, payload, payload_end\n"
	"check_registers_forever:\n"
	"	each_register fill\n"
	"	std\n"
	"1:	stc; pause; jnc 9f\n"
	"	clc; pause; jc 9f\n"
	"	each_register expect\n"
	"	lea -128(%rsp), %rsp; pushfq; testl $0x400, (%rsp); lea 136(%rsp), %rsp; jz 9f\n"
	"	incq (%rdi)\n"
	"	jmp 1b\n"

	/* Half of its time is spent in a restartable sequence, during which the payload must not run. */
	"check_sequences_forever:\n"
	"1:	mov $1000, %ecx; loop .\n"
	"	incq (%rdi)\n"
	"	lea 4f(%rip), %rax; mov %rax, 8(%rsi)\n"
	"2:	mov 8(%rdi), %rdx\n"
	"	mov $1000, %ecx; loop .\n"
	"	cmp 8(%rdi), %rdx\n"
	"3:	je 1b\n"
	"9:	ud2\n"
	"	.long 0x53053053\n"
	"5:	jmp 1b\n"
	".data\n.balign 32\n"
	"4:	.quad 0, 2b, 3b - 2b, 5b\n"

	".section .rodata\n"
	"payload:\n"
	"	pushfq; testl $0x400, (%rsp); jnz 9f\n"
	"	test $15, %spl; jnz 9f\n"
	"	pop %rax\n"
	"	incq payload + 4096(%rip)\n"
	"	mov payload_board(%rip), %rax; lock incq 8(%rax)\n"
	".irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
	"	xor %\\name, %\\name\n"
	".endr\n"
	"	ret\n"
	"9:	ud2\n"
	"payload_board: .quad 0\n"
	"payload_end:\n"
	".popsection");

static void check_registers(void)
{
	__asm__ volatile("jmp check_registers_forever" : : "D"(board) : "memory");
}

static void check_sequences(void *rseq_area)
{
	__asm__ volatile("jmp check_sequences_forever" : : "D"(board), "S"(rseq_area) : "memory");
}

static void set_up(void)
{
	static char code[MW_SMALL_PAGE_SIZE];
	const char *payload, *end;
	size_t size;

	__asm__("lea payload(%%rip), %0; lea payload_end(%%rip), %1" : "=r"(payload), "=r"(end));
	size = end - payload;
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	memcpy(code, payload, size);
	memcpy(code + size - sizeof(board), &board, sizeof(board));
	injection = (struct mw_injection){ code, size, 2 * MW_SMALL_PAGE_SIZE };
}

static pid_t spawn(void (*run)(void))
{
	pid_t pid = fork();

	if (pid < 0)
		ck_abort_msg("fork: %s", strerror(errno));
	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	run();
	_exit(STATUS);
}

static int status_of(pid_t pid)
{
	int status;

	return waitpid(pid, &status, 0) == pid ? status : -1;
}

static void expect_alive(void)
{
	siginfo_t info = {};

	if (waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid)
		ck_abort_msg("the child has ended: code %d, status %d", info.si_code,
			     info.si_status);
}

static void expect_progress(void)
{
	uint64_t before = board->nr_passes;

	AWAIT(board->nr_passes > before + 1);
}

static void open_child(void)
{
	if (mw_patient_open(&patient, child, &refusal))
		return;
	if (refusal.obstacle == MW_REMAP_NOT_PERMITTED)
		unit_skip("children cannot be traced here");
	ck_abort_msg("%s", refusal.why.text);
}

static void start_busy(void (*run)(void))
{
	child = spawn(run);
	expect_progress();
	open_child();
}

static void end_child(void)
{
	mw_patient_close(&patient);
	kill(child, SIGKILL);
	ck_assert_int_eq(status_of(child), SIGKILL);
}

static void inject_times(unsigned int count)
{
	for (unsigned int i = 1; i <= count; i++) {
		ck_assert_msg(mw_inject(&patient, &injection, &refusal), "%s", refusal.why.text);
		AWAIT(board->nr_calls >= i);
	}
	expect_progress();
	ck_assert_uint_eq(board->nr_calls, count);
}

static void expect_refusal(enum mw_remap_obstacle obstacle, const char *words)
{
	ck_assert(!mw_inject(&patient, &injection, &refusal));
	ck_assert_msg(refusal.obstacle == obstacle && strstr(refusal.why.text, words), "%s",
		      refusal.why.text);
	ck_assert_uint_eq(board->nr_calls, 0);
}

/* Real-time signals are queued in order, so one that is lost or doubled breaks the numbering. */
static void receive(int number, siginfo_t *info, void *context)
{
	sigset_t blocked;

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	if (info->si_value.sival_int != board->nr_received++ || !sigismember(&blocked, SIGUSR2))
		_exit(1);
}

static void be_busy(void)
{
	struct sigaction action = { .sa_sigaction = receive, .sa_flags = SA_SIGINFO };
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR2);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	sigaction(SIGRTMIN, &action, NULL);
	check_registers();
}

static void send_signals(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	while (!board->is_calm) {
		for (int i = 0; i < 4 && board->nr_sent - board->nr_received < 16; i++)
			board->nr_sent +=
				!sigqueue(child, SIGRTMIN, (union sigval){ board->nr_sent });
		usleep(20);
	}
}

static void end_storm(pid_t sender)
{
	AWAIT(board->nr_sent);
	board->is_calm = true;
	status_of(sender);
	AWAIT(board->nr_received >= board->nr_sent);
	expect_progress();
	ck_assert_int_eq(board->nr_received, board->nr_sent);
}

START_TEST(the_code_is_called_once_and_cannot_be_written)
{
	const struct mw_vma *code, *data;
	uint64_t count;

	start_busy(be_busy);
	inject_times(1);
	code = mw_patient_vma(&patient, injection.base);
	data = mw_patient_vma(&patient, injection.base + MW_SMALL_PAGE_SIZE);
	ck_assert(code->executable && !code->writable && data->writable && !data->executable);
	ck_assert(mw_patient_read(&patient, code->end, &count, sizeof(count)));
	ck_assert_uint_eq(count, 1);
	end_child();
}

START_TEST(a_storm_of_signals_arrives_whole)
{
	pid_t sender;

	start_busy(be_busy);
	sender = spawn(send_signals);
	inject_times(50);
	end_storm(sender);
	end_child();
}

static void keep_injecting(void)
{
	board->is_ready = true;
	for (;;)
		mw_inject(&patient, &injection, &refusal);
}

START_TEST(the_injector_may_be_killed_at_any_moment)
{
	pid_t sender;

	srandom(_i + 1);
	start_busy(be_busy);
	sender = _i % 2 ? spawn(send_signals) : 0;
	for (int i = 0; i < NR_KILLS || !board->nr_calls; i++) {
		pid_t injector;

		board->is_ready = false;
		injector = spawn(keep_injecting);
		AWAIT(board->is_ready);
		usleep(random() % 2000);
		kill(injector, SIGKILL);
		ck_assert_int_eq(status_of(injector), SIGKILL);
		expect_progress();
	}
	end_storm(sender ?: spawn(send_signals));
	end_child();
}

/* The thread is made by hand, so that glibc has registered nothing for it. */
static int run_sequences(void *area)
{
	if (syscall(SYS_rseq, area, 32, 0, SIGNATURE))
		_exit(0);
	check_sequences(area);
	return 0;
}

static void be_in_sequences(void)
{
	static char stack[1 << 16] __attribute__((aligned(64)));
	static char area[32] __attribute__((aligned(32)));

	clone(run_sequences, stack + sizeof(stack), CLONE_VM | CLONE_SIGHAND | CLONE_THREAD, area);
	pause();
}

START_TEST(a_restartable_sequence_is_not_broken_into)
{
	if (syscall(SYS_rseq, NULL, 0, 0, 0) && errno != EINVAL)
		unit_skip("there are no restartable sequences here");
	start_busy(be_in_sequences);
	inject_times(30);
	ck_assert_uint_eq(injection.rseq_signature, SIGNATURE);
	end_child();
}

static int wake_up[2];

static void wait_in_epoll(void)
{
	struct epoll_event event = { EPOLLIN };
	int poller = epoll_create1(0);

	epoll_ctl(poller, EPOLL_CTL_ADD, wake_up[0], &event);
	if (syscall(SYS_epoll_wait, poller, &event, 1, -1) != 1)
		_exit(errno);
}

static void await_epoll(void)
{
	struct mw_thread_wait wait;

	AWAIT(mw_patient_thread_wait(&patient, child, &wait) && wait.call == SYS_epoll_wait);
}

static void do_nothing(int number)
{
}

START_TEST(a_call_is_interrupted_only_by_a_real_signal)
{
	struct mw_tracee tracee;

	ck_assert(!pipe(wake_up));
	signal(SIGUSR1, do_nothing);
	child = spawn(wait_in_epoll);
	open_child();
	await_epoll();
	tracee = (struct mw_tracee){ child, child };
	ck_assert_int_eq(mw_tracee_stop(&tracee), 0);
	if (_i)
		kill(child, SIGUSR1);
	mw_tracee_release(&tracee);
	ck_assert_int_eq(write(wake_up[1], "", 1), 1);
	ck_assert_int_eq(status_of(child), W_EXITCODE(_i ? EINTR : STATUS, 0));
	mw_patient_close(&patient);
}

START_TEST(a_sleeping_process_is_left_asleep)
{
	ck_assert(!pipe(wake_up));
	child = spawn(wait_in_epoll);
	open_child();
	await_epoll();
	expect_refusal(MW_REMAP_IDLE, "while it is busy");
	end_child();
}

START_TEST(a_stopped_process_stays_stopped)
{
	start_busy(be_busy);
	kill(child, SIGSTOP);
	AWAIT(mw_thread_state(child, child) == 'T');
	expect_refusal(MW_REMAP_IDLE, "it is stopped");
	ck_assert_int_eq(mw_thread_state(child, child), 'T');
	end_child();
}

START_TEST(a_stop_in_the_middle_takes_effect)
{
	pid_t injector;

	srandom(1);
	start_busy(be_busy);
	for (int i = 0; i < 20; i++) {
		board->is_ready = false;
		injector = spawn(keep_injecting);
		AWAIT(board->is_ready);
		usleep(random() % 2000);
		kill(child, SIGSTOP);
		AWAIT(mw_thread_state(child, child) == 'T');
		kill(injector, SIGKILL);
		status_of(injector);
		kill(child, SIGCONT);
		expect_progress();
	}
	end_child();
}

static void *end_soon(void *how)
{
	usleep(random() % 3000);
	if (how)
		execl("/bin/sh", "sh", "-c", "exit 42", NULL);
	_exit(STATUS);
}

static bool ends_by_exec;

static void be_busy_until_the_end(void)
{
	pthread_t thread;

	while (!board->is_ready)
		board->nr_passes++;
	pthread_create(&thread, NULL, end_soon, ends_by_exec ? &thread : NULL);
	check_registers();
}

START_TEST(the_parent_gets_the_exit_status)
{
	for (int i = 0; i < 20; i++) {
		srandom(i + 1);
		ends_by_exec = i % 2;
		board->is_ready = false;
		start_busy(be_busy_until_the_end);
		board->is_ready = true;
		while (mw_inject(&patient, &injection, &refusal))
			;
		ck_assert_msg(refusal.obstacle == MW_REMAP_ENDED, "%s", refusal.why.text);
		ck_assert_int_eq(status_of(child), W_EXITCODE(STATUS, 0));
		mw_patient_close(&patient);
	}
}

#define SET_MDWE 65
#define GET_MDWE 66

static void deny_new_code(void)
{
	prctl(SET_MDWE, 1L, 0L, 0L, 0L);
	be_busy();
}

START_TEST(a_failure_leaves_no_mapping)
{
	long size;

	if (prctl(GET_MDWE, 0L, 0L, 0L, 0L) < 0)
		unit_skip("this kernel cannot deny new code");
	start_busy(deny_new_code);
	size = mw_procfs_status_number(child, "VmSize:", -1);
	expect_refusal(MW_REMAP_NOT_PERMITTED, "may not make memory executable");
	injection.size = UINT64_C(1) << 60;
	expect_refusal(MW_REMAP_FAILED, "cannot map more memory");
	expect_progress();
	ck_assert_int_eq(mw_procfs_status_number(child, "VmSize:", -2), size);
	end_child();
}

START_TEST(a_debugger_is_named)
{
	start_busy(be_busy);
	ck_assert(!ptrace(PTRACE_SEIZE, child, NULL, NULL));
	expect_refusal(MW_REMAP_DEBUGGER, "is tracing it");
	end_child();
}

START_TEST(missing_rights_are_named)
{
	start_busy(be_busy);
	if (setresuid(NOBODY, NOBODY, 0))
		unit_skip("this takes root, to become another user");
	expect_refusal(MW_REMAP_NOT_PERMITTED, "sudo");
	ck_assert(!setresuid(0, 0, 0));
	end_child();
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, NULL);
	tcase_add_test(tests, the_code_is_called_once_and_cannot_be_written);
	tcase_add_test(tests, a_storm_of_signals_arrives_whole);
	tcase_add_loop_test(tests, the_injector_may_be_killed_at_any_moment, 0, NR_ROUNDS);
	tcase_add_test(tests, a_restartable_sequence_is_not_broken_into);
	tcase_add_loop_test(tests, a_call_is_interrupted_only_by_a_real_signal, 0, 2);
	tcase_add_test(tests, a_sleeping_process_is_left_asleep);
	tcase_add_test(tests, a_stopped_process_stays_stopped);
	tcase_add_test(tests, a_stop_in_the_middle_takes_effect);
	tcase_add_test(tests, the_parent_gets_the_exit_status);
	tcase_add_test(tests, a_failure_leaves_no_mapping);
	tcase_add_test(tests, a_debugger_is_named);
	tcase_add_test(tests, missing_rights_are_named);
}
