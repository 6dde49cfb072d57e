import dev.executioner.Executioner;
import dev.executioner.Snippet;
import dev.executioner.Workspace;

/** Prints what confined code finds of the passwords in this JVM's variables and arguments. */
public class Confined {
  private static final String LOOK =
      """
      import os, subprocess
      read = subprocess.getoutput("cat /proc/%d/cmdline /proc/self/cmdline /proc/$PPID/environ")
      print("made-up" in read, os.environ.get("PASSWORD"), os.environ.get("NAMED"))
      """
          .formatted(ProcessHandle.current().pid());

  public static void main(String[] arguments) {
    try (Executioner free = Executioner.start();
        Workspace workspace = free.openWorkspace();
        Executioner confined = Executioner.builder().sandbox().environment("NAMED", "1").start()) {
      System.out.print(free.run(Snippet.of(LOOK)).stdout());
      System.out.print(workspace.execute(LOOK).stdout());
      System.out.print(confined.run(Snippet.of(LOOK)).stdout());
    }
  }
}
