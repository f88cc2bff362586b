// SPDX-License-Identifier: GPL-2.0-only
/* A step becomes an NMI, and a sample for each event that sees it. */
#include <linux/filter.h>
#include <linux/sched/task_stack.h>
#include <asm/apic.h>
#include <asm/nmi.h>
#include <asm/sync_core.h>

#include "pmu_model.h"

/* A count and not a time, since the host may hold the guest up for any time. */
#define MAX_NMI_POLLS 1000000

static char perf_fault[16], module_fault[16];
module_param_string(perf_fault, perf_fault, sizeof(perf_fault), 0644);
MODULE_PARM_DESC(perf_fault, "silent, address, ip, no_stores, no_hitm, all_hitm or level");
module_param_string(module_fault, module_fault, sizeof(module_fault), 0644);
MODULE_PARM_DESC(module_fault, "The same, for the events of a module");

static bool collide;
module_param(collide, bool, 0644);
MODULE_PARM_DESC(collide, "Drop the next sample and leave its counter unarmed, as Haswell may");

static bool rearms_late;
module_param(rearms_late, bool, 0644);
MODULE_PARM_DESC(rearms_late, "Rearm PEBS after the handler, as newer kernels do");

/* Intel's tables say that locked loads count as L1 hits, but not whether only as those. */
static bool snoops_count_locked;
module_param(snoops_count_locked, bool, 0644);
MODULE_PARM_DESC(snoops_count_locked, "The precise HITM event sees locked loads too");

static unsigned int store_periods[32], nr_store_periods;
module_param_array(store_periods, uint, &nr_store_periods, 0444);
MODULE_PARM_DESC(store_periods, "The true periods of the first store samples on CPU 0");

static bool is_local_snoop(const struct step *step)
{
	if (step->kind == STEP_LOAD_LOCAL_FORWARD)
		return model != LUNAR_LAKE;
	if (step->kind == STEP_LOAD_LOCKED_HITM)
		return READ_ONCE(snoops_count_locked);
	return step->kind == STEP_LOAD_LOCAL_HITM;
}

static bool sees(struct perf_event *event, const struct step *step)
{
	if (event->hw.state || !is_sampling_event(event))
		return false;
	if (step->kind == STEP_KERNEL_LOAD ? event->attr.exclude_kernel : event->attr.exclude_user)
		return false;
	if (is_ibs())
		return true;

	switch (code_of(event)) {
	case EVENT_LOADS:
	case EVENT_ATOM_LOADS:
		return is_load(step) && step->latency > (event->attr.config1 & LDLAT_MASK);
	case EVENT_LOCAL_HITM:
		return is_local_snoop(step);
	case EVENT_REMOTE_HITM:
		return step->kind == STEP_LOAD_REMOTE_HITM;
	default:
		return samples_stores(event) && step->kind == STEP_STORE;
	}
}

/* From Linux 6.10 on, an event's BPF program is run by a function that modules cannot call. */
static bool passes_filter(struct perf_event *event, struct perf_sample_data *data,
			  struct pt_regs *regs)
{
#if defined(CONFIG_BPF_EVENTS) && !KERNEL_BEFORE(6, 10)
	struct bpf_perf_event_data_kern context = { regs, data, event };

	if (event->prog)
		return bpf_prog_run(event->prog, &context);
#endif
	return true;
}

static void count_and_rearm(struct perf_event *event)
{
	/* In frequency mode perf would answer a count by changing the period, which steps ignore. */
	if (!event->attr.freq)
		local64_add(event->hw.last_period, &event->count);
	arm(event);
}

static void take_sample(struct perf_event *event, const struct step *step, struct pt_regs *nmi)
{
	struct pt_regs regs = step->kind == STEP_KERNEL_LOAD ? *nmi : *task_pt_regs(current);
	bool is_late = !is_ibs() && READ_ONCE(rearms_late);
	u64 ended = event->hw.last_period;
	struct perf_sample_data data;

	if (!is_armed(event)) {
		local64_dec(&event->hw.period_left);
		return;
	}
	if (READ_ONCE(collide)) {
		WRITE_ONCE(collide, false);
		local64_set(&event->hw.period_left, 0);
		return;
	}
	if (step->kind == STEP_STORE && !smp_processor_id() &&
	    nr_store_periods < ARRAY_SIZE(store_periods))
		store_periods[nr_store_periods++] = ended;

	/* On hardware, a field without its flag is stale stack. */
	memset(&data, 0x5a, sizeof(data));
	if (!is_late)
		count_and_rearm(event);
	/* Intel's driver fills in the period that is armed by now, and AMD's the one that has ended. */
	perf_sample_data_init(&data, 0, is_ibs() ? ended : event->hw.last_period);
	describe(&data, event, step);

	regs.ip = step->ip;
	regs.flags &= ~PERF_EFLAGS_EXACT;
	if (is_ibs() || event->attr.precise_ip > 1)
		regs.flags |= PERF_EFLAGS_EXACT;
	if (passes_filter(event, &data, &regs))
		event->overflow_handler(event, &data, &regs);
	if (is_late)
		count_and_rearm(event);
}

/* What hardware with that fault makes of a step. False if it misses it. */
static bool distort(struct step *step, const char *fault)
{
	bool hitm = is_hitm(step);
	bool dram = step->kind == STEP_LOAD_LOCAL_DRAM || step->kind == STEP_LOAD_REMOTE_DRAM;

	if (sysfs_streq(fault, "address"))
		step->addr += PAGE_SIZE;
	if (sysfs_streq(fault, "ip"))
		step->ip += PAGE_SIZE;
	if ((sysfs_streq(fault, "no_hitm") && hitm) || (sysfs_streq(fault, "level") && dram))
		step->kind = STEP_LOAD_L3;
	if (sysfs_streq(fault, "all_hitm") && is_load(step))
		step->kind = STEP_LOAD_LOCAL_HITM;
	return !sysfs_streq(fault, "silent") &&
	       !(sysfs_streq(fault, "no_stores") && step->kind == STEP_STORE);
}

static int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	struct counters *mine = this_cpu_ptr(&counters);
	const struct step *step = READ_ONCE(mine->pending);

	if (!step)
		return NMI_DONE;
	for (int i = 0; i < MAX_COUNTERS; i++) {
		struct perf_event *event = mine->events[i];
		struct step seen = *step;

		if (event && distort(&seen, is_module_counter(event) ? module_fault : perf_fault) &&
		    sees(event, &seen))
			take_sample(event, &seen, regs);
	}
	WRITE_ONCE(mine->pending, NULL);
	return NMI_HANDLED;
}

/*
 * QEMU 7.2 can leave NMIs blocked on CPU 0 after the handler has returned. Whenever any CPU restores
 * its FPU, cpu_clear_ignne() rewrites CPU 0's hflags2 without a lock, and so can put back a stale
 * "NMIs are blocked" bit. Only an IRET clears that bit, and with interrupts off none would come, so
 * the wait executes its own.
 */
void emulated_pmu_play(const struct step *step)
{
	this_cpu_write(counters.pending, step);
	apic->send_IPI_mask(cpumask_of(smp_processor_id()), NMI_VECTOR);
	for (int i = 0; i < MAX_NMI_POLLS && this_cpu_read(counters.pending); i++)
		iret_to_self();
	WARN(this_cpu_xchg(counters.pending, NULL), "the NMI for a step never arrived\n");
}
EXPORT_SYMBOL_GPL(emulated_pmu_play);
