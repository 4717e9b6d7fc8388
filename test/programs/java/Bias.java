/**
 * Nearly all time is spent in hot(), which gets inlined and holds no safepoint. Usage: Bias
 * SECONDS
 */
public class Bias {
    static volatile long sink;

    static long hot(long v) {
        v = v / (v & 1023 | 3) + 0x7123456789abL;
        return v / (v & 511 | 5) * 977;
    }

    static long outer(long v) {
        for (int i = 0; i < 1000; i++)
            v = hot(v + i);
        return v;
    }

    public static void main(String[] args) {
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        while (System.nanoTime() < end)
            sink = outer(sink);
    }
}
