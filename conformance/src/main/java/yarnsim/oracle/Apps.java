package yarnsim.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.lang.reflect.UndeclaredThrowableException;
import java.security.PrivilegedExceptionAction;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateRequest;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.protocolrecords.FinishApplicationMasterRequest;
import org.apache.hadoop.yarn.api.protocolrecords.KillApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.MoveApplicationAcrossQueuesRequest;
import org.apache.hadoop.yarn.api.protocolrecords.RegisterApplicationMasterRequest;
import org.apache.hadoop.yarn.api.protocolrecords.SubmitApplicationRequest;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.PreemptionMessage;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.ResourceBlacklistRequest;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.Queue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.util.Records;

/** Speaks for the clients and the ApplicationMasters, through the services that RPC would reach. */
final class Apps {
  private final LockStepRM rm;
  private final Map<ApplicationAttemptId, Master> masters = new HashMap<>();
  private long submitted;

  private static final class Master {
    final UserGroupInformation identity;
    int responseId;

    Master(ApplicationAttemptId attempt) {
      identity = UserGroupInformation.createRemoteUser(attempt.toString());
      identity.addTokenIdentifier(new AMRMTokenIdentifier(attempt, 0));
    }
  }

  Apps(LockStepRM rm) {
    this.rm = rm;
  }

  void submit(JsonNode call, ObjectNode answer) throws Exception {
    ApplicationId id = Json.app(call.required("app").asInt());
    ApplicationSubmissionContext context = Records.newRecord(ApplicationSubmissionContext.class);
    context.setApplicationId(id);
    context.setApplicationName(call.path("name").asText("app"));
    context.setQueue(call.path("queue").asText("default"));
    context.setPriority(call.has("priority") ? Priority.newInstance(call.get("priority").asInt()) : null);
    context.setResource(Json.resource(call.required("resource")));
    context.setNodeLabelExpression(call.path("label").textValue());
    context.setAMContainerSpec(Records.newRecord(ContainerLaunchContext.class));
    SubmitApplicationRequest request = SubmitApplicationRequest.newInstance(context);
    as(user(call.required("user").asText()), () -> rm.getClientRMService().submitApplication(request));
    RMApp app = app(call);
    Fields.set(app, "submitTime", ++submitted); // Wall clock otherwise; only its order matters.
    rm.events.drain();
    if (app.getCurrentAppAttempt() == null) {
      throw new YarnException(app.getDiagnostics().toString());
    }
    answer.put("accepted", queueOf(id));
  }

  void kill(JsonNode call) throws Exception {
    RMApp app = app(call);
    KillApplicationRequest request = KillApplicationRequest.newInstance(app.getApplicationId());
    as(user(app.getUser()), () -> rm.getClientRMService().forceKillApplication(request));
  }

  void move(JsonNode call, ObjectNode answer) throws Exception {
    RMApp app = app(call);
    MoveApplicationAcrossQueuesRequest request =
        MoveApplicationAcrossQueuesRequest.newInstance(app.getApplicationId(), call.required("queue").asText());
    as(user(app.getUser()), () -> rm.getClientRMService().moveApplicationAcrossQueues(request));
    answer.put("accepted", queueOf(app.getApplicationId()));
  }

  void register(JsonNode call) throws Exception {
    RegisterApplicationMasterRequest request = RegisterApplicationMasterRequest.newInstance("localhost", 0, "");
    as(master(call).identity, () -> rm.getApplicationMasterService().registerApplicationMaster(request));
  }

  void finish(JsonNode call) throws Exception {
    FinishApplicationMasterRequest request =
        FinishApplicationMasterRequest.newInstance(FinalApplicationStatus.SUCCEEDED, "", "");
    as(master(call).identity, () -> rm.getApplicationMasterService().finishApplicationMaster(request));
  }

  void allocate(JsonNode call, ObjectNode answer) throws Exception {
    Master master = master(call);
    AllocateRequest request = AllocateRequest.newInstance(master.responseId, 0,
        Json.list(call.path("asks"), Json::ask),
        Json.list(call.path("release"), Json::containerId),
        ResourceBlacklistRequest.newInstance(
            Json.list(call.path("blacklist"), JsonNode::asText),
            Json.list(call.path("unblacklist"), JsonNode::asText)));
    AllocateResponse response = as(master.identity, () -> rm.getApplicationMasterService().allocate(request));
    master.responseId = response.getResponseId();

    List<ContainerId> granted =
        response.getAllocatedContainers().stream().map(Container::getId).collect(Collectors.toList());
    Map<ContainerId, Integer> completed = new TreeMap<>();
    response.getCompletedContainersStatuses().forEach(s -> completed.put(s.getContainerId(), s.getExitStatus()));
    Json.putIds(answer, "granted", granted);
    Json.putExits(answer, "completed", completed);
    Json.putIds(answer, "preempt", wantedBack(response.getPreemptionMessage()));
    if (response.getAvailableResources() != null) {
      Json.putResource(answer, "headroom", response.getAvailableResources());
    }
  }

  private static TreeSet<ContainerId> wantedBack(PreemptionMessage message) {
    TreeSet<ContainerId> ids = new TreeSet<>();
    if (message != null && message.getStrictContract() != null) {
      message.getStrictContract().getContainers().forEach(c -> ids.add(c.getId()));
    }
    if (message != null && message.getContract() != null) {
      message.getContract().getContainers().forEach(c -> ids.add(c.getId()));
    }
    return ids;
  }

  private String queueOf(ApplicationId id) {
    Queue queue = rm.scheduler().getSchedulerApplications().get(id).getQueue();
    return queue instanceof CSQueue capacity ? capacity.getQueuePath() : queue.getQueueName();
  }

  private RMApp app(JsonNode call) {
    RMApp app = rm.getRMContext().getRMApps().get(Json.app(call.required("app").asInt()));
    if (app == null) {
      throw new Unsupported("no application " + call.get("app"));
    }
    return app;
  }

  private Master master(JsonNode call) {
    return masters.computeIfAbsent(app(call).getCurrentAppAttempt().getAppAttemptId(), Master::new);
  }

  private static UserGroupInformation user(String name) {
    return UserGroupInformation.createRemoteUser(name);
  }

  private static <T> T as(UserGroupInformation who, PrivilegedExceptionAction<T> action) throws Exception {
    try {
      return who.doAs(action);
    } catch (UndeclaredThrowableException e) {
      throw e.getCause() instanceof YarnException refusal ? refusal : e;
    }
  }
}
