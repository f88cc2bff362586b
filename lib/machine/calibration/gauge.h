/* SPDX-License-Identifier: GPL-2.0-only */
/* Measures one point of a curve: it puts lines in a state, and times a pass over them. */
#ifndef MW_MACHINE_CALIBRATION_GAUGE_H
#define MW_MACHINE_CALIBRATION_GAUGE_H

#include "machine/calibration/coherence.h"
#include "machine/calibration/stage.h"

/* The first @nr_threads of @stage are timed. The first @nr_sizes sizes fit in @buffer. */
struct mw_gauge {
	struct mw_stage *stage;
	unsigned int nr_threads;
	unsigned int nr_sizes;
	char *buffer;
};

/* How many threads a stage needs to time @nr_threads: some states take three threads to set up. */
unsigned int mw_gauge_cast(unsigned int nr_threads, unsigned int nr_cores);

/* 0 or -ENOMEM. */
int mw_gauge_init(struct mw_gauge *gauge, struct mw_stage *stage,
		  const struct mw_topology *topology, unsigned int nr_threads);
void mw_gauge_uninit(struct mw_gauge *gauge);
/* In nanoseconds, or 0 if the case needs more threads than the stage has. */
double mw_gauge_time(const struct mw_gauge *gauge, unsigned int which, unsigned int size_index);
/*
 * The same for each line of a strided walk. If @filled, it goes over a chunk of that size, all of which
 * is in the state. Otherwise only its own lines are, and they use up that size of cache.
 */
double mw_gauge_line_time(const struct mw_gauge *gauge, unsigned int which, unsigned int size_index,
			  size_t stride, bool filled);

/* Appends the accesses of case @which. Each timed thread has @size bytes, @spacing apart. */
bool mw_gauge_script(struct mw_script *script, unsigned int which, unsigned int nr_threads,
		     unsigned int cast, size_t size, size_t spacing);

#endif
