import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.lang.reflect.Proxy;
import java.util.function.LongUnaryOperator;

/**
 * Tiny methods with a known call graph, so that most samples fall in prologues, epilogues, stubs
 * and exception handling. A line that matters has a label in its comment. Usage: Calls CPU_SECONDS
 */
public class Calls {
    interface Step {
        long take(long v);
    }

    static class Adder implements Step {
        public long take(long v) {
            return add(v);
        }
    }

    static class Thrower implements Step {
        public long take(long v) {
            try {
                // Divisions are slow enough to be sampled when all else is inlined.
                return relay(v) + v % (v & 255 | 129) % (v & 7 | 9);
            } catch (IllegalStateException e) {
                return v + 2;
            }
        }
    }

    static class Copier implements Step {
        final long[] from = new long[200], to = new long[200];

        public long take(long v) {
            System.arraycopy(from, 0, to, 0, 100 + (int) (v & 63));
            return v + to[5];
        }
    }

    static final IllegalStateException FAILURE = new IllegalStateException();
    static volatile long sink;

    static long add(long v) {
        return v + 1;
    }

    static long relay(long v) {
        return raise(v) + 1;
    }

    static long raise(long v) {
        if ((v & 127) == 0)
            throw FAILURE;
        return v;
    }

    static long dispatch(Step[] steps, long v) {
        for (int i = 0; i < 2000; i++)
            v = steps[i % steps.length].take(v); // dispatch calls
        return v;
    }

    static long divide(long v) {
        return v / (v & 1023 | 3) + 0x7123456789abL; // divide works
    }

    static long loop(long v) {
        for (int i = 0; i < 500; i++)
            v = divide(v + i); // loop calls
        return v;
    }

    public static void main(String[] args) {
        Step[] steps = {new Adder(), new Thrower(), new Copier(), v -> v * 3 + 1};
        LongUnaryOperator proxy = (LongUnaryOperator) Proxy.newProxyInstance(
            Calls.class.getClassLoader(), new Class<?>[] {LongUnaryOperator.class},
            (self, method, values) -> loop((Long) values[0]));
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        long end = clock.getCurrentThreadCpuTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        System.out.println("ready");
        while (clock.getCurrentThreadCpuTime() < end) {
            sink = dispatch(steps, sink); // main calls
            sink = proxy.applyAsLong(sink);
        }
    }
}
