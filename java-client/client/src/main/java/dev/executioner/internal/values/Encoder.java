package dev.executioner.internal.values;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.executioner.Callback;
import dev.executioner.Complex;
import dev.executioner.PyObject;
import dev.executioner.Table;
import dev.executioner.array.ArraySpec;
import dev.executioner.array.NdArray;
import dev.executioner.internal.Errors;
import dev.executioner.internal.proto.Values;
import dev.executioner.internal.proto.Values.Sequence;
import java.math.BigInteger;
import java.time.Duration;
import java.time.LocalDate;
import java.util.List;

/** The values of one message, into that message. */
public final class Encoder {
  /** Takes care of what a message refers to but does not contain. */
  public interface Sink {
    Values.Array array(NdArray array);

    Values.Object object(PyObject object);

    long callback(Callback callback);
  }

  private final Sink sink;
  private final long limit;
  private final int depthLimit;
  private long weight;

  public Encoder(Sink sink, long limit, int depthLimit) {
    this.depthLimit = Math.min(depthLimit, Refusal.MAX_DEPTH);
    this.sink = sink;
    this.limit = limit;
  }

  /** The least number of bytes that the values so far take. */
  public long weight() {
    return weight;
  }

  public Values.Value encode(Object value, String name, ArraySpec spec) {
    if (spec == null
        && weight < limit - 2
        && (value instanceof Long || value instanceof Integer || value instanceof Double)) {
      weight += 2;
      Values.Value.Builder out = Values.Value.newBuilder();
      return (value instanceof Double real
              ? out.setReal(real)
              : out.setInteger(((Number) value).longValue()))
          .build();
    }
    try {
      Node node = FromJava.node(value, depthLimit);
      Declared.check(spec, node, name, Errors.NOT_STARTED);
      if (node.weight > limit - weight) {
        throw Errors.messageTooLarge(name + ": this value", limit);
      }
      weight += node.weight;
      return value(node, 0);
    } catch (Refusal refusal) {
      throw refusal.named(name, Errors.NOT_STARTED);
    }
  }

  /** Encoded values as a column of a batch: packed, if they are all of one scalar type. */
  public static Sequence column(List<Values.Value> values) {
    Values.Value.KindCase kind = values.get(0).getKindCase();
    Sequence.Builder column = Sequence.newBuilder();
    boolean isUniform = values.stream().allMatch(value -> value.getKindCase() == kind);
    switch (isUniform ? kind : Values.Value.KindCase.KIND_NOT_SET) {
      case REAL -> values.forEach(value -> column.addReals(value.getReal()));
      case INTEGER -> values.forEach(value -> column.addIntegers(value.getInteger()));
      case TEXT -> values.forEach(value -> column.addTexts(value.getText()));
      case BOOLEAN -> values.forEach(value -> column.addBooleans(value.getBoolean()));
      default -> column.addAllItems(values);
    }
    return column.build();
  }

  private Values.Value value(Node node, int depth) {
    Values.Value.Builder out = Values.Value.newBuilder();
    Object content = node.content;
    return (switch (node.kind) {
          case NONE -> out.setNone(true);
          case BOOL -> out.setBoolean((Boolean) content);
          case INT ->
              content instanceof BigInteger big
                  ? out.setBigInteger(ByteString.copyFrom(big.toByteArray()))
                  : out.setInteger((Long) content);
          case FLOAT -> out.setReal((Double) content);
          case COMPLEX -> out.setComplexNumber(complex((Complex) content));
          case STR -> out.setText((String) content);
          case BYTES -> out.setBinary(UnsafeByteOperations.unsafeWrap((byte[]) content));
          case DECIMAL -> out.setDecimal((String) content);
          case DATE -> out.setDate((int) ((LocalDate) content).toEpochDay());
          case DATETIME -> out.setDatetime((Values.DateTime) content);
          case TIMEDELTA -> out.setTimedelta(timedelta((Duration) content));
          case LIST -> out.setSequence(sequence(node, Sequence.Kind.KIND_UNSPECIFIED, depth));
          case TUPLE -> out.setSequence(sequence(node, Sequence.Kind.KIND_TUPLE, depth));
          case SET -> out.setSequence(sequence(node, Sequence.Kind.KIND_SET, depth));
          case FROZENSET -> out.setSequence(sequence(node, Sequence.Kind.KIND_FROZEN_SET, depth));
          case DICT -> out.setMapping(mapping((Node.Entries) content, depth));
          case ARRAY -> out.setArray(sink.array((NdArray) content));
          case TABLE -> out.setTable(table((Table) content));
          case OBJECT -> out.setObjectHandle(sink.object((PyObject) content));
          case CALLBACK -> out.setCallback(sink.callback((Callback) content));
        })
        .build();
  }

  private Values.Table.Builder table(Table table) {
    return Values.Table.newBuilder().setIpc(sink.array(table.ipc())).setPandas(table.isPandas());
  }

  private static Values.Complex.Builder complex(Complex number) {
    return Values.Complex.newBuilder().setReal(number.real()).setImaginary(number.imaginary());
  }

  private static Values.TimeDelta.Builder timedelta(Duration duration) {
    return Values.TimeDelta.newBuilder()
        .setSeconds(duration.getSeconds())
        .setMicroseconds(duration.getNano() / 1000);
  }

  private Sequence sequence(Node node, Sequence.Kind kind, int depth) {
    checkDepth(depth);
    Node.Items content = (Node.Items) node.content;
    if (content.items() instanceof PackedList packed) {
      return packed.message.getKind() == kind
          ? packed.message
          : packed.message.toBuilder().setKind(kind).build();
    }
    Sequence.Builder out =
        Sequence.newBuilder().setKind(kind).addAllFieldNames(content.fieldNames());
    content.items().forEach(item -> out.addItems(value(item, depth + 1)));
    return out.build();
  }

  private Values.Mapping.Builder mapping(Node.Entries entries, int depth) {
    checkDepth(depth);
    Values.Mapping.Builder out = Values.Mapping.newBuilder();
    entries.keys().forEach(key -> out.addKeys(value(key, depth + 1)));
    entries.values().forEach(item -> out.addValues(value(item, depth + 1)));
    return out;
  }

  /** Again here, because values that were each shallow enough can be put inside one another. */
  private void checkDepth(int depth) {
    if (depth >= depthLimit) {
      throw Refusal.tooDeep(depthLimit);
    }
  }
}
