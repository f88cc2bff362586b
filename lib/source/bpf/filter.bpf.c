// SPDX-License-Identifier: GPL-2.0-only
/*
 * Decides in the kernel whose samples, births, execs and exits reach memwatch, and for which of its
 * recipients. Of any other task, nothing leaves the kernel but the CPU's total of busy time.
 */
#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <linux/errno.h>
#include <linux/perf_event.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "source/bpf/events.h"
#include "source/bpf/kernel.h"

#include "source/bpf/code.bpf.h"

#define MAX_MEMBERS 32768
#define MAX_CGROUPS 4096
#define MAX_CGROUP_DEPTH 64
/* Between two reports that a target is on a CPU. */
#define QUIET_NS 20000000

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares its argument. */
#define for_each_word(i) for (int i = 0; i < MW_AUDIENCE_WORDS; i++)

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mw_bpf_settings);
} settings SEC(".maps");

/* By process id. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_MEMBERS);
	__type(key, __u32);
	__type(value, struct mw_bpf_member);
} members SEC(".maps");

/* By the cgroup's id. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_CGROUPS);
	__type(key, __u64);
	__type(value, struct mw_audience);
} cgroups SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mw_bpf_cpu);
} cpus SEC(".maps");

/* The loader gives it an entry for each CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} rings SEC(".maps");

/* The current task's process. @member is NULL if it is in nobody's tree. */
struct subject {
	struct mw_bpf_settings *settings;
	struct task_struct *task;
	struct mw_bpf_member *member;
	__u32 pid;
};

static __always_inline void *only_entry(void *map)
{
	return bpf_map_lookup_elem(map, &(__u32){ 0 });
}

static __always_inline int is_empty(const struct mw_audience *audience)
{
	__u64 any = 0;

	for_each_word(i)
		any |= audience->words[i];
	return !any;
}

static __always_inline struct upid *upid_at(struct pid *pid, __u64 level)
{
	return (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	       level * bpf_core_type_size(struct upid);
}

/* The thread's id as memwatch sees it, or 0 if it is outside memwatch's pid namespace. */
static __always_inline __u32 id_of(const struct mw_bpf_settings *all, struct task_struct *thread)
{
	struct pid *pid = BPF_CORE_READ(thread, thread_pid);
	struct upid *upid = upid_at(pid, all->pid_level);

	if (BPF_CORE_READ(pid, level) < all->pid_level ||
	    (__u64)BPF_CORE_READ(upid, ns) != all->pid_namespace)
		return 0;
	return BPF_CORE_READ(upid, nr);
}

static long add_cgroup_at(__u32 level, struct mw_audience *audience)
{
	__u64 id = bpf_get_current_ancestor_cgroup_id((int)level);
	const struct mw_audience *found = bpf_map_lookup_elem(&cgroups, &id);

	if (found)
		for_each_word(i)
			audience->words[i] |= found->words[i];
	return !id;
}

/* Fills in who wants to hear of the current task. Returns 0 if it is no process that memwatch can see. */
static __always_inline int identify(struct subject *subject, struct mw_audience *audience)
{
	struct mw_bpf_settings *all = only_entry(&settings);
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid;

	if (!all)
		return 0;
	pid = all->pid_level ? id_of(all, task->group_leader) : task->tgid;
	if (!pid)
		return 0;
	*subject = (struct subject){ all, task, bpf_map_lookup_elem(&members, &pid), pid };
	*audience = all->everything;
	if (all->nr_cgroups)
		bpf_loop(MAX_CGROUP_DEPTH, add_cgroup_at, audience, 0);
	if (subject->member)
		for_each_word(i)
			audience->words[i] |=
				subject->member->audience.words[i] & all->active.words[i];
	return 1;
}

/* Leaves out those who scan, and have no use for the event. */
static __always_inline void only_trees(const struct subject *subject, struct mw_audience *audience)
{
	for_each_word(i)
		audience->words[i] = subject->member ? subject->member->audience.words[i] &
							       subject->settings->active.words[i] :
						       0;
}

static __always_inline void send(void *context, struct mw_bpf_event *event, __u64 size)
{
	struct mw_bpf_cpu *cpu;
	long err;

	if (is_empty(&event->audience))
		return;
	err = bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, event, size);
	cpu = err ? only_entry(&cpus) : NULL;
	if (!cpu)
		return;
	cpu->nr_lost++;
	cpu->nr_ringless += err != -ENOSPC;
}

