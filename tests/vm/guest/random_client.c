// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: random_client SEED SESSIONS
 *
 * Two threads make random calls on each session of /dev/memwatch, and play steps to the emulated
 * Skylake. Most arguments are right, or nearly so, so that the calls get past validation. It fails on
 * an errno that uapi/memwatch.h does not name, and on a ring that disagrees with its totals. Prints
 * how often each ioctl was accepted and refused, as JSON. The seed fixes the calls, not their order.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../uapi/memwatch.h"
#include "../pmu/step.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define PICK(...)                                        \
	({                                               \
		const __u64 choices[] = { __VA_ARGS__ }; \
		choices[below(ARRAY_SIZE(choices))];     \
	})

#define PAGE 4096UL
#define GUEST_CPUS 2
#define CALLS_PER_THREAD 100
#define NR_COMMANDS (_IOC_NR(MEMWATCH_IOC_GET_STATS) + 1)
#define PMU_TYPE_RAW 4
/* An emulated CPU would never get out of a faster timer's interrupts. */
#define LEAST_TIMER_PERIOD 5000000

union argument {
	struct memwatch_setup setup;
	struct memwatch_event event;
	struct memwatch_period period;
	struct memwatch_target target;
	struct memwatch_stats stats;
	__u32 words[32];
};

static __thread unsigned short state[3];
static unsigned long accepted[NR_COMMANDS], refused[NR_COMMANDS], nr_records;
static int device, steps, cgroup;
static __u32 ring_size;
static bool may_scribble, may_end;

static __u32 below(__u32 limit)
{
	return nrand48(state) % limit;
}

static void seed_thread(__u64 seed)
{
	seed *= 0x9e3779b97f4a7c15;
	memcpy(state, (char *)&seed + sizeof(seed) - sizeof(state), sizeof(state));
}

static void expect_named_error(const char *call)
{
	static const int named[] = { EINVAL, E2BIG,  ENOTTY, EPIPE, EFAULT, EPROTO,
				     EBUSY,  EEXIST, ENODEV, ESRCH, EBADF,  ENOENT };

	for (size_t i = 0; i < ARRAY_SIZE(named); i++) {
		if (errno == named[i])
			return;
	}
	err(1, "%s", call);
}

static struct memwatch_event right_event(void)
{
	static const __u64 configs[] = { 0x01cd, 0x82d0, 0x04d2, 0x04d3, 0x82d0 };
	struct memwatch_event event = { sizeof(event), below(GUEST_CPUS),
					below(MEMWATCH_NR_ROLES) };

	event.period = PICK(MEMWATCH_MIN_IBS_PERIOD, 1 << 23, MEMWATCH_MAX_PERIOD);
	if (event.role == MEMWATCH_ROLE_TIMER) {
		event.period = PICK(LEAST_TIMER_PERIOD, MEMWATCH_MAX_PERIOD);
		return event;
	}
	event.pmu_type = PMU_TYPE_RAW;
	event.config = configs[event.role];
	event.config1 = event.role == MEMWATCH_ROLE_LOADS ? 30 : 0;
	event.rate = PICK(1, 100, MEMWATCH_MAX_RATE);
	return event;
}

static void fill_in(union argument *arg, unsigned int command)
{
	struct memwatch_event event = right_event();
	__u32 kind = PICK(MEMWATCH_TARGET_PROCESS, MEMWATCH_TARGET_CGROUP, MEMWATCH_TARGET_ALL);
	__s32 id = kind == MEMWATCH_TARGET_PROCESS ? getpid() : cgroup;

	switch (command) {
	case MEMWATCH_IOC_SETUP:
		arg->setup = (struct memwatch_setup){ sizeof(arg->setup), MEMWATCH_ABI_VERSION,
						      PICK(PAGE, 4 * PAGE), PICK(1, PAGE / 2) };
		break;
	case MEMWATCH_IOC_ADD_EVENT:
		arg->event = event;
		break;
	case MEMWATCH_IOC_SET_PERIOD:
		arg->period = (struct memwatch_period){ sizeof(arg->period), event.cpu, event.role,
							event.period, event.rate };
		break;
	case MEMWATCH_IOC_GET_STATS:
		arg->stats = (struct memwatch_stats){ sizeof(arg->stats), event.cpu, event.role };
		break;
	default:
		arg->target = (struct memwatch_target){ sizeof(arg->target), kind,
							kind == MEMWATCH_TARGET_ALL ? 0 : id };
	}
}

