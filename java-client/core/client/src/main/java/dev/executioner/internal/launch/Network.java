package dev.executioner.internal.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.net.URLConnection;
import java.util.Base64;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Stream;

/**
 * Downloads and installers go by the build's proxies, the usual variables and the JVM's proxies, in
 * that order.
 *
 * @param ofBuild as variables, such as {@code https_proxy}
 */
record Network(Map<String, String> ofBuild) {
  private static final int PATIENCE_MILLIS = 60_000;
  private static final int MAX_BYTES = 64 << 20;

  byte[] read(URI address) throws IOException {
    Proxy proxy = proxyFor(address);
    URLConnection connection =
        proxy == null ? address.toURL().openConnection() : address.toURL().openConnection(proxy);
    connection.setConnectTimeout(PATIENCE_MILLIS);
    connection.setReadTimeout(PATIENCE_MILLIS);
    if (address.getUserInfo() != null) {
      String secret = Base64.getEncoder().encodeToString(address.getUserInfo().getBytes(UTF_8));
      connection.setRequestProperty("Authorization", "Basic " + secret);
    }
    try (InputStream content = connection.getInputStream()) {
      return content.readNBytes(MAX_BYTES);
    }
  }

  /** Without the passwords and tokens of the addresses in it. */
  static String masked(Object text) {
    return text.toString().replaceAll("//[^/@\\s]*@", "//").replaceAll("/t/[^/\\s]+/", "/t/***/");
  }

  /** Those to add to an installer's. */
  Map<String, String> variables() {
    Map<String, String> variables = new HashMap<>();
    ofBuild.keySet().forEach(each -> set(variables, each, ofBuild.get(each)));
    Properties jvm = System.getProperties();
    for (String scheme : new String[] {"http", "https"}) {
      String host = jvm.getProperty(scheme + ".proxyHost", "");
      if (!host.isEmpty() && variable(scheme + "_proxy").isEmpty()) {
        String port = jvm.getProperty(scheme + ".proxyPort", scheme.equals("http") ? "80" : "443");
        set(variables, scheme + "_proxy", "http://" + host + ":" + port);
        String direct = jvm.getProperty("http.nonProxyHosts", "localhost|127.0.0.1");
        set(variables, "no_proxy", asNoProxy(direct) + "," + variable("no_proxy"));
      }
    }
    return variables;
  }

  /** From the form that the JVM and Maven have. */
  static String asNoProxy(String nonProxyHosts) {
    return nonProxyHosts.replace("*", "").replace('|', ',');
  }

  /** Installers differ in which spelling wins. */
  private static void set(Map<String, String> variables, String name, String value) {
    variables.put(name, value);
    variables.put(name.toUpperCase(Locale.ROOT), value);
  }

  /** Null to leave it to the JVM. */
  private Proxy proxyFor(URI address) {
    String named = variable(address.getScheme() + "_proxy");
    if (named.isEmpty() || address.getHost() == null) {
      return null;
    }
    boolean isDirect =
        Stream.of(variable("no_proxy").split("[,\\s]+", -1))
            .map(each -> each.replaceFirst("^\\*?\\.", ""))
            .anyMatch(each -> each.equals("*") || ("." + address.getHost()).endsWith("." + each));
    URI proxy = URI.create(named.contains("://") ? named : "http://" + named);
    int port = proxy.getPort() < 0 ? 80 : proxy.getPort();
    return isDirect
        ? Proxy.NO_PROXY
        : new Proxy(Proxy.Type.HTTP, InetSocketAddress.createUnresolved(proxy.getHost(), port));
  }

  private String variable(String name) {
    String inCapitals = System.getenv().getOrDefault(name.toUpperCase(Locale.ROOT), "");
    return ofBuild.getOrDefault(name, System.getenv().getOrDefault(name, inCapitals));
  }
}
