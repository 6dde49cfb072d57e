package dev.executioner.internal.launch;

import com.google.common.hash.Hashing;
import dev.executioner.internal.Errors;
import dev.executioner.internal.system.Platform;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import org.apache.tools.bzip2.CBZip2InputStream;
import org.apache.tools.tar.TarEntry;
import org.apache.tools.tar.TarInputStream;

/** The installer for Pythons and conda packages: one program, in an archive whose hash we know. */
record Micromamba(String platform, String version, String sha256) {
  static final List<Micromamba> ALL =
      List.of(
          new Micromamba(
              "linux-64",
              "2.9.0-0",
              "8761c382127e6363bd9e0a2451aa3ef90d071a79133f736e2f759a3bf13040dd"),
          new Micromamba(
              "linux-aarch64",
              "2.9.0-0",
              "e705ffeed90ce0659eb546e4b1e1028c9eaf0bc9cc854867b19ac5ce0ba5852f"),
          new Micromamba(
              "win-64",
              "2.9.0-0",
              "97a336f4ab794bd96a6a4da5e6ed63e75a1d31830414a182419b23d3b36f3fe0"),
          new Micromamba(
              "osx-64",
              "2.5.0-1",
              "a3b4390290481d5ea22fe8014cb99c857117013beea05ad95fd9268239e04a26"),
          new Micromamba(
              "osx-arm64",
              "2.5.0-1",
              "1fb6b0c237ac6fa07b3d33baa56c08f51316564cd5cfa536d5ff5ecf114efadb"));

  /** Its makers offer the archives of conda-forge here too. */
  private static final String RELEASES =
      "https://github.com/mamba-org/micromamba-releases/releases/download/";

  static Micromamba forThisMachine() {
    String platform = Platform.current().name();
    return ALL.stream()
        .filter(each -> each.platform.equals(platform))
        .findAny()
        .orElseThrow(
            () ->
                Errors.unavailable(
                    "no Python can be fetched for "
                        + platform
                        + "; install one, or put micromamba on the PATH",
                    null));
  }

  /** Within conda-forge. */
  String path() {
    return platform + "/micromamba-" + version + ".tar.bz2";
  }

  /** {@code mirror} may be null. */
  Path fetch(Network network, String mirror, Path folder, Consumer<String> progress)
      throws IOException {
    String address =
        mirror != null
            ? mirror + "/" + path()
            : RELEASES + version + "/micromamba-" + platform + ".tar.bz2";
    progress.accept("Fetching the installer micromamba from " + Network.masked(address));
    byte[] archive;
    try {
      archive = Bootstrap.await(() -> network.read(URI.create(address)));
    } catch (IOException | IllegalArgumentException e) {
      throw Errors.unavailable(
          Network.masked(address + " cannot be fetched (" + e + ")")
              + ". Name a mirror of conda-forge with EXECUTIONER_CONDA_MIRROR, or a proxy with"
              + " HTTPS_PROXY, or put micromamba on the PATH",
          null);
    }
    return unpack(archive, Network.masked(address), folder);
  }

  Path unpack(byte[] archive, String origin, Path folder) throws IOException {
    String found = Hashing.sha256().hashBytes(archive).toString();
    if (!found.equals(sha256)) {
      throw Errors.unavailable(
          "%s was cut short or altered, and is not used: its SHA-256 is %s, and should be %s. Try again, or get it from elsewhere"
              .formatted(origin, found, sha256),
          null);
    }
    String name = Platform.current().fileOf("micromamba");
    Path program = Files.createDirectories(folder).resolve(name);
    var afterMagic = new ByteArrayInputStream(archive, 2, archive.length - 2);
    try (TarInputStream entries = new TarInputStream(new CBZip2InputStream(afterMagic))) {
      for (TarEntry each; (each = entries.getNextEntry()) != null; ) {
        if (each.getName().endsWith("bin/" + name)) {
          Files.copy(entries, program);
        }
      }
    }
    program.toFile().setExecutable(true);
    return program;
  }
}
