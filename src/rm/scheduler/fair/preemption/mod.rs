//! Preemption. A scan after each update tick finds who is starved. A round of preemption then marks victims for
//! them, gives them claims on the victims' nodes, and kills the victims of earlier rounds whose wait is over.

mod claims;
mod echoes;
mod rows;
mod starvation;
mod surveys;
mod victims;

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Fair;
use crate::model::{
    AppId, Ask, ContainerId, Exit, Millis, NEVER, NodeId, PlaceId, QueueId, Resource, prefetch, prefetch_head,
};
use crate::rm::scheduler::Policy;
use crate::rm::{AttemptState, Cluster, Container, ContainerState, Held, KeySlot, java_order};

/// The cluster-wide state.
#[derive(Debug, Default)]
pub(super) struct Preemption {
    scans: starvation::Scans,
    starved: starvation::StarvedApps,
    /// By node.
    claims: Vec<claims::NodeClaims>,
    /// What is left of each claim.
    owed: FxHashMap<(NodeId, AppId), Resource>,
    /// By node.
    surveys: Vec<Option<surveys::Survey>>,
    /// The victims that are still alive.
    marked: FxHashSet<ContainerId>,
    /// Each victim and when it is killed, soonest first.
    kills: VecDeque<(Millis, ContainerId)>,
    echoes: echoes::Echoes,
}

/// One leaf's part of the state.
#[derive(Debug, Default)]
pub(super) struct LeafPreemption {
    scan: starvation::LeafScan,
    claimants: Vec<AppId>,
    watched: Vec<AppId>,
}

/// One attempt's part of the state.
#[derive(Debug, Default)]
#[repr(C)]
pub(super) struct AppPreemption {
    /// The sum of its containers that are victims.
    marked: Resource,
    /// The least of its containers that surveys have found it unable to spare.
    watched_for: Option<Resource>,
    may_lose_master: bool,
    /// Whether its claims were valid when that was last looked at.
    has_valid_claims: bool,
    claimed_nodes: FxHashSet<NodeId>,
    hunger: starvation::Hunger,
    /// Scans leave it out until then.
    pub cools_until: Millis,
    rows: rows::RowOrder,
}

impl Preemption {
    pub fn new_leaf(&mut self, now: Millis) -> LeafPreemption {
        LeafPreemption { scan: self.scans.new_leaf(now), ..LeafPreemption::default() }
    }

    /// For when the nodes or the settings have changed.
    pub fn forget_surveys(&mut self) {
        self.surveys.clear();
    }

    #[inline]
    pub fn prefetch(&self, node: NodeId) {
        self.claims.get(node.index()).inspect(|claims| prefetch_head(*claims, claims::HOT_BYTES));
        self.surveys.get(node.index()).inspect(|survey| prefetch(*survey));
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
            self.preemption.echoes.note_asks(cluster, id, asks);
        }
    }

    pub(super) fn log_demand(&mut self, cluster: &Cluster, id: AppId, slot: KeySlot) {
        let attempt = &cluster.apps[id].attempt;
        self.preemption.echoes.note_demand(&attempt.asks[slot]);
        // The ResourceManager's own ask, for the ApplicationMaster, comes through no allocate call.
        if self.settings.preemption.is_some() && attempt.state == AttemptState::Scheduled {
            self.apps[id].preemption.rows.note_sent(cluster, attempt.asks[slot].key, slot, [PlaceId::ANY].into_iter());
        }
    }

    /// The application's usage already includes the grant.
    #[inline]
    pub(super) fn note_grant_for_preemption(&mut self, cluster: &mut Cluster, container: &Container) {
        if self.settings.preemption.is_some() {
            let Container { id: ContainerId { app, .. }, node, key, locality, size, .. } = *container;
            self.apps[app].preemption.rows.note_grant(cluster, container);
            self.preemption.echoes.note_grant(cluster, app, key, locality, cluster.node(node));
            let hashes = cluster.held_on(node).map(|held| java_order::container_hash(held.id));
            cluster.nodes[node.index()].most_held =
                java_order::most_entries_after_collisions(cluster.node(node).most_held, hashes);
            self.settle_claim(node, app, cluster.size(size));
            self.watch_grant(cluster, node, app, cluster.size(size));
        }
    }

    #[inline]
    pub(super) fn note_end_for_preemption(&mut self, cluster: &Cluster, container: &Container) {
        if self.settings.preemption.is_none() {
            return;
        }
        let app = &mut self.apps[container.id.app].preemption;
        let is_victim = !app.marked.is_zero() && self.preemption.marked.remove(&container.id);
        if is_victim {
            app.marked -= cluster.size(container.size);
        }
        // The rows of a container that was never handed over are about to be put back.
        if container.state == ContainerState::Allocated {
            let node = cluster.node(container.node);
            app.rows.note_sent(cluster, container.key, container.slot, rows::charged_places(container.locality, node));
            self.preemption.echoes.note_refund(container, node, is_victim);
        }
    }

    /// One round of preemption. A victim is killed even if the starvation has ended meanwhile.
    pub(super) fn preempt(&mut self, cluster: &mut Cluster) {
        let Some(settings) = &self.settings.preemption else { return };
        let (kill_at, cool_until) = (cluster.now + settings.wait_before_kill_ms, cluster.now + settings.cool_down_ms);
        let mut hunt = victims::Hunt::default();
        while let Some((app, lacking)) = self.take_starved() {
            for wanted in self.apps[app].preemption.rows.wanted_within(cluster, app, lacking) {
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
            if cluster.container(victim).is_some() {
                self.end_container(cluster, victim, Exit::PREEMPTED);
                self.preemption.echoes.take(victim);
            } else {
                self.echo_refund(cluster, victim);
            }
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
