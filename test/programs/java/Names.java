/** Threads whose names the kernel cuts: each works under two names in turn, and one only sleeps. */
public class Names {
    static volatile long sink;

    /** The least count of rounds is for a thread that is kept from running all that time. */
    static void work(long millis) {
        long end = System.nanoTime() + millis * 1_000_000;
        for (int i = 0; i < 3_000_000 || System.nanoTime() < end; i++)
            sink++;
    }

    static void sleep() {
        try {
            Thread.sleep(Long.MAX_VALUE);
        } catch (InterruptedException stopped) {
            sink++;
        }
    }

    static void workAndRename() {
        work(100);
        Thread.currentThread().setName(Thread.currentThread().getName() + ", renamed");
        System.gc();
        work(200);
    }

    public static void main(String[] args) throws InterruptedException {
        Thread sleeper = new Thread(Names::sleep, "a-thread-that-only-sleeps");
        sleeper.start();
        String[] names = {"pool-of-workers-thread-1", "caf\u00e9-with-a-long-name",
                          "\u7dda\ud83e\uddf5-with-a-long-name"};
        for (String name : names) {
            Thread thread = new Thread(Names::workAndRename, name);
            thread.start();
            thread.join();
        }
        sleeper.interrupt();
    }
}
