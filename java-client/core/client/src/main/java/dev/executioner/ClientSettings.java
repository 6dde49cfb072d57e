package dev.executioner;

import dev.executioner.internal.api.Configuration;
import dev.executioner.internal.api.PerJvm;
import java.io.Serializable;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;

/**
 * A client's settings as a value that a Spark, Flink or Kafka job can send to its tasks. It comes
 * from {@link ExecutionerBuilder#settings()}, and is immutable.
 */
public final class ClientSettings implements Serializable {
  private static final long serialVersionUID = 1;

  private final String[] options;

  private ClientSettings(String[] options) {
    this.options = options;
  }

  /** The settings whose {@link #options()} are these. */
  public static ClientSettings of(List<String> options) {
    var unused = lingerOf(options); // Refuses what is not name=value.
    return new ClientSettings(options.toArray(String[]::new));
  }

  /** Each as {@code name=value}, such as {@code workers=4}, for storing them as text. */
  public List<String> options() {
    return List.of(options);
  }

  /**
   * This JVM's one client with these settings, which is opened if need be. Closing what is returned
   * gives it back. The client closes when nobody has had it for the {@linkplain
   * ExecutionerBuilder#linger linger time}, and its server ends with the JVM in any case.
   */
  public Executioner acquire() {
    return PerJvm.acquire(this, Executioner.class, linger(), unused -> configuration().open());
  }

  /**
   * Closes the acquired clients and pools that nobody has now, and waits for them to end. Those in
   * use close with their last user. It is for the end of a job or an application in a JVM that goes
   * on. Whatever is opened later lingers as usual.
   */
  public static void stopLingering() {
    PerJvm.stopLingering();
  }

  Duration linger() {
    return lingerOf(options());
  }

  private static Duration lingerOf(List<String> options) {
    return new Configuration(options, System.getenv(), Configuration.Local.NONE).linger();
  }

  private Configuration configuration() {
    return new Configuration(options(), System.getenv(), Configuration.Local.NONE);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof ClientSettings that && Arrays.equals(options, that.options);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(options);
  }

  /** Without the values, which may be secrets. */
  @Override
  public String toString() {
    return "ClientSettings" + options().stream().map(each -> each.split("=", 2)[0]).toList();
  }
}
