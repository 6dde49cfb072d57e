package dev.executioner.flink;

import dev.executioner.ClientSettings;
import org.apache.flink.api.common.functions.RuntimeContext;

/**
 * Ends a job's pools and servers just before Flink closes the job's class loader. Until then they
 * linger, so a task that restarts finds its model loaded.
 */
final class JobEnd {
  private JobEnd() {}

  static void register(RuntimeContext task) {
    task.registerUserCodeClassLoaderReleaseHookIfAbsent(
        JobEnd.class.getName(), ClientSettings::stopLingering);
  }
}
