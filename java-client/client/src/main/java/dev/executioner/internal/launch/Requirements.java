package dev.executioner.internal.launch;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.executioner.internal.Errors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The packages that a client needs. An installer reads the files itself; this is for the rest. */
final class Requirements {
  final List<String> named = new ArrayList<>();
  final List<String> files = new ArrayList<>();

  /** Changes whenever a file does, or one that it includes. */
  String filesText() {
    StringBuilder text = new StringBuilder();
    for (String file : files) {
      read(Path.of(file), text, new ArrayList<>(), new HashSet<>());
    }
    return text.toString();
  }

  /** What can be held against an existing environment: neither options nor constraints. */
  List<String> toCheck() {
    List<String> all = new ArrayList<>(named);
    for (String file : files) {
      read(Path.of(file), new StringBuilder(), all, new HashSet<>());
    }
    return all;
  }

  private static void read(Path file, StringBuilder whole, List<String> required, Set<Path> seen) {
    if (!seen.add(file.normalize())) {
      return;
    }
    String text = text(file);
    whole.append(text).append('\n');
    Pattern including =
        Pattern.compile("(-r|--requirement|-c|--constraint)[=\\s]*[\"']?(.+?)[\"']?");
    for (String raw : text.replaceAll("\\\\\\R", "").split("\\R", -1)) {
      String line = raw.replaceFirst("(^|\\s)#.*", "").strip();
      Matcher included = including.matcher(line);
      if (included.matches() && !line.contains("://")) {
        boolean isConstraint = included.group(1).contains("-c");
        read(
            file.resolveSibling(included.group(2)),
            whole,
            isConstraint ? new ArrayList<>() : required,
            seen);
      } else if (!line.isEmpty() && !line.startsWith("-")) {
        required.add(line.replaceFirst("\\s+--.*", ""));
      }
    }
  }

  private static String text(Path file) {
    try {
      byte[] bytes = Files.readAllBytes(file);
      boolean isWide = bytes.length > 1 && (bytes[0] & bytes[1] & 0xFE) == 0xFE; // From PowerShell.
      return new String(bytes, isWide ? UTF_16 : UTF_8).replace("\ufeff", "");
    } catch (IOException e) {
      throw Errors.invalid("cannot read the requirements file " + file + ": " + e);
    }
  }
}
