// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hw_breakpoint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "source/perf_record.h"

#define SAMPLE_TYPE                                                                \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER)

/* The fixed start of a sample. Registers follow, and perhaps the stack. */
struct sample_body {
	uint32_t pid, tid;
	uint64_t time;
	uint64_t address;
	uint32_t cpu, reserved;
	uint64_t period;
	uint64_t regs_abi;
};

/* The end of every other record. */
struct sample_id {
	uint32_t pid, tid;
	uint64_t time;
	uint32_t cpu, reserved;
};

struct mmap2_body {
	uint32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t device_major, device_minor;
	uint64_t inode, inode_generation;
	uint32_t protection, flags;
};

struct task_body {
	uint32_t pid, parent_pid, tid, parent_tid;
};

struct comm_body {
	uint32_t pid, tid;
};

struct lost_body {
	uint64_t id, count;
};

struct cursor {
	const uint8_t *at;
	size_t left;
};

void mw_perf_dummy_attr(struct perf_event_attr *attr)
{
	*attr = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(*attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = SAMPLE_TYPE,
		.sample_regs_user = MW_SAMPLE_REGS,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = MW_CLOCK,
	};
}

static void copy_stack(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_STACK_USER;
	attr->sample_stack_user = MW_STACK_COPY_SIZE;
}

void mw_perf_timer_attr(struct perf_event_attr *attr, uint64_t period_ns, bool with_stack)
{
	mw_perf_dummy_attr(attr);
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->sample_period = period_ns;
	if (with_stack)
		copy_stack(attr);
}

void mw_perf_breakpoint_attr(struct perf_event_attr *attr, uint64_t address, unsigned int size)
{
	mw_perf_dummy_attr(attr);
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->config = 0;
	attr->sample_period = 1;
	attr->bp_type = size ? HW_BREAKPOINT_RW : HW_BREAKPOINT_X;
	attr->bp_addr = address;
	attr->bp_len = size ?: MW_EXECUTE_BREAKPOINT_SIZE;
	copy_stack(attr);
}

/* NULL if the record ends too soon. */
static const void *take(struct cursor *cursor, size_t size)
{
	const void *taken = cursor->at;

	if (size > cursor->left)
		return NULL;
	cursor->at += size;
	cursor->left -= size;
	return taken;
}

static const char *take_text(const struct cursor *cursor)
{
	return memchr(cursor->at, '\0', cursor->left) ? (const char *)cursor->at : NULL;
}

static struct cursor body_of(const struct perf_event_header *header)
{
	return (struct cursor){ (const uint8_t *)(header + 1),
				mw_since(header->size, sizeof(*header)) };
}

uint64_t mw_perf_record_time(const struct perf_event_header *header)
{
	struct cursor cursor = body_of(header);
	const struct sample_id *id;

	/* A sample starts as the others end. */
	if (header->type != PERF_RECORD_SAMPLE)
		take(&cursor, mw_since(cursor.left, sizeof(*id)));
	id = take(&cursor, sizeof(*id));
	return id ? id->time : 0;
}

static void parse_stack(struct cursor *cursor, struct mw_sample *sample)
{
	const uint64_t *room = take(cursor, sizeof(*room));
	const uint8_t *bytes = room && !(*room % sizeof(*room)) ? take(cursor, *room) : NULL;
	const uint64_t *filled = bytes ? take(cursor, sizeof(*filled)) : NULL;

	if (filled) {
		sample->stack = bytes;
		sample->stack_size = min(*filled, *room);
	}
}

static bool parse_sample(struct cursor *cursor, struct mw_record *record)
{
	const struct sample_body *body = take(cursor, sizeof(*body));

	if (!body)
		return false;
	record->type = MW_RECORD_SAMPLE;
	record->pid = (pid_t)body->pid;
	record->tid = (pid_t)body->tid;
	record->sample = (struct mw_sample){
		.cpu = body->cpu,
		.period_ns = body->period,
		.cell = body->address,
	};
	if (body->regs_abi == PERF_SAMPLE_REGS_ABI_64) {
		record->sample.regs = take(cursor, sizeof(struct mw_regs));
		if (!record->sample.regs)
			return false;
		parse_stack(cursor, &record->sample);
	}
	return true;
}

static bool parse_mmap2(struct cursor *cursor, struct mw_record *record)
{
	const struct mmap2_body *body = take(cursor, sizeof(*body));

	if (!body)
		return false;
	record->type = MW_RECORD_MAP;
	record->pid = (pid_t)body->pid;
	record->tid = (pid_t)body->tid;
	record->map = (struct mw_map_event){
		.start = body->start,
		.end = body->start + body->length,
		.offset = body->offset,
		.device = makedev(body->device_major, body->device_minor),
		.inode = body->inode,
		.writable = body->protection & PROT_WRITE,
		.shared = body->flags & MAP_SHARED,
		.path = take_text(cursor),
	};
	return record->map.path;
}

static bool parse_task(struct cursor *cursor, enum mw_record_type type, struct mw_record *record)
{
	const struct task_body *body = take(cursor, sizeof(*body));

	if (!body)
		return false;
	record->type = type;
	record->pid = (pid_t)body->pid;
	record->tid = (pid_t)body->tid;
	record->parent_pid = (pid_t)body->parent_pid;
	return true;
}

static bool parse_comm(struct cursor *cursor, bool exec, struct mw_record *record)
{
	const struct comm_body *body = take(cursor, sizeof(*body));

	if (!body)
		return false;
	record->type = exec ? MW_RECORD_EXEC : MW_RECORD_NAME;
	record->pid = (pid_t)body->pid;
	record->tid = (pid_t)body->tid;
	record->name = take_text(cursor);
	return record->name;
}

static bool parse_lost(struct cursor *cursor, struct mw_record *record)
{
	const struct lost_body *body = take(cursor, sizeof(*body));

	if (!body)
		return false;
	record->type = MW_RECORD_LOSS;
	record->nr_lost = body->count;
	return true;
}

bool mw_perf_record_parse(const struct perf_event_header *header, struct mw_record *record)
{
	struct cursor cursor = body_of(header);

	*record = (struct mw_record){ .time = mw_perf_record_time(header) };
	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		return parse_sample(&cursor, record);
	case PERF_RECORD_MMAP2:
		return parse_mmap2(&cursor, record);
	case PERF_RECORD_FORK:
		return parse_task(&cursor, MW_RECORD_THREAD_START, record);
	case PERF_RECORD_EXIT:
		return parse_task(&cursor, MW_RECORD_THREAD_END, record);
	case PERF_RECORD_COMM:
		return parse_comm(&cursor, header->misc & PERF_RECORD_MISC_COMM_EXEC, record);
	case PERF_RECORD_LOST:
		return parse_lost(&cursor, record);
	default:
		return false;
	}
}
