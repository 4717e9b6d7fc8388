import java.io.*;
import java.util.function.LongSupplier;

/** Runs a class in a throw-away loader, then lets it be unloaded. Usage: Unload SECONDS */
public class Unload {
    public static class Victim implements LongSupplier {
        public long getAsLong() {
            long v = 1;
            for (int i = 0; i < 20_000_000; i++)
                v = v * 31 + (v >>> 7);
            return v;
        }
    }

    static volatile long sink;

    public static void main(String[] args) throws Exception {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        try (InputStream in = Unload.class.getResourceAsStream("Unload$Victim.class")) {
            for (int b; (b = in.read()) >= 0;)
                out.write(b);
        }
        byte[] code = out.toByteArray();
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        while (System.nanoTime() < end) {
            sink += once(code);
            System.gc();
        }
    }

    static long once(byte[] code) throws Exception {
        Class<?> c = new ClassLoader(null) {
            Class<?> def() {
                return defineClass("Unload$Victim", code, 0, code.length);
            }
        }.def();
        return ((LongSupplier) c.getConstructor().newInstance()).getAsLong();
    }
}
