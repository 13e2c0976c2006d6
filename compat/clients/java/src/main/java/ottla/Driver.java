package ottla;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.List;
import java.util.Map;

/** Reads the checks' requests and writes the events that answer them. */
public final class Driver {
  private static final Gson JSON = new Gson();
  private static final PrintStream OUT = new PrintStream(System.out, true, UTF_8);

  record Request(
      String verb, String bootstrap, Login login, String topic, String group,
      String protocol, String pattern, String instance, String stay, String hold,
      List<List<Message>> batches, String codec, boolean idempotent, String brake,
      String transactionalId, List<Transaction> transactions, boolean committed,
      long time, String until,
      int partitions, short replicas, Map<String, String> configs) {}

  record Login(
      String protocol, String mechanism, String user, String secret,
      String trustStore, String keyStore, String storePassword) {}

  record Transaction(List<Message> records, long offset, String hold, boolean commit) {}

  record Message(
      int partition, long offset, long timestamp, String key, String value, List<Header> headers) {
    Message {
      headers = headers == null ? List.of() : headers;
    }
  }

  record Delivery(long offset, int count, String value) {}

  record Header(String key, String value) {}

  private Driver() {}

  /** Answers requests until the input ends, and exits at the first error. */
  public static void main(String[] args) {
    try (var input = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        Verbs.carryOut(JSON.fromJson(line, Request.class));
        emit("done", true);
      }
    } catch (Exception e) {
      e.printStackTrace();
      System.exit(1);
    }
  }

  static void emit(String kind, Object value) {
    OUT.println(JSON.toJson(Map.of(kind, value)));
  }
}
