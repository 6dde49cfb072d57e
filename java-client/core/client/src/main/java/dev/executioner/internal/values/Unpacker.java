package dev.executioner.internal.values;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Utf8;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.UnsafeByteOperations;
import dev.executioner.Value;
import dev.executioner.Value.Kind;
import dev.executioner.internal.Errors;
import dev.executioner.internal.proto.Values;
import java.math.BigInteger;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.BiFunction;

/** A frame's packed values, one after another. Nothing in them is trusted. */
public final class Unpacker {
  private final ByteBuffer in;
  private final List<Values.Value> attached;
  private final BitSet used;
  private final Budget budget = new Budget();

  /** Takes a message and its depth. */
  private final BiFunction<Values.Value, Integer, Node> leaves;

  public Unpacker(ByteString values, List<Values.Value> attached, Decoder.Source source) {
    this(values, attached, new Decoder(source)::value);
  }

  private Unpacker(
      ByteString values,
      List<Values.Value> attached,
      BiFunction<Values.Value, Integer, Node> leaves) {
    in = ByteBuffer.wrap(values.toByteArray());
    used = attached.isEmpty() ? null : new BitSet();
    this.attached = attached;
    this.leaves = leaves;
  }

  /** What a {@link Packer} made, as messages, for storing. */
  public static List<Values.Value> messages(ByteString list) {
    Unpacker unpacker =
        new Unpacker(list, List.of(), (message, depth) -> new Node(Kind.OBJECT, message));
    Encoder encoder = new Encoder(null);
    try {
      List<Node> values = ((Node.Items) unpacker.value(0).content).items();
      return values.stream().map(encoder::message).toList();
    } catch (Refusal | OutOfMemoryError e) {
      throw Refusal.of(e).named("values", Errors.NOT_STARTED);
    }
  }

  public boolean hasNext() {
    return in.hasRemaining();
  }

  public Value next(String name) {
    try {
      return value(0);
    } catch (Refusal | OutOfMemoryError e) {
      throw Refusal.of(e).named(name, Errors.STARTED);
    }
  }

  private Node value(int depth) {
    try {
      return read(in.get() & 0xff, depth);
    } catch (BufferUnderflowException e) {
      throw Decoder.bad("it ends too soon");
    } catch (InvalidProtocolBufferException e) {
      throw Decoder.bad(e.getMessage());
    }
  }

  private Node read(int first, int depth) throws InvalidProtocolBufferException {
    if (first < Packed.FIX_MAP || first >= 0xe0) {
      return new Node(Kind.INT, (long) (byte) first);
    } else if (first < Packed.FIX_LIST) {
      return dict(first & 15, depth);
    } else if (first < Packed.FIX_TEXT) {
      return sequence(Kind.LIST, first & 15, List.of(), depth);
    } else if (first < Packed.NONE) {
      return text(first & 31);
    }
    return switch (first) {
      case Packed.NONE -> Node.NONE;
      case Packed.FALSE, Packed.TRUE -> new Node(Kind.BOOL, first == Packed.TRUE);
      case 0xc4, 0xc5, Packed.BYTES_32 -> bytes(length(1 << (first - 0xc4)));
      case 0xc7, 0xc8, Packed.EXTENSION_32 -> extension(length(1 << (first - 0xc7)), depth);
      case 0xca -> new Node(Kind.FLOAT, (double) in.getFloat());
      case Packed.REAL_64 -> new Node(Kind.FLOAT, in.getDouble());
      case 0xcc, 0xcd, 0xce, 0xcf -> natural(unsigned(1 << (first - 0xcc)));
      case 0xd0 -> new Node(Kind.INT, (long) in.get());
      case 0xd1 -> new Node(Kind.INT, (long) in.getShort());
      case Packed.INTEGER_32 -> new Node(Kind.INT, (long) in.getInt());
      case Packed.INTEGER_64 -> new Node(Kind.INT, in.getLong());
      case 0xd4, 0xd5, 0xd6, 0xd7, 0xd8 -> extension(1 << (first - 0xd4), depth);
      case 0xd9, 0xda, Packed.TEXT_32 -> text(length(1 << (first - 0xd9)));
      case 0xdc, Packed.LIST_32 -> sequence(Kind.LIST, listLength(first), List.of(), depth);
      case 0xde, Packed.MAP_32 -> dict(length(2 << (first - 0xde)), depth);
      default -> throw Decoder.bad("no value starts with the byte " + first);
    };
  }

  static Node natural(long bits) {
    return new Node(
        Kind.INT, bits < 0 ? new BigInteger(Long.toUnsignedString(bits)) : (Object) bits);
  }

  private Node text(int length) {
    int at = skip(length);
    if (!Utf8.isWellFormed(in.array(), at, length)) {
      throw Decoder.bad("a text is not UTF-8");
    }
    return new Node(Kind.STR, new String(in.array(), at, length, UTF_8));
  }

  private Node bytes(int length) {
    byte[] bytes = new byte[length];
    in.get(bytes);
    return new Node(Kind.BYTES, bytes);
  }

