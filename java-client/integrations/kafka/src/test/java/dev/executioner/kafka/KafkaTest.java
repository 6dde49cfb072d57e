package dev.executioner.kafka;

import static org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse.REPLACE_THREAD;
import static org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.executioner.Executioner;
import dev.executioner.PoolSettings;
import dev.executioner.PoolSpec;
import dev.executioner.Snippet;
import dev.executioner.error.UnavailableException;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.LogAndContinueProcessingExceptionHandler;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.KStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** On a real broker, in a JVM of its own. */
class KafkaTest {
  private static final String CODE =
      """
      import os, signal, time
      if os.path.exists(mark + "-crashed"): time.sleep(2)
      def inverse(text):
          if text == "crash and restart slowly":
              open(mark + "-crashed", "w").close()
              os.abort()
          if text == "crash": os.abort()
          if text == "hang": time.sleep(600)
          if text == "slow": return time.sleep(0.3) or text
          if text == "outage" and not os.path.exists(mark):
              open(mark, "w").close()
              server = open(f"/proc/{os.getppid()}/stat").read().rpartition(")")[2].split()[1]
              os.kill(int(server), signal.SIGKILL)
              time.sleep(600)
          return text if text == "outage" else [] if text == "list" else str(1 / int(text))
      """;

  private static final Map<String, Object> SKIPPING =
      Map.of("processing.exception.handler", LogAndContinueProcessingExceptionHandler.class);

  private static Process broker;
  private static Map<String, Object> address;
  private final CompletableFuture<Throwable> ended = new CompletableFuture<>();
  @TempDir Path folder;

  @BeforeAll
  static void start(@TempDir Path home) throws Exception {
    String clients;
    String controller;
    InetAddress loopback = InetAddress.getLoopbackAddress();
    try (ServerSocket one = new ServerSocket(0, 0, loopback);
        ServerSocket two = new ServerSocket(0, 0, loopback)) {
      clients = "127.0.0.1:" + one.getLocalPort();
      controller = "127.0.0.1:" + two.getLocalPort();
    }
    String settings =
        """
        process.roles=broker,controller
        node.id=1
        listeners=PLAINTEXT://%1$s,CONTROLLER://%2$s
        controller.listener.names=CONTROLLER
        controller.quorum.voters=1@%2$s
        log.dirs=%3$s/logs
        offsets.topic.replication.factor=1
        offsets.topic.num.partitions=1
        group.initial.rebalance.delay.ms=0
        transaction.state.log.replication.factor=1
        transaction.state.log.min.isr=1
        transaction.state.log.num.partitions=1
        transaction.abort.timed.out.transaction.cleanup.interval.ms=100
        """;
    String file =
        Files.writeString(
                home.resolve("kafka.properties"), settings.formatted(clients, controller, home))
            .toString();
    assertThat(
            java("kafka.tools.StorageTool", "format", "-t", "MkU3OEVBNTcwNTJENDM2Qg", "-c", file)
                .waitFor())
        .isZero();
    broker = java("kafka.Kafka", file);
    address = Map.of("bootstrap.servers", clients);
  }

  private static Process java(String... words) throws IOException {
    String java = ProcessHandle.current().info().command().orElseThrow();
    List<String> command =
        new ArrayList<>(
            List.of(java, "-XX:TieredStopAtLevel=1", "-cp", System.getProperty("java.class.path")));
    command.addAll(List.of(words));
    return new ProcessBuilder(command)
        .redirectOutput(Redirect.DISCARD)
        .redirectError(Redirect.INHERIT)
        .start();
  }

  @AfterAll
  static void stop() {
    broker.destroyForcibly().onExit().join();
  }

  private static void send(String topic, String... values) throws Exception {
    try (Admin admin = Admin.create(address);
        var producer =
            new KafkaProducer<>(address, new StringSerializer(), new StringSerializer())) {
      var topics =
          Stream.of("", "-out", "-dead").map(each -> new NewTopic(topic + each, 1, (short) 1));
      admin.createTopics(topics.toList()).all().get();
      for (String each : values) {
        var unused = producer.send(new ProducerRecord<>(topic, each, each));
      }
    }
  }

