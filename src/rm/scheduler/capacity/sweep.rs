//! Asynchronous and multi-node scheduling, in which the scheduler picks the nodes that it offers.
//!
//! Hadoop's threads race in these modes, so this is a model and not a copy. An asynchronous sweep gives each node with
//! room one round, going on from where the last one ended. Multi-node placement tries the emptiest node first and makes
//! no reservations, where Hadoop can reserve only the fullest.

use super::Capacity;
use super::by_partition::ByPartition;
use super::heartbeat::routes;
use super::placement::Proposal;
use crate::conf::capacity::MultiNode;
use crate::model::{Locality, Millis, NEVER, NodeId, PartitionId};
use crate::rm::{Cluster, NodeState, java_order};

const BLOCK: usize = 64;

/// The nodes of all partitions, and whether offering them could give anything.
#[derive(Debug, Default)]
pub(super) struct Sweeper {
    rosters: ByPartition<Roster>,
    /// By node: its position in its roster.
    positions: Vec<usize>,
}

/// The nodes of one partition, in the order in which they are tried.
#[derive(Debug, Default)]
struct Roster {
    nodes: Vec<NodeId>,
    /// At least the free memory of each node, and of any node in each block of them.
    room_mb: Vec<i64>,
    block_room_mb: Vec<i64>,
    /// `None` after a node has joined or left.
    made_at: Option<Millis>,
    next: usize,
    /// The version of the scheduler's state in which all nodes were offered in vain.
    exhausted_at: Option<u64>,
}

impl Roster {
    /// The first position in `from..to` that may have this much room.
    fn find(&mut self, mut from: usize, to: usize, room_mb: i64) -> Option<usize> {
        while from < to {
            let (block, end) = (from / BLOCK, (from / BLOCK + 1) * BLOCK);
            if self.block_room_mb[block] >= room_mb {
                if let Some(found) = (from..end.min(to)).find(|&position| self.room_mb[position] >= room_mb) {
                    return Some(found);
                }
                self.block_room_mb[block] = self.room_mb.chunks(BLOCK).nth(block)?.iter().copied().max()?;
            }
            from = end;
        }
        None
    }

    fn set_room(&mut self, position: usize, room_mb: i64) {
        self.room_mb[position] = room_mb;
        self.block_room_mb[position / BLOCK] = self.block_room_mb[position / BLOCK].max(room_mb);
    }
}

impl Sweeper {
    pub fn nodes_changed(&mut self) {
        self.rosters.values_mut().for_each(|roster| (roster.made_at, roster.exhausted_at) = (None, None));
    }

    fn note_room(&mut self, cluster: &Cluster, id: NodeId) {
        let node = cluster.node(id);
        let (roster, position) = (&mut self.rosters[node.partition], self.positions.get(id.index()));
        let Some(&position) = position.filter(|position| roster.nodes.get(**position) == Some(&id)) else { return };
        if node.reservation.is_none() && node.free.memory_mb() > roster.room_mb[position] {
            roster.set_room(position, node.free.memory_mb());
            roster.exhausted_at = None;
        }
    }
}

impl Capacity {
    /// Whether offering the nodes of the partition could give anything.
    pub(super) fn is_worth_sweeping(&self, cluster: &Cluster, partition: PartitionId) -> bool {
        self.sweeper.as_ref().is_some_and(|sweeper| sweeper.rosters[partition].exhausted_at != Some(self.version))
            && routes(cluster, partition).any(|route| self.usage(self.root, route.wanted()).asking_keys > 0)
    }

    /// A heartbeat in either mode. A reservation is looked at only when it can be fulfilled or dropped.
    pub(super) fn report_to_sweeper(&mut self, cluster: &mut Cluster, id: NodeId) {
        let node = cluster.node(id);
        if let Some(reservation) = node.reservation.filter(|reservation| !self.can_sleep(cluster, node, reservation)) {
            self.serve_reservation(cluster, reservation);
        }
        self.note_room(cluster, id);
        if self.conf.asynchronous.is_none() {
            self.fill_partition(cluster, cluster.node(id).partition);
        }
    }

    /// Follows a node whose room may have grown.
    #[inline]
    pub(super) fn note_room(&mut self, cluster: &Cluster, node: NodeId) {
        if let Some(sweeper) = &mut self.sweeper {
            sweeper.note_room(cluster, node);
        }
    }

    pub(super) fn sweep_useful_from(&self, cluster: &Cluster) -> Millis {
        let is_useful = (0..cluster.partitions.len() as u32).any(|id| self.is_worth_sweeping(cluster, PartitionId(id)));
        if is_useful { 0 } else { NEVER }
    }

    /// One pass of the asynchronous threads.
    pub(super) fn sweep(&mut self, cluster: &mut Cluster) {
        let threads = self.conf.asynchronous.map_or(1, |asynchronous| asynchronous.threads);
        for partition in (0..cluster.partitions.len() as u32).map(PartitionId) {
            if self.conf.multi_node.is_some() {
                // Each thread's pass takes in the partition that it starts with twice.
                _ = (0..2 * threads).all(|_| self.offer_nodes(cluster, partition, true).is_some());
            } else {
                self.offer_nodes(cluster, partition, false);
            }
        }
    }

