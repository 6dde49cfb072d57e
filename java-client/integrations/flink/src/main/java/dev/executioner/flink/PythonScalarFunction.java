package dev.executioner.flink;

import dev.executioner.ClientSettings;
import dev.executioner.Pool;
import dev.executioner.PoolSettings;
import dev.executioner.PyFunction;
import dev.executioner.Value;
import dev.executioner.error.ConversionException;
import java.lang.reflect.Field;
import java.util.Optional;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.inference.TypeStrategies;

/** A Python function for Flink's SQL. It takes any arguments, and SQL's null is {@code None}. */
public final class PythonScalarFunction extends ScalarFunction {
  private static final long serialVersionUID = 1;

  private final PoolSettings settings;
  private final String name;
  private final DataType result;
  private transient Pool pool;
  private transient PyFunction function;
  private transient boolean endsWithItsJob;

  /** For a function of the pool's setup. All tasks of a TaskManager share the pool. */
  public PythonScalarFunction(PoolSettings pool, String function, DataType result) {
    settings = pool;
    name = function;
    this.result = result;
  }

  @Override
  public void open(FunctionContext context) {
    Optional<RuntimeContext> task = taskOf(context);
    task.ifPresent(JobEnd::register);
    endsWithItsJob = task.isPresent();
    pool = settings.acquire();
    function = pool.function(name);
  }

  /** Flink keeps a function's task to itself. Empty if there is none, or it is out of reach. */
  private static Optional<RuntimeContext> taskOf(FunctionContext context) {
    try {
      Field task = FunctionContext.class.getDeclaredField("context");
      return task.trySetAccessible() && task.get(context) instanceof RuntimeContext found
          ? Optional.of(found)
          : Optional.empty();
    } catch (ReflectiveOperationException e) {
      return Optional.empty();
    }
  }

  /** Flink calls this for each row. */
  public Object eval(Object... arguments) {
    Value value = function.call(Rows.toPython(arguments));
    try {
      return Rows.fromPython(value, result);
    } catch (ConversionException e) {
      throw Results.refusalOf(name, result, e);
    }
  }

  @Override
  public void close() {
    if (pool != null) {
      pool.close();
      if (!endsWithItsJob) {
        ClientSettings.stopLingering();
      }
    }
  }

  /** Else the planner would start Python, for arguments that are constants. */
  @Override
  public boolean supportsConstantFolding() {
    return false;
  }

  @Override
  public TypeInference getTypeInference(DataTypeFactory types) {
    return TypeInference.newBuilder().outputTypeStrategy(TypeStrategies.explicit(result)).build();
  }
}
