import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapred.ShuffleHandler;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.YarnApplicationAttemptState;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/**
 * Real YARN, for the benchmark.
 *
 * <pre>
 * Yarn serve SITE   runs a cluster of one node, at YARN's defaults, until standard input closes
 * Yarn true SITE N  runs /bin/true in N containers, and prints the seconds that they took
 * </pre>
 */
public final class Yarn {
  public static void main(String[] args) throws Exception {
    if (args[0].equals("serve")) {
      serve(Path.of(args[1]));
    } else {
      Configuration site = new YarnConfiguration();
      site.addResource(new org.apache.hadoop.fs.Path(args[1]));
      System.out.println(runTrue(site, Integer.parseInt(args[2])));
    }
    System.exit(0);
  }

  private static void serve(Path site) throws Exception {
    Configuration settings = new YarnConfiguration();
    String classes = System.getProperty("java.class.path").replace(':', ',');
    Map.of(
            "mapreduce.framework.name", "yarn",
            "mapreduce.application.classpath", classes,
            "yarn.app.mapreduce.am.staging-dir", site.resolveSibling("staging").toString(),
            "yarn.nodemanager.aux-services", "mapreduce_shuffle",
            "yarn.nodemanager.aux-services.mapreduce_shuffle.class", ShuffleHandler.class.getName(),
            "yarn.minicluster.yarn.nodemanager.resource.memory-mb", "8192",
            "yarn.nodemanager.vmem-check-enabled", "false",
            "yarn.nodemanager.disk-health-checker.enable", "false",
            "yarn.scheduler.capacity.root.queues", "default",
            "yarn.scheduler.capacity.root.default.capacity", "100")
        .forEach(settings::set);
    settings.set("yarn.app.mapreduce.am.env", "JAVA_HOME=" + System.getProperty("java.home"));
    settings.set("mapreduce.admin.user.env", "JAVA_HOME=" + System.getProperty("java.home"));
    try (MiniYARNCluster cluster = new MiniYARNCluster("bench", 1, 1, 1)) {
      cluster.init(settings);
      cluster.start();
      cluster.waitForNodeManagersToConnect(60_000);
      try (OutputStream out = Files.newOutputStream(site)) {
        cluster.getConfig().writeXml(out);
      }
      System.out.println("ready");
      System.in.readAllBytes();
    }
  }

  /** The master runs in this process, so that its own start is not counted. */
  private static double runTrue(Configuration site, int count) throws Exception {
    ContainerLaunchContext launch = ContainerLaunchContext.newInstance(null, null, List.of("/bin/true"), null, null, null);
    try (YarnClient client = YarnClient.createYarnClient();
        AMRMClient<AMRMClient.ContainerRequest> master = AMRMClient.createAMRMClient();
        NMClient nodes = NMClient.createNMClient()) {
      client.init(site);
      client.start();
      ApplicationSubmissionContext submission = client.createApplication().getApplicationSubmissionContext();
      submission.setUnmanagedAM(true);
      submission.setAMContainerSpec(launch);
      ApplicationId id = client.submitApplication(submission);
      while (client.getApplicationReport(id).getYarnApplicationState() != YarnApplicationState.ACCEPTED
          || client.getApplicationAttempts(id).get(0).getYarnApplicationAttemptState() != YarnApplicationAttemptState.LAUNCHED) {
        Thread.sleep(20);
      }
      UserGroupInformation.getCurrentUser().addToken(client.getAMRMToken(id));
      master.init(site);
      master.start();
      nodes.init(site);
      nodes.start();
      nodes.cleanupRunningContainersOnStop(false);
      master.registerApplicationMaster("localhost", 0, "");

      long start = System.nanoTime();
      AMRMClient.ContainerRequest request = new AMRMClient.ContainerRequest(Resource.newInstance(1024, 1), null, null, Priority.newInstance(0));
      for (int i = 0; i < count; i++) {
        master.addContainerRequest(request);
      }
      for (int done = 0; done < count; Thread.sleep(10)) {
        AllocateResponse answer = master.allocate(0);
        for (Container container : answer.getAllocatedContainers()) {
          master.removeContainerRequest(request);
          nodes.startContainer(container, launch);
        }
        for (ContainerStatus status : answer.getCompletedContainersStatuses()) {
          if (status.getExitStatus() != 0) {
            throw new IllegalStateException(status.toString());
          }
          done++;
        }
      }
      double seconds = (System.nanoTime() - start) / 1e9;
      master.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "", "");
      return seconds;
    }
  }
}
