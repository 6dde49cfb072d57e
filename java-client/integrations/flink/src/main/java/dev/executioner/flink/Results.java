package dev.executioner.flink;

import dev.executioner.Value;
import dev.executioner.error.ConversionException;
import dev.executioner.error.Execution;
import dev.executioner.error.ExecutionerException.Context;
import java.io.IOException;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.TypeVariable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.CompositeType;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple;
import org.apache.flink.api.java.typeutils.ListTypeInfo;
import org.apache.flink.api.java.typeutils.MapTypeInfo;
import org.apache.flink.api.java.typeutils.ObjectArrayTypeInfo;
import org.apache.flink.api.java.typeutils.PojoTypeInfo;
import org.apache.flink.api.java.typeutils.RowTypeInfo;
import org.apache.flink.api.java.typeutils.SetTypeInfo;
import org.apache.flink.api.java.typeutils.TupleTypeInfo;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.types.Row;

/** Makes Python's results into elements of a stream's declared type. */
final class Results {
  /** Reads one type. It throws a {@link ConversionException} for a value that does not fit. */
  interface Reader {
    Object read(Value value) throws ReflectiveOperationException;
  }

  private final SerializerConfig serializers;

  Results(SerializerConfig serializers) {
    this.serializers = serializers;
  }

  /** For a whole element or a tuple's field, where only some of Flink's types can be null. */
  Reader of(TypeInformation<?> type) {
    return refusingNoneUnless(canHold(type, null), type);
  }

  static ConversionException refusal(String message) {
    return new ConversionException(message, Context.of(Execution.STARTED));
  }

  /** The same failure, with the function's name. */
  static ConversionException refusalOf(String function, Object type, Exception cause) {
    ConversionException named =
        refusal(
            "the result of the Python function %s does not fit %s: %s"
                .formatted(function, type, cause.getMessage()));
    named.initCause(cause);
    return named;
  }

  /** By name from a dict, else by position. */
  static List<Value> fields(Value value, List<String> names) {
    if (value.kind() == Value.Kind.DICT) {
      Map<Object, Value> entries = value.asMap();
      if (!entries.keySet().containsAll(names)) {
        throw refusal("it has the keys " + entries.keySet() + ", but needs " + names);
      }
      return names.stream().map(entries::get).toList();
    }
    List<Value> items = value.asList();
    if (items.size() != names.size()) {
      throw refusal("it has " + items.size() + " items for the fields " + names);
    }
    return items;
  }

  private Reader refusingNoneUnless(boolean takesNull, TypeInformation<?> type) {
    Reader present = present(type);
    return value -> {
      if (!value.isNone()) {
        return present.read(value);
      } else if (takesNull) {
        return null;
      }
      throw refusal(
          "it has None where Flink cannot hold a null "
              + type
              + ". Return a value, or declare a Row or a POJO, whose fields can be null");
    };
  }

  private Reader nullable(TypeInformation<?> type) {
    return refusingNoneUnless(true, type);
  }

  /** Asks the serializer, which would else fail later with a bare NullPointerException. */
  @SuppressWarnings("unchecked")
  private boolean canHold(TypeInformation<?> type, Object sample) {
    try {
      ((TypeInformation<Object>) type)
          .createSerializer(serializers)
          .serialize(sample, new DataOutputSerializer(16));
      return true;
    } catch (IOException | RuntimeException e) {
      return false;
    }
  }

  private Reader present(TypeInformation<?> type) {
    if (type instanceof RowTypeInfo row) {
      return row(row);
    } else if (type instanceof TupleTypeInfo<?> tuple) {
      return tuple(tuple);
    } else if (type instanceof PojoTypeInfo<?> pojo && Elements.isFlinks(pojo)) {
      return pojo(pojo);
    } else if (type instanceof ObjectArrayTypeInfo<?, ?> array && Elements.isFlinks(array)) {
      Reader item = nullable(array.getComponentInfo());
      Class<?> component = array.getComponentInfo().getTypeClass();
      return value -> all(value, item).toArray((Object[]) Array.newInstance(component, 0));
    } else if (type instanceof ListTypeInfo<?> list) {
      boolean takesNull = canHold(list, Collections.singletonList(null));
      Reader item = refusingNoneUnless(takesNull, list.getElementTypeInfo());
      return value -> all(value, item);
    } else if (type instanceof SetTypeInfo<?> set) {
      boolean takesNull = canHold(set, Collections.singleton(null));
      Reader item = refusingNoneUnless(takesNull, set.getElementTypeInfo());
      return value -> new LinkedHashSet<>(all(value, item));
    } else if (type instanceof MapTypeInfo<?, ?> map) {
      return map(map);
    } else if (type.getTypeClass() == Row.class) {
      return Results::untypedRow;
    }
    return value -> value.as(type.getTypeClass());
  }