    /// A heartbeat under multi-node placement. Its caps hold, but the containers go anywhere in the partition.
    fn fill_partition(&mut self, cluster: &mut Cluster, partition: PartitionId) {
        let caps = self.conf.per_heartbeat;
        let mut off_switch = 0;
        for _ in 0..caps.containers {
            let Some(proposal) = self.offer_nodes(cluster, partition, true) else { return };
            off_switch += i32::from(proposal.locality == Locality::Any);
            if off_switch >= caps.off_switch {
                return;
            }
        }
    }

    /// Gives each node a round, or each up to the first that is taken. Returns the last proposal that was committed.
    fn offer_nodes(&mut self, cluster: &mut Cluster, partition: PartitionId, stops_at_first: bool) -> Option<Proposal> {
        if !self.is_worth_sweeping(cluster, partition) {
            return None;
        }
        self.make_roster(cluster, partition);
        let (start, count) = self.roster(partition).map(|roster| (roster.next, roster.nodes.len()))?;
        let (mut committed, mut is_waiting) = (None, false);
        let mut room_mb = self.calc.step.memory_mb();
        'nodes: for (mut from, to) in [(start, count), (0, start)] {
            while let Some(position) = self.roster(partition)?.find(from, to, room_mb) {
                from = position + 1;
                let node = self.roster(partition)?.nodes[position];
                let outcome = if cluster.node(node).reservation.is_none() { self.round(cluster, node) } else { None };
                let (free_mb, is_open) =
                    (cluster.node(node).free.memory_mb(), cluster.node(node).reservation.is_none());
                self.roster(partition)?.set_room(position, if is_open { free_mb } else { 0 });
                if let Some((proposal, true)) = outcome {
                    committed = Some(proposal);
                    if stops_at_first {
                        break 'nodes;
                    }
                    self.roster(partition)?.next = from;
                }
                let (useful_mb, waits) = self.outlook(cluster, partition);
                (room_mb, is_waiting) = (useful_mb, is_waiting || waits);
            }
        }
        self.roster(partition)?.exhausted_at = (committed.is_none() && !is_waiting).then_some(self.version);
        committed
    }

    /// The free memory that another node needs for its round to matter, and whether some ask is waiting out a delay.
    fn outlook(&self, cluster: &Cluster, partition: PartitionId) -> (i64, bool) {
        let asked = routes(cluster, partition).filter(|route| self.usage(self.root, route.wanted()).asking_keys > 0);
        asked.fold((i64::MAX, false), |(least_mb, is_waiting), route| {
            let memo = self.root_memo(route);
            let settled = memo.filter(|memo| memo.lets_nodes_sleep());
            let useful_mb = settled.map_or(self.calc.step.memory_mb(), |memo| memo.useful_mb().unwrap_or(i64::MAX));
            (least_mb.min(useful_mb), is_waiting || memo.is_some_and(|memo| memo.is_waiting))
        })
    }

    fn roster(&mut self, partition: PartitionId) -> Option<&mut Roster> {
        Some(&mut self.sweeper.as_mut()?.rosters[partition])
    }

    /// Lists the partition's nodes anew, if they have changed or are due to be sorted.
    fn make_roster(&mut self, cluster: &Cluster, partition: PartitionId) {
        let Some(Sweeper { rosters, positions }) = &mut self.sweeper else { return };
        let roster = &mut rosters[partition];
        let sorting_interval_ms = self.conf.multi_node.and_then(|multi_node| multi_node.sorting_interval_ms);
        let period = |time: Millis| sorting_interval_ms.map(|interval| time / interval);
        if roster.made_at.is_some_and(|made_at| period(made_at) == period(cluster.now)) {
            return;
        }
        if roster.made_at.replace(cluster.now).is_none() {
            let members =
                cluster.nodes.iter().filter(|node| node.partition == partition && node.state == NodeState::Running);
            (roster.nodes, roster.next) = (members.map(|node| node.id).collect(), 0);
        }
        match self.conf.multi_node {
            Some(MultiNode { sorting_interval_ms: Some(_) }) => roster.nodes.sort_by_cached_key(|node| {
                let allocated = cluster.node(*node).allocated();
                (allocated.memory_mb(), allocated.vcores(), *node)
            }),
            // Without a sorting policy, Hadoop only ever tries one node.
            Some(MultiNode { sorting_interval_ms: None }) => {
                let buckets = java_order::map_buckets(roster.nodes.len());
                java_order::sort_by_bucket(&mut roster.nodes, buckets, |node| self.nodes[node.index()].hash);
                roster.nodes.truncate(1);
            }
            None => {}
        }
        positions.resize(cluster.nodes.len(), 0);
        roster.nodes.iter().enumerate().for_each(|(position, node)| positions[node.index()] = position);
        roster.room_mb = roster.nodes.iter().map(|node| cluster.node(*node).free.memory_mb()).collect();
        roster.block_room_mb = vec![i64::MAX; roster.nodes.len().div_ceil(BLOCK)];
    }
}
