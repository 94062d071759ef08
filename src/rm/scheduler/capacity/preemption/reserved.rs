//! Clearing room on reserved nodes, out of what their queues hold beyond their ideals.

use std::cmp::Reverse;

use super::Round;
use super::ideal::Aim;
use super::picks::Victim;
use crate::model::{NodeId, PartitionId, QueueId, Resource};
use crate::rm::Node;

/// What each leaf can still give in each partition.
type Spare = rustc_hash::FxHashMap<(QueueId, PartitionId), Resource>;

impl Round<'_> {
    /// The nodes that need the least are cleared first.
    pub(super) fn pick_for_reservations(&mut self) {
        self.set_targets(Aim::Reservations);
        let mut spare = Spare::default();
        for &(leaf, _) in &self.claims.targeted {
            spare.extend(self.targets_of(leaf).into_iter().map(|(partition, target)| ((leaf, partition), target)));
        }
        if spare.is_empty() {
            return;
        }
        let mut by_cost = Vec::new();
        for node in self.nodes_in_hadoop_order(|node| node.reservation.is_some()) {
            if let Some(victims) = self.clear_node(node, &mut spare, false) {
                let size = victims.iter().map(|victim| victim.size).sum();
                by_cost.push((self.capacity.calc.ratio(&size, &self.reserved_size(node)), node));
            }
        }
        by_cost.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, node) in by_cost {
            let victims = self.clear_node(node, &mut spare, true);
            victims.into_iter().flatten().for_each(|victim| self.picks.add(victim));
        }
    }

    /// The further victims, from the newest application, with which a node's reservation would fit.
    fn clear_node(&mut self, id: NodeId, spare: &mut Spare, deducts: bool) -> Option<Vec<Victim>> {
        let (calc, node, wanted) = (self.capacity.calc, self.cluster.node(id), self.reserved_size(id));
        let mut room = self.capacity.room_on(self.cluster, node);
        if calc.fits(&wanted, &room) {
            return None;
        }
        let mut candidates: Vec<_> = self.cluster.containers_on(id).filter(|held| !held.is_master).collect();
        let condemned = self.capacity.monitor.condemned.on(self.cluster, id);
        candidates.retain(|held| !condemned.contains(held));
        candidates.sort_unstable_by_key(|container| Reverse(container.id));
        let mut victims = Vec::new();
        for victim in candidates.into_iter().map(|container| Victim::of_container(self.cluster, container)) {
            let Some(left) = self.traced_queue(&victim).and_then(|queue| spare.get_mut(&(queue, victim.partition)))
            else {
                continue;
            };
            if !calc.fits(&victim.size, left) || !calc.fits(&victim.size, &self.picks.budget) {
                continue;
            }
            if deducts {
                *left -= victim.size;
                self.picks.budget -= victim.size;
            }
            victims.extend((!self.picks.contains(victim.id)).then_some(victim));
            room += victim.size;
            if calc.fits(&wanted, &room) {
                return Some(victims);
            }
        }
        // Hadoop gives the queues back what it took in vain, but not the budget.
        for victim in victims.iter().filter(|_| deducts) {
            *spare.entry((victim.queue, victim.partition)).or_default() += victim.size;
        }
        None
    }

    fn reserved_size(&self, node: NodeId) -> Resource {
        self.cluster.node(node).reservation.map(|reservation| self.cluster.size(reservation.size)).unwrap_or_default()
    }

    pub(super) fn nodes_in_hadoop_order(&self, is_wanted: impl Fn(&Node) -> bool) -> Vec<NodeId> {
        let nodes = self.capacity.monitor.roster.hadoop_order().iter().copied();
        nodes.filter(|node| is_wanted(self.cluster.node(*node))).collect()
    }
}
