/** Runs inside Ruby: see from_ruby.c. */
public class Guest {
    static volatile long sum;

    static native void down(int ms);

    static void compute() {
        for (long end = System.nanoTime() + 400_000_000L; System.nanoTime() < end; ) {
            for (int i = 0; i < 100_000; i++) {
                sum += i;
            }
        }
    }

    static void run() {
        compute();
        down(400);
    }
}
