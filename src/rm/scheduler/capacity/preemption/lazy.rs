//! Lazy preemption: a victim whose wait is over is only condemned. It runs on until an allocation needs its room.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::super::Capacity;
use super::picks::Victim;
use crate::model::{ContainerId, Exit, NodeId, PartitionId, QueueId, Resource};
use crate::rm::scheduler::Policy;
use crate::rm::{Cluster, Container, Node, java_order};

/// The containers that may be killed at any time. Nodes and queues keep separate accounts of them.
#[derive(Debug, Default)]
pub(super) struct Condemned {
    /// In order of condemnation. One counts for as long as it takes up room there, even after its end.
    by_node: FxHashMap<NodeId, Vec<ContainerId>>,
    /// The most at once on each node, which decides Hadoop's order of them.
    most_by_node: FxHashMap<NodeId, usize>,
    /// With the queues that count each.
    by_id: BTreeMap<ContainerId, (Victim, SmallVec<QueueId, 4>)>,
}

/// The containers to be killed for one allocation.
pub(in super::super) type Evictions = Vec<Container>;

impl Condemned {
    pub fn contains(&self, id: ContainerId) -> bool {
        self.by_id.contains_key(&id)
    }

    /// In Hadoop's order.
    pub fn on(&self, cluster: &Cluster, node: NodeId) -> Vec<Container> {
        let ids = self.by_node.get(&node).into_iter().flatten();
        let find = |id: &ContainerId| cluster.containers_on(node).find(|held| held.id == *id).copied();
        let mut condemned: Vec<_> = ids.filter_map(find).collect();
        let buckets = java_order::map_buckets(self.most_by_node.get(&node).copied().unwrap_or(0));
        java_order::sort_by_bucket(&mut condemned, buckets, |held| java_order::container_hash(held.id));
        condemned
    }

    #[cold]
    fn held_on(&self, cluster: &Cluster, node: NodeId) -> Resource {
        self.on(cluster, node).iter().map(|held| cluster.size(held.size)).sum()
    }

    /// Says whether the container is there, and was not condemned before.
    fn add_to_node(&mut self, cluster: &Cluster, id: ContainerId, node: NodeId) -> bool {
        let is_there = |id: &ContainerId| cluster.containers_on(node).any(|held| held.id == *id);
        if !is_there(&id) || self.by_node.get(&node).is_some_and(|ids| ids.contains(&id)) {
            return false;
        }
        let (ids, most) = (self.by_node.entry(node).or_default(), self.most_by_node.entry(node).or_default());
        ids.push(id);
        *most = ids.iter().filter(|id| is_there(id)).count().max(*most);
        true
    }

    pub fn forget_node(&mut self, node: NodeId) {
        self.most_by_node.remove(&node);
    }

    pub fn forget_those_gone(&mut self, cluster: &Cluster) {
        self.by_node.retain(|node, ids| {
            ids.retain(|id| cluster.containers_on(*node).any(|held| held.id == *id));
            !ids.is_empty()
        });
    }
}

impl Capacity {
    pub(super) fn condemn(&mut self, cluster: &mut Cluster, victim: &Victim) {
        if self.monitor.condemned.add_to_node(cluster, victim.id, victim.node) {
            cluster.rerank(victim.node);
        }
        // An auto-created queue keeps no account until the next refresh.
        let leaf = self.apps.get(victim.id.app).map(|state| state.leaf);
        let Some(leaf) = leaf.filter(|leaf| self.queue(*leaf).is_registered) else { return };
        self.touch(leaf);
        self.for_lineage(leaf, |queue| queue.usage[victim.partition].condemned += victim.size);
        self.monitor.condemned.by_id.insert(victim.id, (*victim, cluster.queues.lineage(leaf).collect()));
    }

    /// Takes an ended container or reservation off the accounts of the queues that its application is in now.
    #[inline]
    pub(in super::super) fn discharge(&mut self, cluster: &Cluster, id: ContainerId) {
        let Some((victim, counting)) = self.monitor.condemned.by_id.get_mut(&id) else { return };
        for queue in cluster.queues.lineage(self.apps[id.app].leaf) {
            if let Some(position) = counting.iter().position(|other| *other == queue) {
                counting.remove(position);
                self.queues[queue.index()].usage[victim.partition].condemned -= victim.size;
            }
        }
        if counting.is_empty() {
            self.monitor.condemned.by_id.remove(&id);
        }
    }

