//! Finds who takes a node: the first application, in the order of queues and then applications, that can use it.

use super::Fair;
use super::appetite::{ALL_SIZES, Appetite, SizeClasses, SizeMask};
use super::delay::DelayRule;
use super::order::Scale;
use super::reservable::ReservationCaps;
use super::state::{Leaf, Queues, Tenant};
use crate::conf::fair::{FairSettings, SharingPolicy};
use crate::model::{AppId, AppTable, Locality, NodeId, QueueId, Resource, SizeId};
use crate::rm::{Cluster, KeySlot, KeyTable, Node, Row, java_order};

/// What an application does with a node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    pub app: AppId,
    pub slot: KeySlot,
    pub locality: Locality,
    pub size: SizeId,
    /// If not, it reserves the node.
    pub fits: bool,
}

/// What a search learnt on its way. Lines cannot change while they are walked, so this is acted on afterwards.
#[derive(Debug, Default)]
pub(super) struct Findings {
    /// Applications whose ApplicationMaster would break their leaf's limit.
    pub over_master_limit: Vec<AppId>,
    /// Applications with a key that has become less particular.
    pub loosened: Vec<AppId>,
    /// Whether any key is still counting offers or time.
    pub is_any_waiting: bool,
}

/// One offer of one node. It changes nothing but the patience of the keys that it reaches.
pub(super) struct Search<'a> {
    cluster: &'a Cluster,
    node: &'a Node,
    /// The cluster's free resources when the heartbeat began.
    available: &'a Resource,
    /// The sizes for which the node has room now, and those for which it is large enough.
    with_room: SizeMask,
    large_enough: SizeMask,
    /// Whether the node and the maximums above the leaf being visited are known to allow every size class.
    is_within_limits: bool,
    settings: &'a FairSettings,
    sizes: &'a SizeClasses,
    scale: &'a Scale,
    delay: &'a DelayRule,
    caps: &'a ReservationCaps,
    queues: &'a Queues,
    apps: &'a mut AppTable<Tenant>,
    findings: &'a mut Findings,
}

/// How an offer treats a member of a line.
#[derive(PartialEq, Eq)]
enum Approach {
    Visit,
    /// It has no use for the node, but the offer counts towards its locality delay.
    PassOver,
    Ignore,
}

impl Fair {
    #[inline]
    pub(super) fn search<'a>(&'a mut self, cluster: &'a Cluster, node: NodeId, available: &'a Resource) -> Search<'a> {
        Search {
            cluster,
            node: cluster.node(node),
            available,
            with_room: ALL_SIZES,
            large_enough: ALL_SIZES,
            is_within_limits: false,
            settings: &self.settings,
            sizes: &self.sizes,
            scale: &self.scale,
            delay: &self.delay,
            caps: &self.reservation_caps,
            queues: &self.queues,
            apps: &mut self.apps,
            findings: &mut self.findings,
        }
    }
}

