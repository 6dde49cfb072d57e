package dev.executioner.internal.values;

import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds the properties of a class that is no record: its getters, setters and public fields. */
final class Beans {
  private static final ClassValue<List<String>> BESIDE_ITEMS =
      new ClassValue<>() {
        @Override
        protected List<String> computeValue(Class<?> type) {
          Class<?> base = lineage(type).filter(Beans::isOfTheJdk).findFirst().orElseThrow();
          if (base == Object.class || Modifier.isAbstract(base.getModifiers())) {
            return List.of(); // Its fields are where it keeps its items.
          }
          Map<String, Method> getters = getters(type);
          return ownFields(type)
              .filter(each -> isPublic(each) || getters.containsKey(each.getName()))
              .map(Field::getName)
              .toList();
        }
      };

  private Beans() {}

  /**
   * By name. Empty unless the class has a getter with its setter, and inherits no getter from the
   * JDK, whose state could not be restored.
   */
  static List<Fields.Field> properties(Class<?> type) {
    Map<String, Method> getters = getters(type);
    Map<String, List<Method>> setters =
        accessors(type, "set", 1)
            .filter(each -> !isOfTheJdk(each.getDeclaringClass()))
            .collect(Collectors.groupingBy(Beans::propertyName));
    Map<String, Fields.Field> found = new TreeMap<>();
    boolean hasPair = false;
    for (Field each : ownFields(type).filter(Beans::isPublic).toList()) {
      found.putIfAbsent(
          each.getName(), new Fields.Field(each.getName(), each.getGenericType(), each, each));
    }
    setters.forEach(
        (name, overloads) -> {
          if (overloads.size() == 1) {
            Member reader = found.containsKey(name) ? found.get(name).reader() : null;
            found.put(name, written(name, reader, overloads.get(0)));
          }
        });
    for (var entry : getters.entrySet()) {
      String name = entry.getKey();
      Method getter = entry.getValue();
      Method setter =
          setters.getOrDefault(name, List.of()).stream()
              .filter(each -> each.getParameterTypes()[0] == getter.getReturnType())
              .findAny()
              .orElse(null);
      hasPair |= setter != null;
      found.put(
          name,
          setter != null
              ? new Fields.Field(name, getter.getGenericReturnType(), getter, setter)
              : withoutItsSetter(type, name, getter, found.get(name)));
    }
    boolean hasStateOfTheJdk =
        accessors(type, "get|is", 0)
            .map(Method::getDeclaringClass)
            .anyMatch(each -> isOfTheJdk(each) && each != Object.class && !each.isInterface());
    return hasPair && !hasStateOfTheJdk ? new ArrayList<>(found.values()) : List.of();
  }

  /** The properties that a subclass adds to one of the JDK's collections or maps. */
  static List<String> besideItems(Class<?> type) {
    return isOfTheJdk(type) ? List.of() : BESIDE_ITEMS.get(type);
  }

  static boolean isOfTheJdk(Class<?> type) {
    return type.getClassLoader() == null
        || type.getClassLoader() == ClassLoader.getPlatformClassLoader();
  }

  /** It is set by a setter of another type, or through its field. With neither, it is computed. */
  private static Fields.Field withoutItsSetter(
      Class<?> type, String name, Method getter, Fields.Field other) {
    if (other != null) {
      return new Fields.Field(name, other.type(), getter, other.writer());
    }
    Field field =
        ownFields(type).filter(each -> each.getName().equals(name)).findAny().orElse(null);
    Type wanted =
        field == null || field.getType().isAssignableFrom(getter.getReturnType())
            ? getter.getGenericReturnType()
            : field.getGenericType();
    return new Fields.Field(name, wanted, getter, field);
  }

  private static Fields.Field written(String name, Member reader, Method setter) {
    return new Fields.Field(name, setter.getGenericParameterTypes()[0], reader, setter);
  }

  private static Map<String, Method> getters(Class<?> type) {
    return accessors(type, "get|is", 0)
        .filter(each -> each.getReturnType() != void.class && !isOfTheJdk(each.getDeclaringClass()))
        .collect(
            Collectors.toMap(
                Beans::propertyName,
                each -> each,
                (one, other) -> one.getName().startsWith("get") ? one : other));
  }

  private static Stream<Method> accessors(Class<?> type, String prefixes, int parameters) {
    return Arrays.stream(type.getMethods())
        .filter(each -> each.getName().matches("(" + prefixes + ")\\p{Lu}.*"))
        .filter(each -> each.getParameterCount() == parameters)
        .filter(each -> !Modifier.isStatic(each.getModifiers()) && !isNeedlessBridge(type, each));
  }

  /** A public class also gets bridges to what it inherits from one that is not public. */
  private static boolean isNeedlessBridge(Class<?> type, Method method) {
    return method.isBridge()
        && Arrays.stream(type.getMethods())
            .anyMatch(
                each ->
                    !each.isBridge()
                        && each.getName().equals(method.getName())
                        && each.getParameterCount() == method.getParameterCount());
  }

  /** As java.beans has it, that of getURL is "URL". */
  private static String propertyName(Method accessor) {
    String name = accessor.getName().replaceFirst("^(get|is|set)", "");
    boolean isCapitals = name.length() > 1 && Character.isUpperCase(name.charAt(1));
    return isCapitals ? name : Character.toLowerCase(name.charAt(0)) + name.substring(1);
  }

  /** Those that hold an instance's state and are not the JDK's, a subclass's first. */
  private static Stream<Field> ownFields(Class<?> type) {
    return lineage(type)
        .takeWhile(each -> !isOfTheJdk(each))
        .flatMap(each -> Arrays.stream(each.getDeclaredFields()))
        .filter(each -> (each.getModifiers() & (Modifier.STATIC | Modifier.TRANSIENT)) == 0)
        .filter(each -> !each.isSynthetic());
  }

  private static Stream<Class<?>> lineage(Class<?> type) {
    return Stream.<Class<?>>iterate(type, each -> each != null, Class::getSuperclass);
  }

  private static boolean isPublic(Field field) {
    return Modifier.isPublic(field.getModifiers());
  }
}
