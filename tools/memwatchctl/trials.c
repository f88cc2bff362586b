// SPDX-License-Identifier: GPL-2.0-only
/* Runs the command for --verify, with its input and our signals handled as for any other run. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "memwatchctl/child.h"
#include "memwatchctl/output.h"
#include "memwatchctl/trials.h"
#include "repair/verify.h"

/* @input_at is where standard input starts, or -1. */
struct verifier {
	const struct mw_repair_plan *plan;
	char *const *argv;
	off_t input_at;
	struct mw_trial_pair pairs[MW_NR_TRIAL_PAIRS];
};

/* @plan is NULL for a run without the repair. */
struct setup {
	const struct mw_repair_plan *plan;
	bool has_input;
	int output;
};

static bool replace_with_nothing(int fd)
{
	int null = open("/dev/null", O_RDWR);

	return null == fd || (null >= 0 && dup2(null, fd) >= 0 && !close(null));
}

/* Only a file can be read again. Gives -1 for anything else. */
static off_t input_position(void)
{
	struct stat status;

	return !fstat(STDIN_FILENO, &status) && S_ISREG(status.st_mode) ?
		       lseek(STDIN_FILENO, 0, SEEK_CUR) :
		       -1;
}

/* Piped input cannot be given to every run, and a command without its input is not worth timing. */
static bool misses_input(const struct verifier *verifier)
{
	int waiting = 0;

	if (verifier->input_at >= 0 || isatty(STDIN_FILENO) ||
	    ioctl(STDIN_FILENO, FIONREAD, &waiting) || !waiting)
		return false;
	mw_log("--verify cannot give piped input to each of its runs; redirect standard input from a file, or from /dev/null");
	return true;
}

static void prepare_trial(const void *context)
{
	const struct setup *setup = context;

	if (setup->plan)
		mw_repair_plan_apply(setup->plan, false);
	if (prctl(PR_SET_PDEATHSIG, SIGTERM) || dup2(setup->output, STDOUT_FILENO) < 0 ||
	    !replace_with_nothing(STDERR_FILENO) ||
	    (!setup->has_input && !replace_with_nothing(STDIN_FILENO)))
		_exit(EXIT_FAILURE);
}

/* Fills @buffer, unless the output ends first or is no longer of interest. Gives the size. */
static size_t read_output(struct child *child, int fd, char *buffer, size_t room)
{
	size_t size = 0;
	ssize_t got = 1;

	while (got > 0 && size < room && (child->pid || !child->interruption))
		if (child_wait(child, fd, NSEC_PER_SEC)) {
			got = read(fd, buffer + size, room - size);
			size += max(got, 0);
		}
	return size;
}

/* In whole buffers, so that it does not matter how the writes were cut up. */
static uint64_t hash_output(struct child *child, int fd)
{
	uint64_t words[BUFSIZ / sizeof(uint64_t)], hash = 0;
	size_t size;

	while ((size = read_output(child, fd, memset(words, 0, sizeof(words)), sizeof(words)))) {
		hash = mw_hash(hash, size);
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			hash = mw_hash(hash, words[i]);
	}
	return hash;
}

/* Says why, and returns false, if the command cannot be started. */
static bool run_trial(const struct verifier *verifier, bool repaired, struct mw_trial *trial,
		      struct child *child)
{
	struct setup setup = { repaired ? verifier->plan : NULL, verifier->input_at >= 0 };
	struct mw_tenders tenders = {};
	uint64_t start;
	bool started;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC)) {
		mw_log("cannot make a pipe: %s; see ulimit -a", strerror(errno));
		return false;
	}
	setup.output = ends[1];
	started = child_fork(child, verifier->argv, prepare_trial, &setup);
	close(ends[1]);
	if (started) {
		mw_repair_plan_tend(setup.plan, child->pid, &tenders);
		start = mw_now();
		started = child_exec(child, *verifier->argv);
		trial->output_hash = hash_output(child, ends[0]);
		while (child->pid)
			child_wait(child, -1, NSEC_PER_SEC);
		trial->seconds = (double)(mw_now() - start) / NSEC_PER_SEC;
		trial->peak_bytes = (double)child->usage.ru_maxrss * 1024;
		child_end(child);
		mw_tenders_end(&tenders);
	}
	close(ends[0]);
	if (setup.has_input)
		lseek(STDIN_FILENO, verifier->input_at, SEEK_SET);
	return started;
}

/* After a signal that was meant to end the command, we die of it too, even if this run caught it. */
static bool went_well(const struct child *child, const char *command, bool repaired)
{
	int status = child->status;

	if (WIFSIGNALED(status) && sigismember(&child->taken, WTERMSIG(status)))
		child_die_of(WTERMSIG(status));
	if (child->interruption)
		child_die_of(child->interruption);
	if (status)
		mw_log("'%s' ended with %s %d %s the repair, so it cannot be timed; run it without %s to see why",
		       command, WIFEXITED(status) ? "status" : "signal",
		       WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
		       repaired ? "with" : "without", repaired ? "--verify" : "--fix");
	return !status;
}

/* The two take turns at going first, which cancels a drift in the machine's speed. */
static bool run_trials(struct verifier *verifier)
{
	bool shows_progress = is_capable_terminal(stderr);

	for (unsigned int run = 0; run < 2 * MW_NR_TRIAL_PAIRS; run++) {
		struct mw_trial_pair *pair = &verifier->pairs[run / 2];
		bool repaired = (run + run / 2) % 2;
		struct child child;
		bool ran;

		if (shows_progress)
			fprintf(stderr, "Timing run %u of %u\r", run + 1, 2 * MW_NR_TRIAL_PAIRS);
		ran = run_trial(verifier, repaired, repaired ? &pair->with : &pair->without,
				&child);
		if (shows_progress)
			fputs(CLEAR_LINE, stderr);
		if (!ran || misses_input(verifier) || !went_well(&child, *verifier->argv, repaired))
			return false;
	}
	return true;
}

bool trials_run(struct mw_repair_plan *plan, char *const *argv)
{
	struct verifier verifier = { plan, argv, input_position() };

	if (misses_input(&verifier) || !run_trials(&verifier))
		return false;
	plan->verification = mw_repair_verify(verifier.pairs);
	return true;
}
