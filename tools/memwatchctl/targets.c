// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "memwatchctl/targets.h"
#include "service/protocol.h"

/* pgrep and pidof give lists with line ends, spaces or commas. */
#define SEPARATORS "\n ,"

/* The kernel cuts a process's name short, and a program may change it, so its file counts too. */
static bool has_name(pid_t pid, const char *name)
{
	char text[PATH_MAX] = "", link[32];

	if (!mw_read_text(text, sizeof(text), "/proc/%d/comm", pid) && !strcmp(text, name))
		return true;
	if (!mw_read_text(text, sizeof(text), "/proc/%d/cmdline", pid) && *text &&
	    !strcmp(mw_path_name(text), name))
		return true;
	snprintf(link, sizeof(link), "/proc/%d/exe", pid);
	memset(text, 0, sizeof(text));
	return readlink(link, text, sizeof(text) - 1) > 0 &&
	       (!strcmp(text, name) || !strcmp(mw_path_name(text), name));
}

/* Only those that we may watch, unless there are no others: attaching to one of these then says what is missing. */
static int add_named(struct mw_pids *pids, const char *name)
{
	size_t before = pids->list.count;
	DIR *all = opendir("/proc");
	const struct dirent *entry;
	pid_t forbidden = 0;

	while (all && (entry = readdir(all))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		struct mw_task_status status;

		if (pid <= 0 || pid == getpid() || !has_name(pid, name) ||
		    mw_procfs_status(pid, &status) || status.kernel_thread)
			continue;
		if (mw_procfs_live_thread(pid))
			*mw_vec_push(&pids->list) = pid;
		else if (!status.dead)
			forbidden = forbidden ?: pid;
	}
	if (all)
		closedir(all);
	if (pids->list.count == before && forbidden)
		*mw_vec_push(&pids->list) = forbidden;
	if (pids->list.count > before)
		return 0;
	mw_log("no process is named '%s'; find its name or pid with ps", name);
	return EXIT_FAILURE;
}

static int add_numbered(struct mw_pids *pids, const char *list)
{
	for (const char *next = list + strspn(list, SEPARATORS); *next;
	     next += strspn(next, SEPARATORS)) {
		long number = strtol(next, (char **)&next, 10);

		if (number <= 0 || number > INT_MAX)
			return usage_error("'%s' is not a process id", list);
		*mw_vec_push(&pids->list) = (pid_t)number;
	}
	return 0;
}

static size_t index_of(const struct mw_pids *pids, pid_t pid)
{
	size_t index = 0;

	while (index < pids->list.count && pids->list.items[index] != pid)
		index++;
	return index;
}

static bool descends_from_any(const struct mw_pids *pids, pid_t pid)
{
	while ((pid = (pid_t)mw_procfs_status_number(pid, "PPid:", 0)) > 0)
		if (index_of(pids, pid) < pids->list.count)
			return true;
	return false;
}

static int add_all(struct mw_pids *pids, char *const *arguments)
{
	int status = 0;

	for (char *const *word = arguments; !status && *word; word++) {
		size_t before = pids->list.count;

		status = (*word)[strspn(*word, "0123456789" SEPARATORS)] ?
				 add_named(pids, *word) :
				 add_numbered(pids, *word);
		if (!status && pids->list.count == before)
			status = usage_error("'%s' is not a process id", *word);
	}
	return status;
}

static int find_each_once(struct mw_pids *pids, char *const *arguments, bool only_roots)
{
	struct mw_pids all = {};
	int status = add_all(&all, arguments);

	mw_vec_for_each(pid, &all.list)
		if (index_of(pids, *pid) == pids->list.count &&
		    !(only_roots && descends_from_any(&all, *pid)))
			*mw_vec_push(&pids->list) = *pid;
	mw_vec_free(&all.list);
	return status;
}

int targets_find(struct mw_pids *pids, char *const *arguments)
{
	int status = find_each_once(pids, arguments, true);

	if (!status && pids->list.count > MW_MAX_ROOTS)
		return usage_error(
			"that makes %zu unrelated processes, and at most %d can be watched together; give their parent, or use --cgroup",
			pids->list.count, MW_MAX_ROOTS);
	return status;
}

static int order_one(const char *command, const struct options *options, pid_t pid,
		     void (*amend)(struct json_object *request, const struct options *options))
{
	struct json_object *request = client_request(command, options);

	mw_json_put_count_if(request, "pid", pid, pid);
	if (amend)
		amend(request, options);
	return client_order(request);
}

int targets_order(const char *command, const struct options *options,
		  void (*amend)(struct json_object *request, const struct options *options))
{
	struct mw_pids pids = {};
	int status;

	if (options->cgroup)
		return order_one(command, options, 0, amend);
	/* A child may have a watch of its own to end. */
	status = strcmp(command, "detach") ? targets_find(&pids, options->arguments) :
					     find_each_once(&pids, options->arguments, false);
	pids.list.count = status ? 0 : pids.list.count;
	mw_vec_for_each(pid, &pids.list)
		status = order_one(command, options, *pid, amend) ?: status;
	mw_vec_free(&pids.list);
	return status;
}
