// SPDX-License-Identifier: GPL-2.0-only
/*
 * A program with a bug for memwatch to find. Two threads each count their own events, so they share
 * no data, yet they slow each other down. Built with -DFIXED, it has the fix that memwatch advises.
 */
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#ifdef FIXED
#define OWN_LINE alignas(64)
#else
#define OWN_LINE
#endif

#define RUN_SECONDS 2

struct stats {
	OWN_LINE atomic_long requests_received;
	OWN_LINE atomic_long replies_sent;
};

static alignas(64) struct stats stats;

static struct {
	alignas(64) atomic_bool requested;
} stop;

static void *receiver(void *unused)
{
	while (!stop.requested)
		stats.requests_received++;
	return NULL;
}

static void *sender(void *unused)
{
	while (!stop.requested)
		stats.replies_sent++;
	return NULL;
}

int main(int argc, char **argv)
{
	int seconds = RUN_SECONDS;
	pthread_t threads[2];

	if (argc > 1 && (sscanf(argv[1], "%d", &seconds) != 1 || seconds < 1)) {
		fputs("usage: server_stats [SECONDS]\n", stderr);
		return 2;
	}
	if (pthread_create(&threads[0], NULL, receiver, NULL) ||
	    pthread_create(&threads[1], NULL, sender, NULL)) {
		fputs("cannot start a thread\n", stderr);
		return 1;
	}
	sleep(seconds);
	stop.requested = true;
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	printf("%ld million events a second\n",
	       (stats.requests_received + stats.replies_sent) / seconds / 1000000);
	return 0;
}
