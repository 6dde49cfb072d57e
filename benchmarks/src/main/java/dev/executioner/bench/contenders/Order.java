package dev.executioner.bench.contenders;

import java.util.HashMap;
import java.util.Map;

/** A record of five mixed fields. The peers get it as a map. */
public record Order(long id, String customer, double price, int count, boolean express) {
  /** What Python makes of it. */
  public record Bill(long id, double total) {
    static Bill of(Object map) {
      Map<?, ?> fields = (Map<?, ?>) map;
      return new Bill(((Number) fields.get("id")).longValue(), (Double) fields.get("total"));
    }
  }

  Map<String, Object> toMap() {
    return new HashMap<>(
        Map.of("id", id, "customer", customer, "price", price, "count", count, "express", express));
  }
}
