// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "process/cgroup.h"
#include "process/cgroup_namespace.h"

#define HEX_DIGITS "0123456789abcdef"
#define POD_UID_LENGTH 36
#define STATIC_POD_UID_LENGTH 32
#define CONTAINER_ID_LENGTH 64
#define LISTING_SIZE (4 * PATH_MAX)

/* Where cgroup2 is mounted. systemd uses the second place if version 1 is mounted too. */
static const char *find_mount(void)
{
	static const char *const places[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/unified" };
	struct statfs filesystem;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (!statfs(places[i], &filesystem) && filesystem.f_type == CGROUP2_SUPER_MAGIC)
			return places[i];
	return NULL;
}

bool mw_cgroup_contains(const char *ancestor, const char *path)
{
	size_t length = strlen(ancestor);

	while (length && ancestor[length - 1] == '/')
		length--;
	return !strncmp(path, ancestor, length) && (!path[length] || path[length] == '/');
}

const char *mw_cgroup_plain_path(const char *name)
{
	const char *mount = find_mount();

	if (!mount || !mw_cgroup_contains(mount, name))
		return name;
	return name[strlen(mount)] ? name + strlen(mount) : "/";
}

int mw_cgroup_open(struct mw_cgroup *cgroup, const char *name, struct mw_error *error)
{
	const char *mount = find_mount();
	char real[PATH_MAX], *given;
	struct stat status;
	int fd = -1, err;

	*cgroup = (struct mw_cgroup){};
	if (!mount)
		return mw_fail(
			error, -ENODEV,
			"cannot open cgroup %s: no cgroup2 is mounted in /sys/fs/cgroup; attach by pid",
			name);

	given = mw_format("%s/%s", mount, mw_cgroup_plain_path(name));
	errno = ENOENT;
	if (realpath(given, real) && mw_cgroup_contains(mount, real))
		fd = open(real, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	else if (errno != EACCES)
		errno = ENOENT;
	err = errno;
	free(given);
	if (fd < 0)
		return mw_fail(
			error, -err,
			"cannot open cgroup %s: %s; give its path as /proc/PID/cgroup has it after '0::'",
			name, strerror(err));

	fstat(fd, &status);
	*cgroup = (struct mw_cgroup){
		.fd = fd,
		.path = mw_strdup(mw_cgroup_plain_path(real)),
		.id = status.st_ino,
	};
	return 0;
}

void mw_cgroup_close(struct mw_cgroup *cgroup)
{
	if (cgroup->path)
		close(cgroup->fd);
	free(cgroup->path);
	*cgroup = (struct mw_cgroup){};
}

bool mw_cgroup_is_removed(int fd)
{
	return faccessat(fd, "cgroup.procs", F_OK, 0) && errno == ENOENT;
}

static bool ends_with(const char *text, const char *ending)
{
	return strlen(text) >= strlen(ending) &&
	       !strcmp(text + strlen(text) - strlen(ending), ending);
}

static void replace(char **field, const char *text, size_t length)
{
	free(*field);
	*field = mw_text_defuse(mw_must(strndup(text, length)));
}

/* @name is podUID, or kubepods-burstable-podUID.slice with underscores for the UID's dashes. */
static void parse_pod(struct mw_workload *workload, const char *name)
{
	const char *uid = strstr(name, "-pod");
	size_t length;

	if (!uid && !mw_text_starts_with(name, "pod"))
		return;
	uid = uid ? uid + strlen("-pod") : name + strlen("pod");
	length = strspn(uid, HEX_DIGITS "-_");
	if (length != POD_UID_LENGTH && length != STATIC_POD_UID_LENGTH)
		return;
	replace(&workload->pod_uid, uid, length);
	for (char *dash = workload->pod_uid; (dash = strchr(dash, '_'));)
		*dash = '-';
}

/* A container's directory is named ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. */
static void parse_container(struct mw_workload *workload, const char *name)
{
	size_t end = strlen(name) - (ends_with(name, ".scope") ? strlen(".scope") : 0), start = end;

	while (start && strchr(HEX_DIGITS, name[start - 1]))
		start--;
	/* conmon runs beside a container, under that container's id. */
	if (end - start == CONTAINER_ID_LENGTH && !strstr(name, "conmon"))
		replace(&workload->container_id, name + start, CONTAINER_ID_LENGTH);
}

/* Slurm names a job's directory job_ID or, in newer versions, after the job's SLUID. */
static void parse_job(struct mw_workload *workload, const char *name, const char *parent)
{
	if (mw_text_starts_with(name, "job_"))
		name += strlen("job_");
	else if (!ends_with(parent, "slurmstepd.scope") || name[0] != 's' ||
		 !strcmp(name, "system"))
		return;
	replace(&workload->slurm_job, name, strlen(name));
}

static void parse_path(struct mw_workload *workload, char *path, bool systemd)
{
	bool in_slurm = false, in_kubernetes = false;
	const char *parent = "";
	char *rest;

	for (char *name = strtok_r(path, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
		/* From a pod that sees only its own cgroups, the way to another may not name kubepods. */
		in_kubernetes |= strstr(name, "kubepods") || !strcmp(name, "..");
		/* The outermost match wins, since its owner can give any name to what is below. */
		if (systemd && !workload->unit &&
		    (ends_with(name, ".service") || ends_with(name, ".scope")))
			replace(&workload->unit, name, strlen(name));
		if (in_slurm && !workload->slurm_job)
			parse_job(workload, name, parent);
		if (in_kubernetes && !workload->pod_uid)
			parse_pod(workload, name);
		if (!workload->container_id)
			parse_container(workload, name);
		in_slurm |=
			mw_text_starts_with(name, "slurm") || ends_with(name, "slurmstepd.scope");
		parent = name;
	}
}

static void parse_listing(struct mw_workload *workload, const char *listing, const char *root)
{
	char *copy = mw_strdup(listing), *rest;

	*workload = (struct mw_workload){};
	/* Under version 1, a job or a pod may show in any one of the hierarchies. */
	for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		char *path = strstr(line, ":/");
		bool systemd = mw_text_starts_with(line + strcspn(line, ":"), ":name=systemd:");
		bool unified = mw_text_starts_with(line, "0::");

		if (!path++)
			continue;
		path = mw_cgroup_rebase(unified ? root : "", path);
		if (unified || (systemd && !workload->cgroup))
			replace(&workload->cgroup, path, strlen(path));
		parse_path(workload, path, unified || systemd);
		free(path);
	}
	free(copy);
}

void mw_workload_parse(struct mw_workload *workload, const char *listing)
{
	parse_listing(workload, listing, "");
}

/* It is looked for once, since a namespace's root never moves. */
static const char *namespace_root(void)
{
	static char *root;
	char listing[LISTING_SIZE];
	struct mw_workload own;
	const char *mount;

	if (root)
		return root;
	mount = find_mount();
	if (!mount || mw_read_text(listing, sizeof(listing), "/proc/self/cgroup"))
		return "";
	mw_workload_parse(&own, listing);
	root = mw_cgroup_namespace_root(mount, getpid(), own.cgroup ?: "/");
	mw_workload_uninit(&own);
	return root;
}

int mw_workload_read(struct mw_workload *workload, pid_t pid)
{
	char listing[LISTING_SIZE];
	int err = mw_read_text(listing, sizeof(listing), "/proc/%d/cgroup", pid);

	parse_listing(workload, listing, namespace_root());
	return err;
}

void mw_workload_uninit(struct mw_workload *workload)
{
	free(workload->cgroup);
	free(workload->unit);
	free(workload->slurm_job);
	free(workload->pod_uid);
	free(workload->container_id);
	free(workload->pod_namespace);
	free(workload->pod_name);
	*workload = (struct mw_workload){};
}
