package dev.executioner.internal.launch;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;

/** The folder in which environments, the server and unpacked code are kept between runs. */
record Cache(Path root) {
  /** {@code named} may be null. */
  static Cache of(String named) {
    String user = System.getenv("XDG_CACHE_HOME");
    if (user == null || user.isEmpty()) {
      String home = System.getenv("HOME");
      user =
          Path.of(home == null || home.isEmpty() ? System.getProperty("user.home") : home, ".cache")
              .toString();
    }
    return new Cache(
        (named != null ? Path.of(named) : Path.of(user, "executioner")).toAbsolutePath());
  }

  /** Checksums, since loading a digest would take most of the time that a warm start may add. */
  static String nameFor(byte[] content) {
    long name = 0;
    for (Checksum checksum : new Checksum[] {new CRC32(), new CRC32C()}) {
      checksum.update(content);
      name = name << 32 | checksum.getValue();
    }
    return Long.toHexString(name);
  }

  Path folder(String name) throws IOException {
    Files.createDirectories(root.getParent());
    Files.createDirectories(
        root, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    return Files.createDirectories(root.resolve(name));
  }

  /** Other JVMs see the whole file, or none. */
  Path write(String folder, String name, byte[] content) throws IOException {
    Path partial = Files.write(Files.createTempFile(folder(folder), ".", ".partial"), content);
    return Files.move(partial, partial.resolveSibling(name), StandardCopyOption.ATOMIC_MOVE);
  }
}
