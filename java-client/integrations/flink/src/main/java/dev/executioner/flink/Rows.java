package dev.executioner.flink;

import dev.executioner.Value;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.types.Row;

/** SQL's values, to Python and back. A row is a dict, or a tuple if it has no names. */
final class Rows {
  private Rows() {}

  static Object[] toPython(Object[] values) {
    return Arrays.stream(values).map(Rows::convert).toArray();
  }

  private static Object convert(Object value) {
    Map<Object, Object> entries = new LinkedHashMap<>();
    if (value instanceof Object[] items) {
      return Arrays.asList(toPython(items));
    } else if (value instanceof Map<?, ?> map) {
      map.forEach((key, each) -> entries.put(key, convert(each)));
    } else if (!(value instanceof Row row)) {
      return value;
    } else if (row.getFieldNames(true) == null) {
      Object[] fields = new Object[row.getArity()];
      Arrays.setAll(fields, index -> convert(row.getField(index)));
      return Value.tuple(fields);
    } else {
      row.getFieldNames(true).forEach(name -> entries.put(name, convert(row.getField(name))));
    }
    return entries;
  }

  static Object fromPython(Value value, DataType type) {
    if (value.isNone()) {
      if (!type.getLogicalType().isNullable()) {
        throw Results.refusal("it has None for " + type);
      }
      return null;
    }
    List<DataType> parts = type.getChildren();
    return switch (type.getLogicalType().getTypeRoot()) {
      case ROW -> row(value, DataType.getFieldNames(type), parts);
      case ARRAY ->
          value.kind() == Value.Kind.ARRAY
              ? value.as(type.getConversionClass())
              : array(value.asList(), parts.get(0));
      case MAP -> {
        Map<Object, Object> map = new LinkedHashMap<>();
        value
            .asMap()
            .forEach(
                (key, each) ->
                    map.put(
                        fromPython(Value.of(key), parts.get(0)), fromPython(each, parts.get(1))));
        yield map;
      }
      case DECIMAL -> decimal(value.as(BigDecimal.class), (DecimalType) type.getLogicalType());
      default -> value.as(type.getConversionClass());
    };
  }

  /** Flink rounds it to the scale, but would make a null of one that is too large. */
  private static BigDecimal decimal(BigDecimal number, DecimalType type) {
    if (DecimalData.fromBigDecimal(number, type.getPrecision(), type.getScale()) == null) {
      throw Results.refusal(number + " is too large for " + type);
    }
    return number;
  }

  private static Object array(List<Value> items, DataType type) {
    Object array = Array.newInstance(type.getConversionClass(), items.size());
    for (int index = 0; index < items.size(); index++) {
      Array.set(array, index, fromPython(items.get(index), type));
    }
    return array;
  }

  private static Row row(Value value, List<String> names, List<DataType> types) {
    List<Value> fields = Results.fields(value, names);
    Row row = new Row(names.size());
    for (int index = 0; index < names.size(); index++) {
      row.setField(index, fromPython(fields.get(index), types.get(index)));
    }
    return row;
  }
}
