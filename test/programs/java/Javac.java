import java.io.IOException;
import java.nio.file.*;
import java.util.*;
import javax.tools.ToolProvider;

/**
 * Generates 60 source files, then compiles them in-process in a loop. Usage: Javac SECONDS
 * SCRATCH_DIR
 */
public class Javac {
    public static void main(String[] args) throws IOException {
        Path dir = Files.createDirectories(Paths.get(args[1]));
        List<String> argv = new ArrayList<>(Arrays.asList("-proc:none", "-d", dir.toString()));
        for (int c = 0; c < 60; c++) {
            StringBuilder s = new StringBuilder(
                "import java.util.*; import java.util.stream.*;\npublic class G" + c + " {\n");
            for (int m = 0; m < 8; m++) {
                s.append("  static <T extends Comparable<T>> Map<String,List<T>> m" + m +
                         "(List<T> in) {\n")
                    .append(
                        "    int n = 0; for (T t : in) { switch (t.hashCode() & 3) { case 0: n++; break; default: n--; } }\n")
                    .append("    final int k = n; if (k > 99) return G" + (c + 1) % 60 + ".m" + m +
                            "(in);\n")
                    .append(
                        "    return in.stream().sorted().collect(Collectors.groupingBy(t -> t + \"_\" + k));\n  }\n");
            }
            Path f = dir.resolve("G" + c + ".java");
            Files.write(f, s.append("}\n").toString().getBytes());
            argv.add(f.toString());
        }
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        while (System.nanoTime() < end)
            if (ToolProvider.getSystemJavaCompiler().run(null, null, null,
                                                         argv.toArray(new String[0])) != 0)
                System.exit(1);
    }
}
