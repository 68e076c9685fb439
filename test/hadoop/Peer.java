import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.StringTokenizer;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat;
import org.apache.hadoop.mapreduce.lib.input.MultipleInputs;
import org.apache.hadoop.mapreduce.lib.input.TextInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;
import org.apache.hadoop.util.GenericOptionsParser;

/** The benchmark's jobs on Hadoop. Usage: Peer [-D key=value]... JOB IN... OUT */
public final class Peer {
  public static final class Lines extends Mapper<LongWritable, Text, Text, NullWritable> {
    @Override
    protected void map(LongWritable at, Text line, Context context) throws IOException, InterruptedException {
      context.write(line, NullWritable.get());
    }
  }

  /** A mapper of CSV that has a header and no quotes, which it need not look for. */
  abstract static class Rows<K, V> extends Mapper<LongWritable, Text, K, V> {
    final LongWritable number = new LongWritable();
    final Text text = new Text();

    abstract void row(String[] fields, Context context) throws IOException, InterruptedException;

    @Override
    protected void map(LongWritable at, Text line, Context context) throws IOException, InterruptedException {
      if (at.get() > 0) {
        row(line.toString().split(","), context);
      }
    }
  }

  public static final class Customers extends Rows<LongWritable, Text> {
    @Override
    void row(String[] fields, Context context) throws IOException, InterruptedException {
      number.set(Long.parseLong(fields[0]));
      text.set("c" + fields[1] + "\t" + fields[2]);
      context.write(number, text);
    }
  }

  public static final class Orders extends Rows<LongWritable, Text> {
    @Override
    void row(String[] fields, Context context) throws IOException, InterruptedException {
      number.set(Long.parseLong(fields[1]));
      text.set("o" + fields[0] + "\t" + fields[6]);
      context.write(number, text);
    }
  }

  public static final class Join extends Reducer<LongWritable, Text, LongWritable, Text> {
    private final Text text = new Text();

    @Override
    protected void reduce(LongWritable id, Iterable<Text> rows, Context context) throws IOException, InterruptedException {
      String customer = null;
      List<String> orders = new ArrayList<>();
      for (Text row : rows) {
        String fields = row.toString();
        if (fields.charAt(0) == 'c') {
          customer = fields.substring(1);
        } else {
          orders.add(fields.substring(1));
        }
      }
      for (int i = 0; customer != null && i < orders.size(); i++) {
        text.set(customer + "\t" + orders.get(i));
        context.write(id, text);
      }
    }
  }

  public static final class Total implements Writable {
    long orders;
    long cents;

    @Override
    public void write(DataOutput out) throws IOException {
      out.writeLong(orders);
      out.writeLong(cents);
    }

    @Override
    public void readFields(DataInput in) throws IOException {
      orders = in.readLong();
      cents = in.readLong();
    }

    @Override
    public String toString() {
      return orders + "\t" + cents;
    }
  }

  /** Its key is one Text, which Hadoop compares as bytes: faster than a Writable of three fields. */
  public static final class Sales extends Rows<Text, Total> {
    private final Total total = new Total();

    @Override
    void row(String[] fields, Context context) throws IOException, InterruptedException {
      text.set(fields[3] + "\t" + fields[4] + "\t" + fields[2]);
      total.orders = 1;
      total.cents = Long.parseLong(fields[6]);
      context.write(text, total);
    }
  }

  public static final class Totals<K> extends Reducer<K, Total, K, Total> {
    @Override
    protected void reduce(K key, Iterable<Total> totals, Context context) throws IOException, InterruptedException {
      Total sum = new Total();
      for (Total total : totals) {
        sum.orders += total.orders;
        sum.cents += total.cents;
      }
      context.write(key, sum);
    }
  }

  /** Word count's mapper, with other ways to find words. */
  public static final class Words extends Mapper<LongWritable, Text, Text, IntWritable> {
    private final Text word = new Text();
    private final IntWritable one = new IntWritable(1);
    private boolean lower;
    private String delimiters;
    private Pattern pattern;

    @Override
    protected void setup(Context context) {
      Configuration conf = context.getConfiguration();
      lower = conf.getBoolean("words.lower", false);
      delimiters = conf.get("words.delimiters", " \t\f");
      pattern = conf.getPattern("words.pattern", null);
    }

