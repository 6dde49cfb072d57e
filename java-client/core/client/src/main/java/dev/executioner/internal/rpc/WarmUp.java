package dev.executioner.internal.rpc;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import com.google.protobuf.MessageLite;
import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Calls;
import dev.executioner.internal.proto.Service;
import dev.executioner.internal.proto.Service.AttachRequest;
import dev.executioner.internal.proto.Values;
import dev.executioner.internal.servers.Credentials;
import dev.executioner.internal.servers.Endpoint;
import dev.executioner.internal.servers.Transport;
import io.grpc.netty.shaded.io.netty.util.Version;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;

/** Most of a start is the JVM's loading of classes, so that is done while the server starts. */
public final class WarmUp {
  @GuardedBy("WarmUp.class")
  private static CompletableFuture<?> begun;

  private WarmUp() {}

  /**
   * Before any use of Netty, whose properties are relocated with it. It would load the JDK's flight
   * recorder, and look for a network card, which it warns of where there is none.
   */
  static void configureNetty() {
    String prefix = Version.class.getName().replace("util.Version", "");
    StringBuilder machine = new StringBuilder("02");
    ThreadLocalRandom.current()
        .ints(5, 16, 256)
        .forEach(each -> machine.append(':').append(Integer.toHexString(each)));
    System.getProperties().putIfAbsent(prefix.concat("jfr.enabled"), "false");
    System.getProperties().putIfAbsent(prefix.concat("machineId"), machine.toString());
  }

  /** Leave gRPC alone until it is done: two threads that initialise Netty can deadlock. */
  public static synchronized CompletableFuture<?> begin(Connection.Options options) {
    if (begun == null) {
      begun =
          CompletableFuture.allOf(
              CompletableFuture.runAsync(() -> connectToNothing(options), Threads.BLOCKING),
              CompletableFuture.runAsync(WarmUp::loadMessages, Threads.BLOCKING));
    }
    return begun;
  }

  private static void connectToNothing(Connection.Options options) {
    Transport nowhere =
        new Transport(new Endpoint("unix:///"), Credentials.NONE, options.usesEpoll());
    var refused =
        nowhere.ask(Transport.ATTACH, AttachRequest.getDefaultInstance(), Duration.ofSeconds(2));
    Threads.then(refused, () -> nowhere.close(() -> {}));
  }

  private static void loadMessages() {
    var unused =
        Stream.of(
                Service.AttachResponse.getDefaultInstance(),
                Service.InterpretRequest.getDefaultInstance(),
                Service.InterpretResponse.getDefaultInstance(),
                Service.Open.getDefaultInstance(),
                Service.Opened.getDefaultInstance(),
                Calls.Call.getDefaultInstance(),
                Calls.Script.getDefaultInstance(),
                Values.Value.getDefaultInstance())
            .map(MessageLite::toByteString)
            .toList();
  }
}
