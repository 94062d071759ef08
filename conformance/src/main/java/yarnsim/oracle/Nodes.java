package yarnsim.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.server.api.protocolrecords.NodeHeartbeatRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerRequest;
import org.apache.hadoop.yarn.server.api.records.NodeAction;
import org.apache.hadoop.yarn.server.api.records.NodeHealthStatus;
import org.apache.hadoop.yarn.server.api.records.NodeStatus;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeEventType;
import org.apache.hadoop.yarn.util.Records;
import org.apache.hadoop.yarn.util.YarnVersionInfo;

/** Speaks for the NodeManagers. */
final class Nodes {
  private static final int PORT = 8041;

  private final LockStepRM rm;
  private final Site site;
  private final Map<String, Node> nodes = new HashMap<>();

  private static final class Node {
    final NodeId id;
    /** A call lists only changes, but Hadoop expects every running container in every heartbeat. */
    final Map<ContainerId, ContainerStatus> running = new LinkedHashMap<>();
    int responseId;

    Node(String host) {
      id = id(host);
    }

    NodeStatus status(List<ContainerStatus> containers) {
      NodeHealthStatus healthy = NodeHealthStatus.newInstance(true, "", 0);
      return NodeStatus.newInstance(id, responseId, containers, List.of(), healthy, null, null, null);
    }
  }

  Nodes(LockStepRM rm, Site site) {
    this.rm = rm;
    this.site = site;
  }

  static NodeId id(String host) {
    return NodeId.newInstance(host, PORT);
  }

  void addLabel(JsonNode call) throws Exception {
    NodeLabel label = NodeLabel.newInstance(call.required("label").asText(), call.path("exclusive").asBoolean(true));
    rm.getRMContext().getNodeLabelManager().addToCluserNodeLabels(List.of(label));
  }

  void add(JsonNode call, ObjectNode answer) throws Exception {
    String host = call.required("node").asText();
    if (nodes.containsKey(host)) {
      throw new Unsupported("node " + host + " is already there");
    }
    Node node = new Node(host);
    site.addHost(host, call.required("rack").asText());
    if (call.has("label")) {
      Set<String> labels = Set.of(call.get("label").asText());
      rm.getRMContext().getNodeLabelManager().replaceLabelsOnNode(Map.of(node.id, labels));
    }
    RegisterNodeManagerRequest request = Records.newRecord(RegisterNodeManagerRequest.class);
    request.setNodeId(node.id);
    request.setResource(Json.resource(call.required("resource")));
    request.setNMVersion(YarnVersionInfo.getVersion());
    request.setNodeStatus(node.status(List.of()));
    if (rm.getResourceTrackerService().registerNodeManager(request).getNodeAction() == NodeAction.NORMAL) {
      nodes.put(host, node);
    } else {
      answer.put("rejected", "resource");
    }
  }

  /** Posts the event the liveliness monitor posts for a node that has gone silent. */
  void remove(JsonNode call) {
    NodeId id = node(call).id;
    nodes.remove(id.getHost());
    rm.events.getEventHandler().handle(new RMNodeEvent(id, RMNodeEventType.EXPIRE));
  }

  void heartbeat(JsonNode call) throws Exception {
    Node node = node(call);
    for (ContainerId id : Json.list(call.path("launched"), Json::containerId)) {
      node.running.put(id, ContainerStatus.newInstance(id, ContainerState.RUNNING, "", 0));
    }
    List<ContainerStatus> containers = new ArrayList<>();
    for (JsonNode exit : call.path("completed")) {
      ContainerId id = Json.containerId(exit.required("id"));
      node.running.remove(id);
      containers.add(ContainerStatus.newInstance(id, ContainerState.COMPLETE, "", exit.path("exit").asInt(0)));
    }
    containers.addAll(node.running.values());
    NodeHeartbeatRequest request = Records.newRecord(NodeHeartbeatRequest.class);
    request.setNodeStatus(node.status(containers));
    rm.changes.mayReserve(node.id);
    node.responseId = rm.getResourceTrackerService().nodeHeartbeat(request).getResponseId();
  }

  private Node node(JsonNode call) {
    Node node = nodes.get(call.required("node").asText());
    if (node == null) {
      throw new Unsupported("no node " + call.get("node"));
    }
    return node;
  }
}
