//! Simulated NodeManagers: registration, heartbeats, and the ends of their processes.

use rand::RngExt;

use super::engine::{Engine, Event};
use crate::am::Spot;
use crate::model::{ContainerId, Exit, InputError, NodeId, random};
use crate::nm::NodeManager;
use crate::rm::{Call, NodeRegistration, Survivor};
use crate::scenario::NodeSpec;

impl<'a> Engine<'a> {
    pub(super) fn build_cluster(&mut self) -> Result<(), InputError> {
        let scenario = self.scenario;
        for label in &scenario.labels {
            let call = Call::AddLabel { name: &label.name, exclusive: label.exclusive };
            self.call(call).map_err(|refusal| InputError::new(refusal.detail))?;
        }
        scenario.nodes.iter().try_for_each(|spec| self.add_node(spec))
    }

    /// Brings a new node into the cluster.
    pub(super) fn add_node(&mut self, spec: &'a NodeSpec) -> Result<(), InputError> {
        let id = NodeId(self.node_specs.len() as u32);
        self.node_specs.push(spec);
        self.node_managers.push(NodeManager::default());
        self.register_node(id, &[])?;
        let node = self.rm.cluster().node(id);
        self.topology.nodes.push(Spot { host: node.host, rack: node.rack });
        self.start_heartbeats(id);
        Ok(())
    }

    pub(super) fn register_node(&mut self, node: NodeId, survivors: &[Survivor]) -> Result<(), InputError> {
        let spec = self.node_specs[node.index()];
        let resource = self.rm.cluster().site.resource_types.resolve(&spec.size).map_err(InputError::new)?;
        let (name, rack, label) = (spec.name.as_str(), spec.rack.as_str(), spec.label.as_deref());
        let call = Call::AddNode(NodeRegistration { name, rack, resource, label, survivors });
        self.call(call).map_err(|refusal| InputError::new(refusal.detail))
    }

    /// Each node has a phase of its own.
    pub(super) fn start_heartbeats(&mut self, node: NodeId) {
        let mut phases = random::stream(self.scenario.seed, "node phase", node.0.into());
        let first = self.now + phases.random_range(1..=self.rm.cluster().site.node_heartbeat_ms);
        self.rm.start_heartbeats(node, first);
    }

    #[inline]
    pub(super) fn heartbeat(&mut self, node: NodeId, periodic: bool) {
        match (self.faults.takeover_at, &self.faults.ceiling) {
            (None, None) => self.deliver_heartbeat(node, periodic),
            (None, Some(_)) => self.heartbeat_under_ceiling(node, periodic),
            (Some(_), _) => {}
        }
    }

    #[inline]
    pub(super) fn deliver_heartbeat(&mut self, node: NodeId, periodic: bool) {
        let mut report = std::mem::take(&mut self.report);
        self.node_managers[node.index()].heartbeat(&mut report, &mut self.kill_orders);
        _ = self.call(Call::Heartbeat { node, launched: &report.launched, completed: &report.completed, periodic });
        self.report = report;
        while let Some(container) = self.kill_orders.pop() {
            self.stop_process(node, container, Exit::KILLED_BY_RESOURCE_MANAGER);
        }
    }

    #[inline(always)]
    pub(super) fn start_container(&mut self, node: NodeId, container: ContainerId) {
        let manager = &mut self.node_managers[node.index()];
        if !self.rm.cluster().is_skipping() {
            manager.start(container);
        } else if manager.start_unreported(container) {
            self.rm.assume_launch(self.now, container);
        }
    }

    pub(super) fn order_kill(&mut self, node: NodeId, container: ContainerId) {
        if self.node_managers[node.index()].order_kill(container) {
            self.rm.expect_report(self.now, node);
        }
    }

    pub(super) fn stop_process(&mut self, node: NodeId, container: ContainerId, exit: Exit) {
        if let Some(machine) = &mut self.machine {
            machine.stop(container);
        }
        self.schedule(1, Event::Exit(node, container, exit));
    }

    /// Containers of one node that end in the same millisecond share a heartbeat.
    #[inline]
    pub(super) fn container_exits(&mut self, node: NodeId, container: ContainerId, exit: Exit) {
        let manager = &mut self.node_managers[node.index()];
        let mut has_news = manager.exited(container, exit);
        while let Some(&(time, Event::Exit(same, container, exit))) = self.calendar.peek_near()
            && (time, same) == (self.now, node)
        {
            self.calendar.pop();
            has_news |= manager.exited(container, exit);
        }
        match (has_news, self.scenario.timing.heartbeat_on_exit) {
            (true, true) => self.heartbeat(node, false),
            (true, false) => self.rm.expect_report(self.now, node),
            (false, _) => {}
        }
    }
}
