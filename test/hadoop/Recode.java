import java.io.BufferedOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.SequenceFileRecordReader;
import org.apache.hadoop.util.GenericOptionsParser;

/**
 * Reads each SequenceFile (*.seq) or compressed file of a folder. It writes what it read to
 * OUT/NAME.txt, and again in the file's own format to OUT/NAME. Usage: Recode IN OUT
 */
public final class Recode {
  private static final long SPLIT = 50_000;

  public static void main(String[] all) throws IOException {
    Configuration settings = new Configuration();
    String[] args = new GenericOptionsParser(settings, all).getRemainingArgs();
    for (File in : new File(args[0]).listFiles()) {
      File out = new File(args[1], in.getName());
      try (PrintStream text = new PrintStream(new BufferedOutputStream(new FileOutputStream(out + ".txt")), false, StandardCharsets.UTF_8)) {
        if (in.getName().endsWith(".seq")) {
          sequence(settings, in, out, text);
        } else {
          stream(settings, in, out, text);
        }
      } catch (IOException | RuntimeException e) {
        throw new IOException(in.getName(), e);
      }
    }
  }

  static void stream(Configuration settings, File in, File out, PrintStream text) throws IOException {
    CompressionCodec codec = new CompressionCodecFactory(settings).getCodec(new Path(in.getPath()));
    try (InputStream from = codec.createInputStream(new FileInputStream(in));
        OutputStream to = codec.createOutputStream(new FileOutputStream(out))) {
      byte[] plain = from.readAllBytes();
      text.write(plain);
      // A small write, and then one so large that its block has several chunks.
      int small = Math.min(plain.length, 100);
      to.write(plain, 0, small);
      to.write(plain, small, plain.length - small);
    }
  }

  static void sequence(Configuration settings, File in, File out, PrintStream text) throws IOException {
    Path path = new Path(in.getPath());
    SequenceFile.Metadata metadata = new SequenceFile.Metadata();
    metadata.set(new Text("made by"), new Text("Recode"));
    try (SequenceFile.Reader header = new SequenceFile.Reader(settings, SequenceFile.Reader.file(path));
        SequenceFile.Writer to = SequenceFile.createWriter(settings, SequenceFile.Writer.file(new Path(out.getPath())),
            SequenceFile.Writer.keyClass(header.getKeyClass()), SequenceFile.Writer.valueClass(header.getValueClass()),
            SequenceFile.Writer.compression(header.getCompressionType(), header.getCompressionCodec()),
            SequenceFile.Writer.metadata(metadata))) {
      for (long start = 0; start < in.length(); start += SPLIT) {
        FileSplit split = new FileSplit(path, start, Math.min(SPLIT, in.length() - start), new String[0]);
        try (SequenceFileRecordReader<Object, Object> from = new SequenceFileRecordReader<>(settings, split)) {
          for (Object key = from.createKey(), value = from.createValue(); from.next(key, value); ) {
            text.print(key + "\t" + value + "\n");
            to.append(key, value);
          }
        }
      }
    }
  }
}
