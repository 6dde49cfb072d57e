package dev.executioner.spring;

import dev.executioner.Executioner;
import dev.executioner.Pool;
import dev.executioner.PoolSpec;
import dev.executioner.Snippet;
import dev.executioner.spring.ExecutionerProperties.PoolProperties;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.io.Resource;

/** Makes the beans that {@link PoolBeans} defines, from the properties of this start. */
final class PoolFactory {
  static final String BEAN = "executionerPoolFactory";

  private final ExecutionerProperties properties;
  private final BeanFactory beans;

  PoolFactory(ExecutionerProperties properties, BeanFactory beans) {
    this.properties = properties;
    this.beans = beans;
  }

  Pool open(String name) {
    PoolProperties pool = propertiesOf(name);
    PoolSpec spec = PoolSpec.of(pool.size());
    spec = pool.reloadOnSave() ? spec.reloadOnSave() : spec;
    if (pool.recycleAfterCalls() != null) {
      spec = spec.recycleAfterCalls(pool.recycleAfterCalls());
    }
    return beans
        .getBean(Executioner.class)
        .openPool(script(pool.setup()).concurrency(pool.concurrency()), spec);
  }

  <T> T bind(String name, Class<T> type) {
    Duration timeout = propertiesOf(name).timeout();
    return beans
        .getBean(name + PoolBeans.SUFFIX, Pool.class)
        .bind(type, each -> timeout == null ? each : each.withTimeout(timeout));
  }

  private PoolProperties propertiesOf(String name) {
    PoolProperties pool = properties.pools().get(name);
    if (pool == null) {
      throw new IllegalStateException(
          ("the application was processed ahead of time with a pool named %s, but now has no"
                  + " properties under executioner.pools.%1$s; set them, or build it without them")
              .formatted(name));
    }
    return pool;
  }

  private static Snippet script(Resource file) {
    try {
      if (file == null) {
        return Snippet.of("").named("setup.py");
      }
      return file.isFile()
          ? Snippet.fromFile(file.getFile().toPath())
          : Snippet.of(file.getContentAsString(StandardCharsets.UTF_8)).named(file.getFilename());
    } catch (IOException e) {
      throw new UncheckedIOException("cannot read the setup " + file, e);
    }
  }
}
