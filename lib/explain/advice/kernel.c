// SPDX-License-Identifier: GPL-2.0-only
/* Few can change the kernel's layout, so this says what the program can stop sharing. */
#include <string.h>

#include "base/text.h"
#include "explain/advice/advice.h"

/* @types and @entries are the kernel's structs and the ways into it that point to this cause, between commas. */
struct cause {
	enum mw_shape shape;
	const char *types;
	const char *entries;
	const char *advice;
};

static const struct cause causes[] = {
	{ MW_SHAPE_ONE_DESCRIPTOR, ",file,", "",
	  "The threads use one open file, and each system call on it takes and drops a reference. Give each thread a descriptor from an open(), eventfd() or socket() of its own; dup() shares the same open file. Or do more in each call." },
	{ MW_SHAPE_ONE_DESCRIPTOR, ",eventfd_ctx,pipe_inode_info,eventpoll,timerfd_ctx,", "",
	  "The threads use one eventfd, pipe or epoll instance. Give each thread its own, or do more in each call." },
	{ MW_SHAPE_ONE_SOCKET,
	  ",sock,sock_common,socket,inet_sock,inet_connection_sock,tcp_sock,udp_sock,unix_sock,",
	  "",
	  "The threads use one socket, or both of its ends. Give each thread a socket of its own, with SO_REUSEPORT where they share a port. Or send and receive more in each call, as sendmmsg() and recvmmsg() do." },
	{ MW_SHAPE_ONE_ADDRESS_SPACE, ",mm_struct,vm_area_struct,maple_tree,maple_node,anon_vma,",
	  ",page fault,mmap,munmap,mremap,mprotect,madvise,brk,",
	  "The threads map, touch and unmap memory in one address space. Keep memory and use it again, in a pool or with a higher M_MMAP_THRESHOLD and M_TRIM_THRESHOLD for malloc. Or fault it in at once with MAP_POPULATE or huge pages, or use processes in place of threads." },
	{ MW_SHAPE_KERNEL_OBJECT, ",files_struct,fdtable,cred,", "",
	  "The threads open and close descriptors in one process. Keep them open and use them again, or use processes in place of threads." },
	{ MW_SHAPE_KERNEL_OBJECT, ",dentry,lockref,inode,address_space,folio,page,", "",
	  "The threads use one file or directory, or one page of a file. Keep it open instead of looking its path up each time, do more in each call, or give each thread a file or directory of its own." },
};

static const struct cause other = {
	MW_SHAPE_KERNEL_OBJECT, "", "",
	"The threads lead the kernel to one of its objects. Give each thread its own of whatever these calls work on, or make fewer and larger calls."
};

static bool lists(const char *list, const char *word)
{
	char *item = mw_format(",%s,", word ?: "?");
	bool found = strstr(list, item);

	free(item);
	return found;
}

static const struct cause *cause_of(const struct mw_finding *finding)
{
	const char *type = finding->object.type, *space = type ? strrchr(type, ' ') : NULL;
	const struct mw_finding_access *busiest = mw_busiest_access(finding);

	for (const struct cause *cause = causes; cause < causes + ARRAY_SIZE(causes); cause++)
		if (lists(cause->types, space ? space + 1 : type) ||
		    lists(cause->entries, busiest->entry))
			return cause;
	return &other;
}

void mw_advise_kernel(struct mw_finding *finding)
{
	const struct cause *cause = cause_of(finding);

	finding->fix.shape = cause->shape;
	mw_advice_add(finding, "%s", cause->advice);
}
