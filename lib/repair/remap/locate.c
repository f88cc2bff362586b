// SPDX-License-Identifier: GPL-2.0-only
#include <elfutils/libdwelf.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "finding/repair_plan.h"
#include "process/procfs.h"
#include "repair/remap/call.h"
#include "repair/remap/locate.h"

struct mw_loaded_range {
	struct mw_mapping mapping;
	char build_id[2 * MW_REPAIR_MAX_BUILD_ID + 1];
};

static void read_build_id(struct mw_loaded_range *range)
{
	int fd = range->mapping.image->fd;
	Elf *elf = fd < 0 || !elf_version(EV_CURRENT) ? NULL : elf_begin(fd, ELF_C_READ, NULL);
	const void *bytes;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;

	for (ssize_t i = 0; i < size && size <= MW_REPAIR_MAX_BUILD_ID; i++)
		snprintf(range->build_id + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
	elf_end(elf);
}

static void add_range(void *context, pid_t pid, const struct mw_map_event *event)
{
	struct mw_loaded_code *code = context;
	struct mw_loaded_range *range;
	struct mw_image *image;

	if (!event->executable || !event->inode)
		return;
	image = mw_image_intern(&code->images, mw_hash(event->device, event->inode), event->inode,
				event->path);
	image->device = event->device;
	mw_image_open(image, pid, -1, event->start, event->end);
	range = mw_vec_push(&code->ranges);
	*range = (struct mw_loaded_range){ { event->start, event->end, event->offset, image } };
	read_build_id(range);
}

void mw_loaded_code_init(struct mw_loaded_code *code, pid_t pid)
{
	pid_t tid = mw_procfs_live_thread(pid) ?: pid;
	char link[32];

	*code = (struct mw_loaded_code){};
	if (!mw_read_text(code->name, sizeof(code->name), "/proc/%d/comm", pid))
		mw_text_defuse(code->name);
	snprintf(link, sizeof(link), "/proc/%d/exe", tid);
	if (readlink(link, code->program, sizeof(code->program) - 1) < 0)
		code->program[0] = '\0';
	mw_procfs_mappings(tid, tid, add_range, code);
}

void mw_loaded_code_uninit(struct mw_loaded_code *code)
{
	mw_vec_for_each(range, &code->ranges)
		mw_image_put(range->mapping.image);
	mw_vec_free(&code->ranges);
	mw_table_free(&code->images);
}

static const struct mw_mapping *mapping_of(const struct mw_loaded_code *code,
					   const struct mw_repair_call *place)
{
	mw_vec_for_each(range, &code->ranges)
		if (mw_text_equal(range->build_id, place->build_id) &&
		    place->offset - range->mapping.offset <
			    range->mapping.end - range->mapping.start)
			return &range->mapping;
	return NULL;
}

bool mw_loaded_code_locate(const struct mw_loaded_code *code, const struct mw_finding *finding,
			   struct mw_remap_request *request)
{
	/* Other programs may have the same libraries, so without code of its own only the name can tell. */
	bool is_meant = mw_text_equal(code->name, finding->process_name);

	mw_vec_for_each(instruction, &finding->repair.instructions) {
		const struct mw_mapping *mapping = mapping_of(code, &instruction->code);

		if (!mapping)
			return false;
		is_meant |= !strcmp(mapping->image->path, code->program);
	}
	if (!is_meant)
		return false;
	mw_vec_for_each(instruction, &finding->repair.instructions) {
		const struct mw_mapping *mapping = mapping_of(code, &instruction->code);

		mw_remap_request_add(request,
				     mapping->start + instruction->code.offset - mapping->offset);
	}
	return true;
}
