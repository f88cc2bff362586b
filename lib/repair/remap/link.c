// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/compat.h"
#include "base/embed.h"
#include "base/file.h"
#include "process/procfs.h"
#include "repair/remap/ending.h"
#include "repair/remap/inject.h"
#include "repair/remap/link.h"

#define ANSWER_MS 5000
#define START_NS NSEC_PER_SEC
#define START_POLL_US 200

MW_EMBED_BYTES(mw_agent_code, "agent.bin");

const struct mw_agent_header *mw_agent_header(void)
{
	return (const void *)mw_agent_code;
}

pid_t mw_agent_thread(const struct mw_patient *patient)
{
	struct mw_pids tids = {};
	char name[32];
	pid_t found = 0;

	mw_procfs_threads(patient->pid, &tids);
	for (size_t i = tids.list.count; !found && i--;)
		if (!mw_read_text(name, sizeof(name), "/proc/%d/task/%d/comm", patient->pid,
				  tids.list.items[i]) &&
		    !strcmp(name, MW_AGENT_NAME))
			found = tids.list.items[i];
	mw_vec_free(&tids.list);
	return found;
}

/* Any thread can take the agent's name, and we must not speak, perhaps as root, to whatever it is connected to. */
static bool leads_to_process(int socket, pid_t pid)
{
	socklen_t peer_size = sizeof(struct ucred), type_size = sizeof(int);
	struct ucred peer;
	int type;

	return !getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &type_size) &&
	       type == SOCK_SEQPACKET &&
	       !getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) && peer.pid == pid;
}

bool mw_agent_connect(struct mw_agent *agent, pid_t tid)
{
	int thread = (int)syscall(SYS_pidfd_open, tid, PIDFD_THREAD), err;

	agent->tid = tid;
	agent->socket = thread < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, thread, MW_AGENT_SOCKET, 0);
	err = agent->socket < 0 ? errno : ENOTCONN;
	if (thread >= 0)
		close(thread);
	if (agent->socket >= 0 && leads_to_process(agent->socket, agent->patient->pid))
		return true;
	mw_agent_close(agent);
	return mw_refuse(agent->refusal, MW_REMAP_FAILED, "its agent cannot be reached: %s",
			 strerror(err));
}

void mw_agent_close(struct mw_agent *agent)
{
	if (agent->socket >= 0)
		close(agent->socket);
	agent->socket = -1;
}

static bool read_status(const struct mw_patient *patient, const struct mw_vma *vma,
			struct mw_agent_status *status)
{
	struct mw_agent_header header;

	return mw_patient_has_our_code(patient, vma->start) &&
	       mw_patient_read(patient, vma->start, &header, sizeof(header)) &&
	       !memcmp(header.mark, MW_AGENT_MARK, sizeof(MW_AGENT_MARK)) &&
	       header.version == MW_AGENT_VERSION &&
	       mw_patient_read(patient, vma->start + header.status, status, sizeof(*status));
}

bool mw_agent_read_ending(struct mw_agent *agent)
{
	struct mw_agent_status status, latest = {};

	if (!mw_patient_refresh(agent->patient, agent->refusal))
		return false;
	mw_vec_for_each(vma, &agent->patient->vmas)
		if ((!agent->base || vma->start == agent->base) &&
		    read_status(agent->patient, vma, &status) && status.serial >= latest.serial)
			latest = status;
	if (!latest.ending)
		return mw_refuse(agent->refusal, MW_REMAP_FAILED,
				 "its agent does not answer; if it is stopped, let it go on");
	agent->status = latest;
	mw_explain_ending(&latest, agent->refusal);
	return true;
}

