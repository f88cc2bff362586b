// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "process/procfs.h"
#include "source/live/jvm.h"
#include "symbols/jvm/names.h"
#include "symbols/reader/reader.h"

/* Sampling waits for each answer. */
#define PATIENCE_NS (2 * NSEC_PER_SEC)
/* Of the time that passes, one part in so many may go to waiting, after a burst of PATIENCE_NS. */
#define WAIT_RATIO 4
#define MAX_COMMAND_LINE 32768

/*
 * When the waiting so far will have been made up for. A user can slow a reader down at no cost in CPU
 * time, and all of the service's watches share one loop, so this is one account for all of them.
 */
static uint64_t rested_at;

bool mw_jvm_may_wait(void)
{
	return rested_at < mw_now() + WAIT_RATIO * PATIENCE_NS;
}

static void note_wait(uint64_t since)
{
	rested_at = max(rested_at, since) + WAIT_RATIO * (mw_now() - since);
}

static int open_in_proc(const struct mw_process *process, pid_t tid, const char *name, int flags)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", process->pid, tid, name);
	fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int mw_jvm_open_memory(const struct mw_process *process, pid_t tid)
{
	return open_in_proc(process, tid, "mem", O_RDONLY);
}

static void put_library(struct mw_packet *packet, const struct mw_process *process)
{
	uint64_t start = 0, end = 0;

	mw_vec_for_each(mapping, &process->space.mappings) {
		if (!mapping->image || !mapping->image->is_jvm)
			continue;
		start = start ?: mapping->start - mapping->offset;
		end = mapping->end;
	}
	mw_put_number(packet, start);
	mw_put_number(packet, end);
}

/* The program's source is looked for from its working directory and its class path. */
static void put_command(struct mw_packet *packet, const struct mw_process *process, pid_t tid)
{
	int task = open_in_proc(process, tid, "", O_PATH | O_DIRECTORY);
	int command = open_in_proc(process, tid, "cmdline", O_RDONLY);
	char directory[PATH_MAX] = "", *arguments = mw_zalloc(MAX_COMMAND_LINE);
	ssize_t size = read(command, arguments, MAX_COMMAND_LINE);

	mw_put_text(packet, readlinkat(task, "cwd", directory, sizeof(directory) - 1) > 0 ?
				    directory :
				    NULL);
	mw_put_bytes(packet, arguments, max(size, 0));
	free(arguments);
	if (task >= 0)
		close(task);
	if (command >= 0)
		close(command);
}

/*
 * Root can open any memory, and the process may have executed a privileged program since its sample.
 * The kernel then makes root the owner. Only a new look-up shows that, and not the open descriptor.
 */
static bool memory_belongs_to(const struct mw_process *process, pid_t tid, uid_t uid)
{
	int memory = open_in_proc(process, tid, "mem", O_PATH);
	struct stat status;
	bool belongs = memory >= 0 && !fstat(memory, &status) && status.st_uid == uid;

	if (memory >= 0)
		close(memory);
	return belongs;
}

void mw_jvm_open(struct mw_jvm *jvm, const struct mw_process *process, pid_t tid, int memory)
{
	struct mw_rights *rights = mw_rights_of_process(tid);
	uint64_t began = mw_now();
	struct mw_packet *packet;
	bool is_understood;
	int root;

	if (!rights || !memory_belongs_to(process, tid, rights->uid)) {
		free(rights);
		close(memory);
		return;
	}
	*jvm = (struct mw_jvm){ mw_reader_new(rights, PATIENCE_NS) };
	free(rights);
	root = open_in_proc(process, tid, "root", O_PATH | O_DIRECTORY);
	packet = mw_reader_begin(jvm->reader, MW_ASK_JVM);
	mw_put_fd(packet, memory);
	mw_put_fd(packet, root);
	put_library(packet, process);
	put_command(packet, process, tid);
	mw_reader_ask(jvm->reader);
	if (root >= 0)
		close(root);
	close(memory);
	is_understood = mw_take_flag(packet);
	if (!mw_reader_accept(jvm->reader) || !is_understood)
		mw_jvm_close(jvm);
	note_wait(began);
	mw_jvm_check(jvm);
}

void mw_jvm_close(struct mw_jvm *jvm)
{
	if (!jvm->reader)
		return;
	mw_reader_free(jvm->reader);
	jvm->reader = NULL;
}

/*
 * The count goes up once the program's threads have stopped, and before anything moves. So an access
 * that comes after we have seen a count is to where objects still are, for as long as that count stays.
 */
static void take_collections(struct mw_jvm *jvm, struct mw_packet *packet, uint64_t asked_at)
{
	bool is_read = mw_take_flag(packet);
	uint32_t count = mw_take_at_most(packet, UINT32_MAX);

	if (!is_read || count != jvm->nr_collections)
		jvm->still_since = mw_now();
	jvm->checked_at = asked_at;
	jvm->nr_collections = count;
}

/* Takes the end that all answers have. One that is bad or late closes the JVM. */
static bool finish_answer(struct mw_jvm *jvm, struct mw_packet *packet, uint64_t asked_at)
{
	take_collections(jvm, packet, asked_at);
	if (!mw_reader_accept(jvm->reader))
		mw_jvm_close(jvm);
	note_wait(asked_at);
	return jvm->reader;
}

/* The target chooses the count's address, and a read there can hang, so that too is left to the reader. */
void mw_jvm_check(struct mw_jvm *jvm)
{
	uint64_t now = mw_now();
	struct mw_packet *packet;

	if (!jvm->reader)
		return;
	packet = mw_reader_begin(jvm->reader, MW_ASK_COLLECTIONS);
	mw_reader_ask(jvm->reader);
	finish_answer(jvm, packet, now);
}

struct mw_jvm_answer mw_jvm_ask(struct mw_jvm *jvm, const struct mw_access *access,
				uint64_t address)
{
	struct mw_packet *packet = mw_reader_begin(jvm->reader, MW_ASK_JAVA);
	bool is_outdated = jvm->read_at <= max(access->time, jvm->still_since);
	struct mw_allocation block = {};
	uint64_t now = mw_now(), uniform_from;
	const char *names;

	/* Hits come in batches, and what was read after a hit will do for it. */
	if (is_outdated)
		jvm->read_at = now;
	mw_put_number(packet, is_outdated);
	mw_put_number(packet, access->ip);
	mw_put_number(packet, access->tid);
	mw_put_number(packet, address);
	mw_put_number(packet, access->write);
	mw_put_number(packet, access->atomic);
	mw_put_regs(packet, &access->frame);
	mw_put_number(packet, access->stack.base);
	mw_put_bytes(packet, access->stack.bytes, access->stack.size);
	mw_reader_ask(jvm->reader);
	names = mw_take_text(packet);
	block.start = mw_take_at_most(packet, address) ?: address;
	block.size = mw_take_at_most(packet, MW_MAX_TYPE_SIZE);
	block.site = mw_take_number(packet);
	uniform_from = mw_take_number(packet);
	mw_packet_expect(packet, !names || strlen(names) < MW_JAVA_MAX_TEXT);
	if (!finish_answer(jvm, packet, now) || !names)
		return (struct mw_jvm_answer){};
	return (struct mw_jvm_answer){ mw_allocation_with_names(&block, names), uniform_from };
}

uint64_t mw_jvm_take_cost(struct mw_jvm *jvm)
{
	uint64_t before_ns = jvm->reader_ns;

	if (jvm->reader && jvm->reader->child)
		jvm->reader_ns = max(mw_cpu_clock_of(jvm->reader->child), before_ns);
	return jvm->reader_ns - before_ns;
}
