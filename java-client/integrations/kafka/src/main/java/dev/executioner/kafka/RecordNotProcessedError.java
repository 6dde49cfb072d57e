package dev.executioner.kafka;

/**
 * Ends a stream thread over a failure that is not its record's, such as a lost server. The record's
 * offset is not committed, so it is read again.
 *
 * <p>It is an {@code Error} because Kafka gives every {@code Exception} to the {@code
 * processing.exception.handler}, which may skip the record. This goes to the client's {@code
 * StreamsUncaughtExceptionHandler} instead. The JVM is sound, so that may replace the thread.
 */
public final class RecordNotProcessedError extends Error {
  private static final long serialVersionUID = 1;

  RecordNotProcessedError(String message, Throwable cause) {
    super(message, cause);
  }
}
