package com.example;

import dev.executioner.Executioner;
import dev.executioner.Session;

public final class Main {
  public static void main(String[] args) {
    try (Executioner py = Executioner.start();
        Session session = py.openSession()) {
      Prediction best = session.bind(Iris.class).predict(new Flower(5.1, 3.5, 1.4, 0.2));
      System.out.println(best.species() + " " + Math.round(100 * best.probability()) + "%");
    }
  }
}
