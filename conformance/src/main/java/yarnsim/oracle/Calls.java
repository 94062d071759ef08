package yarnsim.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** Carries out one call: set the clock, act, let every event run, report what changed. */
final class Calls implements AutoCloseable {
  /** The fields of each call, beside `t` and `op`. */
  private static final Map<String, Set<String>> FIELDS = Map.ofEntries(
      Map.entry("add_label", Set.of("label", "exclusive")),
      Map.entry("add_node", Set.of("node", "rack", "resource", "label")),
      Map.entry("remove_node", Set.of("node")),
      Map.entry("node_heartbeat", Set.of("node", "launched", "completed")),
      Map.entry("submit", Set.of("app", "user", "resource", "queue", "priority", "label", "name")),
      Map.entry("register", Set.of("app")),
      Map.entry("allocate", Set.of("app", "asks", "release", "blacklist", "unblacklist")),
      Map.entry("finish", Set.of("app")),
      Map.entry("kill", Set.of("app")),
      Map.entry("move", Set.of("app", "queue")),
      Map.entry("tick", Set.of("task")),
      Map.entry("refresh_queues", Set.of("conf")));

  private final Site site;
  private final LockStepRM rm;
  private final Nodes nodes;
  private final Apps apps;
  private final Ticks ticks;

  Calls(Path caseDir) throws Exception {
    site = new Site(caseDir);
    try {
      Configuration conf = site.configuration();
      Statics.resetFor(conf);
      rm = new LockStepRM(conf);
    } catch (Exception e) {
      site.close();
      throw e;
    }
    nodes = new Nodes(rm, site);
    apps = new Apps(rm);
    ticks = new Ticks(rm);
  }

  /** What this driver lacks to carry out the call, or null. */
  static String lacks(JsonNode call) {
    String op = call.path("op").asText();
    Set<String> known = FIELDS.get(op);
    if (known == null) {
      return "the call " + op;
    }
    for (Iterator<String> fields = call.fieldNames(); fields.hasNext(); ) {
      String field = fields.next();
      if (!known.contains(field) && !field.equals("t") && !field.equals("op")) {
        return "the field " + field + " of " + op;
      }
    }
    return null;
  }

  State state() {
    return new State(rm);
  }

  @Override
  public void close() throws IOException {
    rm.stop();
    site.close();
  }

  ObjectNode answer(JsonNode call) throws Exception {
    long t = call.required("t").asLong();
    if (t < rm.now) {
      throw new Unsupported("time runs backwards: " + t + " after " + rm.now);
    }
    rm.now = t;
    ObjectNode answer = JsonNodeFactory.instance.objectNode();
    try {
      act(call, answer);
    } catch (YarnException refusal) {
      answer.put("rejected", Reasons.of(String.valueOf(refusal.getMessage())));
    }
    rm.events.drain();
    rm.changes.moveInto(answer);
    return answer;
  }

  private void act(JsonNode call, ObjectNode answer) throws Exception {
    switch (call.required("op").asText()) {
      case "add_label" -> nodes.addLabel(call);
      case "add_node" -> nodes.add(call, answer);
      case "remove_node" -> nodes.remove(call);
      case "node_heartbeat" -> nodes.heartbeat(call);
      case "submit" -> apps.submit(call, answer);
      case "register" -> apps.register(call);
      case "allocate" -> apps.allocate(call, answer);
      case "finish" -> apps.finish(call);
      case "kill" -> apps.kill(call);
      case "move" -> apps.move(call, answer);
      case "tick" -> ticks.run(call.required("task").asText());
      case "refresh_queues" -> refresh(call.required("conf").asText(), answer);
      default -> throw new Unsupported(lacks(call));
    }
  }

  private void refresh(String folder, ObjectNode answer) throws Exception {
    site.install(folder);
    try (ReloadCrashes crashes = new ReloadCrashes()) {
      rm.getRMContext().getRMAdminService().refreshQueues();
      crashes.check();
    } catch (IOException refusal) {
      if (String.valueOf(refusal.getMessage()).startsWith("Trying to reinitialize")) {
        // Capacity words a refusal otherwise once it has put the old settings back.
        throw new IllegalStateException("Hadoop failed to undo a refused refresh, and is half refreshed", refusal);
      }
      answer.put("rejected", "conf");
    }
  }
}
