//! Whether one ask key takes one node: locality delays, and the choice between a container and a reservation.

use super::Capacity;
use super::amount::Amount;
use super::memo::{Refused, Watch};
use super::walk::Walk;
use crate::model::{AppId, Locality, NodeId, PartitionId, Resource, SizeId};
use crate::rm::{AttemptState, Cluster, KeySlot, KeyTable, Node};

/// A container or reservation that a walk has chosen, and that has yet to be checked against the limits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Proposal {
    pub app: AppId,
    pub slot: KeySlot,
    pub locality: Locality,
    pub size: SizeId,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Grant,
    /// A grant in exchange for the key's reservation on this other node.
    Swap(NodeId),
    Reserve,
}

/// What a key says to a node.
pub(super) enum Answer {
    Takes(Proposal),
    NextKey,
    /// The application's later keys are not asked.
    NextApp,
    /// The leaf's later applications are not asked, and its room is kept from its later siblings.
    QueueFull,
}

/// What the limits leave for the application that is being visited.
pub(super) struct Room<A> {
    /// What the leaf may still take.
    pub headroom: A,
    pub over_user_limit: A,
    /// The most that has been held against `headroom` in this visit.
    pub largest_ask: A,
}

/// The key whose turn it is.
#[derive(Clone, Copy)]
struct Bid<'a> {
    app: AppId,
    slot: KeySlot,
    key: &'a KeyTable,
}

/// Tries a key's rows for a node, from the most local. `may_relax` says whether the delay for a level is over, and
/// `place` whether a container of a size can be placed. The error says whether a strict row stopped the search.
#[inline]
pub(super) fn first_level<S, T>(
    state: &mut S,
    (key, node): (&KeyTable, &Node),
    may_relax: impl Fn(&mut S, Locality) -> bool,
    place: impl Fn(&mut S, Locality, SizeId) -> Option<T>,
) -> Result<T, bool> {
    let rack = key.row(node.rack);
    if rack.count > 0 {
        let host = key.row(node.host);
        if let Some(placed) = (host.count > 0).then(|| place(state, Locality::Node, host.size)).flatten() {
            return Ok(placed);
        }
        if !rack.relax {
            return Err(true);
        }
        if let Some(placed) =
            may_relax(state, Locality::Rack).then(|| place(state, Locality::Rack, rack.size)).flatten()
        {
            return Ok(placed);
        }
    }
    if !key.any.relax {
        return Err(true);
    }
    may_relax(state, Locality::Any).then(|| place(state, Locality::Any, key.any.size)).flatten().ok_or(false)
}

