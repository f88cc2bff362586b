// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: player [-r|-l|-c] ROUNDS CPU [CPU]
 *
 * Plays a script to the emulated PMU, with a thread on each CPU, and prints what it played as
 * JSON. The threads share one line falsely, and make every access that they report.
 *
 * -r  They only read the line, and other cores forward it clean.
 * -l  They only add to it atomically.
 * -c  Their cores share no L3.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../pmu/step.h"

#define MAX_THREADS 2
#define LINE_ALIGNED __attribute__((aligned(64)))
/* Keeps the threads close in time, however the host schedules the virtual CPUs. */
#define ROUNDS_PER_MEETING 4
#define ROUNDS_PER_REMOTE_LOAD 4

struct thread {
	pthread_t handle;
	int index;
	int cpu;
	pid_t tid;
	uint64_t load_ip;
	unsigned long played[NR_STEP_KINDS];

	uint32_t own LINE_ALIGNED;
};

static const uint32_t latencies[NR_STEP_KINDS] = {
	[STEP_LOAD_L3] = 70,
	[STEP_LOAD_LOCAL_HITM] = 250,
	[STEP_LOAD_REMOTE_HITM] = 400,
	[STEP_LOAD_LOCKED_HITM] = 250,
	[STEP_LOAD_CLUSTER_HITM] = 400,
	[STEP_LOAD_LOCAL_FORWARD] = 250,
	[STEP_LOAD_REMOTE_FORWARD] = 400,
	[STEP_STORE] = 12,
	[STEP_KERNEL_LOAD] = 90,
};

/* Four bytes apart: a reader that assumed 8-byte accesses would see true sharing. */
static struct {
	uint32_t counts[MAX_THREADS];
} LINE_ALIGNED hot;

static pthread_barrier_t meeting;
static long rounds;
static int variant;
static int device;

/* These return the address of the instruction that made the access. */
static __attribute__((noinline)) uint64_t load(const uint32_t *from)
{
	uint64_t ip;

	__asm__ volatile("1: movl %1, %k0; lea 1b(%%rip), %0" : "=r"(ip) : "m"(*from));
	return ip;
}

static __attribute__((noinline)) uint64_t store(uint32_t *to)
{
	uint64_t ip;

	__asm__ volatile("1: movl $1, %1; lea 1b(%%rip), %0" : "=r"(ip), "=m"(*to));
	return ip;
}

static __attribute__((noinline)) uint64_t add(uint32_t *to)
{
	uint64_t ip;

	__asm__ volatile("1: lock addl $1, %1; lea 1b(%%rip), %0" : "=r"(ip), "+m"(*to));
	return ip;
}

static void play(struct thread *thread, enum step_kind kind, uint64_t ip, const void *addr)
{
	struct step step = { kind, latencies[kind], ip, (uintptr_t)addr };

	if (write(device, &step, sizeof(step)) < 0)
		err(1, STEP_DEVICE);
	thread->played[kind]++;
}

static void share(struct thread *thread, uint32_t *count, long round)
{
	if (variant == 'l') {
		play(thread, STEP_LOAD_LOCKED_HITM, add(count), count);
		play(thread, STEP_STORE, add(count), count);
	} else if (variant == 'r') {
		play(thread, STEP_LOAD_LOCAL_FORWARD, load(count), count);
		if (round % ROUNDS_PER_REMOTE_LOAD == 0)
			play(thread, STEP_LOAD_REMOTE_FORWARD, load(count), count);
	} else {
		play(thread, STEP_LOAD_LOCAL_HITM, load(count), count);
		play(thread, STEP_STORE, store(count), count);
		if (round % ROUNDS_PER_REMOTE_LOAD == 0)
			play(thread,
			     variant == 'c' ? STEP_LOAD_CLUSTER_HITM : STEP_LOAD_REMOTE_HITM,
			     load(count), count);
	}
}

static void *perform(void *argument)
{
	struct thread *thread = argument;
	uint32_t *count = &hot.counts[thread->index];
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(thread->cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "CPU %d", thread->cpu);
	thread->tid = gettid();
	thread->load_ip = load(&thread->own);

	for (long round = 0; round < rounds; round++) {
		if (round % ROUNDS_PER_MEETING == 0)
			pthread_barrier_wait(&meeting);
		share(thread, count, round);
		play(thread, STEP_LOAD_L3, load(&thread->own), &thread->own);
		play(thread, STEP_ARITHMETIC, (uintptr_t)perform, NULL);
		play(thread, STEP_KERNEL_LOAD, 0, NULL);
	}
	return NULL;
}

static void print_thread(const struct thread *thread)
{
	printf("{\"tid\": %d, \"cpu\": %d, \"load_ip\": %lu, \"l3\": %lu, \"local_hitm\": %lu, ",
	       thread->tid, thread->cpu, thread->load_ip, thread->played[STEP_LOAD_L3],
	       thread->played[STEP_LOAD_LOCAL_HITM]);
	printf("\"locked_hitm\": %lu, \"cluster_hitm\": %lu, ",
	       thread->played[STEP_LOAD_LOCKED_HITM], thread->played[STEP_LOAD_CLUSTER_HITM]);
	printf("\"local_forward\": %lu, \"remote_forward\": %lu, ",
	       thread->played[STEP_LOAD_LOCAL_FORWARD], thread->played[STEP_LOAD_REMOTE_FORWARD]);
	printf("\"remote_hitm\": %lu, \"stores\": %lu, \"arithmetic\": %lu, \"kernel\": %lu}",
	       thread->played[STEP_LOAD_REMOTE_HITM], thread->played[STEP_STORE],
	       thread->played[STEP_ARITHMETIC], thread->played[STEP_KERNEL_LOAD]);
}

int main(int argc, char **argv)
{
	static struct thread threads[MAX_THREADS];
	int count;

	variant = getopt(argc, argv, "rlc");
	count = argc - optind - 1;
	if (variant == '?' || count < 1 || count > MAX_THREADS)
		errx(2, "usage: player [-r|-l|-c] ROUNDS CPU [CPU]");
	rounds = strtol(argv[optind], NULL, 10);
	device = open(STEP_DEVICE, O_WRONLY);
	if (device < 0)
		err(1, STEP_DEVICE);

	pthread_barrier_init(&meeting, NULL, count);
	for (int i = 0; i < count; i++) {
		threads[i].index = i;
		threads[i].cpu = (int)strtol(argv[optind + 1 + i], NULL, 10);
		if (pthread_create(&threads[i].handle, NULL, perform, &threads[i]))
			errx(1, "cannot create a thread");
	}
	for (int i = 0; i < count; i++)
		pthread_join(threads[i].handle, NULL);

	printf("{\"pid\": %d, \"line\": %lu, \"threads\": [", getpid(), (uintptr_t)&hot);
	for (int i = 0; i < count; i++) {
		fputs(i ? ", " : "", stdout);
		print_thread(&threads[i]);
	}
	puts("]}");
	return 0;
}
