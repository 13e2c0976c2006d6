package example;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Runs Ottla for a class of tests, and resets it before each. */
final class Ottla implements BeforeAllCallback, BeforeEachCallback, AfterAllCallback {
  private final HttpClient http = HttpClient.newHttpClient();
  private final List<String> flags;
  private Path dir;
  private Process process;
  private String bootstrapServers;
  private String url;

  /** Takes further flags for {@code ottla serve}. */
  Ottla(String... flags) {
    this.flags = List.of(flags);
  }

  String bootstrapServers() {
    return bootstrapServers;
  }

  String post(String path) throws IOException, InterruptedException {
    return post(path, "");
  }

  /** Calls the test controls and returns their JSON. A refusal fails the test. */
  String post(String path, String json) throws IOException, InterruptedException {
    HttpRequest request = HttpRequest.newBuilder(URI.create(url + path))
        .header("Content-Type", "application/json")
        .POST(HttpRequest.BodyPublishers.ofString(json))
        .build();
    HttpResponse<String> response = http.send(request, HttpResponse.BodyHandlers.ofString());
    assertEquals(200, response.statusCode(), path + ": " + response.body());
    return response.body();
  }

  @Override
  public void beforeAll(ExtensionContext context) throws IOException {
    dir = Files.createTempDirectory("ottla");
    List<String> command = new ArrayList<>(List.of(
        "ottla", "serve", "--test-controls", "--data-dir", dir.resolve("data").toString(),
        "--listen", "127.0.0.1:0", "--override", "ottla.http.listener=127.0.0.1:0"));
    command.addAll(flags);
    process = new ProcessBuilder(command).redirectError(dir.resolve("log").toFile()).start();
    bootstrapServers = printed("Ottla is ready: bootstrap.servers=");
    url = printed("Console: ");
  }

  private String printed(String start) throws IOException {
    BufferedReader output = process.inputReader();
    for (String line = output.readLine(); line != null; line = output.readLine()) {
      if (line.startsWith(start)) {
        return line.substring(start.length());
      }
    }
    throw new IOException("Ottla did not start:\n" + Files.readString(dir.resolve("log")));
  }

  @Override
  public void beforeEach(ExtensionContext context) throws IOException, InterruptedException {
    post("/api/reset");
  }

  @Override
  public void afterAll(ExtensionContext context) throws IOException, InterruptedException {
    if (process != null) {
      process.destroyForcibly().waitFor();
    }
    try (Stream<Path> files = Files.walk(dir)) {
      files.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
    }
  }
}