impl Capacity {
    #[inline]
    pub(super) fn offer_to_key<A: Amount>(
        &mut self,
        walk: &Walk<A>,
        app: AppId,
        slot: KeySlot,
        room: &mut Room<A>,
    ) -> Answer {
        let (cluster, route) = (walk.cluster, walk.route);
        let attempt = &cluster.apps[app].attempt;
        let bid = Bid { app, slot, key: &attempt.asks[slot] };
        if route.borrows && attempt.state == AttemptState::Scheduled && !self.conf.masters_may_borrow {
            return Answer::NextApp;
        }
        let size = cluster.size(bid.key.any.size);
        if bid.key.partition != route.wanted() || !(self.conf.continue_looking || self.may_add(walk, bid, &size)) {
            return Answer::NextKey;
        }
        room.largest_ask = room.largest_ask.each_max(A::of(&size));
        let state = &mut self.apps[app];
        let to_give_up =
            if self.conf.continue_looking { A::of(&state.attempt.reserved[route.partition]) } else { A::default() };
        if !A::of(&size).fits(room.headroom + to_give_up, &self.calc) {
            return Answer::QueueFull;
        }
        let (leaf, counters) = (state.leaf, state.attempt.key(slot));
        counters.missed += i64::from(route.wanted() == PartitionId::DEFAULT);
        let must_wait = route.borrows && counters.missed < cluster.node_count as i64;
        if must_wait || attempt.avoids(walk.node) {
            let memo = self.memo(walk.lane, leaf);
            (memo.patience, memo.is_waiting) = (0, memo.is_waiting || must_wait);
            return Answer::NextApp;
        }
        counters.chances += 1;
        let may_relax = |this: &mut Self, level| this.chances_to_wait(cluster, bid, level) < 0;
        let place = |this: &mut Self, locality, size| {
            this.place(walk, bid, &cluster.size(size), room).map(|action| Proposal {
                app,
                slot,
                locality,
                size,
                action,
            })
        };
        // On a busy cluster most keys have no place on the node at any level, so their rows need not be looked up.
        let is_uniform = !bid.key.may_be_strict() && !bid.key.has_mixed_sizes();
        let is_hopeless = is_uniform
            && !A::of(&walk.node.free).holds(A::of(&size), &self.calc)
            && self.place(walk, bid, &size, room).is_none();
        match if is_hopeless { Err(false) } else { first_level(self, (bid.key, walk.node), may_relax, place) } {
            Ok(proposal) => Answer::Takes(proposal),
            Err(is_strict) => {
                self.apps[app].attempt.key(slot).chances -= i64::from(is_strict);
                self.memo(walk.lane, leaf).offered.push((app, slot, !is_strict));
                self.note_refusal(walk, bid, is_hopeless);
                if is_strict { Answer::NextKey } else { Answer::NextApp }
            }
        }
    }

    /// How many more chances the key will let pass before it takes a node at this level; negative if it does now.
    #[inline]
    fn chances_to_wait(&mut self, cluster: &Cluster, bid: Bid, level: Locality) -> i64 {
        let (delays, nodes) = (&self.conf.locality, cluster.node_count as i64);
        let delay = match (level, bid.key.row_count() - 1, delays.rack_additional) {
            (Locality::Any, 0, _) => return -1,
            (Locality::Any, _, Some(additional)) => delays.node.wrapping_add(additional).into(),
            (Locality::Any, places, None) => {
                (bid.key.any.count as f32 * (places as f32 / nodes as f32).min(1.0)) as i64
            }
            _ => delays.node.into(),
        };
        self.chances_below(cluster, bid.app, bid.slot, delay)
    }

    /// Writes into the leaf's memo on which other nodes, and for how long, the key would refuse in the same way.
    fn note_refusal<A: Amount>(&mut self, walk: &Walk<A>, bid: Bid, is_hopeless: bool) {
        let (cluster, leaf) = (walk.cluster, self.apps[bid.app].leaf);
        let mut patience = i64::MAX;
        let reason = if !bid.key.any.relax {
            Refused::OtherHost
        } else if !is_hopeless && let to_wait @ 0.. = self.chances_to_wait(cluster, bid, Locality::Any) {
            let to_wait_for_rack = self.chances_to_wait(cluster, bid, Locality::Rack);
            patience = if to_wait_for_rack < 0 { to_wait } else { to_wait.min(to_wait_for_rack) };
            self.expire_with_renewals(walk, bid);
            if to_wait_for_rack < 0 { Refused::OtherRack } else { Refused::OtherHost }
        } else if self.calc.fits(&cluster.size(bid.key.any.size), &walk.node.total) {
            Refused::NoPlace
        } else {
            Refused::TooSmall
        };
        let watch = Watch { app: bid.app, slot: bid.slot, reason };
        let is_plain = !bid.key.may_be_strict() && cluster.apps[bid.app].attempt.blacklist().is_empty();
        let memo = &mut self.lanes[walk.lane].stops[leaf.index()].memo;
        memo.is_waiting |= patience < i64::MAX;
        if reason != Refused::NoPlace || !is_plain {
            let counts_elsewhere = memo.is_contested && patience < i64::MAX;
            patience = if counts_elsewhere || watch.singles_out(&self.calc, cluster, walk.node) { 0 } else { patience };
            memo.watch(watch);
        }
        memo.patience = if bid.key.has_mixed_sizes() { 0 } else { memo.patience.min(patience) };
    }

