package dev.executioner.bench;

/** A wrong answer ends the measurement. */
final class Check {
  private Check() {}

  static void equal(String expected, String actual) {
    if (!expected.equals(actual)) {
      throw new AssertionError("wrong result: expected " + expected + ", got " + actual);
    }
  }

  static void has(String expected, String actual) {
    if (!actual.contains(expected)) {
      throw new AssertionError("wrong result: expected " + expected + " in " + actual);
    }
  }

  static void equal(double expected, double actual) {
    if (expected != actual) {
      throw new AssertionError("wrong result: expected " + expected + ", got " + actual);
    }
  }
}
