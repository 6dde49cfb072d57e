package dev.executioner.error;

/** The call did not end within its timeout, which includes the wait for an interpreter. */
public final class DeadlineExceededException extends ExecutionerException {
  private static final long serialVersionUID = 1;

  /** For tests that fake Python. */
  public DeadlineExceededException(String message, Context context) {
    super(message, context);
  }
}
