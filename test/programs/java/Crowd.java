import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

/** Waves of threads that each check a computation, faults and all. Usage: Crowd SECONDS THREADS */
public class Crowd {
    static int length(int[] array) {
        return array.length;
    }

    static long compute() {
        long sum = 0;
        double real = 0;
        for (int i = 0; i < 2000; i++) {
            try {
                sum = sum * 31 + length(i % 100 == 0 ? null : new int[i & 15]);
            } catch (NullPointerException e) {
                sum += Integer.toHexString(i).hashCode();
            }
            real += Math.sqrt(i);
        }
        return sum + (long) real;
    }

    public static void main(String[] args) throws InterruptedException {
        long expected = compute(),
             end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        AtomicInteger right = new AtomicInteger();
        int started = 0;
        do {
            CountDownLatch gate = new CountDownLatch(1);
            Thread[] threads = new Thread[Integer.parseInt(args[1])];
            for (int i = 0; i < threads.length; i++, started++) {
                threads[i] = new Thread(() -> {
                    try {
                        gate.await();
                    } catch (InterruptedException e) {
                        return;
                    }
                    if (compute() == expected)
                        right.incrementAndGet();
                });
                threads[i].start();
            }
            gate.countDown();
            // The others are so brief that no tick may meet them.
            for (int i = 0; i < 100; i++, started++)
                if (compute() == expected)
                    right.incrementAndGet();
            for (Thread thread : threads)
                thread.join();
        } while (System.nanoTime() < end);
        System.out.println(right.get() == started ? "ok" : "wrong");
        System.exit(right.get() == started ? 0 : 1);
    }
}
