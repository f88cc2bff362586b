// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: locks KIND shared|own [SECONDS]
 *
 * Named threads contend for one thing of some KIND, or each has its own. The names of its types and
 * functions give nothing away, so only the operations can tell what it is.
 */
#include <err.h>
#include <immintrin.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "../workloads/harness.h"

#define CROWD 6

static struct thing {
	pthread_mutex_t sleeping;

	_Alignas(64) pthread_rwlock_t many;
	_Alignas(64) int word;
} LINE_ALIGNED things[CROWD];

static bool is_shared;
static uint64_t (*operation)(struct thing *thing, int id, uint64_t value);

static __attribute__((noinline)) uint64_t under_mutex(struct thing *thing, int steps,
						      uint64_t value)
{
	pthread_mutex_lock(&thing->sleeping); /* takes */
	value = compute(value, steps);
	pthread_mutex_unlock(&thing->sleeping);
	return value;
}

static __attribute__((noinline)) uint64_t often(struct thing *thing, uint64_t value)
{
	return under_mutex(thing, 50, value) + 1; /* often */
}

static __attribute__((noinline)) uint64_t seldom(struct thing *thing, uint64_t value)
{
	return under_mutex(thing, 50, value) + 2; /* seldom */
}

static uint64_t mutex(struct thing *thing, int id, uint64_t value)
{
	return compute(value >> 62 ? often(thing, value) : seldom(thing, value), 100);
}

/* The first thread holds it for so long that the line hardly stalls at all. */
static uint64_t hog(struct thing *thing, int id, uint64_t value)
{
	return compute(under_mutex(thing, id ? 10 : 20000, value), 5000);
}

/* And here for much longer than it takes to fall asleep and wake up, on any machine. */
static uint64_t hoard(struct thing *thing, int id, uint64_t value)
{
	return compute(under_mutex(thing, id ? 10 : 80000, value), 10000);
}

static uint64_t spinlock(struct thing *thing, int id, uint64_t value)
{
	while (__atomic_exchange_n(&thing->word, 1, __ATOMIC_ACQUIRE))
		while (__atomic_load_n(&thing->word, __ATOMIC_RELAXED))
			_mm_pause();
	value = compute(value, 400);
	__atomic_store_n(&thing->word, 0, __ATOMIC_RELEASE);
	return compute(value, 100);
}

static uint64_t rwlock(struct thing *thing, int id, uint64_t value)
{
	pthread_rwlock_rdlock(&thing->many);
	value = compute(value, 20);
	pthread_rwlock_unlock(&thing->many);
	return compute(value, 20);
}

static uint64_t reference_count(struct thing *thing, int id, uint64_t value)
{
	__atomic_add_fetch(&thing->word, 1, __ATOMIC_RELAXED);
	value = compute(value, 20);
	if (__atomic_sub_fetch(&thing->word, 1, __ATOMIC_ACQ_REL) == 0)
		errx(1, "the first reference is never dropped");
	return compute(value, 20);
}

/* It goes up and down too, but nobody looks. */
static uint64_t gauge(struct thing *thing, int id, uint64_t value)
{
	__atomic_add_fetch(&thing->word, 1, __ATOMIC_RELAXED);
	value = compute(value, 20);
	__atomic_sub_fetch(&thing->word, 1, __ATOMIC_RELAXED);
	return compute(value, 20);
}

static uint64_t work(int id)
{
	uint64_t value = id + 1, done;
	char name[16];

	snprintf(name, sizeof(name), "porter-%d", id % CROWD);
	pthread_setname_np(pthread_self(), name);
	for (done = 0; running(); done++)
		value = operation(&things[is_shared ? 0 : id], id, value);
	return done;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		uint64_t (*operation)(struct thing *thing, int id, uint64_t value);
		int nr_threads;
	} kinds[] = {
		{ "mutex", mutex, WORKERS },   { "hog", hog, WORKERS },
		{ "hoard", hoard, WORKERS },   { "spinlock", spinlock, WORKERS },
		{ "rwlock", rwlock, WORKERS }, { "reference_count", reference_count, WORKERS },
		{ "gauge", gauge, WORKERS },   { "crowd", gauge, CROWD },
	};
	int nr_threads = 0;

	for (size_t i = 0; argc > 2 && i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(argv[1], kinds[i].name) != 0)
			continue;
		operation = kinds[i].operation;
		nr_threads = kinds[i].nr_threads;
	}
	if (!operation)
		errx(2, "usage: locks KIND shared|own [SECONDS]");
	is_shared = !strcmp(argv[2], "shared");
	for (int i = 0; i < CROWD; i++)
		things[i].word = operation == reference_count;
	harness_init(argc - 2, argv + 2);
	return report(run_threads(nr_threads, work), true);
}
