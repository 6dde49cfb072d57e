package dev.executioner.bench;

/** What to measure, written as {@code work/contender} or {@code work-size/contender}. */
record Case(String work, int size, String contender) {
  static Case parse(String name) {
    String[] halves = name.split("/");
    String[] work = halves[0].split("-");
    return new Case(work[0], work.length > 1 ? Integer.parseInt(work[1]) : 0, halves[1]);
  }
}
