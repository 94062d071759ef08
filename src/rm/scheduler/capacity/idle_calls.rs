//! Making up for the allocate calls that were left out.
//!
//! Hadoop counts a leaf's waiting users only when it works out a user limit that is not cached, and even an idle call
//! does that. The count decides one user's share for ApplicationMasters. So before a count that is behind is used, or
//! when the true one changes, the calls that were left out are looked back on.

use super::Capacity;
use super::calculator::Calculator;
use super::users::Users;
use crate::model::QueueId;
use crate::rm::Cluster;

impl Capacity {
    /// Changes a leaf's users in a way that may make their cached limits stale.
    #[inline]
    pub(super) fn change_users<T>(
        &mut self,
        cluster: &Cluster,
        leaf: QueueId,
        change: impl FnOnce(&mut Users, &Calculator) -> T,
    ) -> T {
        if self.leaf(leaf).users.is_count_behind() {
            self.recall_idle_calls(cluster, leaf);
        }
        let users = &mut self.leaves[leaf.index()].users;
        let version = users.version();
        let outcome = change(users, &self.calc);
        if users.version() != version {
            users.changed_at = cluster.master_turn();
        }
        outcome
    }

    /// Does something that uses the count of a leaf's waiting users, and may change their true number.
    pub(super) fn with_waiting_users(&mut self, cluster: &Cluster, leaf: QueueId, act: impl FnOnce(&mut Self)) {
        if self.leaf(leaf).users.is_count_behind() {
            self.recall_idle_calls(cluster, leaf);
        }
        let before = self.leaf(leaf).users.waiting;
        act(self);
        if self.leaf(leaf).users.waiting.users != before.users {
            // Nearly always the number ends as it began, so the looking back that was due before is left until now.
            self.recall_idle_calls(cluster, leaf);
            self.leaf_mut(leaf).users.waiting.counted = before.counted;
        }
    }

    #[cold]
    fn recall_idle_calls(&mut self, cluster: &Cluster, leaf: QueueId) {
        if !cluster.is_skipping() {
            return;
        }
        let since = self.leaf(leaf).users.changed_at;
        for position in 0..self.leaf(leaf).served.len() {
            let app = self.leaf(leaf).served[position].app;
            let is_bound_here = || self.apps[app].attempt.headroom_source.is_some_and(|source| source.leaf == leaf);
            if cluster.has_idle_call_since(app, since) && is_bound_here() {
                self.consult_user_limits(cluster, app);
                if cluster.partitions.len() == 1 {
                    return;
                }
            }
        }
    }
}
