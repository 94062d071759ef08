//! Whether some node has room for an ask, without a walk over all the nodes.
//!
//! Each node that changes is copied into a dense table, in which each block of nodes has an upper bound on its free
//! room.

use rustc_hash::FxHashMap;

use crate::model::{NodeId, PartitionId, Resource, prefetch};
use crate::rm::{Node, NodeState, ResourceManager};

const BLOCK_NODES: usize = 32;

/// What the nodes of a partition offer to one size of container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Offer {
    Open,
    /// Every node with room is reserved.
    Reserved,
    Nothing,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Entry {
    free: Resource,
    partition: PartitionId,
    /// Granted and not ended.
    containers: i32,
    /// Whether it lacks room for even the smallest container.
    is_spent: bool,
    is_there: bool,
    is_reserved: bool,
    is_lingering: bool,
}

#[derive(Debug, Default)]
pub(in crate::report) struct Room {
    entries: Vec<Entry>,
    /// The nodes that the current call has changed.
    noted: Vec<NodeId>,
    /// Nodes that still hold a container that has ended. No change will say when that room is free.
    lingering: Vec<NodeId>,
    /// For each block, no less than the free room of any node in it that is not spent.
    bounds: Vec<Resource>,
    /// Where the last search succeeded.
    lucky_block: usize,
    /// The answers given since the last refresh.
    offers: FxHashMap<(Resource, PartitionId), Offer>,
    free_by_partition: Vec<Resource>,
    cluster_total: Resource,
    pub reserved_mb: i64,
    pub stranded_mb: i64,
}

impl Room {
    /// Notes that a node has changed, and gained or lost this many containers.
    #[inline(always)]
    pub(in crate::report) fn note(&mut self, node: NodeId, containers: i32) {
        if node.index() >= self.entries.len() {
            self.grow_to(node);
        }
        self.entries[node.index()].containers += containers;
        if self.noted.last() != Some(&node) {
            self.noted.push(node);
        }
    }

    #[cold]
    fn grow_to(&mut self, node: NodeId) {
        self.entries.resize(node.index() + 1, Entry::default());
        self.bounds.resize(self.entries.len().div_ceil(BLOCK_NODES), Resource::ZERO);
    }

    #[inline]
    pub(in crate::report) fn prefetch(&self, node: NodeId) {
        self.entries.get(node.index()).inspect(|entry| prefetch(*entry));
    }

    /// Copies the noted nodes. Right after their call, they are still in the processor's cache.
    #[inline]
    pub(in crate::report) fn catch_up(&mut self, rm: &ResourceManager) {
        let cluster = rm.cluster();
        while let Some(id) = self.noted.pop() {
            let node = cluster.node(id);
            if !self.entries[id.index()].shows(node) {
                let mut smallest = cluster.site.minimum_allocation;
                smallest[Resource::MEMORY] = smallest.memory_mb().max(1);
                self.free_by_partition.resize(cluster.partitions.len(), Resource::ZERO);
                self.copy(node, !rm.policy().fits(&smallest, &node.free));
            }
            let entry = &mut self.entries[id.index()];
            let lingers = node.state != NodeState::Gone && node.held_count() as i32 != entry.containers;
            if lingers && !std::mem::replace(&mut entry.is_lingering, true) {
                self.lingering.push(id);
            }
        }
    }

    /// Also catches up with what happens without a change. Must come before any question.
    pub(super) fn refresh(&mut self, rm: &ResourceManager) {
        let cluster = rm.cluster();
        // A draining node shrinks without a change of its own.
        if std::mem::replace(&mut self.cluster_total, cluster.total) != cluster.total {
            cluster.nodes.iter().for_each(|node| self.note(node.id, 0));
        }
        self.lingering.iter().for_each(|node| self.entries[node.index()].is_lingering = false);
        self.noted.append(&mut self.lingering);
        self.catch_up(rm);
        self.offers.clear();
    }

    #[inline]
    fn copy(&mut self, node: &Node, is_spent: bool) {
        let old = self.entries[node.id.index()];
        let entry = match node.state {
            NodeState::Gone => {
                Entry { free: Resource::ZERO, is_spent: true, is_there: false, is_reserved: false, ..old }
            }
            _ => Entry {
                free: node.free,
                partition: node.partition,
                is_spent,
                is_there: true,
                is_reserved: node.reservation.is_some(),
                ..old
            },
        };
        self.entries[node.id.index()] = entry;
        self.free_by_partition[old.partition.index()] -= old.free;
        self.free_by_partition[entry.partition.index()] += entry.free;
        self.stranded_mb += entry.stranded_mb() - old.stranded_mb();
        self.reserved_mb += entry.reserved_mb() - old.reserved_mb();
        if !entry.is_spent {
            let bound = &mut self.bounds[node.id.index() / BLOCK_NODES];
            *bound = bound.each_max(entry.free);
        }
    }

    pub(super) fn free_in(&self, partition: PartitionId) -> Resource {
        self.free_by_partition.get(partition.index()).copied().unwrap_or_default()
    }

    /// `size` must be 0 in each type that the scheduler does not count.
    pub(super) fn offer(&mut self, size: &Resource, partition: PartitionId) -> Offer {
        if let Some(offer) = self.offers.get(&(*size, partition)) {
            return *offer;
        }
        let offer = self.search(size, partition);
        self.offers.insert((*size, partition), offer);
        offer
    }

    fn search(&mut self, size: &Resource, partition: PartitionId) -> Offer {
        let fits = |room: &Resource| size.0.iter().zip(&room.0).all(|(need, have)| *need == 0 || need <= have);
        let mut offer = Offer::Nothing;
        for block in (self.lucky_block..self.bounds.len()).chain(0..self.lucky_block) {
            if !fits(&self.bounds[block]) {
                continue;
            }
            let mut bound = Resource::ZERO;
            for entry in self.entries[block * BLOCK_NODES..].iter().take(BLOCK_NODES).filter(|entry| !entry.is_spent) {
                bound = bound.each_max(entry.free);
                if entry.partition != partition || !fits(&entry.free) {
                    continue;
                } else if !entry.is_reserved {
                    self.lucky_block = block;
                    return Offer::Open;
                }
                offer = Offer::Reserved;
            }
            self.bounds[block] = bound;
        }
        offer
    }
}

impl Entry {
    /// A node that loses a container and gains another is often just as it was.
    #[inline]
    fn shows(&self, node: &Node) -> bool {
        self.is_there
            && node.state != NodeState::Gone
            && (self.free - node.free).is_zero()
            && self.is_reserved == node.reservation.is_some()
    }

    fn stranded_mb(&self) -> i64 {
        if self.is_spent { self.free.memory_mb().max(0) } else { 0 }
    }

    fn reserved_mb(&self) -> i64 {
        if self.is_reserved && !self.is_spent { self.free.memory_mb() } else { 0 }
    }
}
