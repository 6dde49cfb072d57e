package com.example;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@SpringBootApplication
@RestController
public class App {
  private final Wine wine;

  App(Wine wine) {
    this.wine = wine;
  }

  @GetMapping("/grower")
  long grower(double alcohol, double flavanoids, double proline) {
    return wine.grower(alcohol, flavanoids, proline);
  }

  public static void main(String[] args) {
    SpringApplication.run(App.class, args);
  }
}
