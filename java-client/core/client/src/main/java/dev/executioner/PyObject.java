package dev.executioner;

import java.util.function.UnaryOperator;

/**
 * A handle to an object that stays in its session, and can be passed back to it as an argument.
 *
 * <p>Using a closed handle, or passing one to another session, throws {@link
 * dev.executioner.error.InvalidRequestException}. One that is never closed is released after
 * garbage collection.
 */
public interface PyObject extends AutoCloseable {
  /** The name of its Python type. */
  String typeName();

  /** The object itself, if it can cross. */
  Value value();

  /** The value of {@code object.name}. */
  Value get(String name);

  /** A handle to {@code object.name}. */
  PyObject getObject(String name);

  /** Does {@code object.name = value}. */
  void set(String name, Object value);

  /** The value of {@code object[key]}. */
  Value getItem(Object key);

  /** A handle to {@code object[key]}. */
  PyObject getItemObject(Object key);

  /** Does {@code object[key] = value}. */
  void setItem(Object key, Object value);

  /** The value of {@code object(*args)}. */
  default Value call(Object... args) {
    return function().call(args);
  }

  /** The value of {@code object.name(*args)}. */
  default Value callMethod(String name, Object... args) {
    return method(name).call(args);
  }

  /** The object as a function, for keywords, timeouts and the other ways to call. */
  PyFunction function();

  /** One of its methods, or a function of a module. */
  PyFunction method(String name);

  /** Iterates over the object. */
  PyIterator iterate();

  /**
   * Implements an interface by this object's methods.
   *
   * <p>{@code inferShape} calls {@code inferShape} or else {@code infer_shape}. Results are
   * converted as by {@link Value#as}; a method may also return {@code PyObject}, {@code
   * CompletableFuture}, {@code Stream} or {@code Iterator}. Default methods stay Java's, and {@code
   * AutoCloseable}'s {@code close} calls Python's, if there is one, and closes this handle.
   *
   * @throws dev.executioner.error.InvalidRequestException if the object lacks a method, or one
   *     cannot take as many arguments as the interface passes
   */
  <T> T bind(Class<T> type);

  /**
   * Like {@link #bind(Class)}, with settings for every method, such as {@code each ->
   * each.withTimeout(limit).withListener(listener).withHints()}.
   */
  <T> T bind(Class<T> type, UnaryOperator<PyFunction> settings);

  /** Lets Python free the object. */
  @Override
  void close();
}
