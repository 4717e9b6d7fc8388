/** Runs inside Ruby: see from_ruby.c. */
public class Guest {
    static volatile long sum;

    static native void down(int ms);

    static void compute() {
        for (int round = 0; round < 400; round++) {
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
