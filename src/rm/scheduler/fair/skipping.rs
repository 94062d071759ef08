//! Which heartbeats could change anything.
//!
//! An unreserved node is ranked by the largest size that fits on it, and the root's appetite names the smallest that
//! is wanted. A reserved node sleeps until its reservation may have become invalid. Whatever these tests cannot rule
//! out is delivered, until a whole round of heartbeats has changed nothing.

use super::Fair;
use super::appetite::SizeMask;
use crate::model::{AppId, Millis, NodeId, QueueId};
use crate::rm::{Cluster, Rank, Reservation};

/// A reserved node with nothing to do.
const ASLEEP: Rank = Rank::LOWEST;
/// An unreserved node on which nothing fits. Each size class that fits adds to this.
const FULL: Rank = Rank(ASLEEP.0 + 1);
/// A node whose reservation or claims need its heartbeats, whatever is wanted elsewhere.
const BUSY: Rank = Rank(FULL.0 + SizeMask::BITS);

/// What has happened since the scheduler's state last changed.
#[derive(Debug, Default)]
pub(super) struct Rest {
    first_heartbeat: Option<Millis>,
    /// Whether every node that mattered has had a heartbeat since.
    has_lasted_a_round: bool,
    offers: u64,
    pub has_swept: bool,
}

impl Rest {
    #[inline]
    pub fn disturb(&mut self) {
        *self = Self::default();
    }

    #[inline]
    pub fn note_heartbeat(&mut self, cluster: &Cluster) {
        let first = *self.first_heartbeat.get_or_insert(cluster.now);
        self.has_lasted_a_round = cluster.now > first + cluster.site.node_heartbeat_ms;
    }

    #[inline]
    pub fn note_offer(&mut self) {
        self.offers += 1;
    }
}

impl Fair {
    #[inline]
    pub(super) fn rank_of(&self, cluster: &Cluster, id: NodeId) -> Rank {
        let node = cluster.node(id);
        match &node.reservation {
            _ if self.could_serve_claims(cluster, node) => BUSY,
            Some(reservation) if self.can_sleep(cluster, reservation) => ASLEEP,
            Some(_) => BUSY,
            None => Rank(FULL.0 + self.sizes.largest_fitting(&node.free)),
        }
    }

    #[inline]
    pub(super) fn least_useful_rank(&self) -> Rank {
        if self.cluster_has_changed {
            return Rank::LOWEST;
        }
        let appetite = &self.queues[self.root].appetite;
        let is_counting = self.delay.counts_offers() && !appetite.is_empty();
        if self.rest.has_lasted_a_round
            && !(is_counting && (1..=self.delay.offers_to_settle()).contains(&self.rest.offers))
        {
            Rank::ALWAYS
        } else if appetite.now.anywhere != 0 || is_counting {
            FULL
        } else {
            Rank(FULL.0 + appetite.now.with_room.trailing_zeros())
        }
    }

    /// Whether the reservation lacks room, and can only become invalid in ways that wake it.
    #[inline]
    fn can_sleep(&self, cluster: &Cluster, reservation: &Reservation) -> bool {
        let (id, slot) = (reservation.id.app, reservation.slot);
        !cluster.size(reservation.size).fits_in(&cluster.node(reservation.node).free)
            && self.apps[id].master.is_some()
            && self.sizes.of(cluster.apps[id].attempt.asks[slot].any.size).is_exact
    }

    /// Notes that one of the application's reservations has just been found valid.
    #[inline]
    pub(super) fn let_reservations_sleep(&mut self, id: AppId) {
        let app = &mut self.apps[id];
        if !std::mem::replace(&mut app.is_sleeper, true) {
            self.queues[app.queue].leaf.sleepers.push(id);
        }
    }

    /// Has each of the application's reservations checked at its node's next heartbeat.
    #[inline]
    pub(super) fn wake_reservations(&mut self, cluster: &mut Cluster, id: AppId) {
        let app = &mut self.apps[id];
        if std::mem::take(&mut app.is_sleeper) {
            self.queues[app.queue].leaf.sleepers.retain(|sleeper| *sleeper != id);
            cluster.poke_reserved_nodes(id);
        }
    }

    /// The same for every application in and beneath a queue.
    pub(super) fn wake_reservations_under(&mut self, cluster: &mut Cluster, id: QueueId) {
        while let Some(&app) = self.queues[id].leaf.sleepers.last() {
            self.wake_reservations(cluster, app);
        }
        for position in 0..cluster.queues.children(id).len() {
            self.wake_reservations_under(cluster, cluster.queues.children(id)[position]);
        }
    }
}
