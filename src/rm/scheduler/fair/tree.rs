//! The queue tree: creating queues, taking on a new allocation file, and following the cluster's size.

use std::cmp::Ordering;

use super::Fair;
use super::appetite::ALL_SIZES;
use super::delay::DelayRule;
use super::order::Seniority;
use super::state::Queue;
use crate::conf::fair::{Allocations, Amount, ROOT, SharingPolicy};
use crate::model::{QueueId, Resource};
use crate::rm::{Cluster, java_order};

impl Fair {
    /// Creates the queue at a full path, and any missing ancestor. Ancestors stay even if it then fails.
    pub(super) fn create_queue(&mut self, cluster: &mut Cluster, path: &str, is_leaf: bool) -> Result<QueueId, String> {
        let parent = match path.rsplit_once('.') {
            Some((above, _)) => {
                Some(cluster.queues.find(above).map_or_else(|| self.create_queue(cluster, above, false), Ok)?)
            }
            None => None,
        };
        let settings = self.settings.allocations.settings_of(path, parent.map(|parent| &self.queues[parent].settings));
        if let Some(parent) = parent {
            let (above, Queue { policy, .. }) = (cluster.queues.path(parent), &self.queues[parent]);
            if self.queues[parent].is_leaf {
                return Err(format!("{path} would lie under the leaf queue {above}"));
            } else if !policy.allows_child(settings.policy) {
                let (outer, inner) = (policy.name(), settings.policy.name());
                return Err(format!("{path} has the policy {inner}, which its {outer} parent does not allow"));
            } else if !is_leaf && settings.policy == SharingPolicy::Fifo {
                return Err(format!("{path} has the policy fifo, and so cannot be a parent"));
            }
        }
        let id = cluster.queues.add(path);
        self.steady_shares.take();
        self.caps.set_queue(id, parent, is_leaf, settings.max_running_apps);
        let mut queue = Queue::new(parent, is_leaf, settings);
        queue.is_declared = self.settings.allocations.queue(path).is_some();
        queue.leaf.preemption = self.preemption.new_leaf(cluster.now);
        self.queues.put(id, queue);
        self.apply_maximum(cluster, id);
        self.note_leaf_changed(id);
        if let Some(parent) = parent {
            self.number_by_name(cluster, id, parent);
        }
        Ok(id)
    }

    /// Gives a new queue its place among its siblings by name, and moves those after it up.
    fn number_by_name(&mut self, cluster: &Cluster, new: QueueId, parent: QueueId) {
        let (path, mut own) = (cluster.queues.path(new), Seniority::default());
        for &sibling in cluster.queues.children(parent) {
            let seniority = &mut self.queues[sibling].seniority;
            match cluster.queues.path(sibling).cmp(path) {
                Ordering::Less => own = own.max(seniority.next()),
                Ordering::Greater => *seniority = seniority.next(),
                Ordering::Equal => {}
            }
        }
        self.queues[new].seniority = own;
        let mut line = std::mem::take(&mut self.queues[parent].children);
        line.renumber(|child| self.queues[child].seniority);
        self.queues[parent].children = line;
    }

    /// Takes on an allocation file. Queues that it no longer declares stay, with the default settings.
    pub(super) fn load(&mut self, cluster: &mut Cluster, allocations: Allocations) {
        self.settings.allocations = allocations;
        for id in self.app_ids() {
            self.pin_share(id);
            let user = self.apps[id].user;
            self.caps.set_user(user, self.settings.allocations.max_running_apps_of(cluster.user_name(user)));
        }
        self.set_policies(cluster, self.root);
        for is_leaf in [true, false] {
            let declared = self.settings.allocations.queues.iter().filter(|queue| queue.is_parent != is_leaf);
            let mut paths: Vec<String> = declared.map(|queue| queue.path.clone()).collect();
            let buckets = java_order::map_buckets(paths.len());
            java_order::sort_by_bucket(&mut paths, buckets, |path| java_order::string_hash(path));
            paths.iter().for_each(|path| self.declare(cluster, path, is_leaf));
        }
        for id in cluster.queues.iter() {
            let Queue { parent, is_leaf, .. } = self.queues[id];
            let above = parent.map(|parent| &self.queues[parent].settings);
            let settings = self.settings.allocations.settings_of(cluster.queues.path(id), above);
            self.caps.set_queue(id, parent, is_leaf, settings.max_running_apps);
            // A parent comes before its children.
            self.queues[id].has_weightless_child = false;
            parent.into_iter().for_each(|parent| self.queues[parent].has_weightless_child |= settings.weight == 0.0);
            self.queues[id].settings = settings;
            self.queues[id].is_declared =
                parent.is_none() || self.settings.allocations.queue(cluster.queues.path(id)).is_some();
        }
        self.stale.everything = true;
        self.steady_shares.take();
        self.rebuild(cluster);
        for app in self.caps.release_all(self.root) {
            self.start_running(cluster, app);
        }
    }

