import java.util.HashMap;
import java.util.Map;

/** A benchmark for wick compare. The argument is checksum's work, in percent. */
public class Regress {
    static long checksum(long x, int steps) {
        for (int i = 0; i < steps; i++) {
            x ^= x >>> 31;
            x *= 0x9e3779b97f4a7c15L;
        }
        return x;
    }

    static int tally(int round) {
        Map<Integer, Integer> counts = new HashMap<>();
        for (int i = 0; i < 8000; i++) {
            counts.merge(i * round % 977, 1, (a, b) -> a + b);
        }
        return counts.size();
    }

    static int format(int round) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < 8000; i++) {
            text.append(i * round);
        }
        return text.toString().hashCode();
    }

    public static void main(String[] arguments) {
        int percent = Integer.parseInt(arguments[0]);
        long sum = 0;
        for (int round = 1; round <= 1000; round++) {
            sum += checksum(round, 1500 * percent) + tally(round) + format(round);
        }
        System.out.println(sum);
    }
}
