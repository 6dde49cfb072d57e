package dev.executioner.internal.system;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;

/** All that differs between operating systems. Nothing outside this package asks which it is. */
public abstract class Platform {
  private static final class Choice {
    static final String NAME = System.getProperty("os.name");
    static final Platform MADE =
        NAME.startsWith("Windows")
            ? new Windows()
            : NAME.equals("Linux") ? new Linux() : new MacOs();
  }

  /** A server's port on loopback, and the token for it, which may be empty. */
  public record Address(int port, String secret) {}

  public static Platform current() {
    return Choice.MADE;
  }

  /** What follows {@code unix://}, as a path. Null if it is not an absolute one. */
  public String socketPath(String text) {
    return text.startsWith("/") ? text : null;
  }

  /** Null if the path is that of a real Unix socket. */
  public Address addressAt(String path) throws IOException {
    return null;
  }

  /** Why this JVM cannot receive descriptors, or null if it can. That takes a while to learn. */
  public String whyNoDescriptors() {
    return "the server passes it as descriptors, which only a JVM on Linux can receive";
  }

  /** Whether Python can keep the order of its reads and writes in a ring on this processor. */
  public final boolean ordersRings() {
    return List.of("amd64", "x86_64", "aarch64").contains(System.getProperty("os.arch"));
  }

  /** Sees to it that no worker can shrink the file, which would crash this JVM. */
  abstract void protect(Path segment) throws IOException;

  /** With the processor, as conda names them. */
  public abstract String name();

  /** What wheels expect of the system, and a bare one may lack. */
  public List<String> condaLibraries() {
    return List.of();
  }

  public Path home() {
    return Path.of(System.getProperty("user.home"));
  }

  public abstract Path cacheFolder();

  /** One that only this user can have written. */
  public abstract Path temporaryCache() throws IOException;

  static String processor(String ofArm) {
    String name = System.getProperty("os.arch");
    return List.of("amd64", "x86_64").contains(name) ? "64" : name.equals("aarch64") ? ofArm : name;
  }

  /** Makes it, unless it is there, for this user alone. */
  public abstract void createPrivate(Path folder) throws IOException;

  public abstract Path pythonIn(Path environment);

  /** The names to look for on the PATH, the likeliest first. {@code version} may be null. */
  public abstract List<String> pythonCommands(String version);

  public boolean mayBeProgram(Path file) {
    return Files.isRegularFile(file) && Files.isExecutable(file);
  }

  /** Those that micromamba needs to start. */
  public Map<String, String> variablesForInstaller() {
    return Map.of();
  }

  /** Others see all of the folder at its new place, or none. */
  public void rename(Path folder, Path target) throws IOException {
    Files.move(folder, target, StandardCopyOption.ATOMIC_MOVE);
  }

  /** The name of a command's file. */
  public String fileOf(String command) {
    return command;
  }

  /** Takes out of a new process's variables what the {@code java} launcher has put in. */
  public void dropOwn(Map<String, String> variables) {}

  /** Adds to them what gives Python this JVM's time zone, where there is a way. */
  public void passZone(Map<String, String> variables) {}
}
