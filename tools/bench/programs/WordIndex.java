import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A fixed job that allocates for every item: builds a tree of words, this many times. */
public class WordIndex {
    static Map<String, List<Integer>> index;

    public static void main(String[] arguments) {
        for (int round = Integer.parseInt(arguments[0]); round > 0; round--) {
            index = new TreeMap<>();
            for (int i = 0; i < 10_000; i++) {
                String word = Integer.toHexString(i * 0x9e3779b1) + "-" + round;
                index.computeIfAbsent(word, unused -> new ArrayList<>()).add(i);
            }
        }
    }
}
