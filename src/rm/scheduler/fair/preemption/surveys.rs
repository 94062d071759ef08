//! Remembers which containers on each node could become victims.
//!
//! Every search starts at the same node, so the first nodes are soon picked clean, and each later search would go
//! through all their containers again. So a container that its application cannot spare is struck off its node's
//! survey, and the application is watched. Once that can spare more, its containers are entered again.

use smallvec::SmallVec;

use crate::model::{AppId, NodeId, QueueId, Resource, Slot, prefetch_head};
use crate::rm::scheduler::fair::Fair;
use crate::rm::scheduler::fair::state::SURVEYED_BYTES;
use crate::rm::{Cluster, Held};

/// The most that could be had on a node. Custom types are left out, to keep a walk over all nodes short.
#[derive(Clone, Copy, Debug)]
pub(super) struct Survey {
    room: MemoryAndVcores,
    /// From workers, and from ApplicationMasters.
    spare: [MemoryAndVcores; 2],
    /// A bit for each container that is entered. Others that share a bit with one are only looked at in vain.
    entered: [u64; 2],
}

type MemoryAndVcores = [i64; 2];

/// Containers of one node, oldest first.
pub(super) type Candidates = SmallVec<Held, 8>;

fn memory_and_vcores(amount: &Resource) -> MemoryAndVcores {
    [amount.memory_mb(), amount.vcores()]
}

impl Survey {
    #[inline]
    fn enter(&mut self, slot: Slot, size: &Resource, is_master: bool) {
        self.entered[slot.index() / 64 % 2] |= 1 << (slot.index() % 64);
        (0..2).for_each(|i| self.spare[usize::from(is_master)][i] += size[i]);
    }

    #[inline]
    fn may_list(&self, slot: Slot) -> bool {
        self.entered[slot.index() / 64 % 2] >> (slot.index() % 64) & 1 == 1
    }
}

impl Fair {
    /// Whether the node is known to yield less than this.
    #[inline]
    pub(super) fn yields_less(&self, node: NodeId, size: &Resource, takes_masters: bool) -> bool {
        self.survey_of(node).is_some_and(|Survey { room, spare: [of_workers, of_masters], .. }| {
            (0..2).any(|i| room[i] + of_workers[i] + i64::from(takes_masters) * of_masters[i] < size[i])
        })
    }

    #[inline]
    fn survey_of(&self, node: NodeId) -> Option<&Survey> {
        self.preemption.surveys.get(node.index())?.as_ref()
    }

    /// The containers on a node that could each be spared alone, unless even all of them would not make room.
    pub(super) fn survey(
        &mut self,
        cluster: &Cluster,
        node: NodeId,
        size: &Resource,
        takes_masters: bool,
    ) -> Option<Candidates> {
        let old = self.survey_of(node);
        let slots = cluster.slots_on(node).iter().filter(|slot| old.is_none_or(|old| old.may_list(**slot)));
        let listed: SmallVec<(Slot, Held), 8> = slots.map(|slot| (*slot, cluster.held(*slot))).collect();
        for app in listed.iter().filter_map(|(_, held)| self.apps.get(held.id.app)) {
            prefetch_head(app, SURVEYED_BYTES);
        }
        let mut room = self.unpromised_room(cluster, node);
        let mut survey = Survey { room: memory_and_vcores(&room), spare: [[0; 2]; 2], entered: [0; 2] };
        let mut candidates = Candidates::new();
        for (slot, held) in listed {
            let Some(app) = self.apps.get(held.id.app).filter(|app| self.may_lose(app, &held)) else { continue };
            let amount = cluster.size(held.size);
            if self.keeps_share_without(app, amount) {
                survey.enter(slot, &amount, held.is_master);
                candidates.push(held);
                room += if takes_masters || !held.is_master { amount } else { Resource::ZERO };
            } else {
                self.watch(held.id.app, amount);
            }
        }
        self.preemption.surveys.resize(cluster.nodes.len(), None);
        self.preemption.surveys[node.index()] = Some(survey);
        size.fits_in(&room).then_some(candidates)
    }

    #[inline]
    fn enter_in_survey(&mut self, cluster: &Cluster, slot: Slot) {
        let container = cluster.container_in(slot);
        if let Some(Some(survey)) = self.preemption.surveys.get_mut(container.node.index()) {
            survey.enter(slot, &cluster.size(container.size), container.is_master);
        }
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
        if let (Some(_), Some(&newest)) = (self.survey_of(node), cluster.slots_on(node).last()) {
            match self.keeps_share_without(&self.apps[id], size) {
                true => self.enter_in_survey(cluster, newest),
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

    /// Enters the application's containers in their nodes' surveys again.
    pub fn stop_watching(&mut self, cluster: &Cluster, id: AppId) {
        let app = &mut self.apps[id];
        if app.preemption.watched_for.take().is_some() {
            self.queues[app.queue].leaf.preemption.watched.retain(|watched| *watched != id);
            cluster.slots_of(id).for_each(|slot| self.enter_in_survey(cluster, slot));
        }
    }

    /// For a node whose room, reservation or claims may have changed.
    #[inline]
    pub fn resurvey_room(&mut self, cluster: &Cluster, node: NodeId) {
        if let Some(&survey) = self.survey_of(node) {
            let room = memory_and_vcores(&self.unpromised_room(cluster, node));
            self.preemption.surveys[node.index()] = Some(Survey { room, ..survey });
        }
    }
}
