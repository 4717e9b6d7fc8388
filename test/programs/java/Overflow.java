/** Hits the stack guard zone and implicit null checks over and over. Usage: Overflow SECONDS */
public class Overflow {
    static int down(int n) {
        return down(n + 1) + 1;
    }

    static int len(int[] a) {
        return a.length;
    }

    public static void main(String[] args) {
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        int caught = 0;
        while (System.nanoTime() < end) {
            try {
                down(0);
            } catch (StackOverflowError e) {
                caught++;
            }
            try {
                len(null);
            } catch (NullPointerException e) {
                caught++;
            }
        }
        System.out.println("survived " + caught);
    }
}
