package dev.executioner.faults;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.executioner.Executioner;
import dev.executioner.Pool;
import dev.executioner.Session;
import dev.executioner.Snippet;
import dev.executioner.Workspace;
import dev.executioner.WorkspaceSpec;
import dev.executioner.array.DType;
import dev.executioner.array.NdArray;
import dev.executioner.array.SharedArray;
import dev.executioner.error.UnauthenticatedException;
import dev.executioner.error.UnavailableException;
import dev.executioner.support.Await;
import dev.executioner.support.Load;
import dev.executioner.support.Server;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Behind real proxies. With -Dsilence=60 nginx's timeouts and the heartbeat are the default ones.
 */
@Tag("faults")
class ProxiesTest {
  private static final int SILENCE = Integer.getInteger("silence", 2);
  private static final String HEARTBEAT = "--heartbeat=" + (SILENCE == 60 ? 20 : 0.2);
  private static final String NAME = "__import__('os').environ['SERVER']";

  /** nginx names itself in each answer. HAProxy does not, so it has to be noticed otherwise. */
  enum Front {
    NGINX(false),
    NGINX_ON_A_SOCKET(true),
    HAPROXY(false),
    HAPROXY_ON_A_SOCKET(true);

    final boolean isOnASocket;

    Front(boolean isOnASocket) {
      this.isOnASocket = isOnASocket;
    }
  }

  @TempDir Path folder;
  private final List<Server> servers = new ArrayList<>();
  private Process proxy;
  private String front;

