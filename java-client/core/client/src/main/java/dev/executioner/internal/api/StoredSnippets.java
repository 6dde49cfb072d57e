package dev.executioner.internal.api;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.executioner.PyObject;
import dev.executioner.Snippet;
import dev.executioner.array.NdArray;
import dev.executioner.internal.Entries;
import dev.executioner.internal.Threads;
import dev.executioner.internal.memory.Shared;
import dev.executioner.internal.proto.Calls.Script;
import dev.executioner.internal.proto.Calls.StoredScript;
import dev.executioner.internal.proto.Calls.Variable;
import dev.executioner.internal.proto.Values;
import dev.executioner.internal.values.Decoder;
import dev.executioner.internal.values.Encoder;
import dev.executioner.internal.values.InlineArrays;
import dev.executioner.internal.values.Packer;
import dev.executioner.internal.values.Responder;
import dev.executioner.internal.values.Unpacker;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Iterator;
import java.util.Map;

/** A setup snippet to and from bytes, with its inputs by value. */
public final class StoredSnippets implements Encoder.Sink, Decoder.Source {
  private static final int MAX_BYTES = 1 << 30;

  private long arrayBytes;

  StoredSnippets() {}

  public static byte[] store(Snippet snippet) {
    if (snippet.listener().isPresent()) {
      throw stays("a listener");
    }
    StoredScript.Builder stored = StoredScript.newBuilder();
    snippet.timeout().map(Threads::nanos).ifPresent(stored::setTimeoutNanoseconds);
    snippet.memoryLimit().ifPresent(stored::setMemoryLimit);
    if (snippet.concurrency() > 1) {
      stored.setConcurrency(snippet.concurrency());
    }
    Script.Builder script =
        Scripts.source(snippet).addAllEnvironment(Entries.ofTexts(snippet.environment()));
    Packer packer = new Packer(new StoredSnippets(), MAX_BYTES + MAX_BYTES / 2, Integer.MAX_VALUE);
    Scripts.pack(snippet.inputs(), packer);
    Iterator<Values.Value> values = Unpacker.messages(packer.bytes()).iterator();
    for (Variable input : Scripts.variables(snippet.inputs())) {
      script.addInputs(input.toBuilder().clearSpec().setValue(values.next()));
    }
    return stored.setScript(script.clearPath()).build().toByteArray();
  }

  public static Snippet load(byte[] bytes) {
    StoredScript stored;
    try {
      stored = StoredScript.parseFrom(bytes);
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalArgumentException(
          "these bytes are not a stored setup: " + e.getMessage(), e);
    }
    Script script = stored.getScript();
    Snippet snippet = Snippet.of(script.getCode()).named(script.getName());
    Decoder decoder = new Decoder(new StoredSnippets());
    for (Variable input : script.getInputsList()) {
      snippet = snippet.input(input.getName(), decoder.decode(input.getValue(), input.getName()));
    }
    for (Map.Entry<String, String> variable :
        Entries.texts(script.getEnvironmentList()).entrySet()) {
      snippet = snippet.environment(variable.getKey(), variable.getValue());
    }
    for (String entry : script.getClasspathList()) {
      snippet = snippet.classpath(Path.of(entry));
    }
    for (String option : script.getJvmOptionsList()) {
      snippet = snippet.jvmOption(option);
    }
    if (stored.hasTimeoutNanoseconds()) {
      snippet = snippet.timeout(Duration.ofNanos(stored.getTimeoutNanoseconds()));
    }
    if (stored.hasConcurrency()) {
      snippet = snippet.concurrency(stored.getConcurrency());
    }
    return stored.hasMemoryLimit() ? snippet.memoryLimit(stored.getMemoryLimit()) : snippet;
  }

  @Override
  public Values.Array array(NdArray array) {
    arrayBytes += array.byteSize();
    if (arrayBytes > MAX_BYTES) {
      throw new IllegalArgumentException(
          "the setup's arrays have more than 1 GiB; let the setup read them from a file");
    }
    return InlineArrays.message(array)
        .setAccess(
            array instanceof Shared shared && !shared.isWritable()
                ? Values.Array.Access.ACCESS_READ_ONLY
                : Values.Array.Access.ACCESS_UNSPECIFIED)
        .build();
  }

  @Override
  public NdArray array(Values.Array array) {
    return InlineArrays.array(array);
  }

  @Override
  public Values.Object object(PyObject object) {
    throw stays("an object of a session");
  }

  @Override
  public PyObject object(Values.Object object) {
    throw stays("an object of a session");
  }

  @Override
  public long callback(Responder responder) {
    throw stays("a callback, a stream or a JavaObject");
  }

  @Override
  public Responder callback(long id) {
    throw stays("a callback");
  }

  private static IllegalArgumentException stays(String what) {
    return new IllegalArgumentException(what + " cannot be sent to other JVMs with a setup");
  }
}
