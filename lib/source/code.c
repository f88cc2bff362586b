// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "process/files.h"
#include "source/code.h"

#define PAGE_SIZE 4096

void mw_code_reader_uninit(struct mw_code_reader *reader)
{
	if (reader->memory_owner)
		close(reader->memory_fd);
	reader->memory_owner = 0;
}

/* A file outlives its process, and reading it takes no right to trace that process. */
static int open_file(struct mw_code_reader *reader, const struct mw_code_request *request)
{
	const struct mw_image *image = request->mapping->image;

	if (reader->nr_files_left && image->fd < 0 &&
	    (!image->open_error || image->open_error == -EMFILE)) {
		mw_process_open_image(request->process, request->mapping);
		reader->nr_files_left -= image->fd >= 0;
	}
	return image->fd;
}

/* The last process's memory stays open, since samples in JIT code come in runs. */
static int open_memory(struct mw_code_reader *reader, const struct mw_code_request *request)
{
	const struct mw_process *process = request->process;
	char path[48];

	if (process->recorded)
		return -ESRCH;
	if (reader->memory_owner == process->id)
		return reader->memory_fd;
	mw_code_reader_uninit(reader);
	snprintf(path, sizeof(path), "/proc/%d/task/%d/mem", process->pid, request->tid);
	reader->memory_fd = open(path, O_RDONLY | O_CLOEXEC);
	if (reader->memory_fd < 0)
		return -errno;
	reader->memory_owner = process->id;
	return reader->memory_fd;
}

int mw_code_read(struct mw_code_reader *reader, const struct mw_code_request *request,
		 struct mw_code *code)
{
	const struct mw_mapping *mapping = request->mapping;
	uint64_t ip = request->ip, start = mapping ? mapping->start : ip - ip % PAGE_SIZE;
	size_t before = min(request->reach, ip - start);
	size_t after = min(request->reach, (mapping ? mapping->end : start + PAGE_SIZE) - ip);
	int fd = mw_code_can_change(mapping) ? -1 : open_file(reader, request);
	uint64_t position = fd < 0 ? ip : mw_mapping_offset(mapping, ip);
	ssize_t size;

	if (fd < 0)
		fd = open_memory(reader, request);
	if (fd < 0)
		return fd;
	size = pread(fd, request->buffer, before + after, (off_t)(position - before));
	/* The memory of a process that has ended reads as empty. */
	if (!size && reader->memory_owner && fd == reader->memory_fd)
		return -ESRCH;
	if (size <= (ssize_t)before)
		return size < 0 ? -errno : -EIO;
	*code = (struct mw_code){ request->buffer, size, before };
	return 0;
}
