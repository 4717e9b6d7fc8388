import java.util.concurrent.Phaser;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/** Prints "ready", with deadlocks of monitors, locks, a notified and a signalled wait, and a join. */
public class Hangs {
    /** The four threads that take two locks, each once it has its first. */
    static final Phaser holders = new Phaser(4);

    static void enterBoth(Object first, Object second) {
        synchronized (first) {
            holders.arriveAndAwaitAdvance();
            synchronized (second) {
                throw new AssertionError();
            }
        }
    }

    static void lockBoth(ReentrantLock first, ReentrantLock second) {
        first.lock();
        holders.arriveAndAwaitAdvance();
        second.lock();
    }

    static void awaitNotice(Object outer, Object inner) {
        synchronized (outer) {
            synchronized (inner) {
                new Thread(() -> notice(outer, inner), "notifier").start();
                try {
                    inner.wait();
                } catch (InterruptedException e) {
                    throw new IllegalStateException(e);
                }
            }
        }
    }

    static void notice(Object outer, Object inner) {
        synchronized (inner) {
            inner.notifyAll();
            synchronized (outer) {
                throw new AssertionError();
            }
        }
    }

    static void awaitSignal(ReentrantLock outer, ReentrantLock inner) {
        Condition changed = inner.newCondition();
        outer.lock();
        inner.lock();
        new Thread(() -> {
            inner.lock();
            changed.signal();
            outer.lock();
        }, "signaller").start();
        changed.awaitUninterruptibly();
    }

    public static void main(String[] arguments) throws InterruptedException {
        Object a = new Object(), b = new Object(), c = new Object();
        ReentrantLock d = new ReentrantLock(), e = new ReentrantLock();
        new Thread(() -> enterBoth(a, b), "teller with a long name").start();
        new Thread(() -> enterBoth(b, a), "auditor").start();
        new Thread(() -> lockBoth(d, e), "left").start();
        new Thread(() -> lockBoth(e, d), "right").start();
        new Thread(() -> awaitNotice(new Object(), new Object()), "notified").start();
        ReentrantLock f = new ReentrantLock(), g = new ReentrantLock();
        new Thread(() -> awaitSignal(f, g), "signalled").start();
        Thread helper = new Thread(() -> enterBoth(c, c), "helper");
        synchronized (c) {
            helper.start();
            System.out.println("ready");
            helper.join();
        }
    }
}
