/* SPDX-License-Identifier: GPL-2.0-only */
/* A scripted program: what its threads do, and when. Every access is 8 bytes wide. */
#ifndef SIM_PROGRAM_H
#define SIM_PROGRAM_H

#include "base/vec.h"
#include "finding/kind.h"

#define SIM_MAX_STEPS 4
#define SIM_MAX_SCRIPTS 8
#define SIM_ACCESS_SIZE 8

#define SIM_CODE UINT64_C(0x400000)
#define SIM_CODE_SIZE 8192
#define SIM_DATA (UINT64_C(1) << 40)
#define SIM_DATA_SIZE (UINT64_C(1) << 40)

enum sim_op {
	SIM_LOAD,
	/* A load that overwrites its own pointer, so that only a probe can tell its address. */
	SIM_CHASE,
	SIM_STORE,
	/* A load, and a store to the same place. */
	SIM_INCREMENT,
	SIM_LOCKED_ADD,
	/* It is tried again until no other thread holds the lock. */
	SIM_LOCK,
	SIM_UNLOCK,
	SIM_NR_OPS,
};

/**
 * struct sim_step - one operation on memory, and the arithmetic after it
 * @count: if it is not 0, the step visits so many elements, @stride apart, in order or @at_random
 * @ips: where the instructions that access memory start; the assembler fills in these and the rest
 * @ends: and where they end
 * @work_ip: the first of @nr_multiplies instructions that stand for the arithmetic
 */
struct sim_step {
	enum sim_op op;
	double work_ns;
	uint64_t count;
	uint64_t stride;
	bool at_random;
	unsigned int nr_accesses;
	uint64_t ips[2];
	uint64_t ends[2];
	uint64_t work_ip;
	unsigned int nr_multiplies;
};

/* An endless loop. */
struct sim_script {
	struct sim_step steps[SIM_MAX_STEPS];
	unsigned int nr_steps;
};

/* @addresses are of each step's first element. Without a @script, the thread sleeps. */
struct sim_job {
	const struct sim_script *script;
	uint64_t addresses[SIM_MAX_STEPS];
};

/* A thread does @job from @from_ns on, for @on_ns of each @period_ns if that is set, and else @between. */
struct sim_role {
	struct sim_job job;
	struct sim_job between;
	uint64_t from_ns;
	uint64_t period_ns;
	uint64_t on_ns;
};

/**
 * struct sim_program - a program, and the machine that it is run on
 * @smt: each core has two CPUs, which are numbered one after the other
 * @nr_spinners: busy threads of other programs
 * @transfer_ns: to move a line between two cores of one socket
 */
struct sim_program {
	unsigned int nr_cores;
	bool smt;
	unsigned int nr_spinners;
	double transfer_ns;
	uint64_t duration_ns;
	uint64_t random;
	struct sim_script scripts[SIM_MAX_SCRIPTS];
	unsigned int nr_scripts;
	MW_DECLARE_VEC(struct sim_role) roles;
	uint8_t code[SIM_CODE_SIZE];
};

/* @kind is the program's fault, or MW_NR_KINDS if it has none. */
struct sim_scenario {
	const char *name;
	enum mw_kind kind;
	void (*write)(struct sim_program *program);
};

/* The last one has no name. */
extern const struct sim_scenario sim_scenarios[];

/* Gives the scripts their machine code. Step N keeps its address in register r8 + N. */
void sim_assemble(struct sim_program *program);

#endif
