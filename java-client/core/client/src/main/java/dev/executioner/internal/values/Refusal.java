package dev.executioner.internal.values;

import dev.executioner.error.ConversionException;
import dev.executioner.error.ExecutionerException;
import dev.executioner.error.ExecutionerException.Context;
import dev.executioner.error.LimitExceededException;
import dev.executioner.internal.Texts;

/**
 * A value that cannot be converted. It gathers its place, such as {@code ["ok"][1]}, on the way
 * out.
 */
final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Protobuf stops parsing at 100 nested messages, and each level of a value takes two. */
  static final int MAX_DEPTH = 44;

  private final StringBuilder place = new StringBuilder();
  private int depthLimit;
  private boolean isOfTheHeap;

  Refusal(String reason) {
    this(reason, null);
  }

  Refusal(String reason, Throwable cause) {
    super(reason, cause, false, false);
  }

  static Refusal tooDeep(int limit) {
    Refusal refusal =
        new Refusal(
            "the value is nested more than "
                + limit
                + " deep, which is the nesting limit; raise it with --depth-limit, up to "
                + MAX_DEPTH);
    refusal.depthLimit = limit;
    return refusal;
  }

  static Refusal tooLargeForTheHeap() {
    Refusal refusal =
        new Refusal(
            "its items need more memory than this JVM has for them, which is the free heap and at"
                + " most "
                + Budget.LIMIT
                + " bytes, half of all; raise that with -Xmx, or use arrays, an Arrow table or"
                + " several calls");
    refusal.isOfTheHeap = true;
    return refusal;
  }

  /** For a refusal or an OutOfMemoryError: a budget cannot know what else is in the heap. */
  static Refusal of(Throwable caught) {
    return caught instanceof Refusal refusal ? refusal : tooLargeForTheHeap();
  }

  Refusal within(Object key) {
    String text = key instanceof String ? "\"" + key + "\"" : String.valueOf(key);
    place.insert(0, "[" + Texts.start(text, 80, "...") + "]");
    return this;
  }

  ExecutionerException named(String name, Context context) {
    if (isOfTheHeap) {
      String message = name + ": " + getMessage();
      return new LimitExceededException(message, "heap", Budget.LIMIT, "-Xmx", context);
    }
    String message = name + place + ": " + getMessage();
    ExecutionerException error =
        depthLimit == 0
            ? new ConversionException(message, context)
            : new LimitExceededException(message, "nesting", depthLimit, "--depth-limit", context);
    error.initCause(getCause());
    return error;
  }
}
