package dev.executioner.kafka;

import dev.executioner.Pool;
import dev.executioner.PoolSettings;
import dev.executioner.PyFunction;
import dev.executioner.Value;
import dev.executioner.error.CancelledException;
import dev.executioner.error.ConversionException;
import dev.executioner.error.DeadlineExceededException;
import dev.executioner.error.Execution;
import dev.executioner.error.ExecutionerException;
import dev.executioner.error.PythonException;
import dev.executioner.error.UnavailableException;
import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.processor.api.FixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyProcessorContext;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;

/**
 * Calls a Python function for each value of a stream. A record counts as processed only once its
 * result has been passed on, so no offset is committed ahead of a result. It is immutable.
 *
 * <p>A record is <i>bad</i> if the function raises, crashes Python, passes its timeout or a limit,
 * or if a value cannot be converted. Any other failure, such as a lost server, is a {@link
 * RecordNotProcessedError}, so no handler of Kafka's skips the record.
 *
 * @param <R> the type of the results
 */
public final class PythonProcessor<R> {
  /** The header of a dead letter with Python's type of exception, or else with Executioner's. */
  public static final String ERROR = "executioner-error";

  /** The header of a dead letter with the start of the exception's message. */
  public static final String MESSAGE = "executioner-message";

  private static final int MAX_MESSAGE = 8000;

  private static final Logger LOG = System.getLogger("dev.executioner");

  private final PoolSettings pool;
  private final String function;
  private final Class<R> type;

  /** Null for none. */
  private final Duration timeout;

  private PythonProcessor(PoolSettings pool, String function, Class<R> type, Duration timeout) {
    this.pool = pool;
    this.function = function;
    this.type = type;
    this.timeout = timeout;
  }

  /** For a function of the pool's setup. All stream threads of a JVM share the pool. */
  public static <R> PythonProcessor<R> of(PoolSettings pool, String function, Class<R> type) {
    return new PythonProcessor<>(pool, function, type, null);
  }

  /**
   * A record that takes longer is a bad record. The stream does not start unless this is below
   * Kafka's {@code max.poll.interval.ms}, and with {@code exactly_once_v2} below its {@code
   * transaction.timeout.ms}. Without a timeout, a call that reaches one of those ends the thread.
   */
  public PythonProcessor<R> withTimeout(Duration timeout) {
    return new PythonProcessor<>(pool, function, type, Objects.requireNonNull(timeout, "timeout"));
  }

  /**
   * The results, with the same keys. The exception of a bad record goes to Kafka's {@code
   * processing.exception.handler}, which by default ends the stream thread.
   */
  public <K, V> KStream<K, R> apply(KStream<K, V> input) {
    return attempts(input, false).mapValues(Attempt::result);
  }

  /**
   * The results, with the same keys. A bad record goes to the dead letters as it was, with two more
   * headers.
   */
  public <K, V> KStream<K, R> apply(KStream<K, V> input, Consumer<KStream<K, V>> deadLetters) {
    KStream<K, Attempt<V, R>> attempts = attempts(input, true);
    deadLetters.accept(attempts.filter((key, each) -> each.hasFailed()).mapValues(Attempt::input));
    return attempts.filterNot((key, each) -> each.hasFailed()).mapValues(Attempt::result);
  }

  private <K, V> KStream<K, Attempt<V, R>> attempts(KStream<K, V> input, boolean hasDeadLetters) {
    ThreadLocal<Replays> replays = ThreadLocal.withInitial(Replays::new);
    AtomicBoolean isAnnounced = new AtomicBoolean();
    return input.processValues(() -> new Step<K, V>(hasDeadLetters, replays, isAnnounced));
  }

  private record Attempt<V, R>(V input, R result, boolean hasFailed) {}

  private static boolean isTheRecords(ExecutionerException failure) {
    return failure instanceof ConversionException
        || (failure.execution() == Execution.STARTED
            && !(failure instanceof UnavailableException || failure instanceof CancelledException));
  }

  private final class Step<K, V> implements FixedKeyProcessor<K, V, Attempt<V, R>> {
    private final boolean hasDeadLetters;
    private final ThreadLocal<Replays> replays;

    /** Whether any task of this step has logged the time limit. */
    private final AtomicBoolean isAnnounced;

    private FixedKeyProcessorContext<K, Attempt<V, R>> context;
    private TimeLimit limit;
    private Pool open;
    private PyFunction call;
    private boolean isFirstRecord;

