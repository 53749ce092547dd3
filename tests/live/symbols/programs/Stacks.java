// Fails to open /absent/CASE/N from many kinds of stack, and prints Java's own view of each as
// "PATH<tab>CLASS.METHOD FILE LINE<tab>...". The cases are its arguments. After each it prints
// "done" and waits for a line.
import java.io.*;
import java.lang.invoke.*;
import java.net.*;
import java.util.*;

public class Stacks {
    static final PrintStream out = new PrintStream(new FileOutputStream(FileDescriptor.out), true,
                                                   java.nio.charset.StandardCharsets.UTF_8);
    static String label;
    static int serial;
    static volatile int sink;

    static void print(String path, StackTraceElement[] frames) {
        StringBuilder line = new StringBuilder(path);
        for (StackTraceElement frame : frames)
            line.append('\t').append(frame.getClassName()).append('.').append(frame.getMethodName())
                .append(' ').append(frame.getFileName()).append(' ').append(frame.getLineNumber());
        out.println(line);
    }

    // The exception has the frames within the library, and the thread those from here on.
    static void fail() {
        String path = "/absent/".concat(label).concat("/").concat(Integer.toString(serial++));
        StackTraceElement[] own = null;
        try {
            own = Thread.currentThread().getStackTrace(); new FileInputStream(path).close();
        } catch (IOException error) {
            StackTraceElement[] all = error.getStackTrace();
            System.arraycopy(own, 1, all, all.length - own.length + 1, own.length - 1);
            print(path, all);
        }
    }

    // Fails now and then, so that the compilers take the call for a live one.
    static int inner(int i) {
        if (i % 1000 == 999)
            fail();
        return i + 1;
    }

    static int middle(int i) {
        sink = i;
        // Some lines
        // further
        // down
        // than
        // three bits
        // can
        // tell
        // apart.
        return inner(i) * 2;
    }

    static synchronized int outer(int i, long a, long b, long c, long d, long e, long f, double g) {
        return middle(i) + (int) (a + f);
    }

    static void hot() {
        for (int i = 0; i < 150_000; i++)
            sink = outer(i, 1, 2, 3, 4, 5, 6, 7);
    }

    static void recurse(int depth) {
        if (depth == 0)
            fail();
        else
            recurse(depth - 1);
    }

    static void größe𝒳() {
        fail();
    }

    static class Initialized {
        static {
            fail();
        }
    }

    // Loading its subclass undoes the compiled code that has called it.
    static class Base {
        int step(int i) throws Exception {
            if (i % 1000 == 999)
                undo(i);
            return i;
        }
    }

    static class Derived extends Base {
        int step(int i) {
            return 0;
        }
    }

    static String subclass = "java.lang.Object";

    static void undo(int i) throws Exception {
        Class.forName(subclass);
        fail();
    }

    static int through(Base base, int i) throws Exception {
        return base.step(i) + 1;
    }

    static void deoptimized() throws Exception {
        for (int i = 0; i < 30_000; i++)
            through(new Base(), i);
        subclass = "Stacks$Derived";
        through(new Base(), 999);
    }

    // Each class is unloaded before the next takes its place.
    static void unloaded() throws Exception {
        for (int i = 0; i < 6; i++) {
            runPlugin(i % 2 == 0 ? "Even" : "Odds");
            System.gc();
            Thread.sleep(20);
        }
    }

    static void runPlugin(String name) throws Exception {
        URL[] path = { new File(System.getProperty("plugins")).toURI().toURL() };
        try (URLClassLoader loader = new URLClassLoader(path)) {
            for (int round = 0; round < 2; round++) {
                ((Runnable) loader.loadClass(name).getConstructor().newInstance()).run();
                pause();
            }
        }
    }

    public static void fromPlugin() {
        fail();
    }

    static void inThread(Thread thread) throws Exception {
        thread.start();
        thread.join();
    }

    static void virtual() throws Exception {
        Runnable task = () -> {
            recurse(1);
            Thread.yield();
            recurse(2);
        };
        ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task))
            .join();
    }

    static void pause() throws IOException {
        out.println("done");
        System.in.read();
    }

    static void run(String name) throws Throwable {
        switch (name) {
        case "cold": middle(999); break;
        case "hot": hot(); break;
        case "recursion": recurse(200); break;
        case "unicode": größe𝒳(); break;
        case "lambda": List.of(1).forEach(item -> fail()); break;
        case "reflection": Stacks.class.getDeclaredMethod("fail").invoke(null); break;
        case "handle":
            MethodHandles.lookup().findStatic(Stacks.class, "fail", MethodType.methodType(void.class))
                .invokeExact();
            break;
        case "initializer": new Initialized(); break;
        case "thread": inThread(new Thread(Stacks::fail)); break;
        case "deoptimized": deoptimized(); break;
        case "unloaded": unloaded(); break;
        case "virtual": virtual(); break;
        case "die": new FileInputStream("/absent/die"); break;
        case "idle": break;
        default: throw new IllegalArgumentException(name);
        }
    }

    public static void main(String[] cases) throws Throwable {
        for (String name : cases) {
            label = name;
            run(name);
            pause();
        }
    }
}