  private PythonProcessor<String> inverse() {
    PoolSettings pool =
        PoolSettings.of(Snippet.of(CODE).input("mark", folder.resolve("mark").toString()))
            .spec(PoolSpec.of(1))
            .client(Executioner.builder().linger(Duration.ZERO).settings());
    return PythonProcessor.of(pool, "inverse", String.class);
  }

  private KafkaStreams run(String topic) {
    var python = inverse().withTimeout(Duration.ofSeconds(5));
    return run(topic, in -> python.apply(in, dead -> dead.to(topic + "-dead")), SKIPPING, null);
  }

  /** What ends a stream thread is noted, and gets this response; null is Kafka's default. */
  private KafkaStreams run(
      String topic,
      UnaryOperator<KStream<String, String>> step,
      Map<String, ?> more,
      StreamThreadExceptionResponse response) {
    StreamsBuilder topology = new StreamsBuilder();
    step.apply(topology.stream(topic)).to(topic + "-out");
    Properties settings = new Properties();
    settings.putAll(address);
    settings.putAll(
        Map.of("application.id", topic, "commit.interval.ms", "0", "state.dir", folder.toString()));
    settings.putAll(Map.of("session.timeout.ms", "6000", "heartbeat.interval.ms", "500"));
    settings.put("default.key.serde", Serdes.StringSerde.class);
    settings.put("default.value.serde", Serdes.StringSerde.class);
    settings.putAll(more);
    KafkaStreams streams = new KafkaStreams(topology.build(), settings);
    if (response != null) {
      streams.setUncaughtExceptionHandler(
          failure -> {
            ended.complete(failure);
            return response;
          });
    }
    streams.start();
    return streams;
  }

  /** Runs a step without dead letters until it ends its thread, and returns what with. */
  private Throwable endOf(String topic, PythonProcessor<String> python, Map<String, ?> settings)
      throws Exception {
    try (KafkaStreams streams = run(topic, python::apply, settings, SHUTDOWN_CLIENT)) {
      return ended.get();
    }
  }

  private static Map<String, Object> exactlyOnce(int transactionMillis) {
    Map<String, Object> settings = new HashMap<>(SKIPPING);
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("commit.interval.ms", 100);
    settings.put("producer.transaction.timeout.ms", transactionMillis);
    return settings;
  }

  private static List<ConsumerRecord<String, String>> readUpTo(String topic, String lastKey) {
    try (var consumer =
        new KafkaConsumer<>(address, new StringDeserializer(), new StringDeserializer())) {
      consumer.assign(List.of(new TopicPartition(topic, 0)));
      consumer.seekToBeginning(consumer.assignment());
      List<ConsumerRecord<String, String>> all = new ArrayList<>();
      while (all.stream().noneMatch(each -> each.key().equals(lastKey))) {
        consumer.poll(Duration.ofMillis(100)).forEach(all::add);
      }
      return all;
    }
  }

  private static long committed(String group) throws Exception {
    try (Admin admin = Admin.create(address)) {
      return admin
          .listConsumerGroupOffsets(group)
          .partitionsToOffsetAndMetadata()
          .get()
          .values()
          .stream()
          .mapToLong(OffsetAndMetadata::offset)
          .sum();
    }
  }

  private static void await(Callable<Boolean> condition) throws Exception {
    while (!condition.call()) {
      Thread.sleep(50);
    }
  }

  @Test
  void badRecordsAreDeadLettersAndTheOthersKeepTheirOrder() throws Exception {
    send("mixed", "1", "0", "crash", "2", "list", "hang", "4");
    try (KafkaStreams streams = run("mixed")) {
      assertThat(readUpTo("mixed-out", "4"))
          .extracting(ConsumerRecord::value)
          .containsExactly("1.0", "0.5", "0.25");
      assertThat(readUpTo("mixed-dead", "hang"))
          .map(
              each ->
                  each.value()
                      + " "
                      + new String(
                          each.headers().lastHeader(PythonProcessor.ERROR).value(),
                          StandardCharsets.UTF_8))
          .containsExactly(
              "0 ZeroDivisionError",
              "crash WorkerDiedException",
              "list ConversionException",
              "hang DeadlineExceededException");
    }
  }

