package dev.executioner.internal.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.executioner.internal.Errors;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/** A folder of the project's Python code, read whole: without hidden files and compiled ones. */
final class Code {
  private static final int MAX_BYTES = 64 << 20;

  final Map<String, byte[]> files = new TreeMap<>();
  private int size;

  static Code read(Source source) {
    Code code = new Code();
    try {
      Location folder = source.find();
      if (folder.isOnDisk()) {
        code.addFolder(folder.path(), "");
      } else {
        code.addPacked(folder.url());
      }
    } catch (IOException e) {
      throw source.unreadable("the code in", e);
    }
    return code;
  }

  /** The folder itself, so that edits count and tracebacks name it, unless it is in a jar. */
  static Path onDisk(Source source, Cache cache) {
    try {
      Location folder = source.find();
      return folder.isOnDisk() && Files.isDirectory(folder.path())
          ? folder.path()
          : read(source).unpack(cache);
    } catch (IOException e) {
      throw source.unreadable("the code in", e);
    }
  }

  /** A folder with the Python package that this jar carries. */
  static Path ours(Cache cache) throws IOException {
    byte[] archive;
    try (InputStream zip = Code.class.getResourceAsStream("server.zip")) {
      if (zip == null) {
        throw new IOException(
            "this jar was repacked without dev/executioner/internal/launch/server.zip");
      }
      archive = zip.readAllBytes();
    }
    Path folder = cache.root().resolve("code").resolve(Cache.nameFor(archive));
    Code code = new Code();
    if (!Files.exists(folder)) {
      try (ZipInputStream entries = new ZipInputStream(new ByteArrayInputStream(archive))) {
        for (ZipEntry each; (each = entries.getNextEntry()) != null; ) {
          if (!each.isDirectory()) {
            code.files.put(each.getName(), entries.readAllBytes());
          }
        }
      }
    }
    return code.unpack(cache, folder);
  }

  /** A folder with these files, which other JVMs may be making at the same time. */
  Path unpack(Cache cache) {
    ByteArrayOutputStream listing = new ByteArrayOutputStream();
    files.forEach(
        (name, content) ->
            listing.writeBytes((name + "\0" + Cache.nameFor(content)).getBytes(UTF_8)));
    return unpack(
        cache, cache.root().resolve("code").resolve(Cache.nameFor(listing.toByteArray())));
  }

  private Path unpack(Cache cache, Path folder) {
    try (Scratch scratch = new Scratch(cache)) {
      if (!Files.exists(folder)) {
        Path partial = Files.createDirectory(scratch.path("code"));
        for (var file : files.entrySet()) {
          Files.createDirectories(partial.resolve(file.getKey()).getParent());
          Files.write(partial.resolve(file.getKey()), file.getValue());
        }
        scratch.publish(partial, folder);
      }
    } catch (IOException e) {
      throw Errors.unavailable(
          "cannot unpack code to " + folder + " (EXECUTIONER_CACHE names another folder): " + e, e);
    }
    Cache.markUsed(folder);
    return folder;
  }

  private void addPacked(URL folder) throws IOException {
    // By the jar's root, since it need not list its folders.
    if (Location.open(folder) instanceof JarURLConnection named
        && Location.open(new URL(folder, "/")) instanceof JarURLConnection root) {
      String entry = Objects.requireNonNullElse(named.getEntryName(), "");
      try (JarFile jar = root.getJarFile()) {
        addEntries(jar, entry.isEmpty() || entry.endsWith("/") ? entry : entry + "/");
      }
    }
    if (files.isEmpty()) {
      throw new IOException("there are no such resources");
    }
  }

  private void addEntries(JarFile jar, String prefix) throws IOException {
    for (JarEntry entry : Collections.list(jar.entries())) {
      String name =
          entry.getName().startsWith(prefix) ? entry.getName().substring(prefix.length()) : "";
      if (!entry.isDirectory() && Stream.of(name.split("/", -1)).allMatch(Code::isWanted)) {
        add(name, jar.getInputStream(entry));
      }
    }
  }

  private void addFolder(Path folder, String prefix) throws IOException {
    try (var children =
        Files.newDirectoryStream(folder, each -> isWanted(each.getFileName().toString()))) {
      for (Path child : children) {
        if (Files.isDirectory(child)) {
          addFolder(child, prefix + child.getFileName() + "/");
        } else if (Files.isRegularFile(child)) {
          add(prefix + child.getFileName(), Files.newInputStream(child));
        }
      }
    }
  }

  private static boolean isWanted(String name) {
    return !name.isEmpty() && !name.startsWith(".") && !name.equals("__pycache__");
  }

  private void add(String name, InputStream content) throws IOException {
    try (content) {
      byte[] bytes = content.readNBytes(MAX_BYTES - size + 1);
      size += bytes.length;
      if (size > MAX_BYTES) {
        throw new IOException(
            "it has more than " + (MAX_BYTES >> 20) + " MiB; name a narrower folder");
      }
      files.put(name, bytes);
    }
  }
}
