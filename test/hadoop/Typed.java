import java.io.IOException;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.BooleanWritable;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.FloatWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.LongSumReducer;
import org.apache.hadoop.util.GenericOptionsParser;

/** The twins of the jobs in ../jobs/typed.go. Usage: Typed [-D key=value]... JOB IN OUT */
public final class Typed {
  private static final double[] TENS = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};

  static Writable key(String type, long n) {
    return switch (type) {
      case "int" -> new IntWritable((int) n);
      case "long" -> new LongWritable(n);
      case "float" -> new FloatWritable((float) (n % 100_000) / 64);
      case "double" -> new DoubleWritable((double) (n % 1_000_000_000_000L) / 1e6 / TENS[(int) (n & 7)]);
      case "boolean" -> new BooleanWritable(n % 3 == 0);
      case "bytes" -> new BytesWritable(Arrays.copyOf(new byte[] {(byte) n, (byte) (n >> 8), 0}, (int) (n & 3)));
      default -> throw new IllegalArgumentException(type);
    };
  }

  public static final class Keys extends Mapper<LongWritable, Text, Writable, LongWritable> {
    @Override
    protected void map(LongWritable at, Text line, Context context) throws IOException, InterruptedException {
      context.write(key(context.getJobName(), Long.parseLong(line.toString())), new LongWritable(1));
    }
  }

  public static void main(String[] all) throws Exception {
    Configuration settings = new Configuration();
    String[] args = new GenericOptionsParser(settings, all).getRemainingArgs();
    Job job = Job.getInstance(settings, args[0]);
    FileInputFormat.setInputPaths(job, args[1]);
    FileOutputFormat.setOutputPath(job, new Path(args[2]));
    if (args[0].equals("offsets")) {
      job.setNumReduceTasks(0);
    } else {
      job.setMapperClass(Keys.class);
      job.setReducerClass(LongSumReducer.class);
      job.setOutputKeyClass(key(args[0], 0).getClass());
      job.setOutputValueClass(LongWritable.class);
    }
    System.exit(job.waitForCompletion(true) ? 0 : 1);
  }
}
