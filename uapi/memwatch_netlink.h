/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * memwatchd's findings over netlink.
 *
 * Transports
 *
 * Every message is a struct nlmsghdr, a struct genlmsghdr and attributes. The service uses the
 * first transport while memwatch.ko is loaded and it runs in the initial network namespace, and
 * the second otherwise. To subscribe to either takes CAP_NET_ADMIN, since findings hold addresses.
 *
 * NETLINK_GENERIC: resolve the family MEMWATCH_GENL_NAME and join MEMWATCH_GENL_FINDINGS. The
 * module checks what an administrator sends to the family, and repeats it to the group. Accept
 * only messages from port 0, the kernel. Send requests to the family.
 *
 * NETLINK_USERSOCK: join group MEMWATCH_USERSOCK_FINDINGS; nlmsg_type is MEMWATCH_USERSOCK_TYPE.
 * Anyone can send to such a socket, so set SO_PASSCRED and accept only messages whose
 * SCM_CREDENTIALS have uid 0. Send requests to group MEMWATCH_USERSOCK_REQUESTS; they are
 * delivered even though sendmsg() fails with ECONNREFUSED.
 *
 * Findings
 *
 * A finding is identified by MEMWATCH_A_PID, MEMWATCH_A_START_TIME and MEMWATCH_A_ID together.
 * It has one MEMWATCH_EVENT_OPEN, any number of MEMWATCH_EVENT_UPDATE, and one
 * MEMWATCH_EVENT_RESOLVE. Each of them describes it in full. The kinds channel_imbalance and
 * row_buffer_conflicts are about a socket: their pid and start time are 0, their process is empty,
 * and their time share is of the time that passed.
 *
 * Catching up
 *
 * Netlink drops messages for a slow reader, whose next recvmsg() fails with ENOBUFS. After that,
 * after a gap in MEMWATCH_A_SEQUENCE, or on subscribing, send MEMWATCH_CMD_RESEND. Within a second
 * or two all subscribers get a snapshot: MEMWATCH_EVENT_BEGIN, one MEMWATCH_EVENT_CURRENT for each
 * open finding, and MEMWATCH_EVENT_END, with nothing else in between. Whatever it lacks has been
 * resolved. The service also sends one when it starts or changes transport. A snapshot comes in
 * one burst, so give the socket a buffer of MEMWATCH_RECEIVE_BUFFER with SO_RCVBUFFORCE.
 *
 * Compatibility
 *
 * Ignore events, kinds and attributes that you do not know, and keys of MEMWATCH_A_JSON likewise.
 * Integers are in host order, and aligned to only 4 bytes. Strings end in a NUL, and are UTF-8
 * without control characters, but a process chooses its own name and may choose its cgroup's.
 */
#ifndef _UAPI_MEMWATCH_NETLINK_H
#define _UAPI_MEMWATCH_NETLINK_H

#define MEMWATCH_GENL_NAME "memwatch"
#define MEMWATCH_GENL_VERSION 1
#define MEMWATCH_GENL_FINDINGS "findings"
/* Only the service joins this one. */
#define MEMWATCH_GENL_REQUESTS "requests"

#define MEMWATCH_USERSOCK_TYPE 0x6d77
#define MEMWATCH_USERSOCK_FINDINGS 23
#define MEMWATCH_USERSOCK_REQUESTS 24

/* The limits of strings are without the NUL. */
#define MEMWATCH_MAX_WORD 63
#define MEMWATCH_MAX_PATH 4095
#define MEMWATCH_MAX_JSON 20000
#define MEMWATCH_MAX_MESSAGE 32768
#define MEMWATCH_RECEIVE_BUFFER (16 << 20)

enum memwatch_cmd {
	MEMWATCH_CMD_UNSPEC,
	/* From the service to subscribers. */
	MEMWATCH_CMD_EVENT,
	/* From a subscriber to the service, with no attributes. */
	MEMWATCH_CMD_RESEND,
};

enum memwatch_event_type {
	MEMWATCH_EVENT_OPEN = 1,
	/* Its cost has changed by a quarter or more. */
	MEMWATCH_EVENT_UPDATE,
	MEMWATCH_EVENT_RESOLVE,
	MEMWATCH_EVENT_BEGIN,
	MEMWATCH_EVENT_CURRENT,
	MEMWATCH_EVENT_END,
};

enum memwatch_attribute {
	MEMWATCH_A_UNSPEC,
	MEMWATCH_A_PAD,

	/* In every MEMWATCH_CMD_EVENT: */
	MEMWATCH_A_EVENT, /* u32: enum memwatch_event_type */
	MEMWATCH_A_INSTANCE, /* u64: new each time the service starts */
	MEMWATCH_A_SEQUENCE, /* u64: counts an instance's messages, from 1 */
	MEMWATCH_A_TIME, /* u64: nanoseconds of CLOCK_REALTIME */
	MEMWATCH_A_RUN_DIR, /* path: tells services apart, should there be several */

	/* In all but MEMWATCH_EVENT_BEGIN and MEMWATCH_EVENT_END: */
	MEMWATCH_A_ID, /* u64: the id of reports, where it is in hexadecimal */
	MEMWATCH_A_KIND, /* word: as in reports, such as false_sharing */
	MEMWATCH_A_PID, /* u32: in the service's pid namespace */
	MEMWATCH_A_START_TIME, /* u64: field 22 of /proc/PID/stat */
	MEMWATCH_A_PROCESS, /* word: its name */
	MEMWATCH_A_CGROUP, /* path: absent if unknown */
	MEMWATCH_A_TIME_SHARE, /* u32: the cost, in millionths of the process's CPU time */
	MEMWATCH_A_JSON, /* the finding with its job and pod; see docs/service.md */

	/* In MEMWATCH_EVENT_RESOLVE: */
	MEMWATCH_A_REASON, /* word: cleared, exited, exec, unwatched, stopped */

	__MEMWATCH_A_COUNT
};

#define MEMWATCH_A_MAX (__MEMWATCH_A_COUNT - 1)

#endif
