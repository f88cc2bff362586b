// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: unfit TRAIT
 *
 * Takes on one trait that bears on whether it can be remapped, prints an address of interest, and waits
 * for the end of its input. If this machine does not allow the trait, it prints the cause instead.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "base/compat.h"
#include "base/util.h"
#include "repair/remap/protocol.h"

#define PAGE ((size_t)MW_SMALL_PAGE_SIZE)
#define RW (PROT_READ | PROT_WRITE)
#define RX (PROT_READ | PROT_EXEC)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define DROPPABLE 0x08
#define NOBODY 65534

static char data[3 * PAGE] __attribute__((aligned(16))) = { 1 }, zeroes[3 * PAGE];
static const char *trait;

static bool is(const char *name)
{
	return !strcmp(trait, name);
}

static long must(long result)
{
	if (result != -1)
		return result;
	printf("%s\n", strerror(errno));
	exit(EXIT_FAILURE);
}

static char *map(size_t size, int protection, int flags, long fd)
{
	char *memory = mmap(NULL, size, protection, flags, (int)fd, 0);

	must((long)memory);
	return memory;
}

static long own_file(void)
{
	return must(open("/proc/self/exe", O_RDONLY));
}

static long user_faults(void)
{
	return must(syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY));
}

static void report(const volatile void *address)
{
	printf("%p\n", address);
	fflush(stdout);
}

static void enter_seccomp(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	struct sock_fprog filter = { 1, &allow };

	must(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L));
	must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static void guard(const char *page)
{
	struct uffdio_register range = { { (uintptr_t)page, PAGE }, UFFDIO_REGISTER_MODE_MISSING };
	struct uffdio_api api = { UFFD_API };
	long fd = user_faults();

	must(syscall(SYS_ioctl, fd, UFFDIO_API, &api));
	must(syscall(SYS_ioctl, fd, UFFDIO_REGISTER, &range));
}

static void *run_thread(void *page)
{
	volatile bool forever = true;

	if (is("thread-seccomp"))
		enter_seccomp();
	if (is("agent") || is("thread-userfaultfd")) {
		must(unshare(CLONE_FILES));
		guard(page);
	}
	if (is("agent"))
		prctl(PR_SET_NAME, MW_AGENT_NAME);
	report(strstr(trait, "stack") ? &forever : is("arena") ? malloc(64) : page);
	if (is("futex") || is("pi-futex")) {
		*(pid_t *)page = getpid();
		syscall(SYS_futex, page, is("futex") ? FUTEX_WAIT : FUTEX_LOCK_PI, getpid(), NULL);
	}
	while (forever)
		if (!strstr(trait, "busy"))
			pause();
	return NULL;
}

static void start_thread(void *page)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	if (strstr(trait, "unguarded"))
		pthread_attr_setguardsize(&attributes, 0);
	pthread_create(&thread, &attributes, run_thread, page);
}

static void change_process(char *page)
{
	uint64_t zeroed[32] = {};

	if (is("seccomp"))
		enter_seccomp();
	else if (is("real-time"))
		must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	else if (is("traced"))
		must(ptrace(PTRACE_TRACEME, 0, NULL, NULL));
	else if (is("unprivileged"))
		must(setuid(NOBODY) ?: prctl(PR_SET_DUMPABLE, 1L));
	else if (is("userfaultfd"))
		user_faults();
	else if (is("locked"))
		must(mlock(page, PAGE));
	else if (is("io_uring"))
		must(syscall(SYS_io_uring_setup, 1, zeroed));
	else if (is("aio"))
		must(syscall(SYS_io_setup, 1, zeroed));
	else if (is("direct"))
		must(open("/proc/self/exe", O_RDONLY | O_DIRECT));
	else if (is("packet-pipe"))
		must(pipe2((int *)zeroed, O_DIRECT));
}

