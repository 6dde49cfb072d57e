import dev.executioner.arrow.ArrowTables;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;

class Arrow extends Setting {
  final BufferAllocator allocator = new RootAllocator();
  final VectorSchemaRoot root =
      ArrowTables.read(
              py.eval("import pyarrow\npyarrow.table({'city': ['Lyon'] * 2, 'amount': [2, 3]})"),
              allocator)
          .root();
}
