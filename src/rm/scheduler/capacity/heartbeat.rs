//! A node's heartbeat: rounds of proposing and committing, and which heartbeats can be left out.

use super::Capacity;
use super::amount::{Amount, Megabytes};
use super::app::AppState;
use super::lane::Route;
use super::placement::{Action, Proposal};
use super::preemption::Evictions;
use crate::model::{Locality, NodeId, PartitionId, Resource};
use crate::rm::{Cluster, NodeState, Rank};

/// The default cap on the proposals of one heartbeat.
const MAX_REFUSALS: usize = 100;

impl Capacity {
    /// Gives a node containers until it is full or reserved, or a cap for one heartbeat is reached.
    #[inline]
    pub(super) fn fill(&mut self, cluster: &mut Cluster, node: NodeId) {
        let caps = self.conf.per_heartbeat;
        let (mut off_switch, mut refusals) = (0, 0);
        for _ in 0..caps.containers {
            let Some((proposal, is_committed)) = self.round(cluster, node) else { return };
            off_switch += i32::from(proposal.locality == Locality::Any);
            refusals += usize::from(!is_committed);
            // Without a cap, Hadoop makes a refused proposal for ever, unless a delay runs out first.
            let is_stuck = caps.containers == i32::MAX && refusals > cluster.node_count.max(MAX_REFUSALS);
            if proposal.action == Action::Reserve || off_switch >= caps.off_switch || is_stuck {
                return;
            }
        }
    }

    /// Makes at most one proposal for an unreserved node, and says whether it was committed.
    #[inline]
    pub(super) fn round(&mut self, cluster: &mut Cluster, node: NodeId) -> Option<(Proposal, bool)> {
        if !self.has_room(cluster, node) {
            None
        } else if self.calc.dominant {
            self.round_in::<Resource>(cluster, node)
        } else {
            self.round_in::<Megabytes>(cluster, node)
        }
    }

    #[inline]
    fn round_in<A: Amount>(&mut self, cluster: &mut Cluster, node: NodeId) -> Option<(Proposal, bool)> {
        let (route, proposal) = routes(cluster, cluster.node(node).partition)
            .find_map(|route| Some((route, self.walk::<A>(cluster, node, route)?)))?;
        self.restart_delays(cluster, route, proposal);
        let (leaf, size) = (self.apps[proposal.app].leaf, cluster.size(proposal.size));
        let evictions = self.evictions(cluster, leaf, cluster.node(node), &size).unwrap_or_default();
        let freed = match proposal.action {
            Action::Reserve => Some(Resource::ZERO),
            Action::Grant | Action::Swap(_) => self.freed_by(cluster, &evictions, cluster.node(node), &size),
        };
        let is_allowed = cluster.node(node).state == NodeState::Running
            && freed.is_some_and(|freed| self.is_within_limits(cluster, route, proposal, A::of(&freed)));
        if is_allowed {
            self.commit(cluster, node, proposal, &evictions);
        }
        Some((proposal, is_allowed))
    }

    #[inline(always)]
    pub(super) fn has_room(&self, cluster: &Cluster, node: NodeId) -> bool {
        self.calc.holds(&self.room_on(cluster, cluster.node(node)), &self.calc.step)
    }

    /// A proposal restarts the key's counters even if it is then refused.
    #[inline(always)]
    fn restart_delays(&mut self, cluster: &Cluster, route: Route, proposal: Proposal) {
        self.touch(self.apps[proposal.app].leaf);
        let counters = self.apps[proposal.app].attempt.key(proposal.slot);
        if proposal.locality == Locality::Node
            || (proposal.locality == Locality::Rack && self.conf.locality.rack_resets)
        {
            counters.chances = 0;
            counters.reserved.iter_mut().for_each(|reserved| reserved.chances_since = cluster.next_beat());
        }
        if route.partition == PartitionId::DEFAULT {
            counters.missed = 0;
        }
    }

