// Waits for a line, fails to find a file COUNT times from 30 frames down, and waits for another.
public class Flood {
    static final java.io.File absent = new java.io.File("/absent/flood");

    static boolean descend(int depth) {
        return depth == 0 ? absent.exists() : descend(depth - 1);
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println("ready");
        System.in.read();
        for (int i = Integer.parseInt(arguments[0]); i > 0; i--) {
            descend(30);
            // At a pace that loses no event, even on one CPU.
            if (i % 100 == 0)
                Thread.sleep(1);
        }
        System.out.println("done");
        System.in.read();
    }
}
