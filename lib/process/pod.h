/* SPDX-License-Identifier: GPL-2.0-only */
/* A cgroup tells only a pod's uid. The kubelet's log folders tell its name, with no call to the API. */
#ifndef MW_PROCESS_POD_H
#define MW_PROCESS_POD_H

#include "process/cgroup.h"

#define MW_DEFAULT_POD_LOG_DIR "/var/log/pods"

/* Sets the pod's namespace and name, if @workload has a pod_uid whose folder is in @log_dir. */
void mw_pod_find_name(struct mw_workload *workload, const char *log_dir);
/* Takes them from @earlier instead. Returns false unless that is of the same pod, and has them. */
bool mw_pod_copy_name(struct mw_workload *workload, const struct mw_workload *earlier);

#endif
