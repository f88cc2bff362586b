// SPDX-License-Identifier: GPL-2.0-only
/* Each hook passes its call on to whichever allocator comes next, and notes the block. */
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracking.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static __attribute__((constructor)) void start(void)
{
	const Elf64_Sym *symbol = NULL;
	Dl_info first, own;

	find_next();
	/* A program that only takes malloc's address has a stub, and a symbol that is undefined. */
	table.bypassed =
		dladdr1(dlsym(RTLD_DEFAULT, "malloc"), &first, (void **)&symbol, RTLD_DL_SYMENT) &&
		symbol && symbol->st_shndx != SHN_UNDEF && dladdr(&next, &own) &&
		first.dli_fbase != own.dli_fbase;
}

static __attribute__((noinline)) void *note(void *block, size_t size, struct call call, bool mapped)
{
	struct mw_alloc_mark *mark = likely(block) ? mark_of(block, true) : NULL;

	if (likely(mark))
		*mark = (struct mw_alloc_mark){
			site_search(call, mapped),
			likely(size < MW_ALLOC_LARGE) ? size : list_large((uintptr_t)block, size),
		};
	return block;
}

/* Before the block is freed, since another thread may get it at once. Returns what was noted. */
static struct mw_alloc_mark forget(const void *block)
{
	struct mw_alloc_mark *mark = likely(block) ? mark_of(block, false) : NULL, old = {};

	if (likely(mark)) {
		old = *mark;
		*mark = (struct mw_alloc_mark){};
	}
	return old;
}

static void recall(const void *block, struct mw_alloc_mark old)
{
	struct mw_alloc_mark *mark = mark_of(block, false);

	if (mark)
		*mark = old;
}

/* This and free() run the most, so what is rare is kept out of them. */
HOOK void *malloc(size_t size)
{
	void *block = HAS_NEXT(malloc) ? next.malloc(size) : NULL;
	const struct mw_alloc_site *site = site_at_once(THIS_CALL);
	struct mw_alloc_mark *mark;

	if (unlikely(!site || size >= MW_ALLOC_LARGE || !mark_at_once(block, &mark)))
		return note(block, size, THIS_CALL, false);
	*mark = (struct mw_alloc_mark){ site->number, size };
	return block;
}

static __attribute__((noinline)) void free_slowly(void *block)
{
	forget(block);
	if (HAS_NEXT(free))
		next.free(block);
}

HOOK void free(void *block)
{
	struct mw_alloc_mark *mark;

	if (unlikely(!mark_at_once(block, &mark) || !next.free)) {
		free_slowly(block);
		return;
	}
	*mark = (struct mw_alloc_mark){};
	next.free(block);
}

HOOK void *calloc(size_t count, size_t size)
{
	return HAS_NEXT(calloc) ? note(next.calloc(count, size), count * size, THIS_CALL, false) :
				  NULL;
}

HOOK void *realloc(void *old, size_t size)
{
	struct mw_alloc_mark mark = forget(old);
	void *block = HAS_NEXT(realloc) ? next.realloc(old, size) : NULL;

	if (!block && size)
		recall(old, mark);
	return note(block, size, THIS_CALL, false);
}

HOOK void *aligned_alloc(size_t alignment, size_t size)
{
	return HAS_NEXT(aligned_alloc) ?
		       note(next.aligned_alloc(alignment, size), size, THIS_CALL, false) :
		       NULL;
}

HOOK void *memalign(size_t alignment, size_t size)
{
	return HAS_NEXT(memalign) ? note(next.memalign(alignment, size), size, THIS_CALL, false) :
				    NULL;
}

HOOK int posix_memalign(void **block, size_t alignment, size_t size)
{
	int err = HAS_NEXT(posix_memalign) ? next.posix_memalign(block, alignment, size) : ENOMEM;

	if (!err)
		note(*block, size, THIS_CALL, false);
	return err;
}

HOOK void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *block = next_mmap(address, size, protection, flags, fd, offset);

	return block == MAP_FAILED || flags & MAP_STACK ? block :
							  note(block, size, THIS_CALL, true);
}

HOOK __typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

HOOK int munmap(void *block, size_t size)
{
	forget(block);
	return HAS_NEXT(munmap) ? next.munmap(block, size) : (int)syscall(SYS_munmap, block, size);
}

HOOK void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
	struct mw_alloc_mark mark = forget(old);
	void *block = NULL;
	va_list args;

	va_start(args, flags);
	if (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP))
		block = va_arg(args, void *);
	va_end(args);
	block = HAS_NEXT(mremap) ? next.mremap(old, old_size, size, flags, block) : MAP_FAILED;
	if (block != MAP_FAILED)
		return note(block, size, THIS_CALL, true);
	recall(old, mark);
	return block;
}
