// SPDX-License-Identifier: GPL-2.0-only
/* libdebuginfod brings curl and a TLS library along, so it is loaded only when it is configured. */
#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include "base/error.h"
#include "symbols/reader/protocol.h"

#define FROM_LIBRARY(library, name) ((__typeof__(name) *)dlsym(library, #name))

static void *load_library(void)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
	static bool has_told;

	if (!library && !has_told)
		mw_log("DEBUGINFOD_URLS is ignored: libdebuginfod is not installed, or this is the single file, which cannot load it");
	has_told = true;
	return library;
}

int mw_debuginfod_open(const char *build_id)
{
	const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);
	void *library = servers && *servers ? load_library() : NULL;
	debuginfod_client *client = library ? FROM_LIBRARY(library, debuginfod_begin)() : NULL;
	int fd;

	if (!client)
		return -1;
	fd = FROM_LIBRARY(library, debuginfod_find_debuginfo)(client, (const uint8_t *)build_id, 0,
							      NULL);
	FROM_LIBRARY(library, debuginfod_end)(client);
	return fd;
}
