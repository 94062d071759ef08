//! Preemption. A scan after each update tick finds who is starved. A round of preemption then marks victims for
//! them, gives them claims on the victims' nodes, and kills the victims of earlier rounds whose wait is over.

mod claims;
mod rows;
mod starvation;
mod victims;

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::Fair;
use super::search::Choice;
use crate::model::{AppId, Ask, ContainerId, Exit, Millis, NEVER, NodeId, PlaceId, QueueId, Resource};
use crate::rm::scheduler::Policy;
use crate::rm::{AttemptState, Cluster, Container, ContainerState, Held, KeySlot};

/// The cluster-wide state.
#[derive(Debug, Default)]
pub(super) struct Preemption {
    scans: starvation::Scans,
    starved: starvation::StarvedApps,
    /// By node, oldest first.
    claims: Vec<Vec<claims::Claim>>,
    /// The victims that are still alive.
    marked: FxHashSet<ContainerId>,
    /// Each victim and when it is killed, soonest first.
    kills: VecDeque<(Millis, ContainerId)>,
}

/// One leaf's part of the state.
#[derive(Debug, Default)]
pub(super) struct LeafPreemption {
    scan: starvation::LeafScan,
    claimants: Vec<AppId>,
}

/// One attempt's part of the state.
#[derive(Debug, Default)]
pub(super) struct AppPreemption {
    hunger: starvation::Hunger,
    claimed_nodes: FxHashSet<NodeId>,
    /// Whether its claims were valid when that was last looked at.
    has_valid_claims: bool,
    /// The sum of its containers that are victims.
    marked: Resource,
    may_lose_master: bool,
    rows: rows::RowOrder,
}

impl Preemption {
    pub fn new_leaf(&mut self, now: Millis) -> LeafPreemption {
        LeafPreemption { scan: self.scans.new_leaf(now), claimants: Vec::new() }
    }

    pub fn next_useful_round(&self) -> Millis {
        if self.starved.is_empty() { self.kills.front().map_or(NEVER, |(time, _)| *time) } else { 0 }
    }
}

impl LeafPreemption {
    /// The applications that have claims.
    pub fn claimants(&self) -> impl Iterator<Item = AppId> {
        self.claimants.iter().copied()
    }
}

impl AppPreemption {
    /// Whether the last scan that reached it found it starved for its leaf's minimum.
    #[inline]
    pub fn lacks_min_share(&self) -> bool {
        !self.hunger.min_share.is_zero()
    }

    #[inline]
    pub fn has_claim_on(&self, node: NodeId) -> bool {
        !self.claimed_nodes.is_empty() && self.claimed_nodes.contains(&node)
    }
}

impl Fair {
    pub(super) fn new_app_preemption(&self, cluster: &Cluster, leaf: QueueId) -> AppPreemption {
        let settings = self.settings.preemption.as_ref();
        AppPreemption {
            hunger: starvation::Hunger::new(cluster.now),
            may_lose_master: settings.is_some_and(|settings| settings.takes_masters_of(cluster.queues.path(leaf))),
            ..AppPreemption::default()
        }
    }

    pub(super) fn log_asks(&mut self, cluster: &mut Cluster, id: AppId, asks: &[Ask]) {
        if self.settings.preemption.is_some() && !asks.is_empty() {
            self.apps[id].preemption.rows.note_asks(cluster, id, asks);
        }
    }

    /// The ResourceManager's own ask, for the ApplicationMaster, comes through no allocate call.
    pub(super) fn log_master_ask(&mut self, cluster: &Cluster, id: AppId, slot: KeySlot) {
        let attempt = &cluster.apps[id].attempt;
        if self.settings.preemption.is_some() && attempt.state == AttemptState::Scheduled {
            self.apps[id].preemption.rows.note_sent(cluster, attempt.asks[slot].key, slot, [PlaceId::ANY].into_iter());
        }
    }

    #[inline]
    pub(super) fn note_grant_for_preemption(
        &mut self,
        cluster: &Cluster,
        node: NodeId,
        choice: &Choice,
        size: Resource,
    ) {
        if self.settings.preemption.is_some() {
            self.apps[choice.app].preemption.rows.note_grant(cluster, node, choice);
            self.settle_claim(node, choice.app, size);
        }
    }

    #[inline]
    pub(super) fn note_end_for_preemption(&mut self, cluster: &Cluster, container: &Container) {
        if self.settings.preemption.is_none() {
            return;
        }
        let app = &mut self.apps[container.id.app].preemption;
        if !app.marked.is_zero() && self.preemption.marked.remove(&container.id) {
            app.marked -= cluster.size(container.size);
        }
        // The rows of a container that was never handed over are about to be put back.
        if container.state == ContainerState::Allocated {
            let node = cluster.node(container.node);
            app.rows.note_sent(cluster, container.key, container.slot, rows::charged_places(container.locality, node));
        }
    }

    /// One round of preemption. A victim is killed even if the starvation has ended meanwhile.
    pub(super) fn preempt(&mut self, cluster: &mut Cluster) {
        let Some(settings) = &self.settings.preemption else { return };
        let (kill_at, cool_until) = (cluster.now + settings.wait_before_kill_ms, cluster.now + settings.cool_down_ms);
        let mut hunt = victims::Hunt::default();
        while let Some((app, lacking)) = self.take_starved() {
            for wanted in self.apps[app].preemption.rows.to_preempt_for(cluster, app, lacking) {
                self.roster.sort(cluster);
                for _ in 0..wanted.count {
                    let Some((node, victims)) = hunt.find(self, cluster, &wanted) else { break };
                    let freed = victims.iter().map(|victim| self.mark(cluster, *victim, kill_at)).sum();
                    self.add_claim(cluster, node, app, freed);
                }
            }
            self.cool_down(app, cool_until);
        }
        while let Some((_, victim)) = self.preemption.kills.pop_front_if(|(time, _)| *time <= cluster.now) {
            self.end_container(cluster, victim, Exit::PREEMPTED);
        }
    }

    fn mark(&mut self, cluster: &mut Cluster, victim: Held, kill_at: Millis) -> Resource {
        let size = cluster.size(victim.size);
        cluster.mark_for_preemption(victim.id);
        self.apps[victim.id.app].preemption.marked += size;
        self.preemption.marked.insert(victim.id);
        self.preemption.kills.push_back((kill_at, victim.id));
        size
    }
}

/// `from - amount`, with memory and vcores raised to 0. Hadoop leaves custom types negative, which then counts as
/// "something left".
fn what_is_left(from: Resource, amount: Resource) -> Resource {
    let mut left = from - amount;
    [Resource::MEMORY, Resource::VCORES].into_iter().for_each(|i| left[i] = left[i].max(0));
    left
}
