package dev.executioner.bench;

import java.util.Arrays;

/** Prints the figures of one case for the driver, in nanoseconds and bytes. The last one counts. */
record Figures(String name) {
  void put(String figure, double value) {
    System.out.println("\n@figure " + name + " " + figure + " " + value);
  }

  void putTimes(long[] nanos, double totalCpuNanos) {
    long[] sorted = Arrays.stream(nanos).sorted().toArray();
    put("p50", sorted[sorted.length / 2]);
    put("p99", sorted[sorted.length * 99 / 100]);
    put("cpu", totalCpuNanos / sorted.length);
  }
}
