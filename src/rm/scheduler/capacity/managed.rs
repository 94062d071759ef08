//! Managed parents, which give each of their leaves the capacity of a template while they have some left.

use super::Capacity;
use super::auto_queues::check_room;
use super::queue::Creation;
use super::shares::Share;
use crate::conf::capacity::{AutoCreation, Managed, ShareConf};
use crate::model::{PartitionId, QueueId, Resource};
use crate::rm::{Cluster, java_order};

/// By how much a parent may give out more than it has.
const TOLERANCE: f32 = 0.001;

/// What one leaf of a managed parent gets in one partition.
struct Ration {
    partition: PartitionId,
    template: ShareConf,
    fraction: f32,
    absolute: f32,
}

impl Capacity {
    pub(super) fn create_managed_leaf(
        &mut self,
        cluster: &mut Cluster,
        parent: QueueId,
        name: &str,
    ) -> Result<QueueId, String> {
        let above = self.queue(parent).conf.clone();
        let AutoCreation::Managed(managed) = &above.auto_creation else { return Err("no parent creates it".into()) };
        check_room(cluster, parent, managed.max_children)?;
        let rations = self.rations(cluster, parent, managed);
        let absolute_of = |queue: QueueId| self.shares[(queue, PartitionId::DEFAULT)].absolute;
        let held = cluster.queues.children(parent).iter().fold(0.0, |sum, child| sum + absolute_of(*child));
        if managed.fails_when_full && rations[0].absolute + held > absolute_of(parent) {
            return Err(format!("{} has no capacity left (fail-on-exceeding-parent-capacity)", above.path));
        }
        let conf = self.conf.managed_leaf(&above, name).map_err(|error| error.to_string())?;
        let leaf = self.install(cluster, conf, Creation::Managed);
        self.inherit_state(leaf, parent);
        for ration in &rations {
            let is_funded = self.left_to_give(parent, ration.partition, 0.0) >= ration.absolute;
            self.set_funding(cluster, leaf, ration, is_funded);
        }
        self.recompute(cluster, parent);
        Ok(leaf)
    }

    /// One round of the monitor that moves capacity from idle leaves to busy ones.
    pub(super) fn manage_queues(&mut self, cluster: &mut Cluster) {
        self.catch_up(cluster);
        self.funding_is_stale = false;
        for parent in cluster.queues.iter().collect::<Vec<_>>() {
            self.redistribute(cluster, parent);
        }
    }

    /// A refresh takes all capacity from the leaves, and gives it back to those with applications.
    pub(super) fn fund_after_refresh(&mut self, cluster: &mut Cluster, parent: QueueId) {
        let max_fraction = self.last_labels_maximum(cluster, parent);
        for &leaf in cluster.queues.children(parent) {
            for &(partition, _) in &self.queues[leaf.index()].partitions {
                self.shares[(leaf, partition)].is_starved = true;
            }
            self.shares[(leaf, PartitionId::DEFAULT)].max_fraction = max_fraction;
        }
        self.redistribute(cluster, parent);
        self.funding_is_stale = true;
    }

    /// Hadoop sets the template's maximum for each of the parent's labels in turn, but always on the default partition.
    fn last_labels_maximum(&self, cluster: &Cluster, parent: QueueId) -> f32 {
        let queue = self.queue(parent);
        let AutoCreation::Managed(managed) = &queue.conf.auto_creation else { return 1.0 };
        let mut labels: Vec<_> = queue.partitions.iter().map(|(partition, _)| cluster.label_name(*partition)).collect();
        let buckets = java_order::map_buckets(labels.len());
        java_order::sort_by_bucket(&mut labels, buckets, |label| java_order::string_hash(label));
        labels.last().and_then(|label| managed.template.get(*label)).map_or(0.0, |template| template.max_fraction)
    }

    fn redistribute(&mut self, cluster: &mut Cluster, parent: QueueId) {
        let conf = self.queue(parent).conf.clone();
        let AutoCreation::Managed(managed) = &conf.auto_creation else { return };
        let leaves: Vec<_> = cluster
            .queues
            .children(parent)
            .iter()
            .copied()
            .filter(|leaf| self.queue(*leaf).creation == Creation::Managed)
            .collect();
        for ration in self.rations(cluster, parent, managed) {
            let is_funded = |leaf: &QueueId| self.shares[(*leaf, ration.partition)].is_funded;
            let (mut idle, unfunded): (Vec<_>, Vec<_>) = leaves.iter().copied().partition(is_funded);
            idle.retain(|leaf| self.leaf(*leaf).attempts == 0);
            let freed = idle.iter().fold(0.0, |sum, _| sum + ration.absolute);
            let left = self.left_to_give(parent, ration.partition, freed);
            let count = if ration.absolute > 0.0 { (left / ration.absolute) as usize } else { 0 };
            let mut busy: Vec<_> =
                unfunded.into_iter().filter_map(|leaf| Some((self.leaf(leaf).oldest_app()?, leaf))).collect();
            busy.sort_unstable();
            let raised = busy.into_iter().take(count).map(|(_, leaf)| (leaf, true));
            for (leaf, is_funded) in idle.into_iter().map(|leaf| (leaf, false)).chain(raised) {
                self.close_lanes();
                self.set_funding(cluster, leaf, &ration, is_funded);
                self.change_users(cluster, leaf, |users, _| users.invalidate_limits());
            }
        }
    }

    fn left_to_give(&self, parent: QueueId, partition: PartitionId, freed: f32) -> f32 {
        let share = &self.shares[(parent, partition)];
        share.absolute - share.given_out + freed + TOLERANCE
    }

    /// The template's capacities, that of the default partition first.
    fn rations(&self, cluster: &mut Cluster, parent: QueueId, managed: &Managed) -> Vec<Ration> {
        let ration = |(label, template): (&String, &ShareConf)| {
            let partition = cluster.intern_label(label);
            let above = &self.shares[(parent, partition)];
            let fraction = match above.configured_min.is_zero() {
                true => template.fraction,
                false => self.calc.div(&cluster.total, &template.min, &above.configured_min),
            };
            Ration { partition, template: template.clone(), fraction, absolute: fraction * above.absolute }
        };
        managed.template.iter().map(ration).collect()
    }

    /// As in Hadoop, a leaf that loses its capacity loses its maximum too, until capacities are next worked out.
    fn set_funding(&mut self, cluster: &Cluster, leaf: QueueId, ration: &Ration, is_funded: bool) {
        let (partition, parent) = (ration.partition, self.queue(leaf).parent.unwrap_or(self.root));
        let was_funded = self.shares[(leaf, partition)].is_funded;
        let above = &mut self.shares[(parent, partition)];
        above.given_out += (f32::from(is_funded) - f32::from(was_funded)) * ration.absolute;
        let absolute_max = ration.template.max_fraction * above.absolute_max;

        let share = &mut self.shares[(leaf, partition)];
        let unfunded = Share {
            max_fraction: ration.template.max_fraction,
            weight_fraction: share.weight_fraction,
            ..Share::default()
        };
        let (fraction, absolute, configured_min) = (ration.fraction, ration.absolute, share.configured_min);
        *share = if is_funded {
            Share { is_funded, fraction, absolute, absolute_max, configured_min, ..unfunded }
        } else {
            unfunded
        };
        share.take_part_of(&cluster.partitions[partition.index()].total);
        if is_funded && ration.template.min != Resource::ZERO {
            share.min = ration.template.min;
        }
    }
}
