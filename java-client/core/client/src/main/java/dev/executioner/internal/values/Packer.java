package dev.executioner.internal.values;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.executioner.Value.Kind;
import dev.executioner.array.ArraySpec;
import dev.executioner.internal.Errors;
import dev.executioner.internal.proto.Values;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The values of one frame, into one packed list. */
public final class Packer {
  private static final int LIST_HEADER_BYTES = 5;

  /** A place between two values. */
  public record Mark(int count, int size, Mark ofCopy) {}

  private final Encoder leaves;
  private final long limit;
  private final int depthLimit;
  private ByteBuffer out = ByteBuffer.allocate(128).position(LIST_HEADER_BYTES);
  private int count;
  private String name;
  private Packer copy;

  public Packer(Encoder.Sink sink, long limit, int depthLimit) {
    this.limit = Math.min(limit, Integer.MAX_VALUE - 8);
    this.depthLimit = Math.min(depthLimit, Refusal.MAX_DEPTH);
    leaves = new Encoder(sink);
  }

  /** After a failure, only {@link #reset} makes the list whole again. */
  public void add(Object value, String name, ArraySpec spec) {
    this.name = name;
    try {
      Node node = FromJava.node(value, depthLimit);
      requireWithinLimit(node.weight);
      Declared.check(spec, node, name, Errors.NOT_STARTED);
      value(node, 0);
      count++;
    } catch (Refusal | OutOfMemoryError e) {
      throw Refusal.of(e).named(name, Errors.NOT_STARTED);
    }
    if (copy != null) {
      try {
        copy.add(value, name, null);
      } catch (RuntimeException e) {
        copy = null;
      }
    }
  }

  /** From now on each value is packed a second time, for this sink. */
  public void keepCopy(Encoder.Sink sink) {
    copy = new Packer(sink, Integer.MAX_VALUE, depthLimit);
  }

  /** Null if the sink has refused a value. */
  public ByteString copy() {
    return copy == null ? null : copy.bytes();
  }

  public int size() {
    return out.position();
  }

  /** What its buffers take, with the room that is unused. */
  public long heapBytes() {
    return out.capacity() + (copy == null ? 0 : copy.heapBytes());
  }

  public Mark mark() {
    return new Mark(count, size(), copy == null ? null : copy.mark());
  }

  public void reset(Mark mark) {
    count = mark.count();
    out.position(mark.size());
    if (copy != null) {
      copy.reset(mark.ofCopy());
    }
  }

  /** Nothing may be added afterwards. */
  public ByteString bytes() {
    out.put(0, (byte) Packed.LIST_32).putInt(1, count);
    return UnsafeByteOperations.unsafeWrap(out.array(), 0, size());
  }

  private void value(Node node, int depth) {
    Object content = node.content;
    switch (node.kind) {
      case NONE -> start(Packed.NONE, 0);
      case BOOL -> start((Boolean) content ? Packed.TRUE : Packed.FALSE, 0);
      case FLOAT -> start(Packed.REAL_64, 8).putDouble((Double) content);
      case STR -> text((String) content);
      case BYTES -> bytes((byte[]) content);
      case LIST, TUPLE, SET, FROZENSET -> sequence(node.kind, (Node.Items) content, depth);
      case DICT -> {
        Node.Entries entries = (Node.Entries) content;
        dict(entries, entries.isSparse() ? Packed.SPARSE : Packed.DICT, depth);
      }
      default -> {
        if (content instanceof Long number) {
          integer(number);
        } else if (content instanceof Frame frame && frame.parts != null) {
          dict((Node.Entries) frame.parts.content, Packed.FRAME, depth);
        } else {
          leaf(leaves.message(node));
        }
      }
    }
  }

  private void integer(long number) {
    if (number >= -32 && number < 128) {
      start((int) number, 0);
    } else if (number == (int) number) {
      start(Packed.INTEGER_32, 4).putInt((int) number);
    } else {
      start(Packed.INTEGER_64, 8).putLong(number);
    }
  }

