package dev.executioner.internal;

/** Shortens text without parting the two halves of a surrogate pair. */
public final class Texts {
  private Texts() {}

  /** The start of the text, and then {@code mark} if more than {@code limit} chars were there. */
  public static String start(String text, int limit, String mark) {
    if (text.length() <= limit) {
      return text;
    }
    return text.substring(0, Character.isLowSurrogate(text.charAt(limit)) ? limit - 1 : limit)
        + mark;
  }

  /** At most the last {@code limit} chars. */
  public static String end(String text, int limit) {
    if (text.length() <= limit) {
      return text;
    }
    int from = text.length() - limit;
    return text.substring(Character.isLowSurrogate(text.charAt(from)) ? from + 1 : from);
  }
}
