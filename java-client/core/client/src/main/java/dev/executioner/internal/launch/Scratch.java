package dev.executioner.internal.launch;

import dev.executioner.internal.system.Platform;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * A folder of the cache for what is not yet whole. Nothing is ever used from another's, and one
 * that a killed JVM has left is pruned.
 */
final class Scratch implements AutoCloseable {
  private final Cache cache;
  private Path root;

  Scratch(Cache cache) {
    this.cache = cache;
  }

  /** The folder itself is made at the first need. */
  Path path(String name) throws IOException {
    if (root == null) {
      root = Files.createDirectory(cache.folder("partial").resolve(UUID.randomUUID().toString()));
    }
    return root.resolve(name);
  }

  /** Other JVMs see all of the folder, or none. If one of them was quicker, its own stays. */
  void publish(Path made, Path target) throws IOException {
    try {
      Files.createDirectories(target.getParent());
      Platform.current().rename(made, target);
    } catch (IOException e) {
      if (!Files.exists(target)) {
        throw e;
      }
    }
  }

  @Override
  public void close() throws IOException {
    if (root != null) {
      try (Stream<Path> all = Files.walk(root)) {
        all.sorted(Comparator.reverseOrder()).forEach(each -> each.toFile().delete());
      }
    }
  }
}
