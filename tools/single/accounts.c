// SPDX-License-Identifier: GPL-2.0-only
/*
 * glibc's own functions would load the machine's NSS modules, which are built for another glibc. These
 * read the two files. A user who is not in them gets no groups, and so fewer rights, never more.
 */
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

struct passwd *getpwuid(uid_t uid)
{
	FILE *file = fopen("/etc/passwd", "re");
	struct passwd *account;

	if (!file)
		return NULL;
	/* The lines for NIS start with a sign, and read as root's. */
	do
		account = fgetpwent(file);
	while (account && (account->pw_uid != uid || strchr("+-", *account->pw_name)));
	fclose(file);
	return account;
}

static bool has_member(const struct group *group, const char *user)
{
	for (char *const *member = group->gr_mem; *member; member++)
		if (!strcmp(*member, user))
			return !strchr("+-", *group->gr_name);
	return false;
}

int getgrouplist(const char *user, gid_t first, gid_t *groups, int *count)
{
	FILE *file = fopen("/etc/group", "re");
	const struct group *group;
	int room = *count;

	*count = 1;
	if (room)
		groups[0] = first;
	while (file && (group = fgetgrent(file))) {
		if (group->gr_gid == first || !has_member(group, user))
			continue;
		if (*count < room)
			groups[*count] = group->gr_gid;
		++*count;
	}
	if (file)
		fclose(file);
	return *count <= room ? *count : -1;
}
