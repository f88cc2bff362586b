// SPDX-License-Identifier: GPL-2.0-only
/* OpenMP kernels that keep partial results by thread, in five ways. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_THREADS 8
#define MOMENTS 3
#define BINS 24
#define STEPS 100000

static double moments[MAX_THREADS][MOMENTS];
static long histogram[BINS][MAX_THREADS];

static long *cells[BINS];

static unsigned int next(unsigned int x)
{
	return x * 1664525 + 1013904223;
}

static __attribute__((noinline)) void add_energy(double *energy, int thread, double amount)
{
	energy[thread] += amount;
}

static __attribute__((noinline)) void add_to(double *row, int column)
{
	row[column] += 1;
}

static __attribute__((noinline)) void add_moment(int thread, int k)
{
	moments[thread][k] += 1;
}

static __attribute__((noinline)) void add_sample(int thread, int bin)
{
	histogram[bin][thread]++;
}

static __attribute__((noinline)) void add_particle(int thread, int bin)
{
	cells[bin][thread]++;
}

int main(int argc, char **argv)
{
	double seconds = atof(getenv("RUN_S") ?: "2"), end = omp_get_wtime() + seconds, total = 0;
	int threads = 2, width = argc + 1;
	double *energy = calloc(threads, sizeof(double));
	double *forces = malloc(threads * width * sizeof(double));
	char mode = argv[1][0];
	long done = 0;

	for (int bin = 0; bin < BINS; bin++)
		cells[bin] = calloc(threads, sizeof(long));
	memset(forces, 0, threads * width * sizeof(double));
#pragma omp parallel num_threads(threads) firstprivate(mode, width)
	for (unsigned int me = omp_get_thread_num(), x = me; omp_get_wtime() < end;) {
		__atomic_add_fetch(&done, STEPS, __ATOMIC_RELAXED);
		for (int i = 0; i < STEPS; i++) {
			x = next(next(next(x)));
			if (mode == 'e')
				add_energy(energy, me, 1);
			else if (mode == 'f')
				add_to(&forces[me * width], (x >> 16) % width);
			else if (mode == 'm')
				add_moment(me, (x >> 16) % MOMENTS);
			else if (mode == 'c')
				add_particle(me, (x >> 16) % BINS);
			else
				add_sample(me, (x >> 16) % BINS);
		}
	}
	for (int t = 0; t < threads; t++) {
		total += energy[t];
		for (int j = 0; j < width; j++)
			total += forces[t * width + j];
		for (int k = 0; k < MOMENTS; k++)
			total += moments[t][k];
		for (int bin = 0; bin < BINS; bin++)
			total += histogram[bin][t] + cells[bin][t];
	}
	free(energy);
	free(forces);
	printf("%.0f steps/s\n", done / seconds);
	return total != done;
}
