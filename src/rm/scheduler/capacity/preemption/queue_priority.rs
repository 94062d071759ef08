//! Clearing room for the reservations of a queue that outranks others and is below its guarantee.
//!
//! This looks at no ideal share, and spares no queue: not even one with preemption disabled.

use std::cmp::Ordering;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Round;
use super::picks::Victim;
use crate::conf::capacity::QueuePriority;
use crate::model::{NodeId, PartitionId, QueueId, Resource};
use crate::rm::{Container, java_order};

impl Round<'_> {
    pub(super) fn pick_for_queue_priority(&mut self, settings: QueuePriority) {
        let reserved = self.nodes_in_hadoop_order(|node| node.reservation.is_some());
        let reservations = reserved.into_iter().filter_map(|node| self.cluster.node(node).reservation);
        let mut reservations: Vec<_> = reservations.map(|held| Victim::of_reservation(self.cluster, &held)).collect();
        reservations.retain(|reservation| self.traced_queue(reservation).is_some_and(|leaf| self.outranks_any(leaf)));
        java_order::sort(&mut reservations, |a, b| self.precedence(a, b));
        let mut promised: FxHashMap<(QueueId, PartitionId), Resource> = FxHashMap::default();
        let mut used_nodes = FxHashSet::default();
        for reservation in reservations {
            if self.cluster.now - reservation.made_at < settings.delay_ms {
                self.is_provisional = true;
                continue;
            }
            let (leaf, partition) = (reservation.queue, reservation.partition);
            let (claim, promised) = (&self.claims[(leaf, partition)], promised.entry((leaf, partition)).or_default());
            let held = claim.used - self.capacity.usage(leaf, partition).reserved + *promised;
            if !self.capacity.calc.less(&self.cluster.total, &held, &claim.guarantee) {
                continue;
            }
            if let Some(victims) = self.victims_for(&reservation, reservation.node) {
                used_nodes.insert(reservation.node);
                *promised += reservation.size;
                for victim in victims {
                    self.picks.budget -= victim.size;
                    self.picks.add(victim);
                }
            } else if settings.moves_reservations {
                self.move_to_better_node(&reservation, &mut used_nodes);
            }
        }
    }

    /// The containers of outranked queues that must go for a reservation to fit on a node.
    fn victims_for(&self, reservation: &Victim, node: NodeId) -> Option<Vec<Victim>> {
        let (cluster, calc) = (&*self.cluster, &self.capacity.calc);
        let with_kind = |held: &Container| (Victim::of_container(cluster, held), held.is_master);
        let mut held: Vec<_> = cluster.containers_on(node).map(with_kind).collect();
        let buckets = java_order::map_buckets(cluster.node(node).most_held);
        java_order::sort_by_bucket(&mut held, buckets, |(held, _)| java_order::container_hash(held.id));
        java_order::sort(&mut held, |(a, _), (b, _)| self.precedence(a, b));
        let (picked, others): (Vec<_>, Vec<_>) = held.into_iter().partition(|(held, _)| self.picks.contains(held.id));
        let mut lacking = reservation.size - cluster.node(node).free - picked.iter().map(|(held, _)| held.size).sum();
        let (mut budget, mut victims) = (self.picks.budget, Vec::new());
        for (victim, is_master) in others {
            let may_go = !is_master && self.rank(reservation, &victim).is_gt();
            if may_go && calc.any_positive(&lacking) && !calc.less(&cluster.total, &budget, &victim.size) {
                budget -= victim.size;
                lacking -= victim.size;
                victims.push(victim);
            }
        }
        (!calc.any_positive(&lacking)).then_some(victims)
    }

    /// Its victims there are picked in a later round. Hadoop can move a reservation only once.
    fn move_to_better_node(&mut self, held: &Victim, used_nodes: &mut FxHashSet<NodeId>) {
        let Victim { partition, asked_partition, .. } = *held;
        let Some(reservation) = self.cluster.node(held.node).reservation else { return };
        let key = &self.cluster.apps[reservation.id.app].attempt.asks[reservation.slot];
        if !key.any.relax
            || partition != asked_partition
            || self.capacity.nodes[reservation.node.index()].moved_in == Some(reservation.id)
        {
            return;
        }
        let free = self.nodes_in_hadoop_order(|node| node.reservation.is_none() && node.partition == partition);
        let is_better = |node: &NodeId| !used_nodes.contains(node) && self.victims_for(held, *node).is_some();
        if let Some(node) = free.into_iter().find(is_better) {
            self.capacity.move_reservation(self.cluster, reservation, node);
            used_nodes.insert(node);
            self.is_provisional = true;
        }
    }

    /// What belongs to a queue that outranks the other goes first, and otherwise the older.
    fn precedence(&self, a: &Victim, b: &Victim) -> Ordering {
        self.rank(b, a).then(a.made_at.cmp(&b.made_at))
    }

    /// Compares the priorities of their queues' branches just below the lowest common ancestor.
    fn rank(&self, a: &Victim, b: &Victim) -> Ordering {
        let (Some(a), Some(b)) = (self.traced_queue(a), self.traced_queue(b)) else { return Ordering::Equal };
        let [a, b] = [a, b].map(|leaf| self.cluster.queues.lineage(leaf).collect::<SmallVec<QueueId, 8>>());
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
