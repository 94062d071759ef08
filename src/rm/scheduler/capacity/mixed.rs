//! Sharing a parent's resources outside legacy mode, where siblings and resource types may each have their own unit.
//!
//! The order of the floating-point operations decides where the results round, so it is Hadoop's. An empty partition
//! makes them not a number, which ends as 0.

use super::queue::Queue;
use super::shares::{Shares, Tree};
use crate::conf::capacity::{Amount, Role, Unit};
use crate::model::{PartitionId, QueueId, Resource};

/// One resource type of one parent in one partition.
struct Pool {
    partition_total: f64,
    parent_min: f64,
    parent_max: f64,
    /// What the children with earlier units have left.
    left_for_unit: f64,
    /// What all the children so far have left.
    left: f64,
    /// Below 1 if the absolute guarantees add up to more than the parent has.
    absolute_scale: f64,
    weights: f64,
    /// A managed parent gives a leaf its whole guarantee or none.
    all_or_nothing: bool,
}

impl Shares {
    pub(super) fn share_in_mixed_mode(&mut self, tree: Tree, parent: QueueId) {
        for &(partition, _) in &tree.queues[parent.index()].partitions {
            for position in 0..tree.cluster.site.resource_types.count() {
                self.share_type(tree, parent, partition, position);
            }
        }
        for (id, child) in tree.children(parent) {
            for &(partition, _) in &child.partitions {
                self.derive_fractions(tree.calc, tree.total(partition), id, parent, partition);
            }
        }
    }

    fn share_type(&mut self, tree: Tree, parent: QueueId, partition: PartitionId, position: usize) {
        let claim = |(id, child): (QueueId, &Queue)| {
            let conf = child.share_conf(partition)?;
            let is_starved = self[(id, partition)].is_starved;
            let min = if is_starved { Amount { value: 0.0, unit: Unit::Percent } } else { conf.amounts?[position] };
            Some((id, min, conf.max_amounts[position]))
        };
        let claims: Vec<_> = tree.children(parent).filter_map(claim).collect();
        let with_unit = |unit| claims.iter().filter(move |(_, min, _)| min.unit == unit);
        let sum = |unit| with_unit(unit).map(|(_, min, _)| f64::from(min.value)).sum::<f64>();

        let above = &self[(parent, partition)];
        let parent_min = above.min[position] as f64;
        let all_or_nothing = tree.queues[parent.index()].conf.role() == Role::ManagedParent;
        let promised = sum(Unit::Absolute);
        let is_short = promised > parent_min && !all_or_nothing;
        let mut pool = Pool {
            partition_total: tree.total(partition)[position] as f64,
            parent_min,
            parent_max: above.max[position] as f64,
            left_for_unit: parent_min,
            left: parent_min,
            absolute_scale: if is_short { (parent_min as f32 / promised as f32).into() } else { 1.0 },
            weights: sum(Unit::Weight),
            all_or_nothing,
        };
        for unit in [Unit::Absolute, Unit::Percent, Unit::Weight] {
            for &(child, min, max) in with_unit(unit) {
                let share = &mut self[(child, partition)];
                let has_memory = position == Resource::MEMORY || share.min.memory_mb() != 0;
                let max = pool.maximum(max);
                let min = pool.take(if has_memory { pool.guarantee(min) } else { 0.0 }, max);
                (share.min[position], share.max[position]) = (min as i64, max as i64);
            }
            pool.left_for_unit = pool.left;
        }
    }
}

impl Pool {
    fn guarantee(&self, amount: Amount) -> f64 {
        let (value, total) = (f64::from(amount.value), self.partition_total);
        let left_part = self.left_for_unit / self.parent_min;
        let left_of_partition = self.parent_min / total * left_part;
        match amount.unit {
            Unit::Absolute => (self.absolute_scale * left_part * value).floor(),
            Unit::Percent => (total * (left_of_partition * value / 100.0)).floor(),
            Unit::Weight if value / self.weights == 1.0 => self.left_for_unit,
            Unit::Weight => (total * (left_of_partition * (value / self.weights)) + 0.5).floor().max(0.0),
        }
    }

    fn maximum(&self, amount: Amount) -> f64 {
        let (value, total) = (f64::from(amount.value), self.partition_total);
        let max = match amount.unit {
            Unit::Percent => (total * (self.parent_max / total * value / 100.0)).floor(),
            Unit::Absolute | Unit::Weight => value.floor(),
        };
        if max == 0.0 || max > self.parent_max { self.parent_max } else { max }
    }

    /// Takes as much of a guarantee as the child's maximum and the parent allow.
    fn take(&mut self, wanted: f64, max: f64) -> f64 {
        let mut taken = if max < wanted { max } else { wanted };
        if taken > self.left {
            taken = if self.all_or_nothing { 0.0 } else { self.left };
        }
        self.left -= taken;
        taken
    }
}
