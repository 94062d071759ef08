//! Keeps every application and queue in its parent's line, with its precedence and appetite up to date.

use super::Fair;
use super::appetite::{ALL_SIZES, ANY_SIZE, Appetite, Wants};
use super::line::Seat;
use super::order::Contender;
use super::state::{Member, Tenant};
use crate::model::{AppId, Locality, QueueId, Resource};
use crate::rm::{Attempt, AttemptState, Cluster, KeySlot};

/// An attempt with more active keys than this is simply taken to want anything.
const MOST_KEYS_EXAMINED: usize = 8;

impl Fair {
    /// Seats an application again after anything about it has changed, and its queues too.
    #[inline]
    pub(super) fn reseat(&mut self, cluster: &mut Cluster, app: AppId) {
        self.seat_app(cluster, app);
        self.reseat_lineage(self.apps[app].queue);
    }

    /// Seats an application in its leaf. The caller must see to the leaf's own seat.
    pub(super) fn seat_app(&mut self, cluster: &mut Cluster, id: AppId) {
        self.rest.disturb();
        self.catch_up_on_offers(id);
        let (app, attempt) = (&self.apps[id], &cluster.apps[id].attempt);
        // Hadoop goes by the demand of the last tick, so asks that are newer may have to wait for the next.
        let is_candidate =
            app.runnable_as.is_some() && !attempt.asks.active().is_empty() && !(app.demand - app.usage).is_zero();
        let is_starved = is_candidate && self.is_starved(app);
        let (appetite, steady_key) =
            if is_candidate { self.appetite_of(cluster, app, attempt, is_starved) } else { Default::default() };
        let seat = is_candidate.then(|| {
            let member = Member { app: id, cools_until: app.preemption.cools_until };
            let Tenant { ref usage, weight, seniority, .. } = *app;
            let contender =
                Contender { usage, min: &Resource::ZERO, demand_mb: app.demand.memory_mb(), weight, seniority };
            Seat { precedence: self.scale.precedence(self.queues[app.queue].policy, &contender), appetite, member }
        });
        let waits_for_master = app.master.is_none()
            && attempt.state == AttemptState::Scheduled
            && attempt
                .asks
                .active()
                .iter()
                .all(|slot| attempt.asks[*slot].any.size == cluster.apps[id].master_ask.size);

        let app = &mut self.apps[id];
        let leaf = &mut self.queues[app.queue].leaf;
        let changes_line = app.waits_for_master != waits_for_master;
        if changes_line {
            app.ticket = leaf.line_mut(app.waits_for_master).update(app.ticket, None);
        }
        app.ticket = leaf.line_mut(waits_for_master).update(app.ticket, seat);
        (app.waits_for_master, app.was_starved, app.delays.steady_key) = (waits_for_master, is_starved, steady_key);
        if changes_line {
            self.restate_claims(cluster, id);
        }
        self.review_claims(cluster, id);
    }

    /// Takes an application out of its leaf's lines.
    pub(super) fn unseat_app(&mut self, id: AppId) {
        self.catch_up_on_offers(id);
        let app = &mut self.apps[id];
        let leaf = &mut self.queues[app.queue].leaf;
        (app.ticket, app.delays.steady_key) = (leaf.line_mut(app.waits_for_master).update(app.ticket, None), None);
    }

    #[inline]
    fn catch_up_on_offers(&mut self, id: AppId) {
        if self.delay.counts_offers() {
            let app = &mut self.apps[id];
            app.delays.catch_up(&self.delay, self.queues.passed_over(app.queue));
        }
    }

    #[inline]
    pub(super) fn is_starved(&self, app: &Tenant) -> bool {
        self.queues[app.queue].starves(app, &self.scale)
    }

