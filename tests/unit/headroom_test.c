// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>

#include "process/headroom.h"
#include "unit.h"

#define V1 "/sys/fs/cgroup/memory"
#define V2 "/sys/fs/cgroup"
#define MIB(count) ((uint64_t)(count) << 20)
#define MIB_100 "104857600\n"
#define MIB_500 "524288000\n"
#define MIB_950 "996147200\n"
#define MIB_1000 "1048576000\n"
#define V1_UNLIMITED "9223372036854771712\n"
/* What the machine leaves: 8 GiB available, less a twentieth of 10. */
#define MEMINFO "MemTotal:       10485760 kB\nMemFree: 1 kB\nMemAvailable:    8388608 kB\n"
#define ON_MACHINE                                   \
	{                                            \
		MIB(8192 - 512), MW_LIMIT_OF_MACHINE \
	}
#define IN_CGROUP(mib)                       \
	{                                    \
		MIB(mib), MW_LIMIT_OF_CGROUP \
	}
#define UNKNOWN                     \
	{                           \
		0, MW_LIMIT_UNKNOWN \
	}

struct file {
	const char *path, *text;
};

/* clang-format off */
static const struct {
	const char *listing;
	struct mw_headroom expected;
	struct file files[6];
} cases[] = {
	{ "0::/\n", ON_MACHINE, { { V2 "/cgroup.controllers", "memory" } } },
	/* This may be the top of a namespace, which has a limit. */
	{ "0::/\n", UNKNOWN },
	{ "3:cpu:/a\n", ON_MACHINE },
	{ "0::/a\n", ON_MACHINE, { { V2 "/cgroup.controllers", "memory" }, { V2 "/a/memory.max", "max\n" } } },
	{ "0::/a\n", IN_CGROUP(400), { { V2 "/cgroup.controllers", "memory" },
		{ V2 "/a/memory.max", MIB_1000 }, { V2 "/a/memory.current", MIB_500 } } },
	{ "0::/a\n", IN_CGROUP(0), { { V2 "/cgroup.controllers", "memory" },
		{ V2 "/a/memory.max", MIB_1000 }, { V2 "/a/memory.current", MIB_950 } } },
	/* An ancestor's memory.high is the tightest. */
	{ "0::/a/b/c\n", IN_CGROUP(350), { { V2 "/cgroup.controllers", "memory" },
		{ V2 "/a/b/c/memory.max", MIB_1000 }, { V2 "/a/b/c/memory.current", "0\n" },
		{ V2 "/a/memory.high", MIB_500 }, { V2 "/a/memory.current", MIB_100 } } },
	/* Only the idle cache counts as free. */
	{ "0::/a\n", IN_CGROUP(50), { { V2 "/cgroup.controllers", "memory" },
		{ V2 "/a/memory.max", MIB_1000 }, { V2 "/a/memory.current", MIB_950 },
		{ V2 "/a/memory.stat", "active_file " MIB_500 "inactive_file " MIB_100 } } },
	/* A container with a cgroup namespace, and a small limit. */
	{ "0::/\n", IN_CGROUP(84), { { V2 "/cgroup.controllers", "memory" },
		{ V2 "/memory.max", MIB_100 }, { V2 "/memory.current", "0\n" } } },
	{ "0::/a\n", IN_CGROUP(0), { { V2 "/cgroup.controllers", "memory" }, { V2 "/a/memory.max", MIB_1000 } } },
	{ "5:cpu:/memory:\n4:memory:/a\n0::/\n", IN_CGROUP(400), { { V1 "/memory.limit_in_bytes", V1_UNLIMITED },
		{ V1 "/a/memory.limit_in_bytes", MIB_1000 }, { V1 "/a/memory.usage_in_bytes", MIB_500 } } },
	{ "4:cpu,memory:/a\n", IN_CGROUP(350), { { V1 "/memory.limit_in_bytes", V1_UNLIMITED },
		{ V1 "/a/memory.memsw.limit_in_bytes", MIB_500 }, { V1 "/a/memory.memsw.usage_in_bytes", MIB_100 } } },
	/* A container without one has its own cgroup as the top, and its parent has the limit. */
	{ "4:memory:/docker/id\n", IN_CGROUP(400), { { V1 "/memory.limit_in_bytes", V1_UNLIMITED },
		{ V1 "/memory.usage_in_bytes", MIB_500 }, { V1 "/memory.stat", "rss 1\nhierarchical_memory_limit " MIB_1000 } } },
	{ "1:name=systemd:/a\n0::/a\n", ON_MACHINE, { { V2 "/unified/cgroup.controllers", "hugetlb" } } },
	{ "0::/a\n", UNKNOWN },
	{ "4:memory:/a\n", UNKNOWN },
	{ "0::/../b\n", UNKNOWN, { { V2 "/cgroup.controllers", "memory" } } },
	{ "3:cpu:/\n", { 0, MW_LIMIT_OF_MACHINE }, { { "/proc/meminfo", "MemTotal: 1048576 kB\nMemAvailable: 50000 kB\n" } } },
	{ NULL, UNKNOWN, { { "/proc/self/cgroup", "0::/\n" } } },
	{ NULL, ON_MACHINE },
};
/* clang-format on */

static const struct file *files;
static const char *listing;

static bool read_text(const char *path, char *text, size_t size)
{
	const char *found = strcmp(path, "/proc/meminfo") ? NULL : MEMINFO;

	if (!strcmp(path, "/proc/7/cgroup"))
		found = listing;
	for (const struct file *file = files; file->path; file++)
		if (!strcmp(file->path, path))
			found = file->text;
	if (found)
		snprintf(text, size, "%s", found);
	return found;
}

START_TEST(the_tightest_limit_decides)
{
	struct mw_headroom headroom;

	files = cases[_i].files;
	listing = cases[_i].listing;
	headroom = mw_headroom_of("/proc/7/cgroup", read_text);
	ck_assert_uint_eq(headroom.bytes, cases[_i].expected.bytes);
	ck_assert_int_eq(headroom.limit, cases[_i].expected.limit);
}
END_TEST

START_TEST(a_path_that_is_too_long_leaves_no_headroom)
{
	static char text[3000] = "0::/";

	memset(text + strlen(text), 'a', sizeof(text) - strlen(text) - 1);
	files = cases[0].files;
	listing = text;
	ck_assert_int_eq(mw_headroom_of("/proc/7/cgroup", read_text).limit, MW_LIMIT_UNKNOWN);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_tightest_limit_decides, 0, ARRAY_SIZE(cases));
	tcase_add_test(tests, a_path_that_is_too_long_leaves_no_headroom);
}
