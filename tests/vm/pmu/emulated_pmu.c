// SPDX-License-Identifier: GPL-2.0-only
/*
 * PEBS and IBS for a guest that has neither. For tests only.
 *
 * It has the real drivers' sysfs files, refusals, sample flags and data_src encodings, and calls
 * the overflow handler from a real NMI. Each step that a program writes is one sample, whatever the
 * period, so it shows nothing about rates, throttling or skid. It counts only Skylake's stall
 * events, at scripted rates.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <linux/version.h>
#include <asm/apic.h>
#include <asm/nmi.h>

#include "emulation.h"

#define KERNEL_BEFORE(major, minor) \
	(LINUX_VERSION_MAJOR * 256 + LINUX_VERSION_PATCHLEVEL < 256 * (major) + (minor))

#define NR_COUNTERS 8
#define MAX_PRECISE 3
/* Where frequency mode is taken to have settled. */
#define SETTLED_PERIOD 10000

#define EVENT_MASK 0xffff
#define LDLAT_MASK 0xffff
#define EVENT_LOADS 0x01cd
#define EVENT_LOADS_AUX 0x8203
#define EVENT_SKYLAKE_STORES 0x82d0
#define EVENT_SAPPHIRE_STORES 0x02cd
#define EVENT_LOCAL_HITM 0x04d2
#define EVENT_REMOTE_HITM 0x04d3

#define IBS_CNT_CTL BIT_ULL(19)
#define IBS_PERIOD_STEP 16

#define LARGE_PEBS_SAMPLE_TYPE                                                                    \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_IDENTIFIER |                  \
	 PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_REGS_INTR |                \
	 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CODE_PAGE_SIZE |                \
	 PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_TIME)

#define P(field, value) PERF_MEM_S(field, value)
#define REMOTE P(REMOTE, REMOTE)

enum model {
	SKYLAKE,
	SAPPHIRE_RAPIDS,
	ZEN3,
	ZEN4
};

static const char *const model_names[] = { "skylake", "sapphire_rapids", "zen3", "zen4" };

struct counters {
	/* Changed only by their own CPU with interrupts off, and so never during a step. */
	struct perf_event *events[NR_COUNTERS];
	const struct step *pending;
};

static DEFINE_PER_CPU(struct counters, counters);
static enum model model;
static struct pmu pmu;
static atomic_t live_events, refusals, restarts;

static char *model_name = "skylake";
module_param_named(model, model_name, charp, 0444);
MODULE_PARM_DESC(model, "skylake, sapphire_rapids, zen3 or zen4");

static bool counters_taken;
module_param(counters_taken, bool, 0644);
MODULE_PARM_DESC(counters_taken, "Give no event a counter from now on");

module_param_named(live_events, live_events.counter, int, 0444);
MODULE_PARM_DESC(live_events, "Events created and not yet destroyed");

module_param_named(refusals, refusals.counter, int, 0444);
MODULE_PARM_DESC(refusals, "Times that an event got no counter");

module_param_named(restarts, restarts.counter, int, 0444);
MODULE_PARM_DESC(restarts, "Intervals begun other than by a sample or a new event");

static bool collide;
module_param(collide, bool, 0644);
MODULE_PARM_DESC(collide, "Drop the next sample and leave its counter unarmed, as Haswell may");

static unsigned int store_periods[32], nr_store_periods;
module_param_array(store_periods, uint, &nr_store_periods, 0444);
MODULE_PARM_DESC(store_periods, "The true periods of the first store samples on CPU 0");

/* Cycles; any stall; with a load pending; store buffer, fill buffers and super queue full. */
static const u64 stall_events[] = { 0x3c, 0x40004a3, 0xc000ca3, 0x8a2, 0x1000248, 0x1b2 };

static unsigned int stall_rates[ARRAY_SIZE(stall_events)];
module_param_array(stall_rates, uint, NULL, 0644);
MODULE_PARM_DESC(stall_rates,
		 "Of the stall events, a microsecond; without cycles they are refused");

static const unsigned int *stall_rate_of(const struct perf_event *event)
{
	for (int i = 0; i < ARRAY_SIZE(stall_events) && model == SKYLAKE; i++) {
		if (event->attr.config == stall_events[i])
			return &stall_rates[i];
	}
	return NULL;
}

static bool is_ibs(void)
{
	return model == ZEN3 || model == ZEN4;
}

