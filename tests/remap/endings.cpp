// SPDX-License-Identifier: GPL-2.0-only
/* System calls that must end the repair before they take effect. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "victim.h"

static void park_while_on(void)
{
	park();
	check_sums();
	await(is_on());
}

static void *map_when_free(void *has_begun)
{
	while (mmap(control.arena, PAGE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
		store(*(bool *)has_begun, true);
	start_afresh();
	return NULL;
}

void unmap_page(void)
{
	bool has_begun = false;
	pthread_t thread = start_thread(map_when_free, &has_begun);

	await(load(has_begun));
	park_while_on();
	expect(!munmap(control.arena, PAGE));
	expect(!pthread_join(thread, NULL));
}

void discard_page(void)
{
	park_while_on();
	expect(!madvise(control.arena, PAGE, MADV_DONTNEED));
	start_afresh();
}

static void go_on_at(void *address)
{
	expect(address != MAP_FAILED);
	control.arena = (struct arena *)address;
	check_sums();
	resume();
}

void move_page(void)
{
	void *place = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	park_while_on();
	go_on_at(mremap(control.arena, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, place));
}

void grow_block(void)
{
	static size_t size = BLOCK_SIZE;
	ptrdiff_t offset = (char *)control.arena - (char *)control.block;

	park_while_on();
	size += BLOCK_SIZE;
	void *block = realloc(control.block, size);

	expect(block);
	control.block = block;
	go_on_at((char *)block + offset);
}

void trim_heap(void)
{
	void *end = sbrk(0);

	park_while_on();
	expect(!brk(control.arena) && !brk(end));
	start_afresh();
}

void load_library(void)
{
#ifndef IS_STATIC
	await(is_on());
	expect(dlopen("libresolv.so.2", RTLD_LAZY));
#endif
}

static struct {
	void *handle;
	char *code;
	size_t size;
	pthread_t unloader;
} plugin;

static int find_plugin_code(struct dl_phdr_info *file, size_t, void *)
{
	for (int i = 0; strstr(file->dlpi_name, "libgomp") && i < file->dlpi_phnum; i++) {
		if (file->dlpi_phdr[i].p_type == PT_LOAD && file->dlpi_phdr[i].p_flags & PF_X) {
			uintptr_t start = file->dlpi_addr + file->dlpi_phdr[i].p_vaddr;

			plugin.code =
				(char *)(start & -PAGE); /* NOLINT(performance-no-int-to-ptr) */
			plugin.size = file->dlpi_phdr[i].p_memsz;
		}
	}
	return 0;
}

static void *unload_when_patched(void *pristine)
{
	while (!memcmp(plugin.code, pristine, plugin.size))
		sched_yield();
	expect(!dlclose(plugin.handle));
	expect(mmap(plugin.code, plugin.size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == plugin.code);
	free(pristine);
	return NULL;
}

/* The library has system calls of its own, and so gets gates. */
void load_plugin(void)
{
#ifndef IS_STATIC
	plugin.handle = dlopen("libgomp.so.1", RTLD_LAZY);
#endif
	dl_iterate_phdr(find_plugin_code, NULL);
	expect(plugin.handle && plugin.code);
	plugin.unloader = start_thread(unload_when_patched,
				       memcpy(malloc(plugin.size), plugin.code, plugin.size));
}

void check_plugins_place(void)
{
	expect(!pthread_join(plugin.unloader, NULL));
	for (size_t i = 0; i < plugin.size; i++)
		expect(!plugin.code[i]);
}

/* /proc/self/task has a link for each thread. */
static nlink_t count_threads(void)
{
	struct stat tasks;

	expect(!stat("/proc/self/task", &tasks));
	return tasks.st_nlink;
}

void set_user(void)
{
	await(is_on());
	expect(!setuid(getuid()));
}

/* unshare() of a user namespace, for one, fails unless the agent has left the process by then. */
void unshare_nothing(void)
{
	nlink_t with_agent;

	await(is_on());
	with_agent = count_threads();
	expect(!unshare(0));
	expect(count_threads() < with_agent);
}

/* The priority is invalid, so that this takes no right and changes nothing. */
void ask_for_real_time(void)
{
	struct sched_param none = {};

	await(is_on());
	expect(sched_setscheduler(0, SCHED_FIFO, &none));
}

/* As a conservative collector or a leak checker does. */
void read_all_memory(void)
{
	unsigned long start, end;
	char rights[5], byte;
	FILE *maps;

	await(is_on());
	maps = fopen("/proc/self/maps", "re");
	while (fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &end, rights) == 3) {
		for (; !strcmp(rights, "rw-p") && start < end && end - start < BLOCK_SIZE;
		     start += PAGE) {
			/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
			struct iovec to = { &byte, 1 }, from = { (void *)start, 1 };

			process_vm_readv(getpid(), &to, 1, &from, 1, 0);
		}
	}
	fclose(maps);
}

/* It would kill the process for the agent's next switch. */
void filter_calls(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(rules) / sizeof(*rules), rules };

	expect(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	await(is_on());
	expect(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program));
}

static void *lock_and_leave(void *)
{
	expect(!pthread_mutex_lock(&control.arena->mutex));
	await(is_on());
	return NULL;
}

void abandon_mutex(void)
{
	pthread_mutex_t *mutex = &control.arena->mutex;
	pthread_mutexattr_t robust;

	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	expect(!pthread_mutex_init(mutex, &robust));
	expect(!pthread_join(start_thread(lock_and_leave, NULL), NULL));
	expect(pthread_mutex_trylock(mutex) == EOWNERDEAD);
	expect(!pthread_mutex_consistent(mutex) && !pthread_mutex_unlock(mutex));
}

/* Not through the C library, which would bring the page back by trying first. */
void inherit_priority(void)
{
	uint32_t *word = &control.arena->futex;

	await(is_on());
	expect(!syscall(SYS_futex, word, FUTEX_LOCK_PI_PRIVATE, 0, NULL));
	expect(*word == (uint32_t)gettid());
	expect(!syscall(SYS_futex, word, FUTEX_UNLOCK_PI_PRIVATE) && !*word);
}
