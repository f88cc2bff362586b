// SPDX-License-Identifier: GPL-2.0-only
/* The threads that share the line, and the checks of what they have counted. */
#include <limits.h>

#include "victim.h"

#define BATCH 64

/* Notes the address of an instruction, as a profile would have. */
#define HOT(instruction) "1: " instruction "\n.pushsection hot_sites, \"aw\"\n.quad 1b\n.popsection"
#define add_relative(word) __asm__ volatile(HOT("incq %0") : "+m"(word))

__thread struct tally *own_tally;

__attribute__((noinline)) uint64_t read_word(const void *word)
{
	uint64_t value;

	__asm__ volatile(HOT("movq (%1), %0") : "=r"(value) : "r"(word) : "memory");
	return value;
}

static __attribute__((noinline)) uint64_t fetch_and_add(uint64_t *word)
{
	uint64_t value = 1;

	__asm__ volatile(HOT("lock xaddq %0, (%1)") : "+r"(value) : "r"(word) : "memory");
	return value;
}

template <struct arena *global> static inline void count_in_global(unsigned int index)
{
	if (index == 0)
		add_relative(global->relative[0]);
	else if (index == 1)
		add_relative(global->relative[1]);
	else if (index == 2)
		add_relative(global->relative[2]);
	else if (index == 3)
		add_relative(global->relative[3]);
}

struct slot *slot_of(unsigned int index)
{
	return &control.arena->slots[index == GUEST ? GUEST : (index + control.turn) % NR_WORKERS];
}

/* Store buffering: of two threads that each make a locked write and then read the other's, one must see it. */
static void check_locked_order(struct tally *tally, uint32_t lap)
{
	const struct tally *partner = &control.tallies[tally->index ^ 1];
	uint32_t seen = read_word(&slot_of(partner->index)->byte) >> 32;

	store(tally->log[lap % LOG_SIZE], (uint64_t)lap << 32 | seen);
	/* The partner's first lap that saw less than this one must be one that we have seen. */
	uint64_t missed = load(partner->log[(seen + 1) % LOG_SIZE]);

	expect(missed >> 32 != seen + 1 || (int32_t)((uint32_t)missed - lap) >= 0);
}

/* Message passing: a slot is written before the total, which is in another group, and a tally, in another page. */
static void check_messages(uint64_t total)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; i < NR_WORKERS; i++) {
		uint64_t done = load(control.tallies[i].done);
		uint64_t plain = read_word(&slot_of(i)->plain);

		expect(done <= plain && plain <= load(control.tallies[i].begun));
		sum += plain;
	}
	expect(sum > total);
}

__attribute__((noinline)) void run_laps(struct tally *tally, uint64_t count)
{
	struct arena *arena = control.arena;
	struct slot *slot = slot_of(tally->index);
	uint64_t words = (slot - arena->slots) * sizeof(*slot) / 2;

	while (count--) {
		uintptr_t address = (uintptr_t)slot & load(tally->mask);
		uint64_t lap;

		/* A redirected access, and a division in the same translated code. Either can be made to fault. */
		__asm__ volatile(HOT("movq (%1), %0") : "=r"(lap) : "r"(address) : "memory");
		lap = lap / load(tally->divisor) + 1;
		expect(lap == tally->done + 1);
		store(tally->begun, lap);
		__asm__ volatile(HOT("incq (%0)") : : "r"(slot) : "memory");
		__asm__ volatile(HOT("movb %b1, 8(%0)") : : "r"(slot), "q"(lap) : "memory");
		__asm__ volatile(HOT("addw $1, 10(%0,%1,2)") : : "r"(arena), "r"(words) : "memory");
		__asm__ volatile(HOT("lock incb 9(%0)") : : "r"(slot) : "memory");
		__asm__ volatile(HOT("lock addl $1, 12(%0)") : : "r"(slot) : "memory");
		if (arena == &in_data)
			count_in_global<&in_data>(tally->index);
		else if (arena == &in_bss)
			count_in_global<&in_bss>(tally->index);
		if (control.checks_order && tally->index != GUEST) {
			check_locked_order(tally, lap);
			check_messages(fetch_and_add(&arena->total));
		}
		expect(read_word(&slot->plain) == lap);
		store(tally->done, lap);
	}
}

