package dev.executioner;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class SigtermTest {
  @Test
  void whenItIsIgnoredCallsGoOnAndTheirOwnChildrenStillHeedIt() {
    try (Executioner py = Executioner.builder().ignoreSigterm().start();
        Session session = py.openSession()) {
      long worker = session.eval("__import__('os').getpid()").asLong();
      ProcessHandle server =
          ProcessHandle.of(worker)
              .flatMap(ProcessHandle::parent)
              .flatMap(ProcessHandle::parent)
              .orElseThrow();
      Callback terminateAll =
          args -> {
            server.descendants().forEach(ProcessHandle::destroy);
            return server.destroy();
          };
      assertThat(session.eval(Snippet.of("f()").input("f", terminateAll)).asBoolean()).isTrue();
      String children =
          """
          import multiprocessing, subprocess, time
          forked = multiprocessing.get_context("fork").Process(target=time.sleep, args=(60,))
          forked.start()
          forked.terminate()
          forked.join()
          other = subprocess.Popen(["sleep", "60"])
          other.terminate()
          [forked.exitcode, other.wait()]
          """;
      assertThat(py.eval(children).as(int[].class)).containsExactly(-15, -15);
      assertThat(session.eval("__import__('os').getpid()").asLong()).isEqualTo(worker);
    }
  }
}
