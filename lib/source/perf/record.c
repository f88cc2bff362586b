// SPDX-License-Identifier: GPL-2.0-only
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/compat.h"
#include "base/hash.h"
#include "source/perf/bytes.h"
#include "source/perf/record.h"

#define WORD sizeof(uint64_t)

/* The fields before the time in a sample, and after it in other records. Each is one word. */
#define BEFORE_SAMPLE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define AFTER_TRAILER_TIME \
	(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* PERF_SAMPLE_BRANCH_COUNTERS, which the oldest headers that we build against lack. */
#define BRANCH_COUNTERS (UINT64_C(1) << 19)

struct mmap_body {
	uint32_t pid, tid;
	uint64_t start, length, offset;
};

/* With PERF_RECORD_MISC_MMAP_BUILD_ID, a build id takes the place of the device and inode. */
struct mmap2_tail {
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

struct mw_perf_layout mw_perf_layout_of(const struct perf_event_attr *attr, enum mw_event_role role)
{
	return (struct mw_perf_layout){
		.role = role,
		.sample_type = attr->sample_type,
		.read_format = attr->read_format,
		.branch_sample_type = attr->branch_sample_type,
		.regs_user = attr->sample_regs_user,
		.regs_intr = attr->sample_regs_intr,
		.sample_id_all = attr->sample_id_all,
	};
}

static uint64_t take_word_if(struct mw_perf_bytes *cursor, uint64_t present)
{
	return present ? mw_perf_take_u64(cursor) : 0;
}

/* The count is capped so that the product cannot wrap. A capped count still overruns any record. */
static void skip_words(struct mw_perf_bytes *cursor, uint64_t count, unsigned int words_each)
{
	mw_perf_take(cursor, min(count, UINT16_MAX) * words_each * WORD);
}

uint64_t mw_perf_record_time(const struct mw_perf_layout *layout,
			     const struct perf_event_header *header)
{
	struct mw_perf_bytes cursor = mw_perf_body(header);
	uint64_t type = layout->sample_type;

	if (!(type & PERF_SAMPLE_TIME))
		return 0;
	if (header->type == PERF_RECORD_SAMPLE)
		skip_words(&cursor, __builtin_popcountll(type & BEFORE_SAMPLE_TIME), 1);
	else if (layout->sample_id_all)
		skip_words(&cursor,
			   cursor.left / WORD - 1 - __builtin_popcountll(type & AFTER_TRAILER_TIME),
			   1);
	else
		return 0;
	return mw_perf_take_u64(&cursor);
}

static void skip_counts(struct mw_perf_bytes *cursor, uint64_t format)
{
	uint64_t nr_counters = format & PERF_FORMAT_GROUP ? mw_perf_take_u64(cursor) : 1;

	skip_words(cursor,
		   __builtin_popcountll(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
						  PERF_FORMAT_TOTAL_TIME_RUNNING)),
		   1);
	skip_words(cursor, nr_counters,
		   1 + __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
}

/* A chain starts with a mark and the sampled address itself. Another mark starts the calls in user mode. */
static void take_kernel_calls(struct mw_perf_bytes *cursor, struct mw_kernel_calls *calls)
{
	uint64_t count = mw_perf_take_u64(cursor);
	const uint64_t *chain = mw_perf_take(cursor, min(count, UINT16_MAX) * WORD);

	if (!chain || count < 2 || chain[0] != (uint64_t)PERF_CONTEXT_KERNEL)
		return;
	calls->positions = chain + 2;
	while (calls->count < min(count - 2, MW_MAX_KERNEL_CALLS) &&
	       calls->positions[calls->count] < (uint64_t)PERF_CONTEXT_MAX)
		calls->count++;
}

static void skip_lists(struct mw_perf_bytes *cursor, const struct mw_perf_layout *layout)
{
	const unsigned int words_per_branch = sizeof(struct perf_branch_entry) / WORD;
	uint64_t count;

	if (layout->sample_type & PERF_SAMPLE_RAW) {
		/* The size takes half a word, and the data fills the other half. */
		count = (uint32_t)mw_perf_take_u64(cursor);
		skip_words(cursor, (count + sizeof(uint32_t) - 1) / WORD, 1);
	}
	if (layout->sample_type & PERF_SAMPLE_BRANCH_STACK) {
		count = mw_perf_take_u64(cursor);
		take_word_if(cursor, layout->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
		skip_words(cursor, count,
			   words_per_branch + !!(layout->branch_sample_type & BRANCH_COUNTERS));
	}
}

static void take_user_state(struct mw_perf_bytes *cursor, const struct mw_perf_layout *layout,
			    struct mw_sample *sample)
{
	uint64_t abi = take_word_if(cursor, layout->sample_type & PERF_SAMPLE_REGS_USER), room,
		 filled;
	const void *regs =
		abi ? mw_perf_take(cursor, __builtin_popcountll(layout->regs_user) * WORD) : NULL;

	if (abi == PERF_SAMPLE_REGS_ABI_64 && layout->regs_user == MW_SAMPLE_REGS)
		sample->regs = regs;

	room = take_word_if(cursor, layout->sample_type & PERF_SAMPLE_STACK_USER);
	if (room) {
		cursor->overrun |= room % WORD != 0;
		sample->stack = mw_perf_take(cursor, room);
		filled = mw_perf_take_u64(cursor);
		sample->stack_size = min(filled, room);
	}
}

static void parse_sample(struct mw_perf_bytes *cursor, const struct mw_perf_layout *layout,
			 uint16_t misc, struct mw_record *record)
{
	uint64_t type = layout->sample_type, ids, weight;
	struct mw_sample *sample = &record->sample;

	record->type = MW_RECORD_SAMPLE;
	sample->role = layout->role;
	sample->kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
	take_word_if(cursor, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = take_word_if(cursor, type & PERF_SAMPLE_IP);
	ids = take_word_if(cursor, type & PERF_SAMPLE_TID);
	record->pid = (pid_t)ids;
	record->tid = (pid_t)(ids >> 32);
	record->time = take_word_if(cursor, type & PERF_SAMPLE_TIME);
	sample->address = take_word_if(cursor, type & PERF_SAMPLE_ADDR);
	take_word_if(cursor, type & PERF_SAMPLE_ID);
	take_word_if(cursor, type & PERF_SAMPLE_STREAM_ID);
	sample->cpu = type & PERF_SAMPLE_CPU ? (uint32_t)mw_perf_take_u64(cursor) : MW_CPU_UNKNOWN;
	sample->period = take_word_if(cursor, type & PERF_SAMPLE_PERIOD);
	if (type & PERF_SAMPLE_READ)
		skip_counts(cursor, layout->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		take_kernel_calls(cursor, &sample->kernel_calls);
	skip_lists(cursor, layout);
	take_user_state(cursor, layout, sample);

	/* In the struct form, only the low half is the cache latency. */
	weight = take_word_if(cursor, type & PERF_SAMPLE_WEIGHT_TYPE);
	sample->latency =
		type & PERF_SAMPLE_WEIGHT_STRUCT ? (uint32_t)weight : min(weight, UINT32_MAX);
	sample->data_src = take_word_if(cursor, type & PERF_SAMPLE_DATA_SRC);
	if (!sample->kernel || !(type & PERF_SAMPLE_REGS_INTR) ||
	    layout->regs_intr != MW_SAMPLE_REGS)
		return;
	take_word_if(cursor, type & PERF_SAMPLE_TRANSACTION);
	if (mw_perf_take_u64(cursor))
		sample->kernel_regs = mw_perf_take(cursor, sizeof(*sample->kernel_regs));
}

static void parse_mapping(struct mw_perf_bytes *cursor, const struct perf_event_header *header,
			  struct mw_record *record)
{
	const struct mmap_body *body = mw_perf_take(cursor, sizeof(*body));
	const struct mmap2_tail *tail =
		header->type == PERF_RECORD_MMAP2 ? mw_perf_take(cursor, sizeof(*tail)) : NULL;
	struct mw_map_event *map = &record->map;

	map->path = mw_perf_take_text(cursor, cursor->left);
	if (!body || cursor->overrun)
		return;
	record->type = MW_RECORD_MAP;
	record->pid = (pid_t)body->pid;
	record->tid = (pid_t)body->tid;
	map->start = body->start;
	map->end = body->start + body->length;
	map->offset = body->offset;
	map->writable =
		tail ? tail->protection & PROT_WRITE : header->misc & PERF_RECORD_MISC_MMAP_DATA;
	map->executable = !(header->misc & PERF_RECORD_MISC_MMAP_DATA);
	map->shared = tail && tail->flags & MAP_SHARED;
	if (tail && !(header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
		map->device = makedev(tail->device_major, tail->device_minor);
		map->inode = tail->inode;
	} else if (map->path[0] == '/' && map->path[1] != '/') {
		/* With no inode, only the path tells files apart. "//anon" is not a file. */
		map->inode = mw_hash_text(0, map->path);
	}
}

static void parse_task(struct mw_perf_bytes *cursor, enum mw_record_type type,
		       struct mw_record *record)
{
	const struct task_body *body = mw_perf_take(cursor, sizeof(*body));

	if (!body)
		return;
	record->type = type;
	record->pid = (pid_t)body->pid;
	record->tid = (pid_t)body->tid;
	record->parent_pid = (pid_t)body->parent_pid;
}

static void parse_comm(struct mw_perf_bytes *cursor, bool exec, struct mw_record *record)
{
	const struct comm_body *body = mw_perf_take(cursor, sizeof(*body));

	if (!body)
		return;
	record->type = exec ? MW_RECORD_EXEC : MW_RECORD_NAME;
	record->pid = (pid_t)body->pid;
	record->tid = (pid_t)body->tid;
	record->name = mw_perf_take_text(cursor, cursor->left);
}

/* PERF_RECORD_LOST starts with an event id, and PERF_RECORD_LOST_SAMPLES does not. */
static void parse_loss(struct mw_perf_bytes *cursor, bool has_id, struct mw_record *record)
{
	record->type = MW_RECORD_LOSS;
	take_word_if(cursor, has_id);
	record->nr_lost = mw_perf_take_u64(cursor);
}

bool mw_perf_record_parse(const struct mw_perf_layout *layout,
			  const struct perf_event_header *header, struct mw_record *record)
{
	struct mw_perf_bytes cursor = mw_perf_body(header);

	mw_clear(record, sizeof(*record));
	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		parse_sample(&cursor, layout, header->misc, record);
		return !cursor.overrun;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		parse_mapping(&cursor, header, record);
		break;
	case PERF_RECORD_FORK:
		parse_task(&cursor, MW_RECORD_THREAD_START, record);
		break;
	case PERF_RECORD_EXIT:
		parse_task(&cursor, MW_RECORD_THREAD_END, record);
		break;
	case PERF_RECORD_COMM:
		parse_comm(&cursor, header->misc & PERF_RECORD_MISC_COMM_EXEC, record);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		parse_loss(&cursor, header->type == PERF_RECORD_LOST, record);
		break;
	default:
		return false;
	}
	record->time = mw_perf_record_time(layout, header);
	return !cursor.overrun;
}
