package dev.executioner;

import java.util.Iterator;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/**
 * Values that Python makes as they are asked for. One thread iterates; any may close. It closes
 * itself at its end and after a failure. A failure's {@link
 * dev.executioner.error.ExecutionerException#execution() execution()} speaks of the whole
 * iteration, and not of its last step.
 */
public interface PyIterator extends Iterator<Value>, AutoCloseable {
  /** The remaining values. Closing the stream closes this iterator. */
  default Stream<Value> stream() {
    Spliterator<Value> values =
        Spliterators.spliteratorUnknownSize(this, Spliterator.ORDERED | Spliterator.NONNULL);
    return StreamSupport.stream(values, false).onClose(this::close);
  }

  /** Stops the work. A generator's {@code finally} blocks have run when this returns. */
  @Override
  void close();
}
