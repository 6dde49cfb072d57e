package dev.executioner.gradle;

import dev.executioner.internal.launch.ProjectBuild;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.gradle.api.DefaultTask;
import org.gradle.api.file.ConfigurableFileCollection;
import org.gradle.api.file.DirectoryProperty;
import org.gradle.api.provider.Property;
import org.gradle.api.tasks.InputFiles;
import org.gradle.api.tasks.Internal;
import org.gradle.api.tasks.Nested;
import org.gradle.api.tasks.OutputDirectory;
import org.gradle.api.tasks.TaskAction;
import org.gradle.api.tasks.options.Option;

/** What the plugin's tasks share. */
public abstract class PythonTask extends DefaultTask {
  private final String root = getProject().getProjectDir().toString();
  private final String project = getProject().getName();
  private final boolean isOffline = getProject().getGradle().getStartParameter().isOffline();

  /** The build's {@code executioner} block. */
  @Nested
  public abstract Property<ExecutionerExtension> getSettings();

  /** The files that it reads. */
  @InputFiles
  public abstract ConfigurableFileCollection getSources();

  final ProjectBuild build() {
    ExecutionerExtension settings = getSettings().get();
    return new ProjectBuild(
        Path.of(root),
        project,
        settings.getPython().getOrNull(),
        settings.getConda().get(),
        settings.getPlatforms().get(),
        isOffline,
        Map.of(), // Gradle makes its proxies the JVM's.
        getLogger()::lifecycle,
        getLogger()::info);
  }

  /** One that fills a folder. */
  public abstract static class Writing extends PythonTask {
    /** That folder. */
    @OutputDirectory
    public abstract DirectoryProperty getOut();

    final Path out() {
      return getOut().get().getAsFile().toPath();
    }
  }

  /** Pins every package with its hashes. */
  public abstract static class Lock extends PythonTask {
    /** Whether to take the newest versions. */
    @Internal
    @Option(option = "upgrade", description = "Takes the newest versions, and not the locked ones.")
    public abstract Property<Boolean> getUpgrade();

    @TaskAction
    void run() throws IOException {
      build().lock(getUpgrade().getOrElse(false));
    }
  }

  /** Writes Java from the type hints. */
  public abstract static class Generate extends Writing {
    @TaskAction
    void run() throws IOException {
      ExecutionerExtension settings = getSettings().get();
      build()
          .generate(
              settings.getJavaPackage().get(),
              settings.getModules().get(),
              settings.getLibraries().get(),
              settings.getAsync().get(),
              out());
    }
  }

  /** Writes what goes into the jar. */
  public abstract static class Pack extends Writing {
    @TaskAction
    void run() throws IOException {
      build().pack(getSettings().get().getBundle().get(), out());
    }
  }

  /** Runs pytest. */
  public abstract static class Test extends Writing {
    @TaskAction
    void run() throws IOException {
      build().test(out().resolve("TEST-pytest.xml"));
    }
  }

  /** Makes the environment ahead of time. Its sources are what {@link Pack} wrote. */
  public abstract static class Environment extends PythonTask {
    /** The folder to fill. */
    @Internal
    @Option(
        option = "cache",
        description = "The folder to fill, by its path where the program runs.")
    public abstract Property<String> getCache();

    @TaskAction
    void run() throws IOException {
      ProjectBuild build = build();
      build.environment(
          getSources().getSingleFile().toPath(), build.root().resolve(getCache().get()));
    }
  }
}
