package yarnsim.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceInformation;
import org.apache.hadoop.yarn.api.records.ResourceRequest;

/** The protocol's values to and from Hadoop's records. Empty lists are left out of answers. */
final class Json {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  private Json() {}

  /** Null, the end of a file, stays null. */
  static ObjectNode parse(String line) throws IOException {
    return line == null ? null : (ObjectNode) MAPPER.readTree(line);
  }

  static <T> List<T> list(JsonNode array, Function<JsonNode, T> read) {
    List<T> items = new ArrayList<>();
    array.forEach(item -> items.add(read.apply(item)));
    return items;
  }

  static ApplicationId app(int number) {
    return ApplicationId.newInstance(LockStepRM.CLUSTER_TIMESTAMP, number);
  }

  static ContainerId containerId(JsonNode id) {
    String[] part = id.asText().split("\\.");
    ApplicationId app = app(Integer.parseInt(part[0]));
    return ContainerId.newContainerId(
        ApplicationAttemptId.newInstance(app, Integer.parseInt(part[1])), Long.parseLong(part[2]));
  }

  static Resource resource(JsonNode json) {
    Resource resource = Resource.newInstance(0, 0);
    json.fields().forEachRemaining(e -> resource.setResourceValue(e.getKey(), e.getValue().asLong()));
    return resource;
  }

  static ResourceRequest ask(JsonNode json) {
    return ResourceRequest.newBuilder()
        .priority(Priority.newInstance(json.required("priority").asInt()))
        .allocationRequestId(json.path("request").asLong(-1))
        .resourceName(json.required("location").asText())
        .capability(resource(json.required("resource")))
        .numContainers(json.required("count").asInt())
        .relaxLocality(json.path("relax").asBoolean(true))
        .nodeLabelExpression(json.path("label").textValue())
        .build();
  }

  static String text(ContainerId id) {
    ApplicationAttemptId attempt = id.getApplicationAttemptId();
    return attempt.getApplicationId().getId() + "." + attempt.getAttemptId() + "." + id.getContainerId();
  }

  static ObjectNode add(ObjectNode answer, String key) {
    return array(answer, key).addObject();
  }

  static void putIds(ObjectNode answer, String key, Collection<ContainerId> ids) {
    ids.forEach(id -> array(answer, key).add(text(id)));
  }

  static void putExits(ObjectNode answer, String key, Map<ContainerId, Integer> exits) {
    exits.forEach((id, exit) -> add(answer, key).put("id", text(id)).put("exit", exit));
  }

  static void putResource(ObjectNode parent, String key, Resource resource) {
    ObjectNode json = parent.putObject(key);
    ResourceInformation[] all = resource.getResources();
    for (int i = 0; i < all.length; i++) {
      if (i < 2 || all[i].getValue() != 0) { // Memory and vcores always appear.
        json.put(all[i].getName(), all[i].getValue());
      }
    }
  }

  static ObjectNode addContainer(ObjectNode answer, String key, Container container) {
    ObjectNode json = add(answer, key).put("id", text(container.getId())).put("node", container.getNodeId().getHost());
    putResource(json, "resource", container.getResource());
    json.put("priority", container.getPriority().getPriority());
    if (container.getAllocationRequestId() != -1) {
      json.put("request", container.getAllocationRequestId());
    }
    return json;
  }

  private static ArrayNode array(ObjectNode parent, String key) {
    return parent.has(key) ? (ArrayNode) parent.get(key) : parent.putArray(key);
  }
}
