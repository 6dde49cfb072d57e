import org.apache.spark.sql.SparkSession;

class Spark extends Setting {
  final SparkSession spark =
      SparkSession.builder().master("local[1]").config("spark.ui.enabled", "false").getOrCreate();
}
