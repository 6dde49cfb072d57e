package dev.executioner.internal.values;

import dev.executioner.Table;
import dev.executioner.array.NdArray;
import java.lang.reflect.Type;
import java.util.Map;

/** A frame or a series, as lists, arrays, maps and records. */
final class FrameConverter implements Converter {
  @Override
  public Object toPython(Object value) {
    return null;
  }

  @Override
  public Object fromPython(Node node, Class<?> type, Type generic) {
    if (!(node.content instanceof Frame frame)) {
      return null;
    } else if (type == Table.class) {
      return frame.table();
    } else if (type == NdArray.class) {
      return frame.isSeries() ? frame.asVector().content : null;
    }
    boolean isKeyed =
        (type == Object.class && frame.isSeriesWithLabels())
            || Map.class.isAssignableFrom(type)
            || Types.named(type, "scala.collection.Map") != null;
    boolean isList =
        type.isArray()
            || type == Object.class
            || Iterable.class.isAssignableFrom(type)
            || Types.named(type, "scala.collection.Iterable") != null;
    if (isKeyed || (!isList && Fields.of(type) != null)) {
      return ToJava.convert(frame.asDict(), generic);
    }
    return isList ? ToJava.convert(frame.asList(), generic) : null;
  }
}
