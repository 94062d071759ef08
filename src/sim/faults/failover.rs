//! The ResourceManager goes away, and another rebuilds its state from the store, the nodes and the ApplicationMasters.

use super::Fault;
use crate::model::{ContainerId, Exit, InputError, Millis, NodeId};
use crate::rm::{Call, Container, ContainerState, Node, NodeState, Overdue, Survivor};
use crate::sim::Ending;
use crate::sim::engine::{Engine, Event};

impl Engine<'_> {
    /// Containers run on, but nothing is granted or reported.
    pub(super) fn begin_failover(&mut self, for_ms: Millis) {
        let takeover_at = self.schedule(for_ms, Event::Fault(Fault::Takeover));
        self.faults.takeover_at = Some(takeover_at);
        self.await_repair(takeover_at);
        let nodes: Vec<NodeId> = self.rm.cluster().live_nodes().map(|node| node.id).collect();
        for node in nodes {
            self.rm.stop_heartbeats(self.now, node);
            self.faults.ceiling.iter_mut().for_each(|ceiling| ceiling.forget(node));
        }
    }

    /// Puts off an event that needs a ResourceManager, if none answers, and says whether it did.
    pub(in crate::sim) fn postpone_past_failover(&mut self, event: Event) -> bool {
        let takeover_at = self.faults.takeover_at.filter(|_| event != Event::Fault(Fault::Takeover));
        takeover_at.inspect(|at| self.calendar.push(at + 1, event)).is_some()
    }

    pub(super) fn take_over(&mut self) -> Result<(), InputError> {
        let cluster = self.rm.cluster();
        let recovers = cluster.site.recovery_enabled;
        let nodes: Vec<_> = cluster.live_nodes().map(|node| (node.id, node.state, self.survivors(node))).collect();
        let stored: Vec<_> = cluster.apps.iter().filter(|_| recovers).map(|(_, app)| self.rm.stored(app)).collect();
        for (id, app) in cluster.apps.iter() {
            // A NodeManager repeats an end until it knows that the ApplicationMaster has heard of it.
            self.jobs[id].unheard.extend(app.attempt.unheard_ends());
            if !recovers {
                let cause = "the ResourceManager restarted, and yarn.resourcemanager.recovery.enabled is off";
                self.jobs[id].ending.get_or_insert_with(|| Ending::Failed(cause.into()));
            }
        }
        self.faults.restarts += 1;
        self.faults.takeover_at = None;
        let restart = Call::Restart { epoch: self.faults.restarts, apps: &stored };
        self.call(restart).map_err(|refusal| InputError::new(refusal.detail))?;
        for (node, state, survivors) in nodes {
            self.rejoin(node, state, &survivors)?;
        }
        self.await_repair(self.now + self.rm.cluster().site.recovery_wait_ms);
        for app in self.job_numbers() {
            self.resync_master(app);
        }
        self.submit_deferred();
        Ok(())
    }

    /// What a node will report: the containers that ApplicationMasters have started there.
    fn survivors(&self, node: &Node) -> Vec<Survivor> {
        let (cluster, manager) = (self.rm.cluster(), &self.node_managers[node.id.index()]);
        let killed = (!cluster.site.work_preserving_recovery).then_some(Exit::KILLED_BY_RESOURCE_MANAGER);
        let containers = cluster.held_on(node.id).filter_map(|held| cluster.container(held.id));
        let started = containers.filter(|container| container.state == ContainerState::Acquired);
        let survivor = |container: &Container| Survivor {
            id: container.id,
            key: container.key,
            size: cluster.size(container.size),
            exit: manager.unreported_exit(container.id).or(killed),
        };
        started.map(survivor).collect()
    }

    /// A node that has crashed unnoticed stays so, which stands for the timeouts by which ApplicationMasters find out.
    fn rejoin(&mut self, node: NodeId, state: NodeState, survivors: &[Survivor]) -> Result<(), InputError> {
        self.node_managers[node.index()].begin_resync();
        self.register_node(node, survivors)?;
        if self.node_managers[node.index()].is_down() {
            self.await_removal(node, Overdue::SilentNode(node));
            return Ok(());
        }
        self.start_heartbeats(node);
        let mut strays: Vec<ContainerId> = self.node_managers[node.index()].running().to_vec();
        strays.retain(|id| self.rm.cluster().container(*id).is_none());
        for container in strays {
            self.stop_process(node, container, Exit::KILLED_BY_RESOURCE_MANAGER);
        }
        if state == NodeState::Decommissioning {
            self.decommission(node);
        }
        Ok(())
    }
}
