/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * /dev/memwatch: per-CPU samples of programs' memory accesses.
 *
 * A client:
 *
 *	fd = open(MEMWATCH_DEVICE, O_RDWR | O_CLOEXEC);
 *	ioctl(fd, MEMWATCH_IOC_SETUP, &setup);
 *	for each CPU:
 *		ioctl(fd, MEMWATCH_IOC_ADD_EVENT, &event);	once for each role
 *		mmap(NULL, page_size + 2 * setup.ring_size, PROT_READ | PROT_WRITE,
 *		     MAP_SHARED, fd, cpu * page_size);
 *	ioctl(fd, MEMWATCH_IOC_ADD_TARGET, &target);
 *	ioctl(fd, MEMWATCH_IOC_START, 0);
 *	poll() with a timeout and read the rings, until done;
 *	ioctl(fd, MEMWATCH_IOC_STOP, 0);
 *	read the rings once more;
 *
 * Sessions
 *
 * Each open() makes an independent session. It needs CAP_SYS_ADMIN in the initial user namespace,
 * and fails with EBUSY beyond MEMWATCH_MAX_SESSIONS. The session belongs to the opening process
 * (strictly, to its descriptor table, like a POSIX record lock). It ends, and every counter is
 * released, when that process dies or closes any descriptor for it. Other processes that hold the
 * file get EPERM from ioctl() and mmap(), and cannot keep the session going. Mappings are not
 * inherited over fork(), and stay readable after the end until they are unmapped.
 *
 * All pids are those of the pid namespace of the opener. Tasks outside it are never recorded.
 *
 * Arguments
 *
 * Each argument starts with its own size. Zero it, then set size to its sizeof. Structures only
 * grow at the end, so a newer client works as long as the fields the module lacks are zero.
 * Errors common to all commands:
 *
 *	EINVAL	a field is out of range, a reserved one is not zero, or SETUP has not been done
 *	E2BIG	the argument has non-zero bytes that this module does not know
 *	ENOTTY	unknown command
 *	EPIPE	the session has ended
 */
#ifndef _UAPI_MEMWATCH_H
#define _UAPI_MEMWATCH_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define MEMWATCH_DEVICE "/dev/memwatch"
#define MEMWATCH_ABI_VERSION 1

#define MEMWATCH_MAX_SESSIONS 16
#define MEMWATCH_MIN_RING_SIZE (1U << 12)
#define MEMWATCH_MAX_RING_SIZE (1U << 24)
#define MEMWATCH_MIN_PEBS_PERIOD 16
#define MEMWATCH_MIN_IBS_PERIOD 256
#define MEMWATCH_MIN_TIMER_PERIOD 100000
#define MEMWATCH_MAX_PERIOD (1U << 30)
#define MEMWATCH_MAX_RATE 20000
#define MEMWATCH_MAX_CONFIG1 0xfff

#define MEMWATCH_IOC_MAGIC 0xbb

/*
 * struct memwatch_setup. Must come first, once.
 * EPROTO: the module does not speak this version. EBUSY: already done.
 */
#define MEMWATCH_IOC_SETUP _IO(MEMWATCH_IOC_MAGIC, 0)

/*
 * struct memwatch_event. Adds an event to one CPU, and the CPU's ring with its first event. It
 * starts at once if the session is running. An offline CPU is accepted: its events are created
 * each time it comes online, and MEMWATCH_IOC_GET_STATS tells how that went.
 * EEXIST: the CPU has an event in this role. ENODEV: no such CPU is possible. Errors from perf
 * are passed on, and leave the session as it was: EOPNOTSUPP without PEBS or before Haswell, ENOENT
 * for the wrong PMU, ENODATA where loads need the mem-loads-aux leader.
 */
#define MEMWATCH_IOC_ADD_EVENT _IO(MEMWATCH_IOC_MAGIC, 1)

/* struct memwatch_period. Takes effect at once. ENOENT: no such event. */
#define MEMWATCH_IOC_SET_PERIOD _IO(MEMWATCH_IOC_MAGIC, 2)

/*
 * struct memwatch_target. A task is recorded if any target covers it; at first none does. Targets
 * may change at any time. Removing a process leaves the children it has had meanwhile.
 * ESRCH: no such process, or it has exited. EBADF: not a cgroup v2 directory.
 * EBUSY: the session has a cgroup already. ENOENT: adding a cgroup that has been deleted, or
 * removing what is not a target.
 */
