// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints the path of the preloaded library, if it has it. Given a user's id, it leaves a child that waits
 * for memwatchctl to end, becomes that user, and only then executes this program again.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int outlive(pid_t watcher, uid_t user, const char *self)
{
	if (fork())
		return 0;
	/* Its link goes as it exits, whether or not it has been waited for. */
	for (char path[32], target; snprintf(path, sizeof(path), "/proc/%d/exe", watcher) &&
				    readlink(path, &target, 1) > 0;)
		usleep(10000);
	return setuid(user) || execl(self, self, NULL);
}

int main(int argc, char **argv)
{
	char line[512];
	FILE *maps;

	if (argc > 1)
		return outlive(getppid(), strtoul(argv[1], NULL, 10), argv[0]);
	maps = fopen("/proc/self/maps", "r");
	while (fgets(line, sizeof(line), maps))
		if (strstr(line, "libmemwatch-"))
			return fputs(strchr(line, '/'), stdout) < 0;
	return 0;
}
