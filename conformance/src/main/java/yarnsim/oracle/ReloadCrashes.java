package yarnsim.oracle;

import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.log4j.AppenderSkeleton;
import org.apache.log4j.Level;
import org.apache.log4j.Logger;
import org.apache.log4j.spi.LoggingEvent;

/** Notices a crash in the middle of Fair's reload. Hadoop only logs it, and runs on half refreshed. */
final class ReloadCrashes extends AppenderSkeleton implements AutoCloseable {
  private final Logger logger = Logger.getLogger(FairScheduler.class);
  private final Level levelBefore = logger.getLevel();
  private Throwable crash;

  ReloadCrashes() {
    if (!logger.isEnabledFor(Level.ERROR)) {
      logger.setLevel(Level.ERROR);
      logger.setAdditivity(false);
    }
    logger.addAppender(this);
  }

  /** Throws if one was logged. */
  void check() {
    if (crash != null) {
      throw new IllegalStateException("Hadoop crashed in a reload, and is half refreshed", crash);
    }
  }

  @Override
  protected void append(LoggingEvent event) {
    if (event.getThrowableInformation() != null
        && event.getThrowableInformation().getThrowable() instanceof NullPointerException thrown) {
      crash = thrown;
    }
  }

  @Override
  public boolean requiresLayout() {
    return false;
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      logger.removeAppender(this);
      logger.setLevel(levelBefore);
      logger.setAdditivity(true);
    }
  }
}
