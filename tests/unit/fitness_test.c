// SPDX-License-Identifier: GPL-2.0-only
/* Each refusal, provoked by a trait of tests/targets/unfit.c, and the look-alikes that must be accepted. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/compat.h"
#include "base/file.h"
#include "machine/page.h"
#include "process/procfs.h"
#include "repair/remap/fitness.h"
#include "unit.h"

#define NOBODY 65534

struct example {
	const char *trait;
	enum mw_remap_obstacle obstacle;
	const char *words;
};

static const struct example processes[] = {
	{ "none" },
	{ "thread" },
	{ "agent" },
	{ "our-code" },
	{ "packet-pipe" },
	{ "seccomp", MW_REMAP_SECCOMP, "seccomp" },
	{ "thread-seccomp", MW_REMAP_SECCOMP, "seccomp" },
	{ "traced", MW_REMAP_DEBUGGER, "is tracing it" },
	{ "userfaultfd", MW_REMAP_RUNTIME, "userfaultfd" },
	{ "thread-userfaultfd", MW_REMAP_RUNTIME, "userfaultfd" },
	{ "writable-code", MW_REMAP_JIT, "its own code" },
	{ "shared-code", MW_REMAP_JIT, "its own code" },
	{ "anonymous-code", MW_REMAP_JIT, "its own code" },
	{ "memfd-code", MW_REMAP_JIT, "its own code" },
	{ "go", MW_REMAP_RUNTIME, "Go's runtime" },
	{ "libjvm.so", MW_REMAP_RUNTIME, "Java" },
	{ "libtsan.so.2", MW_REMAP_RUNTIME, "sanitizer" },
	{ "shadow-memory", MW_REMAP_RUNTIME, "sanitizer" },
	{ "vgpreload_core-amd64-linux.so", MW_REMAP_RUNTIME, "Valgrind" },
	{ "libother.so", MW_REMAP_RUNTIME, "32-bit" },
	{ "real-time", MW_REMAP_RUNTIME, "real-time" },
	{ "locked", MW_REMAP_PINNED, "locked 4 KiB" },
	{ "io_uring", MW_REMAP_PINNED, "io_uring" },
	{ "aio", MW_REMAP_PINNED, "asynchronous I/O" },
	{ "direct", MW_REMAP_PINNED, "unfit with O_DIRECT" },
};

static const struct example pages[] = {
	{ "none" },
	{ "heap" },
	{ "arena" },
	{ "data" },
	{ "bss" },
	{ "agent" },
	{ "futex" },
	{ "unmapped", MW_REMAP_MAPPING, "no memory at" },
	{ "shared", MW_REMAP_MAPPING, "shared" },
	{ "read-only", MW_REMAP_MAPPING, "not writable" },
	{ "executable", MW_REMAP_MAPPING, "executable" },
	{ "file", MW_REMAP_MAPPING, "from a file" },
	{ "hugetlb", MW_REMAP_MAPPING, "hugetlbfs" },
	{ "locked", MW_REMAP_MAPPING, "locked" },
	{ "sealed", MW_REMAP_MAPPING, "sealed" },
	{ "key", MW_REMAP_MAPPING, "protection key" },
	{ "droppable", MW_REMAP_MAPPING, "droppable" },
	{ "dontfork", MW_REMAP_MAPPING, "DONTFORK" },
	{ "wipeonfork", MW_REMAP_MAPPING, "WIPEONFORK" },
	{ "first-stack", MW_REMAP_STACK, "stack" },
	{ "thread-stack", MW_REMAP_STACK, "stack" },
	{ "busy-thread-stack", MW_REMAP_STACK, "stack" },
	{ "unguarded-thread-stack", MW_REMAP_STACK, "stack" },
	{ "busy-unguarded-thread-stack", MW_REMAP_STACK, "stack" },
	{ "pi-futex", MW_REMAP_FUTEX, "priority-inheriting" },
};

static const struct example texts[] = {
	{ "text" },
	{ "text-patched", MW_REMAP_CODE, "unfit has been changed in memory" },
	{ "text-sealed", MW_REMAP_CODE, "unfit is sealed" },
};

static struct mw_patient patient;
static struct mw_refusal refusal;
static uint64_t address;
static pid_t child;

static pid_t last_thread(void)
{
	struct mw_pids tids = {};
	pid_t last;

	ck_assert(!mw_procfs_threads(child, &tids) && tids.list.count);
	last = tids.list.items[tids.list.count - 1];
	mw_vec_free(&tids.list);
	return last;
}

/* The child ends with this process, which holds its input open. */
static void start(const char *trait)
{
	char self[PATH_MAX] = "", path[PATH_MAX + 32], answer[128] = "";
	struct mw_thread_wait wait;
	int input[2], output[2];

	ck_assert(readlink("/proc/self/exe", self, sizeof(self) - 1) > 0);
	snprintf(path, sizeof(path), "%s/../targets/unfit", dirname(self));
	ck_assert(!pipe2(input, O_CLOEXEC) && !pipe2(output, O_CLOEXEC));
	child = fork();
	if (!child) {
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		_exit(execl(path, path, trait, NULL));
	}
	close(output[1]);
	ck_assert(read(output[0], answer, sizeof(answer) - 1) > 0);
	address = strtoull(answer, NULL, 0);
	if (!address)
		unit_skip("no %s here: %s", trait, strtok(answer, "\n"));
	if (!mw_patient_open(&patient, child, &refusal) &&
	    refusal.obstacle == MW_REMAP_NOT_PERMITTED)
		unit_skip("children cannot be traced here");
	ck_assert_int_eq(refusal.obstacle, MW_REMAP_UNHINDERED);
	while (strstr(trait, "futex") &&
	       !(mw_patient_thread_wait(&patient, last_thread(), &wait) && wait.call == SYS_futex))
		usleep(100);
}

