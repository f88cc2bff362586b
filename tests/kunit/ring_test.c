// SPDX-License-Identifier: GPL-2.0-only

#include <kunit/test.h>
#include <linux/hrtimer.h>

/* For the steps of a write, between which the tests put another. */
/* NOLINTNEXTLINE(bugprone-suspicious-include) */
#include "module/ring.c"

#define RING_SIZE MEMWATCH_MIN_RING_SIZE
#define WAKEUP_BYTES 400
#define SAMPLE_SIZE sizeof(struct memwatch_sample)
#define CAPACITY ((RING_SIZE - sizeof(struct memwatch_lost)) / SAMPLE_SIZE)

struct fixture {
	struct mw_ring *ring;
	wait_queue_head_t readers;
	struct hrtimer timer;
	u64 timer_writes;
	u64 nested_writes;
	u64 delivered;
	u64 lost;
	u64 last_serial;
};

static struct memwatch_sample make_sample(u64 serial)
{
	return (struct memwatch_sample){
		.size = SAMPLE_SIZE,
		.time = serial,
		.code = serial * 3,
		.data = serial * 5,
		.task = ~serial,
	};
}

static bool write_sample(struct mw_ring *ring, u64 serial)
{
	struct memwatch_sample sample = make_sample(serial);

	return mw_ring_write(ring, &sample, sizeof(sample), serial);
}

static void write_samples(struct mw_ring *ring, unsigned int count)
{
	while (count--)
		write_sample(ring, count);
}

/* Reads one record as a client would, and checks that it is whole. */
static bool read_record(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct memwatch_control *control = f->ring->control;
	const u8 *data = f->ring->data;
	union {
		struct memwatch_sample sample;
		struct memwatch_lost lost;
		u8 bytes[SAMPLE_SIZE];
	} record;

	/* Pairs with end_write(). */
	if (control->tail == smp_load_acquire(&control->head))
		return false;
	for (size_t i = 0; i < sizeof(record); i++)
		record.bytes[i] = data[(control->tail + i) % RING_SIZE];

	if (record.lost.type == MEMWATCH_RECORD_LOST) {
		KUNIT_ASSERT_EQ(test, record.lost.size, sizeof(record.lost));
		KUNIT_ASSERT_GT(test, record.lost.count, 0);
		f->lost += record.lost.count;
	} else {
		struct memwatch_sample expected = make_sample(record.sample.time);

		/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison) */
		KUNIT_ASSERT_EQ(test, memcmp(&record, &expected, sizeof(expected)), 0);
		f->last_serial = record.sample.time;
		f->delivered++;
	}
	/* Pairs with unread_bytes(). */
	smp_store_release(&control->tail, control->tail + record.sample.size);
	return true;
}

static void read_all(struct kunit *test)
{
	while (read_record(test))
		;
}

static void records_survive_wrapping(struct kunit *test)
{
	struct fixture *f = test->priv;

	/* Five laps split a record at every possible place. */
	for (u64 serial = 1; serial <= 6 * CAPACITY; serial++) {
		KUNIT_ASSERT_TRUE(test, write_sample(f->ring, serial));
		KUNIT_ASSERT_TRUE(test, read_record(test));
		KUNIT_ASSERT_EQ(test, f->last_serial, serial);
	}
	KUNIT_EXPECT_EQ(test, f->lost, 0);
}

static void positions_survive_overflow(struct kunit *test)
{
	struct fixture *f = test->priv;

	local64_set(&f->ring->head, -64);
	f->ring->control->tail = -64;
	write_samples(f->ring, 10);
	read_all(test);
	KUNIT_EXPECT_EQ(test, f->delivered, 10);
}

static void loss_is_reported_before_the_next_sample(struct kunit *test)
{
	struct fixture *f = test->priv;

	write_samples(f->ring, CAPACITY + 6);
	KUNIT_EXPECT_FALSE(test, write_sample(f->ring, 0));
	read_all(test);
	KUNIT_EXPECT_EQ(test, f->delivered, CAPACITY);

	KUNIT_EXPECT_TRUE(test, write_sample(f->ring, 999));
	read_record(test);
	KUNIT_EXPECT_EQ(test, f->lost, 7);
	read_record(test);
	KUNIT_EXPECT_EQ(test, f->last_serial, 999);
}

static void flush_fits_in_a_full_ring(struct kunit *test)
{
	struct fixture *f = test->priv;

	write_samples(f->ring, 1000);
	mw_ring_flush(f->ring, 0);
	mw_ring_flush(f->ring, 0);
	read_all(test);
	KUNIT_EXPECT_EQ(test, f->delivered, CAPACITY);
	KUNIT_EXPECT_EQ(test, f->lost, 1000 - CAPACITY);
}

static void flush_without_room_forgets_nothing(struct kunit *test)
{
	struct fixture *f = test->priv;

	for (int round = 0; round < 5; round++) {
		write_samples(f->ring, 200);
		mw_ring_flush(f->ring, 0);
	}
	read_all(test);
	KUNIT_EXPECT_LT(test, f->delivered + f->lost, 1000);
	mw_ring_flush(f->ring, 0);
	read_all(test);
	KUNIT_EXPECT_EQ(test, f->delivered + f->lost, 1000);
}

