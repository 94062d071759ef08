//! Reservations: making, fulfilling and dropping them, and when a reserved node may sleep.

use super::Capacity;
use super::placement::first_level;
use super::reserved_nodes::Counted;
use crate::model::{AppId, ContainerId, Locality, NodeId, SizeId};
use crate::rm::{Cluster, KeySlot, KeyTable, Node, NodeState, Reservation};

/// What the scheduler keeps for every node.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct NodeNotes {
    /// Decides Hadoop's order of nodes.
    pub hash: i32,
    /// The last reservation that was moved here from another node.
    pub moved_in: Option<ContainerId>,
    pub counted: Counted,
}

/// The size of a key's containers, if a node without room for one would always just renew its reservation.
fn sleeping_size(key: &KeyTable) -> Option<SizeId> {
    (key.any.count > 0 && !key.may_be_strict() && !key.has_mixed_sizes()).then_some(key.any.size)
}

impl Capacity {
    /// A reserved node's heartbeat. No limit of a queue or user applies: the reservation has been charged.
    pub(super) fn serve_reservation(&mut self, cluster: &mut Cluster, reservation: Reservation) {
        let Reservation { slot, node: id, .. } = reservation;
        let app = reservation.id.app;
        let leaf = self.apps[app].leaf;
        self.touch(leaf);
        self.count_skips_of(cluster, &reservation);
        let (attempt, node) = (&cluster.apps[app].attempt, cluster.node(id));
        let key = &attempt.asks[slot];
        if key.any.count <= 0 {
            return self.drop_reservation(cluster, id);
        }
        if attempt.avoids(node) {
            return;
        }
        self.apps[app].attempt.key(slot).chances += 1;
        let rack_delay = self.conf.locality.node.into();
        let may_relax =
            |this: &mut Self, level| level == Locality::Any || this.chances_below(cluster, app, slot, rack_delay) < 0;
        let place = |this: &mut Self, level, size| {
            let size = cluster.size(size);
            this.calc.fits(&size, &node.total).then(|| (level, this.evictions(cluster, leaf, node, &size)))
        };
        match first_level(self, (key, node), may_relax, place) {
            Ok(_) if node.state != NodeState::Running => {}
            Ok((_, Some(evictions)))
                if self.freed_by(cluster, &evictions, node, &cluster.size(reservation.size)).is_none() => {}
            Ok((locality, Some(evictions))) => {
                self.untrack_reservation(cluster, &reservation);
                let (container, change) = cluster.grant(app, slot, id, locality, reservation.size);
                self.note_fulfilled(&container);
                self.note_demand(cluster, app, change);
                self.evict(cluster, leaf, &evictions);
            }
            Ok((_, None)) => self.apps[app].attempt.key(slot).reserved.get_or_insert_default().renewals += 1,
            Err(_) => {}
        }
    }

    /// By how much a key's chances are below a delay, which is never more than the number of nodes. Once that is
    /// negative, it does not matter by how much, so skipped heartbeats are left uncounted.
    #[inline(always)]
    pub(super) fn chances_below(&mut self, cluster: &Cluster, app: AppId, slot: KeySlot, delay: i64) -> i64 {
        let delay = delay.min(cluster.node_count as i64);
        let key = self.apps[app].attempt.key(slot);
        if key.chances > delay || key.reserved.is_none() {
            return delay - key.chances;
        }
        self.count_skips(cluster, app, slot);
        delay - self.apps[app].attempt.key(slot).chances
    }

    /// Follows a reservation that has been put on its node. The caller charges it.
    pub(super) fn track_reservation(&mut self, cluster: &Cluster, reservation: &Reservation) {
        self.count_reservation(cluster, reservation, 1);
        let reserved = self.list_reserved(cluster, reservation);
        (reserved.renewals, reserved.renewals_since) = (0, cluster.next_beat());
        reserved.sleeps_with = sleeping_size(&cluster.apps[reservation.id.app].attempt.asks[reservation.slot]);
    }

    /// Follows a reservation that is leaving its node. It stays charged.
    fn untrack_reservation(&mut self, cluster: &Cluster, reservation: &Reservation) {
        self.count_reservation(cluster, reservation, -1);
        let reserved = self.unlist_reserved(cluster, reservation);
        (reserved.renewals, reserved.renewals_since) = (0, cluster.next_beat());
        if reserved.count() == 0 {
            self.apps[reservation.id.app].attempt.key(reservation.slot).reserved = None;
        }
    }

    fn count_reservation(&mut self, cluster: &Cluster, reservation: &Reservation, more: i64) {
        let (app, partition) = (reservation.id.app, cluster.node(reservation.node).partition);
        let size = cluster.size(reservation.size) * more;
        self.count_reserved(self.apps[app].leaf, partition, size);
        self.apps[app].attempt.reserved.add(partition, size);
    }

    /// Takes a reservation to an unreserved node of the same partition. Its key's renewals go on counting.
    pub(super) fn move_reservation(&mut self, cluster: &mut Cluster, reservation: Reservation, node: NodeId) {
        let moved = Reservation { node, ..reservation };
        self.touch(self.apps[moved.id.app].leaf);
        self.unlist_reserved(cluster, &reservation);
        cluster.unreserve(reservation.node);
        cluster.put_reservation(moved);
        self.list_reserved(cluster, &moved);
        self.note_room(cluster, reservation.node);
        self.nodes[node.index()].moved_in = Some(moved.id);
    }

    /// Cancels a node's reservation, if it has one, and takes back its charge.
    pub(super) fn drop_reservation(&mut self, cluster: &mut Cluster, node: NodeId) {
        if let Some(reservation) = cluster.unreserve(node) {
            self.untrack_reservation(cluster, &reservation);
            self.refund(cluster, reservation.id.app, cluster.node(node).partition, cluster.size(reservation.size));
            self.discharge(cluster, reservation.id);
            self.note_room(cluster, node);
        }
    }

    /// Whether the node's next heartbeats would do nothing but count one chance and one renewal each.
    #[inline]
    pub(super) fn can_sleep(&self, cluster: &Cluster, node: &Node, reservation: &Reservation) -> bool {
        let attempt = &cluster.apps[reservation.id.app].attempt;
        let Some(size) = sleeping_size(&attempt.asks[reservation.slot]).map(|size| cluster.size(size)) else {
            return false;
        };
        node.state == NodeState::Running
            && !attempt.avoids(node)
            && self.calc.fits(&size, &node.total)
            && !self.calc.holds(&self.room_on(cluster, node), &size)
    }

    /// Has a key's reserved nodes ranked again if its rows have changed in a way that could wake them.
    #[inline]
    pub(super) fn review_sleep(&mut self, cluster: &mut Cluster, app: AppId, slot: KeySlot) {
        if let Some(reserved) = &mut self.apps[app].attempt.key(slot).reserved {
            let size = sleeping_size(&cluster.apps[app].attempt.asks[slot]);
            if std::mem::replace(&mut reserved.sleeps_with, size) != size {
                rerank_reserved(cluster, app);
            }
        }
    }
}

pub(super) fn rerank_reserved(cluster: &mut Cluster, app: AppId) {
    for position in 0..cluster.apps[app].attempt.reserved_nodes.len() {
        cluster.rerank(cluster.apps[app].attempt.reserved_nodes[position]);
    }
}
