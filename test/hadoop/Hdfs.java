import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.ipc.RPC;
import org.apache.hadoop.ipc.Server;
import org.apache.log4j.Level;
import org.apache.log4j.Logger;

/**
 * Real HDFS on loopback, with WebHDFS, until standard input closes. Then it removes its folder.
 *
 * <pre>
 * Hdfs DIR NAMENODES DATANODES
 * </pre>
 *
 * It prints a line of addresses: each namenode's, each one's web server's, and each datanode's, in
 * three lists. Then it answers each of these lines with a line:
 *
 * <pre>
 * activate [N]    makes namenode N, from 0, the active one, or else none
 * stop N          stops datanode N
 * erasure PATH    makes an erasure-coded folder that holds the empty file "striped"
 * kerberos        starts a Hadoop RPC server that demands Kerberos, and answers with its address
 * </pre>
 */
public final class Hdfs {
  public static void main(String[] args) throws Exception {
    Logger.getRootLogger().setLevel(Level.WARN);
    int namenodes = Integer.parseInt(args[1]);
    int status = 0;
    Configuration settings = new HdfsConfiguration();
    settings.setInt("dfs.namenode.fs-limits.min-block-size", 0);
    settings.setInt("dfs.namenode.handler.count", 4);
    MiniDFSCluster.Builder builder = new MiniDFSCluster.Builder(settings, new File(args[0], "data")).numDataNodes(Integer.parseInt(args[2]));
    if (namenodes > 1) {
      builder.nnTopology(MiniDFSNNTopology.simpleHATopology(namenodes));
    }
    try {
      serve(builder.build(), namenodes);
    } catch (Exception e) {
      e.printStackTrace();
      status = 1;
    }
    FileUtil.fullyDelete(new File(args[0]));
    Runtime.getRuntime().halt(status);
  }

  private static void serve(MiniDFSCluster cluster, int namenodes) throws Exception {
    if (namenodes > 1) {
      cluster.transitionToActive(0);
    }
    cluster.waitActive();
    DistributedFileSystem files = cluster.getFileSystem(0);
    files.setPermission(new Path("/"), new FsPermission((short) 0777));
    StringBuilder rpc = new StringBuilder();
    StringBuilder web = new StringBuilder();
    StringBuilder data = new StringBuilder();
    for (int i = 0; i < namenodes; i++) {
      rpc.append(",127.0.0.1:").append(cluster.getNameNodePort(i));
      web.append(",127.0.0.1:").append(cluster.getNameNode(i).getHttpAddress().getPort());
    }
    cluster.getDataNodes().forEach(node -> data.append(",127.0.0.1:").append(node.getXferPort()));
    System.out.println(rpc.substring(1) + " " + web.substring(1) + " " + data.substring(1));

    BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = in.readLine()) != null; ) {
      String[] words = line.split(" ", 2);
      String answer = "done";
      switch (words[0]) {
        case "activate" -> {
          for (int i = 0; i < namenodes; i++) {
            cluster.transitionToStandby(i);
          }
          if (words.length > 1) {
            cluster.transitionToActive(Integer.parseInt(words[1]));
            files = cluster.getFileSystem(Integer.parseInt(words[1]));
          }
        }
        case "stop" -> cluster.stopDataNode(Integer.parseInt(words[1]));
        case "erasure" -> {
          Path dir = new Path(words[1]);
          files.mkdirs(dir);
          files.setPermission(dir, new FsPermission((short) 0777));
          files.setErasureCodingPolicy(dir, "RS-6-3-1024k");
          files.create(new Path(dir, "striped")).close();
        }
        case "kerberos" -> answer = demandKerberos();
        default -> throw new IllegalArgumentException(line);
      }
      System.out.println(answer);
    }
  }

  /** It needs no key server, since it refuses a client before any ticket is shown. */
  private static String demandKerberos() throws Exception {
    Configuration secure = new Configuration();
    secure.set("hadoop.security.authentication", "kerberos");
    Server server =
        new Server("127.0.0.1", 0, null, 1, secure) {
          @Override
          public Writable call(RPC.RpcKind kind, String protocol, Writable request, long received) {
            throw new IllegalStateException("a client without Kerberos was let in");
          }
        };
    server.start();
    return "127.0.0.1:" + server.getPort();
  }
}
