// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two threads add to neighbouring counters until the process is killed. Also built as plugin.so.
 *
 * An emulated CPU does not stall, so the timer lands on all instructions alike. The loop is
 * therefore nearly all accesses, and it never reads the clock, which is slow in a guest.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>

static struct {
	unsigned long sent;
	unsigned long received;
} __attribute__((aligned(64))) traffic;

/* Not atomic, because QEMU 7.2 lets a locked instruction pass a breakpoint. */
#define COUNT(counter) ({ __asm__ volatile("incq %0" : "+m"(counter)); })

static void pin(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "CPU %d", cpu);
}

static __attribute__((noinline)) void *count_sent(void *unused)
{
	pin(0);
	for (;;)
		COUNT(traffic.sent);
	return NULL;
}

static __attribute__((noinline)) void *count_received(void *unused)
{
	pin(1);
	for (;;)
		COUNT(traffic.received);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, count_received, NULL))
		errx(1, "cannot create a thread");
	count_sent(NULL);
}
