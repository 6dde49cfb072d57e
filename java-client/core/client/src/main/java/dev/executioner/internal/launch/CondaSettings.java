package dev.executioner.internal.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.executioner.internal.Errors;
import dev.executioner.internal.system.Platform;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What the user's conda or mamba knows, without running it. */
final class CondaSettings {
  private static final String ADDRESS = "[ \\t]*[\"']?(\\w+://[^\\s\"']+?)/*[\"']?(?:\\s|$)";

  private static final List<String> FILES =
      List.of(".mambarc", ".condarc", ".conda/.condarc", ".config/conda/.condarc");
  private static final List<String> PASSWORDS =
      List.of(".netrc", ".mamba/auth/authentication.json");

  private CondaSettings() {}

  /** A home with the user's settings. micromamba lists every prefix in its home, or else fails. */
  static Path copyOfHome(Path folder) throws IOException {
    Platform.current().createPrivate(folder);
    for (String each : Stream.concat(FILES.stream(), PASSWORDS.stream()).toList()) {
      Path file = Platform.current().home().resolve(each);
      if (Files.isRegularFile(file) && Files.isReadable(file)) {
        Files.createDirectories(folder.resolve(each).resolveSibling(""));
        Files.copy(file, folder.resolve(each));
      }
    }
    return folder;
  }

  /** Of conda-forge. Null if none is set. */
  static String mirror() {
    List<String> settings = new ArrayList<>();
    variables("CONDA_CHANNEL_ALIAS", "MAMBA_CHANNEL_ALIAS")
        .forEach(each -> settings.add("channel_alias: " + each));
    variables("CONDARC", "MAMBARC").forEach(each -> settings.add(text(Path.of(each))));
    FILES.forEach(each -> settings.add(text(Platform.current().home().resolve(each))));
    for (String key :
        List.of("custom_channels:\\s*\\n(?:[ \\t].*\\n)*?[ \\t]+conda-forge:", "channel_alias:")) {
      Matcher found = Pattern.compile("(?m)^" + key + ADDRESS).matcher(String.join("\n", settings));
      if (found.find()) {
        return found.group(1) + "/conda-forge";
      }
    }
    return null;
  }

  /** The folder of the environment with this name. */
  static Path environment(String name) {
    List<Path> searched = onTheSearchPath();
    List<Path> listed = listed();
    return searched.stream()
        .filter(each -> each.endsWith(name))
        .findFirst()
        .or(() -> theOneNamed(name, listed))
        .orElseThrow(() -> noneNamed(name, Stream.concat(searched.stream(), listed.stream())));
  }

  /** conda's list has no order of precedence. It knows by name only those in an envs folder. */
  private static Optional<Path> theOneNamed(String name, List<Path> listed) {
    List<Path> all = listed.stream().filter(each -> each.endsWith(name)).toList();
    List<Path> inEnvs =
        all.stream().filter(each -> each.resolveSibling("").endsWith("envs")).toList();
    List<Path> found = inEnvs.isEmpty() ? all : inEnvs;
    if (found.size() > 1) {
      throw Errors.invalid(
          "several conda environments are named "
              + name
              + ": "
              + found
              + "; name one by its folder, with python(path)");
    }
    return found.stream().findFirst();
  }

  private static RuntimeException noneNamed(String name, Stream<Path> known) {
    return Errors.invalid(
        "there is no conda environment named "
            + name
            + ", only "
            + known.map(Path::getFileName).distinct().sorted().toList()
            + "; name any other by its folder, with python(path)");
  }

  private static List<Path> onTheSearchPath() {
    return Stream.concat(
            variables("CONDA_ENVS_PATH", "CONDA_ENVS_DIRS")
                .flatMap(each -> Stream.of(each.split(File.pathSeparator, -1)))
                .map(File::new),
            variables("MAMBA_ROOT_PREFIX").map(each -> new File(each, "envs")))
        .flatMap(each -> Stream.ofNullable(each.listFiles()).flatMap(Stream::of))
        .map(File::toPath)
        .filter(CondaSettings::isEnvironment)
        .toList();
  }

  private static List<Path> listed() {
    return text(Platform.current().home().resolve(".conda/environments.txt"))
        .lines()
        .filter(each -> !each.isBlank())
        .map(Path::of)
        .filter(CondaSettings::isEnvironment)
        .distinct()
        .toList();
  }

  private static boolean isEnvironment(Path folder) {
    return Files.isDirectory(folder.resolve("conda-meta"));
  }

  private static Stream<String> variables(String... names) {
    return Stream.of(names)
        .map(each -> System.getenv().getOrDefault(each, ""))
        .filter(each -> !each.isEmpty());
  }

  private static String text(Path file) {
    try {
      return Files.isRegularFile(file) && Files.isReadable(file)
          ? new String(Files.readAllBytes(file), UTF_8).replaceAll("[\\r\\ufeff]", "")
          : "";
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
