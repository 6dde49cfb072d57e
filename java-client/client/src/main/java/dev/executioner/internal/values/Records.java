package dev.executioner.internal.values;

import dev.executioner.Value.Kind;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** Reads and makes records by reflection. */
public final class Records {
  record Shape(
      List<RecordComponent> components,
      List<Node> names,
      List<String> snakeCaseNames,
      List<Method> accessors,
      Constructor<?> constructor) {}

  private static final ClassValue<Shape> SHAPES =
      new ClassValue<>() {
        @Override
        protected Shape computeValue(Class<?> type) {
          List<RecordComponent> components = List.of(type.getRecordComponents());
          List<Method> accessors = components.stream().map(RecordComponent::getAccessor).toList();
          try {
            Constructor<?> constructor =
                type.getDeclaredConstructor(
                    components.stream().map(RecordComponent::getType).toArray(Class<?>[]::new));
            // Where this is refused, the call says so, unless the record is public anyway.
            constructor.trySetAccessible();
            accessors.forEach(Method::trySetAccessible);
            return new Shape(
                components,
                components.stream().map(each -> new Node(Kind.STR, each.getName())).toList(),
                components.stream().map(each -> snakeCase(each.getName())).toList(),
                accessors,
                constructor);
          } catch (NoSuchMethodException e) {
            throw new IllegalStateException("every record has a canonical constructor", e);
          }
        }
      };

  private Records() {}

  /** Python's spelling of a Java name: {@code inferShape} is {@code infer_shape}. */
  public static String snakeCase(String name) {
    return name.replaceAll("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_")
        .toLowerCase(Locale.ROOT);
  }

  static Shape shape(Class<?> type) {
    return SHAPES.get(type);
  }

  static List<Object> read(Record record) {
    List<Method> accessors = SHAPES.get(record.getClass()).accessors();
    Object[] values = new Object[accessors.size()];
    try {
      for (int index = 0; index < values.length; index++) {
        values[index] = accessors.get(index).invoke(record);
      }
    } catch (ReflectiveOperationException e) {
      throw refused("read", record.getClass(), e);
    }
    return Arrays.asList(values);
  }

  static Object make(Class<?> type, Object[] values) {
    try {
      return SHAPES.get(type).constructor().newInstance(values);
    } catch (ReflectiveOperationException e) {
      throw refused("made", type, e);
    }
  }

  private static Refusal refused(String verb, Class<?> type, ReflectiveOperationException error) {
    Throwable cause = error instanceof InvocationTargetException ? error.getCause() : error;
    String remedy =
        error instanceof IllegalAccessException ? "; open its package to dev.executioner" : "";
    return new Refusal(
        "a " + type.getSimpleName() + " cannot be " + verb + ": " + cause + remedy, cause);
  }
}
