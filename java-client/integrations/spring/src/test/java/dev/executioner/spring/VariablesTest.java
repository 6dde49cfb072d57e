package dev.executioner.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.mock;

import dev.executioner.Executioner;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** The variables that the manual names, as Spring's relaxed binding finds them. */
class VariablesTest {
  private static ApplicationContextRunner with(Map<String, Object> variables) {
    var source =
        new SystemEnvironmentPropertySource(
            "test-" + StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME, variables);
    return new ApplicationContextRunner()
        .withConfiguration(AutoConfigurations.of(ExecutionerAutoConfiguration.class))
        .withBean(Executioner.class, () -> mock(Executioner.class))
        .withInitializer(context -> context.getEnvironment().getPropertySources().addFirst(source));
  }

  @ParameterizedTest
  @CsvSource({
    "65536, 65536",
    "512M, 536870912",
    "2G, 2147483648",
    "2GB, 2147483648",
    "1.5 gib, 1610612736"
  })
  void aSizeIsWrittenAsForTheServerOrAsForSpring(String text, long bytes) {
    with(Map.of("EXECUTIONER_MEMORY_LIMIT", text))
        .run(
            context ->
                assertThat(context.getBean(ExecutionerProperties.class).memoryLimit().toBytes())
                    .isEqualTo(bytes));
  }

  @Test
  void whatIsNoSizeIsRefused() {
    with(Map.of("EXECUTIONER_MEMORY_LIMIT", "plenty"))
        .run(context -> assertThat(context).getFailure().hasStackTraceContaining("512M or 2G"));
  }

  @Test
  void theEnvironmentIsAListOfAssignmentsAndNames() {
    with(Map.of("EXECUTIONER_ENVIRONMENT", "A=1, Mixed_Case=x=y,EMPTY=,PATH,NOBODY_HAS_THIS"))
        .run(
            context ->
                assertThat(context.getBean(ExecutionerProperties.class).environment())
                    .isEqualTo(
                        Map.of(
                            "A",
                            "1",
                            "Mixed_Case",
                            "x=y",
                            "EMPTY",
                            "",
                            "PATH",
                            System.getenv("PATH"))));
  }

  @Test
  void anEmptyVariableIsNotSet() {
    with(Stream.of(
                "CONNECT",
                "PYTHON",
                "IMPORT_PATH",
                "ENVIRONMENT",
                "MEMORY_LIMIT",
                "TOKEN_FILE",
                "TLS_CA")
            .collect(Collectors.toMap(name -> "EXECUTIONER_" + name, name -> "")))
        .run(
            context -> {
              ExecutionerProperties bound = context.getBean(ExecutionerProperties.class);
              assertThat(bound)
                  .extracting("connect", "python", "memoryLimit", "tokenFile", "tlsCa")
                  .containsOnlyNulls();
              assertThat(bound.importPath()).isEmpty();
              assertThat(bound.environment()).isEmpty();
            });
  }
}
