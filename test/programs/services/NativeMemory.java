import java.nio.file.Paths;
import jdk.jfr.Event;
import jdk.jfr.Name;
import jdk.jfr.Recording;

/** Writes a recording that has only the event of async-profiler's --nativemem. */
public class NativeMemory {
    @Name("profiler.Malloc")
    static class Malloc extends Event {
        long address;
        long size;
    }

    static void allocate(long size) {
        Malloc event = new Malloc();
        event.size = size;
        event.commit();
    }

    public static void main(String[] arguments) throws Exception {
        try (Recording recording = new Recording()) {
            recording.start();
            allocate(1000);
            allocate(2000);
            recording.dump(Paths.get(arguments[0]));
        }
    }
}
