package dev.executioner.internal.rpc;

import com.google.protobuf.ByteString;
import dev.executioner.internal.Threads;
import dev.executioner.internal.memory.Segment;
import dev.executioner.internal.proto.Calls;
import dev.executioner.internal.proto.Service;
import dev.executioner.internal.proto.Service.InterpretRequest;
import java.util.List;
import java.util.function.Consumer;

/** Puts an interpreter's calls on their way, as records or as whole frames. Under the guard. */
final class Sender {
  /** A record's room for loans, spares and released objects, and how many of them that is. */
  static final int EXTRA_BYTES = 4 << 10;

  private static final int MAX_LOANS = 64;
  private static final int MAX_RELEASED = 200;

  private final Interpreter interpreter;
  private final KeptObjects objects;
  private long lastId;

  /** Null where calls go only as whole frames. */
  Carrier carrier;

  /** The id of the record of no kind that awaits its answer, or 0. */
  long tidying;

  Sender(Interpreter interpreter, KeptObjects objects) {
    this.interpreter = interpreter;
    this.objects = objects;
  }

  boolean fitsRecord(Call call) {
    return carrier != null
        && !call.plan.followsOutput
        && call.outgoing.uploads.isEmpty()
        && call.outgoing.late() == null
        && call.outgoing.loans.size() <= MAX_LOANS
        && objects.releasedCount() <= MAX_RELEASED
        && call.values.size() + (call.trace().isEmpty() ? 0 : EXTRA_BYTES)
            <= Carrier.MAX_RECORD_BYTES - EXTRA_BYTES - call.plan.head.size();
  }

  /** {@code isWatched} promises that this thread goes on to await the call. */
  void send(Call call, long within, boolean isWatched) {
    boolean isRecord = within == 0 && fitsRecord(call);
    Flight flight = new Flight(interpreter, call, ++lastId, within, isRecord ? carrier : null);
    ByteString head = isRecord ? head(flight) : ByteString.EMPTY;
    flight.bytes = isRecord ? head.size() + call.values.size() : 0;
    interpreter.window.add(flight);
    call.onSent(flight);
    if (isRecord) {
      if (isWatched && carrier.watch()) {
        call.watched = carrier;
      }
      sendRecord(flight.id, head, call.values);
      return;
    }
    Calls.Call.Builder request = call.plan.request.toBuilder().setId(flight.id).setWithin(within);
    Consumer<RuntimeException> onUnreadable =
        error -> interpreter.guard.afterwards(() -> interpreter.onUnreadable(flight, error));
    LateSegments late = call.outgoing.late();
    flight.unsent =
        new FrameWriter.Entry(
            call.outgoing.uploads,
            () -> {
              ByteString values = late == null ? call.values : late.valuesOrThrow();
              return lend(flight).setCall(request).setValues(values);
            },
            onUnreadable);
    if (late != null) {
      flight.unsent.holdUntil(late.values);
      Threads.then(late.values, interpreter::onWritable);
    }
    interpreter.writer.add(flight.unsent);
  }

  /** Tells an idle worker of released objects, and with {@code collect} has it collect garbage. */
  void tidy(boolean collect) {
    InterpretRequest.Builder frame =
        objects
            .newFrame(carrier == null ? Integer.MAX_VALUE : 10 * MAX_RELEASED)
            .setCollect(collect);
    if (carrier == null) {
      interpreter.writer.sendNow(frame);
    } else {
      tidying = ++lastId;
      sendRecord(tidying, frame.build().toByteString(), ByteString.EMPTY);
    }
  }

  /** Lends what {@code outgoing} lies in, and spares of the wanted sizes where some are free. */
  InterpretRequest.Builder lend(Outgoing outgoing, List<Long> wanted, List<Long> lentSizes) {
    InterpretRequest.Builder frame = objects.newFrame(Integer.MAX_VALUE);
    outgoing.loans.values().forEach(loan -> interpreter.loans.lend(loan, frame));
    if (outgoing.late() != null) {
      outgoing.late().segments().forEach(segment -> interpreter.loans.lend(segment, frame));
    }
    for (long size : wanted) {
      Segment spare = interpreter.connection.pool().poll(size, interpreter.queue.tenant);
      if (spare != null) {
        interpreter.loans.lendSpare(spare, frame);
        lentSizes.add(spare.size());
        spare.release();
      }
    }
    return frame;
  }

  /** Takes what the worker has sent past the server until now. */
  void drain() {
    if (carrier != null) {
      carrier.drain();
    }
  }

  void dropCarrier() {
    if (carrier != null) {
      carrier.close();
      carrier = null;
    }
  }

  /** Protobuf merges what is joined. */
  private ByteString head(Flight flight) {
    InterpretRequest extras = lend(flight).build();
    ByteString head = flight.call.plan.head;
    return extras.getSerializedSize() == 0 ? head : head.concat(extras.toByteString());
  }

  private InterpretRequest.Builder lend(Flight flight) {
    List<Long> spares = interpreter.connection.forecasts.of(flight.call.plan.options.code());
    InterpretRequest.Builder frame = lend(flight.call.outgoing, spares, flight.sparesLent);
    return flight.call.trace().isEmpty() ? frame : frame.putAllTrace(flight.call.trace());
  }

  private void sendRecord(long id, ByteString head, ByteString values) {
    carrier.send(Service.Record.newBuilder().setId(id).setHead(head).setValues(values).build());
  }
}
