// SPDX-License-Identifier: GPL-2.0-only
/* New processes, and a new program. */
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "victim.h"

#define SELF "/proc/self/exe"

static void expect_success(pid_t child)
{
	int status;

	expect(child > 0 && waitpid(child, &status, 0) == child && !status);
}

static void copy_plainly(void *to, const void *from, size_t size)
{
	memcpy(to, from, size);
}

static pid_t fork_by_number(void)
{
	return (pid_t)syscall(SYS_fork);
}

static pid_t fork_by_instruction(void)
{
	long result = SYS_fork;

	__asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
	return (pid_t)result;
}

/* No tally moves in the child, so each slot must be within one lap of its own. */
void fork_each_way(void)
{
	pid_t (*const ways[])(void) = { fork, _Fork, fork_by_number, fork_by_instruction };

	for (auto way : ways) {
		await(is_on());
		pid_t child = way();

		if (!child) {
			check_copy(copy_plainly);
			expect(is_code_pristine());
			run_laps(&control.tallies[GUEST], 10);
			_exit(0);
		}
		expect_success(child);
	}
}

void spawn_each_way(void)
{
	char text[sizeof(control.arena->text)];
	char *arguments[] = { control.arguments[0], control.arena->text, text, NULL };
	pid_t child;

	snprintf(text, sizeof(text), "%lu", draw(&control.tallies[GUEST]));
	memcpy(control.arena->text, text, sizeof(text));
	await(is_on());
	expect(!posix_spawn(&child, SELF, NULL, NULL, arguments, environ));
	expect_success(child);
	await(is_on());
	child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
	if (!child) {
		execv(SELF, arguments);
		_exit(1);
	}
	expect_success(child);
}

void exec_self(void)
{
	snprintf(control.arena->text, sizeof(control.arena->text), "%s", control.arguments[1]);
	control.arguments[1] = control.arena->text;
	await(is_on());
	expect(!execv(SELF, control.arguments));
}
