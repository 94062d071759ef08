//! Remembering that a queue had no use for a node, so that the next node need not be taken through it.
//!
//! A fruitless visit still counts chances and publishes limits. A memo says under which conditions another visit
//! would go the same way. Such a visit is only counted, at the highest queue that has a memo, and passed down when
//! something below is about to be read or changed.

use super::Capacity;
use super::amount::{Amount, Megabytes};
use super::calculator::Calculator;
use super::gates::Gate;
use super::lane::Route;
use super::walk::Walk;
use crate::model::{AppId, Millis, NEVER, PartitionId, QueueId, Resource};
use crate::rm::{Cluster, KeySlot, Node};

/// The outcome of the last visit to a queue, if that gave nothing.
// What every offer reads comes first, in one cache line.
#[derive(Debug, Default)]
#[repr(C)]
pub(super) struct Memo {
    /// How many more visits would go the same way, before some delay runs out. With none, there is no memo.
    pub patience: i64,
    /// Visits that have not been passed down, and the number of the latest walk among them.
    visits: i64,
    last_walk: u64,
    /// Only this or `by_type` means anything, by the calculator in use.
    pub by_memory: Bounds<Megabytes>,
    /// Whether it holds for any slack from `ample_slack` up. If not, it holds only for `slack`.
    is_ample: bool,
    /// Whether the visit got past the queue's gate, to its children or applications.
    pub entered: bool,
    /// Whether walks of other lanes reach the same leaves, so that it matters which came last.
    pub is_contested: bool,
    /// Whether some key below is waiting out a delay.
    pub is_waiting: bool,
    /// Whether some key below counts the visit.
    pub counts: bool,
    /// Whether a node with `useful_room` would be treated otherwise.
    wants_room: bool,
    /// Whether it has an expiry or watches.
    has_provisos: bool,
    pub by_type: Box<Bounds<Resource>>,
    /// The memory of `useful_room`.
    useful_mb: i64,
    /// From this time on, heartbeats of reserved nodes may have moved a counter that mattered.
    expires_at: Millis,
    /// Keys for which some nodes are unlike the rest.
    watches: Vec<Watch>,
    /// For a leaf: the keys that were offered the node, and whether that counted as a chance.
    pub offered: Vec<(AppId, KeySlot, bool)>,
}

/// The amounts in a [`Memo`].
#[derive(Debug, Default)]
pub(super) struct Bounds<A> {
    /// The room that the parent had left at the latest visit.
    slack: A,
    ample_slack: A,
    /// The room that the queue keeps from its later siblings, because an ask of its own is waiting for more.
    pub blocked: A,
    /// A node with this much room could be given a container in exchange for a reservation.
    useful_room: A,
}

/// A key whose answer depends on the node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Watch {
    pub app: AppId,
    pub slot: KeySlot,
    pub reason: Refused,
}

/// Why a key did not take an ordinary node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Refused {
    /// It waits for one of its hosts.
    OtherHost,
    /// It waits for one of its racks.
    OtherRack,
    /// The node is too small, even when empty.
    TooSmall,
    /// It could not be placed, wherever the node is.
    NoPlace,
}

impl Watch {
    /// Whether the key may answer this node otherwise than an ordinary one.
    #[inline]
    pub fn singles_out(&self, calc: &Calculator, cluster: &Cluster, node: &Node) -> bool {
        let attempt = &cluster.apps[self.app].attempt;
        let key = &attempt.asks[self.slot];
        let is_wanted = match self.reason {
            Refused::OtherHost => key.row(node.host).count > 0,
            Refused::OtherRack => key.row(node.rack).count > 0,
            Refused::TooSmall => calc.fits(&cluster.size(key.any.size), &node.total),
            Refused::NoPlace => false,
        };
        let rack_differs =
            || Some(key.row(node.rack)).is_some_and(|rack| rack.count > 0 && rack.relax != key.any.relax);
        is_wanted || attempt.avoids(node) || (key.may_be_strict() && rack_differs())
    }
}

