package dev.executioner.internal.system;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** What Linux and macOS share. */
abstract class Posix extends Platform {
  /** Without its name nothing can open it, and a worker keeps no descriptor of what it maps. */
  @Override
  void protect(Path segment) throws IOException {
    Files.delete(segment);
  }

  @Override
  public Path home() {
    String named = System.getenv().getOrDefault("HOME", "");
    return named.isEmpty() ? super.home() : Path.of(named);
  }

  @Override
  public Path cacheFolder() {
    String named = System.getenv().getOrDefault("XDG_CACHE_HOME", "");
    return named.isEmpty() ? home().resolve(".cache") : Path.of(named).toAbsolutePath();
  }

  @Override
  public Path temporaryCache() throws IOException {
    Path own = Files.createTempFile("executioner", null);
    Object user = Files.getAttribute(own, "unix:uid");
    Files.delete(own);
    Path folder = own.resolveSibling("executioner-cache-" + user).toAbsolutePath();
    createPrivate(folder);
    Map<String, Object> found =
        Files.readAttributes(folder, "unix:uid,mode", LinkOption.NOFOLLOW_LINKS);
    if (!found.get("uid").equals(user) || ((int) found.get("mode") & 0077) != 0) {
      throw new IOException(folder + " is open to another user");
    }
    return folder;
  }

  @Override
  public void createPrivate(Path folder) throws IOException {
    Files.createDirectories(
        folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
  }

  @Override
  public Path pythonIn(Path environment) {
    return environment.resolve("bin/python");
  }

  /** {@code python3} may be too old, as that of macOS is. */
  @Override
  public List<String> pythonCommands(String version) {
    List<String> all = new ArrayList<>(List.of("python3"));
    for (int minor = 11; minor <= 15; minor++) {
      boolean isWanted = version != null && version.startsWith("3." + minor);
      all.add(isWanted ? 0 : all.size(), "python3." + minor);
    }
    return all;
  }

  @Override
  public void passZone(Map<String, String> variables) {
    Zones.pass(variables);
  }
}
