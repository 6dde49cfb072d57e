package dev.executioner.internal.rpc;

import com.google.common.primitives.Longs;
import com.google.protobuf.ByteString;
import dev.executioner.PyObject;
import dev.executioner.Value;
import dev.executioner.array.DType;
import dev.executioner.array.NdArray;
import dev.executioner.array.Order;
import dev.executioner.array.internal.BufferArray;
import dev.executioner.array.internal.Handles;
import dev.executioner.array.internal.Region;
import dev.executioner.array.internal.Storage;
import dev.executioner.error.ConversionException;
import dev.executioner.error.Execution;
import dev.executioner.error.ExecutionerException;
import dev.executioner.internal.Errors;
import dev.executioner.internal.memory.PrivateMemory;
import dev.executioner.internal.memory.Segment;
import dev.executioner.internal.memory.SegmentStorage;
import dev.executioner.internal.memory.Shared;
import dev.executioner.internal.proto.Calls;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.proto.Service.InterpretResponse;
import dev.executioner.internal.proto.Values;
import dev.executioner.internal.values.Decoder;
import dev.executioner.internal.values.Unpacker;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** The values of one frame from Python. Its handles are distrusted as ours are by the worker. */
final class Incoming implements Decoder.Source {
  private final Loans loans;
  private final Map<Long, Download> downloads;
  private final Function<Values.Object, PyObject> objects;
  private final List<Runnable> closers = new ArrayList<>();
  private Set<Segment> segments = Set.of();

  Incoming(Loans loans, Map<Long, Download> downloads, Function<Values.Object, PyObject> objects) {
    this.loans = loans;
    this.downloads = downloads;
    this.objects = objects;
  }

  Incoming(Interpreter from, Map<Long, Download> downloads) {
    this(from.loans, downloads, from::keep);
  }

  /** Reads a Callback. */
  List<Value> arguments(InterpretResponse frame) {
    Unpacker values = new Unpacker(frame.getValues(), frame.getAttachedList(), this);
    List<Value> arguments = new ArrayList<>();
    try {
      while (values.hasNext()) {
        arguments.add(values.next("the callback's arguments[" + arguments.size() + "]"));
      }
    } catch (ExecutionerException e) {
      discard();
      throw e;
    }
    return Collections.unmodifiableList(arguments);
  }

  /** Reads an Outcome. What fails a check becomes the call's failure. */
  Reply read(Call call, InterpretResponse frame, ByteString packed) {
    Calls.Outcome outcome = frame.getOutcome();
    try {
      call.outgoing.toWriteBack.forEach(
          (transfer, array) -> {
            if (outcome.containsWritten(transfer)
                || !(outcome.hasFailure() || call.plan.request.hasBatch())) {
              writeBack(
                  array, outcome.getWrittenOrDefault(transfer, Values.Array.getDefaultInstance()));
            }
          });
      Unpacker values = new Unpacker(packed, frame.getAttachedList(), this);
      Map<String, Value> outputs =
          outcome.getOutputsCount() == 0 ? Map.of() : new LinkedHashMap<>();
      for (Calls.Variable each : outcome.getOutputsList()) {
        outputs.put(each.getName(), values.next(each.getName()));
      }
      Value value = values.hasNext() ? values.next("result") : null;
      Expected.check(call.plan, outcome.hasFailure(), value, outputs);
      Failure failure = outcome.hasFailure() ? outcome.getFailure() : null;
      return new Reply(
          value, outputs, failure, failure == null ? null : cause(failure), -1, "", "");
    } catch (ExecutionerException e) {
      discard();
      return Reply.failed(Errors.failure(e, Execution.STARTED), null);
    }
  }

  /** The sizes of the segments that the values lie in. */
  List<Long> segmentSizes() {
    return segments.isEmpty() ? List.of() : segments.stream().map(Segment::size).toList();
  }

  /** Closes what has been decoded, which no user is going to get. */
  private void discard() {
    closers.forEach(Runnable::run);
  }

  /** What a callback threw, if that led to this failure. */
  private Throwable cause(Failure failure) {
    CallbackScope.Thrown thrown =
        loans.find(failure.getPython().getClientException(), CallbackScope.Thrown.class);
    return thrown == null ? null : thrown.exception();
  }

  private void writeBack(Shared array, Values.Array written) {
    try {
      Region content = transfer(written.getTransfer());
      Handles.check(array.dtype(), array.shape(), 0, content.size(), content.size());
      array.overwrite(content);
    } catch (IllegalArgumentException e) {
      throw new ConversionException(
          "the server sent a bad copy of a writable array: " + e.getMessage(), Errors.STARTED);
    }
  }

  @Override
  public NdArray array(Values.Array message) {
    DType dtype = DType.of(message.getDtype());
    long[] shape = Longs.toArray(message.getShapeList());
    Order order =
        switch (message.getOrder()) {
          case ORDER_UNSPECIFIED -> Order.C;
          case ORDER_FORTRAN -> Order.FORTRAN;
          case UNRECOGNIZED ->
              throw new IllegalArgumentException("unknown order " + message.getOrderValue());
        };
    Storage storage;
    if (message.hasShared()) {
      Values.SegmentRange range = message.getShared();
      Segment segment = loans.spare(range.getSegment());
      try {
        Handles.check(dtype, shape, range.getOffset(), range.getLength(), segment.size());
        segments = segments.isEmpty() ? new LinkedHashSet<>() : segments;
        segments.add(segment);
        // Confined code could keep the segment mapped, and change a result that has been checked.
        storage =
            segment.isForConfined()
                ? new Storage(
                    PrivateMemory.copyOf(segment.region(), range.getOffset(), range.getLength()), 0)
                : new SegmentStorage(segment, range.getOffset());
      } finally {
        segment.release();
      }
    } else {
      Region region =
          message.hasTransfer()
              ? transfer(message.getTransfer())
              : Region.of(ByteBuffer.wrap(message.getData().toByteArray()));
      Handles.check(dtype, shape, 0, region.size(), region.size());
      storage = new Storage(region, 0);
    }
    closers.add(storage::close);
    return new BufferArray(dtype, shape, order, storage);
  }

  @Override
  public PyObject object(Values.Object message) {
    PyObject object = objects.apply(message);
    closers.add(object::close);
    return object;
  }

  private Region transfer(long number) {
    Download download = downloads.get(number);
    if (download == null) {
      throw new IllegalArgumentException("transfer " + number + " did not come with this frame");
    }
    return download.region();
  }
}