    /// Its appetite, and the key (if there is one) for which every offer that reaches it counts.
    fn appetite_of(
        &self,
        cluster: &Cluster,
        app: &Tenant,
        attempt: &Attempt,
        is_starved: bool,
    ) -> (Appetite, Option<KeySlot>) {
        let (policy, active) = (self.queues[app.queue].policy, attempt.asks.active());
        let below_cap = app.reservations.in_cluster < self.reservation_caps.in_cluster;
        let (mut appetite, mut steady_key, mut is_hidden) = (Appetite::default(), None, false);
        for (position, &slot) in active.iter().enumerate() {
            let wants = if is_hidden { &mut appetite.next } else { &mut appetite.now };
            if position == MOST_KEYS_EXAMINED {
                let anywhere = if is_starved || !self.delay.is_off() { ALL_SIZES } else { 0 };
                *wants = *wants | Wants { with_room: ALL_SIZES, anywhere };
                break;
            }
            let (key, patience) = (&attempt.asks[slot], app.delays.of(slot));
            let (size, class) = (cluster.size(key.any.size), self.sizes.of(key.any.size));
            let (has_places, is_mixed) = (key.row_count() > 1, key.has_mixed_sizes());
            let is_always_eligible =
                class.is_exact && !is_mixed && !key.may_be_strict() && size.fits_in(&self.smallest_node);
            // A key that is tried on every node ends the application's turn, with or without a grant.
            let hides_the_rest = is_always_eligible && (!has_places || patience.level(&self.delay) == Locality::Any);
            let is_steady = position == 0
                && self.delay.counts_offers()
                && (hides_the_rest || is_always_eligible && active.len() == 1)
                && app.master.is_some()
                && attempt.blacklist().is_empty();
            let may_reserve = is_starved
                && (below_cap || has_places)
                && (is_mixed || self.scale.compare(policy, &size, &self.settings.smallest_reservation).is_ge());
            let must_count = !is_steady && !patience.is_settled(&self.delay);
            wants.with_room |= class.bit | if is_mixed { ANY_SIZE } else { 0 };
            wants.anywhere |= if may_reserve || must_count { class.bit } else { 0 };
            steady_key = steady_key.or(is_steady.then_some(slot));
            is_hidden |= hides_the_rest;
        }
        (appetite, steady_key)
    }

    /// Adds to the usage of a leaf and its ancestors, and seats them again.
    #[inline]
    pub(super) fn add_usage(&mut self, cluster: &mut Cluster, leaf: QueueId, more: Resource) {
        self.note_leaf_changed(leaf);
        let mut next = Some(leaf);
        while let Some(id) = next {
            let queue = &mut self.queues[id];
            queue.usage += more;
            next = queue.parent;
            if queue.is_bounded {
                let allowed = self.sizes.fitting(&(queue.max - queue.usage));
                if std::mem::replace(&mut queue.allowed, allowed) & !allowed != 0 {
                    self.wake_reservations_under(cluster, id);
                }
            }
            self.seat_queue(id);
        }
    }

    /// Seats a queue again, and its ancestors for as long as their appetite changes.
    #[inline]
    pub(super) fn reseat_lineage(&mut self, id: QueueId) {
        let mut next = Some(id);
        while let Some(id) = next.filter(|id| self.queues[*id].appetite != self.joint_appetite(*id)) {
            self.seat_queue(id);
            next = self.queues[id].parent;
        }
    }

    /// Seats a queue in its parent's line. The caller must see to the parent's own seat.
    #[inline]
    pub(super) fn seat_queue(&mut self, id: QueueId) {
        let appetite = self.joint_appetite(id);
        if self.queues[id].appetite.is_empty() && appetite.is_empty() {
            return;
        }
        self.queues[id].appetite = appetite;
        let queue = &self.queues[id];
        let (Some(parent), ticket) = (queue.parent, queue.ticket) else { return };
        let seat = (!appetite.is_empty()).then(|| {
            let precedence = self.scale.precedence(self.queues[parent].policy, &queue.contender());
            Seat { precedence, appetite, member: id }
        });
        self.queues[id].ticket = self.queues[parent].children.update(ticket, seat);
    }

    #[inline]
    fn joint_appetite(&self, id: QueueId) -> Appetite {
        let queue = &self.queues[id];
        let members = match queue.is_leaf {
            true => {
                queue.leaf.workers.appetite()
                    | queue.leaf.masters.appetite().within(!self.queues.barred_masters[id.index()])
            }
            false => queue.children.appetite(),
        };
        if queue.allowed == ALL_SIZES {
            return members;
        }
        let mut appetite = members.within(queue.allowed);
        // Offers do not count for keys that the maximum bars, so none may pass over this queue unseen.
        if members.exceeds(queue.allowed) && self.delay.counts_offers() {
            appetite.now.anywhere |= ANY_SIZE;
        }
        appetite
    }
}
