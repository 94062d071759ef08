//! Clearing room for the reservations of a queue that outranks others and is below its guarantee.
//!
//! This looks at no ideal share, and spares no queue: not even one with preemption disabled.

use std::cmp::Ordering;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Round;
use super::picks::Victim;
use crate::conf::capacity::QueuePriority;
use crate::model::{Millis, NodeId, PartitionId, QueueId, Resource};
use crate::rm::{Container, Reservation, java_order};

impl Round<'_> {
    pub(super) fn pick_for_queue_priority(&mut self, settings: QueuePriority) {
        let reserved =
            self.nodes_in_hadoop_order(|node| node.reservation.is_some_and(|held| self.outranks_any(held.queue)));
        let mut reservations: Vec<_> =
            reserved.into_iter().filter_map(|node| self.cluster.node(node).reservation).collect();
        java_order::sort(&mut reservations, |a, b| self.precedence((a.queue, a.made_at), (b.queue, b.made_at)));
        let mut promised: FxHashMap<(QueueId, PartitionId), Resource> = FxHashMap::default();
        let mut used_nodes = FxHashSet::default();
        for reservation in reservations {
            if self.cluster.now - reservation.made_at < settings.delay_ms {
                self.is_provisional = true;
                continue;
            }
            let (leaf, partition) = (reservation.queue, self.cluster.node(reservation.node).partition);
            let (claim, promised) = (&self.claims[(leaf, partition)], promised.entry((leaf, partition)).or_default());
            let held = claim.used - self.capacity.usage(leaf, partition).reserved + *promised;
            if !self.capacity.calc.less(&self.cluster.total, &held, &claim.guarantee) {
                continue;
            }
            if let Some(victims) = self.victims_for(&reservation, reservation.node) {
                used_nodes.insert(reservation.node);
                *promised += self.cluster.size(reservation.size);
                for victim in victims {
                    self.picks.budget -= victim.size;
                    self.picks.add(victim);
                }
            } else if settings.moves_reservations {
                self.move_to_better_node(reservation, &mut used_nodes);
            }
        }
    }

    /// The containers of outranked queues that must go for a reservation to fit on a node.
    fn victims_for(&self, reservation: &Reservation, node: NodeId) -> Option<Vec<Victim>> {
        let (cluster, calc) = (&*self.cluster, &self.capacity.calc);
        let mut held: Vec<&Container> = cluster.containers_on(node).collect();
        let buckets = java_order::map_buckets(cluster.node(node).most_held);
        java_order::sort_by_bucket(&mut held, buckets, |held| java_order::container_hash(held.id));
        let tasks_first =
            held.iter().rev().filter(|held| !held.is_master).chain(held.iter().filter(|held| held.is_master));
        let mut containers: Vec<_> = tasks_first.copied().collect();
        java_order::sort(&mut containers, |a, b| self.precedence((a.queue, a.granted_at), (b.queue, b.granted_at)));
        let (picked, others): (Vec<&Container>, Vec<_>) =
            containers.into_iter().partition(|held| self.picks.contains(held.id));
        let room = cluster.node(node).free + picked.into_iter().map(|held| cluster.size(held.size)).sum();
        let (mut lacking, mut budget, mut victims) =
            (cluster.size(reservation.size) - room, self.picks.budget, Vec::new());
        for container in
            others.into_iter().filter(|held| !held.is_master && self.outranks(reservation.queue, held.queue))
        {
            let victim = Victim::of_container(cluster, container);
            if calc.any_positive(&lacking) && !calc.less(&cluster.total, &budget, &victim.size) {
                budget -= victim.size;
                lacking -= victim.size;
                victims.push(victim);
            }
        }
        (!calc.any_positive(&lacking)).then_some(victims)
    }

    /// Its victims there are picked in a later round. Hadoop can move a reservation only once.
    fn move_to_better_node(&mut self, reservation: Reservation, used_nodes: &mut FxHashSet<NodeId>) {
        let Victim { partition, asked_partition, .. } = Victim::of_reservation(self.cluster, &reservation);
        let key = &self.cluster.apps[reservation.id.app].attempt.asks[reservation.slot];
        if !key.any.relax
            || partition != asked_partition
            || self.capacity.nodes[reservation.node.index()].moved_in == Some(reservation.id)
        {
            return;
        }
        let free = self.nodes_in_hadoop_order(|node| node.reservation.is_none() && node.partition == partition);
        let is_better = |node: &NodeId| !used_nodes.contains(node) && self.victims_for(&reservation, *node).is_some();
        if let Some(node) = free.into_iter().find(is_better) {
            self.capacity.move_reservation(self.cluster, reservation, node);
            used_nodes.insert(node);
            self.is_provisional = true;
        }
    }

    /// What belongs to a queue that outranks the other goes first, and otherwise the older.
    fn precedence(&self, (a, a_since): (QueueId, Millis), (b, b_since): (QueueId, Millis)) -> Ordering {
        self.rank(b, a).then(a_since.cmp(&b_since))
    }

    fn outranks(&self, a: QueueId, b: QueueId) -> bool {
        self.rank(a, b).is_gt()
    }

    /// Compares the priorities of the two branches just below their lowest common ancestor.
    fn rank(&self, a: QueueId, b: QueueId) -> Ordering {
        let [a, b] = [a, b].map(|leaf| self.cluster.queues.lineage(leaf).collect::<SmallVec<[QueueId; 8]>>());
        let fork = a.iter().rev().zip(b.iter().rev()).find(|(a, b)| a != b);
        fork.map_or(Ordering::Equal, |(a, b)| self.priority(*a).cmp(&self.priority(*b)))
    }

    fn outranks_any(&self, leaf: QueueId) -> bool {
        let tree = &self.cluster.queues;
        tree.lineage(leaf).any(|branch| {
            let siblings = tree.parent(branch).map_or(&[][..], |parent| tree.children(parent));
            siblings.iter().any(|sibling| self.priority(*sibling) < self.priority(branch))
        })
    }

    fn priority(&self, queue: QueueId) -> i32 {
        self.claims[(queue, PartitionId::DEFAULT)].priority
    }
}