  @Test
  void aLostServerStopsTheClientEvenIfItsHandlerSkipsAndTheRecordIsReadAgain() throws Exception {
    send("outage", "1", "outage", "2");
    try (KafkaStreams streams = run("outage")) {
      await(() -> streams.state() == KafkaStreams.State.ERROR);
    }
    assertThat(committed("outage")).isLessThanOrEqualTo(1);
    try (KafkaStreams streams = run("outage")) {
      assertThat(readUpTo("outage-out", "2"))
          .extracting(ConsumerRecord::value)
          .endsWith("1.0", "outage", "0.5");
      await(() -> committed("outage") == 3);
    }
  }

  @Test
  void aSkippingHandlerGetsOnlyBadRecordsAndANewThreadGoesOnAfterALostServer() throws Exception {
    send("skipping", "1", "outage", "0", "2");
    try (KafkaStreams streams = run("skipping", inverse()::apply, SKIPPING, REPLACE_THREAD)) {
      assertThat(readUpTo("skipping-out", "2"))
          .extracting(ConsumerRecord::value)
          .endsWith("1.0", "outage", "0.5");
      assertThat(ended.get())
          .isInstanceOf(RecordNotProcessedError.class)
          .hasMessageContainingAll("inverse", "skipping-0", "offset 1")
          .hasCauseInstanceOf(UnavailableException.class);
    }
  }

  @Test
  void aRecordWaitsForASetupThatTakesLongerThanItsTimeout() throws Exception {
    send("waiting", "crash and restart slowly", "2");
    var python = inverse().withTimeout(Duration.ofMillis(900));
    try (KafkaStreams streams = run("waiting", python::apply, SKIPPING, null)) {
      assertThat(readUpTo("waiting-out", "2"))
          .extracting(ConsumerRecord::value)
          .containsExactly("0.5");
    }
  }

  @Test
  void aTimeoutThatOutlastsATransactionIsRefusedAtStartUp() throws Exception {
    send("refused");
    var python = inverse().withTimeout(Duration.ofSeconds(30));
    assertThat(endOf("refused", python, Map.of("processing.guarantee", "exactly_once_v2")))
        .rootCause()
        .isInstanceOf(ConfigException.class)
        .hasMessageContainingAll("inverse", "30000 ms", "transaction.timeout.ms", "10000 ms");
  }

  @Test
  void aTimeoutThatOutlastsThePollIntervalIsRefusedAtStartUp() throws Exception {
    send("polled");
    var python = inverse().withTimeout(Duration.ofSeconds(30));
    var settings =
        Map.of("max.poll.interval.ms", "60000", "main.consumer.max.poll.interval.ms", "20000");
    assertThat(endOf("polled", python, settings))
        .rootCause()
        .hasMessageContainingAll("main.consumer.max.poll.interval.ms", "20000 ms");
  }

  @Test
  void aCallThatOutlastsItsTransactionIsForetoldAndEndsTheThread() throws Exception {
    send("long", "1", "hang", "2");
    List<String> logged = new CopyOnWriteArrayList<>();
    Logger log = Logger.getLogger("dev.executioner");
    log.setFilter(record -> logged.add(record.getMessage()));
    try {
      assertThat(endOf("long", inverse(), exactlyOnce(2000)))
          .isInstanceOf(RecordNotProcessedError.class)
          .hasMessageContainingAll("offset 1", "producer.transaction.timeout.ms", "2000 ms");
    } finally {
      log.setFilter(null);
    }
    assertThat(logged).anyMatch(each -> each.contains("producer.transaction.timeout.ms"));
    assertThat(committed("long")).isLessThanOrEqualTo(1);
  }

  /** After quick records, Kafka takes many at a time before it thinks of a commit. */
  @Test
  void callsThatTogetherOutlastTheirTransactionAreNotReplayedForEver() throws Exception {
    Stream<String> quick = Stream.generate(() -> "1").limit(2000);
    Stream<String> slow = Stream.generate(() -> "slow").limit(200);
    send("many", Stream.concat(quick, slow).toArray(String[]::new));
    assertThat(endOf("many", inverse(), exactlyOnce(1000)))
        .isInstanceOf(RecordNotProcessedError.class)
        .hasMessageContainingAll("read again", "producer.transaction.timeout.ms", "1000 ms");
  }
}
