// SPDX-License-Identifier: GPL-2.0-only
/* Catches one bad_alloc for each line of input. */
#include <cstdint>
#include <cstdio>
#include <new>

static char *volatile kept;

int main(int argc, char **argv)
{
	while (std::getchar() != EOF) {
		try {
			kept = new char[PTRDIFF_MAX / 2 - argc];
		} catch (const std::bad_alloc &) {
			std::puts("caught");
		}
	}
	return 0;
}
