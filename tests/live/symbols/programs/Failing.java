// Fails to open /absent/java from a method that has been compiled by then.
public class Failing {
    static boolean probe(String path) {
        return new java.io.File(path).exists();
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 1000; i++)
            probe("/");
        probe("/absent/java");
    }
}
