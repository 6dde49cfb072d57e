package dev.executioner;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.executioner.error.InvalidRequestException;
import dev.executioner.error.PythonException;
import dev.executioner.support.Await;
import dev.executioner.support.Server;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One program with its code and its requirements, on its own server and on a sidecar. */
class ProjectCodeTest {
  private static final String WORDS =
      "import importlib.resources as r, near, packed\n"
          + "near.word, (r.files(packed) / 'word.txt').read_text()";

  @TempDir Path folder;
  @AutoClose private URLClassLoader loader = new URLClassLoader(new URL[0]);

  public static final class Anchor {}

  /** The class, from a jar that also has Python code and does not list its folders. */
  private Class<?> anchorInAJar() throws Exception {
    Path jar = folder.resolve("my app.jar");
    String own = Anchor.class.getName().replace('.', '/') + ".class";
    byte[] compiled = Anchor.class.getResourceAsStream("/" + own).readAllBytes();
    try (ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(jar))) {
      for (var entry :
          Map.of(
                  own,
                  compiled,
                  "python/packed/__init__.py",
                  new byte[0],
                  "python/packed/word.txt",
                  new byte[] {'b'},
                  "python/needs.txt",
                  "-r '../more/100% of#1.txt'\nnumpy\n".getBytes(UTF_8),
                  "more/100% of#1.txt",
                  "absent==1\n".getBytes(UTF_8))
              .entrySet()) {
        out.putNextEntry(new ZipEntry(entry.getKey()));
        out.write(entry.getValue());
      }
    }
    loader = new URLClassLoader(new URL[] {jar.toUri().toURL()}, null);
    return loader.loadClass(Anchor.class.getName());
  }

  private ExecutionerBuilder program() throws Exception {
    Path code = Files.createDirectory(folder.resolve("my code"));
    Files.writeString(code.resolve("near.py"), "word = 'a'");
    return Executioner.builder()
        .cache(folder.resolve("cache"))
        .requirements("numpy>=1.26")
        .importPath(code)
        .importPath(anchorInAJar(), "/python");
  }

  @Test
  void itsOwnServerImportsAndPreloadsTheCode() throws Exception {
    try (Executioner py = program().preload("packed").start()) {
      assertThat(py.eval(WORDS).as(String[].class)).containsExactly("a", "b");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"--workers=1", "--sandbox"})
  void aSidecarIsSentTheCodeAlsoAfterItsRestart(String flag) throws Exception {
    assumeTrue(OS.LINUX.isCurrentOs() || !flag.equals("--sandbox"));
    try (Server server = new Server(flag);
        Executioner py = program().connect(server.target());
        Pool pool = py.openPool(Snippet.of("import near"), 1)) {
      assertThat(py.eval(WORDS).as(String[].class)).containsExactly("a", "b");
      server.kill();
      Await.until("the pool has noticed", () -> pool.ready() == 0);
      server.start();
      assertThat(pool.function("near.word.upper").call().asString()).isEqualTo("A");
    }
  }

  @Test
  void anEnvironmentThatIsNotOursIsCheckedAndNotChanged() throws IOException {
    Files.writeString(folder.resolve("base.txt"), "numpy==1.0 \\\n  --hash=sha256:00\n");
    Files.writeString(folder.resolve("pins.txt"), "unneeded==1\n");
    Path file =
        Files.writeString(
            folder.resolve("all.txt"),
            "\ufeff# Ours\r\n--no-index\r\n-r base.txt\r\n-c pins.txt\r\nabsent  # why\r\n");
    ExecutionerBuilder builder = Executioner.builder().python(Server.PYTHON).requirementsFile(file);
    try (Server server = new Server()) {
      for (Runnable opening :
          new Runnable[] {builder::start, () -> builder.connect(server.target())}) {
        assertThatThrownBy(opening::run)
            .isInstanceOf(InvalidRequestException.class)
            .hasMessageContainingAll("numpy==1.0 (it has ", "absent (not installed)")
            .hasMessageNotContaining("unneeded");
      }
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "[project]\ndependencies = ['numpy', 'absent>=1']",
        "[tool.poetry.dependencies]\nnumpy = '*'\nabsent = '>=1'"
      })
  void anEnvironmentThatIsNotOursIsCheckedAgainstAPyproject(String text) throws IOException {
    Path file = Files.writeString(folder.resolve("pyproject.toml"), text);
    ExecutionerBuilder builder = Executioner.builder().python(Server.PYTHON).requirementsFile(file);
    try (Server server = new Server()) {
      for (Runnable opening :
          new Runnable[] {builder::start, () -> builder.connect(server.target())}) {
        assertThatThrownBy(opening::run)
            .isInstanceOf(InvalidRequestException.class)
            .hasMessageContaining("requires: absent>=1 (not installed).");
      }
      Files.writeString(file, text.replace("absent", "msgpack"));
      try (Executioner py = builder.connect(server.target())) {
        assertThat(py.eval("6 * 7").asLong()).isEqualTo(42);
      }
    }
  }

  @Test
  void requirementsAreReadFromAJarWithThoseThatTheyInclude() throws Exception {
    Class<?> anchor = anchorInAJar();
    ClientSettings byPath;
    try (FileSystem jar = FileSystems.newFileSystem(folder.resolve("my app.jar"))) {
      byPath = Executioner.builder().requirementsFile(jar.getPath("python/needs.txt")).settings();
    }
    ExecutionerBuilder byName = Executioner.builder().requirementsFile(anchor, "/python/needs.txt");
    for (Runnable opening : List.<Runnable>of(byName::start, byPath::acquire)) {
      assertThatThrownBy(opening::run)
          .isInstanceOf(InvalidRequestException.class)
          .hasMessageContaining("absent==1 (not installed)");
    }
    assertThatThrownBy(Executioner.builder().requirementsFile(anchor, "needs.txt")::start)
        .isInstanceOf(InvalidRequestException.class)
        .hasMessageContainingAll("dev/executioner/needs.txt", "without a leading /");
  }

  @Test
  void codeIsImportedFromAPathInAJar() throws Exception {
    anchorInAJar();
    try (FileSystem jar = FileSystems.newFileSystem(folder.resolve("my app.jar"));
        Executioner py =
            Executioner.builder().cache(folder).importPath(jar.getPath("/python")).start()) {
      assertThat(py.eval("import packed\npacked.__name__").asString()).isEqualTo("packed");
    }
  }

  @Test
  void codeInAFolderOfClassesIsReadWhereItIs() throws Exception {
    Path classes = folder.resolve("my classes");
    String own = Anchor.class.getName().replace('.', '/') + ".class";
    Files.createDirectories(classes.resolve(own).getParent());
    Files.write(classes.resolve(own), Anchor.class.getResourceAsStream("/" + own).readAllBytes());
    Path file = Files.createDirectory(classes.resolve("python")).resolve("edited.py");
    Files.writeString(file, "word = 'old'");
    try (URLClassLoader ide = new URLClassLoader(new URL[] {classes.toUri().toURL()}, null);
        Executioner py =
            Executioner.builder()
                .importPath(ide.loadClass(Anchor.class.getName()), "/python")
                .start()) {
      assertThat(py.eval("import edited\nedited.word").asString()).isEqualTo("old");
      Files.writeString(file, "\nraise ValueError('new')");
      assertThatThrownBy(() -> py.run(Snippet.of("import edited")))
          .isInstanceOfSatisfying(
              PythonException.class,
              e ->
                  assertThat(e.traceback())
                      .contains("\"" + file + "\", line 2", "ValueError: new"));
    }
  }

  @Test
  void codeThatIsNotThereIsNamed() {
    assertThatThrownBy(Executioner.builder().importPath(folder.resolve("gone"))::start)
        .isInstanceOf(InvalidRequestException.class)
        .hasMessageContaining("gone does not exist");
    assertThatThrownBy(Executioner.builder().importPath(getClass(), "gone")::start)
        .isInstanceOf(InvalidRequestException.class)
        .hasMessageContaining("no such resources");
  }
}
