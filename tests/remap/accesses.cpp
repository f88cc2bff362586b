// SPDX-License-Identifier: GPL-2.0-only
/* Uses of the page that the repair has not learnt: by other code, by the kernel, and by other threads. */
#include "victim.h"

#define ERRANDS_A_DEED 100

static void copy_with_library(void *to, const void *from, size_t size)
{
	memcpy(to, from, size);
}

static void copy_by_words(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size / sizeof(uint64_t); i++) {
		uint64_t word = load(((const uint64_t *)from)[i]);

		memcpy((uint64_t *)to + i, &word, sizeof(word));
	}
}

/* A locked write that changes nothing would lose a lap if it went to a stale copy. */
static void read_in_some_way(struct tally *tally)
{
	uint64_t choice = draw(tally);

	if (!is_on())
		return;
	if (choice % 4 == 0)
		check_copy(copy_with_library);
	else if (choice % 4 == 1)
		check_copy(copy_by_words);
	else if (choice % 4 == 2)
		check_spanning_read(choice / 4 % (NR_WORKERS - 1));
	else
		__atomic_fetch_or(&slot_of(choice / 4 % NR_WORKERS)->locked, 0, __ATOMIC_SEQ_CST);
	count_up(control.nr_errands);
}

void read_late(void)
{
	uint64_t goal = load(control.nr_errands) + ERRANDS_A_DEED;

	store(control.errand, &read_in_some_way);
	await(load(control.nr_errands) >= goal);
	store(control.errand, nullptr);
}

static void copy_through_pipe(void *to, const void *from, size_t size)
{
	int ends[2];

	expect(!pipe(ends));
	await(is_on());
	expect(write(ends[1], from, size) == (ssize_t)size);
	expect(read(ends[0], to, size) == (ssize_t)size);
	close(ends[0]);
	close(ends[1]);
}

/* The kernel may copy a byte at a time, so the workers rest meanwhile. It also writes over their slots. */
void use_in_kernel(void)
{
	struct arena zeroes = {};

	park();
	check_copy(copy_through_pipe);
	check_sums();
	copy_through_pipe(control.arena, &zeroes, sizeof(zeroes));
	start_afresh();
	for (unsigned int i = 0; i < NR_WORKERS; i++)
		await(load(control.tallies[i].done));
	copy_through_pipe(control.arena->text, "from a pipe", sizeof("from a pipe"));
	expect(!strcmp(control.arena->text, "from a pipe"));
}

static void *visit(void *argument)
{
	struct tally *tally = (struct tally *)argument;

	await(is_on());
	run_laps(tally, draw(tally) % 1000 + 1);
	check_copy(copy_with_library);
	await(is_on());
	return NULL;
}

void host_guest(void)
{
	await(is_on());
	expect(!pthread_join(start_thread(visit, &control.tallies[GUEST]), NULL));
}

static bool is_unwound;

struct farewell {
	~farewell()
	{
		store(is_unwound, true);
	}
};

static void *stay(void *)
{
	struct farewell farewell;

	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	run_laps(&control.tallies[GUEST], UINT64_MAX);
	return NULL;
}

void cancel_guest(void)
{
	struct tally *tally = &control.tallies[GUEST];
	uint64_t before = tally->done;
	pthread_t thread;
	void *result;

	store(is_unwound, false);
	thread = start_thread(stay, NULL);
	await(load(tally->done) != before && is_on());
	expect(!pthread_cancel(thread) && !pthread_join(thread, &result));
	expect(result == PTHREAD_CANCELED && is_unwound);
	expect(slot_of(GUEST)->plain - tally->done <= 1);
	*slot_of(GUEST) = {};
	tally->begun = tally->done = 0;
}

/* The block comes back with each slot in the hands of another thread. */
void free_and_reuse(void)
{
	uintptr_t address = (uintptr_t)control.block;

	park();
	check_sums();
	await(is_on());
	free(control.block);
	await(is_on());
	control.block = malloc(sizeof(struct arena));
	expect((uintptr_t)control.block == address);
	await(is_on());
	memset(control.arena, 0, sizeof(struct arena));
	control.turn++;
	start_afresh();
}