static bool send_request(const struct mw_agent *agent, struct mw_agent_request *request,
			 int descriptor)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec data = { request, sizeof(*request) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };

	if (descriptor >= 0) {
		memcpy(CMSG_DATA(&control.header), &descriptor, sizeof(descriptor));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return sendmsg(agent->socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

/* A memwatchctl that was killed may have left an answer unread. */
static bool receive_answer(struct mw_agent *agent, uint64_t serial)
{
	uint64_t deadline = mw_now() + ANSWER_MS * NSEC_PER_MSEC;
	struct mw_agent_status status;

	while (mw_now() < deadline) {
		if (poll(&(struct pollfd){ agent->socket, POLLIN }, 1, ANSWER_MS) <= 0)
			continue;
		if (recv(agent->socket, &status, sizeof(status), MSG_DONTWAIT) <
		    (ssize_t)offsetof(struct mw_agent_status, faults))
			return false;
		if (status.serial == serial) {
			agent->status = status;
			agent->status.nr_faults = min(status.nr_faults, MW_MAX_FAULTS);
			return true;
		}
	}
	return false;
}

static bool ask_with(struct mw_agent *agent, struct mw_agent_request request, int descriptor)
{
	/* The time, so that it also tells which of several agents was the last. */
	request.serial = max(mw_now(), agent->status.serial + 1);
	if (send_request(agent, &request, descriptor) && receive_answer(agent, request.serial))
		return true;
	mw_agent_read_ending(agent);
	return false;
}

bool mw_agent_ask(struct mw_agent *agent, struct mw_agent_request request)
{
	return ask_with(agent, request, -1);
}

bool mw_agent_poll(struct mw_agent *agent)
{
	return mw_agent_ask(agent, (struct mw_agent_request){ .verb = MW_AGENT_TELL });
}

bool mw_agent_order(struct mw_agent *agent, struct mw_agent_request request, const char *purpose)
{
	if (!mw_agent_ask(agent, request))
		return false;
	return !agent->status.error ||
	       mw_refuse(agent->refusal, MW_REMAP_FAILED, "it could not %s: %s", purpose,
			 strerror((int)-agent->status.error));
}

bool mw_agent_end(struct mw_agent *agent)
{
	mw_agent_ask(agent, (struct mw_agent_request){ .verb = MW_AGENT_END });
	return agent->status.ending;
}

/* Only a process that cannot get a userfaultfd by itself is handed the device. */
static bool arm(struct mw_agent *agent)
{
	struct mw_agent_request request = { .verb = MW_AGENT_ARM };
	bool answered = mw_agent_ask(agent, request);

	if (answered && agent->status.error == -EPERM) {
		int device = open("/dev/userfaultfd", O_RDWR | O_CLOEXEC);

		answered = ask_with(agent, request, device);
		if (device >= 0)
			close(device);
	}
	return answered && (!agent->status.error ||
			    mw_refuse(agent->refusal, MW_REMAP_NO_USERFAULTFD,
				      "it can get no userfaultfd for the kernel's faults: %s",
				      strerror((int)-agent->status.error)));
}

/* It starts with the CPUs of the thread that was borrowed, and there it would have to wait for that thread. */
static void allow_all_their_cpus(const struct mw_agent *agent)
{
	cpu_set_t all, one;
	struct mw_pids tids = {};

	CPU_ZERO(&all);
	mw_procfs_threads(agent->patient->pid, &tids);
	mw_vec_for_each(tid, &tids.list)
		if (!sched_getaffinity(*tid, sizeof(one), &one))
			CPU_OR(&all, &all, &one);
	mw_vec_free(&tids.list);
	sched_setaffinity(agent->tid, sizeof(all), &all);
}

bool mw_agent_load(struct mw_agent *agent)
{
	const struct mw_agent_header *header = mw_agent_header();
	struct mw_injection injection = { mw_agent_code,
					  (uintptr_t)mw_agent_code_end - (uintptr_t)mw_agent_code,
					  header->size, header->entry };
	uint64_t deadline;
	pid_t tid;

	if (!mw_inject(agent->patient, &injection, agent->refusal))
		return false;
	agent->base = injection.base;
	agent->rseq_signature = injection.rseq_signature;
	deadline = mw_now() + START_NS;
	while (!(tid = mw_agent_thread(agent->patient)) && mw_now() < deadline)
		usleep(START_POLL_US);
	if (!tid) {
		mw_agent_read_ending(agent);
		return false;
	}
	if (!mw_agent_connect(agent, tid))
		return false;
	allow_all_their_cpus(agent);
	return arm(agent);
}
