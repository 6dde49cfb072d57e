package com.example;

import dev.executioner.PoolSettings;
import dev.executioner.Snippet;
import dev.executioner.flink.PythonMap;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

public final class Job {
  public static void main(String[] args) throws Exception {
    var env = StreamExecutionEnvironment.getExecutionEnvironment();
    PoolSettings pool = PoolSettings.of(Snippet.of("from digits import is_read_right"));
    var checked =
        PythonMap.of(pool, "is_read_right", Boolean.class).apply(env.fromSequence(1000, 1796));
    int right = checked.filter(each -> each).executeAndCollect(797).size();
    System.out.println(right + " of 797 digits were read right");
  }
}