static void slow_down(__u32 role, __u32 *period)
{
	if (role == MEMWATCH_ROLE_TIMER && *period >= MEMWATCH_MIN_TIMER_PERIOD &&
	    *period < LEAST_TIMER_PERIOD)
		*period = LEAST_TIMER_PERIOD;
}

static void spoil(union argument *arg, unsigned int command)
{
	/* The last is the word after the structure. */
	__u32 *word = &arg->words[below(arg->words[0] / sizeof(*word) + 1)];

	*word = PICK(0, -1U, 1U << below(32), below(16), jrand48(state), *word + 1, *word - 1,
		     *word + 8);
	if (command == MEMWATCH_IOC_ADD_EVENT)
		slow_down(arg->event.role, &arg->event.period);
	if (command == MEMWATCH_IOC_SET_PERIOD)
		slow_down(arg->period.role, &arg->period.period);
}

/* @edge is where the thread's page ends, with nothing after it. */
static void call_ioctl(char *edge)
{
	unsigned int number = below(50) ? below(NR_COMMANDS) : below(256);
	unsigned int command = _IO(MEMWATCH_IOC_MAGIC, number);
	union argument *arg = (void *)(edge - PAGE);
	void *address = arg;
	bool failed;

	memset(arg, 0, sizeof(*arg));
	fill_in(arg, command);
	if (!below(4))
		spoil(arg, command);
	if (command == MEMWATCH_IOC_START || command == MEMWATCH_IOC_STOP)
		address = below(8) ? NULL : arg;
	else if (!below(16))
		address = below(4) ? memcpy(edge - 8, arg, 8) : NULL;

	failed = ioctl(device, command, address);
	if (failed)
		expect_named_error("ioctl");
	else if (number >= NR_COMMANDS)
		errx(1, "command %u was accepted", number);
	else if (command == MEMWATCH_IOC_SETUP)
		__atomic_store_n(&ring_size, arg->setup.ring_size, __ATOMIC_RELAXED);
	if (number < NR_COMMANDS)
		__atomic_add_fetch(failed ? &refused[number] : &accepted[number], 1,
				   __ATOMIC_RELAXED);
}

static size_t mapping_size(void)
{
	return PAGE + 2 * (size_t)__atomic_load_n(&ring_size, __ATOMIC_RELAXED);
}

static void map_ring(void)
{
	size_t size = below(8) ? mapping_size() : PAGE * (1 + below(16));
	struct memwatch_control *control =
		mmap(NULL, size, PROT_READ | PROT_WRITE, below(8) ? MAP_SHARED : MAP_PRIVATE,
		     device, (off_t)(below(GUEST_CPUS + 1) * PAGE));

	if (control == MAP_FAILED) {
		expect_named_error("mmap");
		return;
	}
	if (may_scribble) {
		control->tail = PICK(control->head, control->head + 1, jrand48(state), 1ULL << 63);
		control->head = jrand48(state);
	}
	munmap(control, size);
}

static void play_steps(void)
{
	for (unsigned int left = below(16); left; left--) {
		struct step step = { below(NR_STEP_KINDS), PICK(0, 100, -1U), (__u64)play_steps,
				     PICK(0, (__u64)&step, -1ULL) };

		if (write(steps, &step, sizeof(step)) < 0)
			err(1, STEP_DEVICE);
	}
}

static void read_table(void)
{
	int table = open("/proc/memwatch", O_RDONLY);
	char text[PAGE];

	if (read(table, text, sizeof(text)) <= 0)
		err(1, "/proc/memwatch");
	close(table);
}

static void have_child(void)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(!ioctl(device, MEMWATCH_IOC_STOP, 0) || errno != EPERM);
	if (waitpid(child, &status, 0) < 0 || status)
		errx(1, "a child was not refused");
}