static void expect(bool suits, const struct example *example)
{
	ck_assert_msg(suits == !example->obstacle && refusal.obstacle == example->obstacle &&
			      strstr(refusal.why.text, example->words ?: ""),
		      "%s: %s", example->trait, suits ? "accepted" : refusal.why.text);
}

static void tear_down(void)
{
	if (!child)
		return;
	mw_patient_close(&patient);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

static void require_no_seccomp(void)
{
	if (mw_procfs_status_number(getpid(), "Seccomp:", 0))
		unit_skip("all processes run under seccomp here");
}

static bool anyone_gets_userfaultfd(void)
{
	char text[8] = "";

	mw_read_text(text, sizeof(text), "/proc/sys/vm/unprivileged_userfaultfd");
	return text[0] == '1';
}

START_TEST(a_process_is_judged)
{
	const struct example *example = &processes[_i];
	bool suits;

	require_no_seccomp();
	start(example->trait);
	suits = mw_remap_suits_process(
		&patient, strcmp(example->trait, "agent") != 0 ? 0 : last_thread(), &refusal);
	if (!example->obstacle && refusal.obstacle == MW_REMAP_NO_USERFAULTFD &&
	    !anyone_gets_userfaultfd() && access("/dev/userfaultfd", W_OK))
		unit_skip("%s", refusal.why.text);
	expect(suits, example);
}

START_TEST(a_page_is_judged)
{
	start(pages[_i].trait);
	expect(mw_remap_suits_page(&patient, address - address % MW_SMALL_PAGE_SIZE, &refusal),
	       &pages[_i]);
}

START_TEST(code_is_judged)
{
	start(texts[_i].trait);
	expect(mw_remap_suits_code(&patient, mw_patient_vma(&patient, address), &refusal),
	       &texts[_i]);
}

START_TEST(an_unprivileged_process_needs_the_device)
{
	static const struct example denied = { "unprivileged", MW_REMAP_NO_USERFAULTFD, "sudo" };

	require_no_seccomp();
	if (anyone_gets_userfaultfd() || access("/dev/userfaultfd", W_OK))
		unit_skip("this takes /dev/userfaultfd, and vm.unprivileged_userfaultfd=0");
	start(denied.trait);
	ck_assert(mw_remap_suits_process(&patient, 0, &refusal));
	ck_assert(!setresuid(NOBODY, NOBODY, 0));
	if (!access("/dev/userfaultfd", W_OK))
		unit_skip("anyone may open /dev/userfaultfd here");
	expect(mw_remap_suits_process(&patient, 0, &refusal), &denied);
	ck_assert(!setresuid(0, 0, 0));
}

static const struct {
	int call;
	int error;
	struct example example;
} kernels[] = {
	{ SYS_userfaultfd, ENOSYS, { "no userfaultfd", MW_REMAP_OLD_KERNEL, "Linux 6.9" } },
	{ SYS_pidfd_open, EINVAL, { "no pidfd of a thread", MW_REMAP_OLD_KERNEL, "Linux 6.9" } },
	{ SYS_membarrier, ENOSYS, { "no membarrier", MW_REMAP_OLD_KERNEL, "Linux 6.9" } },
	{ SYS_userfaultfd, EPERM, { "a container", MW_REMAP_NO_USERFAULTFD, "seccomp profile" } },
};

/* A filter gives the answers of another kernel. */
START_TEST(a_kernel_is_judged)
{
	scmp_filter_ctx filter;

	if (!mw_remap_suits_kernel(&refusal))
		unit_skip("%s", refusal.why.text);
	filter = seccomp_init(SCMP_ACT_ALLOW);
	ck_assert(
		!seccomp_rule_add(filter, SCMP_ACT_ERRNO(kernels[_i].error), kernels[_i].call, 0));
	ck_assert(!seccomp_load(filter));
	seccomp_release(filter);
	expect(mw_remap_suits_kernel(&refusal), &kernels[_i].example);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, tear_down);
	tcase_add_loop_test(tests, a_process_is_judged, 0, ARRAY_SIZE(processes));
	tcase_add_loop_test(tests, a_page_is_judged, 0, ARRAY_SIZE(pages));
	tcase_add_loop_test(tests, code_is_judged, 0, ARRAY_SIZE(texts));
	tcase_add_test(tests, an_unprivileged_process_needs_the_device);
	tcase_add_loop_test(tests, a_kernel_is_judged, 0, ARRAY_SIZE(kernels));
}
