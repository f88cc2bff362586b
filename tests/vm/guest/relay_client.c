// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: relay_client root|user|namespace|early HEX[*COUNT]...
 *
 * As root, an ordinary user, or the owner of a user namespace, tries to join each group of the
 * module's family, and to send it these bytes after the nlmsghdr. Prints each errno as JSON, and
 * what an administrator heard meanwhile.
 *
 * `early` is root, but the listeners are those of a user who joined every group that they could,
 * and then had the module loaded.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../../uapi/memwatch_netlink.h"

#define MODULE "/modules/memwatch.ko"
#define NR_GROUPS 2
#define USER 1000

struct message {
	struct nlmsghdr header;
	unsigned char body[2 * MEMWATCH_MAX_MESSAGE];
};

static const char *const group_names[] = { MEMWATCH_GENL_FINDINGS, MEMWATCH_GENL_REQUESTS };
static struct message sent, received;

static int new_socket(void)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, NETLINK_GENERIC);
	struct sockaddr_nl any = { .nl_family = AF_NETLINK };

	if (fd < 0 || bind(fd, (struct sockaddr *)&any, sizeof(any)))
		err(1, "socket");
	return fd;
}

static int join(int fd, int group)
{
	return setsockopt(fd, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, &group, sizeof(group)) ? errno :
											    0;
}

static void join_early(int *listeners)
{
	if (seteuid(USER))
		err(1, "seteuid");
	for (int i = 0; i < NR_GROUPS; i++) {
		listeners[i] = new_socket();
		for (int group = 1; group <= 64; group++)
			if (group != GENL_ID_CTRL)
				join(listeners[i], group);
	}
	if (seteuid(0) || syscall(SYS_finit_module, open(MODULE, O_RDONLY), "", 0))
		err(1, MODULE);
}

static size_t append(size_t size, const char *word)
{
	const char *star = strchrnul(word, '*');

	for (long count = *star ? strtol(star + 1, NULL, 10) : 1; count > 0; count--) {
		for (const char *digits = word; digits + 1 < star; digits += 2) {
			if (size == sizeof(sent.body))
				errx(2, "too many bytes");
			sent.body[size++] = strtol((char[]){ digits[0], digits[1], 0 }, NULL, 16);
		}
	}
	return size;
}

/* The kernel has done all that it will by the time that send() returns. */
static int transmit(void)
{
	int fd = new_socket();

	if (send(fd, &sent, sent.header.nlmsg_len, 0) < 0 ||
	    recv(fd, &received, sizeof(received), 0) < 0)
		err(1, "send");
	return -((struct nlmsgerr *)received.body)->error;
}

static const char *hear(int fd)
{
	struct sockaddr_nl from = {};
	socklen_t length = sizeof(from);
	bool same;

	if (recvfrom(fd, &received, sizeof(received), 0, (struct sockaddr *)&from, &length) < 0)
		return "nothing";
	same = !from.nl_pid && received.header.nlmsg_type == sent.header.nlmsg_type &&
	       received.header.nlmsg_len == sent.header.nlmsg_len &&
	       !memcmp(received.body, sent.body, sent.header.nlmsg_len - NLMSG_HDRLEN);
	return same ? "the same" : "something else";
}

int main(int argc, char **argv)
{
	struct nl_sock *resolver = nl_socket_alloc();
	int family, groups[NR_GROUPS], listeners[NR_GROUPS];
	size_t size = 0;
	bool early;

	if (argc < 2)
		errx(2, "usage: relay_client root|user|namespace|early HEX[*COUNT]...");
	early = !strcmp(argv[1], "early");
	if (early)
		join_early(listeners);
	family = genl_connect(resolver) ?: genl_ctrl_resolve(resolver, MEMWATCH_GENL_NAME);
	if (family < 0)
		errx(1, "no such family");
	for (int i = 0; i < NR_GROUPS; i++) {
		groups[i] = genl_ctrl_resolve_grp(resolver, MEMWATCH_GENL_NAME, group_names[i]);
		if (early)
			continue;
		listeners[i] = new_socket();
		if (join(listeners[i], groups[i]))
			err(1, "%s", group_names[i]);
	}
	for (int i = 2; i < argc; i++)
		size = append(size, argv[i]);
	sent.header = (struct nlmsghdr){ .nlmsg_len = NLMSG_LENGTH(size),
					 .nlmsg_type = family,
					 .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK };

	if ((!strcmp(argv[1], "namespace") && unshare(CLONE_NEWUSER)) ||
	    (!strcmp(argv[1], "user") && setuid(USER)))
		err(1, "%s", argv[1]);
	printf("{\"send\": %d", transmit());
	for (int i = 0; i < NR_GROUPS; i++)
		printf(", \"%s\": {\"join\": %d, \"heard\": \"%s\"}", group_names[i],
		       join(new_socket(), groups[i]), hear(listeners[i]));
	puts("}");
	return 0;
}
