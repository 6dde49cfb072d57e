package dev.executioner.bench;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;

/** What this JVM and all its descendant processes use, from Linux's {@code /proc}. */
final class Usage {
  private static final long NANOS_PER_TICK = 10_000_000;

  private Usage() {}

  static long cpuNanos() {
    return cpuNanos(ProcessHandle.current()) + descendantsCpuNanos();
  }

  static long descendantsCpuNanos() {
    return ProcessHandle.current().descendants().mapToLong(Usage::cpuNanos).sum();
  }

  /** User and system time, with that of the children which the process has reaped. */
  private static long cpuNanos(ProcessHandle process) {
    return lines(process, "stat")
        .flatMap(line -> Arrays.stream(line.substring(line.lastIndexOf(')')).split(" "), 12, 16))
        .mapToLong(ticks -> Long.parseLong(ticks) * NANOS_PER_TICK)
        .sum();
  }

  static long heapAfterCollection() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }

  /** The live heap, the shared memory, and all that the descendants hold; each page once. */
  static long heldBytes() {
    return heapAfterCollection()
        + bytes(ProcessHandle.current(), "Pss_Shmem:")
        + descendantsBytes("Pss:");
  }

  static long descendantsPrivateBytes() {
    return descendantsBytes("Private_Dirty:") + descendantsBytes("Private_Clean:");
  }

  private static long descendantsBytes(String field) {
    return ProcessHandle.current().descendants().mapToLong(each -> bytes(each, field)).sum();
  }

  private static long bytes(ProcessHandle process, String field) {
    return lines(process, "smaps_rollup")
        .filter(line -> line.startsWith(field))
        .mapToLong(line -> Long.parseLong(line.split(" +")[1]) * 1024)
        .sum();
  }

  private static Stream<String> lines(ProcessHandle process, String file) {
    try {
      return Files.readAllLines(Path.of("/proc/" + process.pid(), file)).stream();
    } catch (IOException ended) {
      return Stream.empty();
    }
  }
}
