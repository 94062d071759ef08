//! Turning configured capacities into guaranteed and maximum resources, from the root down.

use std::ops::{Index, IndexMut};

use super::by_partition::{ByPartition, grown_to};
use super::calculator::{Calculator, scale};
use super::queue::{Creation, Queue};
use crate::model::{PartitionId, QueueId, Resource};
use crate::rm::Cluster;

/// What one queue is entitled to in one partition.
#[derive(Clone, Debug, Default)]
pub(super) struct Share {
    pub max: Resource,
    /// The guarantee.
    pub min: Resource,
    /// The guarantee and the maximum as parts of the partition.
    pub absolute: f32,
    pub absolute_max: f32,
    /// The same as parts of the parent's.
    pub fraction: f32,
    pub max_fraction: f32,
    /// Its part of its siblings' weights. As in Hadoop, it outlives a refresh to another way of writing capacities.
    pub weight_fraction: f32,
    /// The guarantee as it is written, if in resources.
    pub configured_min: Resource,
    /// For a leaf of a managed parent: whether it holds the template's capacity.
    pub is_funded: bool,
    /// For such a leaf: whether a refresh has taken its claim away. Only mixed mode reads it.
    pub is_starved: bool,
    /// For a managed parent: the part of the partition that its leaves hold.
    pub given_out: f32,
}

/// The shares of all queues.
#[derive(Clone, Debug, Default)]
pub(super) struct Shares(Vec<ByPartition<Share>>);

/// All that shares are worked out from.
#[derive(Clone, Copy)]
pub(super) struct Tree<'a> {
    pub cluster: &'a Cluster,
    pub queues: &'a [Queue],
    pub calc: &'a Calculator,
    pub legacy_mode: bool,
}

impl<'a> Tree<'a> {
    pub fn children(self, parent: QueueId) -> impl Iterator<Item = (QueueId, &'a Queue)> {
        self.cluster.queues.children(parent).iter().map(move |&child| (child, &self.queues[child.index()]))
    }

    /// A queue's own partitions and, if it was auto-created, those under which the queue above has weighed it.
    fn weighed_partitions(self, id: QueueId) -> impl Iterator<Item = PartitionId> {
        let above = move |queue: &&'a Queue| {
            queue.parent.filter(|_| queue.creation == Creation::Flexible).map(|parent| &self.queues[parent.index()])
        };
        let queues = std::iter::successors(Some(&self.queues[id.index()]), above);
        queues.flat_map(|queue| &queue.partitions).map(|(partition, _)| *partition)
    }

    pub fn total(self, partition: PartitionId) -> &'a Resource {
        &self.cluster.partitions[partition.index()].total
    }
}

impl Index<(QueueId, PartitionId)> for Shares {
    type Output = Share;
    #[inline]
    fn index(&self, (queue, partition): (QueueId, PartitionId)) -> &Share {
        &self.0[queue.index()][partition]
    }
}

impl IndexMut<(QueueId, PartitionId)> for Shares {
    fn index_mut(&mut self, (queue, partition): (QueueId, PartitionId)) -> &mut Share {
        &mut self.0[queue.index()][partition]
    }
}

impl Shares {
    /// Takes in a queue's settings, after its parent's.
    pub fn configure(&mut self, queues: &[Queue], id: QueueId, is_new: bool) {
        let queue = &queues[id.index()];
        for share in grown_to(&mut self.0, id.index()).values_mut() {
            // Hadoop does not clear these for a label that is no longer configured.
            let Share { min, max, weight_fraction, .. } = if is_new { Share::default() } else { share.clone() };
            *share = Share { min, max, weight_fraction, ..Share::default() };
        }
        for (partition, conf) in &queue.partitions {
            let share = &mut self[(id, *partition)];
            (share.max_fraction, share.configured_min) = (conf.max_fraction, conf.min);
            share.fraction = if queue.creation == Creation::Managed { 0.0 } else { conf.fraction };
            self.multiply_down(id, queue.parent, *partition);
        }
    }

    /// Works out the shares of all the queues below `top`, and the root's own.
    pub fn share_out(&mut self, tree: Tree, top: QueueId) {
        let queue = &tree.queues[top.index()];
        for &(partition, _) in queue.partitions.iter().filter(|_| queue.parent.is_none()) {
            let share = &mut self[(top, partition)];
            (share.min, share.max) = (*tree.total(partition), *tree.total(partition));
        }
        if tree.legacy_mode {
            self.share_in_legacy_mode(tree, top);
        } else {
            self.share_in_mixed_mode(tree, top);
        }
        for (child, _) in tree.children(top).filter(|(_, child)| !child.is_leaf) {
            self.share_out(tree, child);
        }
    }

