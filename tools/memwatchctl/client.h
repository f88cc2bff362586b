/* SPDX-License-Identifier: GPL-2.0-only */
/* Our end of the service's control socket. */
#ifndef MEMWATCHCTL_CLIENT_H
#define MEMWATCHCTL_CLIENT_H

#include "options.h"
#include "service/protocol.h"

/* All zeroes is a closed one. @input holds @size bytes that have yet to make a message. */
struct client {
	bool open;
	int fd;
	char *input;
	size_t size;
};

/* A request for @command, on the pid or --cgroup that @options has, if any. */
struct json_object *client_request(const char *command, const struct options *options);

/*
 * Connects, sends @request, which it takes over, and gives the first answer. On failure it returns
 * NULL, and sets @unusable unless it was the service itself that said no.
 */
struct json_object *client_call(struct client *client, struct json_object *request, bool *unusable,
				struct mw_error *error);
/* Only connects and sends. Close @client either way. */
int client_begin(struct client *client, struct json_object *request, struct mw_error *error);
/* The next message, or NULL if none comes in @timeout_ms. If the service has gone, it is an error. */
struct json_object *client_receive(struct client *client, int timeout_ms);
void client_interrupt(struct client *client);
void client_close(struct client *client);

/* For a command with one answer: gives that, or says what is wrong and gives NULL. */
struct json_object *client_ask(struct json_object *request);
/* The same, printing the answer's notice, and giving the exit status. */
int client_order(struct json_object *request);

#endif
