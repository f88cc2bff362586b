// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "source/bpf/recipient.h"

#define MIN_PATIENCE_NS NSEC_PER_SEC
#define MAX_PATIENCE_NS (64 * NSEC_PER_SEC)
/* After so long without a miss, it tries whether less patience will do. */
#define RELAPSE_NS (600 * NSEC_PER_SEC)
/* Short of 1, so that one whose own rate the CPU only roughly meets still gets every sample. */
#define FULL_PORTION 0.8

static const struct mw_message *peek(const struct mw_ring *ring)
{
	const struct mw_recipient *recipient = container_of(ring, struct mw_recipient, ring);

	return &recipient->queue.items[ring->tail - recipient->first];
}

static uint64_t time_of_next(struct mw_ring *ring)
{
	return peek(ring)->record.time;
}

static bool take_next(struct mw_ring *ring, struct mw_record *record)
{
	*record = mw_message_record(peek(ring));
	ring->tail++;
	return true;
}

struct mw_recipient *mw_recipient_new(struct mw_ring_set *rings, unsigned int nr_cpus)
{
	static const struct mw_ring_format format = { time_of_next, take_next };
	struct mw_recipient *recipient =
		mw_zalloc(sizeof(*recipient) + nr_cpus * sizeof(*recipient->cpus));

	recipient->ring = (struct mw_ring){ .format = &format,
					    .kernel_head = &recipient->head,
					    .kernel_tail = &recipient->tail,
					    .bounded = true };
	mw_ring_join(rings, &recipient->ring);
	recipient->patience_ns = MIN_PATIENCE_NS;
	recipient->nr_cpus = nr_cpus;
	return recipient;
}

void mw_recipient_tidy(struct mw_recipient *recipient)
{
	struct mw_message *messages = recipient->queue.items;
	size_t nr_read = recipient->tail - recipient->first;

	if (!nr_read) {
		/* A target that has gone quiet gives back what its last burst took. */
		if (!recipient->queue.count)
			mw_vec_free(&recipient->queue);
		return;
	}
	for (size_t i = 0; i < nr_read; i++)
		free(messages[i].text);
	recipient->queue.count -= nr_read;
	memmove(messages, messages + nr_read, recipient->queue.count * sizeof(*messages));
	recipient->first = recipient->tail;
}

void mw_recipient_free(struct mw_recipient *recipient)
{
	mw_ring_unmap(&recipient->ring);
	mw_vec_for_each(message, &recipient->queue)
		free(message->text);
	mw_vec_free(&recipient->queue);
	free(recipient);
}

bool mw_recipient_want(struct mw_recipient *recipient, unsigned int cpu, uint64_t time)
{
	uint64_t *until = &recipient->cpus[cpu].wanted_until;
	bool is_new = *until <= time;

	*until = max(*until, time + recipient->patience_ns);
	return is_new;
}

static void grow_patience(struct mw_recipient *recipient, uint64_t time)
{
	if (mw_since(time, recipient->missed_at) > MAX_PATIENCE_NS)
		recipient->patience_ns = MIN_PATIENCE_NS;
	else
		recipient->patience_ns = min(2 * recipient->patience_ns, MAX_PATIENCE_NS);
	recipient->missed_at = time;
}

/*
 * Each return to a CPU that has stopped misses some samples, so a target that comes and goes is waited for
 * longer. On a whole machine something always does, so there only a task that stays for a while counts.
 */
static bool note_presence(struct mw_recipient *recipient, const struct mw_sampled_cpu *cpu,
			  uint64_t time)
{
	struct mw_cpu_use *use = &recipient->cpus[cpu->number];
	bool is_new = use->wanted_until <= time;

	if (is_new)
		use->nr_unsampled = 0;
	if ((is_new || !cpu->period_ns) &&
	    ++use->nr_unsampled == (recipient->wants_everything ? 2 : 1))
		grow_patience(recipient, time);
	else if (mw_since(time, recipient->missed_at) > RELAPSE_NS)
		recipient->patience_ns = MIN_PATIENCE_NS;
	return mw_recipient_want(recipient, cpu->number, time);
}

static struct mw_message *enqueue(struct mw_recipient *recipient, const struct mw_message *message)
{
	struct mw_message *copy = mw_vec_push(&recipient->queue);

	*copy = *message;
	copy->text = mw_strdup(message->text);
	recipient->head++;
	return copy;
}

/* A CPU samples as fast as anybody wants, and the others get only as many samples as they can pay for. */
static void take_sample(struct mw_recipient *recipient, const struct mw_sampled_cpu *cpu,
			const struct mw_message *message)
{
	const struct mw_sample *sample = &message->record.sample;
	struct mw_cpu_use *use = &recipient->cpus[cpu->number];
	const struct mw_demand *demand = &recipient->demand;

	if (mw_sample_is_hardware(sample)) {
		use->portions[sample->role] += (float)demand->rate / (float)max(cpu->rate, 1);
	} else {
		recipient->own_ns += sample->period;
		use->portions[sample->role] +=
			(float)(cpu->period_ns ?: sample->period) / (float)demand->period_ns;
	}
	use->periods[sample->role] += sample->period;
	if (use->portions[sample->role] < FULL_PORTION)
		return;
	enqueue(recipient, message)->record.sample.period = use->periods[sample->role];
	use->portions[sample->role] = 0;
	use->periods[sample->role] = 0;
}

bool mw_recipient_take(struct mw_recipient *recipient, const struct mw_sampled_cpu *cpu,
		       const struct mw_message *message)
{
	struct mw_record *end;

	if (message->kind == MW_BPF_SAMPLE)
		take_sample(recipient, cpu, message);
	if (message->kind == MW_BPF_SAMPLE || message->kind == MW_BPF_PRESENCE)
		return note_presence(recipient, cpu, message->record.time);

	enqueue(recipient, message);
	/* A process that ends here and yet lives on is counted as one that could not be watched. */
	if (message->kind == MW_BPF_STRAY) {
		end = &enqueue(recipient, message)->record;
		end->type = MW_RECORD_PROCESS_END;
	}
	return false;
}
