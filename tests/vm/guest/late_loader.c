// SPDX-License-Identifier: GPL-2.0-only
/* Usage: late_loader LIBRARY. Stops itself; once continued, loads the library and runs its main. */
#include <dlfcn.h>
#include <err.h>
#include <signal.h>
#include <stddef.h>

int main(int argc, char **argv)
{
	int (*entry)(void);
	void *library;

	if (argc != 2)
		errx(2, "usage: late_loader LIBRARY");
	raise(SIGSTOP);
	library = dlopen(argv[1], RTLD_NOW);
	entry = library ? dlsym(library, "main") : NULL;
	if (!entry)
		errx(1, "%s", dlerror());
	return entry();
}
