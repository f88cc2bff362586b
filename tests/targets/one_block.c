// SPDX-License-Identifier: GPL-2.0-only
/* Prints its pid and the address of a block, and then waits to be killed. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void)
{
	static void *block;

	block = malloc(64);
	printf("%d %p\n", getpid(), block);
	fflush(stdout);
	return pause();
}
