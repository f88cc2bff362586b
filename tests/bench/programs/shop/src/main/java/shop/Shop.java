// SPDX-License-Identifier: GPL-2.0-only
package shop;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Two clerks contend in the way that the argument names, for $RUN_S seconds or else until the input is
 * closed. It prints their rate, and fails if a count is wrong. Tests find lines by their comments.
 */
public class Shop {
    static final int ROUND = 20000;

    /** Its flag is read once a round, and so costs nothing wherever it lies. */
    static volatile boolean closed;
    static volatile Object litter;

    static volatile long opened;
    static volatile long served;
    static volatile long greeted;

    static class Counts {
        volatile long orders;
    }

    static class Ledger extends Counts {
        private volatile long refunds;
        String name = "ledger";

        void refund() {
            refunds++; // refunds
        }
    }

    static class Door {
        private static final VarHandle ENTERED;
        volatile int entered, left;

        static {
            try {
                ENTERED = MethodHandles.lookup().findVarHandle(Door.class, "entered", int.class);
            } catch (ReflectiveOperationException e) {
                throw new ExceptionInInitializerError(e);
            }
        }

        void enter() {
            ENTERED.getAndAdd(this, 1); // entered
        }
    }

    static class Till {
        volatile long cash;
    }

    static class Cache {
        final AtomicLong hits = new AtomicLong();
        final AtomicLong misses = new AtomicLong();
        final AtomicLong bytes = new AtomicLong();
    }

    static class Aisles {
        private final AtomicLongArray visits;

        Aisles(int count) {
            visits = new AtomicLongArray(count);
        }

        void visit(int aisle) {
            visits.incrementAndGet(aisle); // visits
        }

        long total() {
            long sum = 0;
            for (int i = 0; i < visits.length(); i++) {
                sum += visits.get(i);
            }
            return sum;
        }
    }

    static class Basket {
        Object item;
        long pad1, pad2, pad3, pad4, pad5, pad6, pad7, pad8, pad9, pad10, pad11, pad12, pad13, pad14, pad15;
    }

    interface Clerk {
        /** Does one round of work. The result only keeps the compiler from dropping that work. */
        long work(long x);
    }

    static long think(long x) {
        for (int i = 0; i < 4; i++) {
            x = x * 6364136223846793005L + (x >>> 7);
        }
        return x;
    }

    static long order(Ledger ledger, long x, boolean litters) {
        for (int i = 0; i < ROUND; i++) {
            x = think(x);
            ledger.orders++; // orders
            if (litters && i % 64 == 0) {
                litter = new byte[1024];
            }
        }
        return x;
    }

    static long refund(Ledger ledger, long x) {
        for (int i = 0; i < ROUND; i++) {
            x = think(x);
            ledger.refund();
        }
        return x;
    }

    static long open(long x) {
        for (int i = 0; i < ROUND; i++) {
            x = think(x);
            opened++; // opened
            greeted++; // greeted
        }
        return x;
    }

    static long serve(long x) {
        for (int i = 0; i < ROUND; i++) {
            x = think(x);
            served++; // served
        }
        return x;
    }

    static long pass(Door door, boolean inwards, long x) {
        for (int i = 0; i < ROUND; i++) {
            x = think(x);
            if (inwards) {
                door.enter();
            } else {
                door.left++; // left
            }
        }
        return x;
    }

    static long ring(Till till, Till spare, long x) {
        for (int i = 0; i < ROUND; i++) {
            x = think(x);
            (i % 2 == 0 ? till : spare).cash += 2; // cash
        }
        return x;
    }

    static long look(Cache cache, boolean finds, long x) {
        for (int i = 0; i < ROUND; i++) {
            x = think(x);
            if (finds) {
                cache.hits.incrementAndGet(); // hits
                cache.bytes.addAndGet(i); // bytes
            } else {
                cache.misses.incrementAndGet(); // misses
            }
        }
        return x;
    }

    static long walk(Aisles aisles, int aisle, long x) {
        for (int i = 0; i < ROUND; i++) {
            x = think(x);
            aisles.visit(aisle);
        }
        return x;
    }

    private static long weigh(long[] weights, int scale, long x) {
        for (int i = 0; i < ROUND; i++) {
            x = think(x);
            weights[scale % weights.length] += 1; // weights
            VarHandle.fullFence();
        }
        return x;
    }

    static long draw(AtomicLong tickets, long x) {
        for (int i = 0; i < ROUND; i++) {
            x = think(x);
            tickets.incrementAndGet(); // tickets
        }
        return x;
    }

