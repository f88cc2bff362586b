// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "process/files.h"
#include "process/java.h"

#define MAX_THREADS 262144

struct mw_note {
	struct mw_note *next;
	const void *owner;
	uint64_t data[];
};

void *mw_process_note(struct mw_process *process, const void *owner, size_t size)
{
	struct mw_note **link = &process->notes;

	while (*link && (*link)->owner != owner)
		link = &(*link)->next;
	if (!*link) {
		*link = mw_zalloc(sizeof(**link) + size);
		(*link)->owner = owner;
	}
	return (*link)->data;
}

struct mw_process *mw_process_get(struct mw_process *process)
{
	process->refs++;
	return process;
}

void mw_process_put(struct mw_process *process)
{
	if (!process || --process->refs)
		return;
	mw_space_clear(&process->space);
	mw_process_drop_files(process);
	mw_java_free(process->java);
	while (process->notes) {
		struct mw_note *note = process->notes;

		process->notes = note->next;
		free(note);
	}
	free(process);
}

static struct mw_process *add_process(struct mw_model *model, pid_t pid, pid_t parent_pid)
{
	const struct mw_process *parent = mw_model_process(model, parent_pid);
	struct mw_process *process = mw_zalloc(sizeof(*process));

	process->id = ++model->last_process_id;
	process->pid = pid;
	process->recorded = model->recorded;
	process->recorded_by = model->recorded_by;
	process->space.pool = &model->spaces;
	if (parent) {
		memcpy(process->name, parent->name, sizeof(process->name));
		process->maps_shared_data = parent->maps_shared_data;
		model->nr_refused += !mw_space_copy(&process->space, &parent->space);
	}
	mw_table_set(&model->processes, pid, mw_process_get(process));
	model->nr_processes_seen++;
	return process;
}

void mw_model_end_thread(struct mw_model *model, pid_t tid)
{
	struct mw_thread *thread = mw_table_remove(&model->threads, tid);

	if (thread && !--thread->process->nr_threads)
		mw_process_put(mw_table_remove(&model->processes, thread->process->pid));
	free(thread);
}

/* Ends the threads of @process, or all threads if it is NULL. */
static void end_threads(struct mw_model *model, const struct mw_process *process)
{
	MW_DECLARE_VEC(pid_t) tids = {};
	struct mw_thread *thread;

	mw_table_for_each(thread, &model->threads)
		if (!process || thread->process == process)
			*mw_vec_push(&tids) = thread->tid;
	mw_vec_for_each(tid, &tids)
		mw_model_end_thread(model, *tid);
	mw_vec_free(&tids);
}

void mw_model_uninit(struct mw_model *model)
{
	end_threads(model, NULL);
	mw_space_clear(&model->former_space);
	mw_table_free(&model->threads);
	mw_table_free(&model->processes);
	mw_table_free(&model->images);
}

void mw_model_start_thread(struct mw_model *model, pid_t pid, pid_t tid, pid_t parent_pid,
			   uint64_t time)
{
	struct mw_thread *thread = mw_model_thread(model, tid);
	struct mw_process *process;

	if (thread && thread->process->pid == pid)
		return;
	/* If the tid is known, it has been reused and its exit record was lost. */
	mw_model_end_thread(model, tid);
	if (model->threads.count >= MAX_THREADS) {
		model->nr_refused++;
		return;
	}

	process = mw_model_process(model, pid) ?: add_process(model, pid, parent_pid);
	process->nr_threads++;
	thread = mw_zalloc(sizeof(*thread));
	*thread = (struct mw_thread){
		.tid = tid, .process = process, .born_at = time, .active_at = time
	};
	mw_table_set(&model->threads, tid, thread);
	model->nr_threads_seen++;
}

void mw_model_end_process(struct mw_model *model, pid_t pid)
{
	const struct mw_process *process = mw_model_process(model, pid);

	/* Nearly every exec has one thread, and need not search for the others. */
	if (process && process->nr_threads == 1 && mw_model_thread(model, pid))
		mw_model_end_thread(model, pid);
	else if (process)
		end_threads(model, process);
}

void mw_model_exec(struct mw_model *model, pid_t pid, uint64_t time)
{
	const struct mw_process *old = mw_model_process(model, pid);
	uint64_t cpu_clock_ns = old ? old->cpu_clock_ns : 0;
	struct mw_process *process;

	if (old) {
		mw_model_end_process(model, pid);
		model->nr_processes_seen--;
		model->nr_threads_seen--;
	}
	mw_model_start_thread(model, pid, pid, 0, time);
	process = mw_model_process(model, pid);
	if (process)
		process->cpu_clock_ns = cpu_clock_ns;
}

