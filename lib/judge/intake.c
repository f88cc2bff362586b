// SPDX-License-Identifier: GPL-2.0-only
#include "judge/books.h"
#include "judge/hardware.h"
#include "judge/intake.h"

static void observe(struct mw_grounds *grounds, struct mw_process *process,
		    const struct mw_sample *sample, const struct mw_access *access, bool with_data)
{
	struct mw_observer *observer = grounds->options.observer;

	if (!observer)
		return;
	mw_ask_to_hold_files(grounds, process, access->time);
	observer->access(observer, grounds, process, sample, access, with_data);
}

static void observe_candidate(struct mw_grounds *grounds, struct mw_process *process,
			      const struct mw_access *access)
{
	struct mw_observer *observer = grounds->options.observer;

	if (observer && observer->candidate)
		observer->candidate(observer, grounds, process, access);
}

static void hand_out(const struct mw_panel *panel, struct mw_process *process,
		     struct mw_access *access)
{
	mw_panel_for_each(seat, panel)
		if (seat->ops->take_access)
			seat->ops->take_access(seat->state, process, access);
}

/* Counts a sample towards its process, and returns that if it is to be studied. */
static struct mw_process *enter(struct mw_grounds *grounds, const struct mw_record *record,
				uint64_t period_ns)
{
	struct mw_process *process = mw_model_sample(&grounds->source->model, record->pid,
						     record->tid, record->time, period_ns);

	if (!process)
		return NULL;
	mw_books_add_turn(grounds, process, record);
	return process->study == MW_STUDY_NOTHING ? NULL : process;
}

static const char *name_of_thread(const struct mw_grounds *grounds, pid_t tid)
{
	const struct mw_thread *thread = mw_model_thread(&grounds->source->model, tid);

	return thread && *thread->name ? thread->name : NULL;
}

static void hand_out_delay(const struct mw_panel *panel, struct mw_process *process,
			   const struct mw_sample *sample, const struct mw_access *access)
{
	mw_panel_for_each(seat, panel)
		if (seat->ops->take_delay)
			seat->ops->take_delay(seat->state, process, sample, access);
}

static void take_hardware_sample(struct mw_grounds *grounds, const struct mw_panel *panel,
				 const struct mw_record *record, struct mw_access *access)
{
	struct mw_process *process;

	if (!mw_hardware_access(grounds, record, access))
		return;
	process = enter(grounds, record, mw_has_timer(grounds) ? 0 : access->period_ns);
	if (!process)
		return;
	access->thread = name_of_thread(grounds, record->tid);
	if (access->in_kernel) {
		hand_out_delay(panel, process, &record->sample, access);
		return;
	}
	mw_hardware_count_once(grounds, process, &record->sample, access);
	if (access->source.op == MW_OP_LOAD && !access->duplicate) {
		process->totals.nr_loads++;
		grounds->books.totals.nr_loads++;
	}
	hand_out(panel, process, access);
	observe(grounds, process, &record->sample, access, true);
	mw_allocation_put(access->allocation);
}

static void hand_out_wait(const struct mw_panel *panel, struct mw_process *process,
			  const struct mw_accesses *accesses)
{
	struct mw_access wait = accesses->blank;

	wait.ip = accesses->wait_ip;
	wait.precision = MW_ADDRESS_NEEDS_PROBE;
	wait.write = true;
	wait.duplicate = accesses->count;
	mw_panel_for_each(seat, panel)
		if (seat->ops->take_wait)
			seat->ops->take_wait(seat->state, process, &wait);
}

static void take_accesses(struct mw_grounds *grounds, const struct mw_panel *panel,
			  struct mw_process *process, const struct mw_sample *sample,
			  struct mw_accesses *accesses)
{
	struct mw_access *last = accesses->count ? &accesses->items[accesses->count - 1] : NULL;