    Step(boolean hasDeadLetters, ThreadLocal<Replays> replays, AtomicBoolean isAnnounced) {
      this.hasDeadLetters = hasDeadLetters;
      this.replays = replays;
      this.isAnnounced = isAnnounced;
    }

    @Override
    public void init(FixedKeyProcessorContext<K, Attempt<V, R>> given) {
      context = given;
      Map<String, Object> settings = given.appConfigs();
      limit = TimeLimit.of(settings);
      if (timeout != null && timeout.compareTo(limit.time()) >= 0) {
        throw new ConfigException(
            "the Python function %s has a timeout of %d ms, which is not below %s. Kafka would read a slow record again and again. Shorten withTimeout, or raise that setting."
                .formatted(function, timeout.toMillis(), limit));
      }
      if (timeout == null && TimeLimit.hasTransactions(settings) && !isAnnounced.getAndSet(true)) {
        LOG.log(
            Level.WARNING,
            "a call of the Python function %s that reaches %s will end its stream thread. Raise that setting, or give withTimeout a shorter time, after which a record counts as bad."
                .formatted(function, limit));
      }
      // A call's timeout includes its wait for a member, so each thread has one.
      int threads = (Integer) settings.get(StreamsConfig.NUM_STREAM_THREADS_CONFIG);
      open = pool.acquire(Math.max(threads, Runtime.getRuntime().availableProcessors()));
      call = open.function(function).withTimeout(timeout != null ? timeout : limit.time());
      isFirstRecord = true;
    }

    @Override
    public void process(FixedKeyRecord<K, V> record) {
      if (isFirstRecord) {
        isFirstRecord = false;
        refuseEndlessReplay();
      }
      R result;
      try {
        Value value = callPython(record.value());
        result = value.isNone() ? null : value.as(type);
      } catch (ExecutionerException e) {
        if (timeout == null && e instanceof DeadlineExceededException) {
          throw notProcessed(
              "the call reached " + limit + ". Raise that setting, or use withTimeout", e);
        } else if (!isTheRecords(e)) {
          throw notProcessed(e.getMessage(), e);
        } else if (!hasDeadLetters) {
          throw e;
        }
        context.forward(deadLetter(record, e));
        return;
      }
      context.forward(record.withValue(new Attempt<>(record.value(), result, false)));
    }

    /**
     * After a crash the setup runs again, and a call waits for that for as long as Kafka lets it.
     */
    private Value callPython(V value) {
      long start = System.nanoTime();
      try {
        while (true) {
          try {
            return call.call(new Object[] {value});
          } catch (DeadlineExceededException e) {
            boolean hasTime = System.nanoTime() - start < limit.time().toNanos();
            if (e.execution() != Execution.NOT_STARTED || !hasTime) {
              throw e;
            }
          }
        }
      } finally {
        replays.get().onCall(System.nanoTime() - start);
      }
    }

    private void refuseEndlessReplay() {
      if (source().isPresent()
          && replays.get().isEndless(context.taskId(), source().get(), limit.time())) {
        throw notProcessed(
            "it is read again and again, since the calls between two commits together pass "
                + limit
                + ". Raise that setting",
            null);
      }
    }

    /** Empty for a record that a punctuator has made. */
    private Optional<String> source() {
      return context
          .recordMetadata()
          .filter(each -> each.topic() != null)
          .map(each -> each.topic() + "-" + each.partition() + " at offset " + each.offset());
    }

    private RecordNotProcessedError notProcessed(String why, Throwable cause) {
      return new RecordNotProcessedError(
          "the Python function %s did not process the record of %s: %s"
              .formatted(function, source().orElse("a punctuator"), why),
          cause);
    }

    private FixedKeyRecord<K, Attempt<V, R>> deadLetter(
        FixedKeyRecord<K, V> record, ExecutionerException failure) {
      FixedKeyRecord<K, Attempt<V, R>> letter =
          record
              .withValue(new Attempt<V, R>(record.value(), null, true))
              .withHeaders(record.headers());
      String error =
          failure instanceof PythonException raised
              ? raised.type()
              : failure.getClass().getSimpleName();
      int[] start = failure.getMessage().codePoints().limit(MAX_MESSAGE).toArray();
      String message = new String(start, 0, start.length);
      letter
          .headers()
          .add(ERROR, error.getBytes(StandardCharsets.UTF_8))
          .add(MESSAGE, message.getBytes(StandardCharsets.UTF_8));
      return letter;
    }

    @Override
    public void close() {
      if (open != null) {
        open.close();
      }
    }
  }
}
