package dev.executioner.internal.launch;

import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.system.Platform;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;

/** The folder in which environments, the server and unpacked code are kept between runs. */
record Cache(Path root) {
  /**
   * {@code named} may be null. Where the usual folder cannot be written, a temporary one serves.
   */
  static Cache of(String named) {
    if (named != null) {
      return new Cache(Path.of(named).toAbsolutePath());
    }
    Cache usual = new Cache(Platform.current().cacheFolder().resolve("executioner"));
    try {
      return usual.isWritable() ? usual : new Cache(Platform.current().temporaryCache());
    } catch (IOException e) {
      throw Errors.unavailable(
          "neither "
              + usual.root
              + " nor a temporary folder can be written ("
              + e
              + "); name one with EXECUTIONER_CACHE",
          e);
    }
  }

  /** Keeps a folder of the cache from being pruned for now. A read-only cache is never pruned. */
  static void markUsed(Path entry) {
    try {
      Files.writeString(entry.resolveSibling(entry.getFileName().toString().concat(".used")), "\n");
    } catch (IOException e) {
      Threads.LOG.log(Level.DEBUG, "the cache is read-only", e);
    }
  }

  private boolean isWritable() {
    try {
      return root.isAbsolute() && Files.isWritable(folder("code"));
    } catch (IOException e) {
      return false;
    }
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
    if (!Files.isDirectory(root)) {
      Files.createDirectories(root.getParent());
      Platform.current().createPrivate(root);
    }
    return Files.createDirectories(root.resolve(name));
  }
}