  private Node extension(int length, int depth) throws InvalidProtocolBufferException {
    int type = in.get();
    int outerLimit = in.limit();
    int from = skip(length);
    in.position(from).limit(from + length);
    Node node =
        switch (type) {
          case Packed.MESSAGE -> leaves.apply(Values.Value.parseFrom(take(length)), depth);
          case Packed.ARRAY -> leaves.apply(array(), depth);
          case Packed.ATTACHED -> leaves.apply(attachment(in.getInt()), depth);
          case Packed.TUPLE -> sequence(Kind.TUPLE, listLength(), List.of(), depth);
          case Packed.SET -> sequence(Kind.SET, listLength(), List.of(), depth);
          case Packed.FROZENSET -> sequence(Kind.FROZENSET, listLength(), List.of(), depth);
          case Packed.NAMED_TUPLE -> namedTuple(listLength() - 1, depth);
          case Packed.DICT -> dict(listLength() / 2, depth);
          case Packed.SPARSE, Packed.FRAME -> parts(type == Packed.SPARSE, depth);
          default -> throw Decoder.bad("extension type " + type + " is unknown");
        };
    if (in.hasRemaining()) {
      throw Decoder.bad("an extension has more than its value");
    }
    in.limit(outerLimit);
    return node;
  }

  private Node parts(boolean isSparse, int depth) {
    Node dict = dict(listLength() / 2, depth);
    Node.Entries entries = (Node.Entries) dict.content;
    return isSparse
        ? new Node(Kind.DICT, new Node.Entries(entries.keys(), entries.values(), true))
        : new Node(Kind.TABLE, new Frame(dict));
  }

  private Values.Value array() throws InvalidProtocolBufferException {
    int length = in.get() & 0xff;
    Values.Array.Builder array = Values.Array.newBuilder().mergeFrom(take(length));
    skip(Packed.elementsAt(length) - 1 - length);
    return Values.Value.newBuilder().setArray(array.setData(take(in.remaining()))).build();
  }

  /** Each only once, or two arrays could be each other's memory. */
  private Values.Value attachment(int index) {
    if (index < 0 || index >= attached.size() || used.get(index)) {
      throw Decoder.bad("attachment " + index + " is missing, or has been used");
    }
    used.set(index);
    return attached.get(index);
  }

  private Node namedTuple(int count, int depth) {
    checkDepth(depth);
    if (listLength() != count) {
      throw Decoder.bad("a named tuple has more or fewer names than items");
    }
    List<String> names = new ArrayList<>();
    while (names.size() < count) {
      Node name = value(depth + 1);
      if (name.kind != Kind.STR) {
        throw Decoder.bad("a field's name is no text");
      }
      names.add(name.asString());
    }
    return sequence(Kind.TUPLE, count, names, depth);
  }

  private Node sequence(Kind kind, int count, List<String> names, int depth) {
    checkDepth(depth);
    Collector items = new Collector(count, budget);
    for (int index = 0; index < count; index++) {
      try {
        items.add(value(depth + 1));
      } catch (Refusal refusal) {
        throw refusal.within(index);
      }
    }
    return new Node(kind, new Node.Items(items.list(), names));
  }

  private Node dict(int count, int depth) {
    checkDepth(depth);
    Node.Entries entries = new Node.Entries(new ArrayList<>(), new ArrayList<>());
    for (int index = 0; index < count; index++) {
      Node key = value(depth + 1);
      entries.keys().add(key);
      try {
        Node item = value(depth + 1);
        entries.values().add(item);
        budget.hold(key);
        budget.hold(item);
      } catch (Refusal refusal) {
        throw refusal.within(key.kind == Kind.STR ? key.content : key);
      }
    }
    return new Node(Kind.DICT, entries);
  }

  /** One more than a value may have, for the list that a frame's values or results are in. */
  private static void checkDepth(int depth) {
    if (depth > Refusal.MAX_DEPTH) {
      throw Refusal.tooDeep(Refusal.MAX_DEPTH);
    }
  }

  private int listLength() {
    return listLength(in.get() & 0xff);
  }

  private int listLength(int first) {
    if (first == 0xdc || first == Packed.LIST_32) {
      return length(2 << (first - 0xdc));
    } else if ((first & 0xf0) != Packed.FIX_LIST) {
      throw Decoder.bad("an extension holds no list");
    }
    return first & 15;
  }

  /** Of bytes, or of items, which take at least one each. */
  private int length(int width) {
    long length = unsigned(width);
    if (length > in.remaining()) {
      throw new BufferUnderflowException();
    }
    return (int) length;
  }

  private long unsigned(int width) {
    return switch (width) {
      case 1 -> in.get() & 0xffL;
      case 2 -> in.getShort() & 0xffffL;
      case 4 -> in.getInt() & 0xffffffffL;
      default -> in.getLong();
    };
  }

  private ByteString take(int length) {
    return UnsafeByteOperations.unsafeWrap(in.array(), skip(length), length);
  }

  /** Returns where those bytes start. */
  private int skip(int length) {
    if (length > in.remaining()) {
      throw new BufferUnderflowException();
    }
    return in.position(in.position() + length).position() - length;
  }
}
