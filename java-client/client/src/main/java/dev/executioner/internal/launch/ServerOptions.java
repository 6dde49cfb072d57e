package dev.executioner.internal.launch;

import com.google.protobuf.ByteString;
import dev.executioner.internal.launch.Source.Kind;
import dev.executioner.internal.proto.Service.AttachRequest;
import dev.executioner.internal.proto.Service.Folder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What a client wants of its server. The server itself checks the values. */
public final class ServerOptions {
  final Requirements requirements = new Requirements();
  final Map<String, String> environment = new LinkedHashMap<>();
  String python = variable("EXECUTIONER_PYTHON");
  String basePython = variable("EXECUTIONER_BASE_PYTHON");
  String wheels = variable("EXECUTIONER_WHEELS");
  private String cache = variable("EXECUTIONER_CACHE");
  private final List<String> flags = new ArrayList<>();
  private final List<Source> code = new ArrayList<>();
  private final Map<String, Class<?>> anchors;

  /** Anchors that are not among these, by name, are sought through the thread's class loader. */
  public ServerOptions(Map<String, Class<?>> anchors) {
    this.anchors = anchors;
  }

  public void add(String name, String value) {
    switch (name) {
      case "python" -> python = value;
      case "base-python" -> {
        basePython = value;
        python = null;
      }
      case "wheels" -> wheels = value;
      case "cache" -> cache = value;
      case "requirement" -> requirements.named.add(value);
      case "requirements-file" -> requirements.files.add(new Source(Kind.PATH, value, anchors));
      case "requirements-url" -> requirements.files.add(new Source(Kind.URL, value, anchors));
      case "requirements-resource" ->
          requirements.files.add(new Source(Kind.RESOURCE, value, anchors));
      case "import-path" -> code.add(new Source(Kind.PATH, value, anchors));
      case "import-url" -> code.add(new Source(Kind.URL, value, anchors));
      case "import-resources" -> code.add(new Source(Kind.RESOURCE, value, anchors));
      case "sandbox", "sandbox-network" -> {
        if (!value.equals("false")) {
          flags.add("--" + name);
        }
      }
      default -> flags.add("--" + name + "=" + value);
    }
    if (name.equals("environment") && value.contains("=")) {
      environment.put(
          value.substring(0, value.indexOf('=')), value.substring(value.indexOf('=') + 1));
    }
  }

  /** For a server that is not ours: it must have the requirements, and is sent the code. */
  public AttachRequest forAnother() {
    AttachRequest.Builder request =
        AttachRequest.newBuilder().addAllRequirements(requirements.toCheck());
    for (Source source : code) {
      Folder.Builder folder = request.addImportPathBuilder();
      Code.read(source)
          .files
          .forEach((name, content) -> folder.putFiles(name, ByteString.copyFrom(content)));
    }
    return request.build();
  }

  Cache cache() {
    return Cache.of(cache);
  }

  /** For our own server, which reads code where it is. */
  List<String> flags() {
    List<String> all = new ArrayList<>(flags);
    for (Source source : code) {
      all.add(
          "--import-path="
              + (source.kind() == Kind.PATH ? source.text() : Code.onDisk(source, cache())));
    }
    return all;
  }

  private static String variable(String name) {
    String value = System.getenv(name);
    return value == null || value.isEmpty() ? null : value;
  }
}
