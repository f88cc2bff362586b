// SPDX-License-Identifier: GPL-2.0-only
/* Uses the allocator in awkward ways, and prints what a tracker must not change. */
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define THREADS 4
#define STACK_SIZE 65536
#define SLOTS 512

static void *volatile kept;

/* Deep enough to use up the library's room for call stacks. */
static __attribute__((noinline)) void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	kept = malloc(1 + depth % 100);
	free(kept);
}

/* Threads free each other's blocks. */
static void *churn(void *seed)
{
	static unsigned char *slots[SLOTS];

	for (int i = 0; i < 100000; i++) {
		size_t size = 1 + rand_r(seed) % (i % 64 ? 200 : 200000);
		unsigned char *block = i % 2 ? malloc(size) : calloc(1, size);

		if (!block)
			abort();
		*block = 42;
		block = __atomic_exchange_n(&slots[rand_r(seed) % SLOTS], block, __ATOMIC_ACQ_REL);
		if (block && *block != 42)
			abort();
		free(block);
	}
	return NULL;
}

/* As in coroutine libraries, nothing sensible is where the return address would be. */
static __attribute__((noinline)) void coroutine(void)
{
	*((volatile uintptr_t *)__builtin_dwarf_cfa() - 1) = 0xdead0000beef;
	kept = malloc(10);
	_exit(0);
}

static void start_coroutine(void)
{
	static char stack[STACK_SIZE];
	ucontext_t context;

	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&context, coroutine, 0);
	setcontext(&context);
}

static __attribute__((noinline)) void allocate_and_exit(void)
{
	kept = malloc(10);
	_exit(0);
}

/* This function's unwinding rules then lead into the guard page above the new stack. */
static void switch_stack(void)
{
	char *stack = mmap(NULL, 2 * STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (!mprotect(stack, STACK_SIZE, PROT_READ | PROT_WRITE))
		__asm__ volatile("mov %0, %%rsp; call *%1"
				 :
				 : "r"(stack + STACK_SIZE), "r"(allocate_and_exit));
}

static int status_of(void (*start)(void))
{
	int status;

	if (!fork()) {
		start();
		_exit(1);
	}
	wait(&status);
	return status;
}

int main(int argc, char **argv)
{
	unsigned int seeds[THREADS] = { 1, 2, 3, 4 };
	pthread_t threads[THREADS];
	char *text = strdup("kept"), *grown;

	for (int i = 0; i < THREADS; i++) {
		kept = malloc(8 + 24 * i);
		printf("block at %lu\n", (uintptr_t)kept % 4096);
	}
	grown = realloc(text, PTRDIFF_MAX - argc);
	if (grown)
		abort();
	printf("%s, after %s\n", text, strerror(errno));
	free(text);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, churn, &seeds[i]);
	printf("coroutine %d\n", status_of(start_coroutine));
	printf("switched stack %d\n", status_of(switch_stack));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	recurse(40000);
	return 0;
}