    /// The memo rests on a counter that heartbeats of the key's reserved nodes raise.
    fn expire_with_renewals<A: Amount>(&mut self, walk: &Walk<A>, bid: Bid) {
        let state = &mut self.apps[bid.app];
        let (leaf, counters) = (state.leaf, state.attempt.key(bid.slot));
        if let Some(reserved) = &counters.reserved {
            self.lanes[walk.lane].stops[leaf.index()].memo.expire_by(reserved.current_until());
        }
    }

    /// Decides between a container, a reservation and nothing, for a row that may be served here.
    #[inline]
    fn place<A: Amount>(&mut self, walk: &Walk<A>, bid: Bid, size: &Resource, room: &Room<A>) -> Option<Action> {
        let (calc, amount) = (&self.calc, A::of(size));
        if !amount.fits(A::of(&walk.node.total), calc) {
            return None;
        }
        let has_room = walk.room.holds(amount, calc)
            && self.evictions(walk.cluster, self.apps[bid.app].leaf, walk.node, size).is_some();
        let shortfall = (amount - room.headroom).larger(room.over_user_limit, calc, &self.total);
        let must_swap = self.conf.continue_looking && !shortfall.fits(A::default(), calc);
        if (has_room && !self.conf.continue_looking) || (!must_swap && self.may_add(walk, bid, size)) {
            let action = if has_room { Action::Grant } else { Action::Reserve };
            if has_room || self.conf.multi_node.is_none() {
                return Some(action);
            }
        } else if self.apps[bid.app].attempt.key(bid.slot).reserved.is_none() {
            return None;
        }
        self.memo(walk.lane, self.apps[bid.app].leaf).want_room(amount);
        has_room
            .then(|| self.reservation_to_swap(walk.cluster, bid, if must_swap { shortfall } else { amount }))?
            .map(Action::Swap)
    }

    /// Whether the key may hold one more container or reservation. It may reserve more nodes than it wants
    /// containers if it has waited long, the sooner the smaller they are.
    #[inline]
    fn may_add<A: Amount>(&mut self, walk: &Walk<A>, bid: Bid, size: &Resource) -> bool {
        let reservations =
            self.apps[bid.app].attempt.key(bid.slot).reserved.as_ref().map_or(0, |nodes| nodes.count() as i32);
        if bid.key.any.count > reservations {
            return true;
        }
        self.count_skips(walk.cluster, bid.app, bid.slot);
        let (calc, state) = (&self.calc, &mut self.apps[bid.app]);
        let largest = &self.queues[state.leaf.index()].conf.max_allocation;
        let relative_size = calc.ratio(size, largest).min(calc.ratio(&(*largest - calc.step), largest));
        let renewals = state.attempt.key(bid.slot).reserved.as_ref().map_or(0, |nodes| nodes.renewals);
        let renewals_each = renewals as f32 / reservations as f32;
        let extra = (renewals_each * (1.0 - relative_size)) as i32;
        let may_add = extra.saturating_add(bid.key.any.count) > reservations;
        if !may_add {
            self.expire_with_renewals(walk, bid);
        }
        may_add
    }

    /// The first of the key's reservations, in Hadoop's order, that frees at least `wanted`.
    fn reservation_to_swap<A: Amount>(&mut self, cluster: &Cluster, bid: Bid, wanted: A) -> Option<NodeId> {
        let mut nodes = self.apps[bid.app].attempt.key(bid.slot).reserved.as_ref()?.iter();
        nodes.find(|(_, size)| wanted.fits(A::of(&cluster.size(*size)), &self.calc)).map(|(node, _)| node)
    }
}
