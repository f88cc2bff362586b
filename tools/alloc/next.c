// SPDX-License-Identifier: GPL-2.0-only
#include <dlfcn.h>
#include <sys/syscall.h>

#include "hook.h"

#define FIND(name) (next.name = find(RTLD_NEXT, #name))

/* What dlsym() and dladdr1() call. libc exported them for as long as those were in libdl, which a program may lack. */
void *_dl_sym(void *handle, const char *name, void *caller) __attribute__((weak));
int _dl_addr(const void *address, Dl_info *info, struct link_map **map, const Elf64_Sym **symbol)
	__attribute__((weak));

struct originals next;

static void *find(void *scope, const char *name)
{
	return _dl_sym ? _dl_sym(scope, name, &next) : dlsym(scope, name);
}

static bool describe(const void *address, Dl_info *info, const Elf64_Sym **symbol)
{
	return _dl_addr ? _dl_addr(address, info, NULL, symbol) :
			  dladdr1(address, info, (void **)symbol, RTLD_DL_SYMENT);
}

/* A program that only takes a function's address has a stub, and a symbol that is undefined. */
bool is_overridden(const char *name)
{
	const Elf64_Sym *symbol = NULL;
	Dl_info first, own;

	return describe(find(RTLD_DEFAULT, name), &first, &symbol) && symbol &&
	       symbol->st_shndx != SHN_UNDEF && describe(&next, &own, &symbol) &&
	       first.dli_fbase != own.dli_fbase;
}

void find_next(void)
{
	static bool started;

	if (started)
		return;
	started = true;
	/* dlopen() and pthread_create() both allocate first, so neither has happened yet. */
	if (!is_sanitized())
		objects_init();
	FIND(syscall);
	FIND(malloc);
	FIND(free);
	FIND(calloc);
	FIND(realloc);
	FIND(aligned_alloc);
	FIND(memalign);
	FIND(posix_memalign);
	FIND(mmap);
	FIND(munmap);
	FIND(mremap);
	FIND(mlockall);
	FIND(setrlimit);
	FIND(prlimit);
	FIND(prctl);
	FIND(chroot);
	FIND(setns);
	FIND(setuid);
	FIND(setreuid);
	FIND(setresuid);
}

void *next_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	if (HAS_NEXT(mmap))
		return next.mmap(address, size, protection, flags, fd, offset);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return (void *)next.syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}
