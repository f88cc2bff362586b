/* SPDX-License-Identifier: GPL-2.0-only */
/* A message broker's bookkeeping. Each mode of main.c strains another part of it. */
#ifndef BROKER_H
#define BROKER_H

#include <stdatomic.h>
#include <stddef.h>

#define LANES 4

typedef struct {
	const char *name;
	atomic_long sent, acked;
	int priority;
} topic_t;

typedef struct session {
	int id;
	topic_t topic;
} session_t;

struct lane {
	atomic_long messages;
	atomic_long bytes;
};

struct broker {
	int nr_lanes;
	struct lane *lanes;
	atomic_long *drops;
};

/* Written by each lane's thread, and summed for the status page. */
extern volatile long retries[LANES];

session_t *session_open(int id);
struct broker *broker_new(int nr_lanes);
void broker_count(struct broker *b, int lane, size_t bytes);
void broker_drop(struct broker *b, int lane);
long broker_total(const struct broker *b);
void *xmalloc(size_t size);

#endif
