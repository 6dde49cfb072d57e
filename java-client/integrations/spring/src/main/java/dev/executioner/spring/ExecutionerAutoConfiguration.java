package dev.executioner.spring;

import dev.executioner.CallListener;
import dev.executioner.Executioner;
import dev.executioner.Pool;
import dev.executioner.observability.PythonMetrics;
import dev.executioner.observability.PythonTracing;
import io.micrometer.core.instrument.MeterRegistry;
import io.opentelemetry.api.OpenTelemetry;
import java.util.Map;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.actuate.health.Health;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.ConfigurationPropertiesBindHandlerAdvisor;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;

/** The client, pools, health, metrics and tracing, from {@link ExecutionerProperties}. */
@AutoConfiguration
@ConditionalOnProperty(name = "executioner.enabled", matchIfMissing = true)
@EnableConfigurationProperties(ExecutionerProperties.class)
@Import(PoolBeans.class)
public class ExecutionerAutoConfiguration {
  @Bean
  static ConfigurationPropertiesBindHandlerAdvisor executionerVariableForms() {
    return VariableForms::new;
  }

  @Bean(PoolFactory.BEAN)
  PoolFactory executionerPoolFactory(ExecutionerProperties properties, BeanFactory beans) {
    return new PoolFactory(properties, beans);
  }

  @Bean
  @ConditionalOnMissingBean(Executioner.class)
  FactoryBean<Executioner> executioner(
      ExecutionerProperties properties,
      ObjectProvider<CallListener> listeners,
      ObjectProvider<ExecutionerCustomizer> customizers) {
    return new ClientBean(
        properties, listeners.orderedStream().toList(), customizers.orderedStream().toList());
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "org.slf4j.MDC")
  static class Logs {
    @Bean
    CallListener pythonMdc() {
      return new MdcListener();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(MeterRegistry.class)
  static class Meters {
    @Bean
    PythonMetrics pythonMetrics(ObjectProvider<MeterRegistry> registry) {
      return new PythonMetrics(
          registry.getIfAvailable(() -> io.micrometer.core.instrument.Metrics.globalRegistry));
    }

    @Bean
    SmartInitializingSingleton pythonPoolMetrics(PythonMetrics metrics, Map<String, Pool> pools) {
      return () ->
          pools.forEach(
              (name, pool) -> metrics.watch(name.replaceFirst(PoolBeans.SUFFIX + "$", ""), pool));
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(OpenTelemetry.class)
  static class Traces {
    @Bean
    PythonTracing pythonTracing(ObjectProvider<OpenTelemetry> telemetry) {
      return new PythonTracing(telemetry.getIfAvailable(OpenTelemetry::noop));
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(HealthIndicator.class)
  static class HealthOfBoot3 {
    @Bean
    HealthIndicator pythonHealthIndicator(Map<String, Pool> pools) {
      PoolHealth health = new PoolHealth(pools);
      return () -> Health.status(health.status()).withDetails(health.details()).build();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(org.springframework.boot.health.contributor.HealthIndicator.class)
  static class HealthOfBoot4 {
    @Bean
    org.springframework.boot.health.contributor.HealthIndicator pythonHealthIndicator(
        Map<String, Pool> pools) {
      PoolHealth health = new PoolHealth(pools);
      return () ->
          org.springframework.boot.health.contributor.Health.status(health.status())
              .withDetails(health.details())
              .build();
    }
  }
}
