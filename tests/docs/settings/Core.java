import dev.executioner.Pool;
import dev.executioner.Session;
import dev.executioner.Snippet;
import dev.executioner.array.NdArray;
import dev.executioner.array.Npy;
import dev.executioner.array.Npz;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleConsumer;

/** What the examples that need only the client take for granted. */
class Core extends Setting {
  static final class App {}

  final Snippet setup = Snippet.fromResource(App.class, "model.py");
  final Session session = py.openSession(setup);
  final Pool pool = py.openPool(setup, 1);
  final NdArray row = NdArray.of(new double[] {1}, 1);
  final List<NdArray> rows = List.of(row, row);
  final DoubleConsumer sink = score -> expect(score, "1.0");
  final String prompt = "a b";
  final ByteBuffer bytes = ByteBuffer.allocate(12);
  final Path path = Path.of("weights.npy");
  final Path archive = Path.of("weights.npz");

  Core() throws IOException {
    session.run(Snippet.of("import joblib\njoblib.dump(model, 'model.bin')"));
    Npy.write(path, row);
    Npz.write(archive, Map.of("row", row));
  }

  static double loss(double[] x) {
    return Math.pow(x[0] - 1, 2) + Math.pow(x[1] - 2, 2);
  }
}
