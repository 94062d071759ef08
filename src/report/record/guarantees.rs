//! Which queues are kept below their guarantee.

use rustc_hash::FxHashMap;

use super::usage::Usage;
use crate::model::{Millis, PartitionId, QueueId};
use crate::report::waits::Blocked;
use crate::rm::ResourceManager;

/// How long a guarantee is remembered. To ask for one can cost a walk of the queue tree.
const REMEMBERED_MS: Millis = 300_000;

#[derive(Default)]
pub(super) struct Guarantees {
    memory_mb: FxHashMap<(QueueId, PartitionId), i64>,
    /// When those were first asked for, and the cluster's memory then.
    known_since: (Millis, i64),
    starved: Vec<QueueId>,
}

impl Guarantees {
    /// Marks the queues with a blocked ask that would fit within their guarantee, and clears the others.
    pub(super) fn sample(
        &mut self,
        now: Millis,
        rm: &ResourceManager,
        blocked: impl Iterator<Item = Blocked>,
        usage: &mut Usage,
    ) {
        let cluster = rm.cluster();
        if now >= self.known_since.0 + REMEMBERED_MS || cluster.total.memory_mb() != self.known_since.1 {
            self.memory_mb.clear();
            self.known_since = (now, cluster.total.memory_mb());
        }
        self.starved.drain(..).for_each(|queue| usage.queue(queue).below_guarantee.set(now, 0));
        for Blocked { queue, ask } in blocked {
            let guaranteed = || rm.policy().describe(cluster, queue, ask.partition).guaranteed.memory_mb();
            let guaranteed_mb = *self.memory_mb.entry((queue, ask.partition)).or_insert_with(guaranteed);
            let held = usage.queue(queue);
            if held.memory_mb.level + cluster.size(ask.size).memory_mb() <= guaranteed_mb {
                held.below_guarantee.set(now, 1);
                self.starved.push(queue);
            }
        }
    }
}
