// SPDX-License-Identifier: GPL-2.0-only
#include <fts.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "process/cgroup_namespace.h"

static bool has_thread(const char *directory, const char *below, pid_t tid)
{
	char *path = mw_format("%s%s/cgroup.threads", directory, below), line[16];
	FILE *threads = fopen(path, "re");
	bool found = false;

	while (threads && !found && fgets(line, sizeof(line), threads))
		found = strtol(line, NULL, 10) == tid;
	if (threads)
		fclose(threads);
	free(path);
	return found;
}

/* No file tells the root's path, so we try each cgroup. Outside a container, the first one fits. */
char *mw_cgroup_namespace_root(const char *mount, pid_t tid, const char *shown)
{
	FTS *walk = mw_must(fts_open((char *[]){ (char *)mount, NULL },
				     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL));
	char *root = NULL;
	FTSENT *entry;

	while (!root && (entry = fts_read(walk)))
		if (entry->fts_info == FTS_D && has_thread(entry->fts_path, shown, tid))
			root = mw_strdup(entry->fts_path + strlen(mount));
	fts_close(walk);
	return root ?: mw_strdup("");
}

char *mw_cgroup_rebase(const char *namespace_root, const char *shown)
{
	size_t length = strlen(namespace_root);

	while (length && (mw_text_starts_with(shown, "/../") || !strcmp(shown, "/.."))) {
		length = (const char *)memrchr(namespace_root, '/', length) - namespace_root;
		shown += strlen("/..");
	}
	if (!*shown || !strcmp(shown, "/"))
		shown = length ? "" : "/";
	return mw_format("%.*s%s", (int)length, namespace_root, shown);
}
