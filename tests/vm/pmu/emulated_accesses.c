// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tells the emulated hardware what programs do that know nothing of it. For tests only.
 *
 * QEMU takes an interrupt at the head of a loop, so a timer finds the loop's accesses next. A load
 * is HITM if another CPU was seen writing its line, cached if only this one was, and otherwise from
 * the node that the page is really on. The progress of a vector loop goes to the controllers.
 */
#include <linux/hash.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <asm/irq_regs.h>

#include "decode.h"
#include "emulation.h"

#define PERIOD_NS (2 * NSEC_PER_MSEC)
#define MAX_ACCESSES 4
#define WRITTEN_LINES_BITS 8
#define CACHED_LATENCY 5
/* So long that sharing has a cost, however few steps a slow guest plays. */
#define HITM_LATENCY 8000

struct observer {
	struct hrtimer timer;
	unsigned long stream_address;
};

static DEFINE_PER_CPU(struct observer, observers);
static typeof(&emulated_imc_count) count_lines;

/* The CPUs race for these, at the cost of one wrong step. */
static struct written_line {
	unsigned long number;
	unsigned long writers;
} written_lines[1 << WRITTEN_LINES_BITS];

static unsigned int latencies[2] = { 200, 350 };
module_param_array(latencies, uint, NULL, 0644);
MODULE_PARM_DESC(latencies, "Of local and remote DRAM, in cycles");

static struct written_line *entry_for(unsigned long number)
{
	return &written_lines[hash_long(number, WRITTEN_LINES_BITS)];
}

static void play(const struct access *access, enum step_kind kind, u32 latency)
{
	emulated_pmu_play(&(struct step){ kind, latency, access->ip, access->address });
}

static void play_from_dram(const struct access *access)
{
	struct page *page;
	bool remote;

	if (!get_user_page_fast_only(access->address, FOLL_WRITE, &page))
		return;
	remote = page_to_nid(page) != numa_node_id();
	put_page(page);
	play(access, remote ? STEP_LOAD_REMOTE_DRAM : STEP_LOAD_LOCAL_DRAM, latencies[remote]);
}

static void play_load(const struct access *access)
{
	unsigned long number = access->address / L1_CACHE_BYTES;
	const struct written_line *line = entry_for(number);

	if (line->number != number)
		play_from_dram(access);
	else if (line->writers == BIT(smp_processor_id()))
		play(access, STEP_LOAD_L3, CACHED_LATENCY);
	else
		play(access, num_online_nodes() > 1 ? STEP_LOAD_REMOTE_HITM : STEP_LOAD_LOCAL_HITM,
		     HITM_LATENCY);
}

static void play_store(const struct access *access)
{
	unsigned long number = access->address / L1_CACHE_BYTES;
	struct written_line *line = entry_for(number);

	if (line->number != number)
		*line = (struct written_line){ number };
	set_bit(smp_processor_id(), &line->writers);
	play(access, STEP_STORE, CACHED_LATENCY);
}

static void follow_stream(struct observer *observer, const struct access *access)
{
	unsigned long before = observer->stream_address;

	observer->stream_address = access->address;
	if (count_lines && before && access->address > before)
		count_lines(access->stores, (access->address - before) / L1_CACHE_BYTES);
}

static void observe(struct observer *observer, const struct pt_regs *regs)
{
	unsigned long ip = regs->ip;
	struct access access;

	for (int i = 0; i < MAX_ACCESSES && decode(regs, ip, &access); i++, ip += access.length) {
		if (access.address >= TASK_SIZE_MAX)
			return;
		if (access.vector) {
			follow_stream(observer, &access);
			return;
		}
		if (access.loads)
			play_load(&access);
		/* It has changed a register. */
		if (!access.stores)
			return;
		play_store(&access);
	}
}

static enum hrtimer_restart tick(struct hrtimer *timer)
{
	struct pt_regs *regs = get_irq_regs();

	if (regs && user_mode(regs))
		observe(container_of(timer, struct observer, timer), regs);
	hrtimer_forward_now(timer, PERIOD_NS);
	return HRTIMER_RESTART;
}

static void start_here(void *unused)
{
	struct hrtimer *timer = &this_cpu_ptr(&observers)->timer;

	hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	timer->function = tick;
	hrtimer_start(timer, PERIOD_NS, HRTIMER_MODE_REL_PINNED_HARD);
}

/* Every CPU must be online, and stay so. */
static int __init emulated_accesses_init(void)
{
	count_lines = symbol_get(emulated_imc_count);
	on_each_cpu(start_here, NULL, true);
	return 0;
}

static void __exit emulated_accesses_exit(void)
{
	unsigned int cpu;

	for_each_online_cpu(cpu) hrtimer_cancel(&per_cpu_ptr(&observers, cpu)->timer);
	if (count_lines)
		symbol_put(emulated_imc_count);
}

module_init(emulated_accesses_init);
module_exit(emulated_accesses_exit);
MODULE_DESCRIPTION("Emulated memory accesses for memwatch's tests");
MODULE_LICENSE("GPL");
