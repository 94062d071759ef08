package yarnsim.oracle;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.PriorityBlockingQueue;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.SchedulingMonitor;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.ProportionalCapacityPreemptionPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.util.Clock;
import org.slf4j.LoggerFactory;

/** Runs, on request and in virtual time, the work of the schedulers' background threads. */
final class Ticks {
  private final LockStepRM rm;
  private final Queue<Map.Entry<Long, TimerTask>> fairKills = new ArrayDeque<>();
  private Runnable fairPreemption;
  private Runnable capacityPreemption;

  Ticks(LockStepRM rm) {
    this.rm = rm;
    if (rm.scheduler() instanceof FairScheduler fair) {
      takeOverFair(fair);
    }
    Map<String, SchedulingMonitor> monitors =
        Fields.get(rm.scheduler().getSchedulingMonitorManager(), "runningSchedulingMonitors");
    SchedulingMonitor monitor = monitors.get(ProportionalCapacityPreemptionPolicy.class.getName());
    if (monitor != null) {
      Fields.set(monitor.getSchedulingEditPolicy(), "clock", (Clock) () -> rm.now);
      capacityPreemption = () -> runRound(monitor);
    }
  }

  void run(String task) {
    if (task.equals("fair_update") && rm.scheduler() instanceof FairScheduler) {
      rm.scheduler().update();
    } else if (task.equals("fair_preempt") && fairPreemption != null) {
      fairPreemption.run();
      while (!fairKills.isEmpty() && fairKills.peek().getKey() <= rm.now) {
        fairKills.remove().getValue().run();
      }
    } else if (task.equals("capacity_preempt") && capacityPreemption != null) {
      CapacitySchedulerConfiguration conf = ((CapacityScheduler) rm.scheduler()).getConfiguration();
      rm.ages.ripen(conf.getPUOrderingPolicyUnderUtilizedPreemptionDelay());
      if (conf.getPUOrderingPolicyUnderUtilizedPreemptionMoveReservation()) {
        rm.getRMContext().getRMNodes().keySet().forEach(rm.changes::mayReserve);
      }
      capacityPreemption.run();
    } else {
      throw new Unsupported("the task " + task + " under this configuration");
    }
  }

  /** Hadoop's own thread logs what a round throws, and goes on to the next. */
  private static void runRound(SchedulingMonitor monitor) {
    try {
      monitor.invokePolicy();
    } catch (RuntimeException e) {
      LoggerFactory.getLogger(SchedulingMonitor.class).error("The preemption round was abandoned", e);
    }
  }

  /** Keeps Hadoop's own preemption loop, but gives it a virtual timer and a queue that never blocks. */
  private void takeOverFair(FairScheduler fair) {
    fairPreemption = Fields.get(fair, "preemptionThread");
    if (fairPreemption == null) {
      return;
    }
    Fields.set(fairPreemption, "preemptionTimer", new Timer(true) {
      @Override
      public void schedule(TimerTask kill, long delay) {
        Fields.<List<RMContainer>>get(kill, "containers").forEach(rm.changes::marked);
        fairKills.add(Map.entry(rm.now + delay, kill));
      }
    });
    Object starved = Fields.get(fair.getContext(), "starvedApps");
    PriorityBlockingQueue<Object> blocking = Fields.get(starved, "appsToProcess");
    Fields.set(starved, "appsToProcess", new PriorityBlockingQueue<Object>(10, blocking.comparator()) {
      @Override
      public Object take() throws InterruptedException {
        if (isEmpty()) {
          throw new InterruptedException(); // Ends the loop, which also clears the flag.
        }
        return super.take();
      }
    });
  }
}
