package dev.executioner.internal.memory;

import java.util.concurrent.atomic.AtomicInteger;

/**
 * A run, a session or a pool, as a user of segments. A worker that means harm can keep seeing one
 * that it has had, so under the sandbox a segment serves only one tenant.
 */
public final class Tenant {
  /** For shared arrays, which may be shown to any number of workers. */
  static final Tenant ONCE = new Tenant();

  static {
    ONCE.hasLeft = true;
  }

  volatile boolean hasLeft;

  /** How many segments its calls have ordered and not yet got. */
  final AtomicInteger openOrders = new AtomicInteger();
}
