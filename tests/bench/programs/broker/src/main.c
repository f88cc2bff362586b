// SPDX-License-Identifier: GPL-2.0-only
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "broker.h"

struct cursor {
	atomic_long offset;
	int partition;
};

static _Alignas(128) struct {
	atomic_int stop;
	char mode;
	struct broker *broker;
	session_t *session;
	struct cursor *cursors;
	char rest[96];
} run;

static void *serve(void *arg)
{
	long lane = (long)arg, done = 0;

	for (; !run.stop; done++) {
		if (run.mode == 'l')
			broker_count(run.broker, lane, 100);
		else if (run.mode == 'd')
			broker_drop(run.broker, lane);
		else if (run.mode == 'c')
			run.cursors[lane].offset++;
		else if (run.mode == 'r')
			__atomic_fetch_add(&retries[lane], 1, __ATOMIC_RELAXED);
		else if (lane)
			run.session->topic.acked++;
		else
			run.session->topic.sent++;
	}
	return (void *)done;
}

int main(int argc, char **argv)
{
	double seconds = atof(getenv("RUN_S") ?: "2");
	long done = 0, counted;
	pthread_t threads[2];
	void *result;

	run.mode = argv[1][0];
	run.broker = broker_new(LANES);
	do
		run.session = session_open(1);
	while ((size_t)&run.session->topic.sent % 64 > 48 && (size_t)run.session % 64);
	do
		run.cursors = xmalloc(LANES * sizeof(struct cursor));
	while ((size_t)run.cursors % 64 > 32);
	memset(run.cursors, 0, LANES * sizeof(struct cursor));
	for (long i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, serve, (void *)i);
	usleep(seconds * 1e6);
	run.stop = 1;
	for (int i = 0; i < 2; i++) {
		pthread_join(threads[i], &result);
		done += (long)result;
	}
	counted = broker_total(run.broker) + run.session->topic.sent + run.session->topic.acked +
		  run.cursors[0].offset + run.cursors[1].offset;
	printf("%.0f messages/s\n", done / seconds);
	return counted != done;
}