static u64 code_of(const struct perf_event *event)
{
	return event->attr.config & EVENT_MASK;
}

static u64 stores_code(void)
{
	return model == SKYLAKE ? EVENT_SKYLAKE_STORES : EVENT_SAPPHIRE_STORES;
}

static bool selects_large_pebs(const struct perf_event_attr *attr)
{
	u64 allowed = LARGE_PEBS_SAMPLE_TYPE;

	if (!attr->precise_ip || attr->freq || (attr->wakeup_events && !attr->watermark))
		return false;
	if (attr->use_clockid)
		allowed &= ~PERF_SAMPLE_TIME;
	if (!attr->exclude_kernel)
		allowed &= ~PERF_SAMPLE_REGS_USER;
	return !(attr->sample_type & ~allowed);
}

static bool is_module_counter(const struct perf_event *event)
{
	return (unsigned long)event->overflow_handler >= MODULES_VADDR;
}

static bool follows_aux(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader, *sibling;

	if (leader == event)
		return false;
	/* clang-format off */
	for_each_sibling_event(sibling, leader) {
		if (code_of(sibling) == EVENT_LOADS_AUX)
			return true;
	}
	/* clang-format on */
	return code_of(leader) == EVENT_LOADS_AUX;
}

static int check_pebs(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	u64 code = code_of(event);

	if (code == EVENT_LOADS_AUX && model == SAPPHIRE_RAPIDS)
		return 0;
	if (stall_rate_of(event) && stall_rates[0] && !is_sampling_event(event))
		return 0;
	/* Hardware would take any code, and count something else. */
	if (code != EVENT_LOADS && code != stores_code() && code != EVENT_LOCAL_HITM &&
	    code != EVENT_REMOTE_HITM)
		return -EINVAL;

	/* The real driver accepts this, and then drops nearly every sample without a word. */
	if (is_module_counter(event) && selects_large_pebs(attr)) {
		pr_err("refusing large PEBS for a kernel counter\n");
		return -EINVAL;
	}
	if (model == SAPPHIRE_RAPIDS && code == EVENT_LOADS &&
	    (attr->sample_type & PERF_SAMPLE_DATA_SRC) && !follows_aux(event))
		return -ENODATA;
	return 0;
}

/* The core refuses the exclude bits, because of PERF_PMU_CAP_NO_EXCLUDE. */
static int check_ibs(struct perf_event *event)
{
	if (event->attr.config & ~IBS_CNT_CTL || !event->attr.sample_period)
		return -EINVAL;
	if (!event->attr.freq && event->attr.sample_period % IBS_PERIOD_STEP)
		return -EINVAL;
	return 0;
}

static void event_destroy(struct perf_event *event)
{
	atomic_dec(&live_events);
}

static int event_init(struct perf_event *event)
{
	int err;

	if (event->attr.type != pmu.type)
		return -ENOENT;
	if (has_branch_stack(event))
		return -EOPNOTSUPP;
	err = is_ibs() ? check_ibs(event) : check_pebs(event);
	if (err)
		return err;

	if (event->attr.freq) {
		event->hw.sample_period = SETTLED_PERIOD;
		event->hw.last_period = SETTLED_PERIOD;
	}
	atomic_inc(&live_events);
	event->destroy = event_destroy;
	return 0;
}

static bool is_armed(struct perf_event *event)
{
	return local64_read(&event->hw.period_left) > 0;
}

static void arm(struct perf_event *event)
{
	event->hw.last_period = event->hw.sample_period;
	local64_set(&event->hw.period_left, event->hw.sample_period);
}

static void event_start(struct perf_event *event, int flags)
{
	event->hw.state = 0;
	if ((flags & PERF_EF_RELOAD) && is_sampling_event(event) && !is_armed(event)) {
		atomic_inc(&restarts);
		arm(event);
	}
}

