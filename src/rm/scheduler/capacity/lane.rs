//! The order of each parent's children, kept up to date by re-sorting only those whose usage has changed.

use std::cmp::Ordering;

use super::Capacity;
use super::calculator::Calculator;
use super::memo::Memo;
use super::queue::Queue;
use crate::model::{PartitionId, QueueId, Resource};
use crate::rm::Cluster;

/// One kind of walk over the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Route {
    /// The partition of the node, to which usage is charged.
    pub partition: PartitionId,
    /// Whether the node's label is shared, and the node is offered to asks without a label.
    pub borrows: bool,
}

impl Route {
    /// The partition that an ask must name.
    #[inline]
    pub fn wanted(self) -> PartitionId {
        if self.borrows { PartitionId::DEFAULT } else { self.partition }
    }
}

/// What walks of one route keep about the tree.
#[derive(Debug)]
pub(super) struct Lane {
    pub route: Route,
    /// By queue.
    pub stops: Vec<Stop>,
}

/// What a lane keeps about one queue.
#[derive(Debug, Default)]
#[repr(C, align(64))]
pub(super) struct Stop {
    pub memo: Memo,
    /// Whether its usage or asks have changed since its parent last sorted it. Its ancestors are then stale too.
    pub is_stale: bool,
    parent: Option<QueueId>,
    /// The children that have asks for this lane, in the order in which they are offered a node.
    pub order: Vec<Turn>,
    stale_children: Vec<QueueId>,
    /// Its place among its siblings, if it has asks for this lane.
    turn: Option<Turn>,
    /// The place that it would have if it held nothing; `None` if the lane is closed to it.
    unloaded_turn: Option<Turn>,
    /// What its load is measured against.
    yardstick: Resource,
}

/// A child's place in its parent's order, as one number so that it compares at once. The smallest goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn(u128);

impl Turn {
    /// The parts decide in this order, with the load after the priority.
    fn unloaded(demerits: [bool; 2], priority: i32, tie_break: u32, queue: QueueId) -> Self {
        let demerits = demerits.into_iter().fold(0, |bits, demerit| bits << 1 | u128::from(demerit));
        let lowness = u128::from(priority.abs_diff(i32::MAX));
        Self(demerits << 126 | lowness << 93 | u128::from(tie_break) << 32 | u128::from(queue.0))
    }

    /// To be at the guarantee is a third demerit. A float that is not negative sorts as its bits do.
    #[inline]
    fn with_load(self, load: f32) -> Self {
        Self(self.0 | u128::from(load >= 1.0) << 125 | u128::from(load.abs().to_bits()) << 62)
    }

    #[inline]
    pub fn queue(self) -> QueueId {
        QueueId(self.0 as u32)
    }
}

impl Capacity {
    /// The position of the route's lane, with its orders up to date.
    #[inline(always)]
    pub(super) fn open_lane(&mut self, cluster: &Cluster, route: Route) -> usize {
        let lane =
            self.lanes.iter().position(|lane| lane.route == route).unwrap_or_else(|| self.add_lane(cluster, route));
        let stops = &mut self.lanes[lane].stops[..];
        if std::mem::take(&mut stops[self.root.index()].is_stale) {
            let total = &cluster.partitions[route.partition.index()].total;
            Sorter { route, stops, queues: &self.queues, calc: &self.calc, total }.sort_stale(self.root);
        }
        lane
    }

    #[cold]
    fn add_lane(&mut self, cluster: &Cluster, route: Route) -> usize {
        let stop_for = |queue: &Queue| Stop { is_stale: true, parent: queue.parent, ..Stop::default() };
        let mut stops: Vec<Stop> = self.queues.iter().map(stop_for).collect();
        for parent in cluster.queues.iter() {
            let mut children = cluster.queues.children(parent).to_vec();
            // An insertion sort, because the comparison is not transitive if only some siblings have absolute resources.
            for sorted in 1..children.len() {
                let goes_after = |other: &QueueId| self.break_tie(*other, children[sorted], route.partition).is_le();
                let position = children[..sorted].iter().rposition(goes_after).map_or(0, |before| before + 1);
                children[position..=sorted].rotate_right(1);
            }
            for (&id, tie_break) in children.iter().zip(0..) {
                let (queue, stop) = (self.queue(id), &mut stops[id.index()]);
                let has_access = queue.may_use(route.partition);
                let has_capacity = self.shares[(id, route.partition)].absolute > 0.0;
                let priority = if self.queue(parent).orders_by_priority { queue.conf.priority } else { 0 };
                let turn = Turn::unloaded([!has_access, !has_capacity], priority, tie_break, id);
                stop.unloaded_turn = (has_access || route.borrows).then_some(turn);
                stop.yardstick = self.yardstick(cluster, id, route.partition, has_capacity);
            }
            stops[parent.index()].stale_children = children;
        }
        self.lanes.push(Lane { route, stops });
        self.lanes.len() - 1
    }

