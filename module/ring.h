/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_RING_H
#define MW_RING_H

#include <linux/irq_work.h>
#include <linux/mm_types.h>
#include <linux/wait.h>
#include <asm/local64.h>

#include "uapi/memwatch.h"

/**
 * struct mw_ring - one CPU's records
 * @control: shared with the reader, who may write anything to it
 * @data: likewise, so it is never read back
 * @size: bytes at @data, a power of two
 * @wakeup_bytes: how many unread bytes are worth waking the reader for
 * @head: end of the space that writers have claimed; @control has a copy
 * @writers: how many are nested at this moment
 * @lost: samples dropped and not yet reported in the stream
 * @wakeup_wanted: the reader has polled since it was last woken
 * @wakeup: leaves NMI context to wake @readers
 * @readers: the session's wait queue
 *
 * Writers all run on one CPU with preemption off. They may interrupt each other, but the inner
 * one always finishes first.
 */
struct mw_ring {
	struct memwatch_control *control;
	void *data;
	u32 size;
	u32 wakeup_bytes;
	local64_t head;
	local_t writers;
	local64_t lost;
	bool wakeup_wanted;
	struct irq_work wakeup;
	wait_queue_head_t *readers;
};

struct mw_ring *mw_ring_create(u32 size, u32 wakeup_bytes, wait_queue_head_t *readers, int node);
void mw_ring_destroy(struct mw_ring *ring);
bool mw_ring_write(struct mw_ring *ring, const void *record, u32 size, u64 time);
void mw_ring_flush(struct mw_ring *ring, u64 time);
bool mw_ring_poll(struct mw_ring *ring, bool draining);
int mw_ring_mmap(struct mw_ring *ring, struct vm_area_struct *vma);

#endif
