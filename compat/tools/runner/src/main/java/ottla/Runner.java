package ottla;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.utils.internals.Exit;

/** Runs the main methods of Kafka's tools one after another, which saves a JVM's start for each. */
public final class Runner {
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final ByteArrayOutputStream err = new ByteArrayOutputStream();
  private final List<Runnable> shutdownHooks = new ArrayList<>();
  private Outcome outcome;

  record Command(String main, String[] args, String input) {}

  record Outcome(String stdout, String stderr, int status) {}

  private Runner() {}

  /** Answers each line of the input, a command, with a line that holds its outcome. */
  public static void main(String[] args) throws IOException, ReflectiveOperationException {
    var json = new Gson();
    var answers = new PrintStream(System.out, true, UTF_8);
    try (var input = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        answers.println(json.toJson(new Runner().run(json.fromJson(line, Command.class))));
      }
    }
  }

  private Outcome run(Command command) throws ReflectiveOperationException {
    final Method main = Class.forName(command.main()).getMethod("main", String[].class);
    final PrintStream ownErr = System.err;
    System.setIn(new ByteArrayInputStream(command.input().getBytes(UTF_8)));
    System.setOut(new PrintStream(out, true, UTF_8));
    System.setErr(new PrintStream(err, true, UTF_8));
    Exit.setShutdownHookAdder((name, hook) -> shutdownHooks.add(hook));
    Exit.setExitProcedure((status, message) -> {
      end(status);
      throw new Error("the tool has exited");
    });
    try {
      main.invoke(null, (Object) command.args());
      end(0);
    } catch (InvocationTargetException e) {
      e.getCause().printStackTrace();
      end(1);
    } finally {
      System.setErr(ownErr);
    }
    return outcome;
  }

  /** Only the first end counts: a process would have printed nothing after it. */
  private void end(int status) {
    if (outcome == null) {
      shutdownHooks.forEach(Runnable::run);
      outcome = new Outcome(out.toString(UTF_8), err.toString(UTF_8), status);
    }
  }
}