	accesses->blank.thread = name_of_thread(grounds, accesses->blank.tid);
	for (unsigned int i = 0; i < accesses->count; i++)
		accesses->items[i].thread = accesses->blank.thread;
	/* A load that the thread had already passed is evidence for the cost of sharing only. */
	if (last && last->overrun) {
		last->duplicate = true;
		hand_out(panel, process, last);
		accesses->count--;
	}
	if ((sample->futex.op || accesses->blank.pauses) && !accesses->count)
		hand_out_delay(panel, process, sample, &accesses->blank);
	if (!accesses->count && sample->role == MW_EVENT_TIMER)
		observe(grounds, process, sample, &accesses->blank, false);
	for (struct mw_access *access = accesses->items; access < accesses->items + accesses->count;
	     access++) {
		/* A store that may have held the thread up has the same time as the one that waited. */
		access->duplicate = access->queued && accesses->count > 1;
		hand_out(panel, process, access);
		if (!access->duplicate)
			observe(grounds, process, sample, access, true);
		else
			observe_candidate(grounds, process, access);
		mw_allocation_put(access->allocation);
	}
	if (last && last->overrun) {
		observe_candidate(grounds, process, last);
		mw_allocation_put(last->allocation);
	}
	if (accesses->wait_ip)
		hand_out_wait(panel, process, accesses);
}

static bool is_unshared(const struct mw_process *process, enum mw_decoding decoding,
			const struct mw_accesses *accesses)
{
	if (decoding != MW_DECODED_ACCESS && decoding != MW_DECODED_NEEDS_PROBE)
		return false;
	return (process->nr_threads == 1 && !process->maps_shared_data) ||
	       mw_reads_constants(process, &accesses->items[0]);
}

/* For an observer, the thread stands where it has entered the kernel. */
static void observe_entry(struct mw_grounds *grounds, struct mw_process *process,
			  const struct mw_sample *sample, const struct mw_access *inside)
{
	struct mw_access entry = {
		.time = inside->time,
		.period_ns = inside->period_ns,
		.ip = inside->frame.ip,
		.pid = inside->pid,
		.tid = inside->tid,
		.cpu = inside->cpu,
		.frame = inside->frame,
		.stack = inside->stack,
	};

	observe(grounds, process, sample, &entry, false);
}

static void take_kernel_sample(struct mw_grounds *grounds, const struct mw_panel *panel,
			       struct mw_process *process, const struct mw_record *record)
{
	const struct mw_sample *sample = &record->sample;
	const struct mw_kernel_stall *stall = &sample->kernel_stall;
	uint64_t arguments[MW_NR_KNOWN_ARGUMENTS];
	struct mw_access access = {
		.time = record->time,
		.period_ns = sample->period,
		.ip = sample->ip,
		.address = sample->address,
		.pid = record->pid,
		.tid = record->tid,
		.cpu = sample->cpu,
		.update = stall->update,
		.size = stall->size,
		.thinning = sample->thinning,
		.write = stall->write,
		.atomic = stall->atomic,
		.pauses = stall->pauses,
		.in_kernel = true,
		.habit = stall->habit,
		.thread = name_of_thread(grounds, record->tid),
		.kernel_calls = sample->kernel_calls,
	};

	if (sample->regs)
		mw_arch_frame_regs(sample->regs, &access.frame);
	access.stack = (struct mw_stack_copy){ access.frame.sp, sample->stack_size, sample->stack };
	observe_entry(grounds, process, sample, &access);
	if (!sample->regs)
		return;
	if (sample->stack_size)
		mw_ask_to_hold_files(grounds, process, record->time);
	/* It is known what a futex call is for, whatever instruction it is at. */
	mw_books_add_decoding(&grounds->books, process,
			      sample->futex.op ? MW_DECODED_NO_ACCESS : stall->decoding, false,
			      sample->period);
	if (stall->pauses)
		mw_books_add_kernel_spin(&grounds->books, process, sample->period);
	mw_kernel_tally_add(&grounds->kernel_time, process, &access,
			    mw_arch_system_call(sample->regs, arguments));
	hand_out_delay(panel, process, sample, &access);
}

