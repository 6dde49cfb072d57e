import dev.executioner.Executioner;
import dev.executioner.PyFunction;
import dev.executioner.Session;
import dev.executioner.Snippet;
import dev.executioner.Value;
import dev.executioner.array.DType;
import dev.executioner.array.NdArray;
import dev.executioner.array.SharedArray;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Locale;

/**
 * Reads raw 1080p video from standard input straight into shared memory, and has a PyTorch model
 * find the reddest spot of each frame. Memory stays flat, however long the video is.
 *
 * <pre>
 * examples/frames/create-environment
 * ffmpeg -i video.mp4 -s 1920x1080 -pix_fmt rgb24 -f rawvideo - |
 *   EXECUTIONER_PYTHON=build/torch/bin/python \
 *   java -cp build/executioner-client.jar examples/frames/Frames.java
 * </pre>
 */
public final class Frames {
  /** The dict that {@code locate} returns. */
  record Spot(NdArray heatmap, long[] position) {}

  private Frames() {}

  public static void main(String[] args) throws IOException {
    try (FileChannel video = new FileInputStream(FileDescriptor.in).getChannel();
        Executioner py = Executioner.start();
        Session session = py.openSession();
        SharedArray frame = py.allocate(DType.UINT8, 1080, 1920, 3)) {
      session.run(Snippet.fromFile(Path.of("examples/frames/locate.py"))).close();
      PyFunction locate = session.function("locate");

      while (fill(frame.buffer(), video)) {
        // Closing a result frees its shared memory for the next one.
        try (Value result = locate.call(frame)) {
          Spot spot = result.as(Spot.class);
          int redBlocks = 0;
          for (float redness : spot.heatmap().toFloatArray()) {
            redBlocks += redness > 0.5 ? 1 : 0;
          }
          System.out.printf(
              Locale.ROOT, "x=%d y=%d red=%d%n", spot.position()[0], spot.position()[1], redBlocks);
        }
      }
    }
  }

  /** False at the end of the video. */
  private static boolean fill(ByteBuffer frame, FileChannel video) throws IOException {
    while (frame.hasRemaining()) {
      if (video.read(frame) < 0) {
        return false;
      }
    }
    return true;
  }
}
