// SPDX-License-Identifier: GPL-2.0-only
/* The agent's thread: it serves memwatchctl, rolls back, and decides when to give up. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "agent.h"

#define OWN_SOCKET 0
#define CLOSE_RANGE_AND_UNSHARE 2
#define FAULTS_READY 1
#define REQUEST_READY 2

/* Threads that share a line fault within this time of each other. */
#define GATHERING_NS (200 * NSEC_PER_USEC)
#define LINGERING_NS (20 * NSEC_PER_MSEC)
#define MIN_RETRY_NS NSEC_PER_MSEC
/* A burst of roll-backs is borne for less than so many seconds. */
#define MAX_BAD_SECONDS 2

/**
 * struct course - what the agent does between requests
 * @wants_on: at @resume_at, which is @pause_ns after a roll-back
 * @max_per_second: roll-backs, of which there have been @nr_recent since @second_began
 * @lease_end: when it gives up on memwatchctl, unless the repair is kept
 */
static struct course {
	bool wants_on;
	uint64_t pause_ns;
	uint64_t resume_at;
	uint64_t max_per_second;
	uint64_t second_began;
	uint64_t nr_recent;
	unsigned int nr_bad_seconds;
	uint64_t lease_end;
} course;

static void end(enum mw_agent_ending ending, long detail)
{
	if (status.ending)
		return;
	status.ending = ending;
	status.ending_detail = detail;
}

static void count_rollback(enum mw_agent_ending if_frequent)
{
	uint64_t time = now(), elapsed = time - course.second_began;

	status.nr_rollbacks++;
	course.resume_at = time + course.pause_ns;
	if (elapsed >= NSEC_PER_SEC) {
		if (course.nr_recent <= course.max_per_second || elapsed >= 2 * NSEC_PER_SEC)
			course.nr_bad_seconds = 0;
		course.second_began = time;
		course.nr_recent = 0;
	}
	if (status.is_kept && course.nr_recent++ == course.max_per_second &&
	    ++course.nr_bad_seconds == MAX_BAD_SECONDS)
		end(if_frequent, 0);
}

/* Adds those to the status that need a roll-back. */
static void collect_faults(void)
{
	struct mw_agent_fault faults[MW_MAX_FAULTS];
	unsigned int count = take_faults(faults, MW_MAX_FAULTS - status.nr_faults);

	for (unsigned int i = 0; i < count; i++)
		if (needs_rollback(faults[i].address))
			status.faults[status.nr_faults++] = faults[i];
}

static void serve_faults(void)
{
	collect_faults();
	if (!status.nr_faults)
		return;
	status.nr_faults = 0;
	switch_off();
	count_rollback(MW_AGENT_ROLLED_BACK_TOO_OFTEN);
}

static void resume(void)
{
	int err = switch_on();

	if (err == -EBUSY)
		count_rollback(MW_AGENT_MET_PINNED_PAGE);
	else if (err && err != -EAGAIN && err != -ENOMEM)
		end(MW_AGENT_FAILED, -err);
	if (err)
		course.resume_at = now() + max(course.pause_ns, MIN_RETRY_NS);
}

static int try_once(uint64_t duration_ns)
{
	int err = switch_on();
	uint64_t deadline = now() + duration_ns;

	while (!err && !status.nr_faults && dismissal() < 0 &&
	       wait_for(faults_fd, -1, mw_since(deadline, now())))
		collect_faults();
	if (status.nr_faults) {
		sleep_for(GATHERING_NS);
		collect_faults();
	}
	return err;
}

static int reserve(uint64_t address, uint64_t size)
{
	long result = map_zeroes(address, size);

	if (result < 0)
		return (int)result;
	/* A huge page would make two megabytes of a few shadows. */
	call(madvise, result, size, MADV_NOHUGEPAGE);
	status.address = result;
	return guard_range(result, size);
}

/* A plan that is in only in part must not be switched on. */
static int install(uint64_t address)
{
	int err = install_plan(at(address));

	if (err)
		end(MW_AGENT_FAILED, -err);
	return err;
}

static int stay_on(const struct mw_agent_request *request)
{
	course = (struct course){ true, request->duration_ns, .max_per_second = request->size };
	status.is_kept = request->verb == MW_AGENT_KEEP;
	resume();
	return 0;
}

