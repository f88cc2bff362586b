// SPDX-License-Identifier: GPL-2.0-only
/* The ways to free a block that take its size. */
#include <dlfcn.h>
#include <link.h>

#include "rules.h"

#define MAX_LEADS 1024

typedef void (*sdallocx_fn)(void *block, size_t size, int flags);

/*
 * Code whose library may have a jemalloc: it has called sdallocx(), or mmap() as jemalloc does before it has a
 * block. Listing the loaded objects instead would take a lock that stays held in the child of a fork.
 */
static uintptr_t leads[MAX_LEADS];

void note_lead(uintptr_t return_address)
{
	for (size_t i = 0; i < MAX_LEADS; i++) {
		uintptr_t known = __atomic_load_n(&leads[i], __ATOMIC_RELAXED);

		if (!known && __atomic_compare_exchange_n(&leads[i], &known, return_address, false,
							  __ATOMIC_RELAXED, __ATOMIC_RELAXED))
			return;
		if (known == return_address)
			return;
	}
}

/* RTLD_NEXT would miss one that came with dlopen(). The library that has it stays loaded. */
static __attribute__((noinline)) void *sdallocx_of(uintptr_t code)
{
	struct link_map *object;
	void *handle, *function;
	Dl_info info;

	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	if (!dladdr1((void *)code, &info, (void **)&object, RTLD_DL_LINKMAP) || !*object->l_name)
		return NULL;
	handle = dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);
	function = handle ? dlsym(handle, "sdallocx") : NULL;
	if (handle && !function)
		dlclose(handle);
	return function;
}

static sdallocx_fn find_sdallocx(uintptr_t caller)
{
	static size_t nr_searched;
	static sdallocx_fn found;
	size_t i = __atomic_load_n(&nr_searched, __ATOMIC_RELAXED);
	sdallocx_fn function = __atomic_load_n(&found, __ATOMIC_RELAXED);

	if (function || !dlopen)
		return function;
	note_lead(caller);
	for (; !function && i < MAX_LEADS; i++) {
		uintptr_t code = __atomic_load_n(&leads[i], __ATOMIC_RELAXED);

		if (!code)
			break;
		function = dlsym(RTLD_NEXT, "sdallocx") ?: sdallocx_of(code);
		if (function)
			__atomic_store_n(&found, function, __ATOMIC_RELAXED);
		else
			__atomic_store_n(&nr_searched, i + 1, __ATOMIC_RELAXED);
	}
	return function;
}

/*
 * C23 and jemalloc let a program say how large a block is as it frees it. A repaired block is larger
 * than the program knows, and would be filed under the wrong size.
 */
void free_sized(void *block, size_t size)
{
	free(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
	free(block);
}

/* A jemalloc that serves some library, and not malloc(), has blocks that free() does not know. */
void sdallocx(void *block, size_t size, int flags)
{
	sdallocx_fn function = find_sdallocx(THIS_CALL.return_address);

	if (function && HAS_NEXT(free) && !are_of_one_object(function, next.free))
		function(block, size, flags);
	else
		free(block);
}
