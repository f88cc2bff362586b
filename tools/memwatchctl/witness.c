// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compat.h"
#include "memwatchctl/witness.h"

#define NAME "mw-witness"
/* timeout(1) signals its child and then the group, and systemd each process in turn. Those are one. */
#define GRACE_NS (50 * NSEC_PER_MSEC)
/* Somebody may have stopped the witness. */
#define PATIENCE_MS 1000

struct question {
	int signal;
	int wait_ns;
};

pid_t fork_with_socket(int *socket_fd)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -1;
	pid = fork();
	*socket_fd = ends[!pid];
	close(ends[!!pid]);
	if (pid < 0)
		close(*socket_fd);
	return pid;
}

/* Whoever signals memwatchctl by name must miss the witness, or the command would be left out. */
static void change_name(void)
{
	size_t room = strlen(program_invocation_name);

	prctl(PR_SET_NAME, NAME);
	memset(program_invocation_name, 0, room);
	snprintf(program_invocation_name, room + 1, "%s", NAME);
}

static void testify(int socket_fd)
{
	struct question question;
	sigset_t asked;
	bool got;

	change_name();
	if (dup2(socket_fd, STDIN_FILENO) < 0 || mw_close_range(STDIN_FILENO + 1, ~0U))
		_exit(EXIT_FAILURE);
	while (read(STDIN_FILENO, &question, sizeof(question)) == sizeof(question)) {
		sigemptyset(&asked);
		sigaddset(&asked, question.signal);
		got = sigtimedwait(&asked, NULL, &(struct timespec){ 0, question.wait_ns }) > 0;
		send(STDIN_FILENO, &got, sizeof(got), MSG_NOSIGNAL);
	}
	_exit(EXIT_SUCCESS);
}

bool witness_start(struct witness *witness)
{
	*witness = (struct witness){};
	witness->pid = fork_with_socket(&witness->socket_fd);
	if (!witness->pid)
		testify(witness->socket_fd);
	return witness->pid > 0;
}

static bool ask(const struct witness *witness, struct question question)
{
	bool got;

	/* Answers that came too late. */
	while (recv(witness->socket_fd, &got, sizeof(got), MSG_DONTWAIT) > 0)
		continue;
	return send(witness->socket_fd, &question, sizeof(question), MSG_NOSIGNAL | MSG_DONTWAIT) >
		       0 &&
	       poll(&(struct pollfd){ witness->socket_fd, POLLIN }, 1, PATIENCE_MS) > 0 &&
	       read(witness->socket_fd, &got, sizeof(got)) > 0 && got;
}

bool witness_got_too(struct witness *witness, int signal)
{
	bool is_echo = mw_now() - witness->shared_at[signal] < GRACE_NS;

	/* Real-time signals queue up, so each one counts by itself. */
	if (signal >= SIGRTMIN)
		return ask(witness, (struct question){ signal });
	if (!ask(witness, (struct question){ signal, is_echo ? 0 : GRACE_NS }))
		return is_echo;
	witness->shared_at[signal] = mw_now();
	return true;
}

void witness_dismiss(struct witness *witness)
{
	if (witness->pid <= 0)
		return;
	kill(witness->pid, SIGKILL);
	waitpid(witness->pid, NULL, 0);
	close(witness->socket_fd);
	witness->pid = 0;
}