static void event_stop(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

/* A CPU has one register for the latency threshold. */
static bool ldlat_is_taken(const struct perf_event *event, struct perf_event **events)
{
	for (int i = 0; i < NR_COUNTERS && code_of(event) == EVENT_LOADS; i++) {
		if (events[i] && code_of(events[i]) == EVENT_LOADS &&
		    events[i]->attr.config1 != event->attr.config1)
			return true;
	}
	return false;
}

static int event_add(struct perf_event *event, int flags)
{
	struct perf_event **events = this_cpu_ptr(&counters)->events;
	int available = is_ibs() ? 1 : NR_COUNTERS;

	if (READ_ONCE(counters_taken) || ldlat_is_taken(event, events))
		available = 0;
	for (int i = 0; i < available; i++) {
		if (events[i])
			continue;
		events[i] = event;
		event->hw.idx = i;
		event_stop(event, 0);
		if (flags & PERF_EF_START)
			event_start(event, PERF_EF_RELOAD);
		return 0;
	}
	atomic_inc(&refusals);
	return -EAGAIN;
}

static void event_read(struct perf_event *event)
{
	const unsigned int *rate = stall_rate_of(event);

	if (rate)
		count_at_rate(event, READ_ONCE(*rate));
}

static void event_del(struct perf_event *event, int flags)
{
	event_read(event);
	event_stop(event, 0);
	this_cpu_ptr(&counters)->events[event->hw.idx] = NULL;
}

static bool is_load(const struct step *step)
{
	return step->kind != STEP_STORE && step->kind != STEP_ARITHMETIC;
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
		return is_load(step) && step->latency > (event->attr.config1 & LDLAT_MASK);
	case EVENT_LOCAL_HITM:
		return step->kind == STEP_LOAD_LOCAL_HITM;
	case EVENT_REMOTE_HITM:
		return step->kind == STEP_LOAD_REMOTE_HITM;
	default:
		return code_of(event) == stores_code() && step->kind == STEP_STORE;
	}
}

static u64 pebs_data_src(struct perf_event *event, const struct step *step)
{
	u64 hit = P(LVL, HIT) | P(TLB, HIT) | P(TLB, L1) | P(TLB, L2) | P(BLK, NA);
	u64 dram = P(OP, LOAD) | hit | P(LVLNUM, RAM) | P(SNOOP, MISS);
	u64 l3 = P(OP, LOAD) | hit | P(LVL, L3) | P(LVLNUM, L3);
	union perf_mem_data_src bare = { .val = PERF_MEM_NA };

	switch (code_of(event)) {
	case EVENT_LOADS:
		if (step->kind == STEP_LOAD_REMOTE_HITM)
			return P(OP, LOAD) | hit | P(LVLNUM, ANY_CACHE) | REMOTE | P(SNOOP, HITM);
		if (step->kind == STEP_LOAD_LOCAL_DRAM)
			return dram | P(LVL, LOC_RAM);
		if (step->kind == STEP_LOAD_REMOTE_DRAM)
			return dram | REMOTE;
		return l3 | (step->kind == STEP_LOAD_LOCAL_HITM ? P(SNOOP, HITM) : P(SNOOP, NONE));
	case EVENT_SAPPHIRE_STORES:
		return P(OP, STORE) | hit | P(LVL, L1) | P(LVLNUM, L1) | P(SNOOP, NONE);
	case EVENT_SKYLAKE_STORES:
		bare.mem_op = PERF_MEM_OP_STORE;
		bare.mem_lvl = PERF_MEM_LVL_L1 | PERF_MEM_LVL_HIT;
		return bare.val;
	default:
		/* The HITM events do not say that they are HITM. */
		bare.mem_op = PERF_MEM_OP_LOAD;
		return bare.val;
	}
}

