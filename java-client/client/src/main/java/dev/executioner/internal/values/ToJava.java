package dev.executioner.internal.values;

import com.google.common.primitives.Primitives;
import dev.executioner.Value;
import dev.executioner.Value.Kind;
import dev.executioner.array.NdArray;
import java.lang.reflect.Array;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Values into Java types. What would lose data is refused. */
final class ToJava {
  private ToJava() {}

  static Object convert(Node node, Type generic) {
    Class<?> declared = Types.raw(generic);
    if (declared == Value.class) {
      return node;
    } else if (declared == Optional.class) {
      return Optional.ofNullable(node.isNone() ? null : convert(node, Types.argument(generic, 0)));
    } else if (node.isNone() && !declared.isPrimitive()) {
      return null;
    }
    Class<?> type = Primitives.wrap(declared);
    Object converted =
        switch (node.kind) {
          case NONE -> null;
          case INT, FLOAT, DECIMAL -> Numbers.convert(node, type);
          case STR -> text((String) node.content, type);
          case BYTES -> type == ByteBuffer.class ? ByteBuffer.wrap(node.asBytes()) : node.asBytes();
          case DATETIME -> Times.toJava(node, type);
          case LIST, TUPLE, SET, FROZENSET -> sequence(node, type, generic);
          case DICT -> type.isRecord() ? record(node, type, generic) : map(node, generic);
          case ARRAY -> type.isArray() ? elements(node.asArray(), type) : node.content;
          case BOOL, COMPLEX, DATE, TIMEDELTA, TABLE, OBJECT, CALLBACK -> node.content;
        };
    if (!type.isInstance(converted)) {
      converted = Adapters.ask(adapter -> adapter.fromPython(node, type));
    }
    if (!type.isInstance(converted)) {
      throw node.isNot(declared.getSimpleName());
    }
    return converted;
  }

  /** A map whose keys can be looked up as Java programs write them, such as {@code get(1)}. */
  static Map<Object, Value> lenientMap(Node node) {
    Map<Object, Value> map = new LenientMap();
    Node.Entries entries = node.entries("a dict");
    for (int index = 0; index < entries.keys().size(); index++) {
      put(map, key(entries.keys().get(index), Object.class), entries.values().get(index));
    }
    return map;
  }

  private static final class LenientMap extends LinkedHashMap<Object, Value> {
    private static final long serialVersionUID = 1;

    @Override
    public Value get(Object key) {
      return super.get(stored(key));
    }

    @Override
    public Value getOrDefault(Object key, Value fallback) {
      return super.getOrDefault(stored(key), fallback);
    }

    @Override
    public boolean containsKey(Object key) {
      return super.containsKey(stored(key));
    }

    private static Object stored(Object key) {
      try {
        return key instanceof String ? key : key(FromJava.node(key), Object.class);
      } catch (Refusal refusal) {
        return key;
      }
    }
  }

  private static Object text(String text, Class<?> type) {
    if (type.isEnum()) {
      return Arrays.stream(type.getEnumConstants())
          .filter(constant -> ((Enum<?>) constant).name().equals(text))
          .findAny()
          .orElseThrow(() -> new Refusal(type.getSimpleName() + " has no constant named " + text));
    }
    return type == Character.class && text.length() == 1 ? (Object) text.charAt(0) : text;
  }

  private static Object sequence(Node node, Class<?> type, Type generic) {
    Node.Items content = (Node.Items) node.content;
    List<Node> items = content.items();
    if (type.isRecord()) {
      return record(node, type, generic);
    } else if (Map.class.isAssignableFrom(type)) {
      return map(node, generic);
    } else if (items instanceof PackedList packed && packed.fills(type)) {
      return packed.toPrimitives();
    }
    boolean isSet =
        Set.class.isAssignableFrom(type)
            || (type.isAssignableFrom(LinkedHashSet.class)
                && (node.kind == Kind.SET || node.kind == Kind.FROZENSET));
    if (!isSet && !type.isArray() && !type.isAssignableFrom(ArrayList.class)) {
      return null;
    }
    Type itemType = type.isArray() ? Types.component(generic) : Types.argument(generic, 0);
    Collection<Object> collection = isSet ? new LinkedHashSet<>() : new ArrayList<>(items.size());
    Object array = type.isArray() ? Array.newInstance(type.getComponentType(), items.size()) : null;
    for (int index = 0; index < items.size(); index++) {
      try {
        Object item = isSet ? key(items.get(index), itemType) : convert(items.get(index), itemType);
        if (array != null) {
          Array.set(array, index, item);
        } else if (!collection.add(item)) {
          throw new Refusal(
              "Java takes this item for the same as an earlier one, which would be lost");
        }
      } catch (Refusal refusal) {
        throw refusal.within(index);
      }
    }
    return array != null ? array : collection;
  }

