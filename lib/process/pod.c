// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "process/pod.h"

/*
 * @folder is NAMESPACE_NAME_UID, and none of the three can have an underscore. For a static pod, the
 * kubelet uses the hash of its file as the uid, here as in the cgroup.
 */
static void take_name(struct mw_workload *workload, const char *folder)
{
	const char *name = strchr(folder, '_'), *uid = name ? strchr(name + 1, '_') : NULL;

	if (!uid || name == folder || uid == name + 1 || strcmp(uid + 1, workload->pod_uid) != 0)
		return;
	workload->pod_namespace = mw_text_defuse(mw_must(strndup(folder, name - folder)));
	workload->pod_name = mw_text_defuse(mw_must(strndup(name + 1, uid - name - 1)));
}

void mw_pod_find_name(struct mw_workload *workload, const char *log_dir)
{
	DIR *folders = workload->pod_uid ? opendir(log_dir) : NULL;
	const struct dirent *entry;

	if (!folders)
		return;
	while (!workload->pod_name && (entry = readdir(folders)))
		take_name(workload, entry->d_name);
	closedir(folders);
}

bool mw_pod_copy_name(struct mw_workload *workload, const struct mw_workload *earlier)
{
	if (!earlier->pod_name || !mw_text_equal(earlier->pod_uid, workload->pod_uid))
		return false;
	workload->pod_namespace = mw_strdup(earlier->pod_namespace);
	workload->pod_name = mw_strdup(earlier->pod_name);
	return true;
}