static void take_timer_sample(struct mw_grounds *grounds, const struct mw_panel *panel,
			      const struct mw_record *record)
{
	struct mw_process *process = enter(grounds, record, record->sample.period);
	struct mw_counts *counts = &grounds->counts;
	struct mw_accesses accesses;
	enum mw_decoding decoding;

	counts->nr_samples++;
	if (!process)
		return;
	if (record->sample.kernel) {
		take_kernel_sample(grounds, panel, process, record);
		return;
	}
	decoding = mw_decode(grounds->decoder, process, record, &accesses);
	/* A store that comes next has not held the thread up. */
	if (record->sample.futex.op && decoding == MW_DECODED_NO_ACCESS)
		accesses.count = accesses.wait_ip = 0;
	counts->by_decoding[decoding]++;
	process->has_goroutines |= accesses.blank.task != 0;
	if (decoding == MW_DECODED_ACCESS || decoding == MW_DECODED_NEEDS_PROBE)
		++*(accesses.items[0].write ? &counts->nr_stores : &counts->nr_loads);
	mw_books_add_decoding(&grounds->books, process, decoding,
			      is_unshared(process, decoding, &accesses), record->sample.period);
	if (record->sample.regs)
		mw_model_thread(&grounds->source->model, record->tid)->sp = accesses.blank.frame.sp;
	take_accesses(grounds, panel, process, &record->sample, &accesses);
}

static void take_hit(struct mw_grounds *grounds, const struct mw_panel *panel,
		     const struct mw_record *record)
{
	struct mw_process *process = mw_model_process(&grounds->source->model, record->pid);
	struct mw_accesses accesses;

	grounds->counts.nr_hits++;
	if (!process)
		return;
	mw_decode(grounds->decoder, process, record, &accesses);
	take_accesses(grounds, panel, process, &record->sample, &accesses);
}

void mw_intake_sample(struct mw_grounds *grounds, const struct mw_panel *panel,
		      const struct mw_record *record, struct mw_access *hardware_access)
{
	if (mw_sample_is_hardware(&record->sample))
		take_hardware_sample(grounds, panel, record, hardware_access);
	else if (record->sample.role == MW_EVENT_TIMER)
		take_timer_sample(grounds, panel, record);
	else
		take_hit(grounds, panel, record);
}

static bool change_process(struct mw_grounds *grounds, struct mw_process *process,
			   const struct mw_record *record)
{
	if (record->type == MW_RECORD_CLOCK_START)
		process->sampled_ns = 0;
	if (record->type == MW_RECORD_CLOCK_START || record->type == MW_RECORD_CLOCK_SKIP)
		process->cpu_clock_ns = record->clock_ns;
	else if (record->type == MW_RECORD_MODES)
		mw_books_add_modes(&grounds->books, process, record->modes);
	else if (record->type == MW_RECORD_STUDY)
		process->study = record->study;
	else if (record->type == MW_RECORD_AFFINITY)
		mw_books_set_affinity(&grounds->books, process, record->bound);
	else
		return false;
	return true;
}

bool mw_intake_change(struct mw_grounds *grounds, const struct mw_record *record)
{
	struct mw_model *model = &grounds->source->model;
	struct mw_process *process;

	switch (record->type) {
	case MW_RECORD_MAP:
		mw_model_map(model, record->pid, &record->map);
		return true;
	case MW_RECORD_MAPS_BEGIN:
		mw_model_begin_maps(model, record->pid);
		return true;
	case MW_RECORD_MAPS_END:
		mw_model_end_maps(model, record->pid);
		return true;
	case MW_RECORD_THREAD_START:
		mw_model_start_thread(model, record->pid, record->tid, record->parent_pid,
				      record->time);
		return true;
	case MW_RECORD_THREAD_END:
		mw_model_end_thread(model, record->tid);
		return true;
	case MW_RECORD_PROCESS_END:
		mw_model_end_process(model, record->pid);
		return true;
	case MW_RECORD_EXEC:
	case MW_RECORD_NAME:
		if (record->type == MW_RECORD_EXEC)
			mw_model_exec(model, record->pid, record->time);
		if (record->name)
			mw_model_rename(model, record->pid, record->tid, record->name);
		return true;
	case MW_RECORD_CLOCK:
		mw_model_cpu_clock(model, record->pid, record->clock_ns);
		return true;
	default:
		process = mw_model_process(model, record->pid);
		return process && change_process(grounds, process, record);
	}
}
