//! Remembers the nodes on which a search for victims is in vain.
//!
//! Every search starts at the same node, so the first nodes are soon picked clean, and each later search would go
//! through all their containers again. A node stays barren until it has room, or until an application that has a
//! container there can spare it. Such an application is watched.

use crate::model::{AppId, NodeId, QueueId, Resource};
use crate::rm::Cluster;
use crate::rm::scheduler::fair::Fair;

/// What a node is known not to yield. Each but the first also says that it has no room to speak of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Barren {
    #[default]
    Unknown,
    /// No victim, unless it is an ApplicationMaster.
    ButForMasters,
    Wholly,
}

impl Fair {
    #[inline]
    pub(super) fn barrenness(&self, node: NodeId) -> Barren {
        self.preemption.barren.get(node.index()).copied().unwrap_or_default()
    }

    /// Finds out how barren a node is, and watches the applications that could change that.
    pub(super) fn survey(&mut self, cluster: &Cluster, node: NodeId) {
        let mut spare = cluster.held_on(node).filter(|held| self.can_spare(cluster, held, Resource::ZERO)).peekable();
        let barren = if spare.peek().is_some() { Barren::ButForMasters } else { Barren::Wholly };
        if self.has_room_to_speak_of(cluster, node) || !spare.all(|held| held.is_master) {
            return;
        }
        drop(spare);
        self.preemption.barren.resize(cluster.nodes.len(), Barren::Unknown);
        self.preemption.barren[node.index()] = barren;
        for held in cluster.held_on(node) {
            let size = cluster.size(held.size);
            if self.apps.get(held.id.app).is_some_and(|app| !self.keeps_share_without(app, size)) {
                self.watch(held.id.app, size);
            }
        }
    }

    fn has_room_to_speak_of(&self, cluster: &Cluster, node: NodeId) -> bool {
        let least_mb = cluster.site.minimum_allocation.memory_mb();
        cluster.node(node).free.memory_mb() >= least_mb && self.unpromised_room(cluster, node).memory_mb() >= least_mb
    }

    fn watch(&mut self, id: AppId, size: Resource) {
        let app = &mut self.apps[id];
        if app.preemption.watched_for.is_none() {
            self.queues[app.queue].leaf.preemption.watched.push(id);
        }
        app.preemption.watched_for = Some(app.preemption.watched_for.map_or(size, |least| least.each_min(size)));
    }

    /// For an application that has just been granted a container, and already counts it.
    #[inline]
    pub(super) fn watch_grant(&mut self, cluster: &Cluster, node: NodeId, id: AppId, size: Resource) {
        if self.barrenness(node) != Barren::Unknown {
            self.watch(id, size);
        }
        self.review_watch(cluster, id);
    }

    #[inline]
    fn review_watch(&mut self, cluster: &Cluster, id: AppId) {
        let app = &self.apps[id];
        if app.preemption.watched_for.is_some_and(|size| self.keeps_share_without(app, size)) {
            self.stop_watching(cluster, id);
        }
    }

    /// For a leaf whose applications have new shares.
    pub fn review_watches(&mut self, cluster: &Cluster, leaf: QueueId) {
        for position in (0..self.queues[leaf].leaf.preemption.watched.len()).rev() {
            self.review_watch(cluster, self.queues[leaf].leaf.preemption.watched[position]);
        }
    }

    /// Forgets what is known of the application's nodes.
    pub fn stop_watching(&mut self, cluster: &Cluster, id: AppId) {
        let app = &mut self.apps[id];
        if app.preemption.watched_for.take().is_some() {
            self.queues[app.queue].leaf.preemption.watched.retain(|watched| *watched != id);
            for container in cluster.containers_of(id) {
                self.preemption.barren.get_mut(container.node.index()).map(std::mem::take);
            }
        }
    }

    /// For a node whose room, reservation or claims may have changed.
    #[inline]
    pub fn review_barrenness(&mut self, cluster: &Cluster, node: NodeId) {
        if self.barrenness(node) != Barren::Unknown && self.has_room_to_speak_of(cluster, node) {
            self.preemption.barren[node.index()] = Barren::Unknown;
        }
    }
}
