// SPDX-License-Identifier: GPL-2.0-only
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "process/cgroup_namespace.h"
#include "process/pod.h"
#include "unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "0a1b2c3d-0000-4000-8000-123456789abc"
#define STATIC_POD "0123456789abcdef0123456789abcdef"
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
	{ "0::/kubepods.slice/kubepods-pod" STATIC_POD ".slice\n", NULL, NULL, STATIC_POD },
	{ "0::/../../pod" POD "/" ID "\n", NULL, NULL, POD, ID },
	{ "0::/pod" POD "\n" },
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

static const struct {
	const char *root, *shown, *path;
} views[] = {
	{ "", "/", "/" },
	{ "", "/a/b", "/a/b" },
	{ "", "/../a", "/../a" },
	{ "/a/b", "/", "/a/b" },
	{ "/a/b", "/c", "/a/b/c" },
	{ "/a/b", "/..", "/a" },
	{ "/a/b", "/../..", "/" },
	{ "/a/b", "/../../c/d", "/c/d" },
	{ "/a/b", "/..c", "/a/b/..c" },
	{ "/a/b", "/../../../c", "/../c" },
};

START_TEST(a_path_is_seen_from_the_top_of_the_mount)
{
	char *path = mw_cgroup_rebase(views[_i].root, views[_i].shown);

	ck_assert_str_eq(path, views[_i].path);
	free(path);
}

static const struct {
	const char *folder, *uid, *pod_namespace, *pod_name;
} pods[] = {
	{ "shop_cart-0.a_" POD, POD, "shop", "cart-0.a" },
	{ "kube-system_etcd-node1_" STATIC_POD, STATIC_POD, "kube-system", "etcd-node1" },
	{ "shop_\033[2J_" POD, POD, "shop", "?[2J" },
	{ "shop_cart_" POD, STATIC_POD },
	{ "shop_cart_" POD, NULL },
	{ "shop_cart_0" POD, POD },
	{ "shop_" POD "_" STATIC_POD, POD },
	{ "shop__" POD, POD },
	{ "_cart_" POD, POD },
	{ POD, POD },
};

START_TEST(a_log_folder_names_its_pod)
{
	char logs[] = "/tmp/memwatch-pods-XXXXXX";
	char *folder = mw_format("%s/%s", mkdtemp(logs), pods[_i].folder);
	struct mw_workload workload = { .pod_uid = mw_strdup(pods[_i].uid) };

	ck_assert_int_eq(mkdir(folder, 0700), 0);
	mw_pod_find_name(&workload, logs);
	rmdir(folder);
	rmdir(logs);
	ck_assert_pstr_eq(workload.pod_namespace, pods[_i].pod_namespace);
	ck_assert_pstr_eq(workload.pod_name, pods[_i].pod_name);
	mw_workload_uninit(&workload);
	free(folder);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, labels, 0, ARRAY_SIZE(cases));
	tcase_add_loop_test(tests, a_path_is_seen_from_the_top_of_the_mount, 0, ARRAY_SIZE(views));
	tcase_add_loop_test(tests, a_log_folder_names_its_pod, 0, ARRAY_SIZE(pods));
	tcase_add_test(tests, containment_goes_by_whole_names);
	tcase_add_test(tests, a_path_cannot_leave_the_hierarchy);
}
