package dev.executioner.bench.contenders;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;

/** A sidecar on loopback, {@code http_server.py}, called by the JDK's client with raw bodies. */
final class FastApi implements Contender {
  private final Process server = Python.start("python/http_server.py");
  private final URI base = URI.create("http://127.0.0.1:" + Python.greeting(server));
  private final HttpClient client =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .proxy(HttpClient.Builder.NO_PROXY)
          .build();

  FastApi() throws IOException {}

  @Override
  public long add(int a, int b) throws Exception {
    return Long.parseLong(text(post("/add", new byte[] {(byte) a, (byte) b}, 200)));
  }

  @Override
  public String shout(String text) throws Exception {
    return text(post("/shout", text.getBytes(StandardCharsets.UTF_8), 200));
  }

  @Override
  public float[] twice(float[] x) throws Exception {
    return Floats.fromBytes(post("/twice", Floats.toBytes(x), 200));
  }

  @Override
  public long length(byte[] data) throws Exception {
    return Long.parseLong(text(post("/length", data, 200)));
  }

  @Override
  public long warn() throws Exception {
    return Long.parseLong(text(post("/warn", new byte[0], 200)));
  }

  @Override
  public String refuse() throws Exception {
    return text(post("/refuse", new byte[0], 422));
  }

  @Override
  public void close() throws IOException {
    server.getOutputStream().close();
    server.onExit().join();
  }

  private byte[] post(String path, byte[] body, int status) throws Exception {
    HttpRequest request =
        HttpRequest.newBuilder(base.resolve(path))
            .POST(HttpRequest.BodyPublishers.ofByteArray(body))
            .build();
    HttpResponse<byte[]> response = client.send(request, HttpResponse.BodyHandlers.ofByteArray());
    if (response.statusCode() != status) {
      throw new IOException(path + " answered with the status " + response.statusCode());
    }
    return response.body();
  }

  private static String text(byte[] body) {
    return new String(body, StandardCharsets.UTF_8);
  }
}
