/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs machine code and its translation in this process, and does to them what the agent would. */
#ifndef MW_TESTS_RIG_H
#define MW_TESTS_RIG_H

#include "arch/x86/remap/movable.h"
#include "port/agent.h"

#define PAGE MW_SMALL_PAGE_SIZE
#define RIG_NR_GROUPS 4
#define RIG_VECTORS_SIZE 2688
#define TRAP_FLAG 0x100

enum {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R11 = 11,
	R15 = 15,
	NR_REGISTERS
};

/* It lies low enough for absolute addresses. The middle page of @data is the one that is split. */
struct arena {
	uint8_t text[2 * PAGE];
	uint8_t data[3 * PAGE];
	uint8_t shadows[RIG_NR_GROUPS][PAGE];
	uint8_t stack[PAGE];
	struct mw_page_map map;
	struct mw_pass_counter counters[1 << MW_COUNTER_BITS];
	struct mw_sighting sightings[1 << MW_SIGHTING_BITS];
	uint8_t code[64 * PAGE];
	bool ballast;
};

/* @stack has room for a frame, then the red zone and more, and @data is as the program would see it. */
struct state {
	uint64_t registers[NR_REGISTERS];
	uint64_t flags;
	uint64_t at;
	int signal;
	uint8_t stack[3 * X86_RED_ZONE];
	uint8_t data[3 * PAGE];
	uint8_t vectors[RIG_VECTORS_SIZE] __attribute__((aligned(64)));
};

/**
 * struct rig - the caller fills in the accesses and threads of @layout
 * @nr_rollbacks: in the last run
 * @on_step: is called after each instruction of a run that has TRAP_FLAG
 */
extern struct rig {
	struct arena *arena;
	uint64_t home;
	struct mw_text text;
	struct mw_remap_layout layout;
	struct mw_translation translation;
	unsigned int nr_rollbacks;
	void (*on_step)(const struct state *state);
} rig;

void rig_init(void);
uint64_t rig_random(void);

static inline unsigned int rig_below(unsigned int limit)
{
	return rig_random() % limit;
}

void rig_randomise(struct state *state);
/* Makes that the text, with an end to the run after it. Forgets the accesses and threads. */
void rig_load(const void *code, size_t size);
/* Gives the page's bytes from @start on to @group. Go from the start of the page to its end. */
void rig_group_from(size_t start, unsigned int group);
/* With one entry, at the start of the text. Gives where that leads. */
uint64_t rig_translate(bool records, bool counts);
/* Runs to the end or to a fault. Only MW_CODE_ON splits the page, and not for code that records. */
void rig_run(struct state *state, enum mw_code_version version);
/* False if the thread must stay in the translation. */
bool rig_send_back(struct state *state);
/* Names the first thing that differs, or gives NULL. Where the threads are does not count. */
const char *rig_difference(const struct state *a, const struct state *b, uint64_t dead_flags);
/* Since the last call. */
uint64_t rig_take_passes(void);

/* The two ends of a run, in assembly. They rely on the order of the first fields of @state. */
void rig_enter(struct state *state, void *vectors);
void rig_leave(void);

#endif
