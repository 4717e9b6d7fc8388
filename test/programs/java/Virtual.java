import java.util.concurrent.*;

/** Virtual threads that yield from a deep stack (JDK 21+). Usage: Virtual SECONDS */
public class Virtual {
    static volatile long sink;

    static void spin() {
        long v = sink;
        for (int i = 0; i < 20000; i++)
            v = v * 31 + (v >>> 7);
        sink = v;
    }

    static void deep(int n) {
        if (n > 0) {
            deep(n - 1);
            return;
        }
        for (int i = 0; i < 50; i++) {
            spin();
            Thread.yield();
        }
    }

    static void taskRoot() {
        deep(30);
    }

    public static void main(String[] args) {
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        while (System.nanoTime() < end)
            try (ExecutorService e = Executors.newVirtualThreadPerTaskExecutor()) {
                for (int i = 0; i < 50; i++)
                    e.execute(Virtual::taskRoot);
            }
    }
}
