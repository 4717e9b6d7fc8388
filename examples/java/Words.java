import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/** Counts words in two ways. The profile shows what the regular expression costs. */
public class Words {
    static String makeText(Random random) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < 100_000; i++)
            text.append(Integer.toString(random.nextInt(5000), 36)).append(' ');
        return text.toString();
    }

    static int countWithRegex(String text) {
        Map<String, Integer> counts = new HashMap<>();
        for (String word : text.split("\\s+"))
            counts.merge(word.replaceAll("\\W", ""), 1, Integer::sum);
        return counts.size();
    }

    static int countWithIndexOf(String text) {
        Map<String, Integer> counts = new HashMap<>();
        for (int start = 0, end; (end = text.indexOf(' ', start)) >= 0; start = end + 1)
            counts.merge(text.substring(start, end), 1, Integer::sum);
        return counts.size();
    }

    public static void main(String[] args) {
        String text = makeText(new Random(1));
        int total = 0;
        for (int i = 0; i < 20; i++)
            total += countWithRegex(text) + countWithIndexOf(text);
        System.out.println(total / 40 + " different words");
    }
}
