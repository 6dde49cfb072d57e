package dev.executioner.gradle;

import dev.executioner.internal.launch.ProjectBuild;
import java.util.Map;
import org.gradle.api.Plugin;
import org.gradle.api.Project;
import org.gradle.api.Task;
import org.gradle.api.plugins.JavaPlugin;
import org.gradle.api.specs.Spec;
import org.gradle.api.tasks.SourceSet;
import org.gradle.api.tasks.SourceSetContainer;
import org.gradle.api.tasks.TaskProvider;

/** The plugin {@code dev.executioner}. */
public final class ExecutionerPlugin implements Plugin<Project> {
  /** No lambda, which the configuration cache could not keep. */
  private static final class HasPython implements Spec<Task> {
    @Override
    public boolean isSatisfiedBy(Task task) {
      return ((PythonTask) task).build().hasPython();
    }
  }

  @Override
  public void apply(Project project) {
    project.getPluginManager().apply(JavaPlugin.class);
    var settings = project.getExtensions().create("executioner", ExecutionerExtension.class);
    settings.getBundle().convention("code");
    settings.getAsync().convention(false);
    settings
        .getJavaPackage()
        .convention(project.provider(() -> ProjectBuild.packageOf(project.getGroup().toString())));
    var tasks = project.getTasks();
    tasks
        .withType(PythonTask.class)
        .configureEach(
            task -> {
              task.setGroup("python");
              task.getSettings().set(settings);
              task.onlyIf(new HasPython());
            });

    var lock = tasks.register("pythonLock", PythonTask.Lock.class);
    var generate =
        writing(
            project,
            "pythonGenerate",
            PythonTask.Generate.class,
            "generated/sources/executioner",
            lock);
    var pack =
        writing(
            project,
            "pythonPackage",
            PythonTask.Pack.class,
            "generated/resources/executioner",
            generate);
    var test = writing(project, "pythonTest", PythonTask.Test.class, "test-results/pytest", pack);
    test.configure(task -> task.getSources().from(code(project, ProjectBuild.TESTS)));
    tasks.named("check").configure(check -> check.dependsOn(test));
    tasks.register(
        "pythonEnvironment", PythonTask.Environment.class, task -> task.getSources().from(pack));

    SourceSet main = project.getExtensions().getByType(SourceSetContainer.class).getByName("main");
    main.getJava().srcDir(generate);
    main.getOutput().dir(Map.of("builtBy", pack), pack.flatMap(PythonTask.Writing::getOut));
  }

  /** They run in turn, since the first makes the lock if there is none. */
  private static <T extends PythonTask.Writing> TaskProvider<T> writing(
      Project project, String name, Class<T> type, String folder, TaskProvider<?> before) {
    return project
        .getTasks()
        .register(
            name,
            type,
            task -> {
              task.mustRunAfter(before, "pythonLock");
              task.getOut().convention(project.getLayout().getBuildDirectory().dir(folder));
              task.getSources().from(ProjectBuild.settingsFiles(project.getProjectDir().toPath()));
              task.getSources().from(code(project, ProjectBuild.SOURCES));
            });
  }

  private static Object code(Project project, String folder) {
    return project.fileTree(folder).exclude("**/__pycache__/**");
  }
}
