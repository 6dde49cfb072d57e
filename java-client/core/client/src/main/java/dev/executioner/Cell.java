package dev.executioner;

import dev.executioner.error.ExecutionerException;
import dev.executioner.error.PythonException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a cell of a {@link Workspace} has done.
 *
 * @param value that of its last expression, unless that was None or ended in a semicolon
 * @param displays what it has passed to {@code display()}, without figures
 * @param figures those of matplotlib, as PNG files
 * @param changedFiles the plain files that are new or have changed
 * @param error empty on success
 * @param rolledBack whether it failed, and all is as it was before it
 * @param variablesLost whether the interpreter has ended. The files stay, and the next cell gets a
 *     new one.
 * @param notRestored if it failed and variables and files were put back: what could not be, in
 *     words, such as a process that an earlier cell had started. {@code rolledBack} is then false.
 */
public record Cell(
    String stdout,
    String stderr,
    Optional<Display> value,
    List<Display> displays,
    List<byte[]> figures,
    List<String> changedFiles,
    List<String> deletedFiles,
    Optional<ExecutionerException> error,
    boolean rolledBack,
    boolean variablesLost,
    List<String> notRestored) {

  /** The value as a notebook prints it. */
  public Optional<String> text() {
    return value.map(Display::text);
  }

  /** All of it as plain text, as for a language model to read. */
  public String summary() {
    String summary =
        Stream.of(
                stdout,
                stderr,
                displays.stream().map(Display::text).collect(Collectors.joining("\n")),
                text().orElse(""),
                figures.isEmpty() ? "" : "Figures shown: " + figures.size(),
                changedFiles.isEmpty() ? "" : "Files written: " + String.join(", ", changedFiles),
                deletedFiles.isEmpty() ? "" : "Files deleted: " + String.join(", ", deletedFiles),
                error
                    .map(
                        e ->
                            e instanceof PythonException raised
                                ? raised.traceback()
                                : e.getMessage())
                    .orElse(""),
                rolledBack ? "The cell was undone: variables and files are as before it." : "",
                notRestored.isEmpty()
                    ? ""
                    : "Variables and files are as before the cell, but these are gone: "
                        + String.join(", ", notRestored)
                        + ".",
                variablesLost ? "All variables are lost. The files are still there." : "")
            .map(String::stripTrailing)
            .filter(part -> !part.isEmpty())
            .collect(Collectors.joining("\n"));
    return summary.isEmpty() ? "Done." : summary;
  }
}
