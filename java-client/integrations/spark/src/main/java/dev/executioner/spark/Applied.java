package dev.executioner.spark;

import java.io.Serializable;
import java.lang.reflect.InvocationTargetException;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MapPartitions;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructField;
import scala.Function1;
import scala.collection.Iterator;

/**
 * The work as a step of the input's own plan. It is the step behind {@code mapPartitions}, so Spark
 * treats it alike: each action plans it anew, a cache of it follows the tables that it reads, and
 * those cannot be overwritten with it.
 *
 * <p>That step takes and gives one column. Here each is a struct of a whole row, which spares
 * turning the rows into Java objects.
 */
final class Applied implements Function1<Iterator<Object>, Iterator<Object>>, Serializable {
  private static final long serialVersionUID = 1;

  private final Work work;

  private Applied(Work work) {
    this.work = work;
  }

  static Dataset<Row> to(Dataset<?> input, Work work) {
    LogicalPlan rows =
        input.select(functions.struct(functions.col("*"))).queryExecution().analyzed();
    StructField result =
        new StructField("row", work.output(input.schema()), false, Metadata.empty());
    LogicalPlan step =
        new MapPartitions(new Applied(work), DataTypeUtils.toAttribute(result), rows);
    // The step's rows are not in the packed form that a shuffle needs. A plain select would pack
    // them, but the optimizer may move that past the shuffle. It leaves a generator in its place.
    return datasetOf(step, input).selectExpr("inline(array(row))");
  }

  /** Spark 3.5 and 4 have this factory in different classes, each that of their datasets. */
  @SuppressWarnings("unchecked")
  private static Dataset<Row> datasetOf(LogicalPlan plan, Dataset<?> sibling) {
    SparkSession session = sibling.sparkSession();
    try {
      Class<?> datasets = sibling.getClass();
      Class<?> sessions = datasets.getMethod("sparkSession").getReturnType();
      return (Dataset<Row>)
          datasets.getMethod("ofRows", sessions, LogicalPlan.class).invoke(null, session, plan);
    } catch (InvocationTargetException e) {
      throw new IllegalArgumentException("Spark refused the plan: " + e.getCause(), e.getCause());
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(
          "executioner-spark needs Spark 3.5 or 4, and cannot plan for " + session.version(), e);
    }
  }

  @Override
  @SuppressWarnings({"unchecked", "deprecation"}) // Scala 2.12 has only these converters.
  public Iterator<Object> apply(Iterator<Object> structs) {
    java.util.Iterator<?> rows = scala.collection.JavaConverters.asJavaIterator(structs);
    java.util.Iterator<?> results = new Partition(work, (java.util.Iterator<InternalRow>) rows);
    return scala.collection.JavaConverters.asScalaIterator((java.util.Iterator<Object>) results);
  }

  @Override
  public String toString() {
    return "Python(" + work.function() + ")";
  }
}
