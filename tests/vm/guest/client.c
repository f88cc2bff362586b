// SPDX-License-Identifier: GPL-2.0-only
/*
 * A client of /dev/memwatch that knows nothing but the uapi header. Each line of input is a
 * command with NAME=NUMBER arguments, and is answered by a line of JSON that has an "errno".
 * Arguments go to the module unchecked, so that tests can give it bad ones; absent ones are 0.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../../uapi/memwatch.h"

#define MAX_CPUS 8
#define PAGE 4096UL
#define FIELD(name) .name = number(#name, 0)

static struct memwatch_control *rings[MAX_CPUS];
static size_t ring_size;
static int device = -1;
static char line[512];

static __u64 number(const char *name, __u64 absent)
{
	char key[32];
	const char *found;

	snprintf(key, sizeof(key), " %s=", name);
	found = strstr(line, key);
	return found ? strtoull(found + strlen(key), NULL, 0) : absent;
}

static struct memwatch_control **ring(void)
{
	return &rings[number("cpu", 0) % MAX_CPUS];
}

static size_t mapping_size(void)
{
	return PAGE + 2 * ring_size;
}

/* "size" overrides the structure's own, and "excess" is the word that follows the structure. */
static int command(unsigned long request, void *argument, size_t size)
{
	static __u64 buffer[PAGE / sizeof(__u64)];
	int result;

	*(__u32 *)argument = number("size", size);
	memset(buffer, 0, sizeof(buffer));
	memcpy(buffer, argument, size);
	buffer[size / sizeof(__u64)] = number("excess", 0);
	result = ioctl(device, request, buffer);
	memcpy(argument, buffer, size);
	return result;
}

