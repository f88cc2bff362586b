// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "output.h"
#include "verify.h"

#define NR_PAIRS 8
/* Student's t for 95%, with NR_PAIRS - 1 degrees of freedom. */
#define T_95 2.365
/* Any other layout of the heap can make this much of a difference. */
#define MIN_CHANGE 1.02
#define EXIT_CANNOT_RUN 127

struct trial {
	double seconds;
	double peak_bytes;
	uint64_t output_hash;
};

/* @input_at is where standard input starts. @trials has those without the repair first. */
struct verifier {
	const struct plan *plan;
	char *const *argv;
	off_t input_at;
	struct trial trials[NR_PAIRS][2];
};

static bool replace_with_nothing(int fd)
{
	int null = open("/dev/null", O_RDWR);

	return null == fd || (null >= 0 && dup2(null, fd) >= 0 && !close(null));
}

/* Only a file can be read again. */
static off_t prepare_input(void)
{
	struct stat status;

	if (fstat(STDIN_FILENO, &status) || !S_ISREG(status.st_mode))
		replace_with_nothing(STDIN_FILENO);
	return lseek(STDIN_FILENO, 0, SEEK_CUR);
}

static void become_trial(const struct verifier *verifier, bool repaired, int output)
{
	if (repaired)
		plan_apply(verifier->plan, false);
	if (!prctl(PR_SET_PDEATHSIG, SIGTERM) && dup2(output, STDOUT_FILENO) >= 0 &&
	    replace_with_nothing(STDERR_FILENO))
		execvp(*verifier->argv, verifier->argv);
	_exit(EXIT_CANNOT_RUN);
}

/* In whole buffers, so that it does not matter how the writes were cut up. Takes over @fd. */
static uint64_t hash_output(int fd)
{
	FILE *in = mw_must(fdopen(fd, "r"));
	uint64_t words[BUFSIZ / sizeof(uint64_t)], hash = 0;
	size_t size;

	while ((size = fread(memset(words, 0, sizeof(words)), 1, sizeof(words), in))) {
		hash = mw_hash(hash, size);
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			hash = mw_hash(hash, words[i]);
	}
	fclose(in);
	return hash;
}

/* Gives the wait status, or -1 with errno. */
static int run_trial(const struct verifier *verifier, bool repaired, struct trial *trial)
{
	uint64_t start = mw_now();
	struct rusage usage;
	int ends[2], status;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return -1;
	child = fork();
	if (!child)
		become_trial(verifier, repaired, ends[1]);
	close(ends[1]);
	trial->output_hash = hash_output(ends[0]);
	if (child < 0 || wait4(child, &status, 0, &usage) < 0)
		return -1;
	trial->seconds = (double)(mw_now() - start) / NSEC_PER_SEC;
	trial->peak_bytes = (double)usage.ru_maxrss * 1024;
	lseek(STDIN_FILENO, verifier->input_at, SEEK_SET);
	return status;
}

static void explain_failure(const char *command, bool repaired, int status)
{
	if (status < 0)
		mw_log("cannot start a process: %s; see ulimit -a", strerror(errno));
	else if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_CANNOT_RUN && !repaired)
		mw_log("cannot run '%s'; check its path and permissions", command);
	else
		mw_log("'%s' ended with %s %d %s the repair, so it cannot be timed; run it without %s to see why",
		       command, WIFEXITED(status) ? "status" : "signal",
		       WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
		       repaired ? "with" : "without", repaired ? "--verify" : "--fix");
}

/* The two take turns at going first, which cancels a drift in the machine's speed. */
static bool run_trials(struct verifier *verifier)
{
	bool shows_progress = is_capable_terminal(stderr);

	for (unsigned int run = 0; run < 2 * NR_PAIRS; run++) {
		bool repaired = (run + run / 2) % 2;
		int status;

		if (shows_progress)
			fprintf(stderr, "Timing run %u of %u\r", run + 1, 2 * NR_PAIRS);
		status = run_trial(verifier, repaired, &verifier->trials[run / 2][repaired]);
		if (shows_progress)
			fputs(CLEAR_LINE, stderr);
		if (status) {
			explain_failure(*verifier->argv, repaired, status);
			return false;
		}
	}
	return true;
}

/* Geometric means, so that the two times give the speed-up. */
static void put_speed(struct json_object *json, const struct verifier *verifier)
{
	double logs[2] = {}, squares = 0, speedup, margin;

	for (size_t i = 0; i < NR_PAIRS; i++) {
		const struct trial *pair = verifier->trials[i];

		logs[false] += log(pair[false].seconds) / NR_PAIRS;
		logs[true] += log(pair[true].seconds) / NR_PAIRS;
	}
	speedup = exp(logs[false] - logs[true]);
	for (size_t i = 0; i < NR_PAIRS; i++) {
		const struct trial *pair = verifier->trials[i];

		squares += pow(log(pair[false].seconds / pair[true].seconds / speedup), 2);
	}
	margin = exp(T_95 * sqrt(squares / (NR_PAIRS - 1) / NR_PAIRS));

	mw_json_put_text(json, "verdict",
			 speedup / margin > MIN_CHANGE	   ? "faster" :
			 speedup * margin < 1 / MIN_CHANGE ? "slower" :
							     "no_difference");
	mw_json_put_count(json, "pairs", NR_PAIRS);
	mw_json_put_number(json, "seconds_without", exp(logs[false]));
	mw_json_put_number(json, "seconds_with", exp(logs[true]));
	mw_json_put_number(json, "speedup", speedup);
	mw_json_put_number(json, "speedup_low", speedup / margin);
	mw_json_put_number(json, "speedup_high", speedup * margin);
}

static void put_side_effects(struct json_object *json, const struct verifier *verifier)
{
	uint64_t expected = verifier->trials[0][false].output_hash;
	bool steady = true, same = true;
	double extra_bytes = 0;

	for (size_t i = 0; i < NR_PAIRS; i++) {
		const struct trial *pair = verifier->trials[i];

		extra_bytes += (pair[true].peak_bytes - pair[false].peak_bytes) / NR_PAIRS;
		steady &= pair[false].output_hash == expected;
		same &= pair[true].output_hash == expected;
	}
	mw_json_put(json, "extra_bytes", mw_must(json_object_new_int64(llround(extra_bytes))));
	if (steady)
		mw_json_put_flag(json, "same_output", same);
	else
		mw_json_put_null(json, "same_output");
}

bool verify(struct plan *plan, char *const *argv)
{
	struct verifier verifier = { plan, argv, prepare_input() };
	/* With SIGCHLD ignored, the command's status would be lost. */
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	bool ran = run_trials(&verifier);

	signal(SIGCHLD, inherited);
	if (!ran)
		return false;
	plan->verification = mw_json_new();
	put_speed(plan->verification, &verifier);
	put_side_effects(plan->verification, &verifier);
	return true;
}
