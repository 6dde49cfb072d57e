package dev.executioner.internal.api;

import dev.executioner.CallListener;
import dev.executioner.Executioner;
import dev.executioner.error.InvalidRequestException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.launch.OwnServer;
import dev.executioner.internal.launch.ServerOptions;
import dev.executioner.internal.rpc.Connection;
import dev.executioner.internal.rpc.Credentials;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Reads a client's settings: each from its {@code name=value}, else from its variable. */
public final class Configuration {
  /** All others are for a server that the client starts. */
  private static final Set<String> OF_THE_CLIENT =
      Set.of(
          "connect",
          "connect-timeout",
          "insecure-plaintext",
          "lane",
          "linger",
          "require-shared-memory",
          "shared-memory",
          "start-timeout",
          "tls-ca",
          "tls-client-cert",
          "tls-client-key",
          "token-file");

  private final Map<String, String> given = new HashMap<>();
  private final ServerOptions server = new ServerOptions();
  private final Map<String, String> environment;
  private final String token;
  private final CallListener listener;

  /** The token and the listener may be null. */
  public Configuration(
      List<String> options, Map<String, String> environment, String token, CallListener listener) {
    this.environment = environment;
    this.token = token;
    this.listener = listener;
    for (String option : options) {
      String[] parts = option.split("=", 2);
      if (parts.length < 2) {
        throw new IllegalArgumentException("the setting '" + option + "' is not name=value");
      }
      given.put(parts[0], parts[1]);
      if (!OF_THE_CLIENT.contains(parts[0])) {
        server.add(parts[0], parts[1]);
      }
    }
  }

  public Executioner open() {
    return text("connect").map(this::connect).orElseGet(this::start);
  }

  public Executioner start() {
    Connection.Options options = options(Credentials.NONE);
    return new Client(new OwnServer(server, options), options);
  }

  public Executioner connect(String target) {
    boolean hasOwnToken = token != null || given.containsKey("token-file");
    Credentials credentials =
        new Credentials(
            hasOwnToken ? token : text("token").orElse(null),
            token != null ? null : path("token-file"),
            path("tls-ca"),
            path("tls-client-cert"),
            path("tls-client-key"),
            isOn("insecure-plaintext", false));
    return new Client(() -> target, options(credentials));
  }

  public Duration linger() {
    return seconds("linger", 300);
  }

  private Connection.Options options(Credentials credentials) {
    return new Connection.Options(
        isOn("shared-memory", true),
        isOn("require-shared-memory", false),
        isOn("sandbox", false),
        isOn("lane", true),
        seconds("start-timeout", 120),
        seconds("connect-timeout", 10),
        credentials,
        listener);
  }

  /** An empty variable counts as not set. */
  private Optional<String> text(String name) {
    return Optional.ofNullable(given.get(name))
        .or(() -> Optional.ofNullable(environment.get(variable(name))).filter(t -> !t.isBlank()));
  }

  private Path path(String name) {
    return text(name).map(Path::of).orElse(null);
  }

  private boolean isOn(String name, boolean otherwise) {
    return switch (text(name).orElse(Boolean.toString(otherwise)).toLowerCase(Locale.ROOT)) {
      case "1", "true", "yes" -> true;
      case "0", "false", "no" -> false;
      default -> throw bad(name, "true or false");
    };
  }

  private Duration seconds(String name, long otherwise) {
    String text = text(name).orElse(Long.toString(otherwise));
    if (!text.matches("[0-9]+(\\.[0-9]+)?(E-?[0-9]+)?")) {
      throw bad(name, "a number of seconds");
    }
    return Duration.ofNanos((long) (Math.min(Double.parseDouble(text), 1e9) * 1e9));
  }

  private static String variable(String name) {
    return "EXECUTIONER_" + name.toUpperCase(Locale.ROOT).replace('-', '_');
  }

  private InvalidRequestException bad(String name, String expected) {
    String origin = given.containsKey(name) ? name : variable(name);
    return new InvalidRequestException(
        origin + " is '" + text(name).orElse("") + "': expected " + expected, Errors.NOT_STARTED);
  }
}
