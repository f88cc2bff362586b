/* SPDX-License-Identifier: GPL-2.0-only */
/* memwatchd.conf. The file that is shipped explains each setting. */
#ifndef MEMWATCHD_CONFIG_H
#define MEMWATCHD_CONFIG_H

#include <stdio.h>

#include "base/error.h"
#include "service/ledger.h"

struct patterns {
	MW_DECLARE_VEC(char *) list;
};

/* The numbers are in the file's units. */
struct config {
	bool scan;
	double budget;
	bool breakpoints;
	bool memory_controllers;
	struct patterns include_name;
	struct patterns exclude_name;
	struct patterns include_cgroup;
	struct patterns exclude_cgroup;
	double open_threshold;
	double resolve_threshold;
	double round;
	double resolve_rounds;
	bool allow_users;
	double history_size;
	char *listen;
	char *pod_log_dir;
};

/* An absent file gives the defaults unless it is @required. After an error there is nothing to free. */
int config_read(struct config *config, const char *path, bool required, struct mw_error *error);
void config_uninit(struct config *config);
/* In the form of the file. */
void config_print(FILE *out, const struct config *config);

struct mw_ledger_rules config_rules(const struct config *config);
/* Whether @pid passes the patterns. include_cgroup is not tested here, since the kernel applies it. */
bool config_includes(const struct config *config, pid_t pid);

#endif