#define MEMWATCH_IOC_ADD_TARGET _IO(MEMWATCH_IOC_MAGIC, 3)
#define MEMWATCH_IOC_REMOVE_TARGET _IO(MEMWATCH_IOC_MAGIC, 4)

/*
 * The argument is 0. Both may be repeated, in any order. When STOP returns, no more samples
 * arrive and the rings report every loss: each keeps room for that last record. (If an earlier
 * STOP took the room and nothing has been read since, read the ring and STOP again.)
 */
#define MEMWATCH_IOC_START _IO(MEMWATCH_IOC_MAGIC, 5)
#define MEMWATCH_IOC_STOP _IO(MEMWATCH_IOC_MAGIC, 6)

/* struct memwatch_stats. ENOENT: no such event. */
#define MEMWATCH_IOC_GET_STATS _IO(MEMWATCH_IOC_MAGIC, 7)

/**
 * struct memwatch_setup - the session's parameters
 * @size: sizeof this structure
 * @version: MEMWATCH_ABI_VERSION
 * @ring_size: bytes of records for each CPU; a power of two
 * @wakeup_bytes: poll() gives POLLIN when some ring holds this much; 1 to @ring_size / 2
 * @reserved: zero
 *
 * poll() also gives POLLIN for any unread record while stopped, and POLLHUP after the end.
 */
struct memwatch_setup {
	__u32 size;
	__u32 version;
	__u32 ring_size;
	__u32 wakeup_bytes;
	__u64 reserved;
};

/* What an event is for. It is also the type of the event's records. */
enum memwatch_role {
	MEMWATCH_ROLE_LOADS, /* PEBS mem-loads */
	MEMWATCH_ROLE_STORES, /* PEBS mem-stores */
	MEMWATCH_ROLE_LOCAL_HITM, /* PEBS, loads that hit a modified line in this socket */
	MEMWATCH_ROLE_REMOTE_HITM, /* the same, in another socket */
	MEMWATCH_ROLE_IBS_OP, /* AMD ibs_op; only loads and stores are recorded */
	MEMWATCH_ROLE_TIMER, /* cpu-clock with user registers */
	MEMWATCH_NR_ROLES
};

/* For the timer: also record where it finds a task in the kernel. EPERM if the kernel is locked down. */
#define MEMWATCH_EVENT_KERNEL 0x1

/**
 * struct memwatch_event - one event on one CPU
 * @size: sizeof this structure
 * @cpu: the CPU
 * @role: enum memwatch_role
 * @pmu_type: the PMU's "type" in sysfs: PERF_TYPE_RAW or a dynamic type; 0 for the timer
 * @config: perf_event_attr.config; 0 for the timer
 * @config1: perf_event_attr.config1, that is, ldlat, up to MEMWATCH_MAX_CONFIG1; 0 except for loads
 * @period: mean events between samples, a multiple of 16 for IBS; nanoseconds for the timer
 * @rate: most samples a second on this CPU, 1 to MEMWATCH_MAX_RATE; 0 for the timer
 * @flags: MEMWATCH_EVENT_*
 * @reserved: zero
 *
 * Each period is drawn at random from within a quarter of the mean. The mean of a hardware event
 * rises above @period as far as is needed to keep to @rate, and falls back when it can. @rate
 * counts interrupts, so it includes the samples that no target covers.
 *
 * Each second the module looks for hardware events that have taken no sample since its last look.
 * It restarts one whose mean can fall, with a lower mean, and one that has counted past its period,
 * as after a PEBS collision on Haswell and Broadwell. No sample stands for what the event had
 * counted until then. An event that is merely rare keeps its count.
 */
struct memwatch_event {
	__u32 size;
	__u32 cpu;
	__u32 role;
	__u32 pmu_type;
	__u64 config;
	__u64 config1;
	__u32 period;
	__u32 rate;
	__u32 flags;
	__u32 reserved;
};

/* A new period and rate for an event. The fields are those of struct memwatch_event. */
struct memwatch_period {
	__u32 size;
	__u32 cpu;
	__u32 role;
	__u32 period;
	__u32 rate;
	__u32 reserved;
};