impl Memo {
    /// Starts to record a visit.
    #[inline]
    pub fn begin<A: Amount>(&mut self, walk: u64, slack: A) {
        (self.patience, self.expires_at, self.last_walk) = (i64::MAX, NEVER, walk);
        (self.entered, self.is_contested, self.counts, self.is_waiting, self.wants_room) = Default::default();
        self.has_provisos = false;
        let bounds = A::bounds_mut(self);
        (bounds.slack, bounds.blocked) = (slack, A::default());
        self.watches.clear();
        self.offered.clear();
    }

    /// Makes it answer no more, and says whether it has visits to pass down.
    #[inline]
    pub fn forget(&mut self) -> bool {
        self.patience = 0;
        self.visits > 0
    }

    /// Ends the record of a visit that would have gone the same way with any room from `ample_room` up.
    #[inline]
    pub fn finish<A: Amount>(&mut self, calc: &Calculator, gate: &Gate<A>, ample_room: A) {
        self.counts |= !self.offered.is_empty();
        let (needed, bounds) = (gate.kept + ample_room, A::bounds_mut(self));
        bounds.ample_slack = if needed.fits(gate.max, calc) { needed } else { gate.max }.round_up(calc) - gate.used;
        self.is_ample = bounds.ample_slack.fits(bounds.slack, calc);
    }

    #[inline]
    pub fn want_room<A: Amount>(&mut self, size: A) {
        let room = if self.wants_room { A::bounds(self).useful_room.each_min(size) } else { size };
        A::bounds_mut(self).useful_room = room;
        (self.wants_room, self.useful_mb) = (true, room.whole().memory_mb());
    }

    #[inline]
    pub fn watch(&mut self, watch: Watch) {
        self.watches.push(watch);
        self.has_provisos = true;
    }

    #[inline]
    pub fn expire_by(&mut self, time: Millis) {
        self.expires_at = self.expires_at.min(time);
        self.has_provisos |= time < NEVER;
    }

    /// The least free memory with which a node would be treated otherwise.
    #[inline]
    pub fn useful_mb(&self) -> Option<i64> {
        self.wants_room.then_some(self.useful_mb)
    }

    /// What the queue leaves of its parent's slack to its later siblings.
    #[inline(always)]
    pub fn left_of<A: Amount>(&self, slack: A) -> A {
        slack - A::bounds(self).blocked
    }

    /// Takes on the conditions of the children's memos. Returns the room with which each child has ample slack.
    #[inline(always)]
    pub fn include<'a, A: Amount>(&mut self, children: impl Iterator<Item = &'a Self>) -> A {
        let (mut patience, mut is_contested, mut counts, mut is_waiting) = (self.patience, false, false, false);
        let (mut blocked, mut ample_room, mut useful_room) = (A::default(), A::default(), None::<A>);
        for child in children {
            let bounds = A::bounds(child);
            patience = patience.min(child.patience);
            is_contested |= child.is_contested;
            counts |= child.counts;
            is_waiting |= child.is_waiting;
            ample_room = ample_room.each_max(blocked + bounds.ample_slack);
            blocked = blocked + bounds.blocked;
            if child.wants_room {
                useful_room = Some(useful_room.map_or(bounds.useful_room, |room| room.each_min(bounds.useful_room)));
            }
            if child.has_provisos {
                (self.expires_at, self.has_provisos) = (self.expires_at.min(child.expires_at), true);
                self.watches.extend_from_slice(&child.watches);
            }
        }
        (self.patience, self.is_contested, self.counts, self.is_waiting) = (patience, is_contested, counts, is_waiting);
        (self.entered, A::bounds_mut(self).blocked) = (true, blocked);
        useful_room.into_iter().for_each(|room| self.want_room(room));
        ample_room
    }

    /// Counts a visit, if with this slack and node it would go as the remembered one did, and says whether it would.
    #[inline(always)]
    pub fn answers<A: Amount>(&mut self, calc: &Calculator, walk: &Walk<A>, slack: A, number: u64) -> bool {
        let bounds = A::bounds(self);
        let holds = self.patience > 0
            && if self.is_ample { bounds.ample_slack.fits(slack, calc) } else { bounds.slack.equals(slack) }
            && !(self.wants_room && walk.room.holds(bounds.useful_room, calc))
            && (!self.has_provisos || self.meets_provisos(calc, walk.cluster, walk.node));
        if holds {
            self.repeat(1, number, slack);
        }
        holds
    }

    #[inline(never)]
    fn meets_provisos(&self, calc: &Calculator, cluster: &Cluster, node: &Node) -> bool {
        cluster.now < self.expires_at && !self.watches.iter().any(|watch| watch.singles_out(calc, cluster, node))
    }

    /// Whether it holds for every node without `useful_room`, for as long as nothing changes.
    #[inline]
    pub fn lets_nodes_sleep(&self) -> bool {
        self.patience > 0 && !self.is_waiting && !self.is_contested && !self.has_provisos
    }

    /// Counts visits that were just like the latest.
    #[inline]
    pub fn repeat_as_before(&mut self, visits: i64) {
        (self.visits, self.patience) = (self.visits + visits, self.patience - visits);
    }

    /// Counts visits for which the memo held.
    #[inline]
    fn repeat<A: Amount>(&mut self, visits: i64, walk: u64, slack: A) {
        self.repeat_as_before(visits);
        self.last_walk = walk;
        A::bounds_mut(self).slack = slack;
    }
}

