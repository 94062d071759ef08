//! Remembers how little a search for victims could free on each node.
//!
//! Every search starts at the same node, so the first nodes are soon picked clean, and each later search would go
//! through all their containers again. A survey holds until an application can spare a container there that it could
//! not spare before. Such an application is watched. Once it can spare more, its containers are added to their nodes'
//! surveys as hopes. The first victim taken from it mostly ends those, and that is quicker to see than to survey again.

use smallvec::SmallVec;

use crate::model::{AppId, NodeId, QueueId, Resource, SizeId, prefetch_head};
use crate::rm::scheduler::fair::Fair;
use crate::rm::scheduler::fair::state::SURVEYED_BYTES;
use crate::rm::{Cluster, Container};

/// The most that could be had on a node. Custom types are left out, to keep a walk over all nodes short.
#[derive(Clone, Debug)]
pub(super) struct Survey {
    room: MemoryAndVcores,
    from_workers: MemoryAndVcores,
    from_masters: MemoryAndVcores,
    /// Containers that are not in these sums, and whose applications are not watched for them.
    hopes: SmallVec<(AppId, SizeId), 2>,
}

/// A survey with more is dropped.
const MOST_HOPES: usize = 8;

impl Survey {
    /// Whether the node yields less than `size`, even if it gains `more`.
    #[inline]
    fn falls_short(&self, size: &Resource, takes_masters: bool, more: &Resource) -> bool {
        let Self { room, from_workers, from_masters, .. } = self;
        (0..2).any(|i| room[i] + from_workers[i] + i64::from(takes_masters) * from_masters[i] + more[i] < size[i])
    }
}

type MemoryAndVcores = [i64; 2];

fn memory_and_vcores(amount: Resource) -> MemoryAndVcores {
    [amount.memory_mb(), amount.vcores()]
}

impl Fair {
    /// Whether the node is known to yield less than this.
    #[inline]
    pub(super) fn yields_less(&self, node: NodeId, size: &Resource, takes_masters: bool) -> bool {
        self.survey_of(node)
            .is_some_and(|survey| survey.hopes.is_empty() && survey.falls_short(size, takes_masters, &Resource::ZERO))
    }

    /// The same, after a look at the node's hopes. Those that have come to nothing are watched again.
    fn still_yields_less(&mut self, cluster: &Cluster, node: NodeId, size: &Resource, takes_masters: bool) -> bool {
        let Some(mut survey) = self.preemption.surveys.get_mut(node.index()).and_then(Option::take) else {
            return false;
        };
        let mut more = Resource::ZERO;
        survey.hopes.retain(|&(id, size)| {
            let (Some(app), size) = (self.apps.get(id), cluster.size(size)) else { return false };
            let is_spare = self.keeps_share_without(app, size);
            if is_spare {
                more += size
            } else {
                self.watch(id, size)
            }
            is_spare
        });
        let falls_short = survey.falls_short(size, takes_masters, &more);
        self.preemption.surveys[node.index()] = Some(survey);
        falls_short
    }

    #[inline]
    fn add_hope(&mut self, cluster: &Cluster, &Container { id, node, size, is_master, .. }: &Container) {
        match self.preemption.surveys.get_mut(node.index()) {
            // Few searches take ApplicationMasters, so a loose bound on them costs little.
            Some(Some(Survey { from_masters, .. })) if is_master => {
                (0..2).for_each(|i| from_masters[i] += cluster.size(size)[i]);
            }
            Some(Some(survey)) if survey.hopes.len() < MOST_HOPES => survey.hopes.push((id.app, size)),
            Some(survey) => *survey = None,
            None => {}
        }
    }

    #[inline]
    fn survey_of(&self, node: NodeId) -> Option<&Survey> {
        self.preemption.surveys.get(node.index())?.as_ref()
    }

    /// A quick test that needs no order: whether there would be room if each container were judged alone. If not, it
    /// notes what the node could yield, and watches the applications that could add to that.
    pub(super) fn might_make_room(
        &mut self,
        cluster: &Cluster,
        node: NodeId,
        size: &Resource,
        takes_masters: bool,
    ) -> bool {
        if self.still_yields_less(cluster, node, size, takes_masters) {
            return false;
        }
        for app in cluster.containers_on(node).filter_map(|container| self.apps.get(container.id.app)) {
            prefetch_head(app, SURVEYED_BYTES);
        }
        let room = self.unpromised_room(cluster, node);
        let (mut lacking, mut spare) = (*size - room, [Resource::ZERO; 2]);
        let mut needy = SmallVec::<(AppId, SizeId), 64>::new();
        for held in cluster.held_on(node) {
            if lacking.fits_in(&Resource::ZERO) {
                break;
            }
            let (Some(app), amount) = (self.apps.get(held.id.app), cluster.size(held.size)) else { continue };
            if !self.keeps_share_without(app, amount) {
                needy.push((held.id.app, held.size));
            } else if self.may_lose(app, &held) {
                spare[usize::from(held.is_master)] += amount;
                lacking -= if takes_masters || !held.is_master { amount } else { Resource::ZERO };
            }
        }
        if lacking.fits_in(&Resource::ZERO) {
            return true;
        }
        needy.into_iter().for_each(|(app, size)| self.watch(app, cluster.size(size)));
        let [room, from_workers, from_masters] = [room, spare[0], spare[1]].map(memory_and_vcores);
        self.preemption.surveys.resize(cluster.nodes.len(), None);
        self.preemption.surveys[node.index()] =
            Some(Survey { room, from_workers, from_masters, hopes: SmallVec::new() });
        false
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
    pub(super) fn watch_grant(&mut self, cluster: &Cluster, container: &Container) {
        let (id, size) = (container.id.app, cluster.size(container.size));
        if self.survey_of(container.node).is_some() {
            match self.keeps_share_without(&self.apps[id], size) {
                true => self.add_hope(cluster, container),
                false => self.watch(id, size),
            }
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

    /// Makes hopes of the application's containers.
    pub fn stop_watching(&mut self, cluster: &Cluster, id: AppId) {
        let app = &mut self.apps[id];
        if app.preemption.watched_for.take().is_some() {
            self.queues[app.queue].leaf.preemption.watched.retain(|watched| *watched != id);
            for container in cluster.containers_of(id) {
                if !self.is_marked(&self.apps[id], container.id) {
                    self.add_hope(cluster, container);
                }
            }
        }
    }

    /// For a node whose room, reservation or claims may have changed.
    #[inline]
    pub fn resurvey_room(&mut self, cluster: &Cluster, node: NodeId) {
        if self.survey_of(node).is_some() {
            let room = memory_and_vcores(self.unpromised_room(cluster, node));
            self.preemption.surveys[node.index()].iter_mut().for_each(|survey| survey.room = room);
        }
    }
}
