//! Remembering that a queue had no use for a node, so that the next node need not be taken through it.
//!
//! A fruitless visit still counts chances and publishes limits. A memo says under which conditions another visit
//! would go the same way. Such a visit is only counted, at the highest queue that has a memo, and passed down when
//! something below is about to be read or changed.

use super::Capacity;
use super::calculator::Calculator;
use super::lane::Route;
use super::walk::Walk;
use crate::model::{AppId, Millis, NEVER, PartitionId, QueueId, Resource};
use crate::rm::{Cluster, KeySlot, Node};

/// The outcome of the last visit to a queue, if that gave nothing.
#[derive(Debug, Default)]
pub(super) struct Memo {
    /// How many more visits would go the same way, before some delay runs out. 0 means that there is no memo.
    pub patience: i64,
    /// Visits that have not been passed down, and the number of the latest walk among them.
    visits: i64,
    last_walk: u64,
    /// From this time on, heartbeats of reserved nodes may have moved a counter that mattered.
    pub expires_at: Millis,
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
    /// The room that the parent had left at the latest visit.
    slack: Resource,
    pub ample_slack: Resource,
    /// The room that the queue keeps from its later siblings, because an ask of its own is waiting for more.
    pub blocked: Option<Resource>,
    /// A node with this much room could be given a container in exchange for a reservation.
    pub useful_room: Option<Resource>,
    /// Keys for which some nodes are unlike the rest.
    pub watches: Vec<Watch>,
    /// For a leaf: the keys that were offered the node, and whether that counted as a chance.
    pub offered: Vec<(AppId, KeySlot, bool)>,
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
    pub fn begin(&mut self, walk: u64, slack: &Resource) {
        (self.patience, self.expires_at, self.last_walk, self.slack) = (i64::MAX, NEVER, walk, *slack);
        (self.entered, self.is_contested, self.blocked, self.useful_room) = (false, false, None, None);
        (self.counts, self.is_waiting) = (false, false);
        self.watches.clear();
        self.offered.clear();
    }

    /// Ends the record of a visit in which nothing would have changed if the queue could hold `needed` or more.
    #[inline]
    pub fn finish(&mut self, calc: &Calculator, needed: &Resource, max: &Resource, used: &Resource) {
        self.ample_slack = calc.round_up(*if calc.fits(needed, max) { needed } else { max }) - *used;
        self.counts |= !self.offered.is_empty();
        self.is_ample = calc.fits(&self.ample_slack, &self.slack);
    }

    #[inline]
    pub fn want_room(&mut self, size: Resource) {
        self.useful_room = Some(self.useful_room.map_or(size, |room| room.each_min(size)));
    }

    /// Takes on the conditions of a child's memo.
    #[inline]
    pub fn include(&mut self, child: &Self) {
        self.patience = self.patience.min(child.patience);
        self.expires_at = self.expires_at.min(child.expires_at);
        self.is_contested |= child.is_contested;
        self.counts |= child.counts;
        self.is_waiting |= child.is_waiting;
        if let Some(room) = child.useful_room {
            self.want_room(room);
        }
        if !child.watches.is_empty() {
            self.watches.extend_from_slice(&child.watches);
        }
    }

    /// Whether a visit with this slack and node would go as the remembered one did.
    #[inline(always)]
    pub fn holds(&self, calc: &Calculator, walk: &Walk, slack: &Resource) -> bool {
        let Walk { cluster, node, .. } = *walk;
        self.patience > 0
            && cluster.now < self.expires_at
            && if self.is_ample { calc.fits(&self.ample_slack, slack) } else { calc.equal(&self.slack, slack) }
            && !self.useful_room.as_ref().is_some_and(|room| calc.holds(&walk.room, room))
            && (self.watches.is_empty() || !self.singles_out(calc, cluster, node))
    }

    #[inline(never)]
    fn singles_out(&self, calc: &Calculator, cluster: &Cluster, node: &Node) -> bool {
        self.watches.iter().any(|watch| watch.singles_out(calc, cluster, node))
    }

    /// Whether it holds for every node without `useful_room`, for as long as nothing changes.
    #[inline]
    pub fn lets_nodes_sleep(&self) -> bool {
        self.patience > 0
            && !self.is_waiting
            && !self.is_contested
            && self.expires_at == NEVER
            && self.watches.is_empty()
    }

    /// Counts visits that were just like the latest.
    #[inline]
    pub fn repeat_as_before(&mut self, visits: i64) {
        (self.visits, self.patience) = (self.visits + visits, self.patience - visits);
    }

    /// Counts visits for which the memo held.
    #[inline]
    pub fn repeat(&mut self, visits: i64, walk: u64, slack: &Resource) {
        self.repeat_as_before(visits);
        (self.last_walk, self.slack) = (walk, *slack);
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

    /// Forgets a memo, after those of the queue's ancestors.
    #[inline]
    pub(super) fn drop_memo(&mut self, lane: usize, queue: QueueId) {
        self.pass_down(lane, queue);
        self.memo(lane, queue).patience = 0;
    }

    /// Brings a leaf's counters and published limit up to date.
    pub(super) fn settle(&mut self, queue: QueueId) {
        if let Some(parent) = self.queue(queue).parent {
            self.settle(parent);
        }
        (0..self.lanes.len()).for_each(|lane| self.pass_down(lane, queue));
    }

    pub(super) fn pass_down_all(&mut self, lane: usize, queue: QueueId) {
        self.pass_down(lane, queue);
        for position in 0..self.lanes[lane].stops[queue.index()].order.len() {
            self.pass_down_all(lane, self.lanes[lane].stops[queue.index()].order[position].queue);
        }
    }

    /// Applies the visits that a queue has counted to its children, or to its applications.
    #[inline]
    fn pass_down(&mut self, lane: usize, queue: QueueId) {
        let memo = self.memo(lane, queue);
        let visits = std::mem::take(&mut memo.visits);
        if visits > 0 && memo.entered {
            if self.queue(queue).is_leaf {
                self.pass_to_apps(lane, queue, visits);
            } else {
                self.pass_to_children(lane, queue, visits);
            }
        }
    }

    fn pass_to_children(&mut self, lane: usize, parent: QueueId, visits: i64) {
        let partition = self.lanes[lane].route.partition;
        let Memo { slack, last_walk, .. } = *self.memo(lane, parent);
        let mut slack = self.slack(parent, partition, self.limit_of(parent, partition, &slack));
        let stops = &mut self.lanes[lane].stops;
        for position in 0..stops[parent.index()].order.len() {
            let child = stops[parent.index()].order[position].queue;
            let memo = &mut stops[child.index()].memo;
            memo.repeat(visits, last_walk, &slack);
            if let Some(blocked) = &memo.blocked {
                slack -= *blocked;
            }
        }
    }

    fn pass_to_apps(&mut self, lane: usize, leaf: QueueId, visits: i64) {
        let counts_misses = self.lanes[lane].route.wanted() == PartitionId::DEFAULT;
        let memo = &self.lanes[lane].stops[leaf.index()].memo;
        for &(app, slot, is_chance) in &memo.offered {
            let key = self.apps[app].attempt.key(slot);
            key.chances += if is_chance { visits } else { 0 };
            key.missed += if counts_misses { visits } else { 0 };
        }
        let limit = self.limit_of(leaf, self.lanes[lane].route.partition, &memo.slack);
        self.publish(leaf, limit, memo.last_walk);
    }
}
