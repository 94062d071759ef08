package yarnsim.oracle;

import java.lang.reflect.Method;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.Groups;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.server.resourcemanager.ClusterMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerMetrics;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/**
 * What Hadoop keeps once for each JVM. Resetting it lets one warm JVM serve case after case,
 * as long as all name the same resource types.
 */
final class Statics {
  private static boolean used;

  private Statics() {}

  static void resetFor(Configuration conf) throws ReflectiveOperationException {
    if (!used) {
      used = true;
      return;
    }
    QueueMetrics.clearQueueMetrics(); // The schedulers read some of their counts back from these.
    CapacitySchedulerMetrics.destroy();
    Method destroyClusterMetrics = ClusterMetrics.class.getDeclaredMethod("destroy");
    destroyClusterMetrics.setAccessible(true);
    destroyClusterMetrics.invoke(null);
    DefaultMetricsSystem.shutdown();
    DefaultMetricsSystem.setMiniClusterMode(true); // Lets a name be registered again.
    ResourceUtils.resetResourceTypes(conf);
    Groups.getUserToGroupsMappingServiceWithLoadedConfiguration(conf);
    UserGroupInformation.setConfiguration(conf);
  }
}
