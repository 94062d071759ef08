//! Keeping queues and users in step with what applications hold and ask for.

use super::Capacity;
use super::app::AppState;
use super::users::UserSlot;
use crate::model::{AppId, PartitionId, QueueId, Resource};
use crate::rm::{AttemptState, Cluster, Demand, DemandChange};

impl Capacity {
    /// Adds to what an application's user and queues hold; a negative amount gives back.
    #[inline(always)]
    pub(super) fn charge(&mut self, cluster: &Cluster, app: AppId, partition: PartitionId, size: Resource) {
        let AppState { leaf, user, .. } = self.apps[app];
        self.charge_user(cluster, leaf, user, partition, size);
    }

    #[inline]
    pub(super) fn charge_user(
        &mut self,
        cluster: &Cluster,
        leaf: QueueId,
        user: UserSlot,
        partition: PartitionId,
        size: Resource,
    ) {
        self.touch_usage(leaf);
        let total = &cluster.partitions[partition.index()].total;
        self.change_users(cluster, leaf, |users, calc| users.charge(calc, user, partition, total, size));
        self.for_lineage(leaf, |queue| queue.usage[partition].used += size);
    }

    /// Takes back a container or reservation that has ended.
    #[inline(always)]
    pub(super) fn refund(&mut self, cluster: &Cluster, app: AppId, partition: PartitionId, size: Resource) {
        self.charge(cluster, app, partition, Resource::ZERO - size);
        self.usage_changed(app);
    }

    /// Adds to the part of the queues' usage that is reservations.
    pub(super) fn count_reserved(&mut self, leaf: QueueId, partition: PartitionId, size: Resource) {
        self.touch(leaf);
        self.for_lineage(leaf, |queue| queue.usage[partition].reserved += size);
    }

    /// Follows a change in a `*` row, be it by the application or by a grant.
    #[inline]
    pub(super) fn note_demand(&mut self, cluster: &mut Cluster, app: AppId, change: DemandChange) {
        let DemandChange { before, after, slot } = change;
        self.touch(self.apps[app].leaf);
        if before.count > 0 && after.count > 0 && before.partition == after.partition {
            return;
        }
        self.count_asking_key(app, before, -1);
        self.count_asking_key(app, after, 1);
        self.review_sleep(cluster, app, slot);
        let attempt = &cluster.apps[app].attempt;
        if after.count > 0 && before.count <= 0 {
            self.visit_again(app);
            self.start_asking(cluster, app);
        } else if attempt.asks.active().is_empty() && attempt.state != AttemptState::Ended {
            // The asks of an attempt that is being removed go without a word to its user.
            self.stop_asking(cluster, app);
        }
    }

    #[inline]
    pub(super) fn count_asking_key(&mut self, app: AppId, demand: Demand, more: i32) {
        if demand.count > 0 {
            self.for_lineage(self.apps[app].leaf, |queue| {
                let keys = &mut queue.usage[demand.partition].asking_keys;
                *keys = keys.wrapping_add_signed(more);
            });
        }
    }

    pub(super) fn start_asking(&mut self, cluster: &Cluster, app: AppId) {
        if let AppState { leaf, user, counts_as_asking: false, .. } = self.apps[app] {
            self.apps[app].counts_as_asking = self.change_users(cluster, leaf, |users, _| users.start_asking(user));
        }
    }

    pub(super) fn stop_asking(&mut self, cluster: &Cluster, app: AppId) {
        if let AppState { leaf, user, counts_as_asking: true, .. } = self.apps[app] {
            self.apps[app].counts_as_asking = false;
            self.change_users(cluster, leaf, |users, _| users.stop_asking(user));
        }
    }
}