    private void emit(String text, Context context) throws IOException, InterruptedException {
      if (!text.isEmpty()) {
        word.set(text);
        context.write(word, one);
      }
    }

    @Override
    protected void map(LongWritable at, Text text, Context context) throws IOException, InterruptedException {
      String line = lower ? text.toString().toLowerCase(Locale.ROOT) : text.toString();
      if (pattern != null) {
        for (String piece : pattern.split(line)) {
          emit(piece, context);
        }
        return;
      }
      for (StringTokenizer words = new StringTokenizer(line, delimiters); words.hasMoreTokens(); ) {
        emit(words.nextToken(), context);
      }
    }
  }

  public static final class CsvSpending extends Rows<LongWritable, Total> {
    private final Total total = new Total();

    @Override
    void row(String[] fields, Context context) throws IOException, InterruptedException {
      number.set(Long.parseLong(fields[1]));
      total.orders = 1;
      total.cents = Long.parseLong(fields[6]);
      context.write(number, total);
    }
  }

  public static final class JsonSpending extends Mapper<LongWritable, Text, LongWritable, Total> {
    private final JsonFactory json = new JsonFactory();
    private final LongWritable customer = new LongWritable();
    private final Total total = new Total();

    @Override
    protected void map(LongWritable at, Text line, Context context) throws IOException, InterruptedException {
      try (JsonParser parser = json.createParser(line.getBytes(), 0, line.getLength())) {
        parser.nextToken();
        for (String field; (field = parser.nextFieldName()) != null; ) {
          parser.nextToken();
          switch (field) {
            case "customer" -> customer.set(parser.getLongValue());
            case "cents" -> total.cents = parser.getLongValue();
            default -> parser.skipChildren();
          }
        }
      }
      total.orders = 1;
      context.write(customer, total);
    }
  }

  private static void countWords(Job job, String option, String value) {
    job.getConfiguration().set("words." + option, value);
    job.setMapperClass(Words.class);
    job.setCombinerClass(IntSumReducer.class);
    job.setReducerClass(IntSumReducer.class);
    job.setOutputValueClass(IntWritable.class);
  }

  public static void main(String[] all) throws Exception {
    Configuration conf = new Configuration();
    String[] args = new GenericOptionsParser(conf, all).getRemainingArgs();
    Job job = Job.getInstance(conf, args[0]);
    FileInputFormat.addInputPath(job, new Path(args[args.length - 2]));
    FileOutputFormat.setOutputPath(job, new Path(args[args.length - 1]));
    job.setOutputKeyClass(Text.class);
    switch (args[0]) {
      case "sort" -> {
        job.setMapperClass(Lines.class);
        job.setOutputValueClass(NullWritable.class);
      }
      case "join" -> {
        MultipleInputs.addInputPath(job, new Path(args[1]), TextInputFormat.class, Customers.class);
        MultipleInputs.addInputPath(job, new Path(args[2]), TextInputFormat.class, Orders.class);
        job.setReducerClass(Join.class);
        job.setOutputKeyClass(LongWritable.class);
        job.setOutputValueClass(Text.class);
      }
      case "group" -> {
        job.setMapperClass(Sales.class);
        job.setCombinerClass(Totals.class);
        job.setReducerClass(Totals.class);
        job.setOutputValueClass(Total.class);
      }
      case "csv", "jsonl" -> {
        job.setMapperClass(args[0].equals("csv") ? CsvSpending.class : JsonSpending.class);
        job.setCombinerClass(Totals.class);
        job.setReducerClass(Totals.class);
        job.setOutputKeyClass(LongWritable.class);
        job.setOutputValueClass(Total.class);
      }
      case "values" -> {
        job.setInputFormatClass(KeyValueTextInputFormat.class);
        job.setOutputValueClass(Text.class);
      }
      case "uncombined" -> {
        job.setMapperClass(Words.class);
        job.setReducerClass(IntSumReducer.class);
        job.setOutputValueClass(IntWritable.class);
      }
      case "lower" -> countWords(job, "lower", "true");
      case "phrases" -> countWords(job, "delimiters", "\uff0c\u3002");
      case "letters" -> countWords(job, "pattern", "[^A-Za-z]+");
      case "regex" -> countWords(job, "pattern", args[1]);
      default -> throw new IllegalArgumentException(args[0]);
    }
    System.exit(job.waitForCompletion(true) ? 0 : 1);
  }
}
