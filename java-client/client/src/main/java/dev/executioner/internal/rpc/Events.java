package dev.executioner.internal.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.executioner.Listener;
import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Service.Printed;
import dev.executioner.internal.proto.Service.Progress;
import java.io.ByteArrayOutputStream;
import java.lang.System.Logger.Level;
import java.util.OptionalDouble;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** Tells one call's listener what happens. One thread at a time uses it. */
final class Events {
  /** A line that goes on for longer than this is delivered in parts. */
  private static final int MAX_LINE_BYTES = 1 << 20;

  static final ThreadLocal<Boolean> IS_TELLING = ThreadLocal.withInitial(() -> false);

  private final Listener listener;
  private final BooleanSupplier isOver;
  private final Lines stdout;
  private final Lines stderr;

  Events(Listener listener, BooleanSupplier isOver) {
    this.listener = listener;
    this.isOver = isOver;
    stdout = new Lines(listener::stdout);
    stderr = new Lines(listener::stderr);
  }

  void printed(Printed printed) {
    Lines lines = printed.getStderr() ? stderr : stdout;
    for (byte each : printed.getData().toByteArray()) {
      lines.add(each);
    }
  }

  void progress(Progress progress) {
    OptionalDouble total =
        progress.hasTotal() ? OptionalDouble.of(progress.getTotal()) : OptionalDouble.empty();
    tell(() -> listener.progress(progress.getDone(), total, progress.getMessage()));
  }

  /** Delivers last lines that have no end. */
  void finish() {
    stdout.finish();
    stderr.finish();
  }

  private void tell(Runnable event) {
    IS_TELLING.set(true);
    try {
      if (!isOver.getAsBoolean()) {
        event.run();
      }
    } catch (Throwable e) {
      Threads.LOG.log(Level.WARNING, "a listener threw an exception", e);
    } finally {
      IS_TELLING.remove();
    }
  }

  private final class Lines {
    private final Consumer<String> consumer;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();

    Lines(Consumer<String> consumer) {
      this.consumer = consumer;
    }

    void add(byte next) {
      boolean startsCharacter = (next & 0xC0) != 0x80;
      if (next == '\n' || line.size() >= MAX_LINE_BYTES + (startsCharacter ? 0 : 4)) {
        deliver();
      }
      if (next != '\n') {
        line.write(next);
      }
    }

    void finish() {
      if (line.size() > 0) {
        deliver();
      }
    }

    private void deliver() {
      String text = line.toString(UTF_8);
      line.reset();
      tell(
          () -> consumer.accept(text.endsWith("\r") ? text.substring(0, text.length() - 1) : text));
    }
  }
}
