// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "process/procfs.h"
#include "source/live/jvm.h"
#include "symbols/jvm/names.h"
#include "symbols/reader/reader.h"

/* Sampling waits for each answer. */
#define PATIENCE_NS (2 * NSEC_PER_SEC)
#define MAX_COMMAND_LINE 32768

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

void mw_jvm_open(struct mw_jvm *jvm, const struct mw_process *process, pid_t tid, int memory)
{
	struct mw_rights *rights = mw_rights_of_process(tid);
	struct mw_packet *packet;
	int root;

	if (!rights) {
		close(memory);
		return;
	}
	*jvm = (struct mw_jvm){ mw_reader_new(rights, PATIENCE_NS), memory };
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
	jvm->counter = mw_take_at_most(packet, INT64_MAX);
	if (mw_reader_accept(jvm->reader) && jvm->counter)
		mw_jvm_check(jvm);
	else
		mw_jvm_close(jvm);
}

void mw_jvm_close(struct mw_jvm *jvm)
{
	if (!jvm->reader)
		return;
	mw_reader_free(jvm->reader);
	close(jvm->memory);
	jvm->reader = NULL;
}

/*
 * The count goes up once the program's threads have stopped, and before anything moves. So an access
 * that comes after we have seen a count is to where objects still are, for as long as that count stays.
 */
bool mw_jvm_check(struct mw_jvm *jvm)
{
	uint64_t now = mw_now();
	uint32_t count = 0;
	bool have_moved =
		pread(jvm->memory, &count, sizeof(count), (off_t)jvm->counter) != sizeof(count) ||
		count != jvm->nr_collections;

	jvm->checked_at = now;
	jvm->nr_collections = count;
	if (have_moved)
		jvm->still_since = mw_now();
	return have_moved;
}

struct mw_jvm_answer mw_jvm_ask(struct mw_jvm *jvm, const struct mw_access *access,
				uint64_t address)
{
	struct mw_packet *packet = mw_reader_begin(jvm->reader, MW_ASK_JAVA);
	bool is_outdated = jvm->read_at <= max(access->time, jvm->still_since);
	struct mw_allocation block = {};
	uint64_t uniform_from;
	const char *names;

	/* Hits come in batches, and what was read after a hit will do for it. */
	if (is_outdated)
		jvm->read_at = mw_now();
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
	if (!mw_reader_accept(jvm->reader) || !names)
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
