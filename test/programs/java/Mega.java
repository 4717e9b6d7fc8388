import java.util.*;
import java.util.stream.*;

/** Megamorphic calls, arraycopy, streams, lambdas and string work. Usage: Mega SECONDS */
public class Mega {
    interface Op {
        int apply(int x);
    }

    static final class A implements Op {
        public int apply(int x) {
            return x + 1;
        }
    }

    static final class B implements Op {
        public int apply(int x) {
            return x * 3;
        }
    }

    static final class C implements Op {
        public int apply(int x) {
            return x ^ 0x55;
        }
    }

    static final class D implements Op {
        public int apply(int x) {
            return x >>> 1;
        }
    }

    static volatile long sink;

    static long dispatch(Op[] ops) {
        int v = 1;
        for (int i = 0; i < 4000; i++)
            v = ops[i % ops.length].apply(v);
        return v;
    }

    static long copy(byte[] a, byte[] b, int round) {
        for (int i = 0; i < 40; i++)
            System.arraycopy(a, i, b, round & 63, a.length - 128);
        return b[100];
    }

    static long streams(List<Integer> in) {
        return in.stream()
            .filter(x -> x % 3 != 0)
            .map(x -> "k" + (x & 63))
            .collect(Collectors.groupingBy(s -> s, Collectors.counting()))
            .size();
    }

    public static void main(String[] args) {
        Op[] ops = {new A(), new B(), new C(), new D(), x -> x - 7};
        byte[] a = new byte[16384], b = new byte[16384];
        List<Integer> in = IntStream.range(0, 500).boxed().collect(Collectors.toList());
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        for (int r = 0; System.nanoTime() < end; r++)
            sink += dispatch(ops) + copy(a, b, r) + streams(in);
    }
}
