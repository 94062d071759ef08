//! The nodes that one ask key has reserved, and the counting of their skipped heartbeats.
//!
//! Until a reserved node has room, each of its heartbeats only adds a chance and a renewal to the key. They are left
//! out, and counted when the node leaves the key or when a decision hangs on one of the counters.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Capacity;
use crate::model::{AppId, Millis, NEVER, NodeId, SizeId};
use crate::rm::{Cluster, KeySlot, Reservation, java_order};

/// A point in the order of periodic heartbeats.
type Beat = (Millis, NodeId);

#[derive(Clone, Debug, Default)]
pub(super) struct ReservedNodes {
    /// In Hadoop's order, each with its hash and the size that it is reserved for.
    nodes: Vec<(i32, NodeId, SizeId)>,
    /// The most at once, which decides that order.
    pub most: usize,
    /// The number of the reservation since which the key has always had one. It orders keys that share a bucket.
    pub first_number: u64,
    /// Their heartbeats without room since the key last gained or lost one of them.
    pub renewals: i64,
    /// When the key's chances and renewals last restarted. Skipped heartbeats before that do not count.
    pub chances_since: Beat,
    pub renewals_since: Beat,
    /// The size with which they were last found fit to sleep.
    pub sleeps_with: Option<SizeId>,
    /// For each reservation, by number, a time that is not after its first uncounted heartbeat. It is empty until a
    /// counter matters, and may name reservations that are gone.
    uncounted: BinaryHeap<Reverse<(Beat, u64)>>,
}

/// While a node is reserved: the latest heartbeat that has been counted, and how many had been skipped by then.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counted {
    at: Millis,
    skips: u64,
}

impl Counted {
    fn so_far(cluster: &Cluster, node: NodeId) -> Self {
        Self { at: cluster.last_heartbeat(node), skips: cluster.skipped_heartbeats(node) }
    }
}

impl ReservedNodes {
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (NodeId, SizeId)> {
        self.nodes.iter().map(|&(_, node, size)| (node, size))
    }

    /// Before this time, no heartbeat can be missing from counters that have just been brought up to date.
    pub fn current_until(&self) -> Millis {
        self.uncounted.peek().map_or(NEVER, |Reverse(((time, _), _))| *time)
    }

    /// The first position whose bucket is not before that of `hash`, or with `after`, is after it.
    fn position(&self, hash: i32, after: bool) -> usize {
        let buckets = java_order::map_buckets(self.most);
        let end = java_order::bucket(hash, buckets) + usize::from(after);
        self.nodes.partition_point(|(other, ..)| java_order::bucket(*other, buckets) < end)
    }
}

impl Capacity {
    /// Adds a reservation's node to those of its key.
    pub(super) fn list_reserved(&mut self, cluster: &Cluster, reservation: &Reservation) -> &mut ReservedNodes {
        let notes = &mut self.nodes[reservation.node.index()];
        notes.counted = Counted::so_far(cluster, reservation.node);
        let first = || Box::new(ReservedNodes { first_number: reservation.id.number, ..ReservedNodes::default() });
        let reserved = self.apps[reservation.id.app].attempt.key(reservation.slot).reserved.get_or_insert_with(first);
        reserved.nodes.insert(reserved.position(notes.hash, true), (notes.hash, reservation.node, reservation.size));
        let buckets_before = java_order::map_buckets(reserved.most);
        reserved.most = reserved.most.max(reserved.nodes.len());
        let buckets = java_order::map_buckets(reserved.most);
        if buckets != buckets_before {
            java_order::sort_by_bucket(&mut reserved.nodes, buckets, |(hash, ..)| *hash);
        }
        if reserved.uncounted.len() > 4 * reserved.nodes.len() {
            reserved.uncounted.clear();
        } else if !reserved.uncounted.is_empty() {
            let next = (notes.counted.at + cluster.site.node_heartbeat_ms, reservation.node);
            reserved.uncounted.push(Reverse((next, reservation.id.number)));
        }
        reserved
    }

    /// Takes a reservation's node from those of its key.
    pub(super) fn unlist_reserved(&mut self, cluster: &Cluster, reservation: &Reservation) -> &mut ReservedNodes {
        self.count_skips_of(cluster, reservation);
        let reserved = self.apps[reservation.id.app].attempt.key(reservation.slot).reserved.get_or_insert_default();
        let first = reserved.position(self.nodes[reservation.node.index()].hash, false);
        if let Some(offset) = reserved.nodes[first..].iter().position(|(_, node, _)| *node == reservation.node) {
            reserved.nodes.remove(first + offset);
        }
        reserved
    }

    /// Adds the skipped heartbeats of all the key's reserved nodes to its counters.
    pub(super) fn count_skips(&mut self, cluster: &Cluster, app: AppId, slot: KeySlot) {
        let Some(reserved) = &mut self.apps[app].attempt.key(slot).reserved else { return };
        let is_current = reserved.uncounted.peek().is_some_and(|Reverse((first, _))| *first >= cluster.next_beat());
        if is_current || !cluster.is_skipping() || self.sweeper.is_some() {
            return;
        }
        let mut uncounted = std::mem::take(&mut reserved.uncounted);
        if uncounted.is_empty() {
            let reservations = reserved.iter().filter_map(|(node, _)| cluster.node(node).reservation);
            uncounted.extend(reservations.map(|held| Reverse(((Millis::MIN, held.node), held.id.number))));
        }
        while let Some(&Reverse((beat, number))) = uncounted.peek().filter(|first| first.0.0 < cluster.next_beat()) {
            uncounted.pop();
            let reservation = cluster.node(beat.1).reservation.as_ref();
            let Some(reservation) = reservation.filter(|held| (held.id.app, held.id.number) == (app, number)) else {
                continue;
            };
            self.count_skips_of(cluster, reservation);
            let interval = cluster.site.node_heartbeat_ms;
            let next = (self.nodes[beat.1.index()].counted.at + interval, beat.1);
            let is_silent = next < cluster.next_beat();
            uncounted.push(Reverse((if is_silent { (cluster.now + interval, beat.1) } else { next }, number)));
        }
        self.apps[app].attempt.key(slot).reserved.get_or_insert_default().uncounted = uncounted;
    }

    /// Adds the skipped heartbeats of one reserved node to its key's counters.
    pub(super) fn count_skips_of(&mut self, cluster: &Cluster, reservation: &Reservation) {
        let (node, counted) = (reservation.node, Counted::so_far(cluster, reservation.node));
        let before = std::mem::replace(&mut self.nodes[node.index()].counted, counted);
        let skips = (counted.skips - before.skips) as i64;
        let key = self.apps[reservation.id.app].attempt.key(reservation.slot);
        let Some(reserved) = key.reserved.as_mut().filter(|_| skips > 0 && self.sweeper.is_none()) else { return };
        let skips_from = |(time, first_node): Beat| {
            let last_before = time - Millis::from(node >= first_node);
            skips - ((last_before - before.at) / cluster.site.node_heartbeat_ms).clamp(0, skips)
        };
        key.chances += skips_from(reserved.chances_since);
        reserved.renewals += skips_from(reserved.renewals_since);
    }
}
