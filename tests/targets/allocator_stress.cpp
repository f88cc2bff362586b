// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads get blocks in every way there is, from blamed() and from its copy innocent(), and check and
 * free each other's while the main thread forks. It aborts at a broken promise. For each of the two
 * it prints the ways whose blocks always had lines of their own, and those that were interleaved.
 */
#include <errno.h>
#include <linux/mempolicy.h>
#include <malloc.h>
#include <new>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#undef NDEBUG
#include <assert.h>

#define THREADS 4
#define ROUNDS 5000
#define FORKS 8
#define SLOTS 256
#define LINE 64
#define LARGE (2 << 20)

enum way {
	BY_MALLOC,
	BY_CALLOC,
	BY_REALLOC,
	BY_ALIGNED_ALLOC,
	BY_MEMALIGN,
	BY_POSIX_MEMALIGN,
	BY_NEW,
	BY_NEW_ARRAY,
	BY_NEW_ALIGNED,
	BY_MMAP,
	BY_VALLOC,
	BY_REALLOCARRAY,
	NR_WAYS,
};

struct block {
	unsigned char *bytes;
	size_t size;
	enum way way;
	unsigned char fill;
};

/* Older compilers declare these only on request. */
void operator delete(void *block, size_t size) noexcept;
void operator delete(void *block, size_t size, std::align_val_t alignment) noexcept;

/* jemalloc's, if that is the allocator. */
extern "C" void sdallocx(void *block, size_t size, int flags) __attribute__((weak));

static const char *const names[NR_WAYS] = { "malloc",	     "calloc",	  "realloc",
					    "aligned_alloc", "memalign",  "posix_memalign",
					    "new",	     "new_array", "new_aligned",
					    "mmap",	     "valloc",	  "reallocarray" };
static bool shared_a_line[2][NR_WAYS];
static struct block *slots[SLOTS];

static inline __attribute__((always_inline)) void *allocate(enum way way, size_t size,
							    size_t alignment, void *old)
{
	void *volatile block = nullptr;
	void *aligned;

	switch (way) {
	case BY_MALLOC:
		block = malloc(size);
		break;
	case BY_CALLOC:
		block = calloc(size, 1);
		break;
	case BY_REALLOC:
		block = realloc(old, size);
		break;
	case BY_REALLOCARRAY:
		block = reallocarray(old, size, 1);
		break;
	case BY_ALIGNED_ALLOC:
		block = aligned_alloc(alignment, size);
		break;
	case BY_MEMALIGN:
		block = memalign(alignment, size);
		break;
	case BY_POSIX_MEMALIGN:
		block = (errno = posix_memalign(&aligned, alignment, size)) ? nullptr : aligned;
		break;
	case BY_VALLOC:
		block = valloc(size);
		break;
	case BY_NEW:
		block = operator new(size);
		break;
	case BY_NEW_ARRAY:
		block = operator new[](size);
		break;
	case BY_NEW_ALIGNED:
		block = operator new(size, std::align_val_t(32));
		break;
	default:
		block = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			     0);
	}
	return block;
}

extern "C" __attribute__((noinline)) void *blamed(enum way way, size_t size, size_t alignment,
						  void *old)
{
	return allocate(way, size, alignment, old);
}

extern "C" __attribute__((noinline)) void *innocent(enum way way, size_t size, size_t alignment,
						    void *old)
{
	return allocate(way, size, alignment, old);
}

static constexpr decltype(&blamed) sources[] = { innocent, blamed };

static bool holds(const unsigned char *bytes, size_t size, unsigned char fill)
{
	return bytes[0] == fill && !memcmp(bytes, bytes + 1, size - 1);
}

static void release(struct block *block)
{
	assert(holds(block->bytes, block->size, block->fill));
	if (block->way == BY_NEW)
		operator delete(block->bytes, block->size);
	else if (block->way == BY_NEW_ARRAY)
		operator delete[](block->bytes);
	else if (block->way == BY_NEW_ALIGNED)
		operator delete(block->bytes, block->size, std::align_val_t(32));
	else if (block->way == BY_MMAP)
		assert(!munmap(block->bytes, block->size));
	else if (block->way == BY_MALLOC && sdallocx)
		sdallocx(block->bytes, block->size, 0);
	else
		free(block->bytes);
	delete block;
}

