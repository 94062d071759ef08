//! The update tick: demand from the bottom up, then fair shares from the top down. It visits only what has changed.

use std::f64::consts::LN_2;
use std::iter;

use super::Fair;
use super::order::Scale;
use super::split::Claim;
use super::state::Queue;
use crate::conf::fair::SharingPolicy;
use crate::model::{AppId, QueueId, Resource};
use crate::rm::Cluster;

/// What the next tick must look at.
#[derive(Debug, Default)]
pub(super) struct Stale {
    demands: Vec<AppId>,
    /// The demands of applications that have left a leaf, and still count there.
    departures: Vec<(QueueId, Resource)>,
    splits: Vec<QueueId>,
    /// The cluster or the settings have changed, so every maximum and share may have.
    pub everything: bool,
}

impl Stale {
    pub fn is_empty(&self) -> bool {
        self.demands.is_empty() && self.departures.is_empty() && self.splits.is_empty() && !self.everything
    }
}

impl Queue {
    /// What the queue may claim of one type of its parent's share.
    pub fn claim(&self, resource: usize) -> Claim {
        Claim { weight: self.settings.weight, min: self.settings.min[resource], max: self.max[resource] }
    }
}

impl Scale {
    /// The positions of the types that a policy splits. The others keep the share that they had.
    pub fn types_split_by(&self, policy: SharingPolicy) -> std::ops::Range<usize> {
        0..if policy == SharingPolicy::Drf { self.types } else { 1 }
    }
}

impl Fair {
    /// Has the next tick look at an application's demand, if that is no longer what it was.
    #[inline]
    pub(super) fn note_demand(&mut self, cluster: &Cluster, id: AppId) {
        let app = &mut self.apps[id];
        if !app.demand_is_stale && !(app.usage + cluster.apps[id].attempt.pending - app.demand).is_zero() {
            self.mark_demand_stale(id);
        }
    }

    pub(super) fn mark_demand_stale(&mut self, id: AppId) {
        if !std::mem::replace(&mut self.apps[id].demand_is_stale, true) {
            self.stale.demands.push(id);
        }
    }

    /// Has the next tick take an application's demand out of the leaf that it is leaving.
    pub(super) fn withdraw_demand(&mut self, id: AppId) {
        let app = &mut self.apps[id];
        if std::mem::take(&mut app.demand_is_counted) {
            self.stale.departures.push((app.queue, app.demand));
        }
    }

    /// Has the next tick split again where it matters that a leaf has one runnable application more or less.
    pub(super) fn note_runnable_changed(&mut self, leaf: QueueId) {
        let mut id = leaf;
        self.mark_split_stale(id);
        while let Some(parent) = self.queues[id].parent.filter(|_| self.caps.running_in(id) <= 1) {
            self.mark_split_stale(parent);
            id = parent;
        }
    }

    fn mark_split_stale(&mut self, id: QueueId) {
        if !std::mem::replace(&mut self.queues[id].split_is_stale, true) {
            self.stale.splits.push(id);
        }
    }

    pub(super) fn update(&mut self, cluster: &mut Cluster) {
        if std::mem::take(&mut self.stale.everything) {
            self.forget_sums(cluster);
        }
        while let Some((leaf, demand)) = self.stale.departures.pop() {
            self.add_demand(leaf, Resource::ZERO - demand);
        }
        while let Some(app) = self.stale.demands.pop() {
            if self.apps.get(app).is_some_and(|app| app.demand_is_stale) {
                self.update_demand(cluster, app);
            }
        }
        // A parent has a smaller id than its children, and splits first.
        let mut splits = std::mem::take(&mut self.stale.splits);
        splits.sort_unstable();
        for id in splits.drain(..) {
            if self.queues[id].split_is_stale {
                self.split(cluster, id);
            }
        }
        self.stale.splits = splits;
    }

    fn forget_sums(&mut self, cluster: &Cluster) {
        self.stale.departures.clear();
        self.queues[self.root].share = cluster.total;
        for id in cluster.queues.iter() {
            (self.queues[id].members_demand, self.queues[id].demand) = (Resource::ZERO, Resource::ZERO);
            self.seat_queue(id);
            self.mark_split_stale(id);
        }
        for id in self.app_ids() {
            self.apps[id].demand_is_counted = false;
            self.mark_demand_stale(id);
        }
    }

    fn update_demand(&mut self, cluster: &mut Cluster, id: AppId) {
        let (app, attempt) = (&mut self.apps[id], &cluster.apps[id].attempt);
        let (leaf, demand) = (app.queue, app.usage + attempt.pending);
        let old = std::mem::replace(&mut app.demand, demand);
        let was_counted = std::mem::replace(&mut app.demand_is_counted, true);
        app.demand_is_stale = false;
        let shared_evenly = app.shares_evenly;
        let is_sized = self.settings.size_based_weight;
        app.shares_evenly = app.runnable_as.is_some() && !is_sized && self.queues[leaf].policy != SharingPolicy::Fifo;
        let keeps_its_seat = !is_sized
            && shared_evenly == app.shares_evenly
            && (old.memory_mb() == 0) == (demand.memory_mb() == 0)
            && app.ticket.is_some() != (demand - app.usage).is_zero();
        if is_sized {
            self.apps[id].weight = self.weight_for(demand.memory_mb());
            self.mark_split_stale(leaf);
        }
        if !keeps_its_seat {
            self.reseat(cluster, id);
        }
        self.add_demand(leaf, if was_counted { demand - old } else { demand });
    }

