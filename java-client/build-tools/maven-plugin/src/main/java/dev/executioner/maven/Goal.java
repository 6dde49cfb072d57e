package dev.executioner.maven;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.executioner.error.ExecutionerException;
import dev.executioner.internal.launch.ProjectBuild;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.apache.maven.plugin.AbstractMojo;
import org.apache.maven.plugin.MojoFailureException;
import org.apache.maven.plugins.annotations.Component;
import org.apache.maven.plugins.annotations.Parameter;
import org.apache.maven.project.MavenProject;
import org.apache.maven.settings.Proxy;
import org.apache.maven.settings.Settings;
import org.apache.maven.settings.crypto.DefaultSettingsDecryptionRequest;
import org.apache.maven.settings.crypto.SettingsDecrypter;

/** The settings that all goals share. */
abstract class Goal extends AbstractMojo {
  @Parameter(defaultValue = "${project}", readonly = true)
  MavenProject project;

  @Parameter(defaultValue = "${settings}", readonly = true)
  private Settings settings;

  // Maven 3.6 injects into a goal by no other means without more set-up.
  @SuppressWarnings("deprecation")
  @Component
  private SettingsDecrypter decrypter;

  /** Leaves this goal out. */
  @Parameter(property = "executioner.skip")
  private boolean skip;

  /** The version of Python, such as 3.13. */
  @Parameter(property = "executioner.python")
  private String python;

  /** Packages of conda-forge. */
  @Parameter(property = "executioner.conda")
  private List<String> conda = List.of();

  /** Those to lock and bundle for: linux-64, linux-aarch64, osx-64, osx-arm64 or win-64. */
  @Parameter(property = "executioner.platforms")
  private List<String> platforms = List.of();

  abstract void run(ProjectBuild build) throws IOException;

  @Override
  public final void execute() throws MojoFailureException {
    ProjectBuild build =
        new ProjectBuild(
            project.getBasedir().toPath(),
            project.getArtifactId(),
            python,
            conda,
            platforms,
            settings.isOffline(),
            proxies(),
            getLog()::info,
            getLog()::debug);
    // A parent's pyproject.toml usually holds only the settings of tools.
    if (skip || project.getPackaging().equals("pom") || !build.hasPython()) {
      getLog().info(skip ? "Skipped" : "Skipped, since this module has no Python");
      return;
    }
    try {
      run(build);
    } catch (IOException | ExecutionerException e) {
      throw new MojoFailureException(e instanceof IOException ? e.toString() : e.getMessage(), e);
    }
  }

  /** As Maven itself does, this takes a proxy for HTTP for HTTPS too, unless that has its own. */
  private Map<String, String> proxies() {
    Map<String, String> variables = new HashMap<>();
    for (Proxy each :
        decrypter.decrypt(new DefaultSettingsDecryptionRequest(settings)).getProxies()) {
      String scheme = each.getProtocol().toLowerCase(Locale.ROOT);
      if (each.isActive() && scheme.matches("https?")) {
        String login =
            each.getUsername() == null
                ? ""
                : encoded(each.getUsername()) + ":" + encoded(each.getPassword()) + "@";
        String address = "http://" + login + each.getHost() + ":" + each.getPort();
        variables.putIfAbsent(scheme + "_proxy", address);
        variables.putIfAbsent(
            "no_proxy", ProjectBuild.asNoProxy(Objects.toString(each.getNonProxyHosts(), "")));
      }
    }
    variables.computeIfAbsent("https_proxy", name -> variables.get("http_proxy"));
    return variables;
  }

  private static String encoded(String text) {
    return URLEncoder.encode(Objects.toString(text, ""), UTF_8).replace("+", "%20");
  }

  final Path target(String name) {
    return Path.of(project.getBuild().getDirectory(), name);
  }

  final Path classes() {
    return Path.of(project.getBuild().getOutputDirectory());
  }
}
