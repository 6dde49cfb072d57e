package dev.executioner.internal.values;

import dev.executioner.error.ConversionException;
import dev.executioner.error.ExecutionerException.Context;

/**
 * A value that cannot be converted. It gathers its place, such as {@code ["ok"][1]}, on the way
 * out.
 */
final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Protobuf stops parsing at 100 nested messages, and each level of a value takes two. */
  static final int MAX_DEPTH = 40;

  private final StringBuilder place = new StringBuilder();

  Refusal(String reason) {
    this(reason, null);
  }

  Refusal(String reason, Throwable cause) {
    super(reason, cause, false, false);
  }

  static Refusal tooDeep() {
    return new Refusal("the value is nested more than " + MAX_DEPTH + " deep");
  }

  Refusal within(Object key) {
    String text = key instanceof String ? "\"" + key + "\"" : String.valueOf(key);
    place.insert(0, "[" + (text.length() > 80 ? text.substring(0, 80) + "..." : text) + "]");
    return this;
  }

  ConversionException named(String name, Context context) {
    ConversionException error =
        new ConversionException(name + place + ": " + getMessage(), context);
    error.initCause(getCause());
    return error;
  }
}