static void *make_calls(void *seed)
{
	char *page =
		mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED || mprotect(page + PAGE, PAGE, PROT_NONE))
		err(1, "mmap");
	seed_thread(*(__u64 *)seed);
	for (int i = 0; i < CALLS_PER_THREAD; i++) {
		unsigned int lot = below(200);

		if (lot < 155)
			call_ioctl(page + PAGE);
		else if (lot < 175)
			play_steps();
		else if (lot < 187)
			map_ring();
		else if (lot < 195)
			poll(&(struct pollfd){ device, POLLIN }, 1, 0);
		else if (lot < 197)
			read_table();
		else if (lot < 198)
			have_child();
		else if (may_end)
			close(dup(device));
	}
	munmap(page, 2 * PAGE);
	return NULL;
}

static __u64 count_delivered(__u32 cpu)
{
	__u64 delivered = 0;

	for (__u32 role = 0; role < MEMWATCH_NR_ROLES; role++) {
		struct memwatch_stats stats = { sizeof(stats), cpu, role };

		if (ioctl(device, MEMWATCH_IOC_GET_STATS, &stats))
			continue;
		if (stats.lost > stats.produced || stats.produced > stats.interrupts)
			errx(1, "lost %llu of %llu of %llu", stats.lost, stats.produced,
			     stats.interrupts);
		delivered += stats.produced - stats.lost;
	}
	return delivered;
}

/* Nothing has been read, so the ring holds every record from its start. */
static void check_ring(__u32 cpu)
{
	const struct memwatch_control *control =
		mmap(NULL, mapping_size(), PROT_READ, MAP_SHARED, device, (off_t)(cpu * PAGE));
	__u64 found = 0;

	for (__u64 at = 0; control != MAP_FAILED && at != control->head;) {
		const struct memwatch_record *record = (const void *)((char *)control + PAGE + at);

		if (!record->size || record->size % 8 || at + record->size > control->head)
			errx(1, "a record of %u bytes at %llu", record->size, at);
		found += record->type != MEMWATCH_RECORD_LOST;
		at += record->size;
	}
	if (found != count_delivered(cpu))
		errx(1, "%llu records on CPU %u, not %llu", found, cpu, count_delivered(cpu));
	nr_records += found;
	if (control != MAP_FAILED)
		munmap((void *)control, mapping_size());
}

static int must_open(const char *path, int flags)
{
	int fd = open(path, flags);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static void try_session(__u64 seed)
{
	__u64 seeds[] = { 3 * seed + 1, 3 * seed + 2 };
	pthread_t other;

	seed_thread(3 * seed);
	may_scribble = !below(4);
	may_end = !below(4);
	ring_size = 0;
	device = must_open(MEMWATCH_DEVICE, O_RDWR);
	if (pthread_create(&other, NULL, make_calls, &seeds[0]))
		errx(1, "cannot create a thread");
	make_calls(&seeds[1]);
	pthread_join(other, NULL);

	if (!may_scribble && !ioctl(device, MEMWATCH_IOC_STOP, 0)) {
		for (__u32 cpu = 0; cpu < GUEST_CPUS; cpu++)
			check_ring(cpu);
	}
	close(device);
}

static void print_counts(const char *name, const unsigned long *counts)
{
	printf("\"%s\": [", name);
	for (unsigned int i = 0; i < NR_COMMANDS; i++)
		printf("%s%lu", i ? ", " : "", counts[i]);
	printf("], ");
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: random_client SEED SESSIONS");
	steps = must_open(STEP_DEVICE, O_WRONLY);
	cgroup = must_open("/sys/fs/cgroup", O_RDONLY | O_DIRECTORY);
	for (__u64 i = 0; i < strtoull(argv[2], NULL, 10); i++)
		try_session((strtoull(argv[1], NULL, 10) << 24) + i);

	putchar('{');
	print_counts("accepted", accepted);
	print_counts("refused", refused);
	printf("\"records\": %lu}\n", nr_records);
	return 0;
}