    static long tally(LongAdder sales, long x) {
        for (int i = 0; i < ROUND; i++) {
            x = think(x);
            sales.increment();
        }
        return x;
    }

    static long queue(Till till, long x) {
        for (int i = 0; i < ROUND; i++) {
            x = think(x);
            synchronized (till) { // monitor
                x++;
            }
        }
        return x;
    }

    static long guard(Lock lock, long x) {
        for (int i = 0; i < ROUND; i++) {
            x = think(think(think(x)));
            lock.lock(); // lock
            x++;
            lock.unlock(); // unlock
        }
        return x;
    }

    static long fill(Basket basket, long x) {
        for (int i = 0; i < ROUND; i++) {
            x = think(x);
            basket.item = (x & 1) == 0 ? basket : "item"; // cards
            VarHandle.fullFence();
        }
        return x;
    }

    /** Returns how many steps both have made. */
    static long run(Clerk... clerks) throws Exception {
        long[] rounds = new long[clerks.length];
        Thread[] threads = new Thread[clerks.length];
        long start = System.nanoTime();

        for (int i = 0; i < clerks.length; i++) {
            int which = i;
            threads[i] = new Thread(() -> {
                long count = 0;
                for (long x = 1; !closed || x == 0; count++) {
                    x = clerks[which].work(x);
                }
                rounds[which] = count;
            }, "clerk" + i);
            threads[i].start();
        }
        if (System.getenv("RUN_S") != null) {
            Thread.sleep((long) (1000 * Double.parseDouble(System.getenv("RUN_S"))));
        } else {
            System.in.readAllBytes();
        }
        closed = true;
        for (Thread thread : threads) {
            thread.join();
        }
        long steps = ROUND * (rounds[0] + rounds[1]);
        System.out.println(Math.round(1e9 * steps / (System.nanoTime() - start)));
        return steps;
    }

    static void check(long steps, long counted) {
        if (steps != counted) {
            throw new AssertionError(steps + " steps, but " + counted + " counted");
        }
    }

    public static void main(String[] arguments) throws Exception {
        String mode = arguments[0];

        if (mode.equals("fields") || mode.equals("moving")) {
            Ledger ledger = new Ledger();
            boolean litters = mode.equals("moving");
            check(run(x -> order(ledger, x, litters), x -> refund(ledger, x)), ledger.orders + ledger.refunds);
        } else if (mode.equals("statics")) {
            check(run(Shop::open, Shop::serve), greeted + served);
        } else if (mode.equals("handle")) {
            Door door = new Door();
            check(run(x -> pass(door, true, x), x -> pass(door, false, x)), (long) door.entered + door.left);
        } else if (mode.equals("objects")) {
            // The one in the middle shares a line with one of the others, wherever they start.
            Till left = new Till(), middle = new Till(), right = new Till();
            check(2 * run(x -> ring(left, right, x), x -> ring(middle, middle, x)), left.cash + middle.cash + right.cash);
        } else if (mode.equals("atomics")) {
            Cache cache = new Cache();
            check(run(x -> look(cache, true, x), x -> look(cache, false, x)), cache.hits.get() + cache.misses.get());
        } else if (mode.equals("slots") || mode.equals("length")) {
            Aisles aisles = new Aisles(64);
            int other = mode.equals("slots") ? 1 : 32;
            check(run(x -> walk(aisles, 0, x), x -> walk(aisles, other, x)), aisles.total());
        } else if (mode.equals("plain")) {
            long[] weights = new long[2];
            check(run(x -> weigh(weights, 0, x), x -> weigh(weights, 1, x)), java.util.Arrays.stream(weights).sum());
        } else if (mode.equals("counter")) {
            AtomicLong tickets = new AtomicLong();
            check(run(x -> draw(tickets, x), x -> draw(tickets, x)), tickets.get());
        } else if (mode.equals("adder")) {
            LongAdder sales = new LongAdder();
            check(run(x -> tally(sales, x), x -> tally(sales, x)), sales.sum());
        } else if (mode.equals("monitor")) {
            Till till = new Till();
            run(x -> queue(till, x), x -> queue(till, x));
        } else if (mode.equals("lock")) {
            Lock lock = new ReentrantLock();
            run(x -> guard(lock, x), x -> guard(lock, x));
        } else if (mode.equals("cards")) {
            Basket first = new Basket(), second = new Basket();
            run(x -> fill(first, x), x -> fill(second, x));
        } else {
            throw new IllegalArgumentException(mode);
        }
    }
}
