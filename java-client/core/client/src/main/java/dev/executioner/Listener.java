package dev.executioner;

import java.util.OptionalDouble;

/**
 * Follows a call while it runs. Events come one at a time and before the call returns. Each of the
 * three kinds is in order; between kinds there is no order.
 *
 * <p>A carriage return ends a line too, so each redraw of a progress bar comes as it is flushed.
 *
 * <p>A slow listener slows the Python code down, and one that calls the same session waits for
 * ever. An exception that it throws is logged and does not end the call.
 *
 * <p>A call that is stopped does not wait for its listener, which may then still be busy with one
 * event while the session goes on.
 */
public interface Listener {
  /** A line of standard output, without its end. */
  default void stdout(String line) {}

  /** A line of standard error, without its end. */
  default void stderr(String line) {}

  /** A call of {@code executioner.progress(done, total, message)}. */
  default void progress(double done, OptionalDouble total, String message) {}
}