static u64 ibs_data_src(const struct step *step)
{
	union perf_mem_data_src src = { .val = PERF_MEM_NA };
	bool remote = step->kind == STEP_LOAD_REMOTE_HITM;

	src.mem_dtlb = PERF_MEM_TLB_L1 | PERF_MEM_TLB_HIT;
	if (step->kind == STEP_STORE) {
		src.mem_op = PERF_MEM_OP_STORE;
		src.mem_lvl = PERF_MEM_LVL_L1 | PERF_MEM_LVL_HIT;
		src.mem_lvl_num = PERF_MEM_LVLNUM_L1;
	} else if (step->kind == STEP_LOAD_LOCAL_DRAM || step->kind == STEP_LOAD_REMOTE_DRAM) {
		bool far = step->kind == STEP_LOAD_REMOTE_DRAM;

		src.mem_op = PERF_MEM_OP_LOAD;
		src.mem_lvl =
			(far ? PERF_MEM_LVL_REM_RAM1 : PERF_MEM_LVL_LOC_RAM) | PERF_MEM_LVL_HIT;
		src.mem_lvl_num = PERF_MEM_LVLNUM_RAM;
		src.mem_remote = far;
	} else if (remote) {
		src.mem_op = PERF_MEM_OP_LOAD;
		src.mem_lvl = PERF_MEM_LVL_REM_CCE2 | PERF_MEM_LVL_HIT;
		src.mem_lvl_num = PERF_MEM_LVLNUM_ANY_CACHE;
		src.mem_remote = PERF_MEM_REMOTE_REMOTE;
		src.mem_hops = PERF_MEM_HOPS_1;
	} else {
		src.mem_op = PERF_MEM_OP_LOAD;
		src.mem_lvl = PERF_MEM_LVL_L3 | PERF_MEM_LVL_HIT;
		src.mem_lvl_num = PERF_MEM_LVLNUM_L3;
	}
	if (model == ZEN4 && (remote || step->kind == STEP_LOAD_LOCAL_HITM))
		src.mem_snoop = PERF_MEM_SNOOP_HITM;

	/* That driver fills in only the legacy level. */
	if (KERNEL_BEFORE(6, 5)) {
		src.mem_lvl_num = 0;
		src.mem_remote = 0;
		src.mem_hops = 0;
	}
	return src.val;
}

static void describe(struct perf_sample_data *data, struct perf_event *event,
		     const struct step *step)
{
	u64 wanted = event->attr.sample_type;
	u64 flags = wanted & (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_TYPE);
	bool timed = is_ibs() || code_of(event) == EVENT_LOADS ||
		     code_of(event) == EVENT_SAPPHIRE_STORES;

	if (is_ibs() ? step->kind == STEP_ARITHMETIC : !event->attr.precise_ip)
		return;
	if (is_ibs() && !is_load(step))
		flags &= ~PERF_SAMPLE_WEIGHT_TYPE;

	if (flags & PERF_SAMPLE_ADDR)
		data->addr = step->addr;
	if (flags & PERF_SAMPLE_DATA_SRC)
		data->data_src.val = is_ibs() ? ibs_data_src(step) : pebs_data_src(event, step);
	if (flags & PERF_SAMPLE_WEIGHT_TYPE)
		data->weight.full = timed ? step->latency : 0;
	data->sample_flags |= flags;
}

static void take_sample(struct perf_event *event, const struct step *step, struct pt_regs *nmi)
{
	struct pt_regs regs = step->kind == STEP_KERNEL_LOAD ? *nmi : *task_pt_regs(current);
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
	arm(event);
	/* Intel's driver rearms before it fills in the period, and AMD's after. */
	perf_sample_data_init(&data, 0, is_ibs() ? ended : event->hw.last_period);
	describe(&data, event, step);

	regs.ip = step->ip;
	regs.flags &= ~PERF_EFLAGS_EXACT;
	if (is_ibs() || event->attr.precise_ip > 1)
		regs.flags |= PERF_EFLAGS_EXACT;
	event->overflow_handler(event, &data, &regs);
}

static int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	struct counters *mine = this_cpu_ptr(&counters);
	const struct step *step = READ_ONCE(mine->pending);

	if (!step)
		return NMI_DONE;
	for (int i = 0; i < NR_COUNTERS; i++) {
		if (mine->events[i] && sees(mine->events[i], step))
			take_sample(mine->events[i], step, regs);
	}
	WRITE_ONCE(mine->pending, NULL);
	return NMI_HANDLED;
}

void emulated_pmu_play(const struct step *step)
{
	this_cpu_write(counters.pending, step);
	apic->send_IPI_mask(cpumask_of(smp_processor_id()), NMI_VECTOR);
	while (this_cpu_read(counters.pending))
		cpu_relax();
}
EXPORT_SYMBOL_GPL(emulated_pmu_play);

static ssize_t write_step(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
	struct step step;

	if (size != sizeof(step))
		return -EINVAL;
	if (copy_from_user(&step, from, size))
		return -EFAULT;
	if (step.kind >= NR_STEP_KINDS)
		return -EINVAL;
	if (step.kind == STEP_KERNEL_LOAD) {
		step.ip = (unsigned long)write_step;
		step.addr = (unsigned long)current;
	}

	local_irq_disable();
	emulated_pmu_play(&step);
	local_irq_enable();
	return size;
}

static const struct file_operations step_operations = {
	.owner = THIS_MODULE,
	.write = write_step,
};

static struct miscdevice step_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &step_operations,
	.mode = 0666,
};

