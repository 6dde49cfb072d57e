package dev.executioner.internal.api;

import static java.util.stream.Collectors.joining;

import dev.executioner.PyFunction;
import dev.executioner.PyIterator;
import dev.executioner.PyObject;
import dev.executioner.Value;
import dev.executioner.internal.Errors;
import dev.executioner.internal.proto.Calls.Operation;
import dev.executioner.internal.rpc.Pending;
import dev.executioner.internal.rpc.Released;
import dev.executioner.internal.rpc.Reply;
import dev.executioner.internal.values.Fields;
import dev.executioner.internal.values.Types;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.Stream;

/** A Java interface, implemented by Python functions. */
final class Binding implements InvocationHandler {
  private record Target(String name, RemoteFunction function, Function<Object[], ?> call) {}

  private final Class<?> type;
  private final Map<Method, Target> targets = new HashMap<>();
  private final Runnable onClose;
  private final AtomicBoolean isClosed = new AtomicBoolean();

  private Binding(Class<?> type, Runnable onClose) {
    this.type = type;
    this.onClose = onClose;
  }

  /** {@code object} is asked which methods there are; {@code functions} gives them by name. */
  static <T> T of(
      Class<T> type,
      Host host,
      PyObject object,
      Function<String, PyFunction> functions,
      Runnable onClose) {
    if (!type.isInterface()) {
      throw new IllegalArgumentException(type.getName() + " is not an interface");
    }
    List<Method> methods =
        Stream.of(type.getMethods())
            .filter(method -> Modifier.isAbstract(method.getModifiers()) && !isObjects(method))
            .toList();
    List<String> names = methods.stream().flatMap(Binding::spellings).distinct().toList();
    List<Value> found =
        host.operation(Operation.OPERATION_HAS_METHODS).call(object, names).asList();
    Binding binding = new Binding(type, onClose);
    for (Method method : methods) {
      Optional<String> name =
          spellings(method).filter(each -> found.get(names.indexOf(each)).asBoolean()).findFirst();
      if (name.isPresent()) {
        Type result = Types.resolve(method.getGenericReturnType(), type);
        if (!(functions.apply(name.get()) instanceof RemoteFunction function)) {
          throw new IllegalArgumentException(
              "the settings must return the function that they get, or one made from it");
        }
        binding.targets.put(method, new Target(name.get(), function, call(function, result)));
      } else if (!binding.isClose(method)) {
        throw Errors.invalid(
            object
                + " has nothing callable named "
                + String.join(" or ", spellings(method).toList())
                + ", which "
                + type.getSimpleName()
                + " needs");
      }
    }
    if (!Released.isAt(host.connection())) {
      binding.checkArity(host, object);
    }
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, binding));
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] args) throws Throwable {
    Object[] arguments = args == null ? new Object[0] : args;
    Target target = targets.get(method);
    if (method.isDefault()) {
      // Unlike invokeDefault, this also reaches an interface that is not public.
      return MethodHandles.privateLookupIn(method.getDeclaringClass(), MethodHandles.lookup())
          .unreflectSpecial(method, method.getDeclaringClass())
          .asFixedArity()
          .bindTo(proxy)
          .invokeWithArguments(arguments);
    } else if (isClose(method)) {
      close(target);
      return null;
    } else if (target != null) {
      return target.call().apply(method.isVarArgs() ? spread(arguments) : arguments);
    }
    return switch (method.getName()) {
      case "equals" -> proxy == arguments[0];
      case "hashCode" -> System.identityHashCode(proxy);
      default -> type.getSimpleName() + " in Python";
    };
  }

  private void close(Target target) {
    if (isClosed.compareAndSet(false, true)) {
      try {
        if (target != null) {
          target.function().call().close();
        }
      } finally {
        onClose.run();
      }
    }
  }

  private void checkArity(Host host, PyObject object) {
    List<List<Object>> calls = new ArrayList<>();
    targets.forEach(
        (method, target) ->
            calls.add(
                List.of(
                    target.name(),
                    method.getParameterCount() - (method.isVarArgs() ? 1 : 0),
                    method.isVarArgs(),
                    target.function().keywordNames())));
    Iterator<Value> misfits =
        host.operation(Operation.OPERATION_CHECK_ARITY).call(object, calls).asList().iterator();
    for (Method method : targets.keySet()) {
      Value misfit = misfits.next();
      if (!misfit.isNone()) {
        String parameters =
            Stream.of(method.getParameterTypes()).map(Class::getSimpleName).collect(joining(", "));
        throw Errors.invalid(
            "%s.%s(%s) cannot call %s"
                .formatted(type.getSimpleName(), method.getName(), parameters, misfit.asString()));
      }
    }
  }

  /** How a method with this result is called. */
  private static Function<Object[], ?> call(RemoteFunction function, Type result) {
    Class<?> raw = Types.raw(result);
    Function<Value, Object> item = converter(Types.argument(result, 0));
    if (raw == PyObject.class) {
      return function::callForObject;
    } else if (raw == PyIterator.class) {
      return function::iterate;
    } else if (raw == CompletableFuture.class
        || raw == CompletionStage.class
        || raw == Future.class) {
      Function<Object[], Future<?>> start =
          arguments ->
              Pending.future(() -> function.start(arguments, false), item.compose(Reply::value));
      return start;
    } else if (raw == Stream.class) {
      return arguments -> function.iterate(arguments).stream().map(item);
    } else if (raw == Iterator.class) {
      return arguments -> function.iterate(arguments).stream().map(item).iterator();
    } else if (raw == void.class) {
      return arguments -> {
        function.callForNothing(arguments);
        return null;
      };
    }
    return converter(result).compose(function::call);
  }

  /**
   * The caller never sees the value, so unless its arrays are in the result they are closed here.
   */
  private static Function<Value, Object> converter(Type type) {
    boolean keepsArrays = Types.canHoldArrays(type);
    return value -> {
      Object result = type == Void.class ? null : value.as(type);
      if (!keepsArrays) {
        value.close();
      }
      return result;
    };
  }

  private static Object[] spread(Object[] arguments) {
    List<Object> all = new ArrayList<>(Arrays.asList(arguments));
    Object rest = all.remove(all.size() - 1);
    for (int index = 0; index < Array.getLength(rest); index++) {
      all.add(Array.get(rest, index));
    }
    return all.toArray();
  }

  private static Stream<String> spellings(Method method) {
    return Stream.of(method.getName(), Fields.snakeCase(method.getName())).distinct();
  }

  private boolean isClose(Method method) {
    return AutoCloseable.class.isAssignableFrom(type)
        && method.getName().equals("close")
        && method.getParameterCount() == 0;
  }

  private static boolean isObjects(Method method) {
    return Stream.of(Object.class.getMethods())
        .anyMatch(
            each ->
                each.getName().equals(method.getName())
                    && Arrays.equals(each.getParameterTypes(), method.getParameterTypes()));
  }
}
