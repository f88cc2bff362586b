// SPDX-License-Identifier: GPL-2.0-only
/* A lock-free ring with nesting writers on one CPU, and a reader who is not trusted. */

#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "ring.h"

static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible(container_of(work, struct mw_ring, wakeup)->readers);
}

struct mw_ring *mw_ring_create(u32 size, u32 wakeup_bytes, wait_queue_head_t *readers, int node)
{
	struct mw_ring *ring = kzalloc_node(sizeof(*ring), GFP_KERNEL, node);

	if (!ring)
		return NULL;

	ring->control = vzalloc_node(PAGE_SIZE + size, node);
	if (!ring->control) {
		kfree(ring);
		return NULL;
	}
	ring->data = (void *)ring->control + PAGE_SIZE;
	ring->size = size;
	ring->wakeup_bytes = wakeup_bytes;
	ring->readers = readers;
	init_irq_work(&ring->wakeup, wake_readers);
	return ring;
}

/* The writers must be gone. */
void mw_ring_destroy(struct mw_ring *ring)
{
	if (!ring)
		return;

	irq_work_sync(&ring->wakeup);
	vfree(ring->control);
	kfree(ring);
}

/* The only use of anything the reader wrote. A senseless tail makes the ring look full. */
static u32 unread_bytes(const struct mw_ring *ring, u64 head)
{
	/* Pairs with the reader's release: it has finished with the bytes before tail. */
	u64 tail = smp_load_acquire(&ring->control->tail);

	return min_t(u64, head - tail, ring->size);
}

static void begin_write(struct mw_ring *ring)
{
	local_inc(&ring->writers);
	barrier();
}

/* Only the outermost writer publishes, since until it is done there may be a hole before head. */
static void end_write(struct mw_ring *ring)
{
	u64 head;

	barrier();
	if (local_read(&ring->writers) > 1) {
		local_dec(&ring->writers);
		return;
	}

	for (;;) {
		head = local64_read(&ring->head);
		/* Pairs with the reader's acquire: the records are complete. */
		smp_store_release(&ring->control->head, head);
		barrier();
		local_dec(&ring->writers);
		barrier();
		if (likely(head == local64_read(&ring->head)))
			break;
		/* A writer came in just before we left, and counted on us to publish. */
		begin_write(ring);
	}

	/* If this misses a poll() on another CPU, the next write makes up for it. */
	if (READ_ONCE(ring->wakeup_wanted) && unread_bytes(ring, head) >= ring->wakeup_bytes) {
		WRITE_ONCE(ring->wakeup_wanted, false);
		irq_work_queue(&ring->wakeup);
	}
}

/* Claims @size bytes at *@position, provided that @spare more stay free. */
static bool claim(struct mw_ring *ring, u32 size, u32 spare, u64 *position)
{
	u64 head;

	do {
		head = local64_read(&ring->head);
		if (unread_bytes(ring, head) + size + spare > ring->size)
			return false;
	} while (local64_cmpxchg(&ring->head, head, head + size) != head);

	*position = head;
	return true;
}

static void put(struct mw_ring *ring, u64 position, const void *record, u32 size)
{
	u32 offset = position & (ring->size - 1);
	u32 before_end = min(size, ring->size - offset);

	memcpy(ring->data + offset, record, before_end);
	memcpy(ring->data, record + before_end, size - before_end);
}

static void put_lost(struct mw_ring *ring, u64 position, u64 count, u64 time)
{
	const struct memwatch_lost lost = {
		.type = MEMWATCH_RECORD_LOST,
		.size = sizeof(lost),
		.time = time,
		.count = count,
	};

	put(ring, position, &lost, sizeof(lost));
}

/* Whoever takes the count must report it or put it back, so no loss is told twice or never. */
static u64 take_lost(struct mw_ring *ring)
{
	return local64_read(&ring->lost) ? local64_xchg(&ring->lost, 0) : 0;
}

/* Writes a sample, after a notice of any losses before it, or counts it as lost. NMI-safe. */
bool mw_ring_write(struct mw_ring *ring, const void *record, u32 size, u64 time)
{
	u64 lost, position;
	u32 notice_size;
	bool fits;

	begin_write(ring);
	lost = take_lost(ring);
	notice_size = lost ? sizeof(struct memwatch_lost) : 0;

	/* The spare room is for mw_ring_flush(). */
	fits = claim(ring, notice_size + size, sizeof(struct memwatch_lost), &position);
	if (fits) {
		if (lost)
			put_lost(ring, position, lost, time);
		put(ring, position + notice_size, record, size);
	} else {
		local64_add(lost + 1, &ring->lost);
	}
	end_write(ring);
	return fits;
}

/* Reports the losses that no sample has followed. Any CPU may, once the writers have stopped. */
void mw_ring_flush(struct mw_ring *ring, u64 time)
{
	u64 lost = take_lost(ring);
	u64 position;

	if (!lost)
		return;

	begin_write(ring);
	if (claim(ring, sizeof(struct memwatch_lost), 0, &position))
		put_lost(ring, position, lost, time);
	else
		local64_add(lost, &ring->lost);
	end_write(ring);
}

/* Tells whether the ring is worth reading, and asks for a wakeup when it next is. */
bool mw_ring_poll(struct mw_ring *ring, bool draining)
{
	WRITE_ONCE(ring->wakeup_wanted, true);
	return unread_bytes(ring, local64_read(&ring->head)) >= (draining ? 1 : ring->wakeup_bytes);
}

static int map_pages(struct vm_area_struct *vma, unsigned long start, void *memory, size_t size)
{
	int err = 0;

	for (size_t offset = 0; offset < size && !err; offset += PAGE_SIZE)
		err = vm_insert_page(vma, start + offset, vmalloc_to_page(memory + offset));
	return err;
}

/* Maps the control page and then the data twice, so that no record is split for the reader. */
int mw_ring_mmap(struct mw_ring *ring, struct vm_area_struct *vma)
{
	size_t once = PAGE_SIZE + ring->size;

	if (!(vma->vm_flags & VM_SHARED) || vma->vm_end - vma->vm_start != once + ring->size)
		return -EINVAL;

	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	return map_pages(vma, vma->vm_start, ring->control, once) ?:
		       map_pages(vma, vma->vm_start + once, ring->data, ring->size);
}
