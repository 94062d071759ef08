//! The limit on the part of a leaf's share that ApplicationMasters may hold.

use std::collections::BTreeSet;

use super::Fair;
use super::state::Queue;
use crate::model::{AppId, MAX_RESOURCE_TYPES, QueueId, Resource, SizeId};
use crate::rm::Cluster;

/// Leaves whose limit follows the cluster's free resources. For each type: how much must be free before the limit
/// could admit what it has barred.
#[derive(Debug, Default)]
pub(super) struct AwaitedRoom([BTreeSet<(i64, QueueId)>; MAX_RESOURCE_TYPES]);

impl Queue {
    /// The limit for a leaf with this share. Where the share is 0, as it is for vcores under the fair policy, the
    /// cluster's free resources stand in for it.
    pub fn master_limit(&self, share: Resource, free_within_max: Resource) -> Option<Resource> {
        let part = f64::from(self.settings.max_am_share?);
        let base = share.zip(free_within_max, |share, free| if share == 0 { free } else { share });
        // Rounds up without a call into the maths library.
        Some(base.map(|amount| {
            let exact = amount as f64 * part;
            exact as i64 + i64::from((exact as i64 as f64) < exact)
        }))
    }

    /// A type in which one more ApplicationMaster would break the limit, if possible one that has a share. The
    /// leaf's first ApplicationMaster gets no exception.
    pub fn broken_master_limit(&self, size: Resource, available: &Resource) -> Option<usize> {
        let (limit, needed) =
            (self.master_limit(self.share, available.each_min(self.max))?, self.leaf.master_usage + size);
        (0..MAX_RESOURCE_TYPES).filter(|&i| needed[i] > limit[i]).min_by_key(|&i| self.share[i] == 0)
    }
}

impl Fair {
    /// Charges an attempt's first container as its ApplicationMaster.
    #[inline]
    pub(super) fn charge_master(&mut self, cluster: &Cluster, id: AppId, size: SizeId) {
        let app = &mut self.apps[id];
        if app.master.is_none() {
            app.master = Some(size);
            self.queues[app.queue].leaf.master_usage += cluster.size(size);
        }
    }

    /// Keeps offers away from all in the application's leaf that wait for an ApplicationMaster of the same size.
    pub(super) fn bar_masters_like(&mut self, cluster: &Cluster, id: AppId, available: &Resource) {
        let (leaf, size_id) = (self.apps[id].queue, cluster.apps[id].master_ask.size);
        let (queue, size) = (&self.queues[leaf], cluster.size(size_id));
        let Some(resource) = queue.broken_master_limit(size, available) else { return };
        let part = queue.settings.max_am_share.map_or(0.0, f64::from);
        if queue.share[resource] == 0 && available[resource] < queue.max[resource] && part > 0.0 {
            let needed = queue.leaf.master_usage[resource] + size[resource];
            let at_least = (((needed - 1) as f64 / part) as i64).max(available[resource] + 1);
            self.awaited_room.0[resource].insert((at_least, leaf));
        }
        self.queues.barred_masters[leaf.index()] |= self.sizes.of(size_id).own_bit();
        self.reseat_lineage(leaf);
    }

    /// Lets offers try the leaf's waiting ApplicationMasters again, because its limit may have room.
    pub(super) fn unbar_masters(&mut self, cluster: &mut Cluster, leaf: QueueId) {
        if std::mem::take(&mut self.queues.barred_masters[leaf.index()]) != 0 {
            self.rest.disturb();
            self.reseat_lineage(leaf);
            let claimants = self.queues[leaf].leaf.preemption.claimants();
            claimants.filter(|app| self.apps[*app].waits_for_master).for_each(|app| self.wake_claims(cluster, app));
        }
    }

    /// Unbars every leaf that waited for as much to be free as is free now.
    #[inline]
    pub(super) fn unbar_masters_awaiting_room(&mut self, cluster: &mut Cluster) {
        for resource in 0..self.scale.types {
            let available = cluster.total[resource] - cluster.used[resource];
            while let Some(&(at_least, leaf)) = self.awaited_room.0[resource].first()
                && at_least <= available
            {
                self.awaited_room.0[resource].pop_first();
                self.unbar_masters(cluster, leaf);
            }
        }
    }
}
