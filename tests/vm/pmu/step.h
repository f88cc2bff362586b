/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Writing one struct step to STEP_DEVICE makes the calling thread appear to have done it. Every
 * event that is counting on its CPU and that would see such a step has taken exactly one sample
 * of it when write() returns.
 */
#ifndef VM_STEP_H
#define VM_STEP_H

#include <linux/types.h>

#define STEP_DEVICE "/dev/emulated_pmu"

enum step_kind {
	STEP_LOAD_L3,
	STEP_LOAD_LOCAL_HITM,
	STEP_LOAD_REMOTE_HITM,
	STEP_LOAD_LOCAL_DRAM,
	STEP_LOAD_REMOTE_DRAM,
	STEP_LOAD_LOCKED_HITM, /* by an atomic instruction, from a core of this socket */
	STEP_LOAD_LOCAL_FORWARD, /* of a clean line, from a core of this socket */
	STEP_LOAD_REMOTE_FORWARD, /* and from another socket's */
	STEP_LOAD_CLUSTER_HITM, /* from a core that shares no L3 with this one, as on Lunar Lake */
	STEP_STORE,
	STEP_ARITHMETIC, /* only IBS samples it */
	STEP_KERNEL_LOAD, /* the emulator chooses the addresses */
	NR_STEP_KINDS
};

struct step {
	__u32 kind;
	__u32 latency;
	__u64 ip;
	__u64 addr;
};

#endif
