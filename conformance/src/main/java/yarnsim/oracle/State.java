package yarnsim.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Comparator;
import java.util.Set;
import java.util.TreeSet;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;

/** Describes, for a person, what Hadoop holds just after a call. */
final class State {
  private static final int MAX_ASKS_SHOWN = 12;

  private final LockStepRM rm;
  private final StringBuilder text = new StringBuilder();

  State(LockStepRM rm) {
    this.rm = rm;
  }

  /** The queues, and the nodes and applications that the given calls and answers name. */
  String around(JsonNode... messages) {
    Set<String> hosts = new TreeSet<>();
    Set<Integer> apps = new TreeSet<>();
    for (JsonNode message : messages) {
      hosts.addAll(message.findValuesAsText("node"));
      message.findValues("app").forEach(app -> apps.add(app.asInt()));
      message.findValues("id").forEach(id -> apps.add(appOf(id)));
      message.path("marked").forEach(id -> apps.add(appOf(id)));
    }
    line("cluster %s on %d nodes", rm.scheduler().getClusterResource(), rm.scheduler().getNumClusterNodes());
    if (rm.scheduler() instanceof CapacityScheduler capacity) {
      queue(capacity.getRootQueue());
    } else if (rm.scheduler() instanceof FairScheduler fair) {
      queue(fair.getQueueManager().getRootQueue());
    }
    hosts.forEach(host -> node(rm.scheduler().getSchedulerNode(Nodes.id(host))));
    apps.forEach(number -> app(Json.app(number)));
    return text.toString().replace("memory:", "").replace("vCores:", "");
  }

  private static int appOf(JsonNode container) {
    return Json.containerId(container).getApplicationAttemptId().getApplicationId().getId();
  }

  private void queue(CSQueue queue) {
    Set<String> partitions = new TreeSet<>(rm.getRMContext().getNodeLabelManager().getClusterNodeLabelNames());
    partitions.add("");
    for (String partition : partitions) {
      var usage = queue.getQueueResourceUsage();
      line("queue %s%s: guaranteed %s max %s used %s reserved %s pending %s AMs %s of %s",
          queue.getQueuePath(), partition.isEmpty() ? "" : " in " + partition, queue.getEffectiveCapacity(partition),
          queue.getEffectiveMaxCapacity(partition), usage.getUsed(partition), usage.getReserved(partition),
          usage.getPending(partition), usage.getAMUsed(partition), usage.getAMLimit(partition));
    }
    if (queue.getChildQueues() != null) {
      queue.getChildQueues().forEach(this::queue);
    }
  }

  private void queue(FSQueue queue) {
    line("queue %s: fair share %s min %s max %s used %s demand %s runnable apps %d", queue.getName(),
        queue.getFairShare(), queue.getMinShare(), queue.getMaxShare(), queue.getResourceUsage(), queue.getDemand(),
        queue.getNumRunnableApps());
    queue.getChildQueues().forEach(this::queue);
  }

  private void node(SchedulerNode node) {
    if (node == null) {
      return;
    }
    RMContainer reserved = node.getReservedContainer();
    line("node %s in %s%s: total %s free %s reserved for %s, running %s", node.getNodeName(), node.getRackName(),
        node.getPartition().isEmpty() ? "" : " and " + node.getPartition(), node.getTotalResource(),
        node.getUnallocatedResource(), reserved == null ? "none" : Json.text(reserved.getContainerId()),
        node.getCopiedListOfRunningContainers().stream().map(RMContainer::getContainerId).sorted().map(Json::text).toList());
  }

  private void app(ApplicationId id) {
    var app = rm.scheduler().getSchedulerApplications().get(id);
    SchedulerApplicationAttempt attempt = app == null ? null : app.getCurrentAppAttempt();
    if (attempt == null) {
      return;
    }
    line("app %d of %s in %s: used %s reserved %s", id.getId(), app.getUser(), attempt.getQueueName(),
        attempt.getAppAttemptResourceUsage().getAllUsed(), attempt.getCurrentReservation());
    if (attempt instanceof FSAppAttempt fair) {
      line("  fair share %s demand %s", fair.getFairShare(), fair.getDemand());
    }
    attempt.getAppSchedulingInfo().getAllResourceRequests().stream()
        .sorted(Comparator.comparing(ResourceRequest::getResourceName))
        .limit(MAX_ASKS_SHOWN)
        .forEach(ask -> line("  asks %d of %s at %s, priority %s", ask.getNumContainers(), ask.getCapability(),
            ask.getResourceName(), ask.getPriority()));
  }

  private void line(String format, Object... values) {
    text.append(format.formatted(values)).append('\n');
  }
}
