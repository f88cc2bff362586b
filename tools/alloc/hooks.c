// SPDX-License-Identifier: GPL-2.0-only
/* Each hook passes its call on to whichever allocator comes next, and notes the block. */
#include <errno.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "base/compat.h"
#include "tracking.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* The program gets the memory that it would get alone: if it is refused for our sake, it asks again. */
#define INSIST(request, size) ((request) ?: make_way(size) ? (request) : NULL)

static __attribute__((noinline)) void *note(void *block, size_t size, struct call call, bool mapped)
{
	struct visit visit = visit_begin();
	struct records *in = visit.records;
	struct mw_alloc_mark *mark = likely(in && block) ? mark_of(in, block, true) : NULL;

	if (likely(mark)) {
		uint16_t marked_size = likely(size < MW_ALLOC_LARGE) ?
					       size :
					       list_large(&in->table, (uintptr_t)block, size);

		*mark = (struct mw_alloc_mark){ site_search(call, mapped, in), marked_size };
	}
	visit_end(&visit);
	if (unlikely(__atomic_load_n(&room_ran_out, __ATOMIC_RELAXED)))
		step_aside(MW_ABSENT_SHORT);
	return block;
}

/* Returns what was noted before. */
static __attribute__((noinline)) struct mw_alloc_mark replace_mark(const void *block,
								   struct mw_alloc_mark fresh)
{
	struct visit visit = visit_begin();
	struct mw_alloc_mark *mark, old = {};

	mark = likely(visit.records && block) ? mark_of(visit.records, block, false) : NULL;
	if (likely(mark)) {
		old = *mark;
		*mark = fresh;
	}
	visit_end(&visit);
	return old;
}

/* Before the block is freed, since another thread may get it at once. */
static struct mw_alloc_mark forget(const void *block)
{
	return replace_mark(block, (struct mw_alloc_mark){});
}

/* Most calls end here, so all that is rare is kept out of it. */
static __always_inline void *note_block(void *block, size_t size, struct call call)
{
	const struct mw_alloc_site *site;
	struct mw_alloc_mark *mark;
	struct visit visit;

	if (unlikely(size >= MW_ALLOC_LARGE || !visit_at_once(&visit)))
		return note(block, size, call, false);
	site = likely(visit.records) ? site_at_once(visit.records, call) : NULL;
	if (unlikely(!site || !block || !mark_at_once(visit.records, block, &mark))) {
		visit_end(&visit);
		return note(block, size, call, false);
	}
	*mark = (struct mw_alloc_mark){ site->number, size };
	visit_end(&visit);
	return block;
}

HOOK void *malloc(size_t size)
{
	if (!is_tracking())
		return HAS_NEXT(malloc) ? next.malloc(size) : NULL;
	return note_block(INSIST(next.malloc(size), size), size, THIS_CALL);
}

static __attribute__((noinline)) void free_slowly(void *block)
{
	if (block && is_tracking())
		forget(block);
	if (HAS_NEXT(free))
		next.free(block);
}

HOOK void free(void *block)
{
	struct mw_alloc_mark *mark;
	struct visit visit;

	if (likely(visit_at_once(&visit))) {
		if (likely(visit.records && mark_at_once(visit.records, block, &mark))) {
			*mark = (struct mw_alloc_mark){};
			visit_end(&visit);
			next.free(block);
			return;
		}
		visit_end(&visit);
	}
	free_slowly(block);
}

HOOK void *calloc(size_t count, size_t each)
{
	size_t size;

	if (!is_tracking() || __builtin_mul_overflow(count, each, &size))
		return HAS_NEXT(calloc) ? next.calloc(count, each) : NULL;
	return note_block(INSIST(next.calloc(count, each), size), size, THIS_CALL);
}

HOOK void *realloc(void *old, size_t size)
{
	struct mw_alloc_mark mark;
	void *block;

	if (!is_tracking())
		return HAS_NEXT(realloc) ? next.realloc(old, size) : NULL;
	mark = forget(old);
	/* With no size it frees, and so must not be asked twice. */
	block = size ? INSIST(next.realloc(old, size), size) : next.realloc(old, size);
	if (!block && size)
		replace_mark(old, mark);
	return note_block(block, size, THIS_CALL);
}

HOOK void *aligned_alloc(size_t alignment, size_t size)
{
	if (!is_tracking())
		return HAS_NEXT(aligned_alloc) ? next.aligned_alloc(alignment, size) : NULL;
	return note(INSIST(next.aligned_alloc(alignment, size), size + alignment), size, THIS_CALL,
		    false);
}

HOOK void *memalign(size_t alignment, size_t size)
{
	if (!is_tracking())
		return HAS_NEXT(memalign) ? next.memalign(alignment, size) : NULL;
	return note(INSIST(next.memalign(alignment, size), size + alignment), size, THIS_CALL,
		    false);
}

HOOK int posix_memalign(void **block, size_t alignment, size_t size)
{
	int err;

	if (!is_tracking())
		return HAS_NEXT(posix_memalign) ? next.posix_memalign(block, alignment, size) :
						  ENOMEM;
	err = next.posix_memalign(block, alignment, size);
	if (err == ENOMEM && make_way(size + alignment))
		err = next.posix_memalign(block, alignment, size);
	if (!err)
		note(*block, size, THIS_CALL, false);
	return err;
}

/* EAGAIN is the limit on locked memory. */
static bool is_worth_retrying(const void *mapping, size_t size)
{
	return mapping == MAP_FAILED && (errno == ENOMEM || errno == EAGAIN) && make_way(size);
}

HOOK void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *block;

	if (!is_tracking())
		return next_mmap(address, size, protection, flags, fd, offset);
	block = next.mmap(address, size, protection, flags, fd, offset);
	if (is_worth_retrying(block, size))
		return next.mmap(address, size, protection, flags, fd, offset);
	return block == MAP_FAILED || flags & MAP_STACK ? block :
							  note(block, size, THIS_CALL, true);
}

HOOK __typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

HOOK int munmap(void *block, size_t size)
{
	if (is_tracking())
		forget(block);
	return HAS_NEXT(munmap) ? next.munmap(block, size) :
				  (int)next.syscall(SYS_munmap, block, size);
}

HOOK void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
	void *block, *wanted = NULL;
	struct mw_alloc_mark mark;
	va_list args;

	va_start(args, flags);
	if (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP))
		wanted = va_arg(args, void *);
	va_end(args);
	if (!is_tracking())
		return HAS_NEXT(mremap) ? next.mremap(old, old_size, size, flags, wanted) :
					  MAP_FAILED;
	mark = forget(old);
	block = next.mremap(old, old_size, size, flags, wanted);
	if (is_worth_retrying(block, size > old_size ? size - old_size : size))
		return next.mremap(old, old_size, size, flags, wanted);
	if (block != MAP_FAILED)
		return note(block, size, THIS_CALL, true);
	replace_mark(old, mark);
	return block;
}