/* Under any name, the file starts like a 32-bit one. */
static void map_library(const char *name)
{
	char folder[] = "/tmp/unfit-XXXXXX", path[128];
	long fd;

	must(mkdtemp(folder) ? 0 : -1);
	snprintf(path, sizeof(path), "%s/%s", folder, name);
	fd = must(open(path, O_RDWR | O_CREAT, 0700));
	unlink(path);
	rmdir(folder);
	must(write((int)fd, "\177ELF\1", 5));
	map(PAGE, RX, MAP_PRIVATE, fd);
}

static void add_code(char *page)
{
	if (is("writable-code"))
		map(PAGE, RW | PROT_EXEC, MAP_PRIVATE, own_file());
	else if (is("shared-code"))
		map(PAGE, RX, MAP_SHARED, own_file());
	else if (is("anonymous-code"))
		map(PAGE, RX, ANONYMOUS, -1);
	else if (is("memfd-code"))
		map(PAGE, RX, MAP_PRIVATE, must(memfd_create("code", 0)));
	else if (is("our-code"))
		must(mprotect(memcpy(page, MW_CODE_MARK, sizeof(MW_CODE_MARK)), PAGE, RX));
	else if (is("go"))
		snprintf(data + PAGE, PAGE, "%c Go buildinf:", 0xff);
	else if (is("shadow-memory"))
		map(UINT64_C(14) << 40, RW, ANONYMOUS | MAP_NORESERVE, -1);
	else if (strstr(trait, ".so"))
		map_library(trait);
}

static char *choose_page(char *page)
{
	if (is("heap"))
		return malloc(64);
	if (is("data"))
		return data + PAGE;
	if (is("bss"))
		return zeroes + 2 * PAGE;
	if (is("shared"))
		return map(PAGE, RW, MAP_SHARED | MAP_ANONYMOUS, -1);
	if (is("read-only"))
		return map(PAGE, PROT_READ, ANONYMOUS, -1);
	if (is("executable"))
		return map(PAGE, RW | PROT_EXEC, ANONYMOUS, -1);
	if (is("file"))
		return map(PAGE, RW, MAP_PRIVATE, own_file());
	if (is("hugetlb"))
		return map(MW_HUGE_PAGE_SIZE, RW, ANONYMOUS | MAP_HUGETLB | MAP_NORESERVE, -1);
	if (is("droppable"))
		return map(PAGE, RW, DROPPABLE | MAP_ANONYMOUS, -1);
	if (is("sealed"))
		must(syscall(SYS_mseal, page, PAGE, 0));
	else if (is("key"))
		must(pkey_mprotect(page, PAGE, RW, (int)must(pkey_alloc(0, 0))));
	else if (is("dontfork"))
		must(madvise(page, PAGE, MADV_DONTFORK));
	else if (is("wipeonfork"))
		must(madvise(page, PAGE, MADV_WIPEONFORK));
	else if (is("unmapped"))
		must(munmap(page, PAGE));
	return page;
}

static char *choose_code(void)
{
	char *code = (char *)choose_code;
	volatile char *page = code - (uintptr_t)code % PAGE;

	if (is("text-patched")) {
		must(mprotect((char *)page, PAGE, RW | PROT_EXEC));
		page[0] += 0;
		must(mprotect((char *)page, PAGE, RX));
	} else if (is("text-sealed")) {
		must(syscall(SYS_mseal, page, PAGE, 0));
	}
	return code;
}

int main(int argc, char **argv)
{
	char *page = map(PAGE, RW, ANONYMOUS, -1), byte = 0;

	trait = argc > 1 ? argv[1] : "";
	change_process(page);
	add_code(page);
	if (strstr(trait, "thread") || strstr(trait, "futex") || is("agent") || is("arena"))
		start_thread(page);
	else if (strstr(trait, "text"))
		report(choose_code());
	else
		report(is("first-stack") ? &byte : choose_page(page));
	return (int)read(STDIN_FILENO, &byte, 1);
}
