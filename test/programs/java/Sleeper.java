/** Sleeps in one method and waits in another, for as long each. Usage: Sleeper SECONDS */
public class Sleeper {
    static void nap(long millis) throws InterruptedException {
        Thread.sleep(millis);
    }

    static synchronized void await(long millis) throws InterruptedException {
        Sleeper.class.wait(millis);
    }

    public static void main(String[] args) throws InterruptedException {
        long millis = (long) (Double.parseDouble(args[0]) * 500);
        System.out.println("ready");
        nap(millis);
        await(millis);
    }
}