enum memwatch_target_kind {
	/* id is a pid: that process's threads, and the descendants it has from now on. */
	MEMWATCH_TARGET_PROCESS = 1,
	/*
	 * id is a descriptor of a cgroup v2 directory: that cgroup and those below it. Removal
	 * drops the session's cgroup, even a deleted one, for any id that is not negative.
	 */
	MEMWATCH_TARGET_CGROUP,
	/* id is 0. */
	MEMWATCH_TARGET_ALL,
};

struct memwatch_target {
	__u32 size;
	__u32 kind;
	__s32 id;
	__u32 reserved;
};

enum memwatch_state {
	MEMWATCH_STATE_STOPPED,
	MEMWATCH_STATE_RUNNING,
	MEMWATCH_STATE_OFFLINE, /* waits for its CPU */
	MEMWATCH_STATE_NO_COUNTER, /* others hold the counters; tried again each second */
	MEMWATCH_STATE_FAILED, /* could not be created when its CPU came online */
};

/**
 * struct memwatch_stats - totals of one event since it was added
 * @size: in: sizeof this structure; out: how much of it the module knows
 * @cpu: in
 * @role: in
 * @reserved: in: zero
 * @state: enum memwatch_state
 * @error: the positive errno behind MEMWATCH_STATE_FAILED, otherwise 0
 * @period: the present mean period
 * @interrupts: samples taken, before any filter
 * @produced: samples offered to the ring; once stopped, exactly those delivered plus @lost
 * @lost: samples that found the ring full
 * @throttles: times the kernel paused the event for exceeding perf_event_max_sample_rate
 * @no_counter: times the event lost or was refused a hardware counter; failed retries add nothing
 */
struct memwatch_stats {
	__u32 size;
	__u32 cpu;
	__u32 role;
	__u32 reserved;
	__u32 state;
	__u32 error;
	__u64 period;
	__u64 interrupts;
	__u64 produced;
	__u64 lost;
	__u64 throttles;
	__u64 no_counter;
};

/**
 * struct memwatch_control - the first page of a ring's mapping
 * @head: bytes ever written; set by the module
 * @reserved1: keeps the writer and the reader in different cache lines
 * @tail: bytes ever read; set by the client
 *
 * The records follow in the next page. They are mapped twice in a row, so one that wraps round
 * the end of the ring is still contiguous:
 *
 *	head = __atomic_load_n(&control->head, __ATOMIC_ACQUIRE);
 *	for (tail = control->tail; tail != head; tail += record->size) {
 *		record = (void *)control + page_size + (tail & (ring_size - 1));
 *		...
 *	}
 *	__atomic_store_n(&control->tail, tail, __ATOMIC_RELEASE);
 *
 * The module reads nothing here but @tail, and takes a senseless one to mean a full ring.
 * mmap() fails with ENOENT for a CPU without events, and EINVAL for the wrong length or flags.
 */
struct memwatch_control {
	__u64 head;
	__u64 reserved1[15];
	__u64 tail;
};

/*
 * Record types. Those below MEMWATCH_ROLE_TIMER are a struct memwatch_sample from the event in
 * that role. Skip unknown types, and ignore bytes beyond the structure you know.
 */
#define MEMWATCH_RECORD_TIMER MEMWATCH_ROLE_TIMER
#define MEMWATCH_RECORD_LOST 128
#define MEMWATCH_RECORD_KERNEL 129

/**
 * struct memwatch_record - how every record starts; records are aligned to 8 bytes
 * @type: a role or MEMWATCH_RECORD_*
 * @size: of the whole record in bytes, a multiple of 8
 * @specific: depends on @type
 * @time: CLOCK_MONOTONIC in nanoseconds, outside any time namespace. A sample that interrupts
 *	the writing of another can come before it, so a ring is only nearly in order.
 */
struct memwatch_record {
	__u8 type;
	__u8 size;
	__u8 specific[6];
	__u64 time;
};

/* The ring was full: count samples, of any role, were dropped since the last such record. */
struct memwatch_lost {
	__u8 type;
	__u8 size;
	__u8 reserved[6];
	__u64 time;
	__u64 count;
};

/* ax bx cx dx si di bp sp ip flags r8..r15: perf's order for sample_regs_user = 0xff03ff. */
#define MEMWATCH_NR_REGS 18
#define MEMWATCH_REG_IP 8

#define MEMWATCH_TIMER_64BIT 0x1 /* the task was running 64-bit code */

