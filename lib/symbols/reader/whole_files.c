// SPDX-License-Identifier: GPL-2.0-only
/* A reader's answers with a whole source file, or with the names in a folder. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/paths.h"
#include "symbols/reader/protocol.h"

void mw_answer_file(struct mw_packet *question, struct mw_packet *answer)
{
	int root = mw_take_fd(question), fd = mw_open_in_root(root, mw_take_text(question));
	struct stat status = {};
	int err = fd < 0 ? -fd : fstat(fd, &status) ? errno : 0;
	char *text;

	if (!err && status.st_size > MW_MAX_SOURCE_FILE)
		err = EFBIG;
	text = mw_zalloc(err ? 1 : status.st_size + 1);
	if (!err && pread(fd, text, status.st_size, 0) != status.st_size)
		err = EIO;
	mw_put_number(answer, err);
	mw_put_number(answer, status.st_mtim.tv_sec * NSEC_PER_SEC + status.st_mtim.tv_nsec);
	mw_put_bytes(answer, text, err ? 0 : status.st_size);
	free(text);
	if (fd >= 0)
		close(fd);
}

/* Links are left out: they may lead in a circle, and patch does not follow them. */
static bool print_names(FILE *out, int fd)
{
	char entries[8192] __attribute__((aligned(8)));
	const struct dirent64 *entry;
	ssize_t size;

	while ((size = syscall(SYS_getdents64, fd, entries, sizeof(entries))) > 0 &&
	       ftell(out) < MW_MAX_SOURCE_FILE) {
		for (ssize_t at = 0; at < size; at += entry->d_reclen) {
			entry = (const void *)(entries + at);
			if (entry->d_type != DT_LNK && !strchr(entry->d_name, '\n'))
				fprintf(out, "%s%s\n", entry->d_name,
					entry->d_type == DT_DIR ? "/" : "");
		}
	}
	return !size;
}

void mw_answer_folder(struct mw_packet *question, struct mw_packet *answer)
{
	int root = mw_take_fd(question), fd = mw_open_folder_in_root(root, mw_take_text(question));
	char *names = NULL;
	size_t size;
	FILE *out = mw_must(open_memstream(&names, &size));
	int err = fd < 0 ? -fd : print_names(out, fd) ? 0 : EFBIG;

	fclose(out);
	mw_put_number(answer, err);
	mw_put_number(answer, 0);
	mw_put_bytes(answer, names, err ? 0 : size);
	free(names);
	if (fd >= 0)
		close(fd);
}