static struct block *obtain(int source, enum way way, size_t size, unsigned int *seed)
{
	bool resizes = way == BY_REALLOC || way == BY_REALLOCARRAY;
	bool aligns = way >= BY_ALIGNED_ALLOC && way <= BY_POSIX_MEMALIGN;
	size_t old_size = 1 + rand_r(seed) % 300, alignment = 16 << rand_r(seed) % 5;
	void *old = resizes && old_size % 4 ? memset(malloc(old_size), 7, old_size) : nullptr;
	unsigned char *bytes, fill = rand_r(seed) | 1;

	if (way == BY_ALIGNED_ALLOC)
		size += -size % alignment;
	bytes = (unsigned char *)sources[source](way, size, alignment, old);
	assert(bytes && bytes != MAP_FAILED);
	assert((uintptr_t)bytes % (aligns ? alignment : size < 16 ? 8 : 16) == 0);
	assert(way != BY_CALLOC || holds(bytes, size, 0));
	assert(!old || holds(bytes, size < old_size ? size : old_size, 7));
	assert(way == BY_MMAP || malloc_usable_size(bytes) >= size);
	if (way == BY_MMAP || way == BY_VALLOC || (uintptr_t)bytes % LINE ||
	    malloc_usable_size(bytes) < size + -size % LINE)
		__atomic_store_n(&shared_a_line[source][way], true, __ATOMIC_RELAXED);
	return new block{ (unsigned char *)memset(bytes, fill, size), size, way, fill };
}

static void churn(unsigned int seed, int rounds)
{
	for (int i = 0; i < rounds; i++) {
		size_t size = 1 + rand_r(&seed) % (i % 128 ? 200 : 300000);
		struct block *block =
			obtain(i % 2, (enum way)(rand_r(&seed) % NR_WAYS), size, &seed);

		block = __atomic_exchange_n(&slots[rand_r(&seed) % SLOTS], block, __ATOMIC_ACQ_REL);
		if (block)
			release(block);
	}
}

static void *work(void *seed)
{
	churn(*(unsigned int *)seed, ROUNDS);
	return nullptr;
}

static void check_failures(size_t too_much)
{
	static const enum way ways[] = { BY_MALLOC, BY_CALLOC, BY_REALLOC, BY_MEMALIGN,
					 BY_POSIX_MEMALIGN };
	char *kept = strdup("kept");

	for (enum way way : ways) {
		errno = 0;
		assert(!blamed(way, too_much, 16, kept));
		/* jemalloc sets it only in some. */
		assert(errno == ENOMEM || (sdallocx && !errno));
	}
	assert(!blamed(BY_POSIX_MEMALIGN, 8, 24, nullptr) && errno == EINVAL);
	assert(!strcmp(kept, "kept"));
	free(blamed(BY_REALLOC, 0, 0, kept));
	free(blamed(BY_MALLOC, 0, 0, nullptr));
	try {
		blamed(BY_NEW, too_much, 0, nullptr);
		abort();
	} catch (const std::bad_alloc &) {
	}
}

/* The block stays, so that no later one inherits its pages. */
static bool is_interleaved(int source, enum way way)
{
	char *bytes = (char *)sources[source](way, LARGE, 16, nullptr);
	int policy;

	return !syscall(SYS_get_mempolicy, &policy, nullptr, 0, bytes + LARGE / 2, MPOL_F_ADDR) &&
	       policy == MPOL_INTERLEAVE;
}

int main()
{
	unsigned int seeds[THREADS] = { 0, 1, 2, 3 };
	pthread_t threads[THREADS];
	int status;

	for (int i = 0; i < THREADS; i++)
		assert(!pthread_create(&threads[i], nullptr, work, &seeds[i]));
	for (int i = 0; i < FORKS; i++) {
		if (!fork()) {
			churn(THREADS + i, SLOTS);
			_exit(0);
		}
		assert(wait(&status) > 0 && !status);
	}
	for (pthread_t thread : threads)
		pthread_join(thread, nullptr);
	check_failures(SIZE_MAX - 8);
	check_failures(PTRDIFF_MAX - 8);

	for (int source = 0; source < 2; source++) {
		for (int way = 0; way < NR_WAYS; way++) {
			if (!shared_a_line[source][way])
				printf("%s apart %s\n", source ? "blamed" : "innocent", names[way]);
			if (is_interleaved(source, (enum way)way))
				printf("%s interleaved %s\n", source ? "blamed" : "innocent",
				       names[way]);
		}
	}
	return 0;
}