  private static Object map(Node node, Type generic) {
    if (!Types.raw(generic).isAssignableFrom(LinkedHashMap.class)) {
      return null;
    }
    Node.Entries entries = node.entries("a dict");
    Map<Object, Object> map = new LinkedHashMap<>();
    for (int index = 0; index < entries.keys().size(); index++) {
      Object key = key(entries.keys().get(index), Types.argument(generic, 0));
      Object item;
      try {
        item = convert(entries.values().get(index), Types.argument(generic, 1));
      } catch (Refusal refusal) {
        throw refusal.within(key);
      }
      put(map, key, item);
    }
    return map;
  }

  /** A byte[] equals only itself, so it is of no use as a key. */
  private static Object key(Node node, Type type) {
    if (Types.raw(type) == Object.class && node.kind == Kind.TUPLE) {
      return ((Node.Items) node.content).items().stream().map(item -> key(item, type)).toList();
    }
    boolean plainBytes = node.kind == Kind.BYTES && Types.raw(type) == Object.class;
    return convert(node, plainBytes ? ByteBuffer.class : type);
  }

  private static <V> void put(Map<Object, V> map, Object key, V value) {
    int size = map.size();
    map.put(key, value);
    if (map.size() == size) {
      throw new Refusal("Java takes this key for the same as an earlier one, which would be lost")
          .within(key);
    }
  }

  /**
   * Entries that the record has no component for are left out, as the caller did not ask for them.
   */
  private static Object record(Node node, Class<?> type, Type generic) {
    Records.Shape shape = Records.shape(type);
    List<RecordComponent> components = shape.components();
    List<Value> positional = null;
    Map<Object, Value> fields = null;
    if (node.kind == Kind.TUPLE && ((Node.Items) node.content).fieldNames().isEmpty()) {
      positional = node.asList();
      if (positional.size() != components.size()) {
        throw new Refusal(
            "its "
                + positional.size()
                + " items do not fill the "
                + components.size()
                + " of "
                + type.getSimpleName());
      }
    } else {
      node.entries(type.getSimpleName());
      fields = lenientMap(node);
    }
    Object[] values = new Object[components.size()];
    for (int index = 0; index < values.length; index++) {
      RecordComponent component = components.get(index);
      Value value =
          fields == null
              ? positional.get(index)
              : field(fields, component, shape.snakeCaseNames().get(index));
      try {
        values[index] = convert((Node) value, Types.resolve(component.getGenericType(), generic));
      } catch (Refusal refusal) {
        throw refusal.within(component.getName());
      }
    }
    return Records.make(type, values);
  }

  private static Value field(
      Map<Object, Value> fields, RecordComponent component, String snakeCaseName) {
    Value value = fields.get(component.getName());
    value = value != null ? value : fields.get(snakeCaseName);
    if (value == null && component.getType() != Optional.class) {
      throw new Refusal(
          "it has no \""
              + component.getName()
              + "\" for "
              + component.getDeclaringRecord().getSimpleName()
              + ", only "
              + fields.keySet().stream().limit(20).toList());
    }
    return value != null ? value : Node.NONE;
  }

  private static Object elements(NdArray array, Class<?> type) {
    if (array.shape().length != 1) {
      throw new Refusal(
          "a "
              + type.getSimpleName()
              + " would lose the shape of "
              + array
              + "; ask for an NdArray");
    }
    String dtype = array.dtype().name();
    Object elements =
        switch (dtype.startsWith("U") ? "U" : dtype) {
          case "bool" -> array.toBooleanArray();
          case "int8", "uint8" -> array.toByteArray();
          case "int16" -> array.toShortArray();
          case "uint16" -> array.toCharArray();
          case "int32" -> array.toIntArray();
          case "int64" -> array.toLongArray();
          case "float32" -> array.toFloatArray();
          case "float64" -> array.toDoubleArray();
          case "U" -> array.toStringArray();
          default -> null;
        };
    return elements;
  }
}
