//! Nodes: joining, heartbeating, draining and leaving.

use smallvec::SmallVec;

use super::record::Launch;
use super::{Change, Node, NodeRegistration, NodeState, Rank, Reason, Refusal, ResourceManager};
use crate::model::{ContainerId, Exit, NEVER, NodeId, PartitionId, Resource};

impl ResourceManager {
    pub(super) fn add_label(&mut self, name: &str, exclusive: bool) -> Result<(), Refusal> {
        if !self.cluster.site.labels_enabled {
            return Err(Reason::Misuse.because("node labels need yarn.node-labels.enabled"));
        }
        let partition = self.cluster.intern_label(name);
        let partition = &mut self.cluster.partitions[partition.index()];
        (partition.is_declared, partition.is_exclusive) = (true, exclusive);
        Ok(())
    }

    pub(super) fn add_node(&mut self, registration: &NodeRegistration<'_>) -> Result<(), Refusal> {
        let NodeRegistration { name, resource, .. } = *registration;
        let partition = self.check_registration(registration)?;
        let cluster = &mut self.cluster;
        let (host, rack) = (cluster.intern_place(name), cluster.intern_place(registration.rack));
        let next_id = NodeId(cluster.nodes.len() as u32);
        let id = *self.node_ids.entry(host).or_insert(next_id);
        let node = Node {
            id,
            host,
            rack,
            partition,
            state: NodeState::Running,
            free: resource,
            total: resource,
            registered: resource,
            held: SmallVec::new(),
            most_held: 0,
            reservation: None,
            drain_deadline: NEVER,
        };
        match cluster.nodes.get_mut(id.index()) {
            Some(returning) => *returning = node,
            None => cluster.nodes.push(node),
        }
        for place in [host, rack] {
            cluster.nodes_by_place.entry(place).or_default().push(id);
        }
        cluster.node_count += 1;
        cluster.partitions[partition.index()].node_count += 1;
        cluster.total += resource;
        cluster.partitions[partition.index()].total += resource;
        cluster.largest_node = Some(cluster.largest_node.map_or(resource, |largest| largest.each_max(resource)));
        cluster.wheel.join(id, partition, Rank::ALWAYS);
        cluster.rerank(id);
        cluster.changes.push(Change::NodeAdded(id));
        self.policy.node_changed(cluster, id);
        self.adopt_survivors(id, registration.survivors);
        Ok(())
    }

    fn check_registration(&mut self, registration: &NodeRegistration<'_>) -> Result<PartitionId, Refusal> {
        let NodeRegistration { name, resource, label, .. } = *registration;
        let cluster = &mut self.cluster;
        if cluster.find_node(name).is_some() {
            return Err(Reason::Misuse.because(format!("node {name} is already there")));
        }
        let least = cluster.site.minimum_allocation;
        if resource.memory_mb() < least.memory_mb() || resource.vcores() < least.vcores() {
            let (mb, vcores) = (least.memory_mb(), least.vcores());
            let cause = format!("node {name} is smaller than the minimum allocation of {mb} MB and {vcores} vcores");
            return Err(Reason::Resource.because(cause));
        }
        let partition = cluster.intern_label(label.unwrap_or_default());
        if !cluster.partitions[partition.index()].is_declared {
            return Err(Reason::Misuse.because(format!("the label of node {name} is not declared")));
        }
        Ok(if self.policy.uses_labels() { partition } else { PartitionId::DEFAULT })
    }

    pub(super) fn remove_node(&mut self, id: NodeId) -> Result<(), Refusal> {
        self.known_node(id)?;
        let cluster = &mut self.cluster;
        // Hadoop shrinks the partition before it ends the containers, and the cluster afterwards.
        let (partition, total) = (cluster.node(id).partition, cluster.node(id).total);
        cluster.partitions[partition.index()].total -= total;
        cluster.partitions[partition.index()].node_count -= 1;
        for held in cluster.held_in_hadoop_order(id) {
            if cluster.container(held.id).is_none() && cluster.apps.get(held.id.app).is_some() {
                self.policy.container_ended_again(cluster.size(held.size));
            }
            self.policy.end_container(cluster, held.id, Exit::ABORTED);
        }
        if cluster.node(id).reservation.is_some() {
            self.policy.cancel_reservation(cluster, id);
        }
        self.forget_node(id);
        self.find_largest_node(total);
        self.policy.node_changed(&mut self.cluster, id);
        Ok(())
    }