static __always_inline __u32 digest_of(const struct task_struct *task)
{
	const __u64 odd = 0x9e3779b97f4a7c15;
	const struct mm_struct *mm = task->mm;
	__u64 sum = ((mm->total_vm * odd + mm->data_vm) * odd + mm->exec_vm) * odd + mm->map_count;
	__u64 name[2];

	bpf_probe_read_kernel(name, sizeof(name), task->group_leader->comm);
	return (((sum * odd + name[0]) * odd + name[1]) * odd) >> 32 | 1;
}

/* The program's context hides these members of the kernel's, which a driver may leave unset. */
static __always_inline void add_hardware(struct bpf_perf_event_data *context,
					 struct mw_bpf_sample *sample)
{
	struct perf_sample_data *data =
		BPF_CORE_READ((struct bpf_perf_event_data_kern *)context, data);
	__u64 given = BPF_CORE_READ(data, sample_flags);

	if (given & PERF_SAMPLE_DATA_SRC)
		sample->data_src = BPF_CORE_READ(data, data_src.val);
	if (given & PERF_SAMPLE_WEIGHT_TYPE)
		sample->weight = BPF_CORE_READ(data, weight.full);
	if (!(given & PERF_SAMPLE_ADDR))
		sample->address = 0;
}

static __always_inline void send_fresh_code(struct bpf_perf_event_data *context,
					    const struct subject *subject, __u64 ip, __u64 now,
					    __u32 role)
{
	struct code_report *report =
		find_fresh_code(subject->member, subject->task, ip, now, role != MW_BPF_TIMER);
	__u64 size = report ? report->event.code.path_size : 0;

	if (!report || size > MW_BPF_PATH_SIZE)
		return;
	report->event.kind = MW_BPF_CODE;
	only_trees(subject, &report->event.audience);
	send(context, &report->event, sizeof(report->event) + size);
}

/* It always returns 0, which keeps the event's own sample out of any ring. */
SEC("perf_event")
int on_sample(struct bpf_perf_event_data *context)
{
	struct mw_bpf_event event = { .kind = MW_BPF_SAMPLE };
	struct mw_bpf_cpu *cpu = only_entry(&cpus);
	__u64 ip = PT_REGS_IP(&context->regs), now = bpf_ktime_get_ns();
	struct subject subject;

	event.sample.period = context->sample_period;
	event.sample.address = context->addr;
	event.sample.role = bpf_get_attach_cookie(context);
	if (cpu && event.sample.role == MW_BPF_TIMER) {
		cpu->busy_ns += event.sample.period;
		cpu->quiet_until = now + QUIET_NS;
	}
	if (!identify(&subject, &event.audience) || is_empty(&event.audience) || !subject.task->mm)
		return 0;
	/* Its end may have been reported, and a sample would bring it back to life. */
	if (subject.task->flags & PF_EXITING)
		return 0;

	event.sample.maps_digest = digest_of(subject.task);
	if (event.sample.role != MW_BPF_TIMER)
		add_hardware(context, &event.sample);
	if (subject.member && (__s64)ip > 0)
		send_fresh_code(context, &subject, ip, now, event.sample.role);
	send(context, &event, sizeof(event));
	return 0;
}

/*
 * The scheduler's tick is one of these timers, and it stops on an idle CPU. So this finds the CPUs that a
 * target has moved to without waking any, and without a cost at each context switch.
 */
SEC("raw_tp/hrtimer_expire_entry")
int on_tick(void *context)
{
	struct mw_bpf_event event = { .kind = MW_BPF_PRESENCE };
	struct mw_bpf_cpu *cpu = only_entry(&cpus);
	__u64 now = bpf_ktime_get_ns();
	struct subject subject;

	if (!cpu || now < cpu->quiet_until || !identify(&subject, &event.audience) ||
	    is_empty(&event.audience) || !subject.task->mm)
		return 0;
	cpu->quiet_until = now + QUIET_NS;
	send(context, &event, sizeof(event));
	return 0;
}

/* Returns 0 if the child should have joined its parent's trees, and could not. */
static __always_inline int inherit(const struct subject *parent, __u32 pid)
{
	struct mw_bpf_member child = { .program_since = bpf_ktime_get_ns() };

	only_trees(parent, &child.audience);
	if (!is_empty(&child.audience) && !bpf_map_update_elem(&members, &pid, &child, BPF_ANY))
		return 1;
	/* An earlier owner of the id may have been added just as it ended. */
	if (bpf_map_lookup_elem(&members, &pid))
		bpf_map_delete_elem(&members, &pid);
	return is_empty(&child.audience);
}

