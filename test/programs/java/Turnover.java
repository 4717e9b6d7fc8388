/** One line makes 48 MB that survive, and then 1 GB of garbage. Another keeps large arrays. */
public class Turnover {
    static final Object[] KEPT = new Object[400_000];

    static void put(int count, int slots) {
        for (int i = 0; i < count; i++) KEPT[i % slots] = new byte[104];
    }

    static void large() {
        for (int i = 0; i < 4; i++) KEPT[i] = new byte[2_000_000];
        System.gc();
    }

    public static void main(String[] arguments) {
        for (int round = 0; round < 2; round++) {
            put(round == 0 ? KEPT.length : 8_000_000, round == 0 ? KEPT.length : 10);
            System.gc();
            if (round == 0) large();
        }
    }
}
