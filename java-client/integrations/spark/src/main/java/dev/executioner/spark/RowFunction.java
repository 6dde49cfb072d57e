package dev.executioner.spark;

import dev.executioner.Pool;
import dev.executioner.PoolSettings;
import dev.executioner.PyFunction;
import dev.executioner.Value;
import java.io.Serializable;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.Arrays;
import java.util.function.Function;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.expressions.UserDefinedFunction;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.util.TaskCompletionListener;

/** A function that Spark calls for each row. Each task deserializes a copy of its own. */
final class RowFunction implements InvocationHandler, Serializable {
  private static final long serialVersionUID = 1;

  private final PoolSettings settings;
  private final String name;
  private final DataType type;
  private final Duration timeout;
  private final SessionZone zone = SessionZone.ofActiveSession();
  private transient TaskContext task;
  private transient PyFunction function;
  private transient Cells cells;

  RowFunction(PoolSettings settings, String name, DataType type, Duration timeout) {
    this.settings = settings;
    this.name = name;
    this.type = type;
    this.timeout = timeout;
  }

  /** Spark has an interface, and a method that takes it, for each number of arguments. */
  UserDefinedFunction taking(int arguments) {
    try {
      Class<?> shape = Class.forName("org.apache.spark.sql.api.java.UDF" + arguments);
      Object proxy = Proxy.newProxyInstance(shape.getClassLoader(), new Class<?>[] {shape}, this);
      Method udf = functions.class.getMethod("udf", shape, DataType.class);
      return ((UserDefinedFunction) udf.invoke(null, proxy, type)).withName(name);
    } catch (ReflectiveOperationException e) {
      throw new IllegalArgumentException("a function takes 0 to 22 arguments, not " + arguments, e);
    }
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] given) throws Exception {
    if (method.getDeclaringClass() == Object.class) {
      return method.getName().equals("equals") ? proxy == given[0] : method.invoke(this);
    }
    Object[] arguments = given == null ? new Object[0] : given;
    TaskContext current = TaskContext.get();
    if (current == null) { // The driver's optimizer applies functions to the rows that it holds.
      try (Pool pool = settings.acquire(1)) {
        return call(new Cells(zone.get()), arguments, function(pool)::call);
      }
    }
    if (current != task) {
      Pool pool = Tasks.acquire(settings);
      current.addTaskCompletionListener((TaskCompletionListener) ended -> pool.close());
      function = function(pool);
      cells = new Cells(zone.get());
      task = current;
    }
    return call(cells, arguments, each -> Tasks.awaitOrCancel(function.callAsync(each)));
  }

  private Object call(Cells cells, Object[] arguments, Function<Object[], Value> python) {
    try (Value result = python.apply(Arrays.stream(arguments).map(cells::toPython).toArray())) {
      return cells.fromPython(result, type);
    }
  }

  private PyFunction function(Pool pool) {
    return timeout == null ? pool.function(name) : pool.function(name).withTimeout(timeout);
  }
}
