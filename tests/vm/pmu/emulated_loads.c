// SPDX-License-Identifier: GPL-2.0-only
/*
 * Plays DRAM loads to the emulated PMU for programs that know nothing of it. For tests only.
 *
 * Whatever runs on CPU 0 appears to load from each page that one of its registers points into.
 * The node that the page is really on decides between local and remote.
 */
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <asm/irq_regs.h>

#include "emulation.h"

#define PERIOD_NS (2 * NSEC_PER_MSEC)

static struct hrtimer timer;

static unsigned int latencies[2];
module_param_array(latencies, uint, NULL, 0444);
MODULE_PARM_DESC(latencies, "Of local and remote loads, in cycles");

static void play_load(unsigned long ip, unsigned long address)
{
	struct page *page;
	bool remote;

	if (address >= TASK_SIZE_MAX || !get_user_page_fast_only(address, FOLL_WRITE, &page))
		return;
	remote = page_to_nid(page) != numa_node_id();
	put_page(page);
	emulated_pmu_play(&(struct step){ remote ? STEP_LOAD_REMOTE_DRAM : STEP_LOAD_LOCAL_DRAM,
					  latencies[remote], ip, address });
}

static enum hrtimer_restart tick(struct hrtimer *unused)
{
	struct pt_regs *regs = get_irq_regs();

	if (regs && user_mode(regs)) {
		const unsigned long values[] = { regs->ax, regs->bx, regs->cx,
						 regs->dx, regs->si, regs->di };

		for (int i = 0; i < ARRAY_SIZE(values); i++)
			play_load(regs->ip, values[i]);
	}
	hrtimer_forward_now(&timer, PERIOD_NS);
	return HRTIMER_RESTART;
}

static void start_here(void *unused)
{
	hrtimer_start(&timer, PERIOD_NS, HRTIMER_MODE_REL_PINNED_HARD);
}

static int __init emulated_loads_init(void)
{
	hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	timer.function = tick;
	return smp_call_function_single(0, start_here, NULL, true);
}

static void __exit emulated_loads_exit(void)
{
	hrtimer_cancel(&timer);
}

module_init(emulated_loads_init);
module_exit(emulated_loads_exit);
MODULE_DESCRIPTION("Emulated DRAM loads for memwatch's tests");
MODULE_LICENSE("GPL");
