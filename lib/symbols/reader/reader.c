// SPDX-License-Identifier: GPL-2.0-only
/* memwatch's side: starting readers, waiting for them, and giving up on them. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/compat.h"
#include "base/text.h"
#include "symbols/reader/reader.h"
#include "symbols/symboliser.h"

#define DEFAULT_PATIENCE_NS (60 * NSEC_PER_SEC)
#define MAX_RESTARTS 3
#define MAX_KEPT_BYTES (256 << 20)
#define MAX_BUILD_ID_LENGTH 128
/* One question can be about every file of two stacks, and each may have a dwz file too. */
#define MAX_DOWNLOADS (4 * MW_MAX_ACTIVATIONS)
#define REAP_NS NSEC_PER_SEC
#define REAP_POLL_US 100

static MW_DECLARE_VEC(struct mw_reader *) readers;
static uint64_t usual_patience_ns = DEFAULT_PATIENCE_NS;

/*
 * A reader is this same program, executed anew: it shares none of our memory, and an upgrade cannot
 * leave us with one of another version. Running before main(), this serves every program that can
 * start one.
 */
static __attribute__((constructor)) void serve_if_reader(int argc, char **argv)
{
	if (argc != 1 || strcmp(argv[0], MW_READER_NAME) != 0)
		return;
	/* What its parent had inherited is not for a reader. */
	if (mw_close_range(MW_READER_SOCKET + 1, ~0U))
		_exit(EXIT_FAILURE);
	mw_reader_serve();
}

/* A reader that is stuck in a file system cannot be killed, so the wait for it has a limit. */
static void end_process(struct mw_reader *reader)
{
	uint64_t deadline = mw_now() + REAP_NS;

	if (!reader->child)
		return;
	close(reader->socket_fd);
	/* If SIGCHLD is ignored, the pid of one that has ended may be another's by now. */
	while (!waitpid(reader->child, NULL, WNOHANG) && mw_now() < deadline) {
		kill(reader->child, SIGKILL);
		usleep(REAP_POLL_US);
	}
	reader->child = 0;
}

/* Takes over @failure. */
static void give_up(struct mw_reader *reader, char *failure)
{
	end_process(reader);
	if (reader->failure)
		free(failure);
	else
		reader->failure = failure;
}

void mw_readers_stop(void)
{
	mw_vec_for_each(reader, &readers)
		give_up(*reader, mw_strdup("was stopped"));
}

/* After a fork, the child must not use its parent's readers: their answers would get mixed up. */
static void disown_readers(void)
{
	mw_vec_for_each(reader, &readers) {
		if ((*reader)->child)
			close((*reader)->socket_fd);
		(*reader)->child = 0;
		(*reader)->inherited = true;
	}
	mw_readers_stop();
}

