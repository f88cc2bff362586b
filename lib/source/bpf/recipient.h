/* SPDX-License-Identifier: GPL-2.0-only */
/* What one engine gets of the samples that several share, and which CPUs it needs them from. */
#ifndef MW_SOURCE_BPF_RECIPIENT_H
#define MW_SOURCE_BPF_RECIPIENT_H

#include "source/bpf/cpu.h"
#include "source/bpf/message.h"

/**
 * struct mw_cpu_use - how a recipient's target uses one CPU
 * @wanted_until: when the CPU may stop sampling for it, unless the target shows up again
 * @nr_unsampled: how often the target has been seen here since it came back, with no timer running
 * @portions: by role, how much of one of its own samples it has been owed since the last one
 * @periods: and what the samples that it was spared meanwhile stand for
 */
struct mw_cpu_use {
	uint64_t wanted_until;
	unsigned int nr_unsampled;
	float portions[MW_NR_EVENT_ROLES];
	uint64_t periods[MW_NR_EVENT_ROLES];
};

/**
 * struct mw_recipient - one engine's part of the samplers
 * @ring: shows @queue to the engine, with a message for each step of its head and tail
 * @first: the ring's position of the first message in @queue
 * @wants_everything: its target is the whole machine
 * @patience_ns: for how long a CPU goes on sampling after the target was last seen there
 * @missed_at: when the target was last found on a CPU that had stopped
 * @own_ns: the target's CPU time, by the timers' interrupts
 * @busy_ns: that of all programs, on the CPUs that were sampling for it
 * @error: why a CPU's events could not be opened for it, or 0
 * @is_flooded: the CPUs' rings have been filling up since its engine last looked
 */
struct mw_recipient {
	struct mw_ring ring;
	MW_DECLARE_VEC(struct mw_message) queue;
	unsigned long long first, head, tail;
	unsigned int slot;
	uint64_t joined_at;
	struct mw_demand demand;
	bool wants_everything;
	uint64_t patience_ns;
	uint64_t missed_at;
	uint64_t own_ns;
	uint64_t busy_ns;
	int error;
	bool is_flooded;
	unsigned int nr_cpus;
	struct mw_cpu_use cpus[];
};

/* Its queue joins @rings. */
struct mw_recipient *mw_recipient_new(struct mw_ring_set *rings, unsigned int nr_cpus);
void mw_recipient_free(struct mw_recipient *recipient);

/* The target may be on @cpu at @time. Returns true if the CPU was not sampling for it. */
bool mw_recipient_want(struct mw_recipient *recipient, unsigned int cpu, uint64_t time);
/* Takes a message from @cpu. Returns true if that CPU has to start sampling for it. */
bool mw_recipient_take(struct mw_recipient *recipient, const struct mw_sampled_cpu *cpu,
		       const struct mw_message *message);
/* Frees the messages that the engine has read. */
void mw_recipient_tidy(struct mw_recipient *recipient);

#endif
