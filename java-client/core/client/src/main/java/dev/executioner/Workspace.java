package dev.executioner;

import java.nio.charset.StandardCharsets;
import java.util.List;

/**
 * A sandboxed interpreter with files of its own, for code that nobody has reviewed. Open one for
 * each conversation or tenant. Calls from any thread take turns.
 *
 * <p>Paths are relative to the code's working folder, with {@code /} between their parts. After the
 * idle timeout, every call throws {@link dev.executioner.error.SessionLostException}.
 */
public interface Workspace extends AutoCloseable {
  /**
   * Runs code as a notebook cell. An exception, a timeout, a crash or a limit is in the result, and
   * is not thrown. Interrupting this thread stops the code.
   */
  Cell execute(String code);

  /** Creates or replaces a file, and the folders above it. */
  void write(String path, byte[] content);

  /** The same for text, in UTF-8. */
  default void write(String path, String text) {
    write(path, text.getBytes(StandardCharsets.UTF_8));
  }

  /** The content of a plain file. A link is refused. */
  byte[] read(String path);

  /** Removes a file, or a folder with all that it holds. */
  void delete(String path);

  /** The paths of all plain files. */
  List<String> files();

  /**
   * Keeps the variables and the files as they are now. It is refused where {@link Session#fork} is.
   */
  Checkpoint checkpoint();

  /** Goes back to the latest checkpoint that is open. */
  void rollback();

  /**
   * Goes back to this checkpoint, or forward to it. All checkpoints stay. If {@link
   * Checkpoint#notRestored} names anything, that is logged as a warning.
   */
  void rollback(Checkpoint checkpoint);

  /** Kills its processes and removes its files. */
  @Override
  void close();
}
