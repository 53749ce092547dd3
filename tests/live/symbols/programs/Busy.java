// Computes in many small methods for a number of rounds. Each is called by the one before it in
// the alphabet, so a callchain that skips or invents a frame is out of order.
public class Busy {
    interface Step {
        int e(int i);
    }

    static class Add implements Step {
        public int e(int i) { return f(i) + 1; }
    }

    static class Shift implements Step {
        public int e(int i) { return f(i) << 1; }
    }

    static class Flip implements Step {
        public int e(int i) { return ~f(i); }
    }

    static final Step[] steps = { new Add(), new Shift(), new Flip() };
    static final int[] from = new int[64], to = new int[64];
    static volatile int sink;

    static int f(int i) {
        System.arraycopy(from, 0, to, 0, i & 63);
        return (i & 15) == 0 ? (int) System.nanoTime() + new int[i & 255].length : i * 31;
    }

    static int d(int i) { return steps[i % 3].e(i) + 1; }

    static int c(int i) { return d(i) ^ d(i + 1); }

    static int b(int i) { return c(i) - 1; }

    static void a() {
        for (int i = 0; i < 100_000; i++)
            sink = b(i);
    }

    public static void main(String[] arguments) throws java.io.IOException {
        while (System.in.available() == 0)
            a();
        System.out.println("done");
        while (System.in.read() >= 0) {
        }
    }
}