static void nested_writer_does_not_publish_a_hole(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct memwatch_sample outer = make_sample(1);
	u64 position;

	begin_write(f->ring);
	KUNIT_ASSERT_TRUE(test, claim(f->ring, sizeof(outer), 0, &position));
	KUNIT_EXPECT_TRUE(test, write_sample(f->ring, 2));
	KUNIT_EXPECT_FALSE(test, read_record(test));
	put(f->ring, position, &outer, sizeof(outer));
	end_write(f->ring);

	read_all(test);
	KUNIT_EXPECT_EQ(test, f->delivered, 2);
	KUNIT_EXPECT_EQ(test, f->last_serial, 2);
}

static enum hrtimer_restart write_from_interrupt(struct hrtimer *timer)
{
	struct fixture *f = container_of(timer, struct fixture, timer);

	if (local_read(&f->ring->writers))
		WRITE_ONCE(f->nested_writes, f->nested_writes + 1);
	write_sample(f->ring, f->timer_writes++);
	hrtimer_forward_now(timer, 200 * NSEC_PER_USEC);
	return HRTIMER_RESTART;
}

/* An interrupt over a task nests just as an NMI over an interrupt does. */
static void interrupted_writes_add_up(struct kunit *test)
{
	unsigned long deadline = jiffies + 20 * HZ;
	struct fixture *f = test->priv;
	u64 writes = 0;

	set_cpus_allowed_ptr(current, cpumask_of(cpumask_first(cpu_online_mask)));
	hrtimer_start(&f->timer, 0, HRTIMER_MODE_REL_PINNED_HARD);
	while (READ_ONCE(f->nested_writes) < 500 && time_before(jiffies, deadline)) {
		write_samples(f->ring, 2 * CAPACITY);
		writes += 2 * CAPACITY;
		read_all(test);
		cond_resched();
	}
	hrtimer_cancel(&f->timer);
	mw_ring_flush(f->ring, 0);
	read_all(test);

	KUNIT_EXPECT_GT(test, f->nested_writes, 0);
	KUNIT_EXPECT_GT(test, f->lost, 0);
	KUNIT_EXPECT_EQ(test, f->delivered + f->lost, writes + f->timer_writes);
}

static void scribbling_only_loses_samples(struct kunit *test)
{
	static const u64 tails[] = { 1, RING_SIZE, -2ULL * RING_SIZE, S64_MAX, 1ULL << 32 };
	struct fixture *f = test->priv;

	for (size_t i = 0; i < ARRAY_SIZE(tails); i++) {
		memset(f->ring->control, 0xa5, PAGE_SIZE + RING_SIZE);
		f->ring->control->tail = tails[i];
		KUNIT_EXPECT_FALSE(test, write_sample(f->ring, i));
		KUNIT_EXPECT_EQ(test, f->ring->control->head, 0);
	}

	f->ring->control->tail = 0;
	KUNIT_EXPECT_TRUE(test, write_sample(f->ring, 0));
	read_all(test);
	KUNIT_EXPECT_EQ(test, f->lost, ARRAY_SIZE(tails));
	KUNIT_EXPECT_EQ(test, f->delivered, 1);
}

static int count_wakeup(wait_queue_entry_t *entry, unsigned int mode, int flags, void *key)
{
	atomic_inc(entry->private);
	return 0;
}

static void reader_is_woken_once_at_the_watermark(struct kunit *test)
{
	struct fixture *f = test->priv;
	atomic_t wakeups = ATOMIC_INIT(0);
	wait_queue_entry_t entry = { .func = count_wakeup, .private = &wakeups };

	add_wait_queue(&f->readers, &entry);
	KUNIT_EXPECT_FALSE(test, mw_ring_poll(f->ring, true));
	write_samples(f->ring, WAKEUP_BYTES / SAMPLE_SIZE - 1);
	irq_work_sync(&f->ring->wakeup);
	KUNIT_EXPECT_EQ(test, atomic_read(&wakeups), 0);
	KUNIT_EXPECT_FALSE(test, mw_ring_poll(f->ring, false));
	KUNIT_EXPECT_TRUE(test, mw_ring_poll(f->ring, true));

	for (int i = 0; i < 3; i++) {
		write_sample(f->ring, i);
		irq_work_sync(&f->ring->wakeup);
		KUNIT_EXPECT_EQ(test, atomic_read(&wakeups), 1);
	}
	KUNIT_EXPECT_TRUE(test, mw_ring_poll(f->ring, false));
	remove_wait_queue(&f->readers, &entry);
}

static int set_up(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	if (!f)
		return -ENOMEM;

	init_waitqueue_head(&f->readers);
	hrtimer_init(&f->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	f->timer.function = write_from_interrupt;
	f->ring = mw_ring_create(RING_SIZE, WAKEUP_BYTES, &f->readers, NUMA_NO_NODE);
	test->priv = f;
	return f->ring ? 0 : -ENOMEM;
}

static void tear_down(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (!f)
		return;

	hrtimer_cancel(&f->timer);
	mw_ring_destroy(f->ring);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(records_survive_wrapping),
	KUNIT_CASE(positions_survive_overflow),
	KUNIT_CASE(loss_is_reported_before_the_next_sample),
	KUNIT_CASE(flush_fits_in_a_full_ring),
	KUNIT_CASE(flush_without_room_forgets_nothing),
	KUNIT_CASE(nested_writer_does_not_publish_a_hole),
	KUNIT_CASE(interrupted_writes_add_up),
	KUNIT_CASE(scribbling_only_loses_samples),
	KUNIT_CASE(reader_is_woken_once_at_the_watermark),
	{},
};

static struct kunit_suite ring_suite = {
	.name = "memwatch_ring",
	.init = set_up,
	.exit = tear_down,
	.test_cases = cases,
};

kunit_test_suite(ring_suite);
