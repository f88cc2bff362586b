// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: sweeper [heap | LOCAL_LATENCY [REMOTE_LATENCY]]
 *
 * For a guest whose CPUs 0 and 1 are on two nodes. It stops once its arrays are placed, and after
 * SIGCONT reads them until it is killed. Given latencies, it plays its loads to the emulated PMU;
 * without, it leaves them to the timer, in the way of neighbours.c. With `heap` it has only
 * one array, from malloc(), that one thread touches first.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../pmu/step.h"

#define SIZE (16 << 20)
#define HALF (SIZE / 2)
#define LINE 64
/* Lines for one turn: few enough to give every array its share of a short run. */
#define STRETCH 8192
#define PLAYED_STRIDE (1021 * LINE)
#define PAUSE_US 2000
/* No huge page may straddle two halves. */
#define ARRAY(name) static char name[SIZE] __attribute__((aligned(2 << 20)))

ARRAY(touched_by_one);
ARRAY(touched_by_both);
ARRAY(far_away);
static char *block;

/* The name in the assembly keeps the compiler from merging them. */
#define SWEEP(name)                                                                              \
	static __attribute__((noinline)) void name(const char *from)                             \
	{                                                                                        \
		__asm__ volatile("jmp 1f; .balign 4096; .skip 4096 - (2f - 1f), 0x90;"           \
				 "1: mov (%0), %%rdx; 2: add %2, %0; cmp %1, %0; jb 1b # " #name \
				 : "+r"(from)                                                    \
				 : "r"(from + STRETCH * LINE), "i"(LINE)                         \
				 : "rdx", "memory");                                             \
	}

SWEEP(sweep_one)
SWEEP(sweep_both)
SWEEP(sweep_far)

static void pin(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "CPU %d", cpu);
}

static void sweep_forever(int cpu)
{
	pin(cpu);
	for (size_t at = 0;; at += STRETCH * LINE) {
		sweep_one((block ?: touched_by_one) + cpu * HALF + at % HALF);
		if (block)
			continue;
		sweep_both(touched_by_both + cpu * HALF + at % HALF);
		if (!cpu)
			sweep_far(far_away + at % SIZE);
	}
}

static void *second_thread(void *unused)
{
	sweep_forever(1);
	return NULL;
}

static __attribute__((noinline)) void play_load(int device, enum step_kind kind, uint32_t latency,
						const char *from)
{
	struct step step = { kind, latency, 0, (uintptr_t)from };

	__asm__ volatile("1: movb %1, %b0; lea 1b(%%rip), %0" : "=r"(step.ip) : "m"(*from));
	if (write(device, &step, sizeof(step)) < 0)
		err(1, STEP_DEVICE);
}

static void play_forever(uint32_t local_latency, uint32_t remote_latency)
{
	int device = open(STEP_DEVICE, O_WRONLY);

	if (device < 0)
		err(1, STEP_DEVICE);
	for (size_t at = 0;; at = (at + PLAYED_STRIDE) % SIZE) {
		play_load(device, STEP_LOAD_LOCAL_DRAM, local_latency, touched_by_one + at);
		if (remote_latency)
			play_load(device, STEP_LOAD_REMOTE_DRAM, remote_latency, far_away + at);
		usleep(PAUSE_US);
	}
}

static void place_arrays(void)
{
	pin(1);
	memset(touched_by_both + HALF, 1, HALF);
	memset(far_away, 1, SIZE);
	pin(0);
	memset(touched_by_both, 1, HALF);
	memset(touched_by_one, 1, SIZE);
}

static void place_block(void)
{
	/* So few huge pages could not be interleaved evenly. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	pin(0);
	block = malloc(SIZE);
	if (!block)
		err(1, "malloc");
	memset(block, 1, SIZE);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc > 1 && !strcmp(argv[1], "heap"))
		place_block();
	else
		place_arrays();
	raise(SIGSTOP);

	if (argc > 1 && !block)
		play_forever(strtoul(argv[1], NULL, 10), argc > 2 ? strtoul(argv[2], NULL, 10) : 0);
	if (pthread_create(&thread, NULL, second_thread, NULL))
		errx(1, "cannot create a thread");
	sweep_forever(0);
}
