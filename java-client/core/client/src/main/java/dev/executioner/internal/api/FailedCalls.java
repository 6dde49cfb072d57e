package dev.executioner.internal.api;

import dev.executioner.internal.Errors;
import dev.executioner.internal.Threads;
import dev.executioner.internal.proto.Saved.SavedCall;
import dev.executioner.internal.proto.Service.Folder;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.System.Logger.Level;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/** The folder in which a client saves its failed calls. */
final class FailedCalls {
  private static final byte[] TITLE = "executioner call 2\n".getBytes(StandardCharsets.US_ASCII);

  /** So that a function that always fails does not fill the disk. */
  private static final int MAX_FILES = 100;

  private final Path folder;
  private final String fingerprint;
  private final Supplier<List<Folder>> code;
  private final AtomicInteger room = new AtomicInteger(MAX_FILES);

  FailedCalls(Path folder, String fingerprint, Supplier<List<Folder>> code) {
    try {
      this.folder = Files.createDirectories(folder);
    } catch (IOException e) {
      throw Errors.invalid("failed calls cannot be saved in " + folder + ": " + e);
    }
    this.fingerprint = fingerprint;
    this.code = code;
  }

  boolean isFull() {
    return room.get() == 0;
  }

  /** Blocks for as long as the disk takes. The file is for this user alone. */
  void save(String name, Supplier<SavedCall.Builder> call) {
    int left = room.getAndUpdate(count -> Math.max(0, count - 1));
    if (left == 0) {
      return;
    }
    try {
      SavedCall whole = call.get().setFingerprint(fingerprint).addAllImportPath(code.get()).build();
      String stem = name.substring(0, Math.min(name.length(), 60)).replaceAll("\\W", "_");
      Path file = Files.createTempFile(folder, stem + "-", ".call");
      try (OutputStream out = Files.newOutputStream(file)) {
        out.write(TITLE);
        whole.writeTo(out);
      }
      String more = left == 1 ? "; no more will be" : "";
      Threads.LOG.log(Level.WARNING, "a failed call was saved as {0}{1}", file, more);
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      Threads.LOG.log(Level.WARNING, "a failed call could not be saved in " + folder, e);
    }
  }
}