static int obey(const struct mw_agent_request *request, int descriptor)
{
	if (request->verb == MW_AGENT_TELL)
		return 0;
	course.wants_on = false;
	if (request->verb == MW_AGENT_END) {
		end(MW_AGENT_WAS_TOLD, 0);
		return 0;
	}
	if (!faults_fd)
		return request->verb == MW_AGENT_ARM ? open_faults(descriptor) ?: open_doors() :
						       -EINVAL;
	switch (request->verb) {
	case MW_AGENT_RESERVE:
		return reserve(request->address, request->size);
	case MW_AGENT_GUARD:
		return guard_range(request->address, request->size);
	case MW_AGENT_INSTALL:
		return install(request->address);
	case MW_AGENT_SWITCH_OFF:
		switch_off();
		return 0;
	case MW_AGENT_TRY:
		return try_once(request->duration_ns);
	case MW_AGENT_SWITCH_ON:
	case MW_AGENT_KEEP:
		return stay_on(request);
	default:
		return -EINVAL;
	}
}

static bool receive(struct mw_agent_request *request, int *descriptor)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control = {};
	struct iovec data = { request, sizeof(*request) };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	long size = call(recvmsg, OWN_SOCKET, (long)&message, MSG_DONTWAIT);

	if (size > 0 && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(descriptor, CMSG_DATA(&control.header), sizeof(*descriptor));
	/* Someone has shut the socket down, and it would stay readable for ever. */
	if (!size)
		end(MW_AGENT_WAS_LEFT, 0);
	return size > 0;
}

static void serve_request(void)
{
	struct mw_agent_request request = {};
	int descriptor = -1;

	if (!receive(&request, &descriptor))
		return;
	status.serial = request.serial;
	status.error = obey(&request, descriptor);
	if (descriptor >= 0)
		call(close, descriptor);
	/* The end is answered by the closing of the socket, when all is undone. */
	if (status.ending)
		return;
	call(sendto, OWN_SOCKET, (long)&status, sizeof(status), MSG_DONTWAIT | MSG_NOSIGNAL);
	if (request.verb == MW_AGENT_TRY) {
		wait_for(OWN_SOCKET, -1, status.nr_faults ? LINGERING_NS : 0);
		status.nr_faults = 0;
		switch_off();
	}
	/* Anyone may ask, such as a user who keeps trying a new repair until this one has gone. */
	if (request.verb != MW_AGENT_TELL)
		course.lease_end = now() + MW_AGENT_LEASE_NS;
}

static uint64_t time_to_wait(void)
{
	uint64_t until = status.is_kept ? UINT64_MAX : course.lease_end;

	if (course.wants_on && !is_on())
		until = min(until, course.resume_at);
	return until == UINT64_MAX ? until : mw_since(until, now());
}

static void step(void)
{
	unsigned int ready = wait_for(faults_fd ?: -1, OWN_SOCKET, time_to_wait());

	if (ready & FAULTS_READY)
		serve_faults();
	if (ready & REQUEST_READY)
		serve_request();
	if (dismissal() >= 0)
		end(MW_AGENT_MET_CALL, dismissal());
	if (!status.is_kept && now() >= course.lease_end)
		end(MW_AGENT_WAS_LEFT, 0);
	if (!status.ending && course.wants_on && !is_on() && now() >= course.resume_at)
		resume();
}

/* With descriptors of its own, it takes none of the program's numbers, and the program cannot close its. */
static long set_up(void)
{
	int ends[2];

	status.tid = call(gettid, 0);
	return call(close_range, 0, ~0U, CLOSE_RANGE_AND_UNSHARE)		?:
		       call(socketpair, AF_UNIX, SOCK_SEQPACKET, 0, (long)ends) ?:
		       call(prctl, PR_SET_NAME, (long)MW_AGENT_NAME);
}

static void run(void)
{
	long err = set_up();

	if (err)
		end(MW_AGENT_FAILED, -err);
	course.lease_end = now() + MW_AGENT_LEASE_NS;
	while (!status.ending)
		step();
	if (faults_fd)
		undo_everything();
}

/* The new thread inherits the mask, and so never takes a signal that is meant for the program. */
void start_agent(void)
{
	static char stack[4 * PAGE] __attribute__((aligned(16)));
	uint64_t all = UINT64_MAX, mask = 0;
	long tid;

	call(rt_sigprocmask, SIG_SETMASK, (long)&all, (long)&mask, sizeof(mask));
	tid = clone_thread(THREAD_FLAGS, stack + sizeof(stack), run, NULL);
	call(rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof(mask));
	if (tid < 0)
		end(MW_AGENT_FAILED, -tid);
}
