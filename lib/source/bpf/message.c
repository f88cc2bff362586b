// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "source/bpf/message.h"
#include "source/perf/attr.h"

/* How the kernel packs a device number inside itself. */
#define MINOR_BITS 20

_Static_assert(MW_BPF_TIMER == MW_EVENT_TIMER, "the filter knows the timer by its role");

/* The start of a sample with the attributes below. */
struct sample_head {
	struct perf_event_header header;
	uint64_t ip, ids, time, cpu;
	uint32_t raw_size;
	char raw[];
};

void mw_message_ring_attr(struct perf_event_attr *attr)
{
	mw_perf_dummy_attr(attr);
	attr->config = PERF_COUNT_SW_BPF_OUTPUT;
	attr->sample_period = 1;
	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
			    PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER;
	attr->disabled = 0;
	mw_perf_include_kernel(attr);
}

static void parse_sample(struct mw_message *message, const struct mw_bpf_sample *raw)
{
	struct mw_sample *sample = &message->record.sample;

	sample->role = raw->role;
	sample->period = raw->period;
	sample->maps_digest = raw->maps_digest;
	if (mw_sample_is_hardware(sample)) {
		sample->address = raw->address;
		sample->data_src = raw->data_src;
		sample->latency = min(raw->weight, UINT32_MAX);
		sample->regs = sample->kernel_regs = NULL;
		return;
	}
	sample->ip = 0;
	if (sample->regs)
		message->regs = *sample->regs;
	if (sample->kernel_regs)
		message->kernel_regs = *sample->kernel_regs;
}

static char *path_of(const char *names, size_t size)
{
	char *path = mw_zalloc(size + 1);

	for (size_t done = 0, length; done < size; done += length + 1) {
		length = strnlen(names + done, size - done - 1);
		memcpy(path + size - done - length, names + done, length);
		path[size - done - length - 1] = '/';
	}
	return path;
}

static struct mw_map_event mapping_of(const struct mw_bpf_code *code)
{
	return (struct mw_map_event){
		.start = code->start,
		.end = code->end,
		.offset = code->page_offset * getpagesize(),
		.device = makedev(code->device >> MINOR_BITS, code->device % (1U << MINOR_BITS)),
		.inode = code->inode,
		.executable = true,
	};
}

static void parse_task(struct mw_message *message, const struct mw_bpf_task *task)
{
	static const enum mw_record_type types[] = {
		[MW_BPF_BIRTH] = MW_RECORD_THREAD_START,
		[MW_BPF_STRAY] = MW_RECORD_THREAD_START,
		[MW_BPF_EXEC] = MW_RECORD_EXEC,
		[MW_BPF_THREAD_END] = MW_RECORD_THREAD_END,
		[MW_BPF_PROCESS_END] = MW_RECORD_PROCESS_END,
	};
	struct mw_record *record = &message->record;

	*record =
		(struct mw_record){ types[message->kind], record->time, record->pid, record->tid };
	if (record->type == MW_RECORD_THREAD_START) {
		record->parent_pid = record->pid;
		record->pid = (pid_t)task->pid;
		record->tid = (pid_t)task->tid;
	} else if (record->type == MW_RECORD_EXEC) {
		record->tid = record->pid;
		message->text = mw_format("%.*s", (int)sizeof(task->name), task->name);
	}
}

bool mw_message_parse(struct mw_message *message, struct mw_audience *audience,
		      const struct mw_perf_layout *layout, const struct perf_event_header *header)
{
	const struct sample_head *head = (const void *)header;
	struct mw_bpf_event event;

	if (header->type != PERF_RECORD_SAMPLE ||
	    !mw_perf_record_parse(layout, header, &message->record) ||
	    head->raw_size < sizeof(event))
		return false;
	/* perf leaves raw data unaligned. */
	memcpy(&event, head->raw, sizeof(event));
	*audience = event.audience;
	message->kind = event.kind;
	message->text = NULL;
	if (event.kind == MW_BPF_SAMPLE) {
		parse_sample(message, &event.sample);
	} else if (event.kind == MW_BPF_CODE) {
		message->record.type = MW_RECORD_MAP;
		message->record.map = mapping_of(&event.code);
		message->text = path_of(head->raw + sizeof(event),
					min(event.code.path_size, head->raw_size - sizeof(event)));
	} else if (event.kind != MW_BPF_PRESENCE) {
		parse_task(message, &event.task);
	}
	return true;
}

struct mw_record mw_message_record(const struct mw_message *message)
{
	struct mw_record record = message->record;

	if (record.type == MW_RECORD_SAMPLE) {
		record.sample.regs = record.sample.regs ? &message->regs : NULL;
		record.sample.kernel_regs =
			record.sample.kernel_regs ? &message->kernel_regs : NULL;
	} else if (record.type == MW_RECORD_MAP) {
		record.map.path = message->text;
	} else if (message->text) {
		record.name = message->text;
	}
	return record;
}
