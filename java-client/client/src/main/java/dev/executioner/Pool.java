package dev.executioner;

import java.util.function.UnaryOperator;

/**
 * Sessions made by one setup snippet. A call, from any thread, goes to the next free member.
 *
 * <p>When a member dies only its call in flight fails, and the setup runs again in a new one, with
 * growing pauses for as long as that fails. If it fails while no member is left, the waiting calls
 * throw {@link dev.executioner.error.UnavailableException}.
 */
public interface Pool extends AutoCloseable {
  /** A function that the setup defined; see {@link Session#function}. */
  PyFunction function(String name);

  /**
   * Implements an interface by the functions that the setup defined; see {@link
   * PyObject#bind(Class)}.
   */
  <T> T bind(Class<T> type);

  /** The same, with settings; see {@link PyObject#bind(Class, UnaryOperator)}. */
  default <T> T bind(Class<T> type, UnaryOperator<PyFunction> settings) {
    return bind(type);
  }

  /** The number of members that the pool keeps. */
  int size();

  /** The number of members that are set up now, whether busy or free. */
  int ready();

  /** Cancels the calls in flight, and waits for the members to end as scripts end. */
  @Override
  void close();
}
