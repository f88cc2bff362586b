// SPDX-License-Identifier: GPL-2.0-only
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/compat.h"
#include "base/file.h"
#include "decode/arch.h"
#include "source/live/futex.h"

static struct mw_futex futex_of(const uint64_t arguments[MW_NR_KNOWN_ARGUMENTS])
{
	switch ((uint32_t)arguments[1] & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
		return (struct mw_futex){ arguments[0], MW_FUTEX_WAIT,
					  mw_futex_hash(arguments[2]) };
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI2:
		return (struct mw_futex){ arguments[0], MW_FUTEX_WAIT, 1 };
	case FUTEX_WAKE:
	case FUTEX_WAKE_BITSET:
	case FUTEX_UNLOCK_PI:
		return (struct mw_futex){ arguments[0], MW_FUTEX_WAKE };
	default:
		return (struct mw_futex){};
	}
}

/* perf does not give the call's number. Another call may look the same, but will not be on a lock's word. */
struct mw_futex mw_futex_in_progress(const struct mw_process *process, const struct mw_regs *regs)
{
	uint64_t arguments[MW_NR_KNOWN_ARGUMENTS];

	if (!mw_arch_system_call(regs, arguments) || arguments[0] % sizeof(uint32_t) ||
	    !mw_space_find(&process->space, arguments[0]))
		return (struct mw_futex){};
	return futex_of(arguments);
}

/* The file says "running", or has the call's number and its arguments. */
static void read_posture(pid_t pid, pid_t tid, struct mw_glance *glance)
{
	uint64_t arguments[MW_NR_KNOWN_ARGUMENTS];
	char text[256], *next;

	if (mw_read_text(text, sizeof(text), "/proc/%d/task/%d/syscall", pid, tid))
		return;
	glance->posture = strcmp(text, "running") ? MW_POSTURE_ASLEEP : MW_POSTURE_AWAKE;
	if (strtol(text, &next, 10) != SYS_futex)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(arguments); i++)
		arguments[i] = strtoull(next, &next, 16);
	glance->futex = futex_of(arguments);
}

void mw_futex_glance(const struct mw_feed *feed, pid_t tid)
{
	const struct mw_thread *thread = mw_model_thread(&feed->source.model, tid);
	struct mw_task_schedule schedule;
	struct mw_glance glance = {};

	if (!thread || mw_procfs_schedule(thread->process->pid, tid, &schedule))
		return;
	glance.awake_ns = schedule.cpu_ns + schedule.waited_ns;
	read_posture(thread->process->pid, tid, &glance);
	mw_source_send(&feed->source, MW_RECORD_GLANCE, .time = mw_now(),
		       .pid = thread->process->pid, .tid = tid, .glance = glance);
}
