/** Java calls C, which works and calls Java again; see mixed.c. Usage: Mixed SECONDS LIBRARY */
public class Mixed {
    static volatile long sink;

    static native void down();

    static void up() {
        long v = sink;
        for (int i = 0; i < 200_000; i++)
            v = v * 31 + (v >>> 7);
        sink = v;
    }

    public static void main(String[] args) {
        System.load(args[1]);
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        while (System.nanoTime() < end)
            down();
    }
}
