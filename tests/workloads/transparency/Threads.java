import java.io.File;
import java.util.stream.IntStream;

/** Threads that fail calls, and null pointers, which the JVM handles as page faults. */
public class Threads {
    static int lengthOfName(int i) {
        String name = i % 10 == 0 ? null : "absent";
        try {
            return name.length() + (new File(name).exists() ? 1 : 0);
        } catch (NullPointerException e) {
            return 0;
        }
    }

    public static void main(String[] args) {
        System.out.println(IntStream.range(0, 500).parallel().map(Threads::lengthOfName).sum());
    }
}
