import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.util.GenericOptionsParser;
import org.apache.hadoop.util.ToolRunner;

/** Runs each line of a file with FsShell, and ends what each prints with "exit CODE" and a NUL. Usage: Shell FILE */
public final class Shell {
  public static void main(String[] all) throws Exception {
    Configuration settings = new Configuration();
    String[] args = new GenericOptionsParser(settings, all).getRemainingArgs();
    System.setErr(System.out); // the log keeps the stream that it had
    for (String line : Files.readAllLines(Path.of(args[0]))) {
      int code = ToolRunner.run(new Configuration(settings), new FsShell(), line.split(" "));
      System.out.print("exit " + (code & 255) + "\0");
    }
    System.out.flush();
  }
}
