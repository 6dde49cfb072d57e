package dev.executioner.array.internal;

import dev.executioner.array.DType;
import dev.executioner.array.NdArray;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.List;

/** Between Java's arrays of arrays and flat elements in row-major order. */
public final class Nested {
  private static final List<Class<?>> PRIMITIVES =
      Arrays.asList(
          boolean.class,
          byte.class,
          short.class,
          char.class,
          int.class,
          long.class,
          float.class,
          double.class);
  private static final List<DType> DTYPES =
      Arrays.asList(
          DType.BOOL,
          DType.INT8,
          DType.INT16,
          DType.UINT16,
          DType.INT32,
          DType.INT64,
          DType.FLOAT32,
          DType.FLOAT64);

  private Nested() {}

  /** How many pairs of brackets the type has. */
  public static int rank(Class<?> type) {
    return type.isArray() ? 1 + rank(type.getComponentType()) : 0;
  }

  public static NdArray flatten(Object[] rows) {
    Class<?> element = rows.getClass();
    long[] shape = new long[rank(element)];
    Object first = rows;
    for (int axis = 0; axis < shape.length; axis++) {
      element = element.getComponentType();
      shape[axis] = first == null ? 0 : Array.getLength(first);
      first = shape[axis] == 0 ? null : Array.get(first, 0);
    }
    if (!element.isPrimitive()) {
      throw new IllegalArgumentException(
          "a " + rows.getClass().getSimpleName() + " is no array of primitives");
    }
    DType dtype = DTYPES.get(PRIMITIVES.indexOf(element));
    long size = Handles.byteSize(dtype, shape) / dtype.itemSize();
    if (size > Integer.MAX_VALUE - 8) {
      throw new IllegalArgumentException(
          Handles.describe(dtype, shape)
              + " has more elements than a Java array holds; use a SharedArray");
    }
    Object flat = Array.newInstance(element, (int) size);
    gather(rows, shape, new int[shape.length], 0, flat, 0);
    return new PrimitiveArray(dtype, flat, (int) size, shape);
  }

  /** {@code flat} is a Java array that fills the shape. */
  public static Object split(Object flat, long[] shape) {
    int[] lengths = Arrays.stream(shape).mapToInt(Math::toIntExact).toArray();
    Object rows = Array.newInstance(flat.getClass().getComponentType(), lengths);
    scatter(flat, 0, rows, shape.length);
    return rows;
  }

  /** Returns where the next row goes. */
  private static int gather(Object row, long[] shape, int[] place, int axis, Object flat, int at) {
    if (row == null || Array.getLength(row) != shape[axis]) {
      throw new IllegalArgumentException(
          "the row at "
              + Arrays.toString(Arrays.copyOf(place, axis))
              + (row == null
                  ? " is null"
                  : " has a length of "
                      + Array.getLength(row)
                      + ", and the first of "
                      + shape[axis]));
    } else if (axis == shape.length - 1) {
      System.arraycopy(row, 0, flat, at, (int) shape[axis]);
      return at + (int) shape[axis];
    }
    int next = at;
    for (place[axis] = 0; place[axis] < shape[axis]; place[axis]++) {
      next = gather(((Object[]) row)[place[axis]], shape, place, axis + 1, flat, next);
    }
    return next;
  }

  private static int scatter(Object flat, int at, Object rows, int rank) {
    if (rank == 1) {
      System.arraycopy(flat, at, rows, 0, Array.getLength(rows));
      return at + Array.getLength(rows);
    }
    int next = at;
    for (Object row : (Object[]) rows) {
      next = scatter(flat, next, row, rank - 1);
    }
    return next;
  }
}
