package dev.executioner.spring;

import dev.executioner.CallListener;
import dev.executioner.Executioner;
import dev.executioner.ExecutionerBuilder;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.springframework.beans.factory.config.AbstractFactoryBean;

/**
 * The client. Spring destroys it after the web server has stopped, and after every bean that uses
 * it.
 */
final class ClientBean extends AbstractFactoryBean<Executioner> {
  private static final String CLASSPATH = "classpath:";

  private final ExecutionerProperties properties;
  private final ExecutionerBuilder builder = Executioner.builder().ignoreSigterm();

  ClientBean(
      ExecutionerProperties properties,
      List<CallListener> listeners,
      List<ExecutionerCustomizer> customizers) {
    this.properties = properties;
    builder.callListener(CallListener.all(listeners));
    builder.requirements(properties.requirements().toArray(String[]::new));
    properties.importPath().forEach(this::addCode);
    properties.environment().forEach(builder::environment);
    Optional.ofNullable(properties.python()).ifPresent(builder::python);
    Optional.ofNullable(properties.memoryLimit())
        .ifPresent(size -> builder.memoryLimit(size.toBytes()));
    Optional.ofNullable(properties.tokenFile()).ifPresent(builder::tokenFile);
    Optional.ofNullable(properties.tlsCa()).ifPresent(builder::tlsCa);
    customizers.forEach(each -> each.customize(builder));
  }

  private void addCode(String folder) {
    if (folder.startsWith(CLASSPATH)) {
      builder.importPath(ClientBean.class, folder.replaceFirst(CLASSPATH + "/*", "/"));
    } else {
      builder.importPath(Path.of(folder));
    }
  }

  @Override
  public Class<Executioner> getObjectType() {
    return Executioner.class;
  }

  @Override
  protected Executioner createInstance() {
    String target = properties.connect();
    return target == null ? builder.open() : builder.connect(target);
  }

  @Override
  protected void destroyInstance(Executioner client) {
    client.closeGracefully(properties.shutdownTimeout());
  }
}
