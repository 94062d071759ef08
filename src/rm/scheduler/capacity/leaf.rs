//! A leaf's applications, and the order in which they are served.

use std::collections::VecDeque;

use super::activation::{MasterShare, Waiter};
use super::app::{AppState, HeadroomSource, Stage};
use super::by_partition::ByPartition;
use super::users::{Among, Terms, Users};
use super::{Capacity, sorted};
use crate::conf::capacity::AppOrder;
use crate::model::{AppId, PartitionId, QueueId, Resource, prefetch};
use crate::rm::Cluster;

/// An application's place in an order. The smallest is served first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub rank: u64,
    pub age: u64,
    pub app: AppId,
}

#[derive(Debug, Default)]
pub(super) struct Leaf {
    /// The applications that are being served, in order.
    pub served: Vec<Entry>,
    /// Those of them that a walk has to look at: all that ask for something, and some that have stopped asking.
    pub to_visit: Vec<Entry>,
    /// Those whose place in the fair order is out of date.
    dirty: Vec<AppId>,
    /// `Some` under the fair order, with whether it weighs by size.
    fair: Option<bool>,
    /// The partitions that serve only the applications submitted to them.
    pub enforced: Vec<PartitionId>,
    /// What the queue could grow to when a walk last reached its applications. Headroom and the limit on
    /// ApplicationMasters follow it. Read it only after `Capacity::settle`.
    pub published_limit: Resource,
    /// The number of that walk.
    pub published_by: u64,
    pub users: Users,
    /// The applications that wait for activation, in order.
    pub waiting: VecDeque<Waiter>,
    pub masters: ByPartition<MasterShare>,
    /// The attempts in the leaf, at any stage.
    pub attempts: i32,
    pub max_apps: i32,
}

impl Leaf {
    /// The applications that no cap holds back: those being served, then those that wait for activation.
    pub fn apps(&self) -> impl Iterator<Item = AppId> {
        let waiting = self.waiting.iter().filter(|waiter| !waiter.is_left_behind).map(|waiter| &waiter.entry);
        self.served.iter().chain(waiting).map(|entry| entry.app)
    }

    /// The first of them to be submitted.
    pub fn oldest_app(&self) -> Option<AppId> {
        self.apps().min()
    }

    /// Whether a node in the partition is offered to an application that was submitted with this label.
    #[inline]
    pub fn offers(&self, partition: PartitionId, label: Option<PartitionId>) -> bool {
        let list_of = |label: Option<PartitionId>| label.filter(|label| self.enforced.contains(label));
        self.enforced.is_empty() || list_of(Some(partition)) == list_of(label)
    }
}

impl Capacity {
    #[inline]
    pub(super) fn leaf(&self, queue: QueueId) -> &Leaf {
        &self.leaves[queue.index()]
    }

    #[inline]
    pub(super) fn leaf_mut(&mut self, queue: QueueId) -> &mut Leaf {
        &mut self.leaves[queue.index()]
    }

    /// Starts fetching what a change in its usage touches.
    #[inline]
    pub(super) fn prefetch_leaf(&self, queue: QueueId) {
        self.leaf(queue).users.prefetch_totals();
        prefetch(&self.usage(queue, PartitionId::DEFAULT).used);
    }

    /// Takes in a leaf's settings.
    pub(super) fn configure_leaf(&mut self, cluster: &mut Cluster, id: QueueId, is_new: bool) {
        if is_new && self.queue(id).apps == 0 {
            *self.leaf_mut(id) = Leaf::default();
        }
        let conf = self.queue(id).conf.clone();
        self.change_users(cluster, id, |users, _| users.set_weights(cluster, &conf.user_weights));
        let (queue, leaf) = (&self.queues[id.index()], &mut self.leaves[id.index()]);
        (leaf.fair, leaf.enforced) = match &queue.leaf_conf().order {
            AppOrder::Fair { size_based_weight } => (Some(*size_based_weight), Vec::new()),
            AppOrder::Fifo { enforced } => (None, enforced.iter().map(|label| cluster.intern_label(label)).collect()),
        };
        // Hadoop builds a new order from the usage that it last saw, and forgets which of that is out of date.
        for app in std::mem::take(&mut leaf.dirty) {
            self.apps[app].attempt.is_dirty = false;
        }
        for entry in self.leaf(id).served.clone() {
            self.refile(cluster, entry.app);
        }
    }

    /// The place that an application should have in its leaf's order.
    #[inline]
    pub(super) fn entry_of(&self, cluster: &Cluster, app: AppId) -> Entry {
        let state = &self.apps[app];
        match self.leaf(state.leaf).fair {
            Some(size_based_weight) => state.fair_entry(app, size_based_weight),
            None => AppState::fifo_entry(app, cluster.apps[app].priority),
        }
    }