  private static String freeAddress() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 0, InetAddress.getLoopbackAddress())) {
      return "127.0.0.1:" + socket.getLocalPort();
    }
  }

  private Executioner connect(Front kind, int replicas, String heartbeat) throws IOException {
    Path token = Files.writeString(folder.resolve("token"), "the-first-token-of-all\n");
    List<String> addresses = new ArrayList<>();
    for (int each = 0; each < replicas; each++) {
      String address = freeAddress();
      addresses.add(address);
      servers.add(
          new Server(
              "--bind=" + address,
              "--token-file=" + token,
              "--environment=SERVER=" + each,
              heartbeat));
    }
    String listen = kind.isOnASocket ? servers.get(0).folder + "/front" : freeAddress();
    front = kind.isOnASocket ? "unix://" + listen : listen;
    List<String> command =
        switch (kind) {
          case NGINX -> nginx(listen, addresses);
          case NGINX_ON_A_SOCKET -> nginx("unix:" + listen, addresses);
          case HAPROXY, HAPROXY_ON_A_SOCKET -> haproxy(listen, addresses);
        };
    proxy = new ProcessBuilder(command).inheritIO().start();
    Path code = Files.createDirectory(folder.resolve("code"));
    Files.writeString(code.resolve("ours.py"), "ANSWER = 42\n" + "#".repeat(200_000));
    return Executioner.builder().tokenFile(token).importPath(code).connect(front);
  }

  private List<String> nginx(String listen, List<String> addresses) throws IOException {
    String upstream =
        addresses.stream().map("server %s max_fails=0;"::formatted).collect(joining(" "));
    Path settings =
        Files.writeString(
            folder.resolve("nginx.conf"),
            """
            daemon off; master_process off; pid nginx.pid; error_log errors; events {}
            http {
              access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
              uwsgi_temp_path .; scgi_temp_path .;
              grpc_read_timeout %1$ds; grpc_send_timeout %1$ds; client_body_timeout %1$ds;
              upstream python { %2$s }
              server { listen %3$s http2; client_max_body_size 0; location / { grpc_pass grpc://python; } }
            }
            """
                .formatted(SILENCE, upstream, listen));
    return List.of("nginx", "-p", folder.toString(), "-c", settings.toString());
  }

  private List<String> haproxy(String listen, List<String> addresses) throws IOException {
    String upstream =
        addresses.stream().map("  server %1$s %1$s proto h2"::formatted).collect(joining("\n"));
    Path settings =
        Files.writeString(
            folder.resolve("haproxy.cfg"),
            """
            listen python
              mode http
              maxconn 100
              timeout connect 60s
              timeout client 60s
              timeout server 60s
              balance roundrobin
              bind %s proto h2
            %s
            """
                .formatted(listen, upstream));
    return List.of("haproxy", "-n", "100", "-f", settings.toString());
  }

  @AfterEach
  void stop() throws IOException {
    if (proxy != null) {
      Await.result(proxy.destroyForcibly().onExit());
    }
    for (Server each : servers) {
      each.close();
    }
  }

  private static Snippet outlast() {
    return Snippet.of("import time; time.sleep(%d + 1.5); 7".formatted(SILENCE));
  }

  @ParameterizedTest
  @EnumSource(names = {"NGINX", "NGINX_ON_A_SOCKET"})
  void idleAndBusySessionsOutlastItsTimeouts(Front kind) throws IOException {
    try (Executioner py = connect(kind, 1, HEARTBEAT)) {
      Session idle = py.openSession(Snippet.of("x = 1"));
      assertThat(py.openSession().eval(outlast()).asLong()).isEqualTo(7);
      assertThat(idle.get("x").asLong()).isEqualTo(1);
      assertThat(py.whyMemoryIsNotShared()).contains("the server is behind a proxy");
    }
  }

  @Test
  void withoutHeartbeatsTheyWouldNot() throws IOException {
    try (Executioner py = connect(Front.NGINX, 1, "--heartbeat=1000")) {
      assertThat(assertThrows(UnavailableException.class, () -> py.openSession().eval(outlast())))
          .hasMessageContaining("see the proxy's log");
    }
  }

  @ParameterizedTest
  @EnumSource
  void twoReplicasBothTakeEveryKindOfWork(Front kind) throws IOException {
    try (Executioner py = connect(kind, 2, HEARTBEAT)) {
      try (Workspace workspace = py.openWorkspace(WorkspaceSpec.defaults())) {
        assertThat(workspace.execute("print(6 * 7)").stdout()).isEqualTo("42\n");
      }
      Snippet job =
          Snippet.of("import ours\nf\"{%s} {ours.ANSWER} {x.size}\"".formatted(NAME))
              .input("x", NdArray.of(new float[1 << 20], 1 << 20));
      assertThat(Stream.generate(() -> py.eval(job).asString()).limit(10).toList())
          .hasSize(10)
          .containsOnly("0 42 1048576", "1 42 1048576");
      try (Session session = py.openSession(Snippet.of("x = 7"));
          Session fork = session.fork();
          Pool pool = py.openPool(Snippet.of("import ours"), 2);
          SharedArray shared = py.allocate(DType.FLOAT32, 1 << 20)) {
        assertThat(fork.get("x").asLong()).isEqualTo(7);
        assertThat(pool.function("len").call(shared).asLong()).isEqualTo(1 << 20);
      }
      assertThat(py.sharesMemory()).isFalse();
    }
  }

  @Test
  void theEndOfAStreamDoesNotOvertakeItsResult() throws IOException {
    try (Executioner py = connect(Front.HAPROXY, 1, HEARTBEAT)) {
      for (int run = 0; run < 30; run++) {
        assertThat(py.eval("'x' * (4 << 20)").asString()).hasSize(4 << 20);
      }
    }
  }

  @Test
  void aRollingRestartOfItsReplicasFailsNoCall() throws IOException {
    try (Executioner py = connect(Front.NGINX, 2, HEARTBEAT);
        Pool pool = py.openPool(Snippet.of("import time"), 2)) {
      Runnable call = () -> pool.function("time.sleep").call(0.005);
      try (Load load = new Load(call, call, call, () -> py.eval("1"))) {
        for (Server each : servers) {
          load.awaitMore();
          each.process.destroy();
          Await.result(each.process.onExit());
          load.awaitMore();
          each.start();
        }
        load.close();
        assertThat(load.failures).isEmpty();
      }
    }
  }

  @Test
  void aClientFollowsItsTokenFile() throws IOException {
    try (Executioner py = connect(Front.NGINX, 1, HEARTBEAT);
        Executioner stale = Executioner.builder().token("the-first-token-of-all").connect(front)) {
      Session older = stale.openSession();
      Files.writeString(folder.resolve("token"), "another-token-after-it\n");
      assertThat(py.eval("1").asLong()).isEqualTo(1);
      assertThat(older.eval("2").asLong()).isEqualTo(2);
      assertThrows(UnauthenticatedException.class, () -> stale.eval("3"));
    }
  }
}