    /// Gives queues their new policies, children first. The first one that is not allowed stops all that remain.
    fn set_policies(&mut self, cluster: &Cluster, id: QueueId) -> bool {
        let policy_of = |fair: &Self, id| fair.settings.allocations.settings_of(cluster.queues.path(id), None).policy;
        let policy = policy_of(self, id);
        let mut children = cluster.queues.children(id).iter();
        let is_allowed =
            children.all(|&child| policy.allows_child(policy_of(self, child)) && self.set_policies(cluster, child));
        if is_allowed {
            self.queues[id].policy = policy;
        }
        is_allowed
    }

    /// Makes a declared queue exist. A queue of the other kind that is in the way is deleted, if it is empty.
    fn declare(&mut self, cluster: &mut Cluster, path: &str, is_leaf: bool) {
        let mut above = path.match_indices('.').filter_map(|(dot, _)| cluster.queues.find(&path[..dot]));
        let in_the_way = match cluster.queues.find(path) {
            Some(id) if self.queues[id].is_leaf == is_leaf || path == ROOT => return,
            Some(id) => Some(id),
            None => above.find(|id| self.queues[*id].is_leaf),
        };
        if let Some(id) = in_the_way {
            if path.starts_with("root.default.") || !self.is_empty(cluster, id) {
                return;
            }
            self.forget_caps(cluster, id);
            cluster.queues.remove(id);
        }
        // As in Hadoop, the file loads without a queue that cannot be created. A submission to it is told why.
        _ = self.create_queue(cluster, path, is_leaf);
    }

    fn is_empty(&self, cluster: &Cluster, id: QueueId) -> bool {
        self.queues[id].leaf.app_count == 0
            && cluster.queues.children(id).iter().all(|child| self.is_empty(cluster, *child))
    }

    fn forget_caps(&mut self, cluster: &Cluster, id: QueueId) {
        cluster.queues.children(id).iter().for_each(|child| self.forget_caps(cluster, *child));
        self.caps.remove_queue(id);
    }

    fn apply_maximum(&mut self, cluster: &Cluster, id: QueueId) {
        let queue = &mut self.queues[id];
        queue.max = queue.settings.max_within(&cluster.total);
        queue.is_bounded = queue.settings.stated_max() != Amount::UNBOUNDED;
        queue.allowed = if queue.is_bounded { self.sizes.fitting(&(queue.max - queue.usage)) } else { ALL_SIZES };
    }

    /// Catches up with nodes that have come, gone or changed. That is put off until a decision needs it, so that
    /// many such changes cost no more than one.
    #[inline]
    pub(super) fn follow_cluster(&mut self, cluster: &mut Cluster) {
        if self.cluster_has_changed {
            self.rebuild(cluster);
        }
    }

    /// Works out again all that depends on the nodes, the settings or the size classes.
    pub(super) fn rebuild(&mut self, cluster: &mut Cluster) {
        let apps = self.app_ids();
        apps.iter().for_each(|app| self.unseat_app(*app));
        self.cluster_has_changed = false;
        self.preemption.forget_surveys();
        self.reservation_caps.recount(cluster, self.settings.reservable_nodes);
        self.scale.total = cluster.total;
        self.delay = DelayRule::new(self.settings.locality_delay, cluster.node_count);
        self.smallest_node = cluster.live_nodes().map(|node| node.total).reduce(Resource::each_min).unwrap_or_default();
        apps.iter().for_each(|app| self.seat_app(cluster, *app));
        let queues: Vec<QueueId> = cluster.queues.iter().collect();
        for &id in queues.iter().rev() {
            self.apply_maximum(cluster, id);
            self.unbar_masters(cluster, id);
            self.seat_queue(id);
        }
        self.rest.disturb();
        self.wake_reservations_under(cluster, self.root);
    }
}
