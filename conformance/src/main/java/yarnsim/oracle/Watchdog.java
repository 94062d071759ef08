package yarnsim.oracle;

import java.lang.management.ManagementFactory;
import java.util.Timer;
import java.util.TimerTask;
import java.util.function.IntSupplier;

/** Notices a call from which Hadoop never returns. It counts CPU time, so a busy machine does not set it off. */
final class Watchdog implements AutoCloseable {
  private static final long PATIENCE_NANOS = 10_000_000_000L;

  private final Timer timer = new Timer(true);

  /** Watches the calling thread, which is stuck while `progress` stays the same. */
  Watchdog(IntSupplier progress, Runnable alarm) {
    long watched = Thread.currentThread().getId();
    timer.schedule(new TimerTask() {
      private int seen;
      private long since;

      @Override
      public void run() {
        long used = ManagementFactory.getThreadMXBean().getThreadCpuTime(watched);
        if (seen == 0 || seen != progress.getAsInt()) {
          seen = progress.getAsInt();
          since = used;
        } else if (used - since > PATIENCE_NANOS) {
          alarm.run();
        }
      }
    }, 1000, 1000);
  }

  @Override
  public void close() {
    timer.cancel();
  }
}
