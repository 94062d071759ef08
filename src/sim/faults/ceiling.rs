//! A saturated ResourceManager: each grant takes it some time, and node heartbeats queue up meanwhile.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::Fault;
use crate::model::{Millis, NodeId};
use crate::rm::Change;
use crate::sim::engine::{Engine, Event};

pub(in crate::sim) struct Ceiling {
    grants_per_second: i128,
    /// When the grants so far are done, in milliseconds times `grants_per_second`, so that nothing is rounded.
    busy_until: i128,
    /// The nodes that wait for an answer. Such a node sends no further heartbeat.
    queue: VecDeque<NodeId>,
    queued: FxHashSet<NodeId>,
}

impl Ceiling {
    pub(super) fn new(grants_per_second: u32) -> Self {
        let grants_per_second = grants_per_second.into();
        Self { grants_per_second, busy_until: 0, queue: VecDeque::new(), queued: FxHashSet::default() }
    }

    fn free_at(&self) -> Millis {
        (self.busy_until / self.grants_per_second) as Millis
    }

    fn charge(&mut self, now: Millis, changes: &[Change]) {
        let grants = changes.iter().filter(|change| matches!(change, Change::Allocated(_))).count();
        self.busy_until = self.busy_until.max(i128::from(now) * self.grants_per_second) + 1000 * grants as i128;
    }

    /// The node has gone away, or must register with another ResourceManager.
    pub(super) fn forget(&mut self, node: NodeId) {
        self.queued.remove(&node);
    }
}

impl Engine<'_> {
    /// Delivers a heartbeat if the ResourceManager is free, and queues it if not.
    #[cold]
    pub(in crate::sim) fn heartbeat_under_ceiling(&mut self, node: NodeId, periodic: bool) {
        let Some(ceiling) = &mut self.faults.ceiling else { return };
        let free_at = ceiling.free_at();
        if free_at <= self.now && ceiling.queue.is_empty() {
            self.deliver_and_charge(node, periodic);
        } else if ceiling.queued.insert(node) {
            ceiling.queue.push_back(node);
            if ceiling.queue.len() == 1 {
                self.schedule(free_at - self.now, Event::Fault(Fault::CaughtUp));
            }
            self.rm.stop_heartbeats(self.now, node);
        }
    }

    pub(super) fn catch_up(&mut self) {
        while let Some(ceiling) = self.faults.ceiling.as_mut().filter(|ceiling| !ceiling.queue.is_empty()) {
            let free_at = ceiling.free_at();
            if free_at > self.now {
                self.schedule(free_at - self.now, Event::Fault(Fault::CaughtUp));
                return self.await_repair(free_at);
            }
            if let Some(node) = ceiling.queue.pop_front().filter(|node| ceiling.queued.remove(node)) {
                self.rm.start_heartbeats(node, self.now + self.rm.cluster().site.node_heartbeat_ms);
                self.deliver_and_charge(node, false);
            }
        }
    }

    fn deliver_and_charge(&mut self, node: NodeId, periodic: bool) {
        self.deliver_heartbeat(node, periodic);
        if let Some(ceiling) = &mut self.faults.ceiling {
            ceiling.charge(self.now, self.rm.changes());
        }
    }
}
