package dev.executioner.spring;

import dev.executioner.Pool;
import dev.executioner.binding.PyModule;
import jakarta.annotation.PreDestroy;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** An application as a user would write it. */
@SpringBootConfiguration
@EnableAutoConfiguration
@RestController
public class Shop {
  public interface Model {
    long twice(long x);

    String hold();

    void crash();
  }

  /** Some tests give it a pool without a setup. */
  @PyModule("prices")
  public interface Prices {
    long price();

    void fill();
  }

  private final Model model;
  private final BeanFactory beans;

  Shop(Model model, BeanFactory beans) {
    this.model = model;
    this.beans = beans;
  }

  @GetMapping("/price")
  long price() {
    return beans.getBean(Prices.class).price();
  }

  @GetMapping("/fill")
  void fill() {
    beans.getBean(Prices.class).fill();
  }

  @GetMapping("/reload")
  void reload() {
    beans.getBean("pricesPool", Pool.class).reload();
  }

  @GetMapping("/twice")
  long twice(long x) {
    return model.twice(x);
  }

  @GetMapping("/hold")
  String hold() {
    return model.hold();
  }

  @GetMapping("/crash")
  void crash() {
    model.crash();
  }

  @PreDestroy
  void sayGoodbye() {
    System.out.println("the last call gave " + model.twice(4));
  }

  public static void main(String[] args) {
    var context = SpringApplication.run(Shop.class, args);
    System.out.println("port=" + context.getEnvironment().getProperty("local.server.port"));
  }
}
