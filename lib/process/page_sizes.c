// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "machine/page.h"
#include "process/page_sizes.h"
#include "process/procfs.h"

#define THP_SETTINGS "/sys/kernel/mm/transparent_hugepage"

/* The kernel's PAGEMAP_SCAN, which the headers of older systems lack. */
struct scan_request {
	uint64_t size;
	uint64_t flags;
	uint64_t start;
	uint64_t end;
	uint64_t walk_end;
	uint64_t regions;
	uint64_t nr_regions;
	uint64_t max_pages;
	uint64_t inverted;
	uint64_t all_of;
	uint64_t any_of;
	uint64_t wanted;
};

struct scan_region {
	uint64_t start;
	uint64_t end;
	uint64_t categories;
};

#define SCAN_PAGES _IOWR('f', 16, struct scan_request)
#define CATEGORY_PRESENT (1 << 3)
#define CATEGORY_HUGE (1 << 6)

int mw_pagemap_open(pid_t pid, pid_t tid)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/pagemap", pid, tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int mw_pagemap_is_huge(int pagemap, uint64_t address)
{
	uint64_t start = address - address % MW_SMALL_PAGE_SIZE;
	struct scan_region region = {};
	struct scan_request request = {
		.size = sizeof(request),
		.start = start,
		.end = start + MW_SMALL_PAGE_SIZE,
		.regions = (uintptr_t)&region,
		.nr_regions = 1,
		.all_of = CATEGORY_PRESENT,
		.wanted = CATEGORY_PRESENT | CATEGORY_HUGE,
	};
	int count = ioctl(pagemap, SCAN_PAGES, &request);

	/* EFAULT is for an address that no process can have. */
	if (count < 0 && errno != EFAULT && errno != EINTR)
		return -EOPNOTSUPP;
	return count > 0 ? !!(region.categories & CATEGORY_HUGE) : -ENODATA;
}

/* Those of the huge page that would hold @address. */
static bool read_entries(int pagemap, uint64_t address, uint64_t entries[MW_PAGES_A_HUGE_PAGE])
{
	ssize_t size = MW_PAGES_A_HUGE_PAGE * sizeof(*entries);

	return pread(pagemap, entries, size, (off_t)(address / MW_HUGE_PAGE_SIZE * size)) == size;
}

double mw_pagemap_resident_share(int pagemap, uint64_t address)
{
	uint64_t entries[MW_PAGES_A_HUGE_PAGE];
	unsigned int count = 0;

	if (!read_entries(pagemap, address, entries))
		return 0;
	/* The page of zeroes is present too, as are those that a fork has yet to copy. */
	for (size_t i = 0; i < MW_PAGES_A_HUGE_PAGE; i++)
		count += entries[i] & MW_PAGEMAP_PRESENT &&
			 entries[i] & (MW_PAGEMAP_EXCLUSIVE | MW_PAGEMAP_FILE_OR_SHARED);
	return (double)count * MW_SMALL_PAGE_SIZE / MW_HUGE_PAGE_SIZE;
}

int mw_pagemap_is_contiguous(int pagemap, uint64_t address)
{
	uint64_t index = address % MW_HUGE_PAGE_SIZE / MW_SMALL_PAGE_SIZE, first;
	uint64_t entries[MW_PAGES_A_HUGE_PAGE];

	if (!read_entries(pagemap, address, entries) || !(entries[index] & MW_PAGEMAP_PRESENT))
		return -ENODATA;
	if (!(entries[index] & MW_PAGEMAP_FRAME))
		return -EOPNOTSUPP;
	first = entries[0] & MW_PAGEMAP_FRAME;
	for (size_t i = 0; i < MW_PAGES_A_HUGE_PAGE; i++)
		if (!(entries[i] & MW_PAGEMAP_PRESENT) ||
		    (entries[i] & MW_PAGEMAP_FRAME) != first + i)
			return 0;
	return first % MW_PAGES_A_HUGE_PAGE == 0;
}