struct memwatch_timer_sample {
	__u8 type;
	__u8 size;
	__u16 flags;
	__u32 period; /* nanoseconds */
	__u64 time;
	__u32 pid;
	__u32 tid;
	__u64 regs[MEMWATCH_NR_REGS];
};

/* cx dx si di bp sp ip: those of the above from this one on. */
#define MEMWATCH_FIRST_USER_REG 2
#define MEMWATCH_NR_USER_REGS 7

/**
 * struct memwatch_kernel_sample - the timer has found a task in the kernel
 * @timer: with the kernel's registers; its type and size are of the whole, and its flags are of the task
 * @user_regs: as the task left them in user mode
 */
struct memwatch_kernel_sample {
	struct memwatch_timer_sample timer;
	__u64 user_regs[MEMWATCH_NR_USER_REGS];
};

/**
 * struct memwatch_sample - a PEBS or IBS sample; read it with the functions below
 * @type: the role
 * @size: sizeof this structure
 * @data_src_high: bits 32-47 of union perf_mem_data_src
 * @data_src_low: its bits 0-31
 * @time: as in struct memwatch_record
 * @code: bits 0-55 the instruction's address, 56-63 the period's mantissa
 * @data: bits 0-55 the data address, 56-63 the period's binary exponent
 * @task: bits 0-21 pid, 22-43 tid, 44-59 latency, 60-63 MEMWATCH_SAMPLE_* flags
 *
 * A field whose flag is clear reads as 0.
 */
struct memwatch_sample {
	__u8 type;
	__u8 size;
	__u16 data_src_high;
	__u32 data_src_low;
	__u64 time;
	__u64 code;
	__u64 data;
	__u64 task;
};

#define MEMWATCH_SAMPLE_HAS_ADDR 0x1
#define MEMWATCH_SAMPLE_HAS_LATENCY 0x2
#define MEMWATCH_SAMPLE_HAS_DATA_SRC 0x4
#define MEMWATCH_SAMPLE_EXACT_IP 0x8 /* the ip is that of the access, not a later one */

#define MEMWATCH_ADDR_BITS 56
#define MEMWATCH_ADDR_MASK ((1ULL << MEMWATCH_ADDR_BITS) - 1)
#define MEMWATCH_PID_MASK 0x3fffff
#define MEMWATCH_TID_SHIFT 22
#define MEMWATCH_LATENCY_SHIFT 44
#define MEMWATCH_MAX_LATENCY 0xffff
#define MEMWATCH_FLAGS_SHIFT 60

static inline __u32 memwatch_sample_flags(const struct memwatch_sample *sample)
{
	return sample->task >> MEMWATCH_FLAGS_SHIFT;
}

static inline __u32 memwatch_sample_pid(const struct memwatch_sample *sample)
{
	return sample->task & MEMWATCH_PID_MASK;
}

static inline __u32 memwatch_sample_tid(const struct memwatch_sample *sample)
{
	return (sample->task >> MEMWATCH_TID_SHIFT) & MEMWATCH_PID_MASK;
}

static inline __u64 memwatch_sample_ip(const struct memwatch_sample *sample)
{
	return sample->code & MEMWATCH_ADDR_MASK;
}

static inline __u64 memwatch_sample_addr(const struct memwatch_sample *sample)
{
	return sample->data & MEMWATCH_ADDR_MASK;
}

/* PERF_SAMPLE_WEIGHT, in cycles; longer ones read as MEMWATCH_MAX_LATENCY. */
static inline __u32 memwatch_sample_latency(const struct memwatch_sample *sample)
{
	return (sample->task >> MEMWATCH_LATENCY_SHIFT) & MEMWATCH_MAX_LATENCY;
}

/* The events this sample stands for: exact up to 256, and within 0.4% above. */
static inline __u64 memwatch_sample_period(const struct memwatch_sample *sample)
{
	return (sample->code >> MEMWATCH_ADDR_BITS) << ((sample->data >> MEMWATCH_ADDR_BITS) & 63);
}

/* The val of union perf_mem_data_src, with every field from mem_op to mem_hops unchanged. */
static inline __u64 memwatch_sample_data_src(const struct memwatch_sample *sample)
{
	return (__u64)sample->data_src_high << 32 | sample->data_src_low;
}

#endif /* _UAPI_MEMWATCH_H */
