// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <sched.h>
#include <sys/random.h>
#include <unistd.h>

#include "source/live/kernel.h"
#include "source/perf/attr.h"

/*
 * A server visits thousands of places in the kernel, and decoding one costs as much as several samples. Only
 * those that come up so often among so many samples can add up to a finding.
 */
#define MIN_SIGHTINGS 3
#define RECENT_SAMPLES 2048

/* The service has a source for each target, and one way to read the code does for all. */
static struct mw_kernel_text *shared_text;
static unsigned int nr_text_users;

static bool may_sample(void)
{
	struct perf_event_attr attr;
	int fd;

	mw_perf_timer_attr(&attr, NSEC_PER_SEC, false);
	mw_perf_include_kernel(&attr);
	/* On a CPU, since an event on a thread would slow every context switch for a second. */
	fd = mw_perf_open_cpu(&attr, -1, sched_getcpu(), -1);
	return fd >= 0 && !close(fd);
}

void mw_live_kernel_init(struct mw_live_kernel *kernel)
{
	struct mw_kernel_layout *layout = &kernel->disguise.layout;

	if (!may_sample()) {
		kernel->refusal =
			geteuid() ?
				"that takes root; use sudo, or start memwatchd" :
				"the kernel refuses to be sampled, as when it is locked down or from inside a container";
		return;
	}
	layout->text = mw_kernel_find_text();
	if (!layout->text || getrandom(&layout->mask, sizeof(layout->mask), 0) < 0) {
		kernel->refusal =
			"/proc/kallsyms shows no addresses; use sudo, with kernel.kptr_restrict below 2";
		return;
	}
	/* A module's functions keep their places within a page, which tell nothing. */
	layout->mask &= -(uint32_t)getpagesize();
	shared_text = shared_text ?: mw_kernel_text_open();
	kernel->text = shared_text;
	nr_text_users += kernel->text != NULL;
	if (!kernel->text)
		kernel->refusal =
			"reading its code takes BPF or /proc/kcore; use sudo, outside a container";
}

void mw_live_kernel_uninit(struct mw_live_kernel *kernel)
{
	if (kernel->text && !--nr_text_users) {
		mw_kernel_text_close(shared_text);
		shared_text = NULL;
	}
	if (kernel->decoder)
		mw_decoder_free(kernel->decoder);
	mw_disguise_uninit(&kernel->disguise);
	mw_table_free(&kernel->sightings);
}

/* Beside a module's code there may be nothing mapped, and then its own page has to do. */
static int read_code(void *text, const struct mw_code_request *request, struct mw_code *code)
{
	uint64_t ip = request->ip, page_size = getpagesize();
	size_t before = request->reach, after = request->reach;

	if (!mw_kernel_text_read(text, ip - before, request->buffer, before + after)) {
		before = min(before, ip % page_size);
		after = min(after, page_size - ip % page_size);
		if (!mw_kernel_text_read(text, ip - before, request->buffer, before + after))
			return -EFAULT;
	}
	*code = (struct mw_code){ request->buffer, before + after, before };
	return 0;
}

/* NOLINTBEGIN(performance-no-int-to-ptr): the table holds counts. */
static void age_sightings(struct mw_live_kernel *kernel)
{
	struct mw_table kept = {};

	for (size_t i = 0; i < kernel->sightings.nr_slots; i++) {
		const struct mw_table_slot *slot = &kernel->sightings.slots[i];

		if ((uintptr_t)slot->value > 1)
			mw_table_set(&kept, slot->key, (void *)((uintptr_t)slot->value / 2));
	}
	mw_table_free(&kernel->sightings);
	kernel->sightings = kept;
}

static bool is_frequent(struct mw_live_kernel *kernel, uint64_t ip)
{
	uintptr_t count = (uintptr_t)mw_table_get(&kernel->sightings, ip) + 1;

	mw_table_set(&kernel->sightings, ip, (void *)count);
	if (++kernel->nr_samples % (RECENT_SAMPLES / 2) == 0)
		age_sightings(kernel);
	return count >= MIN_SIGHTINGS;
}

/* NOLINTEND(performance-no-int-to-ptr) */

static void decode(struct mw_live_kernel *kernel, struct mw_record *record)
{
	/* With no mappings, its code counts as a JIT's does, and is analysed again when it has been patched. */
	static const struct mw_process everyone;
	struct mw_record inner = { .sample.regs = record->sample.kernel_regs };
	struct mw_sample *sample = &record->sample;
	const struct mw_access *access;
	struct mw_accesses accesses;
	enum mw_decoding decoding;

	kernel->decoder = kernel->decoder ?: mw_decoder_new(read_code, kernel->text);
	decoding = mw_decode(kernel->decoder, &everyone, &inner, &accesses);
	/* No probe can follow up on what the registers do not tell. */
	if (accesses.blank.unmasks || decoding == MW_DECODED_NEEDS_PROBE ||
	    decoding == MW_DECODED_UNREADABLE)
		decoding = MW_DECODED_AMBIGUOUS;
	/* In the kernel, these are each CPU's own variables. */
	if (decoding == MW_DECODED_UNRECOVERABLE)
		decoding = MW_DECODED_THREAD_LOCAL;
	sample->kernel_stall =
		(struct mw_kernel_stall){ decoding, .pauses = accesses.blank.pauses };
	access = accesses.items;
	if (decoding == MW_DECODED_AMBIGUOUS || !accesses.count || access->queued ||
	    access->stack_relative || access->precision != MW_ADDRESS_EXACT)
		return;
	sample->ip = access->ip;
	sample->address = access->address;
	sample->kernel_stall =
		(struct mw_kernel_stall){ decoding,	  min(access->size, MW_LINE_SIZE),
					  access->update, access->write,
					  access->atomic, .habit = access->habit };
}

void mw_live_kernel_decode(struct mw_live_kernel *kernel, struct mw_record *record)
{
	struct mw_sample *sample = &record->sample;
	struct mw_frame_regs frame;

	mw_arch_frame_regs(sample->kernel_regs, &frame);
	sample->ip = frame.ip;
	sample->address = 0;
	sample->kernel_stall.decoding = MW_DECODED_NO_ACCESS;
	if (is_frequent(kernel, frame.ip))
		decode(kernel, record);
	mw_disguise_sample(&kernel->disguise, sample);
}