    /// Puts an application in its leaf's order, or moves it to the place that it should have now.
    pub(super) fn refile(&mut self, cluster: &Cluster, app: AppId) {
        let entry = self.entry_of(cluster, app);
        let state = &mut self.apps[app];
        let leaf = &mut self.leaves[state.leaf.index()];
        let old = state.attempt.entry.replace(entry);
        sorted::update(&mut leaf.served, old, Some(entry));
        if old.is_none() || state.attempt.is_to_be_visited {
            state.attempt.is_to_be_visited = true;
            sorted::update(&mut leaf.to_visit, old, Some(entry));
        }
    }

    /// Takes an application out of its leaf's order.
    pub(super) fn unfile(&mut self, app: AppId) {
        let state = &mut self.apps[app];
        let leaf = &mut self.leaves[state.leaf.index()];
        if std::mem::take(&mut state.attempt.is_dirty) {
            leaf.dirty.retain(|other| *other != app);
        }
        let entry = state.attempt.entry.take();
        sorted::update(&mut leaf.served, entry, None);
        if std::mem::take(&mut state.attempt.is_to_be_visited) {
            sorted::update(&mut leaf.to_visit, entry, None);
        }
    }

    /// Makes sure that walks look at an application that is being served.
    #[inline]
    pub(super) fn visit_again(&mut self, app: AppId) {
        let state = &mut self.apps[app];
        if let Some(entry) = state.attempt.entry.filter(|_| !state.attempt.is_to_be_visited) {
            state.attempt.is_to_be_visited = true;
            sorted::update(&mut self.leaves[state.leaf.index()].to_visit, None, Some(entry));
        }
    }

    /// Makes sure that walks look at the applications whose headroom still follows a user who has been forgotten.
    #[cold]
    pub(super) fn visit_again_if_user_returned(&mut self, leaf: QueueId) {
        for position in 0..self.leaf(leaf).served.len() {
            let app = self.leaf(leaf).served[position].app;
            let (state, users) = (&self.apps[app], &self.leaf(leaf).users);
            if state.attempt.headroom_source.is_some_and(|source| source.generation != users[state.user].generation) {
                self.visit_again(app);
            }
        }
    }

    /// Notes that what an application holds has changed.
    #[inline]
    pub(super) fn usage_changed(&mut self, app: AppId) {
        let state = &mut self.apps[app];
        let leaf = &mut self.leaves[state.leaf.index()];
        if leaf.fair.is_some() && !std::mem::replace(&mut state.attempt.is_dirty, true) {
            leaf.dirty.push(app);
        }
    }

    /// Notes that an application has replaced a `*` row.
    #[inline]
    pub(super) fn demand_restated(&mut self, app: AppId) {
        if self.leaf(self.apps[app].leaf).fair == Some(true) {
            self.touch(self.apps[app].leaf);
            self.usage_changed(app);
        }
    }

    /// Brings the fair order up to date. A leaf whose order is out of date has no memo, so it need not be touched.
    ///
    /// As in Hadoop, this also starts serving a moved application that has lost a container while it waited.
    #[inline]
    pub(super) fn refresh_order(&mut self, cluster: &Cluster, leaf: QueueId) {
        while let Some(app) = self.leaf_mut(leaf).dirty.pop() {
            let (attempt, state) = (&cluster.apps[app].attempt, &mut self.apps[app].attempt);
            state.is_dirty = false;
            state.seen_mb = (attempt.used.memory_mb(), (attempt.used + attempt.pending).memory_mb());
            if state.stage != Stage::Outside {
                self.refile(cluster, app);
            }
        }
    }

    /// From now on, the application's headroom follows its present leaf and user.
    #[inline]
    pub(super) fn bind_headroom(&mut self, app: AppId) {
        let state = &mut self.apps[app];
        let user = &self.leaves[state.leaf.index()].users[state.user];
        if user.exists {
            let source = HeadroomSource { leaf: state.leaf, user: state.user, generation: user.generation };
            state.attempt.headroom_source = Some(source);
        }
    }

    #[inline]
    pub(super) fn terms<'a>(&'a self, cluster: &'a Cluster, leaf: QueueId, partition: PartitionId) -> Terms<'a> {
        let (conf, share) = (self.queue(leaf).leaf_conf(), &self.shares[(leaf, partition)]);
        Terms { calc: &self.calc, conf, share, partition, total: &cluster.partitions[partition.index()].total }
    }

    /// The limit of a user of weight 1, from Hadoop's cache. Filling that cache can change later activations.
    #[inline(always)]
    pub(super) fn cached_user_limit(
        &mut self,
        cluster: &Cluster,
        leaf: QueueId,
        partition: PartitionId,
        among: Among,
    ) -> Resource {
        match self.leaf(leaf).users.cached_limit(partition, among) {
            Some(limit) => *limit,
            None => self.cache_user_limit(cluster, leaf, partition, among),
        }
    }

    #[inline(never)]
    fn cache_user_limit(&mut self, cluster: &Cluster, leaf: QueueId, partition: PartitionId, among: Among) -> Resource {
        let limit = self.leaf(leaf).users.limit(self.terms(cluster, leaf, partition), among);
        self.leaf_mut(leaf).users.cache_limit(partition, among, limit);
        limit
    }
}
