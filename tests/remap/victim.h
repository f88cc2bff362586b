/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A program that shares a line falsely, does on command all that could make a remapping wrong, and ends
 * with a message as soon as a value is not what its private tallies allow.
 */
#ifndef TESTS_REMAP_VICTIM_H
#define TESTS_REMAP_VICTIM_H

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE 4096UL
#define NR_WORKERS 4
/* The tally and the slot of threads that come and go. */
#define GUEST NR_WORKERS
#define LOG_SIZE 1024
#define BLOCK_SIZE (1 << 20)

#define load(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define store(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)
#define count_up(variable) __atomic_add_fetch(&(variable), 1, __ATOMIC_SEQ_CST)
#define expect(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define await(condition)                                                          \
	do {                                                                      \
		for (unsigned int naps = 0; !(condition); nap())                  \
			if (++naps == MAX_NAPS)                                   \
				fail(__FILE__, __LINE__, "in time: " #condition); \
	} while (0)
#define MAX_NAPS 300000

/* Each field counts its thread's laps. */
struct slot {
	uint64_t plain;
	uint8_t byte;
	uint8_t locked_byte;
	uint16_t indexed;
	uint32_t locked;
};

/* It lies within one page. @relative is used only where it is a global. */
struct arena {
	struct slot slots[NR_WORKERS + 1];
	uint64_t relative[NR_WORKERS];
	uint64_t total;
	uint64_t nr_handled;
	char text[64];
	uint32_t futex;
	pthread_mutex_t mutex;
};

/* All that a thread knows without the arena. @log has what it saw of its partner in each of its last laps. */
struct tally {
	uint64_t begun;
	uint64_t done;
	unsigned int index;
	unsigned int divisor;
	uintptr_t mask;
	uint64_t nr_caught;
	uint64_t random;
	pthread_t thread;
	bool can_jump;
	sigjmp_buf restart;
	uint64_t log[LOG_SIZE];
} __attribute__((aligned(PAGE)));

/* @errand is what workers do between batches of laps. @turn shifts which slot is whose. */
struct control {
	struct arena *arena;
	void *block;
	char **arguments;
	int pagemap;
	bool checks_order;
	unsigned int turn;
	void (*errand)(struct tally *tally);
	uint64_t nr_errands;
	uint64_t nr_parked;
	bool is_parking;
	struct tally tallies[NR_WORKERS + 1];
};

extern struct control control;
extern struct arena in_data, in_bss;
extern __thread struct tally *own_tally;

/* victim.cpp */
__attribute__((noreturn)) void fail(const char *file, int line, const char *condition);
void nap(void);
uint64_t draw(struct tally *tally);
pthread_t start_thread(void *(*function)(void *), void *argument);
/* Whether the arena's page is away, so that the repair is on. */
bool is_on(void);
bool is_code_pristine(void);

/* workers.cpp */
/* A function that the workers keep calling, so its read follows the bytes. */
uint64_t read_word(const void *word);
void run_laps(struct tally *tally, uint64_t count);
void *work(void *tally);
void park(void);
void resume(void);
struct slot *slot_of(unsigned int index);
/* Checks what @copy makes of the workers' slots against their tallies before and after. */
void check_copy(void (*copy)(void *to, const void *from, size_t size));
void check_spanning_read(unsigned int index);
/* For when the workers are parked. */
void check_sums(void);
/* Checks that the arena is zeroed, and has the parked workers count from there. */
void start_afresh(void);

/* Each of the rest does its deed once, at a moment when it has seen that the repair is on. */
/* accesses.cpp */
void read_late(void);
void use_in_kernel(void);
void host_guest(void);
void cancel_guest(void);
void free_and_reuse(void);

/* children.cpp */
void fork_each_way(void);
void spawn_each_way(void);
void exec_self(void);

/* handlers.cpp */
void send_signals(void);
void send_nested_signals(void);
void jump_from_handler(void);
void throw_exceptions(void);
void protect_page(void);

/* endings.cpp */
void unmap_page(void);
void discard_page(void);
void move_page(void);
void grow_block(void);
void trim_heap(void);
void load_library(void);
/* These two come before a repair, and after its end. */
void load_plugin(void);
void check_plugins_place(void);
void set_user(void);
void unshare_nothing(void);
void ask_for_real_time(void);
void read_all_memory(void);
void filter_calls(void);
void abandon_mutex(void);
void inherit_priority(void);

#endif