    fn share_in_legacy_mode(&mut self, tree: Tree, parent: QueueId) {
        tree.weighed_partitions(parent).for_each(|partition| self.weigh_children(tree, parent, partition));
        let mut scaling = ByPartition::default();
        for &(partition, _) in &tree.queues[parent.index()].partitions {
            scaling[partition] = self.scaling_of_children(tree, parent, partition);
        }
        for (id, child) in tree.children(parent) {
            for &(partition, ref conf) in &child.partitions {
                if conf.is_absolute {
                    let parent_conf = tree.queues[parent.index()].share_conf(partition);
                    let bound = parent_conf.map(|conf| conf.max).filter(|max| !max.is_zero());
                    let bound = bound.unwrap_or(self[(parent, partition)].max);
                    let share = &mut self[(id, partition)];
                    share.min = scaled(share.configured_min, scaling[partition]);
                    share.max =
                        if conf.max.is_zero() { bound } else { tree.calc.min(tree.total(partition), conf.max, bound) };
                    self.derive_fractions(tree.calc, &tree.cluster.total, id, parent, partition);
                } else {
                    self.multiply_down(id, Some(parent), partition);
                    self[(id, partition)].take_part_of(tree.total(partition));
                }
            }
        }
    }

    fn weigh_children(&mut self, tree: Tree, parent: QueueId, partition: PartitionId) {
        // An auto-created queue weighs 1 even under a label that is not configured for it.
        let weight = |child: &Queue| {
            let configured = child.share_conf(partition).and_then(|conf| conf.weight);
            configured.or((child.creation == Creation::Flexible).then_some(1.0)).unwrap_or(0.0)
        };
        let sum = tree.children(parent).fold(0.0, |sum, (_, child)| sum + weight(child));
        for (id, child) in tree.children(parent).filter(|_| sum > 1e-6) {
            self[(id, partition)].weight_fraction = weight(child) / sum;
            self.multiply_down(id, Some(parent), partition);
        }
    }

    /// What the parent has and what its children are promised, if that is more.
    fn scaling_of_children(&self, tree: Tree, parent: QueueId, partition: PartitionId) -> Option<(Resource, Resource)> {
        let promised = tree.children(parent).map(|(child, _)| self[(child, partition)].configured_min).sum();
        let held = self[(parent, partition)].min;
        let is_empty_root = held.is_zero() && tree.queues[parent.index()].parent.is_none();
        (tree.calc.less(&tree.cluster.total, &held, &promised) && !is_empty_root).then_some((held, promised))
    }

    /// Sets the parts of the partition from the parts of the parent. As in Hadoop, a part of 0 sets nothing, so a
    /// weight that a refresh makes 0 leaves the guarantee as it was.
    fn multiply_down(&mut self, queue: QueueId, parent: Option<QueueId>, partition: PartitionId) {
        let above = parent.map(|parent| &self[(parent, partition)]);
        let (absolute, absolute_max) = above.map_or((1.0, 1.0), |above| (above.absolute, above.absolute_max));
        let share = &mut self[(queue, partition)];
        let fraction = share.fraction.max(share.weight_fraction);
        if fraction > 0.0 {
            share.absolute = fraction * absolute;
        }
        share.absolute_max = share.max_fraction.max(0.0) * absolute_max;
    }

    /// Sets all the parts from the resources.
    pub(super) fn derive_fractions(
        &mut self,
        calc: &Calculator,
        total: &Resource,
        queue: QueueId,
        parent: QueueId,
        partition: PartitionId,
    ) {
        let part = |own, whole| Some(calc.div(total, own, whole)).filter(|part| part.is_finite()).unwrap_or(0.0);
        let (own, above) = (&self[(queue, partition)], &self[(parent, partition)]);
        let (fraction, max_fraction) = (part(&own.min, &above.min), part(&own.max, &above.max));
        let (absolute, absolute_max) = (fraction * above.absolute, max_fraction * above.absolute_max);
        let share = &mut self[(queue, partition)];
        *share = Share { fraction, max_fraction, absolute, absolute_max, ..*share };
    }
}

impl Share {
    /// Sets the resources from the parts of the partition.
    pub fn take_part_of(&mut self, total: &Resource) {
        self.min = scale(total, self.absolute.into());
        self.max = scale(total, self.absolute_max.into());
    }
}

/// Shrinks, or for some types grows, a guarantee as the parent's resources stand to what its children are promised.
fn scaled(min: Resource, scaling: Option<(Resource, Resource)>) -> Resource {
    let Some((held, promised)) = scaling else { return min };
    Resource(std::array::from_fn(|i| match promised[i] {
        0 => min[i],
        _ => (min[i] as f32 * (held[i] as f32 / promised[i] as f32)) as i64,
    }))
}