impl Capacity {
    #[inline]
    pub(super) fn memo(&mut self, lane: usize, queue: QueueId) -> &mut Memo {
        &mut self.lanes[lane].stops[queue.index()].memo
    }

    #[inline]
    pub(super) fn root_memo(&self, route: Route) -> Option<&Memo> {
        Some(&self.lanes.iter().find(|lane| lane.route == route)?.stops[self.root.index()].memo)
    }

    /// Brings a leaf's counters and published limit up to date.
    pub(super) fn settle(&mut self, queue: QueueId) {
        (0..self.lanes.len()).for_each(|lane| self.settle_in(lane, queue));
    }

    pub(super) fn settle_in(&mut self, lane: usize, queue: QueueId) {
        if let Some(parent) = self.queue(queue).parent {
            self.settle_in(lane, parent);
        }
        self.pass_down(lane, queue);
    }

    pub(super) fn pass_down_all(&mut self, lane: usize, queue: QueueId) {
        self.pass_down(lane, queue);
        for position in 0..self.lanes[lane].stops[queue.index()].order.len() {
            self.pass_down_all(lane, self.lanes[lane].stops[queue.index()].order[position].queue());
        }
    }

    /// Applies the visits that a queue has counted to its children, or to its applications.
    #[inline(always)]
    pub(super) fn pass_down(&mut self, lane: usize, queue: QueueId) {
        let memo = self.memo(lane, queue);
        let visits = std::mem::take(&mut memo.visits);
        if visits > 0 && memo.entered {
            if self.calc.dominant {
                self.pass_visits::<Resource>(lane, queue, visits);
            } else {
                self.pass_visits::<Megabytes>(lane, queue, visits);
            }
        }
    }

    #[inline(never)]
    fn pass_visits<A: Amount>(&mut self, lane: usize, queue: QueueId, visits: i64) {
        let (route, memo) = (self.lanes[lane].route, &self.lanes[lane].stops[queue.index()].memo);
        let (gate, last_walk) = (self.gate(queue, route.partition, A::bounds(memo).slack), memo.last_walk);
        if self.queue(queue).is_leaf {
            for &(app, slot, is_chance) in &memo.offered {
                let key = self.apps[app].attempt.key(slot);
                key.chances += if is_chance { visits } else { 0 };
                key.missed += if route.wanted() == PartitionId::DEFAULT { visits } else { 0 };
            }
            return self.publish(queue, gate.limit, last_walk);
        }
        let mut slack = self.slack(&gate);
        let stops = &mut self.lanes[lane].stops[..];
        for position in 0..stops[queue.index()].order.len() {
            let child = stops[queue.index()].order[position].queue();
            let memo = &mut stops[child.index()].memo;
            memo.repeat(visits, last_walk, slack);
            slack = memo.left_of(slack);
        }
    }
}