SEC("raw_tp/task_newtask")
int BPF_PROG(on_birth, struct task_struct *child)
{
	struct mw_bpf_event event = { .kind = MW_BPF_BIRTH };
	struct subject parent = { only_entry(&settings) };

	/* A parent outside the pid namespace can have a child inside it. */
	identify(&parent, &event.audience);
	if (!parent.settings)
		return 0;
	event.task.pid = id_of(parent.settings, BPF_CORE_READ(child, group_leader));
	event.task.tid = id_of(parent.settings, child);
	if (event.task.pid == parent.pid)
		only_trees(&parent, &event.audience);
	else if (!inherit(&parent, event.task.pid))
		event.kind = MW_BPF_STRAY;
	send(ctx, &event, sizeof(event));
	return 0;
}

/* Ends the process for those who may no longer see into it, as the kernel does with their perf events. */
static __always_inline void shut_out_unprivileged(void *context, const struct subject *subject,
						  struct mw_audience *audience)
{
	struct mw_bpf_event event = { .kind = MW_BPF_PROCESS_END };

	for_each_word(i) {
		__u64 others = ~subject->settings->unprivileged.words[i];

		event.audience.words[i] = audience->words[i] & ~others;
		audience->words[i] &= others;
		__sync_fetch_and_and(&subject->member->audience.words[i], others);
	}
	send(context, &event, sizeof(event));
}

SEC("raw_tp/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task, int former_tid, struct linux_binprm *program)
{
	struct mw_bpf_event event = { .kind = MW_BPF_EXEC };
	struct subject subject;

	if (!identify(&subject, &event.audience))
		return 0;
	if (subject.member) {
		subject.member->program_since = bpf_ktime_get_ns();
		subject.member->code_pages = 0;
		if (BPF_CORE_READ_BITFIELD_PROBED(program, secureexec) ||
		    BPF_CORE_READ(program, interp_flags) & BINPRM_FLAGS_ENFORCE_NONDUMP)
			shut_out_unprivileged(ctx, &subject, &event.audience);
	}
	bpf_get_current_comm(event.task.name, sizeof(event.task.name));
	send(ctx, &event, sizeof(event));
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void *context)
{
	struct mw_bpf_event event = { .kind = MW_BPF_THREAD_END };
	struct subject subject;

	if (!identify(&subject, &event.audience))
		return 0;
	if (!subject.task->signal->live.counter) {
		event.kind = MW_BPF_PROCESS_END;
		if (subject.member)
			bpf_map_delete_elem(&members, &subject.pid);
	} else if (subject.task->signal->flags & SIGNAL_GROUP_EXIT) {
		/* The last thread tells of them all, since thousands at once would fill the ring. */
		return 0;
	}
	send(context, &event, sizeof(event));
	return 0;
}

static long clear_slot(void *map, const __u32 *pid, struct mw_bpf_member *member, const __u64 *slot)
{
	__sync_fetch_and_and(&member->audience.words[*slot / 64 % MW_AUDIENCE_WORDS],
			     ~(1ULL << *slot % 64));
	return 0;
}

static __always_inline int add_member(__u32 pid, __u64 slot)
{
	struct mw_bpf_member *member;

	bpf_map_update_elem(&members, &pid, &(struct mw_bpf_member){}, BPF_NOEXIST);
	member = bpf_map_lookup_elem(&members, &pid);
	if (!member)
		return -ENOSPC;
	__sync_fetch_and_or(&member->audience.words[slot / 64 % MW_AUDIENCE_WORDS],
			    1ULL << slot % 64);
	return 0;
}

/*
 * memwatch runs this itself, and gets 0 or a negative errno. A change to a member must be atomic, which a system
 * call on the map is not: it could bring back a recipient that an exec has just shut out.
 */
SEC("raw_tp")
int BPF_PROG(command, enum mw_bpf_command what, __u64 slot, __u32 pid)
{
	struct mw_bpf_settings *all = only_entry(&settings);
	struct pid *own = BPF_CORE_READ(bpf_get_current_task_btf(), thread_pid);
	struct upid *upid;

	if (what == MW_BPF_ADD_MEMBER)
		return add_member(pid, slot);
	if (what == MW_BPF_CLEAR_SLOT) {
		bpf_for_each_map_elem(&members, clear_slot, &slot, 0);
	} else if (all) {
		all->pid_level = BPF_CORE_READ(own, level);
		upid = upid_at(own, all->pid_level);
		all->pid_namespace = (__u64)BPF_CORE_READ(upid, ns);
	}
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
