package dev.executioner.internal.launch;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The packages that a client needs. An installer reads the files itself; this is for the rest. */
final class Requirements {
  final List<String> named = new ArrayList<>();
  final List<Source> files = new ArrayList<>();

  /** What one file comes to, with those that it includes. */
  private static final class Reading {
    final StringBuilder text = new StringBuilder();
    final List<String> required = new ArrayList<>();
    final Set<Path> seen = new HashSet<>();
    final Code packed = new Code();
    Location first;
    String pyproject;
  }

  /** Changes whenever a file does, or one that it includes. */
  String filesText() {
    return files.stream().map(file -> read(file).text).collect(Collectors.joining());
  }

  /** What can be held against an existing environment: neither options nor constraints. */
  List<String> toCheck() {
    List<String> all = new ArrayList<>(named);
    files.forEach(file -> all.addAll(read(file).required));
    return all;
  }

  /** The text of each such file, for a server to check. The credentials in URLs are left out. */
  List<String> pyprojects() {
    return files.stream()
        .map(file -> read(file).pyproject)
        .filter(Objects::nonNull)
        .map(text -> text.replaceAll("(?<=://)[^/\\s\"']*@", ""))
        .toList();
  }

  /** For an installer. One from a jar is unpacked, with those that it includes. */
  List<String> filesOnDisk(Cache cache) {
    List<String> paths = new ArrayList<>();
    for (Source file : files) {
      Reading whole = read(file);
      paths.add(
          (whole.first.isOnDisk() ? "" : whole.packed.unpack(cache).toString())
              + whole.first.path());
    }
    return paths;
  }

  private static Reading read(Source file) {
    Reading whole = new Reading();
    try {
      whole.first = file.find();
      if (whole.first.path().endsWith("pyproject.toml")) {
        readProject(whole);
      } else {
        read(whole.first, whole, whole.required);
      }
    } catch (IOException e) {
      throw file.unreadable("the requirements file", e);
    }
    return whole;
  }

  /** Python makes sense of it, and of the lock beside it. */
  private static void readProject(Reading whole) throws IOException {
    whole.pyproject = text(whole.first, whole.first.read(), whole);
    for (String name : List.of("uv.lock", "poetry.lock", "uv.toml", ".python-version")) {
      text(whole.first.beside(name), whole.first.beside(name).readIfThere(), whole);
    }
  }

  private static String text(Location file, byte[] bytes, Reading whole) {
    if (!file.isOnDisk()) {
      whole.packed.files.put(file.path().toString().substring(1), bytes);
    }
    boolean isWide = bytes.length > 1 && (bytes[0] & bytes[1] & 0xFE) == 0xFE; // From PowerShell.
    String text = new String(bytes, isWide ? UTF_16 : UTF_8).replace("\ufeff", "");
    whole.text.append(text).append('\n');
    return text;
  }

  private static void read(Location file, Reading whole, List<String> required) throws IOException {
    if (!whole.seen.add(file.path().normalize())) {
      return;
    }
    String text = text(file, file.read(), whole);
    Pattern including =
        Pattern.compile("(-r|--requirement|-c|--constraint)[=\\s]*[\"']?(.+?)[\"']?");
    for (String raw : text.replaceAll("\\\\\\R", "").split("\\R", -1)) {
      String line = raw.replaceFirst("(^|\\s)#.*", "").strip();
      Matcher included = including.matcher(line);
      if (included.matches() && !line.contains("://")) {
        boolean isConstraint = included.group(1).contains("-c");
        read(file.beside(included.group(2)), whole, isConstraint ? new ArrayList<>() : required);
      } else if (!line.isEmpty() && !line.startsWith("-")) {
        required.add(line.replaceFirst("\\s+--.*", ""));
      }
    }
  }
}
