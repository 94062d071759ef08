package yarnsim.oracle;

import java.lang.reflect.Field;
import java.util.ArrayDeque;
import java.util.Queue;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerImpl;

/**
 * Preemption by queue priority orders containers by their creation time, and compares that of a
 * reservation with the wall clock. So a container is dated by its virtual time, which is long ago,
 * and a reservation is dated far in the future until it has waited long enough in virtual time.
 */
final class Ages {
  private static final Field CREATION_TIME = Fields.of(RMContainerImpl.class, "creationTime");
  private static final long FUTURE = 1L << 60;

  private final LockStepRM rm;
  private final Queue<RMContainer> young = new ArrayDeque<>();

  Ages(LockStepRM rm) {
    this.rm = rm;
  }

  void created(RMContainer container) {
    Fields.set(container, CREATION_TIME, rm.now);
  }

  void reserved(RMContainer reservation) {
    boolean moved = !reservation.getNodeId().equals(reservation.getReservedNode());
    if (!moved) {
      Fields.set(reservation, CREATION_TIME, FUTURE + rm.now);
      young.add(reservation);
    }
  }

  void ripen(long delay) {
    while (!young.isEmpty() && young.peek().getCreationTime() - FUTURE + delay <= rm.now) {
      RMContainer reservation = young.remove();
      Fields.set(reservation, CREATION_TIME, reservation.getCreationTime() - FUTURE);
    }
  }
}
