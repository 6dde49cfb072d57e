package dev.executioner.internal.system;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Python's gRPC has no Unix sockets here, so such a path names a file with a port and a secret. */
final class Windows extends Platform {
  private static final Duration FIRST_PAUSE = Duration.ofMillis(50);
  private static final Duration LONGEST_PAUSE = Duration.ofSeconds(15);
  private static final Pattern ON_A_DRIVE = Pattern.compile("/?([A-Za-z]:[/\\\\].*)");
  private static final Pattern ADDRESS =
      Pattern.compile("127\\.0\\.0\\.1:(\\d{1,5}) ([0-9a-f]*)\n");

  @Override
  public String socketPath(String text) {
    Matcher found = ON_A_DRIVE.matcher(text);
    return found.matches() ? found.group(1) : text.startsWith("//") ? null : super.socketPath(text);
  }

  @Override
  public Address addressAt(String path) throws IOException {
    if (path.startsWith("/")) {
      return null;
    }
    try (InputStream file = Files.newInputStream(Path.of(path))) {
      Matcher found = ADDRESS.matcher(new String(file.readNBytes(256), ISO_8859_1));
      if (!found.matches()) {
        throw new IOException("that file is not the address of a server");
      }
      return new Address(Integer.parseInt(found.group(1)), found.group(2));
    } catch (InvalidPathException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  /** Windows refuses to shrink a file while it is mapped: ERROR_USER_MAPPED_FILE. */
  @Override
  void protect(Path segment) {}

  @Override
  public Path cacheFolder() {
    String named = System.getenv("LOCALAPPDATA");
    return named == null || named.isEmpty()
        ? Path.of(System.getProperty("user.home"), "AppData", "Local")
        : Path.of(named);
  }

  @Override
  public String name() {
    return "win-".concat(processor("arm64"));
  }

  /** Each user has a temporary folder of their own. */
  @Override
  public Path temporaryCache() {
    return Path.of(System.getProperty("java.io.tmpdir"), "executioner-cache").toAbsolutePath();
  }

  /** It takes its rights from the folder above, and a user's own folders are private. */
  @Override
  public void createPrivate(Path folder) throws IOException {
    Files.createDirectories(folder);
  }

  /** A conda environment has it at its top. */
  @Override
  public Path pythonIn(Path environment) {
    Path top = environment.resolve("python.exe");
    return Files.exists(top) ? top : environment.resolve("Scripts/python.exe");
  }

  @Override
  public List<String> pythonCommands(String version) {
    return List.of("python", "python3", "py");
  }

  /**
   * The Store and python.org's install manager put an execution alias on the PATH. That is a kind
   * of link which can be run, but which Java cannot follow.
   */
  @Override
  public boolean mayBeProgram(Path file) {
    return Files.exists(file, LinkOption.NOFOLLOW_LINKS) && !Files.isDirectory(file);
  }

  /**
   * It needs the Visual C++ runtime, which a new Windows lacks and a JRE brings. The system's own
   * comes first, since it may be newer.
   */
  @Override
  public Map<String, String> variablesForInstaller() {
    Path ofJre = Path.of(System.getProperty("java.home"), "bin");
    return Map.of("PATH", Objects.toString(System.getenv("PATH"), "") + ";" + ofJre);
  }

  /** A virus scanner opens each new file, and until it is done their folder cannot be renamed. */
  @Override
  public void rename(Path folder, Path target) throws IOException {
    for (long pause = FIRST_PAUSE.toNanos(); ; pause *= 2) {
      try {
        super.rename(folder, target);
        return;
      } catch (FileSystemException e) {
        if (pause > LONGEST_PAUSE.toNanos() || Files.exists(target) || !Files.exists(folder)) {
          throw e;
        }
        LockSupport.parkNanos(pause);
      }
    }
  }

  @Override
  public String fileOf(String command) {
    return command.toLowerCase(Locale.ROOT).endsWith(".exe") ? command : command.concat(".exe");
  }
}
