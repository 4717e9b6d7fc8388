import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;

/** Drops one huge array and keeps another. Prints the bytes in use after two young collections. */
public class Humongous {
    static volatile Object dropped, kept, small;

    static long collections() {
        long count = 0;
        for (GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans())
            count += bean.getCollectionCount();
        return count;
    }

    static void drop() {
        dropped = new byte[40_000_000];
    }

    static void keep() {
        kept = new byte[20_000_000];
    }

    /** Leaves G1 no choice but to move what is kept, if it can. */
    static void exhaust() {
        try {
            dropped = new byte[250_000_000];
        } catch (OutOfMemoryError expected) {
            dropped = null;
        }
    }

    public static void main(String[] arguments) {
        drop();
        keep();
        dropped = null;
        for (long end = collections() + 2; collections() < end; ) small = new byte[10_000];
        System.out.println("used " + (Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory()));
        if (arguments.length > 0) exhaust();
    }
}
