// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/compat.h"
#include "base/errand.h"

#define CHUNK_SIZE 4096
#define MAX_OUTPUT (1 << 20)

static int ascending(const void *a, const void *b)
{
	return mw_compare(*(const int *)a, *(const int *)b);
}

static void close_others(struct mw_descriptors *kept)
{
	unsigned int next = 0;

	mw_vec_sort(&kept->list, ascending);
	mw_vec_for_each(fd, &kept->list) {
		if ((unsigned int)*fd > next && mw_close_range(next, *fd - 1))
			_exit(EXIT_FAILURE);
		next = *fd + 1;
	}
	if (mw_close_range(next, ~0U))
		_exit(EXIT_FAILURE);
}

pid_t mw_fork_keeping(struct mw_descriptors *kept)
{
	int ready[2];
	char nothing;
	pid_t child;

	if (pipe2(ready, O_CLOEXEC)) {
		child = -errno;
		goto out;
	}
	*mw_vec_push(&kept->list) = STDERR_FILENO;
	*mw_vec_push(&kept->list) = ready[1];
	child = fork();
	if (child < 0)
		child = -errno;
	if (!child)
		close_others(kept);
	close(ready[1]);
	if (child > 0 && read(ready[0], &nothing, sizeof(nothing)) < 0)
		kill(child, SIGKILL);
	if (child)
		close(ready[0]);
out:
	mw_vec_free(&kept->list);
	return child;
}

int mw_errand_start(struct mw_errand *errand, struct mw_descriptors *kept,
		    void (*work)(void *context, FILE *out), void *context)
{
	pid_t child;
	int ends[2];
	FILE *out;

	if (pipe2(ends, O_CLOEXEC)) {
		mw_vec_free(&kept->list);
		return -errno;
	}
	*mw_vec_push(&kept->list) = ends[1];
	child = mw_fork_keeping(kept);
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		out = mw_must(fdopen(ends[1], "w"));
		work(context, out);
		_exit(fflush(out) ? EXIT_FAILURE : EXIT_SUCCESS);
	}
	close(ends[1]);
	if (child < 0) {
		close(ends[0]);
		return child;
	}
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	*errand = (struct mw_errand){ child, ends[0] };
	return 0;
}

bool mw_errand_is_done(struct mw_errand *errand)
{
	ssize_t size = 0;

	while (errand->size < MAX_OUTPUT) {
		errand->output = mw_must(realloc(errand->output, errand->size + CHUNK_SIZE + 1));
		size = read(errand->fd, errand->output + errand->size, CHUNK_SIZE);
		errand->size += max(size, 0);
		errand->output[errand->size] = '\0';
		if (size <= 0)
			break;
	}
	return size >= 0;
}

void mw_errand_end(struct mw_errand *errand)
{
	if (!errand->child)
		return;
	/* The service reaps all of its children itself, after which the pid may be another's. */
	if (!waitpid(errand->child, NULL, WNOHANG)) {
		kill(errand->child, SIGKILL);
		/* Until it has closed its output, it may be stuck in a file system. */
		if (mw_errand_is_done(errand))
			waitpid(errand->child, NULL, 0);
	}
	close(errand->fd);
	free(errand->output);
	*errand = (struct mw_errand){};
}