void mw_model_rename(struct mw_model *model, pid_t pid, pid_t tid, const char *name)
{
	struct mw_process *process = mw_model_process(model, pid);
	struct mw_thread *thread = mw_model_thread(model, tid);

	if (thread && thread->process == process)
		snprintf(thread->name, sizeof(thread->name), "%s", name);
	if (process && tid == pid)
		snprintf(process->name, sizeof(process->name), "%s", name);
	else if (process && !strcmp(name, MW_AGENT_NAME))
		process->has_repair_thread = true;
}

/* A repair swaps pages of a file's code for anonymous ones with a few jumps in them. The file still has their names. */
static bool is_patched_code(const struct mw_process *process, const struct mw_map_event *event)
{
	const struct mw_mapping *known;

	if (!process->has_repair_thread || event->inode || !event->executable)
		return false;
	known = mw_space_find(&process->space, event->start);
	return known && known->image && known->executable && event->end <= known->end;
}

void mw_model_map(struct mw_model *model, pid_t pid, const struct mw_map_event *event)
{
	/* A System V segment's inode is its id, which can be 0 or equal that of another file. */
	bool system_v = mw_text_starts_with(event->path, "/SYSV");
	uint64_t file_key =
		event->image_id ?: mw_hash(mw_hash(event->device, event->inode), system_v);
	struct mw_process *process = mw_model_process(model, pid);
	struct mw_mapping mapping = {
		.start = event->start,
		.end = event->end,
		.writable = event->writable,
		.executable = event->executable,
		.stack = !strcmp(event->path, "[stack]"),
	};

	if (!process || event->start >= event->end || is_patched_code(process, event))
		return;
	if (event->inode || system_v) {
		mapping.image =
			mw_image_intern(&model->images, file_key, event->inode, event->path);
		mapping.image->id = event->image_id ?: mapping.image->id;
		mapping.image->device = event->device;
		if (!mapping.image->build_id)
			mapping.image->build_id = mw_strdup(event->build_id);
		mapping.offset = event->offset;
		mapping.shared = event->shared;
		process->maps_shared_data |= event->shared && event->writable;
		if (mapping.image->is_jvm && !process->java)
			process->java = mw_java_new();
	}
	if (!mw_space_map(&process->space, &mapping))
		model->nr_refused++;
	mw_image_put(mapping.image);
}

void mw_model_begin_maps(struct mw_model *model, pid_t pid)
{
	struct mw_process *process = mw_model_process(model, pid);

	if (!process)
		return;
	/* The old mappings keep their images alive, so a file that is mapped again keeps its id. */
	mw_space_clear(&model->former_space);
	model->former_space = process->space;
	process->space = (struct mw_space){ .pool = &model->spaces };
}

void mw_model_end_maps(struct mw_model *model, pid_t pid)
{
	struct mw_process *process = mw_model_process(model, pid);

	if (process && !process->space.mappings.count && model->former_space.mappings.count) {
		mw_space_clear(&process->space);
		process->space = model->former_space;
		model->former_space = (struct mw_space){};
	}
	mw_space_clear(&model->former_space);
}

struct mw_process *mw_model_sample(struct mw_model *model, pid_t pid, pid_t tid, uint64_t time,
				   uint64_t period_ns)
{
	struct mw_thread *thread = mw_model_thread(model, tid);

	/* The record of the thread's start may have been lost. */
	if (!thread || thread->process->pid != pid) {
		mw_model_start_thread(model, pid, tid, 0, time);
		thread = mw_model_thread(model, tid);
		if (!thread)
			return NULL;
	}

	thread->active_at = time;
	thread->nr_samples++;
	mw_heat_add(&thread->heat, time, period_ns);
	thread->process->nr_samples++;
	thread->process->sampled_ns += period_ns;
	mw_heat_add(&thread->process->heat, time, period_ns);
	if (thread->heat.value > mw_heat_at(&thread->process->busiest, time))
		thread->process->busiest = thread->heat;
	return thread->process;
}

void mw_model_cpu_clock(struct mw_model *model, pid_t pid, uint64_t clock_ns)
{
	struct mw_process *process = mw_model_process(model, pid);
	uint64_t advance;

	if (!process)
		return;
	advance = mw_since(clock_ns, process->cpu_clock_ns);
	process->cpu_clock_ns += advance;
	process->cpu_ns += advance;
	process->totals.cpu_ns += advance;
}

struct mw_place mw_process_place(const struct mw_process *process, uint64_t address)
{
	const struct mw_mapping *mapping = mw_space_find(&process->space, address);

	if (mapping && mapping->shared)
		return (struct mw_place){ mapping->image->id << 1 | 1,
					  mw_mapping_offset(mapping, address) };
	return (struct mw_place){ process->id << 1, address };
}

uint64_t mw_process_address(const struct mw_process *process, struct mw_place place)
{
	const struct mw_mapping *mapping;

	if (!mw_place_is_shared(place))
		return place.backing >> 1 == process->id ? place.offset : 0;
	mapping = mw_space_find_shared(&process->space, place.backing >> 1, place.offset);
	return mapping ? mapping->start + (place.offset - mapping->offset) : 0;
}
