package dev.executioner.internal.system;

import static org.assertj.core.api.Assertions.assertThat;

import dev.executioner.support.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** What only a real Windows does, with stand-ins that any system has. */
class WindowsTest {
  private final Platform windows = new Windows();

  /** Java cannot follow an execution alias, as it cannot follow this link. */
  @Test
  @DisabledOnOs(OS.WINDOWS)
  void anAliasMayBeAPythonAndAFolderMayNot(@TempDir Path folder) throws IOException {
    Path alias = Files.createSymbolicLink(folder.resolve("python.exe"), folder.resolve("nowhere"));
    assertThat(windows.mayBeProgram(alias)).isTrue();
    assertThat(windows.mayBeProgram(folder)).isFalse();
    assertThat(windows.mayBeProgram(folder.resolve("py.exe"))).isFalse();
  }

  /** A missing parent stands in for a virus scanner. */
  @Test
  void aRenameThatFailsForAMomentIsTriedAgain(@TempDir Path folder) throws Exception {
    Path made = Files.createDirectory(folder.resolve("made"));
    Path target = folder.resolve("pythons/kept");
    FutureTask<Path> renaming =
        new FutureTask<>(
            () -> {
              windows.rename(made, target);
              return target;
            });
    Thread thread = new Thread(renaming);
    thread.start();
    Await.until("it pauses", () -> thread.getState() == Thread.State.TIMED_WAITING);
    Files.createDirectory(target.getParent());
    assertThat(renaming.get()).isDirectory();
  }

  @Test
  void theInstallerFindsTheLibrariesOfTheJreAfterTheSystems() {
    assertThat(windows.variablesForInstaller().get("PATH"))
        .endsWith(";" + Path.of(System.getProperty("java.home"), "bin"));
  }
}
