// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/text.h"
#include "symbols/dwarf/source_paths.h"

static const char *const system_directories[] = {
	"/usr/include/",     "/usr/lib/gcc-cross/",
	"/usr/lib/llvm-",    "/usr/lib/clang/",
	"/usr/lib64/clang/", "/usr/lib64/gcc/",
	"/usr/src/rustc-",   "/rustc/",
	"/rust/deps/",	     NULL,
};

/* Toolchains can be installed anywhere. */
static const char *const system_path_parts[] = {
	"/include/c++/",
	"/lib/rustlib/src/",
	"/lib/gcc/",
	NULL,
};

static const char *const runtime_sonames[] = {
	"ld-linux",	     "ld-musl",	       "libatomic.so",	 "libc.so",
	"libc.musl",	     "libc++.so",      "libc++abi.so",	 "libdl.so",
	"libgcc_s.so",	     "libgomp.so",     "libiomp5.so",	 "libm.so",
	"libomp.so",	     "libpthread.so",  "librt.so",	 "libstd-",
	"libstdc++.so",	     "libjemalloc.so", "libtcmalloc",	 "libmimalloc",
	"libmemwatch-alloc", "linux-vdso.so",  "libgfortran.so", NULL,
};

/* C and C++ reserve every name that starts with two underscores. */
static const char *const system_name_prefixes[] = {
	"std::",    "core::",	"alloc::",  "__",	  "operator new", "operator delete",
	"pthread_", "_IO_",	"_Unwind_", "_dl_",	  "_int_",	  "GOMP_",
	"gomp_",    "omp_get_", "omp_set_", "_gfortran_", NULL,
};

static const char *const system_names[] = {
	"_start",  "calloc",	   "clone",  "clone3",	"execute_native_thread_routine",
	"free",	   "malloc",	   "memcpy", "memmove", "memset",
	"realloc", "start_thread", NULL,
};

/* The result is never longer than the input, so it is built in place. */
static void normalise(char *path)
{
	bool absolute = path[0] == '/';
	char *root = path + absolute, *end = root;
	const char *part = root;
	size_t removable = 0;

	while (*part) {
		size_t length = strcspn(part, "/");
		bool up = length == 2 && mw_text_starts_with(part, "..");
		bool here = !length || (length == 1 && *part == '.');

		if (up && removable) {
			end = memrchr(root, '/', end - root) ?: root;
			removable--;
		} else if (!here && !(up && absolute)) {
			if (end != root)
				*end++ = '/';
			memmove(end, part, length);
			end += length;
			removable += !up;
		}
		part += length + (part[length] == '/');
	}
	*end = '\0';
}

char *mw_source_path(const char *directory, const char *file)
{
	char *path;

	/* libdw has already joined some files to the directory, which shows if that is relative. */
	if (file[0] == '/' || !directory || !*directory ||
	    (mw_text_starts_with(file, directory) && file[strlen(directory)] == '/'))
		path = mw_strdup(file);
	else
		path = mw_format("%s/%s", directory, file);
	normalise(path);
	return path;
}

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (mw_text_starts_with(text, *prefixes))
			return true;
	return false;
}

bool mw_is_runtime_library(const char *soname)
{
	return has_any_prefix(soname, runtime_sonames);
}

bool mw_is_system_path(const char *path)
{
	for (const char *const *part = system_path_parts; *part; part++)
		if (strstr(path, *part))
			return true;
	return has_any_prefix(path, system_directories);
}

/* Rust's "<Type as Trait>::f" belongs to the type's crate, or the trait's for a built-in type. */
static const char *rust_owner(const char *name)
{
	const char *owner = strstr(name, "::");

	if (name[0] != '<' || !owner)
		return name;
	while (!strchr("<&[( ", owner[-1]))
		owner--;
	return owner;
}

static bool is_system_name(const char *name)
{
	for (const char *const *known = system_names; *known; known++)
		if (!strcmp(name, *known))
			return true;
	return has_any_prefix(rust_owner(name), system_name_prefixes);
}

bool mw_is_system_frame(const struct mw_source_frame *frame)
{
	if (frame->file)
		return mw_is_system_path(frame->file);
	return frame->function && is_system_name(frame->function);
}