    /// The weight of an application with this demand.
    pub(super) fn weight_for(&self, demand_mb: i64) -> f32 {
        if self.settings.size_based_weight { ((demand_mb as f64).ln_1p() / LN_2) as f32 } else { 1.0 }
    }

    fn add_demand(&mut self, leaf: QueueId, mut more: Resource) {
        self.note_leaf_changed(leaf);
        let mut next = Some(leaf);
        while let Some(id) = next.filter(|_| !more.is_zero()) {
            let queue = &mut self.queues[id];
            queue.members_demand += more;
            let demand = if queue.is_bounded { queue.members_demand.each_min(queue.max) } else { queue.members_demand };
            let old = std::mem::replace(&mut queue.demand, demand);
            (more, next) = (demand - old, queue.parent);
            // Demand matters to the order only when it is 0 or below the minimum.
            if queue.ticket.is_some() && old.memory_mb().min(demand.memory_mb()) <= queue.settings.min.memory_mb() {
                self.seat_queue(id);
            }
        }
    }

    /// Splits a queue's share among its members, and so on down wherever a share has changed.
    fn split(&mut self, cluster: &mut Cluster, id: QueueId) {
        self.queues[id].split_is_stale = false;
        if self.queues[id].is_leaf {
            return self.split_leaf(cluster, id);
        }
        let (whole, children) = (self.queues[id].share, cluster.queues.children(id));
        for resource in self.scale.types_split_by(self.queues[id].policy) {
            let is_active = |child: &QueueId| self.caps.running_in(*child) > 0;
            let claims =
                children.iter().filter(|child| is_active(child)).map(|child| (self.queues[*child].claim(resource), 1));
            let rate = self.splitter.rate(whole[resource], claims);
            for child in children {
                let queue = &mut self.queues[*child];
                let part = if is_active(child) { queue.claim(resource).part(rate) } else { 0 };
                queue.split_is_stale |= std::mem::replace(&mut queue.share[resource], part) != part;
            }
        }
        for position in 0..children.len() {
            let child = cluster.queues.children(id)[position];
            if self.queues[child].split_is_stale {
                self.split(cluster, child);
            }
        }
    }

    fn split_leaf(&mut self, cluster: &mut Cluster, id: QueueId) {
        let queue = &self.queues[id];
        let Some(&oldest) = queue.leaf.runnable.values().next() else { return self.unbar_masters(cluster, id) };
        let mut changed = std::mem::take(&mut self.scratch);
        if queue.policy == SharingPolicy::Fifo {
            self.apps[oldest].own_share = queue.share;
            changed.push(oldest);
        } else if self.settings.size_based_weight {
            self.split_by_size(id);
            changed.extend(self.queues[id].leaf.runnable.values());
        } else {
            self.split_evenly(id, &mut changed);
        }
        for app in changed.drain(..) {
            let tenant = &self.apps[app];
            if tenant.ticket.is_some() && tenant.was_starved != self.is_starved(tenant) {
                self.seat_app(cluster, app);
            }
            self.review_claims(cluster, app);
        }
        self.scratch = changed;
        self.rest.disturb();
        self.note_leaf_changed(id);
        self.review_watches(cluster, id);
        self.unbar_masters(cluster, id);
        self.reseat_lineage(id);
    }

    fn split_by_size(&mut self, id: QueueId) {
        let queue = &self.queues[id];
        for resource in self.scale.types_split_by(queue.policy) {
            let claims = queue.leaf.runnable.values().map(|app| (Claim::of_app(self.apps[*app].weight), 1));
            let rate = self.splitter.rate(queue.share[resource], claims);
            for app in queue.leaf.runnable.values() {
                let app = &mut self.apps[*app];
                app.own_share[resource] = Claim::of_app(app.weight).part(rate);
            }
        }
    }

    /// Also lists the applications for which the new share could make a difference.
    fn split_evenly(&mut self, id: QueueId, changed: &mut Vec<AppId>) {
        let Queue { policy, share, ref mut leaf, .. } = self.queues[id];
        let (claim, old) = (Claim::of_app(1.0), leaf.even_share);
        for resource in self.scale.types_split_by(policy) {
            let rate = self.splitter.rate(share[resource], iter::once((claim, leaf.runnable.len() as i64)));
            leaf.even_share[resource] = claim.part(rate);
        }
        if leaf.even_share != old {
            changed.extend(leaf.workers.iter().map(|seat| seat.member.app).chain(leaf.preemption.claimants()));
        }
        // Those that wait for their ApplicationMaster hold nothing, so any share at all starves them alike.
        let is_some = |share| self.scale.is_below(policy, &Resource::ZERO, share);
        if is_some(&leaf.even_share) != is_some(&old) {
            changed.extend(leaf.masters.iter().map(|seat| seat.member.app));
        }
    }
}
