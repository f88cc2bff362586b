// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "process/headroom.h"

/* The margin is left for the program's own growth. */
#define CGROUP_MARGIN_ONE_IN 10
#define MIN_CGROUP_MARGIN (UINT64_C(16) << 20)
#define MACHINE_MARGIN_ONE_IN 20
#define MAX_MACHINE_MARGIN (UINT64_C(1) << 30)
/* Version 1 shows the lack of a limit as a number just below 2^63. */
#define NO_LIMIT (UINT64_C(1) << 62)

/* The limit follows @key in @file. */
struct limit {
	const char *file;
	const char *key;
	const char *usage_file;
};

/**
 * struct hierarchy - one place where the memory controller may be
 * @sign: a file that is in @mount if the hierarchy is mounted there
 * @idle_cache: the key in memory.stat of the page cache that the kernel would drop first
 */
struct hierarchy {
	const char *mount;
	const char *sign;
	const char *idle_cache;
	struct limit limits[3];
};

static const struct hierarchy version_1 = {
	"/sys/fs/cgroup/memory",
	"memory.limit_in_bytes",
	"total_inactive_file ",
	{ { "memory.limit_in_bytes", "", "memory.usage_in_bytes" },
	  { "memory.memsw.limit_in_bytes", "", "memory.memsw.usage_in_bytes" },
	  /* This covers the ancestors that a container does not see. */
	  { "memory.stat", "hierarchical_memory_limit ", "memory.usage_in_bytes" } },
};

static const struct hierarchy version_2 = {
	"/sys/fs/cgroup",
	"cgroup.controllers",
	"inactive_file ",
	{ { "memory.max", "", "memory.current" }, { "memory.high", "", "memory.current" } },
};

/* The folder in hand is the first @length bytes of @path. */
struct reading {
	mw_text_reader_fn *read_text;
	size_t length;
	char path[1024];
	char text[4096];
};

/* Not strtoull(), whose symbol in a new glibc would keep the library from loading with an older one. */
uint64_t mw_number_after(const char *text, const char *key, uint64_t otherwise)
{
	uint64_t number = 0;

	while (strncmp(text, key, strlen(key)) != 0) {
		text = strchr(text, '\n');
		if (!text++)
			return otherwise;
	}
	text += strlen(key);
	text += strspn(text, " \t");
	if (*text < '0' || *text > '9')
		return otherwise;
	while (*text >= '0' && *text <= '9')
		number = 10 * number + (*text++ - '0');
	return number;
}

static bool read_in_folder(struct reading *reading, const char *file)
{
	reading->path[reading->length] = '/';
	memcpy(reading->path + reading->length + 1, file, strlen(file) + 1);
	return reading->read_text(reading->path, reading->text, sizeof(reading->text));
}

static uint64_t read_number(struct reading *reading, const char *file, const char *key,
			    uint64_t otherwise)
{
	return read_in_folder(reading, file) ? mw_number_after(reading->text, key, otherwise) :
					       otherwise;
}

/* A cgroup that reads files fills up to its limit with their cache, so the idle part is not counted. */
static uint64_t room_below(struct reading *reading, const struct hierarchy *hierarchy,
			   const struct limit *limit)
{
	uint64_t bytes = read_number(reading, limit->file, limit->key, NO_LIMIT), used;

	if (bytes >= NO_LIMIT)
		return UINT64_MAX;
	used = read_number(reading, limit->usage_file, "", NO_LIMIT);
	used = mw_since(used, read_number(reading, "memory.stat", hierarchy->idle_cache, 0));
	return mw_since(bytes, used + max(bytes / CGROUP_MARGIN_ONE_IN, MIN_CGROUP_MARGIN));
}

/* Missing folders are passed over, since a container may have its own cgroup mounted as the top. */
static uint64_t room_in_ancestors(struct reading *reading, const struct hierarchy *hierarchy)
{
	uint64_t least = UINT64_MAX;

	for (;;) {
		for (size_t i = 0; i < ARRAY_SIZE(hierarchy->limits) && hierarchy->limits[i].file;
		     i++) {
			uint64_t room = room_below(reading, hierarchy, &hierarchy->limits[i]);

			least = min(least, room);
		}
		if (reading->length <= strlen(hierarchy->mount))
			return least;
		while (reading->path[--reading->length] != '/')
			continue;
	}
}

/* In the text of a /proc/PID/cgroup, finds the path under the memory controller; or NULL. */
static const char *find_cgroup(const char *listing, const struct hierarchy **hierarchy)
{
	static const char *const spellings[] = { ":memory:", ":memory,", ",memory:", ",memory," };
	const char *unified = NULL;

	for (const char *line = listing; *line; line += strcspn(line, "\n"), line += !!*line) {
		const char *path = strstr(line, ":/");

		if (!path++)
			break;
		for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
			if (memmem(line, path - line, spellings[i], strlen(spellings[i]))) {
				*hierarchy = &version_1;
				return path;
			}
		}
		if (!strncmp(line, "0::", strlen("0::")))
			unified = path;
	}
	*hierarchy = &version_2;
	return unified;
}

/* Returns false if there may be a limit that cannot be read. */
static bool room_in_cgroup(struct reading *reading, const char *cgroup_file, uint64_t *room)
{
	const size_t longest_file = sizeof("/memory.memsw.usage_in_bytes");
	const struct hierarchy *hierarchy;
	size_t top, length;
	const char *cgroup;
	bool is_mounted;

	*room = UINT64_MAX;
	/* A kernel without cgroups has no such file even for the caller. */
	if (!reading->read_text(cgroup_file, reading->text, sizeof(reading->text)))
		return !reading->read_text("/proc/self/cgroup", reading->text,
					   sizeof(reading->text));
	cgroup = find_cgroup(reading->text, &hierarchy);
	if (!cgroup)
		return strlen(reading->text) < sizeof(reading->text) - 1;
	top = strlen(hierarchy->mount);
	length = strcspn(cgroup, "\n");
	/* A path that starts with "/.." lies outside the caller's cgroup namespace. */
	if (top + length + longest_file > sizeof(reading->path) || !strncmp(cgroup, "/..", 3))
		return false;
	length -= length == strlen("/");
	memcpy(mempcpy(reading->path, hierarchy->mount, top), cgroup, length);
	reading->length = top + length;
	*room = room_in_ancestors(reading, hierarchy);
	is_mounted = read_in_folder(reading, hierarchy->sign);
	/* Where version 1 is mounted too, systemd puts version 2 here, and gives it no controllers. */
	if (!is_mounted && hierarchy == &version_2)
		return read_in_folder(reading, "unified/cgroup.controllers") &&
		       !strstr(reading->text, "memory");
	return is_mounted;
}

struct mw_headroom mw_headroom_of(const char *cgroup_file, mw_text_reader_fn *read_text)
{
	struct reading reading = { read_text };
	uint64_t in_cgroup, on_machine, total;

	if (!room_in_cgroup(&reading, cgroup_file, &in_cgroup) ||
	    !read_text("/proc/meminfo", reading.text, sizeof(reading.text)))
		return (struct mw_headroom){ 0, MW_LIMIT_UNKNOWN };
	total = mw_number_after(reading.text, "MemTotal:", 0) << 10;
	on_machine = mw_since(mw_number_after(reading.text, "MemAvailable:", 0) << 10,
			      min(total / MACHINE_MARGIN_ONE_IN, MAX_MACHINE_MARGIN));
	return in_cgroup < on_machine ? (struct mw_headroom){ in_cgroup, MW_LIMIT_OF_CGROUP } :
					(struct mw_headroom){ on_machine, MW_LIMIT_OF_MACHINE };
}
