package dev.executioner.internal.launch;

import dev.executioner.internal.system.Platform;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;

/** The folder in which environments, the server and unpacked code are kept between runs. */
record Cache(Path root) {
  /** {@code named} may be null. */
  static Cache of(String named) {
    Path root =
        named != null ? Path.of(named) : Platform.current().cacheFolder().resolve("executioner");
    return new Cache(root.toAbsolutePath());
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
    Platform.current().createPrivate(root);
    return Files.createDirectories(root.resolve(name));
  }

  /** Other JVMs see the whole file, or none. */
  Path write(String folder, String name, byte[] content) throws IOException {
    Path path = folder(folder).resolve(name);
    // Windows replaces no file that another process is reading.
    if (Files.exists(path) && Arrays.equals(Files.readAllBytes(path), content)) {
      return path;
    }
    Path partial = Files.write(Files.createTempFile(path.getParent(), ".", ".partial"), content);
    return Files.move(partial, path, StandardCopyOption.ATOMIC_MOVE);
  }
}