static void keep_if_large(struct mw_mapping_pages mapping, uint64_t huge_bytes,
			  struct mw_mapping_pages *largest, size_t count)
{
	struct mw_mapping_pages *smallest = largest;

	for (size_t i = 1; i < count; i++)
		if (largest[i].resident_bytes < smallest->resident_bytes)
			smallest = &largest[i];
	if (mapping.resident_bytes <= smallest->resident_bytes)
		return;
	mapping.huge_share =
		(double)min(huge_bytes, mapping.resident_bytes) / (double)mapping.resident_bytes;
	*smallest = mapping;
}

int mw_smaps_largest(pid_t pid, pid_t tid, struct mw_mapping_pages *largest, size_t count)
{
	struct mw_mapping_pages mapping = {};
	uint64_t start, end, kib, huge_bytes = 0;
	char path[64], key[32], *line = NULL;
	size_t size = 0;
	FILE *file;

	memset(largest, 0, count * sizeof(*largest));
	snprintf(path, sizeof(path), "/proc/%d/task/%d/smaps", pid, tid);
	file = fopen(path, "re");
	if (!file)
		return -errno;
	while (getline(&line, &size, file) > 0) {
		if (sscanf(line, "%" SCNx64 "-%" SCNx64, &start, &end) == 2) {
			keep_if_large(mapping, huge_bytes, largest, count);
			mapping = (struct mw_mapping_pages){ start, end };
			huge_bytes = 0;
		} else if (sscanf(line, "%31[^:]: %" SCNu64, key, &kib) == 2) {
			/* Rss leaves out the pages of hugetlbfs. */
			if (strstr(key, "_Hugetlb") || !strcmp(key, "Rss"))
				mapping.resident_bytes += kib << 10;
			if (strstr(key, "_Hugetlb") || strstr(key, "PmdMapped") ||
			    !strcmp(key, "AnonHugePages"))
				huge_bytes += kib << 10;
		}
	}
	keep_if_large(mapping, huge_bytes, largest, count);
	free(line);
	fclose(file);
	return 0;
}

/* A kernel without transparent huge pages has no such files. */
static bool is_turned_off(const char *setting)
{
	char text[128];

	/* Since Linux 6.8, each size of page can have a setting of its own. */
	if ((mw_read_text(text, sizeof(text), THP_SETTINGS "/hugepages-2048kB/%s", setting) ||
	     strstr(text, "[inherit]")) &&
	    mw_read_text(text, sizeof(text), THP_SETTINGS "/%s", setting))
		return true;
	return strstr(text, "[never]") || strstr(text, "[deny]");
}

unsigned int mw_page_obstacles(pid_t tid)
{
	return is_turned_off("enabled") << MW_OBSTACLE_SYSTEM |
	       is_turned_off("shmem_enabled") << MW_OBSTACLE_SHARED_MEMORY |
	       !mw_procfs_status_number(tid, "THP_enabled:", 1) << MW_OBSTACLE_PROCESS;
}

static bool is_shared_memory(const char *path)
{
	static const char *const prefixes[] = { "/dev/zero", "/SYSV", "/memfd:", "/dev/shm/",
						"[anon_shmem:" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (mw_text_starts_with(path, prefixes[i]))
			return true;
	return false;
}

enum mw_page_obstacle mw_page_obstacle_of(const struct mw_mapping *mapping, unsigned int obstacles)
{
	const char *path = mapping && mapping->image ? mapping->image->path : NULL;
	enum mw_page_obstacle setting = MW_OBSTACLE_SYSTEM;

	if (path && mapping->shared && is_shared_memory(path))
		setting = MW_OBSTACLE_SHARED_MEMORY;
	/* A private mapping of /dev/zero is anonymous memory under another name. */
	else if (path && strcmp(path, "/dev/zero") != 0)
		return MW_OBSTACLE_FILE;
	if (obstacles >> setting & 1)
		return setting;
	return obstacles >> MW_OBSTACLE_PROCESS & 1 ? MW_OBSTACLE_PROCESS : MW_OBSTACLE_NONE;
}
