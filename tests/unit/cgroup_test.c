// SPDX-License-Identifier: GPL-2.0-only
#include "base/util.h"
#include "process/cgroup.h"
#include "unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "0a1b2c3d-0000-4000-8000-123456789abc"
#define POD_IN_SYSTEMD "0a1b2c3d_0000_4000_8000_123456789abc"

static const struct {
	const char *listing, *unit, *slurm_job, *pod_uid, *container_id;
} cases[] = {
	{ "" },
	{ "0::/\n" },
	{ "0::/system.slice/nginx.service\n", "nginx.service" },
	{ "0::/user.slice/user-7.slice/user@7.service/app.slice/mine.service\n", "user@7.service" },
	{ "3:cpu:/x.service\n1:name=systemd:/system.slice/a.service\n", "a.service" },
	{ "0::/system.slice/node1_slurmstepd.scope/job_42/step_0/user/task_0\n",
	  "node1_slurmstepd.scope", "42" },
	{ "0::/system.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_0\n", "slurmstepd.scope",
	  "s5K1KKYAYG5D00" },
	{ "0::/system.slice/slurmstepd.scope/system\n", "slurmstepd.scope" },
	{ "4:memory:/slurm_node1/uid_7/job_42/step_batch\n0::/\n", NULL, "42" },
	{ "0::/job_42\n" },
	{ "0::/kubepods/burstable/pod" POD "/" ID "\n", NULL, NULL, POD, ID },
	{ "0::/kubepods.slice/kubepods-pod" POD_IN_SYSTEMD ".slice/crio-" ID ".scope\n",
	  "crio-" ID ".scope", NULL, POD, ID },
	{ "0::/kubepods/pod" POD "/crio-conmon-" ID "\n", NULL, NULL, POD },
	{ "0::/docker/" ID "\n", NULL, NULL, NULL, ID },
	{ "0::/docker/0" ID "\n" },
	{ "0::/\033[2J.service\n", "?[2J.service" },
};

START_TEST(labels)
{
	struct mw_workload workload;

	mw_workload_parse(&workload, cases[_i].listing);
	ck_assert_pstr_eq(workload.unit, cases[_i].unit);
	ck_assert_pstr_eq(workload.slurm_job, cases[_i].slurm_job);
	ck_assert_pstr_eq(workload.pod_uid, cases[_i].pod_uid);
	ck_assert_pstr_eq(workload.container_id, cases[_i].container_id);
	mw_workload_uninit(&workload);
}

START_TEST(containment_goes_by_whole_names)
{
	ck_assert(mw_cgroup_contains("/", "/a"));
	ck_assert(mw_cgroup_contains("/a/", "/a"));
	ck_assert(mw_cgroup_contains("/a", "/a/b"));
	ck_assert(!mw_cgroup_contains("/a", "/ab"));
	ck_assert(!mw_cgroup_contains("/a/b", "/a"));
}

START_TEST(a_path_cannot_leave_the_hierarchy)
{
	struct mw_cgroup cgroup;
	struct mw_error error;

	ck_assert_int_lt(mw_cgroup_open(&cgroup, "/../../../../etc", &error), 0);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, labels, 0, ARRAY_SIZE(cases));
	tcase_add_test(tests, containment_goes_by_whole_names);
	tcase_add_test(tests, a_path_cannot_leave_the_hierarchy);
}
