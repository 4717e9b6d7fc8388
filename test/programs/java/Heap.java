import java.lang.management.ManagementFactory;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Prints, for each site, the bytes that it allocated or the nanoseconds that it waited. */
public class Heap {
    static final Object[] RECENT = new Object[64];
    static final Object[] KEPT = new Object[100_000];
    static final Object MONITOR = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();

    static long allocated() {
        return ((com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean())
                .getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    static void churn() {
        for (int i = 0; i < 1_000_000; i++) RECENT[i % 64] = new long[100];
    }

    static void retain() {
        for (int i = 0; i < KEPT.length; i++) KEPT[i] = new String[250];
    }

    static void hold(CountDownLatch held, Thread waiter) {
        LOCK.lock();
        synchronized (MONITOR) {
            held.countDown();
            while (waiter.getState() != Thread.State.BLOCKED) LockSupport.parkNanos(1_000_000);
            idle();
        }
        while (!LOCK.hasQueuedThreads()) LockSupport.parkNanos(1_000_000);
        idle();
        LOCK.unlock();
    }

    static void idle() {
        LockSupport.parkNanos(400_000_000);
    }

    static void waitForMonitor() {
        synchronized (MONITOR) {
            RECENT[0] = null;
        }
    }

    static void waitForLock() {
        LOCK.lock();
    }

    public static void main(String[] arguments) throws InterruptedException {
        allocated();
        long first = allocated();
        retain();
        long second = allocated();
        churn();
        long third = allocated();
        System.gc();
        CountDownLatch held = new CountDownLatch(1);
        Thread waiter = Thread.currentThread();
        new Thread(() -> hold(held, waiter)).start();
        held.await();
        long start = System.nanoTime();
        waitForMonitor();
        long middle = System.nanoTime();
        waitForLock();
        long end = System.nanoTime();
        System.out.println("Heap.retain " + (second - first) + "\nHeap.churn " + (third - second));
        System.out.println("Heap.waitForMonitor " + (middle - start) + "\nHeap.waitForLock " + (end - middle));
    }
}
