//! Taking containers from the leaves that hold more than their ideal.

use super::super::Capacity;
use super::super::calculator::scale;
use super::super::queue::Queue;
use super::ideal::Aim;
use super::picks::{Expendable, Targets, Victim};
use super::{Abandoned, Round};
use crate::conf::capacity::AutoCreation;
use crate::model::{AppId, PartitionId, QueueId, Resource};
use crate::rm::{Cluster, Reservation, java_order};

impl Round<'_> {
    pub(super) fn pick_between_queues(&mut self, aim: Aim) -> Result<(), Abandoned> {
        self.set_targets(aim);
        for victim in self.earlier_picks()? {
            let place = (victim.queue, victim.partition);
            let total = &self.cluster.partitions[victim.partition.index()].total;
            let target = self.credited(self.claims[place].target, &victim);
            self.claims[place].target = self.capacity.calc.max(total, target, Resource::ZERO);
        }
        let Some(order) = &self.capacity.monitor.leaf_order else { return Ok(()) };
        // A leaf that has not changed has its applications in order already.
        let leaves =
            self.claims.changed_leaves.iter().copied().chain(self.claims.targeted.iter().map(|(leaf, _)| *leaf));
        let mut turns: Vec<_> = leaves.filter_map(|leaf| Some((order.turns[leaf.index()]?, leaf))).collect();
        let outcome = if order.is_cut_short { Err(Abandoned) } else { Ok(()) };
        turns.sort_unstable();
        turns.dedup();
        for (_, leaf) in turns {
            self.capacity.refresh_order(self.cluster, leaf);
            let mut targets = self.targets_of(leaf);
            if !targets.is_empty() {
                self.pick_from_leaf(leaf, &mut targets)?;
            }
        }
        outcome
    }

    /// First what the leaf borrows of shared labels, then its last applications, and last their ApplicationMasters.
    fn pick_from_leaf(&mut self, leaf: QueueId, targets: &mut Targets) -> Result<(), Abandoned> {
        let conservative = self.conf.conservative;
        let count = targets.len();
        for position in 0..count {
            for victim in self.capacity.borrowed(self.cluster, leaf, targets[position].0) {
                self.try_pick(victim, targets, conservative);
            }
            // Hadoop takes a target that is met out of the map that it is walking, and fails at the next one.
            if targets.len() < count && position + 1 < count {
                return Err(Abandoned);
            }
        }
        let mut masters = Vec::new();
        for position in (0..self.capacity.leaf(leaf).served.len()).rev() {
            if targets.is_empty() {
                return Ok(());
            }
            self.pick_from_app(self.capacity.leaf(leaf).served[position].app, targets, &mut masters);
        }
        let fraction = self.capacity.queue(leaf).master_fraction(PartitionId::DEFAULT);
        let spared = scale(&self.capacity.shares[(leaf, PartitionId::DEFAULT)].min, fraction.into());
        let mut held: Resource = masters.iter().map(|master| master.size).sum();
        for master in masters {
            if self.capacity.calc.less(&self.cluster.total, &spared, &held)
                && self.try_pick(master, targets, conservative)
            {
                held -= master.size;
            }
        }
        Ok(())
    }

    fn pick_from_app(&mut self, app: AppId, targets: &mut Targets, masters: &mut Vec<Victim>) {
        let conservative = self.conf.conservative;
        for reservation in self.reservations_in_hadoop_order(app) {
            // A reservation is dropped whether or not it passes the test.
            if !targets.is_empty() && !self.picks.contains(reservation.id) {
                self.try_pick(Victim::of_reservation(self.cluster, &reservation), targets, conservative);
                self.cancelled.push(reservation.node);
            }
        }
        if !self.could_pick(targets, conservative) {
            return;
        }
        let mut order = Expendable::of(self.cluster, app);
        while let Some(container) = self.next_candidate(&mut order).filter(|_| !targets.is_empty()) {
            let victim = Victim::of_container(self.cluster, &container);
            if container.is_master {
                masters.push(victim);
            } else {
                self.try_pick(victim, targets, conservative);
            }
        }
    }

    /// Hadoop keeps a hash map from each key to a hash map of its reserved nodes.
    fn reservations_in_hadoop_order(&self, app: AppId) -> Vec<Reservation> {
        let attempt = &self.capacity.apps[app].attempt;
        let mut reservations: Vec<_> = self.cluster.reservations_of(app).copied().collect();
        reservations.sort_by_cached_key(|reservation| {
            let of_key = attempt.reserved_nodes(reservation.slot);
            let node_buckets = java_order::map_buckets(of_key.map_or(0, |nodes| nodes.most));
            (
                java_order::bucket(java_order::key_hash(reservation.key), java_order::map_buckets(0)),
                of_key.map(|nodes| nodes.first_number),
                java_order::bucket(self.capacity.nodes[reservation.node.index()].hash, node_buckets),
            )
        });
        reservations
    }
}

/// The order in which Hadoop visits the leaves, which matters once the budget runs out.
#[derive(Debug)]
pub(super) struct LeafOrder {
    /// By queue; `None` for one that is not visited.
    turns: Vec<Option<usize>>,
    /// Whether the visits end early, at a managed parent that Hadoop takes for a leaf because it has no children.
    is_cut_short: bool,
}

impl LeafOrder {
    pub fn of(capacity: &Capacity, cluster: &Cluster) -> Self {
        let mut leaves = leaves_below(cluster, capacity.root, &capacity.queues);
        leaves.retain(|leaf| !capacity.queue(*leaf).conf.preemption_disabled);
        let visited = leaves.iter().take_while(|leaf| capacity.queue(**leaf).is_leaf).count();
        let mut turns = vec![None; cluster.queues.id_count()];
        leaves[..visited].iter().enumerate().for_each(|(turn, leaf)| turns[leaf.index()] = Some(turn));
        Self { turns, is_cut_short: visited < leaves.len() }
    }
}

/// Each parent puts its children's paths into a hash set.
fn leaves_below(cluster: &Cluster, id: QueueId, queues: &[Queue]) -> Vec<QueueId> {
    let (queue, children) = (&queues[id.index()], cluster.queues.children(id));
    if queue.is_leaf || (children.is_empty() && matches!(queue.conf.auto_creation, AutoCreation::Managed(_))) {
        return vec![id];
    }
    let mut leaves: Vec<_> = children.iter().flat_map(|child| leaves_below(cluster, *child, queues)).collect();
    let buckets = java_order::map_buckets(leaves.len());
    java_order::sort_by_bucket(&mut leaves, buckets, |leaf| java_order::string_hash(cluster.queues.path(*leaf)));
    leaves
}
