package dev.executioner.internal.launch;

import com.google.protobuf.ByteString;
import dev.executioner.internal.Entries;
import dev.executioner.internal.Errors;
import dev.executioner.internal.launch.Source.Kind;
import dev.executioner.internal.proto.Service.AttachRequest;
import dev.executioner.internal.proto.Service.Folder;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/** What a client wants of its server. The server itself checks the values. */
public final class ServerOptions {
  final Requirements requirements = new Requirements();
  final Map<String, String> environment = new LinkedHashMap<>();
  String python = variable("EXECUTIONER_PYTHON");
  String basePython = variable("EXECUTIONER_BASE_PYTHON");
  String wheels = variable("EXECUTIONER_WHEELS");
  String condaMirror = variable("EXECUTIONER_CONDA_MIRROR");
  boolean isOffline = String.valueOf(variable("EXECUTIONER_OFFLINE")).matches("(?i)1|true|yes");
  boolean needsOwnPython;
  Network network = new Network(Map.of());

  /** Else it is for the tools of a build, whose Python is one that these files allow. */
  boolean isForWorkers = true;

  List<String> built = List.of();

  /** Each is null until it is set or sought. */
  String preferredVersion;

  Project project;
  private String version;
  private String projectName;
  private final List<String> conda = new ArrayList<>();
  private final ClassLoader loader =
      Objects.requireNonNullElse(
          Thread.currentThread().getContextClassLoader(), getClass().getClassLoader());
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
      case "conda-environment" -> python = Pythons.CONDA + value;
      case "python-version" -> {
        if (!value.matches("3\\.(1[1-9]|[2-9]\\d)(\\.\\d+)?")) {
          throw Errors.invalid(
              "the Python version is '"
                  + value
                  + "': expected 3.11 or newer, such as 3.13 or 3.13.2");
        }
        version = value;
      }
      case "conda" -> {
        if (value.isBlank() || value.strip().startsWith("-")) {
          throw Errors.invalid("'" + value + "' is not a conda package such as ffmpeg>=7");
        }
        conda.add(value);
      }
      case "conda-mirror" -> condaMirror = value;
      case "offline" -> isOffline = !value.equals("false");
      case "project" -> projectName = value;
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
      case "sandbox", "sandbox-network", "ignore-sigterm" -> {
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
    return toCheck().toBuilder().addAllImportPath(folders()).build();
  }

  /** The code as it is now. */
  public List<Folder> folders() {
    List<Folder> folders = new ArrayList<>();
    for (Source source : code()) {
      Folder.Builder folder = Folder.newBuilder();
      Code.read(source)
          .files
          .forEach(
              (name, content) -> folder.addFiles(Entries.of(name, ByteString.copyFrom(content))));
      folders.add(folder.build());
    }
    return folders;
  }

  /** Those of the code's folders that are not in a jar. */
  public List<Path> editableFolders() {
    List<Path> folders = new ArrayList<>();
    for (Source source : code()) {
      try {
        Stream.of(source.find())
            .filter(Location::isOnDisk)
            .forEach(each -> folders.add(each.path()));
      } catch (IOException e) {
        throw source.unreadable("the code in", e);
      }
    }
    return folders;
  }

  /**
   * A client that says what it needs is not the project's, which a library may share a JVM with.
   */
  synchronized Project project() {
    if (project == null) {
      boolean hasOwnNeeds =
          !requirements.named.isEmpty()
              || !requirements.files.isEmpty()
              || !conda.isEmpty()
              || version != null;
      if (hasOwnNeeds && projectName != null) {
        throw Errors.invalid(
            "the project "
                + projectName
                + " has a lock; put other requirements and the version of Python in its build");
      }
      project = hasOwnNeeds ? Project.NONE : Project.find(loader, projectName);
    }
    return project;
  }

  /** Of Python. Null if it is left open, or to a pyproject.toml. */
  String version() {
    List<String> locked = project().locked("python");
    return locked.isEmpty() ? version : locked.get(0);
  }

  List<String> condaRequirements() {
    return conda.isEmpty() ? project().locked("conda") : conda;
  }

  /** For an environment that we do not make. */
  AttachRequest toCheck() {
    return AttachRequest.newBuilder()
        .addAllRequirements(requirements.toCheck())
        .addAllRequirements(project().requirements())
        .addAllPyprojects(requirements.pyprojects())
        .build();
  }

  private List<Source> code() {
    return Stream.concat(code.stream(), project().code(true).stream()).toList();
  }

  Cache cache() {
    return Cache.of(cache);
  }

  /** For our own server, which reads code where it is. */
  List<String> flags() {
    List<String> all = new ArrayList<>(flags);
    for (Source source : code()) {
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
