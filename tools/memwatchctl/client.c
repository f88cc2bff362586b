// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client.h"

/* Attaching to thousands of threads takes the service a while. */
#define ANSWER_SECONDS 30
#define CHUNK_SIZE 65536

struct json_object *client_request(const char *command, const struct options *options)
{
	struct json_object *request = mw_json_new();

	mw_json_put_count(request, "version", MW_PROTOCOL_VERSION);
	mw_json_put_count(request, "own_pid", getpid());
	mw_json_put_text(request, "command", command);
	mw_json_put_count_if(request, "pid", options->pid, options->pid);
	mw_json_put_text(request, "cgroup", options->cgroup);
	return request;
}

static int connect_to_service(struct client *client)
{
	int directory = open(mw_run_dir(), O_PATH | O_DIRECTORY | O_CLOEXEC), err = 0;
	struct sockaddr_un address = mw_control_address(directory);
	struct timeval patience = { ANSWER_SECONDS };

	if (directory < 0)
		return -errno;
	client->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	client->open = client->fd >= 0;
	if (!client->open ||
	    setsockopt(client->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
	    connect(client->fd, (struct sockaddr *)&address, sizeof(address)))
		err = -errno;
	close(directory);
	return err;
}

static struct json_object *failure(const char *text)
{
	struct json_object *message = mw_json_new();

	mw_json_put_text(message, "error", text);
	mw_json_put_flag(message, "unusable", true);
	return message;
}

static struct json_object *take_message(struct client *client, char *end)
{
	struct json_object *message;

	*end++ = '\0';
	message = mw_json_parse(client->input);
	client->size -= end - client->input;
	memmove(client->input, end, client->size);
	return message ?: failure("the service's answer makes no sense; restart it");
}

struct json_object *client_receive(struct client *client, int timeout_ms)
{
	char *end = client->size ? memchr(client->input, '\n', client->size) : NULL;

	while (!end) {
		ssize_t size;

		if (poll(&(struct pollfd){ client->fd, POLLIN }, 1, timeout_ms) == 0)
			return NULL;
		client->input = mw_must(realloc(client->input, client->size + CHUNK_SIZE));
		size = recv(client->fd, client->input + client->size, CHUNK_SIZE, MSG_DONTWAIT);
		if (size < 0 && errno == EAGAIN)
			continue;
		if (size <= 0)
			return failure("the service has gone; see its log, or use --no-service");
		end = memchr(client->input + client->size, '\n', size);
		client->size += size;
	}
	return take_message(client, end);
}

int client_begin(struct client *client, struct json_object *request, struct mw_error *error)
{
	int err = connect_to_service(client);
	char *line;

	if (err)
		return mw_fail(
			error, err,
			"memwatchd does not answer in %s: %s; run systemctl start memwatchd, or set MEMWATCH_RUN_DIR",
			mw_run_dir(), strerror(-err));
	line = mw_format("%s\n", mw_json_line(request));
	/* If this fails, the service has said why or has gone, and reading tells which. */
	send(client->fd, line, strlen(line), MSG_NOSIGNAL);
	free(line);
	return 0;
}

static struct json_object *exchange(struct client *client, struct json_object *request)
{
	struct mw_error error;

	if (client_begin(client, request, &error))
		return failure(error.text);
	return client_receive(client, ANSWER_SECONDS * 1000) ?:
		       failure("memwatchd does not answer; restart it");
}

struct json_object *client_call(struct client *client, struct json_object *request, bool *unusable,
				struct mw_error *error)
{
	struct json_object *answer = exchange(client, request);

	json_object_put(request);
	if (!mw_json_text(answer, "error"))
		return answer;
	mw_fail(error, -EIO, "%s", mw_json_text(answer, "error"));
	*unusable = mw_json_flag(answer, "unusable");
	json_object_put(answer);
	client_close(client);
	return NULL;
}

void client_interrupt(struct client *client)
{
	send(client->fd, "\n", 1, MSG_NOSIGNAL);
}

void client_close(struct client *client)
{
	if (client->open)
		close(client->fd);
	free(client->input);
	*client = (struct client){};
}

struct json_object *client_ask(struct json_object *request)
{
	struct client client = {};
	struct mw_error error;
	bool unusable;
	struct json_object *answer = client_call(&client, request, &unusable, &error);

	client_close(&client);
	if (!answer)
		mw_log("%s", error.text);
	else if (mw_json_text(answer, "warning"))
		mw_log("%s", mw_json_text(answer, "warning"));
	return answer;
}

int client_order(struct json_object *request)
{
	struct json_object *answer = client_ask(request);

	if (!answer)
		return EXIT_FAILURE;
	fprintf(stderr, "%s\n", mw_json_text(answer, "notice") ?: "Done.");
	json_object_put(answer);
	return EXIT_SUCCESS;
}