    /// Takes a node out of the cluster, but not out of its partition's totals.
    pub(super) fn forget_node(&mut self, id: NodeId) {
        let cluster = &mut self.cluster;
        let node = &mut cluster.nodes[id.index()];
        cluster.total -= node.total;
        cluster.node_count -= 1;
        (node.state, node.total, node.free) = (NodeState::Gone, Resource::ZERO, Resource::ZERO);
        node.held.drain(..).for_each(|slot| cluster.store.release(slot));
        for place in [node.host, node.rack] {
            cluster.nodes_by_place.entry(place).or_default().retain(|other| *other != id);
        }
        cluster.wheel.stop(id);
        cluster.changes.push(Change::NodeRemoved(id));
    }

    #[inline]
    pub(super) fn heartbeat(
        &mut self,
        id: NodeId,
        launched: &[ContainerId],
        completed: &[(ContainerId, Exit)],
        periodic: bool,
    ) -> Result<(), Refusal> {
        self.known_node(id)?;
        let cluster = &mut self.cluster;
        cluster.wheel.beat(id, periodic, cluster.is_skipping());
        cluster.rerank(id);
        for &container in launched {
            if let Some(slot) = cluster.slot_on(id, container) {
                cluster.store[slot].launch = Launch::Reported;
            }
        }
        for &(container, exit) in completed {
            let Some(slot) = cluster.slot_on(id, container) else { continue };
            cluster.store[slot].launch = Launch::Unreported;
            if cluster.slot_of(container).is_some() {
                self.policy.end_container(cluster, container, exit);
            } else {
                cluster.vacate(slot);
            }
        }
        let node = cluster.node(id);
        let shrink_to = (node.state == NodeState::Decommissioning && !node.free.is_zero()).then(|| node.allocated());
        if cluster.now >= self.paused_until {
            self.policy.offer(cluster, id);
        }
        if let Some(size) = shrink_to {
            self.resize(id, size);
        }
        Ok(())
    }

    pub(super) fn decommission(&mut self, id: NodeId) -> Result<(), Refusal> {
        if self.known_node(id)?.state == NodeState::Running {
            let cluster = &mut self.cluster;
            let node = &mut cluster.nodes[id.index()];
            node.state = NodeState::Decommissioning;
            node.drain_deadline = cluster.site.decommission_timeout_ms.map_or(NEVER, |timeout| cluster.now + timeout);
            cluster.rerank(id);
        }
        Ok(())
    }

    pub(super) fn recommission(&mut self, id: NodeId) -> Result<(), Refusal> {
        let registered = self.known_node(id)?.registered;
        self.cluster.nodes[id.index()].state = NodeState::Running;
        self.resize(id, registered);
        Ok(())
    }

    fn resize(&mut self, id: NodeId, size: Resource) {
        let cluster = &mut self.cluster;
        let node = &mut cluster.nodes[id.index()];
        let growth = size - node.total;
        node.total = size;
        node.free += growth;
        cluster.total += growth;
        cluster.partitions[node.partition.index()].total += growth;
        cluster.rerank(id);
        self.find_largest_node(size);
        self.policy.node_changed(&mut self.cluster, id);
    }

    /// A node of this size has left, or a node has got this size. Nodes are mostly alike, so the search ends early.
    fn find_largest_node(&mut self, changed: Resource) {
        let bound = self.cluster.largest_node.take().map_or(changed, |largest| largest.each_max(changed));
        for node in self.cluster.nodes.iter().rev().filter(|node| node.state != NodeState::Gone) {
            let largest = self.cluster.largest_node.map_or(node.total, |largest| largest.each_max(node.total));
            self.cluster.largest_node = Some(largest);
            if largest == bound {
                break;
            }
        }
    }

    #[inline]
    pub(super) fn rank(&self, id: NodeId) -> Rank {
        let node = self.cluster.node(id);
        match node.state {
            NodeState::Gone => Rank::IDLE,
            // The scheduler would count a skipped heartbeat as an offer, and none is made yet.
            _ if self.cluster.now < self.paused_until => Rank::ALWAYS,
            NodeState::Decommissioning if !node.free.is_zero() => Rank::ALWAYS,
            _ => self.policy.rank(&self.cluster, id),
        }
    }

    #[inline]
    fn known_node(&self, id: NodeId) -> Result<&Node, Refusal> {
        let node = self.cluster.nodes.get(id.index()).filter(|node| node.state != NodeState::Gone);
        node.ok_or_else(|| Reason::Misuse.because("the node is not registered"))
    }
}