    /// The walk compares dominant shares, so what it proposes can still be too much of some other type.
    #[inline(always)]
    fn is_within_limits<A: Amount>(&mut self, cluster: &Cluster, route: Route, proposal: Proposal, freed: A) -> bool {
        let (&AppState { leaf, user, .. }, partition) = (&self.apps[proposal.app], route.partition);
        let swapped = match proposal.action {
            Action::Swap(node) => cluster.node(node).reservation.as_ref(),
            Action::Grant | Action::Reserve => None,
        };
        let given_up = swapped.map_or(freed, |held| freed + A::of(&cluster.size(held.size)));
        let limit = A::of(&self.cached_user_limit(cluster, leaf, partition, route.among()));
        let (users, calc) = (&self.leaf(leaf).users, &self.calc);
        let held = A::of(&users[user].usage[partition].used) - given_up;
        let growth = A::of(&cluster.size(proposal.size)) - given_up;
        let total = &cluster.partitions[partition.index()].total;
        !users.weighted(calc, user, limit).less(held, calc, &self.total)
            && cluster.queues.lineage(leaf).all(|queue| {
                let max = if route.borrows { total } else { &self.shares[(queue, partition)].max };
                (A::of(&self.usage(queue, partition).used) + growth).fits(A::of(max), calc)
            })
    }

    #[inline(always)]
    fn commit(&mut self, cluster: &mut Cluster, node: NodeId, proposal: Proposal, evictions: &Evictions) {
        let Proposal { app, slot, locality, size, action } = proposal;
        let (leaf, partition) = (self.apps[app].leaf, cluster.node(node).partition);
        if action == Action::Reserve {
            let reservation = cluster.reserve(app, slot, node, size);
            self.track_reservation(cluster, &reservation);
        } else {
            let (_, change) = cluster.grant(app, slot, node, locality, size);
            self.note_demand(cluster, app, change);
        }
        self.evict(cluster, leaf, evictions);
        if let Action::Swap(other) = action {
            self.drop_reservation(cluster, other);
        }
        self.charge(cluster, app, partition, cluster.size(size));
        self.usage_changed(app);
        self.enforce_maximums(cluster, leaf, partition);
    }

    /// An unreserved node ranks by its free memory.
    #[inline]
    pub(super) fn rank_node(&self, cluster: &Cluster, id: NodeId) -> Rank {
        let node = cluster.node(id);
        match &node.reservation {
            Some(reservation) if self.can_sleep(cluster, node, reservation) => Rank::IDLE,
            Some(_) => Rank::ALWAYS,
            None if self.conf.asynchronous.is_some() => Rank::IDLE,
            None if self.sweeper.is_some() => Rank::LOWEST,
            None if self.has_room(cluster, id) => Rank::of(self.room_on(cluster, node).memory_mb()),
            None => Rank::IDLE,
        }
    }

    /// The least free memory with which a heartbeat could change anything.
    #[inline]
    pub(super) fn useful_rank(&self, cluster: &Cluster, partition: PartitionId) -> Rank {
        if self.sweeper.is_some() {
            return if self.is_worth_sweeping(cluster, partition) { Rank::LOWEST } else { Rank::ALWAYS };
        }
        let of_route = |route: Route| {
            if self.usage(self.root, route.wanted()).asking_keys == 0 {
                return Rank::ALWAYS;
            }
            let Some(memo) = self.root_memo(route) else { return Rank::LOWEST };
            let useful = memo.useful_mb().map_or(Rank::ALWAYS, Rank::of);
            if memo.lets_nodes_sleep() { useful } else { Rank::LOWEST }
        };
        routes(cluster, partition).map(of_route).min().unwrap_or(Rank::ALWAYS)
    }

    /// Counts the visits of the heartbeats that `useful_rank` has had left out.
    #[inline]
    pub(super) fn count_sleepers(&mut self, skipped_in: &dyn Fn(PartitionId) -> u64) {
        for lane in self.lanes.iter_mut().filter(|_| self.sweeper.is_none()) {
            let memo = &mut lane.stops[self.root.index()].memo;
            if memo.counts && memo.lets_nodes_sleep() {
                memo.repeat_as_before(skipped_in(lane.route.partition) as i64);
            }
        }
    }
}

/// The walks that a node of this partition is taken on, until one gives something.
#[inline]
pub(super) fn routes(cluster: &Cluster, partition: PartitionId) -> impl Iterator<Item = Route> + use<> {
    let count = if cluster.partitions[partition.index()].is_exclusive { 1 } else { 2 };
    (0..count).map(move |second| Route { partition, borrows: second == 1 })
}
