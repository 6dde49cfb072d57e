package dev.executioner.internal.rpc;

import com.google.protobuf.ByteString;
import dev.executioner.internal.proto.Calls;
import dev.executioner.internal.proto.Failures.Failure;
import dev.executioner.internal.values.Encoder;
import java.time.Duration;

/** Saves the calls of a queue that fail, with their values as they were when they were made. */
public interface FailedCallRecorder {
  /**
   * A call that has ended. The timeout and the failure may be null.
   *
   * @param values the packed copy of its values, or null if they could not be copied
   */
  record EndedCall(
      String name, Calls.Call request, ByteString values, Duration timeout, Failure failure) {}

  /** For the copy of one call's values. It throws at one that cannot be kept. */
  Encoder.Sink newSink();

  /**
   * Takes note of a call. It is called under the guard, in the order in which calls end, so it must
   * be quick.
   *
   * @return the slow work that must be done before the caller has its answer, or null
   */
  Runnable record(EndedCall call);
}
