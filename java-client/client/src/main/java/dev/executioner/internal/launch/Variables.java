package dev.executioner.internal.launch;

import dev.executioner.error.InvalidRequestException;
import dev.executioner.internal.Errors;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** Reads the {@code EXECUTIONER_*} variables that concern a client. */
public final class Variables {
  private final Map<String, String> environment;

  public Variables(Map<String, String> environment) {
    this.environment = environment;
  }

  /** An empty variable counts as not set. */
  public Optional<String> text(String name) {
    return Optional.ofNullable(environment.get("EXECUTIONER_" + name))
        .filter(text -> !text.isBlank());
  }

  public Optional<Path> path(String name) {
    return text(name).map(Path::of);
  }

  public boolean isOn(String name) {
    return switch (text(name).orElse("false").toLowerCase(Locale.ROOT)) {
      case "1", "true", "yes" -> true;
      case "0", "false", "no" -> false;
      default -> throw bad(name, "true or false");
    };
  }

  public Optional<Duration> seconds(String name) {
    return text(name)
        .map(
            text -> {
              if (!text.matches("[0-9]{1,9}(\\.[0-9]+)?")) {
                throw bad(name, "a number of seconds");
              }
              return Duration.ofMillis((long) (Double.parseDouble(text) * 1000));
            });
  }

  private InvalidRequestException bad(String name, String expected) {
    return new InvalidRequestException(
        "EXECUTIONER_" + name + " is '" + text(name).orElse("") + "': expected " + expected,
        Errors.NOT_STARTED);
  }
}
