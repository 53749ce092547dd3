// Fails to open /absent/java from a method that has been compiled by then.
public class Failing {
    static boolean probe(String path) {
        return new java.io.File(path).list() != null;
    }

    public static void main(String[] arguments) throws java.io.IOException {
        for (int i = 0; i < 1000; i++)
            probe("/dev/null");
        System.out.println("ready");
        System.in.read();
        probe("/absent/java");
    }
}