static void run_batch(struct tally *tally)
{
	try {
		store(tally->can_jump, true);
		run_laps(tally, BATCH);
		store(tally->can_jump, false);
	} catch (int) {
		store(tally->mask, UINTPTR_MAX);
		store(tally->divisor, 1);
		count_up(tally->nr_caught);
	}
}

__attribute__((noinline)) void *work(void *argument)
{
	struct tally *tally = own_tally = (struct tally *)argument;

	if (sigsetjmp(tally->restart, true))
		count_up(tally->nr_caught);
	for (;;) {
		store(tally->can_jump, false);
		if (load(control.is_parking)) {
			count_up(control.nr_parked);
			while (load(control.is_parking))
				usleep(1000);
			__atomic_sub_fetch(&control.nr_parked, 1, __ATOMIC_SEQ_CST);
		}
		run_batch(tally);
		/* A call through the table that shares a page with initialised globals. */
		expect(pthread_getspecific(PTHREAD_KEYS_MAX - 1) == NULL);
		if (auto errand = load(control.errand))
			errand(tally);
	}
}

void park(void)
{
	store(control.is_parking, true);
	await(load(control.nr_parked) == NR_WORKERS);
}

void resume(void)
{
	store(control.is_parking, false);
	await(!load(control.nr_parked));
}

template <typename number> static bool is_between(number value, uint64_t low, uint64_t high)
{
	return (number)(value - low) <= high - low;
}

static void check_slot(const struct slot *slot, uint64_t low, uint64_t high)
{
	expect(is_between(slot->plain, low, high));
	expect(is_between(slot->byte, low, high));
	expect(is_between(slot->locked_byte, low, high));
	expect(is_between(slot->indexed, low, high));
	expect(is_between(slot->locked, low, high));
}

void check_copy(void (*copy)(void *to, const void *from, size_t size))
{
	struct slot slots[NR_WORKERS];
	uint64_t done[NR_WORKERS];

	for (unsigned int i = 0; i < NR_WORKERS; i++)
		done[i] = load(control.tallies[i].done);
	copy(slots, control.arena->slots, sizeof(slots));
	for (unsigned int i = 0; i < NR_WORKERS; i++)
		check_slot(&slots[slot_of(i) - control.arena->slots], done[i],
			   load(control.tallies[i].begun));
}

/* It takes the end of one slot and the start of the next. */
void check_spanning_read(unsigned int index)
{
	const struct tally *first = &control.tallies[(index - control.turn) % NR_WORKERS];
	const struct tally *second = &control.tallies[(first->index + 1) % NR_WORKERS];
	uint64_t first_done = load(first->done), second_done = load(second->done);
	uint64_t both = read_word(&control.arena->slots[index].locked);

	expect(is_between((uint32_t)both, first_done, load(first->begun)));
	expect(is_between((uint32_t)(both >> 32), second_done, load(second->begun)));
}

void check_sums(void)
{
	const struct arena *arena = control.arena;
	uint64_t total = 0;

	for (const struct tally &tally : control.tallies) {
		check_slot(slot_of(tally.index), tally.done, tally.done);
		if (tally.index == GUEST)
			continue;
		total += tally.done;
		if (arena == &in_data || arena == &in_bss)
			expect(arena->relative[tally.index] == tally.done);
	}
	expect(arena->total == (control.checks_order ? total : 0));
}

void start_afresh(void)
{
	for (struct tally &tally : control.tallies) {
		expect(!read_word(&slot_of(tally.index)->plain));
		tally.begun = tally.done = 0;
		memset(tally.log, 0, sizeof(tally.log));
	}
	check_sums();
	resume();
}
