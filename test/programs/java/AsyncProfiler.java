package org.openjdk.jmh.profile;

/**
 * Stands in for JMH, which Debian lacks: it has the same native method. Each argument after the
 * library is a command, or "warmUp" or "measure" for some work in a method of that name.
 */
public class AsyncProfiler {
    static final class JavaApi { native String execute0(String command); }

    static volatile long sink;

    static void work() {
        for (int i = 0; i < 30_000_000; i++)
            sink += i;
    }

    static void warmUp() {
        work();
    }

    static void measure() {
        work();
    }

    public static void main(String[] args) {
        System.load(args[0]);
        for (int i = 1; i < args.length; i++) {
            if (args[i].equals("warmUp"))
                warmUp();
            else if (args[i].equals("measure"))
                measure();
            else
                System.out.println(new JavaApi().execute0(args[i]));
        }
    }
}