    /// What is free on a node, or held by condemned containers.
    #[inline(always)]
    pub(in super::super) fn room_on(&self, cluster: &Cluster, node: &Node) -> Resource {
        let condemned = &self.monitor.condemned;
        if condemned.by_node.is_empty() { node.free } else { node.free + condemned.held_on(cluster, node.id) }
    }

    /// What must be killed for a leaf to have room on a node: nothing if there is room, and `None` if it can have none.
    #[inline]
    pub(in super::super) fn evictions(
        &self,
        cluster: &Cluster,
        leaf: QueueId,
        node: &Node,
        size: &Resource,
    ) -> Option<Evictions> {
        if self.calc.holds(&node.free, size) {
            Some(Evictions::new())
        } else if self.monitor.condemned.by_node.is_empty() {
            None
        } else {
            self.choose_evictions(cluster, leaf, node, size)
        }
    }

    /// Only a leaf below its guarantee may kill, and only on a node that is less than one such container overdrawn.
    #[cold]
    fn choose_evictions(&self, cluster: &Cluster, leaf: QueueId, node: &Node, size: &Resource) -> Option<Evictions> {
        let share = &self.shares[(leaf, node.partition)];
        let is_below_guarantee = if share.min.is_zero() {
            self.load(cluster, leaf, node.partition, false) < share.absolute
        } else {
            self.calc.less(&self.total, &self.usage(leaf, node.partition).used, &share.min)
        };
        let lacks_a_whole_one = node.free.zip(*size, |free, need| (need > 0 && free <= -need).into());
        if self.calc.any_positive(&lacks_a_whole_one) || !is_below_guarantee {
            return None;
        }
        let (mut condemned, mut room) = (self.monitor.condemned.on(cluster, node.id), node.free);
        let last = condemned.iter().position(|held| {
            room += cluster.size(held.size);
            self.calc.fits(size, &room)
        })?;
        condemned.truncate(last + 1);
        Some(condemned)
    }

    /// What a grant's evictions free. `None` if Hadoop refuses it: because some have ended already, or because the node
    /// stays overdrawn, even in a type that the container lacks.
    #[inline]
    pub(in super::super) fn freed_by(
        &self,
        cluster: &Cluster,
        evictions: &Evictions,
        node: &Node,
        size: &Resource,
    ) -> Option<Resource> {
        let freed: Option<Resource> =
            evictions.iter().map(|held| cluster.container(held.id).map(|_| cluster.size(held.size))).sum();
        freed.filter(|freed| self.calc.fits(size, &(node.free + *freed)))
    }

    /// A container of the allocating leaf itself is counted as room, but Hadoop does not kill it.
    #[inline]
    pub(in super::super) fn evict(&mut self, cluster: &mut Cluster, leaf: QueueId, evictions: &Evictions) {
        evictions.iter().filter(|held| held.queue != leaf).for_each(|held| self.kill_condemned(cluster, held.id));
    }

    /// A parent counts its condemned as gone when it lets a child grow. So they go if it ends up over its maximum.
    #[inline]
    pub(in super::super) fn enforce_maximums(&mut self, cluster: &mut Cluster, leaf: QueueId, partition: PartitionId) {
        let mut parent = self.queue(leaf).parent.filter(|_| !self.monitor.condemned.by_id.is_empty());
        while let Some(queue) = parent {
            let counted = self.monitor.condemned.by_id.values().filter(|(_, counting)| counting.contains(&queue));
            let victims: Vec<_> = counted.map(|(held, _)| *held).filter(|held| held.partition == partition).collect();
            for victim in victims {
                let (used, max) = (&self.usage(queue, partition).used, &self.shares[(queue, partition)].max);
                if max.is_zero() || !self.calc.less(&cluster.partitions[partition.index()].total, max, used) {
                    break;
                } else if !victim.is_stand_in {
                    self.kill_condemned(cluster, victim.id);
                } else if self.apps.get(victim.id.app).is_some() {
                    self.kill_stand_in(cluster, &victim);
                    self.discharge(cluster, victim.id);
                }
            }
            parent = self.queue(queue).parent;
        }
    }

    /// Unlike any other end, this puts no ask back if the ApplicationMaster has not yet seen the container.
    fn kill_condemned(&mut self, cluster: &mut Cluster, id: ContainerId) {
        if let Some(container) = cluster.end(id, Exit::PREEMPTED) {
            self.container_ended(cluster, &container);
        }
    }
}
