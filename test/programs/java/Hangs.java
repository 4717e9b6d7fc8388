import java.util.concurrent.locks.ReentrantLock;

/** Prints "ready", with three deadlocks: of monitors, of locks, and of a join. */
public class Hangs {
    static void nap() {
        try {
            Thread.sleep(200);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void enterBoth(Object first, Object second) {
        synchronized (first) {
            nap();
            synchronized (second) {
                nap();
            }
        }
    }

    static void lockBoth(ReentrantLock first, ReentrantLock second) {
        first.lock();
        nap();
        second.lock();
    }

    public static void main(String[] arguments) throws InterruptedException {
        Object a = new Object(), b = new Object(), c = new Object();
        ReentrantLock d = new ReentrantLock(), e = new ReentrantLock();
        new Thread(() -> enterBoth(a, b), "teller with a long name").start();
        new Thread(() -> enterBoth(b, a), "auditor").start();
        new Thread(() -> lockBoth(d, e), "left").start();
        new Thread(() -> lockBoth(e, d), "right").start();
        Thread helper = new Thread(() -> enterBoth(c, c), "helper");
        synchronized (c) {
            helper.start();
            System.out.println("ready");
            helper.join();
        }
    }
}