/* With a session of its own and no signals, it outlasts the Ctrl-C that asks for the report. */
static int spawn(int socket_fd, pid_t *child)
{
	const char *libraries = getenv("LD_LIBRARY_PATH");
	char *variable = libraries ? mw_format("LD_LIBRARY_PATH=%s", libraries) : NULL;
	char *const arguments[] = { MW_READER_NAME, NULL };
	char *const environment[] = { variable, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all;
	int err;

	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	err = posix_spawn_file_actions_adddup2(&actions, socket_fd, MW_READER_SOCKET);
	err = err   ?:
		      posix_spawn(child, "/proc/self/exe", &actions, &attributes, arguments,
				  environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	free(variable);
	return -err;
}

static int start_process(struct mw_reader *reader)
{
	int ends[2], err;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	err = spawn(ends[1], &reader->child);
	close(ends[1]);
	reader->socket_fd = ends[0];
	if (err)
		close(ends[0]);
	return err;
}

static void confine(struct mw_reader *reader)
{
	struct mw_packet *packet = mw_reader_begin(reader, MW_ASK_CONFINE);
	const struct mw_rights *rights = reader->rights;
	int err;

	mw_put_number(packet, rights->uid);
	mw_put_number(packet, rights->gid);
	mw_put_number(packet, rights->nr_groups);
	for (size_t i = 0; i < rights->nr_groups; i++)
		mw_put_number(packet, rights->groups[i]);
	mw_put_number(packet, mw_symbols_are_brief);
	mw_reader_ask(reader);
	err = (int)mw_take_at_most(packet, MW_MAX_ERRNO);
	if (mw_reader_accept(reader) && err)
		give_up(reader, mw_format("cannot be confined by a seccomp filter here (%s)",
					  strerror(err)));
}

struct mw_reader *mw_reader_new(const struct mw_rights *rights, uint64_t patience_ns)
{
	struct mw_reader *reader = mw_zalloc(sizeof(*reader));
	int err;

	reader->rights = mw_rights_copy(rights);
	reader->patience_ns = patience_ns;
	reader->nr_lives = MAX_RESTARTS;
	err = start_process(reader);
	if (err)
		give_up(reader, mw_format("cannot be started (%s)", strerror(-err)));
	else
		confine(reader);
	return reader;
}

void mw_reader_free(struct mw_reader *reader)
{
	end_process(reader);
	mw_packet_uninit(&reader->packet);
	free(reader->failure);
	free(reader->rights);
	free(reader);
}

static struct mw_reader *start(const struct mw_rights *rights, unsigned int nr_lives)
{
	struct mw_reader *reader = mw_reader_new(rights, 0);

	if (!readers.count) {
		pthread_atfork(NULL, NULL, disown_readers);
		atexit(mw_readers_stop);
	}
	*mw_vec_push(&readers) = reader;
	reader->nr_lives = min(reader->nr_lives, nr_lives);
	return reader;
}

struct mw_reader *mw_reader_for(const struct mw_rights *rights)
{
	for (size_t i = readers.count; i--;) {
		struct mw_reader *last = readers.items[i];

		if (!last->inherited && mw_rights_equal(last->rights, rights))
			return last->failure && last->nr_lives ? start(rights, last->nr_lives - 1) :
								 last;
	}
	return start(rights, MAX_RESTARTS);
}

struct mw_packet *mw_reader_begin(struct mw_reader *reader, enum mw_question question)
{
	mw_packet_clear(&reader->packet);
	mw_put_number(&reader->packet, question);
	return &reader->packet;
}

bool mw_is_build_id(const char *text)
{
	size_t length = strspn(text, "0123456789abcdef");

	return length && length <= MAX_BUILD_ID_LENGTH && !text[length];
}

static uint64_t patience_of(const struct mw_reader *reader)
{
	return reader->patience_ns ?: usual_patience_ns;
}

/* Sends the reader's packet, and replaces it with the reply. */
static int exchange(struct mw_reader *reader)
{
	uint64_t deadline = mw_now() + patience_of(reader);

	return mw_packet_send(reader->socket_fd, &reader->packet, deadline) ?:
		       mw_packet_receive(reader->socket_fd, &reader->packet, deadline);
}

static int download_for(struct mw_reader *reader)
{
	const char *build_id = mw_take_text(&reader->packet);
	int fd, err;

	if (!build_id || !mw_is_build_id(build_id))
		return -EPROTO;
	fd = mw_debuginfod_open(build_id);
	mw_packet_clear(&reader->packet);
	mw_put_fd(&reader->packet, fd);
	err = exchange(reader);
	if (fd >= 0)
		close(fd);
	return err;
}

void mw_reader_ask(struct mw_reader *reader)
{
	int err = reader->failure ? -EPIPE : exchange(reader);

	for (int nr_downloads = 0; !err; nr_downloads++) {
		if (mw_take_at_most(&reader->packet, MW_REPLY_DOWNLOAD) == MW_REPLY_ANSWER)
			return;
		err = nr_downloads < MAX_DOWNLOADS ? download_for(reader) : -EPROTO;
	}
	mw_packet_clear(&reader->packet);
	reader->packet.bad = true;
	if (err == -ETIMEDOUT) {
		/* A replacement would probably hang too, and delay the report again. */
		reader->nr_lives = 0;
		give_up(reader, mw_format("gave no answer in %g s",
					  (double)patience_of(reader) / NSEC_PER_SEC));
	} else if (err != -EPROTO) {
		give_up(reader, mw_strdup("crashed or ran out of memory"));
	}
}

bool mw_reader_accept(struct mw_reader *reader)
{
	if (!mw_packet_expect(&reader->packet, reader->packet.at == reader->packet.size))
		give_up(reader, mw_strdup("gave an answer that makes no sense"));
	else if (reader->nr_bytes > MAX_KEPT_BYTES)
		give_up(reader, mw_strdup("gave more names than can be kept"));
	return !reader->failure;
}

void mw_readers_set_patience(uint64_t patience_ns)
{
	usual_patience_ns = patience_ns;
}

const char *mw_readers_failure(void)
{
	mw_vec_for_each(reader, &readers)
		if ((*reader)->failure && !(*reader)->inherited)
			return (*reader)->failure;
	return NULL;
}