#define INTEL (BIT(SKYLAKE) | BIT(SAPPHIRE_RAPIDS))

static struct text_file files[] = {
	TEXT_FILE(INTEL, "format", "event", "config:0-7"),
	TEXT_FILE(INTEL, "format", "umask", "config:8-15"),
	TEXT_FILE(INTEL, "format", "ldlat", "config1:0-15"),
	TEXT_FILE(INTEL, "events", "mem-loads", "event=0xcd,umask=0x1,ldlat=3"),
	TEXT_FILE(INTEL, "caps", "max_precise", __stringify(MAX_PRECISE)),
	TEXT_FILE(BIT(SKYLAKE), "events", "mem-stores", "event=0xd0,umask=0x82"),
	TEXT_FILE(BIT(SKYLAKE), "caps", "pmu_name", "skylake"),
	TEXT_FILE(BIT(SAPPHIRE_RAPIDS), "events", "mem-stores", "event=0xcd,umask=0x2"),
	TEXT_FILE(BIT(SAPPHIRE_RAPIDS), "events", "mem-loads-aux", "event=0x03,umask=0x82"),
	TEXT_FILE(BIT(SAPPHIRE_RAPIDS), "caps", "pmu_name", "sapphire_rapids"),
	TEXT_FILE(BIT(ZEN3) | BIT(ZEN4), "format", "cnt_ctl", "config:19"),
	TEXT_FILE(BIT(ZEN4), "format", "l3missonly", "config:16"),
	TEXT_FILE(BIT(ZEN4), "caps", "zen4_ibs_extensions", "1"),
};

static struct attribute_group directories[] = {
	{ .name = "format" },
	{ .name = "events" },
	{ .name = "caps" },
};

static const struct attribute_group **model_directories(void)
{
	static struct attribute *contents[ARRAY_SIZE(directories)][ARRAY_SIZE(files) + 1];
	static const struct attribute_group *present[ARRAY_SIZE(directories) + 1];
	int nr_present = 0;

	for (int d = 0; d < ARRAY_SIZE(directories); d++) {
		int count = 0;

		for (int f = 0; f < ARRAY_SIZE(files); f++) {
			if ((files[f].models & BIT(model)) &&
			    !strcmp(files[f].directory, directories[d].name))
				contents[d][count++] = &files[f].attribute.attr;
		}
		directories[d].attrs = contents[d];
		if (count)
			present[nr_present++] = &directories[d];
	}
	return present;
}

static struct pmu pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_hw_context,
	.event_init = event_init,
	.add = event_add,
	.del = event_del,
	.start = event_start,
	.stop = event_stop,
	.read = event_read,
};

static int register_pmu(void)
{
	pmu.attr_groups = model_directories();
#ifdef PERF_PMU_CAP_HETEROGENEOUS_CPUS
	/* Linux 6.1 otherwise warns of a second hardware PMU when this is loaded again. */
	pmu.capabilities |= PERF_PMU_CAP_HETEROGENEOUS_CPUS;
#endif
	if (!is_ibs())
		return perf_pmu_register(&pmu, "cpu", PERF_TYPE_RAW);

	pmu.capabilities |= PERF_PMU_CAP_NO_EXCLUDE;
	/* There, IBS cannot follow a task. */
	if (KERNEL_BEFORE(6, 2))
		pmu.task_ctx_nr = perf_invalid_context;
	return perf_pmu_register(&pmu, "ibs_op", -1);
}

static int __init emulated_pmu_init(void)
{
	int err = match_string(model_names, ARRAY_SIZE(model_names), model_name);

	if (err < 0)
		return err;
	model = err;

	err = register_nmi_handler(NMI_LOCAL, handle_nmi, 0, KBUILD_MODNAME);
	if (err)
		return err;
	err = register_pmu();
	if (err)
		goto out_nmi;
	err = misc_register(&step_device);
	if (err)
		goto out_pmu;
	return 0;

out_pmu:
	perf_pmu_unregister(&pmu);
out_nmi:
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	return err;
}

static void __exit emulated_pmu_exit(void)
{
	misc_deregister(&step_device);
	perf_pmu_unregister(&pmu);
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}

module_init(emulated_pmu_init);
module_exit(emulated_pmu_exit);
MODULE_DESCRIPTION("Emulated PEBS and IBS for memwatch's tests");
MODULE_LICENSE("GPL");
