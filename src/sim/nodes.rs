//! Simulated NodeManagers: registration, heartbeats, and the ends of their processes.

use rand::RngExt;

use super::engine::{Engine, Event};
use crate::am::Spot;
use crate::model::{ContainerId, Exit, InputError, NodeId, random};
use crate::nm::NodeManager;
use crate::rm::{Call, NodeRegistration};
use crate::scenario::NodeSpec;

impl Engine<'_> {
    pub(super) fn build_cluster(&mut self) -> Result<(), InputError> {
        let scenario = self.scenario;
        for label in &scenario.labels {
            let call = Call::AddLabel { name: &label.name, exclusive: label.exclusive };
            self.call(call).map_err(|refusal| InputError::new(refusal.detail))?;
        }
        scenario.nodes.iter().try_for_each(|spec| self.add_node(spec).map(drop))
    }

    /// Registers a node, whose heartbeats start at a phase of its own.
    pub(super) fn add_node(&mut self, spec: &NodeSpec) -> Result<NodeId, InputError> {
        let resource = self.rm.cluster().site.resource_types.resolve(&spec.size).map_err(InputError::new)?;
        let (name, rack, label) = (spec.name.as_str(), spec.rack.as_str(), spec.label.as_deref());
        let call = Call::AddNode(NodeRegistration { name, rack, resource, label, survivors: &[] });
        self.call(call).map_err(|refusal| InputError::new(refusal.detail))?;

        let cluster = self.rm.cluster();
        let node = cluster.node(cluster.find_node(name).expect("the node has just registered"));
        let (id, spot) = (node.id, Spot { host: node.host, rack: node.rack });
        self.node_managers.resize_with(cluster.nodes.len(), NodeManager::default);
        self.topology.nodes.resize(cluster.nodes.len(), spot);
        self.topology.nodes[id.index()] = spot;
        let mut phases = random::stream(self.scenario.seed, "node phase", id.0.into());
        let first = self.now + phases.random_range(1..=cluster.site.node_heartbeat_ms);
        self.rm.start_heartbeats(id, first);
        Ok(id)
    }

    #[inline]
    pub(super) fn heartbeat(&mut self, node: NodeId, periodic: bool) {
        let mut report = std::mem::take(&mut self.report);
        self.node_managers[node.index()].heartbeat(&mut report, &mut self.kill_orders);
        _ = self.call(Call::Heartbeat { node, launched: &report.launched, completed: &report.completed, periodic });
        self.report = report;
        while let Some(container) = self.kill_orders.pop() {
            self.stop_process(node, container, Exit::KILLED_BY_RESOURCE_MANAGER);
        }
    }

    #[inline]
    pub(super) fn start_container(&mut self, node: NodeId, container: ContainerId) {
        self.node_managers[node.index()].start(container);
        self.rm.expect_report(self.now, node);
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
        while let Some((time, Event::Exit(same, container, exit))) = self.calendar.peek()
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
