import java.nio.channels.Selector;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.zip.Deflater;

/** A selector's loop with planted stalls, beside a pool thread that selects only now and then. */
public class Selects {
    static void plantedLoop() {
        long end = System.nanoTime() + 300_000_000;
        while (System.nanoTime() < end) {}
    }

    static void plantedBlock() throws Exception {
        Thread.sleep(300);
    }

    static void plantedNative() {
        byte[] bytes = new byte[1 << 20];
        for (long end = System.nanoTime() + 300_000_000; System.nanoTime() < end; ) {
            Deflater deflater = new Deflater();
            deflater.setInput(bytes);
            deflater.finish();
            deflater.deflate(new byte[1 << 16]);
            deflater.end();
        }
    }

    static void plantedNested() throws Exception {
        try (Selector inner = Selector.open()) {
            select(inner, 10, 30);
        }
    }

    static Object select(Selector selector, int times, int ms) throws Exception {
        for (int i = 0; i < times; i++) selector.select(ms);
        return null;
    }

    public static void main(String[] arguments) throws Exception {
        Selector loop = Selector.open(), rare = Selector.open();
        ExecutorService pool = Executors.newSingleThreadExecutor();
        pool.submit(() -> select(rare, 5, 1)).get();
        select(loop, 5, 1);
        plantedLoop();
        select(loop, 1, 1);
        plantedBlock();
        select(loop, 1, 1);
        plantedNative();
        select(loop, 1, 1);
        plantedNested();
        select(loop, 1, 1);
        loop.close();
        pool.submit(() -> select(rare, 5, 1)).get();
        Thread.sleep(250);
        pool.shutdown();
    }
}