    /// The larger queue goes first.
    fn break_tie(&self, a: QueueId, b: QueueId, partition: PartitionId) -> Ordering {
        let (a, b) = (&self.shares[(a, partition)], &self.shares[(b, partition)]);
        if a.configured_min.is_zero() || b.configured_min.is_zero() {
            b.absolute.total_cmp(&a.absolute)
        } else {
            b.configured_min.0.cmp(&a.configured_min.0)
        }
    }

    /// Drops all lanes, before capacities or the tree change.
    pub(super) fn close_lanes(&mut self) {
        self.monitor.tree_changed();
        self.version += 1;
        for lane in 0..self.lanes.len() {
            self.pass_down_all(lane, self.root);
        }
        self.lanes.clear();
    }

    /// Must come before any change to a leaf's usage, asks or applications.
    #[inline(always)]
    pub(super) fn touch(&mut self, leaf: QueueId) {
        self.note_change(leaf);
        for lane in 0..self.lanes.len() {
            if !self.lanes[lane].stops[leaf.index()].is_stale {
                self.mark_stale(lane, leaf);
            }
        }
    }

    /// Serves as `touch` when only the usage changes. A queue that asks for nothing has no place or memo to renew.
    #[inline]
    pub(super) fn touch_usage(&mut self, leaf: QueueId) {
        self.note_change(leaf);
        for lane in 0..self.lanes.len() {
            let (stops, mut id) = (&self.lanes[lane].stops, leaf);
            while let Stop { is_stale: false, turn: None, parent: Some(parent), .. } = stops[id.index()] {
                id = parent;
            }
            if !stops[id.index()].is_stale {
                self.mark_stale(lane, id);
            }
        }
    }

    #[inline(always)]
    fn note_change(&mut self, leaf: QueueId) {
        self.monitor.leaf_changed(leaf);
        self.version += 1;
    }

    /// Forgets the memos of a queue and its ancestors, and has them sorted again.
    #[inline(never)]
    fn mark_stale(&mut self, lane: usize, queue: QueueId) {
        let stops = &mut self.lanes[lane].stops[..];
        let (mut id, mut has_visits) = (queue, false);
        while !std::mem::replace(&mut stops[id.index()].is_stale, true) {
            let stop = &mut stops[id.index()];
            has_visits |= stop.memo.forget();
            let Some(parent) = stop.parent else { break };
            stops[parent.index()].stale_children.push(id);
            id = parent;
        }
        if has_visits {
            self.settle_in(lane, queue);
        }
    }

    /// A queue's usage as a part of its guarantee, or else of the partition.
    pub(super) fn load(&self, cluster: &Cluster, queue: QueueId, partition: PartitionId, of_guarantee: bool) -> f32 {
        let (total, used) = (&cluster.partitions[partition.index()].total, &self.usage(queue, partition).used);
        load(&self.calc, total, used, &self.yardstick(cluster, queue, partition, of_guarantee))
    }

    fn yardstick(&self, cluster: &Cluster, queue: QueueId, partition: PartitionId, of_guarantee: bool) -> Resource {
        let total = &cluster.partitions[partition.index()].total;
        if of_guarantee { self.calc.max(total, self.shares[(queue, partition)].min, self.calc.step) } else { *total }
    }
}

/// Brings the orders of one lane up to date.
struct Sorter<'a> {
    route: Route,
    stops: &'a mut [Stop],
    queues: &'a [Queue],
    calc: &'a Calculator,
    total: &'a Resource,
}

impl Sorter<'_> {
    fn sort_stale(&mut self, parent: QueueId) {
        while let Some(child) = self.stops[parent.index()].stale_children.pop() {
            let (queue, stop) = (&self.queues[child.index()], &mut self.stops[child.index()]);
            let new = stop.unloaded_turn.filter(|_| queue.usage[self.route.wanted()].asking_keys > 0).map(|turn| {
                turn.with_load(load(self.calc, self.total, &queue.usage[self.route.partition].used, &stop.yardstick))
            });
            let old = std::mem::replace(&mut stop.turn, new);
            stop.is_stale = false;
            if !stop.stale_children.is_empty() {
                self.sort_stale(child);
            }
            super::sorted::update(&mut self.stops[parent.index()].order, old, new);
        }
    }
}

#[inline]
fn load(calc: &Calculator, total: &Resource, used: &Resource, yardstick: &Resource) -> f32 {
    if total.memory_mb() > 0 { calc.div(total, used, yardstick) } else { 0.0 }
}
