/** One line makes 50 MB that survive, and then 1 GB of garbage. */
public class Turnover {
    static final Object[] KEPT = new Object[50_000];

    static void put(int count, int slots) {
        for (int i = 0; i < count; i++) KEPT[i % slots] = new byte[1000];
    }

    public static void main(String[] arguments) {
        for (int round = 0; round < 2; round++) {
            put(round == 0 ? KEPT.length : 1_000_000, round == 0 ? KEPT.length : 10);
            System.gc();
        }
    }
}