  private void text(String text) {
    byte[] bytes = text.getBytes(UTF_8);
    length(bytes.length, 32, Packed.FIX_TEXT, Packed.TEXT_32);
    room(bytes.length).put(bytes);
  }

  private void bytes(byte[] bytes) {
    start(Packed.BYTES_32, 4L + bytes.length).putInt(bytes.length).put(bytes);
  }

  private void leaf(Values.Value message) {
    Values.Array array = message.getArray();
    byte[] header = array.hasData() ? array.toBuilder().clearData().build().toByteArray() : null;
    if (header == null || header.length > 255) {
      byte[] bytes = message.toByteArray();
      extension(Packed.MESSAGE, bytes.length).put(bytes);
      return;
    }
    int elementsAt = Packed.elementsAt(header.length);
    extension(Packed.ARRAY, elementsAt + array.getData().size())
        .put((byte) header.length)
        .put(header)
        .put(new byte[elementsAt - 1 - header.length]);
    array.getData().copyTo(out);
  }

  private void sequence(Kind kind, Node.Items content, int depth) {
    checkDepth(depth);
    List<String> names = content.fieldNames();
    int type =
        switch (kind) {
          case TUPLE -> names.isEmpty() ? Packed.TUPLE : Packed.NAMED_TUPLE;
          case SET -> Packed.SET;
          case FROZENSET -> Packed.FROZENSET;
          default -> 0;
        };
    int from = type == 0 ? 0 : extension(type, 0).position();
    list(content.items().size() + (type == Packed.NAMED_TUPLE ? 1 : 0));
    if (type == Packed.NAMED_TUPLE) {
      list(names.size());
      names.forEach(this::text);
    }
    for (Node item : content.items()) {
      value(item, depth + 1);
    }
    endExtension(from);
  }

  /** Python reads a map at C speed, but would not notice two keys that are one to it. */
  private void dict(Node.Entries entries, int type, int depth) {
    checkDepth(depth);
    List<Node> keys = entries.keys();
    int from = 0;
    if (type == Packed.DICT && areDistinctTexts(keys)) {
      length(keys.size(), 16, Packed.FIX_MAP, Packed.MAP_32);
    } else {
      from = extension(type, 0).position();
      list(2 * keys.size());
    }
    for (int index = 0; index < keys.size(); index++) {
      value(keys.get(index), depth + 1);
      value(entries.values().get(index), depth + 1);
    }
    endExtension(from);
  }

  private static boolean areDistinctTexts(List<Node> keys) {
    Set<Object> seen = new HashSet<>();
    for (Node key : keys) {
      if (key.kind != Kind.STR || !seen.add(key.content)) {
        return false;
      }
    }
    return true;
  }

  private void list(int length) {
    length(length, 16, Packed.FIX_LIST, Packed.LIST_32);
  }

  private void length(int length, int shortBelow, int shortForm, int longForm) {
    if (length < shortBelow) {
      start(shortForm | length, 0);
    } else {
      start(longForm, 4).putInt(length);
    }
  }

  private ByteBuffer extension(int type, int length) {
    return start(Packed.EXTENSION_32, 5L + length).putInt(length).put((byte) type);
  }

  /** Fills in the length of the extension whose content starts there. 0 stands for none. */
  private void endExtension(int from) {
    if (from > 0) {
      out.putInt(from - 5, size() - from);
    }
  }

  private ByteBuffer start(int first, long more) {
    return room(1 + more).put((byte) first);
  }

  private ByteBuffer room(long bytes) {
    if (bytes > out.remaining()) {
      requireWithinLimit(bytes);
      out = ByteBuffer.allocate((int) Math.min(limit, 2L * size() + bytes)).put(out.flip());
    }
    return out;
  }

  private void requireWithinLimit(long more) {
    if (more > limit - size()) {
      throw Errors.messageTooLarge(name + ": this value", limit);
    }
  }

  /** Again here, because values that were each shallow enough can be put inside one another. */
  private void checkDepth(int depth) {
    if (depth >= depthLimit) {
      throw Refusal.tooDeep(depthLimit);
    }
  }
}