static int do_open(void)
{
	int fd = open(MEMWATCH_DEVICE, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		device = fd;
	return fd;
}

static int do_close(void)
{
	return close(device);
}

static int do_setuid(void)
{
	return setuid(number("uid", 0));
}

static int do_setup(void)
{
	struct memwatch_setup setup = {
		.version = number("version", MEMWATCH_ABI_VERSION),
		FIELD(ring_size),
		FIELD(wakeup_bytes),
		FIELD(reserved),
	};

	if (command(MEMWATCH_IOC_SETUP, &setup, sizeof(setup)))
		return -1;
	ring_size = setup.ring_size;
	return 0;
}

static int do_add_event(void)
{
	struct memwatch_event event = {
		FIELD(cpu),    FIELD(role), FIELD(pmu_type), FIELD(config),   FIELD(config1),
		FIELD(period), FIELD(rate), FIELD(flags),    FIELD(reserved),
	};

	return command(MEMWATCH_IOC_ADD_EVENT, &event, sizeof(event));
}

static int do_set_period(void)
{
	struct memwatch_period period = {
		FIELD(cpu), FIELD(role), FIELD(period), FIELD(rate), FIELD(reserved),
	};

	return command(MEMWATCH_IOC_SET_PERIOD, &period, sizeof(period));
}

static int change_target(unsigned long request)
{
	struct memwatch_target target = { FIELD(kind), FIELD(id), FIELD(reserved) };

	return command(request, &target, sizeof(target));
}

static int do_add_target(void)
{
	return change_target(MEMWATCH_IOC_ADD_TARGET);
}

static int do_remove_target(void)
{
	return change_target(MEMWATCH_IOC_REMOVE_TARGET);
}

static int do_open_cgroup(void)
{
	int fd = open("/sys/fs/cgroup/watched", O_RDONLY | O_DIRECTORY);

	printf("\"fd\": %d, ", fd);
	return fd;
}

static int do_start(void)
{
	return ioctl(device, MEMWATCH_IOC_START, number("argument", 0));
}

static int do_stop(void)
{
	return ioctl(device, MEMWATCH_IOC_STOP, number("argument", 0));
}

static int do_ioctl(void)
{
	return ioctl(device, _IO(MEMWATCH_IOC_MAGIC, number("nr", 0)), number("argument", 0));
}

static int do_stats(void)
{
	struct memwatch_stats stats = { FIELD(cpu), FIELD(role), FIELD(reserved) };

	if (command(MEMWATCH_IOC_GET_STATS, &stats, sizeof(stats)))
		return -1;
	printf("\"state\": %u, \"error\": %u, \"period\": %llu, \"interrupts\": %llu, ",
	       stats.state, stats.error, stats.period, stats.interrupts);
	printf("\"produced\": %llu, \"lost\": %llu, \"throttles\": %llu, \"no_counter\": %llu, ",
	       stats.produced, stats.lost, stats.throttles, stats.no_counter);
	return 0;
}

static int do_map(void)
{
	void *mapping =
		mmap(NULL, number("length", mapping_size()), PROT_READ | PROT_WRITE,
		     (int)number("flags", MAP_SHARED), device, (off_t)(number("cpu", 0) * PAGE));

	if (mapping == MAP_FAILED)
		return -1;
	*ring() = mapping;
	return 0;
}

static int do_poll(void)
{
	struct pollfd wanted = { .fd = device, .events = POLLIN };
	int result = poll(&wanted, 1, (int)number("timeout_ms", 0));

	printf("\"events\": %d, ", wanted.revents);
	return result;
}

/* [type, size, time, then count, or pid, tid, ip, period, flags, addr, latency, data_src] */
static void print_record(const struct memwatch_record *record)
{
	const struct memwatch_timer_sample *timer = (const void *)record;
	const struct memwatch_sample *sample = (const void *)record;
	const struct memwatch_lost *lost = (const void *)record;

	printf("[%u,%u,%llu", record->type, record->size, record->time);
	if (record->type == MEMWATCH_RECORD_LOST)
		printf(",%llu", lost->count);
	else if (record->type == MEMWATCH_RECORD_TIMER || record->type == MEMWATCH_RECORD_KERNEL)
		printf(",%u,%u,%llu,%u,%u", timer->pid, timer->tid, timer->regs[MEMWATCH_REG_IP],
		       timer->period, timer->flags);
	else if (record->type < MEMWATCH_ROLE_TIMER)
		printf(",%u,%u,%llu,%llu,%u,%llu,%u,%llu", memwatch_sample_pid(sample),
		       memwatch_sample_tid(sample), memwatch_sample_ip(sample),
		       memwatch_sample_period(sample), memwatch_sample_flags(sample),
		       memwatch_sample_addr(sample), memwatch_sample_latency(sample),
		       memwatch_sample_data_src(sample));
	putchar(']');
}

static int do_read(void)
{
	struct memwatch_control *control = *ring();
	__u64 head = __atomic_load_n(&control->head, __ATOMIC_ACQUIRE);
	__u64 tail = control->tail, limit = number("limit", -1);

	printf("\"records\": [");
	for (__u64 count = 0; tail != head && count < limit; count++) {
		const struct memwatch_record *record =
			(const void *)((char *)control + PAGE + (tail & (ring_size - 1)));

		if (!record->size || record->size % 8 || record->size > head - tail)
			errx(1, "a record of %u bytes at %llu of %llu", record->size, tail, head);
		fputs(count ? "," : "", stdout);
		print_record(record);
		tail += record->size;
	}
	printf("], ");
	__atomic_store_n(&control->tail, tail, __ATOMIC_RELEASE);
	return 0;
}

/* Overwrites the whole mapping with noise, and then sets the tail. */
static int do_scribble(void)
{
	__u64 *words = (__u64 *)*ring();

	for (size_t i = 0; i < mapping_size() / sizeof(*words); i++)
		words[i] = (__u64)random() << 33 ^ random();
	(*ring())->tail = number("tail", (*ring())->tail);
	return 0;
}

/* Leaves a child that holds the file, and gives the result of the child's ioctl. */
static int do_fork(void)
{
	int ends[2], error = 0;
	pid_t child;

	if (pipe(ends))
		return -1;
	child = fork();
	if (child < 0)
		return -1;
	if (!child) {
		error = ioctl(device, MEMWATCH_IOC_STOP, 0) ? errno : 0;
		if (write(ends[1], &error, sizeof(error)) > 0)
			pause();
		_exit(1);
	}
	if (read(ends[0], &error, sizeof(error)) < 0)
		return -1;
	printf("\"child\": %d, \"child_errno\": %d, ", child, error);
	return 0;
}

static const struct {
	const char *name;
	int (*run)(void);
} commands[] = {
	{ "open", do_open },
	{ "close", do_close },
	{ "setuid", do_setuid },
	{ "setup", do_setup },
	{ "add_event", do_add_event },
	{ "set_period", do_set_period },
	{ "add_target", do_add_target },
	{ "remove_target", do_remove_target },
	{ "open_cgroup", do_open_cgroup },
	{ "start", do_start },
	{ "stop", do_stop },
	{ "ioctl", do_ioctl },
	{ "stats", do_stats },
	{ "map", do_map },
	{ "poll", do_poll },
	{ "read", do_read },
	{ "scribble", do_scribble },
	{ "fork", do_fork },
	{},
};

static int dispatch(void)
{
	size_t length = strcspn(line, "\n ");

	for (size_t i = 0; commands[i].name; i++) {
		if (strlen(commands[i].name) == length && !strncmp(line, commands[i].name, length))
			return commands[i].run();
	}
	errx(2, "unknown command: %s", line);
}

int main(void)
{
	/* Output in the middle of a command would change errno. */
	static char output[1 << 20];

	setvbuf(stdout, output, _IOFBF, sizeof(output));
	while (fgets(line, sizeof(line), stdin)) {
		putchar('{');
		printf("\"errno\": %d}\n", dispatch() < 0 ? errno : 0);
		fflush(stdout);
	}
	return 0;
}
