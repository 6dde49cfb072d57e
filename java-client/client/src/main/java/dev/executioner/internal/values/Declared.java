package dev.executioner.internal.values;

import dev.executioner.Value;
import dev.executioner.array.ArraySpec;
import dev.executioner.array.NdArray;
import dev.executioner.error.ExecutionerException.Context;
import dev.executioner.internal.proto.Values;
import java.util.Arrays;
import java.util.Locale;

/** What a caller has declared of an array. A null spec declares nothing. */
public final class Declared {
  private Declared() {}

  public static Values.ArraySpec message(ArraySpec spec) {
    if (spec == null) {
      return Values.ArraySpec.getDefaultInstance();
    }
    Values.ArraySpec.Builder message = Values.ArraySpec.newBuilder().setDtype(spec.dtype().name());
    spec.shape()
        .ifPresentOrElse(
            shape -> Arrays.stream(shape).forEach(message::addShape),
            () -> message.setAnyShape(true));
    return message.build();
  }

  public static void check(ArraySpec spec, Value value, String name, Context context) {
    if (spec == null) {
      return;
    }
    NdArray array = value.kind() == Value.Kind.ARRAY ? value.asArray() : null;
    if (array == null || !spec.accepts(array.dtype(), array.shape())) {
      Object came =
          array != null
              ? array
              : "not an array (" + value.kind().name().toLowerCase(Locale.ROOT) + ")";
      throw new Refusal("declared as " + spec + ", but it is " + came).named(name, context);
    }
  }
}
