package dev.executioner.spring;

import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.boot.context.properties.bind.AbstractBindHandler;
import org.springframework.boot.context.properties.bind.BindContext;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.util.unit.DataSize;

/**
 * Spring takes a variable such as {@code EXECUTIONER_MEMORY_LIMIT} for a property. This lets our
 * properties be written as those variables are, and leaves all other properties alone.
 */
final class VariableForms extends AbstractBindHandler {
  private static final ConfigurationPropertyName ENVIRONMENT = named("environment");
  private static final ConfigurationPropertyName MEMORY_LIMIT = named("memory-limit");
  private static final ConfigurationPropertyName CONNECT = named("connect");
  private static final ConfigurationPropertyName PYTHON = named("python");
  private static final Pattern SIZE = Pattern.compile("(\\d+(?:\\.\\d+)?) ?(?:([KMGT])I?)?B?");

  VariableForms(BindHandler parent) {
    super(parent);
  }

  @Override
  public Object onSuccess(
      ConfigurationPropertyName name, Bindable<?> target, BindContext context, Object result) {
    Object bound = super.onSuccess(name, target, context, result);
    if (name.equals(ENVIRONMENT) && bound instanceof Map<?, ?> entries) {
      return withAssignments(entries, text(name, context));
    }
    boolean isOptionalText = name.equals(CONNECT) || name.equals(PYTHON);
    return isOptionalText && bound instanceof String text && text.isBlank() ? null : bound;
  }

  @Override
  public Object onFailure(
      ConfigurationPropertyName name, Bindable<?> target, BindContext context, Exception error)
      throws Exception {
    if (name.equals(MEMORY_LIMIT)) {
      return size(text(name, context));
    } else if (name.equals(ENVIRONMENT) && property(name, context) != null) {
      return withAssignments(Map.of(), text(name, context));
    }
    return super.onFailure(name, target, context, error);
  }

  private static DataSize size(String text) {
    Matcher parts = SIZE.matcher(text.strip().toUpperCase(Locale.ROOT));
    if (!parts.matches()) {
      throw new IllegalArgumentException(
          "expected a size such as 65536, 512M or 2G, not '" + text + "'");
    }
    int power = parts.group(2) == null ? 0 : "KMGT".indexOf(parts.group(2)) + 1;
    BigDecimal bytes = new BigDecimal(parts.group(1)).multiply(BigDecimal.valueOf(1024).pow(power));
    return DataSize.ofBytes(bytes.toBigInteger().longValueExact());
  }

  /** The list has {@code NAME=VALUE}, or a {@code NAME} to pass on, with commas between them. */
  private static Map<Object, Object> withAssignments(Map<?, ?> entries, String list) {
    Map<Object, Object> all = new LinkedHashMap<>(entries);
    for (String each : list.split(",", -1)) {
      String[] parts = each.strip().split("=", 2);
      String value = parts.length == 2 ? parts[1] : System.getenv(parts[0]);
      if (value != null) {
        all.put(parts[0], value);
      }
    }
    return all;
  }

  /** Empty if no source has this property. */
  private static String text(ConfigurationPropertyName name, BindContext context) {
    return property(name, context) == null
        ? ""
        : context.getBinder().bind(name, Bindable.of(String.class)).orElse("");
  }

  private static ConfigurationProperty property(
      ConfigurationPropertyName name, BindContext context) {
    for (ConfigurationPropertySource source : context.getSources()) {
      ConfigurationProperty property = source.getConfigurationProperty(name);
      if (property != null) {
        return property;
      }
    }
    return null;
  }

  private static ConfigurationPropertyName named(String name) {
    return ConfigurationPropertyName.of("executioner." + name);
  }
}
