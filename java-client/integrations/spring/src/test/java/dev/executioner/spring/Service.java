package dev.executioner.spring;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.springframework.boot.SpringBootVersion;

/** {@link Shop} in a JVM of its own. */
final class Service implements AutoCloseable {
  final Process process;
  private final Path folder;
  private final String address;

  Service(Path folder, String classpath, Map<String, String> variables, String... options)
      throws Exception {
    this.folder = folder;
    ProcessBuilder builder = java(classpath, options);
    builder.command().addAll(List.of(Shop.class.getName(), "--folder=" + folder));
    builder.environment().putAll(variables);
    process = builder.redirectOutput(folder.resolve("log").toFile()).start();
    await(() -> log().matches("(?s).*\nport=\\d+\\R.*") || !process.isAlive());
    assertThat(log()).contains("\nport=", "(v" + SpringBootVersion.getVersion() + ")");
    address = "http://127.0.0.1:" + log().replaceFirst("(?s).*\nport=(\\d+).*", "$1");
  }

  static ProcessBuilder java(String classpath, String... arguments) {
    String java = ProcessHandle.current().info().command().orElseThrow();
    ProcessBuilder builder = new ProcessBuilder(java, "-XX:TieredStopAtLevel=1", "-cp", classpath);
    builder.command().addAll(List.of(arguments));
    return builder.redirectErrorStream(true);
  }

  static void await(Callable<Boolean> condition) throws Exception {
    while (!condition.call()) {
      Thread.sleep(20);
    }
  }

  String log() throws IOException {
    return Files.readString(folder.resolve("log"));
  }

  CompletableFuture<String> get(String path) {
    return HttpClient.newHttpClient()
        .sendAsync(
            HttpRequest.newBuilder(URI.create(address + path)).build(), BodyHandlers.ofString())
        .thenApply(answer -> answer.statusCode() + " " + answer.body());
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
