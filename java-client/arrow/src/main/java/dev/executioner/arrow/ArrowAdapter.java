package dev.executioner.arrow;

import dev.executioner.Adapter;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Lets a {@code VectorSchemaRoot} and an {@link ArrowTable} be inputs. */
public final class ArrowAdapter implements Adapter {
  /** For the service loader. */
  public ArrowAdapter() {}

  @Override
  public Object toPython(Object value) {
    if (value instanceof VectorSchemaRoot root) {
      return ArrowTables.toTable(root);
    }
    return value instanceof ArrowTable table
        ? ArrowTables.toTable(table.root(), table.dictionaries())
        : null;
  }
}
