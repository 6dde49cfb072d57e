package dev.executioner.spring;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.SpringApplicationAotProcessor;

/** The steps of the goal {@code process-aot}, and then the application from what they made. */
class AotTest {
  private static final String CLASSPATH = System.getProperty("java.class.path");

  @TempDir Path folder;

  @Test
  void itStartsFromGeneratedCodeWithTheSettingsOfThatStart() throws Exception {
    Path sources = folder.resolve("sources");
    Path classes = folder.resolve("classes");
    Process processor =
        Service.java(
                CLASSPATH,
                SpringApplicationAotProcessor.class.getName(),
                Shop.class.getName(),
                sources.toString(),
                folder.resolve("resources").toString(),
                classes.toString(),
                "com.example",
                "shop")
            .redirectOutput(folder.resolve("aot").toFile())
            .start();
    assertThat(processor.waitFor()).as(Files.readString(folder.resolve("aot"))).isZero();

    String classpath = classes + File.pathSeparator + CLASSPATH;
    List<String> arguments =
        new ArrayList<>(List.of("-proc:none", "-cp", classpath, "-d", classes.toString()));
    try (Stream<Path> files = Files.walk(sources)) {
      files.filter(Files::isRegularFile).forEach(each -> arguments.add(each.toString()));
    }
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(null, null, null, arguments.toArray(String[]::new)))
        .isZero();

    try (Service service =
        new Service(
            folder,
            classpath,
            Map.of("EXECUTIONER_POOLS_MODEL_SIZE", "2"),
            "-Dspring.aot.enabled=true")) {
      assertThat(service.log()).contains("Starting AOT-processed Shop");
      assertThat(service.get("/twice?x=21").join()).isEqualTo("200 42");
      assertThat(service.get("/actuator/health/readiness").join()).startsWith("200");
      assertThat(service.get("/actuator/metrics/executioner.pool.ready?tag=pool:model").join())
          .contains("\"value\":2.0");
      service.process.destroy();
      service.process.waitFor();
      assertThat(service.log()).contains("the last call gave 8").doesNotContain("Exception");
    }
  }
}
