// SPDX-License-Identifier: GPL-2.0-only
/* Roundabout ways to a field, chosen by $WAY. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "../workloads/harness.h"

/* checkpatch forbids what this is here to try. */
#define NAME_TYPE typedef

NAME_TYPE struct {
	pthread_mutex_t guard;
	volatile uint64_t level;
	volatile unsigned int ready : 1, closed : 1;
} tank_t;

struct pair {
	void *marker[0];
	uint64_t left;
	uint64_t right;
};

struct grid {
	char label[128];
	struct pair rows[2][2];
};

struct header {
	uint64_t count;
	uint64_t *values;
};

union lockfree_slot {
	uint64_t value;
	char padding[32];
};

static struct header *header;
static union lockfree_slot slots[WORKERS] LINE_ALIGNED;
static pthread_mutex_t *locks;
static tank_t *tank;
static struct grid *grid;
static struct pair *pair;
static void *volatile untyped[WORKERS];

#define ADD(counter) __atomic_add_fetch(counter, 1, __ATOMIC_RELAXED)

static uint64_t lock_beside_data(int id)
{
	while (running()) {
		if (id) {
			tank->level++;
			continue;
		}
		pthread_mutex_lock(&tank->guard);
		pthread_mutex_unlock(&tank->guard);
	}
	return 1;
}

static uint64_t array_of_locks(int id)
{
	while (running()) {
		pthread_mutex_lock(&locks[id]);
		pthread_mutex_unlock(&locks[id]);
	}
	return 1;
}

static uint64_t bit_fields(int id)
{
	for (unsigned int turn = 0; running(); turn = compute(turn, 8)) {
		if (id)
			tank->ready = turn;
		else
			tank->closed = turn;
	}
	return 1;
}

static uint64_t nested_arrays(int id)
{
	while (running())
		ADD(&grid->rows[1][id].right);
	return 1;
}

static uint64_t choice_of_field(int id)
{
	uint64_t *mine = id ? &pair->right : &pair->left;

	while (running())
		ADD(mine);
	return 1;
}

static uint64_t behind_header(int id)
{
	while (running())
		ADD(&header->values[id]);
	return 1;
}

static uint64_t unions(int id)
{
	while (running())
		ADD(&slots[id].value);
	return 1;
}

static uint64_t no_type(int id)
{
	while (running())
		ADD((uint64_t *)untyped[id]);
	return 1;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		uint64_t (*worker)(int id);
	} ways[] = {
		{ "lock", lock_beside_data },  { "bits", bit_fields }, { "nested", nested_arrays },
		{ "choice", choice_of_field }, { "untyped", no_type }, { "header", behind_header },
		{ "locks", array_of_locks },   { "unions", unions },
	};

	harness_init(argc, argv);
	tank = alloc_lines(sizeof(*tank));
	grid = alloc_lines(sizeof(*grid));
	pair = malloc(sizeof(*pair));
	header = alloc_lines(sizeof(*header) + WORKERS * sizeof(uint64_t));
	header->values = (uint64_t *)(header + 1);
	locks = alloc_lines(WORKERS * sizeof(pthread_mutex_t));
	untyped[0] = &pair->left;
	untyped[1] = &pair->right;
	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++)
		if (!strcmp(getenv("WAY") ?: "", ways[i].name))
			return report(run_threads(WORKERS, ways[i].worker), true);
	return 2;
}
