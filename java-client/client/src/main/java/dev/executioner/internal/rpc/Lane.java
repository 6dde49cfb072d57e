package dev.executioner.internal.rpc;

import dev.executioner.internal.Threads;
import dev.executioner.internal.memory.SegmentSocket;
import dev.executioner.internal.proto.Service;
import dev.executioner.internal.proto.Service.InterpretRequest;
import io.grpc.netty.shaded.io.netty.channel.IoEventLoop;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The way to a local session's worker that passes the server by: a mailbox while the other side
 * spins, and else a socket. {@code Lane} in service.proto describes both.
 *
 * <p>The worker can write anything to the mailbox at any time. Each word is read once, and a frame
 * is copied out before it is parsed.
 */
final class Lane {
  private static final int SLOT_BYTES = 32 << 10;
  private static final int HEADER_BYTES = 16;
  static final int MAX_FRAME_BYTES = SLOT_BYTES - HEADER_BYTES;

  private static final int REQUEST = 0;
  private static final int REPLY = SLOT_BYTES;
  private static final int LENGTH = 8;
  private static final int WORKER_SPINS = 2 * SLOT_BYTES;
  private static final int CLIENT_SPINS = WORKER_SPINS + 128;
  private static final int SPIN_WANTED = CLIENT_SPINS + 8;
  private static final int SIZE = 2 * SLOT_BYTES + 4096;

  private static final VarHandle WORD =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final byte[] DOORBELL = {};
  private static final Duration DEATH_REPORT = Duration.ofSeconds(2);

  /** Is told what comes, on the transport thread or on that of a spinning caller. */
  interface Receiver {
    void onLaneFrame(byte[] frame);

    void onGarbage(String what);
  }

  private final ByteBuffer mailbox;
  private final LaneSocket socket;
  private final Receiver receiver;
  private final Spinning spinning = new Spinning();

  /** The call whose reply the mailbox may have, until one thread has taken it; else 0. */
  private final AtomicLong awaited = new AtomicLong();

  private volatile boolean isOpen = true;

  Lane(SegmentSocket descriptors, Service.Lane ends, IoEventLoop loop, Receiver receiver)
      throws IOException {
    this.receiver = receiver;
    mailbox = descriptors.map(ends.getMailbox(), SIZE).view(0, SIZE);
    socket =
        new LaneSocket(
            descriptors.fetch(ends.getSocket()),
            loop,
            this::onSocketFrame,
            receiver::onGarbage,
            this::onSocketEnd);
  }

  /**
   * One call at a time, and no larger than {@link #MAX_FRAME_BYTES}. Says whether this thread must
   * now {@link #spin}, which it is asked to only if it {@code canSpin}.
   */
  boolean send(long callId, InterpretRequest frame, boolean canSpin) {
    spinning.onSent();
    awaited.setRelease(callId);
    boolean spins = canSpin && spinning.pays();
    if (spins) { // Ahead of the call, whose reply can come before this thread has begun to spin.
      WORD.set(mailbox, SPIN_WANTED, spinning.areCallsBackToBack() ? 1L : 0L);
      WORD.setRelease(mailbox, CLIENT_SPINS, callId);
    }
    post(callId, frame.toByteArray(), spins);
    return spins;
  }

  private void post(long callId, byte[] bytes, boolean spins) {
    if (!Spinning.IS_POSSIBLE || read(WORKER_SPINS) != 1) {
      socket.send(bytes);
      return;
    }
    mailbox.put(REQUEST + HEADER_BYTES, bytes);
    WORD.set(mailbox, REQUEST + LENGTH, (long) bytes.length);
    WORD.setVolatile(mailbox, REQUEST, callId);
    if (!spins || read(WORKER_SPINS) != 1) {
      socket.send(DOORBELL);
    }
  }

  /**
   * Waits for the reply on this thread, for as long as that is likely to be quicker than sleeping.
   */
  void spin(long callId, Future<?> reply) {
    boolean hasCome = false;
    for (int round = 1; !hasCome && !reply.isDone() && spinning.goesOn(round); round++) {
      hasCome = read(REPLY) == callId;
    }
    if (!hasCome) {
      WORD.compareAndSet(mailbox, CLIENT_SPINS, callId, 0L); // Unless the next call has begun.
      if (read(REQUEST) == callId && !reply.isDone()) {
        socket.send(DOORBELL); // The word that said that the worker spins is not trusted either.
      }
    }
    spinning.onSpun(hasCome || reply.isDone());
    takeReply();
  }

  /** The call that was sent has ended, by whichever way. */
  void onCallEnded() {
    awaited.setRelease(0);
    spinning.onEnded();
  }

  void close() {
    socket.close();
  }

  boolean isOpen() {
    return isOpen;
  }

  /** Usually the worker has died, and the server is about to say how. */
  private void onSocketEnd() {
    isOpen = false;
    Threads.later(
        DEATH_REPORT,
        () -> {
          if (awaited.get() != 0) {
            receiver.onGarbage("its socket was closed");
          }
        });
  }

  private void onSocketFrame(byte[] frame) {
    if (frame.length == 0) {
      takeReply();
    } else {
      receiver.onLaneFrame(frame);
    }
  }

  private void takeReply() {
    long callId = awaited.get();
    if (callId == 0 || read(REPLY) != callId || !awaited.compareAndSet(callId, 0)) {
      return;
    }
    long length = read(REPLY + LENGTH);
    if (length < 0 || length > MAX_FRAME_BYTES) {
      receiver.onGarbage("a frame claims " + length + " bytes");
      return;
    }
    byte[] frame = new byte[(int) length];
    mailbox.get(REPLY + HEADER_BYTES, frame);
    receiver.onLaneFrame(frame);
  }

  private long read(int offset) {
    return (long) WORD.getVolatile(mailbox, offset);
  }
}
