// SPDX-License-Identifier: GPL-2.0-only
/*
 * Removing a single uprobe takes the kernel some 50 ms, during which a flood goes on hitting the
 * others. A multi-link removes all of its probes at once, so it is used where there is one.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/background.h"
#include "source/alloc/links.h"

#define VERSION(major, minor, patch) (((major) << 24) + ((minor) << 16) + (patch))

/* From Linux's ABI; libbpf 1.1 and the headers of 6.1 lack them. */
#define ATTACH_UPROBE_MULTI 48
#define UPROBE_MULTI_RETURN 1

struct multi_link_attr {
	uint32_t program_fd;
	uint32_t target_fd;
	uint32_t attach_type;
	uint32_t link_flags;
	uint64_t path;
	uint64_t offsets;
	uint64_t counter_offsets;
	uint64_t cookies;
	uint32_t count;
	uint32_t flags;
	uint32_t pid;
	uint32_t padding;
};

/* Probes of one program in one file. */
struct batch {
	struct bpf_program *program;
	bool on_return;
	pid_t pid;
	char path[32];
	uint64_t offsets[MW_MAX_ALLOC_POINTS];
	uint64_t cookies[MW_MAX_ALLOC_POINTS];
	unsigned int count;
};

static unsigned int kernel_version(void)
{
	unsigned int major, minor, patch = 0;
	struct utsname system;

	if (uname(&system) || sscanf(system.release, "%u.%u.%u", &major, &minor, &patch) < 2)
		return 0;
	return VERSION(major, minor, patch);
}

/* Multi-links came with Linux 6.6, but until 6.10 they saw only one thread of a process. */
static bool has_multi_links(void)
{
	return kernel_version() >= VERSION(6, 10, 0);
}

/* From Linux 6.11 a return probe makes a system call. Until these fixes, seccomp filtered it. */
bool mw_links_are_unsafe(void)
{
	unsigned int version = kernel_version();

	return (version >= VERSION(6, 11, 0) && version < VERSION(6, 12, 14)) ||
	       (version >= VERSION(6, 13, 0) && version < VERSION(6, 13, 3));
}

void mw_links_prepare(struct bpf_object *object)
{
	struct bpf_program *program = NULL;

	while (has_multi_links() && (program = bpf_object__next_program(object, program)))
		bpf_program__set_expected_attach_type(program, ATTACH_UPROBE_MULTI);
}

static int attach_at_once(struct mw_links *links, const struct batch *batch)
{
	struct multi_link_attr attr = {
		.program_fd = bpf_program__fd(batch->program),
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)batch->path,
		.offsets = (uintptr_t)batch->offsets,
		.cookies = (uintptr_t)batch->cookies,
		.count = batch->count,
		.flags = batch->on_return ? UPROBE_MULTI_RETURN : 0,
		.pid = batch->pid,
	};
	int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));

	if (fd < 0)
		return -errno;
	mw_vec_push(&links->list)->fd = fd;
	return 0;
}

static int attach_singly(struct mw_links *links, const struct batch *batch)
{
	for (unsigned int i = 0; i < batch->count; i++) {
		const struct bpf_uprobe_opts options = { .sz = sizeof(options),
							 .bpf_cookie = batch->cookies[i],
							 .retprobe = batch->on_return };
		struct bpf_link *link = bpf_program__attach_uprobe_opts(
			batch->program, batch->pid, batch->path, batch->offsets[i], &options);

		if (!link)
			return -errno;
		mw_vec_push(&links->list)->single = link;
	}
	return 0;
}

static int attach_program(struct mw_links *links, struct batch *batch, uint64_t process_id,
			  const struct mw_alloc_point *points, size_t count)
{
	int err = 0;

	for (const struct mw_alloc_point *point = points; !err && point < points + count; point++) {
		batch->offsets[batch->count] = point->offset;
		batch->cookies[batch->count] = process_id << MW_PROBE_KIND_BITS | point->kind;
		batch->count += !batch->on_return || point->kind < MW_PROBE_FREE;
		if (!batch->count || (point + 1 < points + count && point[1].fd == point->fd))
			continue;
		snprintf(batch->path, sizeof(batch->path), "/proc/self/fd/%d", point->fd);
		err = has_multi_links() ? attach_at_once(links, batch) :
					  attach_singly(links, batch);
		batch->count = 0;
	}
	return err;
}

/* Return probes go in last, so that we never see a block allocated and then miss its free. */
int mw_links_attach(struct mw_links *links, const struct bpf_object *object,
		    const struct mw_process *process, const struct mw_alloc_point *points,
		    size_t count)
{
	struct batch entries = { bpf_object__find_program_by_name(object, "on_entry"), false,
				 process->pid };
	struct batch returns = { bpf_object__find_program_by_name(object, "on_return"), true,
				 process->pid };

	return attach_program(links, &entries, process->id, points, count) ?:
		       attach_program(links, &returns, process->id, points, count);
}

/* It is the last close of a link that takes long, so a copy of its descriptor outlives libbpf's. */
static int take_descriptor(struct bpf_link *link)
{
	int fd = fcntl(bpf_link__fd(link), F_DUPFD_CLOEXEC, 0);

	bpf_link__destroy(link);
	return fd;
}

void mw_links_detach(struct mw_links *links)
{
	mw_vec_for_each(link, &links->list) {
		int fd = link->single ? take_descriptor(link->single) : link->fd;

		if (fd >= 0)
			mw_call_in_background(close, fd);
	}
	mw_vec_free(&links->list);
}
