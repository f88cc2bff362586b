// SPDX-License-Identifier: GPL-2.0-only
/*
 * Times one call of OpenBLAS, on vectors that the first thread has just filled and that earlier calls
 * may have gone over since. Prints the name of OpenBLAS's kernels and the median nanoseconds.
 *
 * Usage: blas_calls ddot|daxpy BYTES INCREMENT EARLIER_CALLS CPU...
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define MIN_TRIALS 5
#define MAX_TRIALS 1001
#define TRIALS_NS 3e7
#define FIRST_CPU_ARGUMENT 5

static char *(*kernels)(void);
static double (*ddot)(int count, const double *x, int x_step, const double *y, int y_step);
static void (*daxpy)(int count, double a, const double *x, int x_step, double *y, int y_step);

/* Looked up by name, so that the linters need none of OpenBLAS's headers. */
static void *function(const char *name)
{
	void *library = dlopen("libopenblas.so.0", RTLD_NOW);
	void *found = library ? dlsym(library, name) : NULL;

	if (!found)
		errx(1, "%s", dlerror());
	return found;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* OpenBLAS numbers the calling thread last, and gives it the first part of the work. */
static void pin_threads(char **cpus, int count)
{
	int (*set_affinity)(int thread, size_t size, cpu_set_t *cpus) =
		function("openblas_setaffinity");
	void (*set_threads)(int count) = function("openblas_set_num_threads");

	set_threads(count);
	for (int i = 0; i < count; i++) {
		cpu_set_t only = {};

		CPU_SET(atoi(cpus[i]), &only);
		if (set_affinity((i + count - 1) % count, sizeof(only), &only))
			errx(1, "cannot pin a thread to CPU %s", cpus[i]);
	}
}

/* In huge pages, as memwatchctl model has its arrays. */
static double *new_vectors(size_t size)
{
	size_t whole = (2 * size + HUGE_PAGE - 1) & -HUGE_PAGE;
	double *vectors = aligned_alloc(HUGE_PAGE, whole);

	if (!vectors)
		errx(1, "out of memory");
	madvise(vectors, whole, MADV_HUGEPAGE);
	return vectors;
}

static double time_call(int count, double *x, double *y, int step)
{
	double start;

	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	start = now();
	if (count && ddot)
		ddot(count, x, step, y, step);
	else if (count)
		daxpy(count, 0.5, x, step, y, step);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return now() - start;
}

static int lowest_first(const void *left, const void *right)
{
	double one = *(const double *)left, other = *(const double *)right;

	return (one > other) - (one < other);
}

static double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), lowest_first);
	return values[count / 2];
}

int main(int argc, char **argv)
{
	static double call_ns[MAX_TRIALS], clock_ns[MAX_TRIALS];
	int length, step, count, nr_trials = 0;
	double *x, end;

	if (argc <= FIRST_CPU_ARGUMENT)
		errx(2, "usage: blas_calls ddot|daxpy BYTES INCREMENT EARLIER_CALLS CPU...");
	if (!strcmp(argv[1], "ddot"))
		ddot = function("cblas_ddot");
	kernels = function("openblas_get_corename");
	daxpy = function("cblas_daxpy");
	length = atoi(argv[2]) / (int)sizeof(double);
	step = atoi(argv[3]);
	count = (length + step - 1) / step;
	pin_threads(argv + FIRST_CPU_ARGUMENT, argc - FIRST_CPU_ARGUMENT);
	x = new_vectors(length * sizeof(double));

	for (end = now() + TRIALS_NS;
	     nr_trials < MIN_TRIALS || (nr_trials < MAX_TRIALS && now() < end); nr_trials++) {
		/* Not memset(), which may bypass the caches. */
		for (int i = 0; i < 2 * length; i++)
			x[i] = 1.5;
		for (int left = atoi(argv[4]); left > 0; left--)
			time_call(count, x, x + length, step);
		call_ns[nr_trials] = time_call(count, x, x + length, step);
		clock_ns[nr_trials] = time_call(0, x, x, step);
	}
	printf("%s %.0f\n", kernels(), median(call_ns, nr_trials) - median(clock_ns, nr_trials));
	free(x);
	return 0;
}
