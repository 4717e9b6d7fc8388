import java.util.Arrays;

/**
 * Spins on the clock under DEPTH compiled frames, and prints the median gap in nanoseconds, which
 * is how long one sample stops a thread. Run it without inlining. Usage: Pause DEPTH
 */
public class Pause {
    static final long MIN_GAP_NS = 700;
    static final long[] gaps = new long[1 << 20];
    static int count;

    static int watch(long ns) {
        long last = System.nanoTime();
        for (long end = last + ns, now; (now = System.nanoTime()) < end; last = now)
            if (now - last > MIN_GAP_NS && count < gaps.length)
                gaps[count++] = now - last;
        return 0;
    }

    static int first(int depth, long ns) {
        return depth <= 1 ? watch(ns) : second(depth - 1, ns) + 1;
    }

    static int second(int depth, long ns) {
        return depth <= 1 ? watch(ns) : third(depth - 1, ns) + 2;
    }

    static int third(int depth, long ns) {
        return depth <= 1 ? watch(ns) : fourth(depth - 1, ns) + 3;
    }

    static int fourth(int depth, long ns) {
        return depth <= 1 ? watch(ns) : first(depth - 1, ns) + 4;
    }

    public static void main(String[] args) {
        int depth = Integer.parseInt(args[0]) - 2;
        for (int i = 0; i < 50_000; i++)
            first(depth, 10_000);
        count = 0;
        for (int i = 0; i < 1000; i++)
            first(depth, 1_000_000);
        Arrays.sort(gaps, 0, count);
        System.out.println(gaps[count / 2]);
    }
}
