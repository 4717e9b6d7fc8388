import java.util.*;

/** Short-lived threads that allocate, throw and take a lock. Usage: Churn SECONDS */
public class Churn {
    static final Map<Integer, String> shared = new HashMap<>();

    static int fail(int depth) {
        if (depth == 0)
            throw new IllegalStateException();
        return fail(depth - 1) + 1;
    }

    static void work() {
        for (int i = 0; i < 3000; i++) {
            String s = Integer.toHexString(i * 31);
            synchronized (shared) {
                shared.put(i & 255, s);
            }
            if (i % 300 == 0)
                try {
                    fail(12);
                } catch (IllegalStateException expected) {
                }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        while (System.nanoTime() < end) {
            Thread[] ts = new Thread[4];
            for (int i = 0; i < ts.length; i++)
                (ts[i] = new Thread(Churn::work)).start();
            for (Thread t : ts)
                t.join();
        }
    }
}
