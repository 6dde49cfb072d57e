package dev.executioner.spring;

import dev.executioner.Executioner;
import dev.executioner.Pool;
import dev.executioner.spring.ExecutionerProperties.PoolProperties;
import java.util.Map;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.util.StringUtils;

/** Defines a bean for each pool of the properties, and for each of its interfaces. */
final class PoolBeans implements ImportBeanDefinitionRegistrar {
  static final String SUFFIX = "Pool";

  private final Environment environment;
  private final ListableBeanFactory beans;

  PoolBeans(Environment environment, BeanFactory beans) {
    this.environment = environment;
    this.beans = (ListableBeanFactory) beans;
  }

  @Override
  public void registerBeanDefinitions(AnnotationMetadata unused, BeanDefinitionRegistry registry) {
    Binder.get(environment)
        .bind("executioner.pools", Bindable.mapOf(String.class, PoolProperties.class))
        .orElse(Map.of())
        .forEach((name, properties) -> register(name, properties, registry));
  }

  private void register(String name, PoolProperties properties, BeanDefinitionRegistry registry) {
    String pool = name + SUFFIX;
    RootBeanDefinition opened = madeBy("open", Pool.class, name);
    opened.setDependsOn(beans.getBeanNamesForType(Executioner.class, false, false));
    registry.registerBeanDefinition(pool, opened);
    for (Class<?> type : properties.interfaces()) {
      RootBeanDefinition bound = madeBy("bind", type, name, type);
      bound.setDependsOn(pool);
      registry.registerBeanDefinition(pool + StringUtils.capitalize(type.getSimpleName()), bound);
    }
  }

  /** By a method of {@link PoolFactory}, since AOT processing can write no code for a lambda. */
  private static RootBeanDefinition madeBy(String method, Class<?> type, Object... arguments) {
    RootBeanDefinition bean = new RootBeanDefinition();
    bean.setTargetType(type);
    bean.setFactoryBeanName(PoolFactory.BEAN);
    bean.setUniqueFactoryMethodName(method);
    for (int index = 0; index < arguments.length; index++) {
      bean.getConstructorArgumentValues().addIndexedArgumentValue(index, arguments[index]);
    }
    bean.setDestroyMethodName(""); // The client closes its pools, once their calls have ended.
    return bean;
  }
}
