//! The preemption monitor: each round picks containers, and one that is picked again after its wait is killed.
//!
//! A round notes what each queue holds and wants ([`claims`]), and works out what it ought to hold and so give up
//! ([`ideal`], by [`filling`]). Then each kind of preemption that is on adds to the [`picks`], out of one budget:
//! [`queue_priority`], [`reserved`], [`between_queues`] and [`within_queue`]. [`lazy`] puts kills off.

mod between_queues;
mod borrowed;
mod claims;
mod filling;
mod ideal;
mod lazy;
mod picks;
mod queue_priority;
mod reserved;
mod within_queue;

use rustc_hash::FxHashMap;

use self::between_queues::LeafOrder;
use self::borrowed::StandIns;
use self::claims::{ChangedLeaves, Claims};
use self::ideal::Aim;
use self::lazy::Condemned;
pub(super) use self::lazy::Evictions;
use self::picks::{Picks, Victim};
use super::Capacity;
use super::calculator::scale;
use crate::conf::capacity::Preemption;
use crate::model::{ContainerId, Exit, Millis, NEVER, NodeId, QueueId, Resource};
use crate::rm::scheduler::Policy;
use crate::rm::scheduler::roster::Roster;
use crate::rm::{Cluster, Node, NodeState};

/// What the monitor keeps between rounds.
#[derive(Debug, Default)]
pub(super) struct Monitor {
    /// Whether the last round picked nothing, and nothing that it read has changed since.
    is_settled: bool,
    warned_at: FxHashMap<ContainerId, Millis>,
    /// `None` when the tree has changed.
    leaf_order: Option<LeafOrder>,
    pub roster: Roster,
    condemned: Condemned,
    stand_ins: StandIns,
    changed_leaves: ChangedLeaves,
    /// As of the last round.
    claims: Claims,
}

impl Monitor {
    /// Must be called when the queues or their capacities change.
    pub fn tree_changed(&mut self) {
        self.is_settled = false;
        self.leaf_order = None;
    }

    pub fn node_changed(&mut self, cluster: &Cluster, node: NodeId) {
        self.roster.note(cluster, node);
        if cluster.node(node).state == NodeState::Gone {
            self.condemned.forget_node(node);
        }
    }

    #[inline]
    pub fn leaf_changed(&mut self, leaf: QueueId) {
        self.is_settled = false;
        self.changed_leaves.insert(leaf);
    }
}

/// One round's work. The scheduler's state stays as it is until the round is over, apart from its caches.
struct Round<'a> {
    capacity: &'a mut Capacity,
    cluster: &'a mut Cluster,
    conf: Preemption,
    claims: Claims,
    picks: Picks,
    /// The nodes whose reservations are to be dropped at once.
    cancelled: Vec<NodeId>,
    /// Whether a later round could decide otherwise merely because time has passed.
    is_provisional: bool,
}

/// Hadoop's monitor has thrown an exception. It logs that, and warns or kills nothing in this round.
struct Abandoned;

impl Capacity {
    pub(super) fn preempt(&mut self, cluster: &mut Cluster) {
        let Some(conf) = self.conf.preemption else { return };
        self.catch_up(cluster);
        self.monitor.stand_ins.forget_those_gone(cluster);
        self.monitor.condemned.forget_those_gone(cluster);
        let clears_nodes = conf.serves_reservations || conf.queue_priority.is_some();
        if clears_nodes {
            self.monitor.roster.sort(cluster);
        }
        let mut claims = std::mem::take(&mut self.monitor.claims);
        let mut changed_leaves = self.monitor.changed_leaves.take();
        if self.monitor.leaf_order.is_none() || claims.partition_count() != cluster.partitions.len() {
            self.monitor.leaf_order = Some(LeafOrder::of(self, cluster));
            claims.start_afresh(self, cluster);
            changed_leaves = cluster.queues.iter().filter(|queue| cluster.queues.children(*queue).is_empty()).collect();
        }
        claims.take_stock(self, cluster, changed_leaves);
        let picks = Picks::within(scale(&cluster.total, conf.budget_per_round.into()));
        let mut round =
            Round { capacity: self, cluster, conf, claims, picks, cancelled: Vec::new(), is_provisional: false };
        let outcome = round.pick();
        let Round { claims, picks, cancelled, is_provisional, .. } = round;
        self.monitor.claims = claims;
        self.monitor.is_settled = !(is_provisional || (clears_nodes && has_room_to_come(cluster)));
        if conf.observe_only {
            return;
        }
        cancelled.into_iter().for_each(|node| self.drop_reservation(cluster, node));
        if outcome.is_ok() {
            picks.in_order_of_notice().for_each(|(victim, wait_ms)| self.warn_or_kill(cluster, &victim, wait_ms));
            self.monitor.warned_at.retain(|_, warned_at| cluster.now < forgotten_at(*warned_at, &conf));
        }
    }

    pub(super) fn preemption_useful_from(&self) -> Millis {
        match &self.conf.preemption {
            Some(conf) if self.monitor.is_settled => {
                self.monitor.warned_at.values().min().map_or(NEVER, |warned_at| forgotten_at(*warned_at, conf))
            }
            _ => 0,
        }
    }

    fn warn_or_kill(&mut self, cluster: &mut Cluster, victim: &Victim, wait_ms: Millis) {
        self.monitor.is_settled = false;
        match self.monitor.warned_at.get(&victim.id) {
            None => {
                self.monitor.warned_at.insert(victim.id, cluster.now);
                cluster.mark_for_preemption(victim.id);
            }
            Some(warned_at) if warned_at + wait_ms <= cluster.now => {
                self.monitor.warned_at.remove(&victim.id);
                self.kill(cluster, victim);
            }
            Some(_) => {}
        }
    }

    fn kill(&mut self, cluster: &mut Cluster, victim: &Victim) {
        if self.conf.lazy_preemption {
            self.condemn(cluster, victim);
        } else if victim.is_stand_in {
            self.kill_stand_in(cluster, victim);
        } else if cluster.node(victim.node).reservation.is_some_and(|held| held.id == victim.id) {
            self.drop_reservation(cluster, victim.node);
        } else {
            self.end_container(cluster, victim.id, Exit::PREEMPTED);
        }
    }
}

impl Round<'_> {
    fn pick(&mut self) -> Result<(), Abandoned> {
        let conf = self.conf;
        if let Some(settings) = conf.queue_priority {
            self.pick_for_queue_priority(settings);
            self.picks.close_batch(conf.wait_ms);
        }
        if conf.serves_reservations {
            self.pick_for_reservations();
            self.picks.close_batch(conf.wait_ms);
        }
        self.pick_between_queues(if conf.counts_reserved_demand { Aim::Reservations } else { Aim::Guarantees })?;
        self.picks.close_batch(conf.wait_ms);
        if let Some(wait_ms) = conf.balancing_wait_ms {
            self.pick_between_queues(Aim::Balance)?;
            self.picks.close_batch(wait_ms);
        }
        if let Some(settings) = conf.intra_queue {
            self.pick_within_queues(settings)?;
            self.picks.close_batch(conf.wait_ms);
        }
        Ok(())
    }
}

/// Hadoop uses the ordinary wait here, also for a warning with a longer one, which then never leads to a kill.
fn forgotten_at(warned_at: Millis, conf: &Preemption) -> Millis {
    warned_at + 2 * conf.wait_ms + 1
}

/// Whether a node still holds room for a container that has ended. It gets that back without a word to the queues.
fn has_room_to_come(cluster: &Cluster) -> bool {
    cluster.live_nodes().map(Node::allocated).sum::<Resource>() != cluster.used
}
