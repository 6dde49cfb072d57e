package dev.executioner.flink;

import dev.executioner.Value;
import dev.executioner.binding.PyName;
import dev.executioner.error.ConversionException;
import dev.executioner.error.Execution;
import dev.executioner.error.ExecutionerException.Context;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.flink.api.common.functions.InvalidTypesException;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple;
import org.apache.flink.api.java.typeutils.GenericTypeInfo;
import org.apache.flink.api.java.typeutils.ListTypeInfo;
import org.apache.flink.api.java.typeutils.MapTypeInfo;
import org.apache.flink.api.java.typeutils.NullableListTypeInfo;
import org.apache.flink.api.java.typeutils.NullableSetTypeInfo;
import org.apache.flink.api.java.typeutils.ObjectArrayTypeInfo;
import org.apache.flink.api.java.typeutils.PojoTypeInfo;
import org.apache.flink.api.java.typeutils.SetTypeInfo;
import org.apache.flink.api.java.typeutils.TypeExtractor;
import org.apache.flink.types.Row;

/**
 * Turns Flink's own types in a stream's element into values that the client can send. Those are
 * rows, tuples, and POJOs with public fields. It serves one thread.
 */
final class Elements {
  /** Deeper than the client takes. */
  private static final int MAX_DEPTH = 100;

  /** The fields of each POJO that is read here; none for any other class. */
  private final Map<Class<?>, List<Field>> fields = new HashMap<>();

  private int depth;

  /** Whether it is or holds one of Flink's own types. The client converts all others itself. */
  static boolean isFlinks(TypeInformation<?> type) {
    if (type instanceof PojoTypeInfo<?> pojo) {
      return fieldsOf(pojo).stream()
          .anyMatch(each -> Modifier.isPublic(each.getModifiers()) || isFlinks(typeOf(pojo, each)));
    } else if (type instanceof ObjectArrayTypeInfo<?, ?> array) {
      return isFlinks(array.getComponentInfo());
    } else if (type instanceof ListTypeInfo<?> list) {
      return isFlinks(list.getElementTypeInfo());
    } else if (type instanceof SetTypeInfo<?> set) {
      return isFlinks(set.getElementTypeInfo());
    } else if (type instanceof MapTypeInfo<?, ?> map) {
      return isFlinks(map.getKeyTypeInfo()) || isFlinks(map.getValueTypeInfo());
    }
    return type.getTypeClass() == Row.class || Tuple.class.isAssignableFrom(type.getTypeClass());
  }

  /** In Flink's order of them. */
  static List<Field> fieldsOf(PojoTypeInfo<?> pojo) {
    List<Field> all =
        IntStream.range(0, pojo.getArity())
            .mapToObj(index -> pojo.getPojoFieldAt(index).getField())
            .toList();
    all.forEach(Field::trySetAccessible);
    return all;
  }

  /** Flink leaves a field such as {@code List<Tuple2<A, B>>} to Kryo, and forgets what it holds. */
  static TypeInformation<?> typeOf(PojoTypeInfo<?> pojo, Field field) {
    TypeInformation<?> known = pojo.getTypeAt(pojo.getFieldIndex(field.getName()));
    return known instanceof GenericTypeInfo ? typeOf(field.getGenericType()) : known;
  }

  private static TypeInformation<?> typeOf(Type type) {
    if (!(type instanceof ParameterizedType generic)) {
      Class<?> known = type instanceof Class<?> plain ? plain : Object.class;
      return Types.GENERIC(known);
    }
    Class<?> raw = (Class<?>) generic.getRawType();
    Type[] arguments = generic.getActualTypeArguments();
    if (raw == List.class || raw == Collection.class) {
      return new NullableListTypeInfo<>(typeOf(arguments[0]));
    } else if (raw == Set.class) {
      return new NullableSetTypeInfo<>(typeOf(arguments[0]));
    } else if (raw == Map.class) {
      return Types.MAP(typeOf(arguments[0]), typeOf(arguments[1]));
    } else if (raw.getSuperclass() == Tuple.class) {
      return Types.TUPLE(
          Arrays.stream(arguments).map(Elements::typeOf).toArray(TypeInformation<?>[]::new));
    }
    return Types.GENERIC(raw);
  }

  /** What Python calls it. */
  static String nameOf(Field field) {
    Class<?> owner = field.getDeclaringClass();
    for (int index = 0; owner.isRecord() && index < owner.getRecordComponents().length; index++) {
      var component = owner.getRecordComponents()[index];
      if (component.getName().equals(field.getName())
          && component.isAnnotationPresent(PyName.class)) {
        return component.getAnnotation(PyName.class).value();
      }
    }
    return field.getName();
  }

  Object toPython(Object value) throws IllegalAccessException {
    if (value == null || value instanceof Number || value instanceof String) {
      return value;
    } else if (depth > MAX_DEPTH) {
      throw new ConversionException(
          "a " + value.getClass().getName() + " contains itself, or is nested too deeply to cross",
          Context.of(Execution.NOT_STARTED));
    }
    depth++;
    try {
      return converted(value);
    } finally {
      depth--;
    }
  }

  private Object converted(Object value) throws IllegalAccessException {
    if (value instanceof Tuple tuple) {
      Object[] items = new Object[tuple.getArity()];
      Arrays.setAll(items, tuple::getField);
      return Value.tuple(all(Arrays.asList(items)).toArray());
    } else if (value instanceof Row row) {
      return row(row);
    } else if (value instanceof Object[] items) {
      return all(Arrays.asList(items));
    } else if (value instanceof Collection<?> items) {
      return value instanceof Set ? new LinkedHashSet<>(all(items)) : all(items);
    } else if (value instanceof Map<?, ?> map) {
      Map<Object, Object> entries = new LinkedHashMap<>();
      for (Map.Entry<?, ?> each : map.entrySet()) {
        entries.put(toPython(each.getKey()), toPython(each.getValue()));
      }
      return entries;
    }
    List<Field> own = fields.computeIfAbsent(value.getClass(), Elements::fieldsToRead);
    if (own.isEmpty()) {
      return value;
    }
    Map<String, Object> entries = new LinkedHashMap<>();
    for (Field each : own) {
      entries.put(nameOf(each), toPython(each.get(value)));
    }
    return entries;
  }

  /** Where nobody has named its fields, Flink calls them f0, f1 and so on. */
  private Object row(Row row) throws IllegalAccessException {
    Set<String> names = row.getFieldNames(true);
    boolean isByPosition = row.getFieldNames(false) == null;
    if (names == null || (isByPosition && areDefault(names))) {
      Object[] items = new Object[row.getArity()];
      Arrays.setAll(items, row::getField);
      return Value.tuple(all(Arrays.asList(items)).toArray());
    }
    Map<String, Object> entries = new LinkedHashMap<>();
    for (String name : names) {
      entries.put(name, toPython(row.getField(name)));
    }
    return entries;
  }

  private static boolean areDefault(Set<String> names) {
    int index = 0;
    for (String name : names) {
      if (!name.equals("f" + index++)) {
        return false;
      }
    }
    return true;
  }

  private List<Object> all(Collection<?> items) throws IllegalAccessException {
    List<Object> converted = new ArrayList<>(items.size());
    for (Object each : items) {
      converted.add(toPython(each));
    }
    return converted;
  }

  private static List<Field> fieldsToRead(Class<?> type) {
    try {
      return TypeExtractor.getForClass(type) instanceof PojoTypeInfo<?> pojo && isFlinks(pojo)
          ? fieldsOf(pojo)
          : List.of();
    } catch (InvalidTypesException e) {
      return List.of();
    }
  }
}
