//! Nodes that go away and come back.

use rustc_hash::FxHashMap;

use super::Fault;
use crate::model::{AppId, ContainerId, InputError, Millis, NEVER, NodeId};
use crate::rm::{Call, NodeState, Overdue};
use crate::scenario::OutageKind;
use crate::sim::engine::{Engine, Event};

#[derive(Default)]
pub(super) struct Outages {
    /// For each node that is away or on its way out, the end of the longest of its outages.
    back_at: FxHashMap<NodeId, Millis>,
    /// The decommissioning nodes to look at again when an application ends.
    draining: FxHashMap<AppId, Vec<NodeId>>,
}

impl Engine<'_> {
    pub(super) fn begin_outage(&mut self, node: NodeId, kind: OutageKind, for_ms: Millis) {
        let has_joined = node.index() < self.node_managers.len();
        if !has_joined {
            return;
        }
        let ends_at =
            if for_ms < NEVER { self.schedule(for_ms, Event::Fault(Fault::NodeReturns(node))) } else { NEVER };
        let back_at = self.faults.outages.back_at.entry(node).or_insert(ends_at);
        *back_at = ends_at.max(*back_at);
        self.await_repair(ends_at);
        if self.node_managers[node.index()].is_down() {
            return;
        }
        match kind {
            OutageKind::Crash => self.crash_node(node),
            OutageKind::Unhealthy => self.remove_node(node),
            OutageKind::Decommission => self.decommission(node),
        }
    }

    fn crash_node(&mut self, node: NodeId) {
        for container in self.shut_down(node) {
            self.lose_contact(container);
        }
        self.rm.stop_heartbeats(self.now, node);
        self.await_removal(node, Overdue::SilentNode(node));
    }

    pub(super) fn decommission(&mut self, node: NodeId) {
        _ = self.call(Call::Decommission(node));
        self.await_removal(node, Overdue::DrainedNode(node));
        self.check_node(node);
    }

    pub(super) fn await_removal(&mut self, node: NodeId, overdue: Overdue) {
        let deadline = self.rm.deadline(overdue);
        if deadline < NEVER {
            let at = self.schedule(deadline - self.now, Event::Fault(Fault::NodeCheck(node)));
            self.await_repair(at);
        }
    }

    /// Removes a node that has been silent for too long or has drained, or else arranges to look again.
    pub(super) fn check_node(&mut self, node: NodeId) {
        let is_down = self.node_managers[node.index()].is_down();
        let is_due = |overdue| self.rm.deadline(overdue) <= self.now;
        if (is_down && is_due(Overdue::SilentNode(node))) || is_due(Overdue::DrainedNode(node)) {
            self.remove_node(node);
        } else if self.rm.cluster().node(node).state == NodeState::Decommissioning {
            if let Some(app) = self.rm.app_that_ran_on(node) {
                self.faults.outages.draining.entry(app).or_default().push(node);
            } else if !is_down {
                // Only containers that are being stopped are left.
                self.schedule(self.rm.cluster().site.node_heartbeat_ms, Event::Fault(Fault::NodeCheck(node)));
            }
        }
    }

    /// An application has ended, so the nodes that waited for it may have drained.
    #[inline]
    pub(in crate::sim) fn release_draining_nodes(&mut self, app: AppId) {
        for node in self.faults.outages.draining.remove(&app).unwrap_or_default() {
            self.schedule(1, Event::Fault(Fault::NodeCheck(node)));
        }
    }

    fn remove_node(&mut self, node: NodeId) {
        self.shut_down(node);
        _ = self.call(Call::RemoveNode(node));
        for app in self.job_numbers() {
            self.tell_master(app, |master, _, _| master.node_lost(node));
        }
    }

    /// Ends all processes of a node without a word to anybody, and returns their containers.
    fn shut_down(&mut self, node: NodeId) -> Vec<ContainerId> {
        let containers = self.node_managers[node.index()].shut_down();
        if let Some(machine) = &mut self.machine {
            containers.iter().for_each(|container| machine.stop(*container));
        }
        if let Some(ceiling) = &mut self.faults.ceiling {
            ceiling.forget(node);
        }
        containers
    }

    pub(super) fn node_returns(&mut self, node: NodeId) -> Result<(), InputError> {
        if self.faults.outages.back_at.get(&node).is_none_or(|back_at| *back_at > self.now) {
            return Ok(());
        }
        self.faults.outages.back_at.remove(&node);
        if !self.node_managers[node.index()].is_down() {
            _ = self.call(Call::Recommission(node));
            return Ok(());
        }
        if self.rm.cluster().node(node).state != NodeState::Gone {
            // It is back before it was missed. Hadoop removes a node that registers again without its containers.
            self.remove_node(node);
        }
        self.node_managers[node.index()] = Default::default();
        self.register_node(node, &[])?;
        self.start_heartbeats(node);
        Ok(())
    }
}