  private Reader row(RowTypeInfo type) {
    List<String> names = List.of(type.getFieldNames());
    List<Reader> readers = typesOf(type).stream().map(this::nullable).toList();
    TypeSerializer<Row> maker = type.createSerializer(serializers);
    return value -> {
      Row row = maker.createInstance(); // Its fields can be had by position and by name.
      Object[] values = read(value, names, readers);
      for (int index = 0; index < values.length; index++) {
        row.setField(index, values[index]);
      }
      return row;
    };
  }

  private static Row untypedRow(Value value) {
    if (value.kind() != Value.Kind.DICT) {
      return Row.of(value.asList().stream().map(each -> each.as(Object.class)).toArray());
    }
    Row row = Row.withNames();
    value
        .asMap()
        .forEach((name, each) -> row.setField(String.valueOf(name), each.as(Object.class)));
    return row;
  }

  private Reader tuple(TupleTypeInfo<?> type) {
    List<String> names = List.of(type.getFieldNames());
    List<Reader> readers = typesOf(type).stream().map(this::of).toList();
    return value -> {
      Tuple tuple = type.getTypeClass().getConstructor().newInstance();
      Object[] values = read(value, names, readers);
      for (int index = 0; index < values.length; index++) {
        tuple.setField(values[index], index);
      }
      return tuple;
    };
  }

  /** Flink sorts a POJO's fields by name, so only a record's can be filled by position. */
  private Reader pojo(PojoTypeInfo<?> type) {
    Class<?> made = type.getTypeClass();
    List<Field> fields = new ArrayList<>(Elements.fieldsOf(type));
    if (made.isRecord()) {
      List<String> order =
          Arrays.stream(made.getRecordComponents()).map(RecordComponent::getName).toList();
      fields.sort(Comparator.comparing(each -> order.indexOf(each.getName())));
    }
    List<String> names = fields.stream().map(Elements::nameOf).toList();
    List<Reader> readers = new ArrayList<>();
    for (Field each : fields) {
      TypeInformation<?> declared = Elements.typeOf(type, each);
      boolean isTheClients =
          !Elements.isFlinks(declared) && !(each.getGenericType() instanceof TypeVariable);
      readers.add(isTheClients ? value -> value.as(each.getGenericType()) : nullable(declared));
    }
    if (made.isRecord()) {
      Class<?>[] parameters = fields.stream().map(Field::getType).toArray(Class<?>[]::new);
      return value -> made.getConstructor(parameters).newInstance(read(value, names, readers));
    }
    return value -> {
      if (value.kind() != Value.Kind.DICT) {
        throw refusal("it is a " + value.kind() + ", not a dict with the keys " + names);
      }
      Object pojo = made.getConstructor().newInstance();
      Object[] values = read(value, names, readers);
      for (int index = 0; index < values.length; index++) {
        fields.get(index).set(pojo, values[index]);
      }
      return pojo;
    };
  }

  private Reader map(MapTypeInfo<?, ?> type) {
    Reader keys = of(type.getKeyTypeInfo());
    Reader values = nullable(type.getValueTypeInfo());
    return value -> {
      Map<Object, Object> map = new LinkedHashMap<>();
      for (Map.Entry<Object, Value> each : value.asMap().entrySet()) {
        map.put(keys.read(Value.of(each.getKey())), values.read(each.getValue()));
      }
      return map;
    };
  }

  private static List<TypeInformation<?>> typesOf(CompositeType<?> type) {
    return IntStream.range(0, type.getArity())
        .<TypeInformation<?>>mapToObj(type::getTypeAt)
        .toList();
  }

  private static Object[] read(Value value, List<String> names, List<Reader> readers)
      throws ReflectiveOperationException {
    List<Value> fields = fields(value, names);
    Object[] values = new Object[names.size()];
    for (int index = 0; index < values.length; index++) {
      try {
        values[index] = readers.get(index).read(fields.get(index));
      } catch (ConversionException e) {
        throw refusal("in " + names.get(index) + ", " + e.getMessage());
      }
    }
    return values;
  }

  private static List<Object> all(Value value, Reader item) throws ReflectiveOperationException {
    List<Object> items = new ArrayList<>();
    for (Value each : value.asList()) {
      items.add(item.read(each));
    }
    return items;
  }
}
