//! What follows from a change in the cluster's size or in the tree.

use super::Capacity;
use super::gates::Gate;
use super::shares::{Shares, Tree};
use super::users::Among;
use crate::model::{PartitionId, QueueId, Resource};
use crate::rm::Cluster;

impl Capacity {
    /// Follows a node that has joined, left or changed size. While there are no applications, nothing depends on the
    /// steps between, so a large cluster can register without the tree being worked out for each node.
    pub(super) fn cluster_changed(&mut self, cluster: &Cluster) {
        self.close_lanes();
        self.total = cluster.total;
        self.postponed_shares = Some(std::sync::OnceLock::new());
        if !cluster.apps.is_empty() {
            self.catch_up(cluster);
            // Hadoop's labels report the change too. The first pass counts waiting users, so this may let in more.
            self.recompute(cluster, self.root);
        }
    }

    /// Does what `cluster_changed` has put off.
    pub(super) fn catch_up(&mut self, cluster: &Cluster) {
        if self.postponed_shares.take().is_some() {
            self.recompute(cluster, self.root);
        }
    }

    /// The shares, for a caller that cannot `catch_up`.
    pub(super) fn current_shares(&self, cluster: &Cluster) -> &Shares {
        let Some(postponed) = &self.postponed_shares else { return &self.shares };
        postponed.get_or_init(|| {
            let mut shares = self.shares.clone();
            shares.share_out(
                Tree { cluster, queues: &self.queues, calc: &self.calc, legacy_mode: self.conf.legacy_mode },
                self.root,
            );
            shares
        })
    }

    /// Works out the capacities below a parent, and has each leaf there act on its own.
    pub(super) fn recompute(&mut self, cluster: &Cluster, parent: QueueId) {
        self.close_lanes();
        let legacy_mode = self.conf.legacy_mode;
        let top = self.queue(parent).parent.filter(|_| !legacy_mode).unwrap_or(parent);
        self.shares.share_out(Tree { cluster, queues: &self.queues, calc: &self.calc, legacy_mode }, top);
        let whole = Gate { limit: cluster.total, ..self.gate(top, PartitionId::DEFAULT, Resource::ZERO) };
        self.hand_down(cluster, top, &whole);
    }

    fn hand_down(&mut self, cluster: &Cluster, parent: QueueId, gate: &Gate<Resource>) {
        let slack = self.slack(gate);
        for &child in cluster.queues.children(parent) {
            let gate = self.gate(child, PartitionId::DEFAULT, slack);
            if self.queue(child).is_leaf {
                self.leaf_recomputed(cluster, child, gate.limit);
            } else {
                self.hand_down(cluster, child, &gate);
            }
        }
    }

    fn leaf_recomputed(&mut self, cluster: &Cluster, leaf: QueueId, limit: Resource) {
        self.leaves[leaf.index()].max_apps = self.max_apps(cluster, &self.shares, leaf);
        self.publish(leaf, limit, self.walks);
        self.leaves[leaf.index()].users.rebuild_ratios(&self.calc, cluster);
        self.with_waiting_users(cluster, leaf, |this| this.activate(cluster, leaf));
        self.change_users(cluster, leaf, |users, _| users.invalidate_limits());
        for position in 0..self.leaf(leaf).served.len() {
            self.bind_headroom(self.leaf(leaf).served[position].app);
            self.cached_user_limit(cluster, leaf, PartitionId::DEFAULT, Among::Active);
        }
    }

    /// The number of applications at which a leaf rejects more.
    pub(super) fn max_apps(&self, cluster: &Cluster, shares: &Shares, leaf: QueueId) -> i32 {
        let (queue, conf) = (self.queue(leaf), &self.conf);
        let base = conf.max_apps_of_any_queue.map_or(conf.max_apps, |max| max.min(conf.max_apps));
        let is_absolute = queue.partitions.first().is_some_and(|(_, share)| share.is_absolute);
        let is_whole =
            (conf.max_apps_of_any_queue.is_some() && !is_absolute) || (!conf.legacy_mode && cluster.total.is_zero());
        let part = |(partition, _): &(PartitionId, _)| (base as f32 * shares[(leaf, *partition)].absolute) as i32;
        let by_capacity = || queue.partitions.iter().map(part).max().unwrap_or(0);
        queue.leaf_conf().max_apps.unwrap_or_else(|| if is_whole { base } else { by_capacity() })
    }
}