impl Search<'_> {
    /// Offers the node to the whole tree.
    #[inline]
    pub fn visit_tree(&mut self, root: QueueId) -> Option<Choice> {
        (self.with_room, self.large_enough) =
            (self.sizes.fitting(&self.node.free), self.sizes.fitting(&self.node.total));
        self.approach_queue(root, &self.queues[root].appetite, ALL_SIZES)
    }

    #[inline(always)]
    fn approach(&self, appetite: &Appetite, allowed: SizeMask) -> Approach {
        let wants = if allowed == ALL_SIZES { appetite.now } else { appetite.within(allowed).now };
        if wants.with_room & self.with_room != 0 || wants.anywhere & self.large_enough != 0 {
            Approach::Visit
        } else if !self.delay.counts_offers() || wants.with_room == 0 {
            Approach::Ignore
        } else if appetite.exceeds(allowed) {
            Approach::Visit
        } else {
            Approach::PassOver
        }
    }

    #[inline(always)]
    fn approach_queue(&mut self, id: QueueId, appetite: &Appetite, allowed: SizeMask) -> Option<Choice> {
        match self.approach(appetite, allowed) {
            Approach::Visit => return self.visit_queue(id, allowed),
            Approach::PassOver => self.queues[id].passed_over.update(|offers| offers + 1),
            Approach::Ignore => {}
        }
        None
    }

    fn visit_queue(&mut self, id: QueueId, allowed_above: SizeMask) -> Option<Choice> {
        let queue = &self.queues[id];
        let allowed = allowed_above & queue.allowed;
        if queue.is_leaf {
            return self.visit_leaf(&queue.leaf, allowed, self.queues.barred_masters[id.index()]);
        }
        if queue.has_weightless_child && queue.policy == SharingPolicy::Drf && queue.children.iter().nth(1).is_some() {
            return self.visit_unordered_children(id, allowed);
        }
        for seat in queue.children.iter() {
            if let Some(choice) = self.approach_queue(seat.member, &seat.appetite, allowed) {
                return Some(choice);
            }
        }
        None
    }

    /// Sorts all children afresh as Hadoop does, because even those that want nothing can change the outcome.
    #[cold]
    fn visit_unordered_children(&mut self, parent: QueueId, allowed: SizeMask) -> Option<Choice> {
        let children = self.cluster.queues.children(parent);
        let standings: Vec<_> = children.iter().map(|id| self.scale.dominance(&self.queues[*id].contender())).collect();
        let order = java_order::tree_set_order(children.len(), |a, b| standings[a].compare(&standings[b]));
        order.into_iter().find_map(|i| self.approach_queue(children[i], &self.queues[children[i]].appetite, allowed))
    }

    #[inline]
    fn visit_leaf(&mut self, leaf: &Leaf, allowed: SizeMask, barred_masters: SizeMask) -> Option<Choice> {
        self.is_within_limits = allowed & self.large_enough == ALL_SIZES;
        let mut allowed_masters = allowed & !barred_masters;
        let masters =
            Some(&leaf.masters).filter(|line| self.approach(&line.appetite(), allowed_masters) == Approach::Visit);
        for (seat, is_master) in leaf.workers.merged(masters, |_| true) {
            let id = seat.member.app;
            match self.approach(&seat.appetite, if is_master { allowed_masters } else { allowed }) {
                Approach::Visit if self.cluster.apps[id].attempt.avoids(self.node) => {}
                Approach::Visit => {
                    if let Some(choice) = self.visit_app(id) {
                        return Some(choice);
                    }
                    if self.findings.over_master_limit.last() == Some(&id) {
                        allowed_masters &= !self.sizes.of(self.cluster.apps[id].master_ask.size).own_bit();
                    }
                }
                Approach::PassOver => self.apps[id].delays.passed_over += 1,
                Approach::Ignore => {}
            }
        }
        None
    }

    /// Offers the node to one application. The first key that tries the node decides for all of them.
    pub fn visit_app(&mut self, id: AppId) -> Option<Choice> {
        if self.is_over_master_limit(id) {
            self.findings.over_master_limit.extend(self.apps[id].waits_for_master.then_some(id));
            return None;
        }
        for &slot in self.cluster.apps[id].attempt.asks.active() {
            if let Some(choice) = self.is_eligible(id, slot).then(|| self.try_key(id, slot)).flatten() {
                return (choice.fits || self.may_reserve(&choice)).then_some(choice);
            }
        }
        None
    }

    /// Whether an application without an ApplicationMaster is barred from starting one.
    #[inline]
    pub fn is_over_master_limit(&self, id: AppId) -> bool {
        let app = &self.apps[id];
        app.master.is_none() && {
            let asks = &self.cluster.apps[id].attempt.asks;
            let size = asks.active().first().map(|slot| self.cluster.size(asks[*slot].any.size));
            size.is_some_and(|size| self.queues[app.queue].broken_master_limit(size, self.available).is_some())
        }
    }

    /// Whether the key could ever be served here.
    #[inline]
    pub fn is_eligible(&self, id: AppId, slot: KeySlot) -> bool {
        let key = &self.cluster.apps[id].attempt.asks[slot];
        let rows_allow = || {
            let [host, rack] = rows_at(key, self.node);
            (key.any.relax || rack.count > 0) && (rack.count == 0 || rack.relax || host.count > 0)
        };
        key.any.count > 0
            && (!key.may_be_strict() || rows_allow())
            && (self.is_within_limits && self.sizes.of(key.any.size).is_exact
                || self.could_hold(id, &self.cluster.size(key.any.size)))
    }

    /// Whether the node is large enough for the size, and every maximum above the application has room for it.
    fn could_hold(&self, id: AppId, size: &Resource) -> bool {
        size.fits_in(&self.node.total)
            && self.queues.lineage(self.apps[id].queue).all(|(_, queue)| queue.has_room_for(size))
    }

    /// Counts the offer for an eligible key, and picks the most local row that its patience allows.
    #[inline]
    pub fn try_key(&mut self, app: AppId, slot: KeySlot) -> Option<Choice> {
        let level = if self.delay.is_off() { Locality::Any } else { self.count_offer(app, slot) };
        let key = &self.cluster.apps[app].attempt.asks[slot];
        let [host, rack] = rows_at(key, self.node);
        let (locality, size) = if host.count > 0 && rack.count > 0 {
            (Locality::Node, host.size)
        } else if rack.relax && rack.count > 0 && level >= Locality::Rack {
            (Locality::Rack, rack.size)
        } else if rack.relax && key.any.relax && (key.row_count() <= 1 || level == Locality::Any) {
            (Locality::Any, key.any.size)
        } else {
            return None;
        };
        Some(Choice { app, slot, locality, size, fits: self.cluster.size(size).fits_in(&self.node.free) })
    }

    fn count_offer(&mut self, id: AppId, slot: KeySlot) -> Locality {
        let app = &mut self.apps[id];
        app.delays.catch_up(self.delay, self.queues.passed_over(app.queue));
        let patience = app.delays.of_mut(slot);
        let before = *patience;
        patience.note_offers(self.delay, 1, self.cluster.now);
        if !before.is_settled(self.delay) {
            self.findings.is_any_waiting = true;
            if patience.is_settled(self.delay) || patience.level(self.delay) != before.level(self.delay) {
                self.findings.loosened.push(id);
            }
        }
        patience.level(self.delay)
    }

    #[inline]
    fn may_reserve(&self, choice: &Choice) -> bool {
        let (app, size) = (&self.apps[choice.app], self.cluster.size(choice.size));
        let leaf = &self.queues[app.queue];
        self.caps.allow(&app.reservations, self.node.id, choice.locality)
            && self.node.reservation.is_none_or(|held| held.id.app == choice.app)
            && leaf.starves(app, self.scale)
            && self.scale.compare(leaf.policy, &size, &self.settings.smallest_reservation).is_ge()
            && !app.preemption.has_claim_on(self.node.id)
    }
}

#[inline]
fn rows_at(key: &KeyTable, node: &Node) -> [Row; 2] {
    let rack = key.row(node.rack);
    // A host's row counts only together with its rack's.
    [if rack.count > 0 { key.row(node.host) } else { Row::MISSING }, rack]
}
