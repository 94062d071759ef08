//! Claims: the room that victims free on a node goes first to the application that they were chosen for.
//!
//! Claims pile up by the hundred on each node when their applications are barred from starting an ApplicationMaster.
//! So a heartbeat passes over those without touching the application, and doubts only the claims that it is told to.

use std::collections::hash_map::Entry;

use super::what_is_left;
use crate::model::{AppId, NodeId, QueueId, Resource, SizeId};
use crate::rm::scheduler::fair::Fair;
use crate::rm::{Cluster, KeySlot, Node, NodeState};

/// The claims on one node.
#[derive(Debug, Default)]
#[repr(C)]
pub(super) struct NodeClaims {
    /// Oldest first.
    claimants: Vec<Claimant>,
    /// Those whose claims may have become invalid, or have lapsed, since the node's last heartbeat.
    doubted: Vec<AppId>,
    total: Resource,
    /// That of attempts which have ended. It counts as claimed until the node's next heartbeat.
    lapsed: Resource,
}

/// The part that every heartbeat reads.
pub(super) const HOT_BYTES: usize = std::mem::offset_of!(NodeClaims, lapsed);

/// An application with a claim, and a copy of what decides whether it is barred.
#[derive(Clone, Copy, Debug)]
struct Claimant {
    app: AppId,
    leaf: QueueId,
    awaited_master: Option<SizeId>,
}

impl Fair {
    #[inline]
    fn claimants_of(&self, node: NodeId) -> &[Claimant] {
        self.preemption.claims.get(node.index()).map_or(&[], |claims| &claims.claimants)
    }

    pub(super) fn claimed_on(&self, node: NodeId) -> Resource {
        self.preemption.claims.get(node.index()).map_or(Resource::ZERO, |claims| claims.total)
    }

    fn claimant(&self, cluster: &Cluster, id: AppId) -> Claimant {
        let app = &self.apps[id];
        let awaited_master = app.waits_for_master.then(|| cluster.apps[id].master_ask.size);
        Claimant { app: id, leaf: app.queue, awaited_master }
    }

    /// Whether it is known to be over its leaf's limit on ApplicationMasters.
    #[inline]
    fn is_barred(&self, claimant: &Claimant) -> bool {
        let barred = self.queues.barred_masters[claimant.leaf.index()];
        claimant.awaited_master.is_some_and(|size| barred & self.sizes.of(size).bit != 0)
    }

    /// For an application that has moved, or has begun or ceased to wait for its ApplicationMaster.
    pub fn restate_claims(&mut self, cluster: &Cluster, id: AppId) {
        let claimant = self.claimant(cluster, id);
        for node in &self.apps[id].preemption.claimed_nodes {
            let mut claimants = self.preemption.claims[node.index()].claimants.iter_mut();
            *claimants.find(|other| other.app == id).expect("it has a claim here") = claimant;
        }
    }

    pub(super) fn add_claim(&mut self, cluster: &mut Cluster, node: NodeId, id: AppId, amount: Resource) {
        self.preemption.claims.resize_with(cluster.nodes.len(), NodeClaims::default);
        let claimant = self.claimant(cluster, id);
        let (claims, app) = (&mut self.preemption.claims[node.index()], &mut self.apps[id]);
        claims.total += amount;
        *self.preemption.owed.entry((node, id)).or_default() += amount;
        if app.preemption.claimed_nodes.is_empty() {
            self.queues[app.queue].leaf.preemption.claimants.push(id);
        }
        if app.preemption.claimed_nodes.insert(node) {
            claims.claimants.push(claimant);
        }
        app.preemption.has_valid_claims = true;
        self.wake_claims_on(cluster, node);
        self.review_claims(cluster, id);
    }

    /// Takes a grant off the application's claim on the node, if it has one.
    #[inline]
    pub(super) fn settle_claim(&mut self, node: NodeId, id: AppId, granted: Resource) {
        if self.apps[id].preemption.has_claim_on(node)
            && let Entry::Occupied(mut owed) = self.preemption.owed.entry((node, id))
        {
            let settled = owed.get().each_min(granted);
            *owed.get_mut() -= settled;
            self.preemption.claims[node.index()].total -= settled;
            if owed.get().is_zero() {
                self.drop_claim(node, id);
            }
        }
    }

    fn drop_claim(&mut self, node: NodeId, id: AppId) {
        self.rest.disturb();
        let owed = self.unlist_claim(node, id);
        self.preemption.claims[node.index()].total -= owed;
        let app = &mut self.apps[id];
        app.preemption.claimed_nodes.remove(&node);
        if app.preemption.claimed_nodes.is_empty() {
            self.queues[app.queue].leaf.preemption.claimants.retain(|claimant| *claimant != id);
        }
    }

    /// Returns what was still owed.
    fn unlist_claim(&mut self, node: NodeId, id: AppId) -> Resource {
        let claimants = &mut self.preemption.claims[node.index()].claimants;
        claimants.remove(claimants.iter().position(|claimant| claimant.app == id).expect("it has a claim here"));
        self.preemption.owed.remove(&(node, id)).unwrap_or_default()
    }

    #[inline(always)]
    fn drop_invalid_claims(&mut self, node: NodeId) {
        if self.preemption.claims.get(node.index()).is_some_and(|claims| !claims.doubted.is_empty()) {
            self.settle_doubts(node);
        }
    }

    fn settle_doubts(&mut self, node: NodeId) {
        let claims = &mut self.preemption.claims[node.index()];
        if !claims.lapsed.is_zero() {
            claims.total -= std::mem::take(&mut claims.lapsed);
            self.rest.disturb();
        }
        while let Some(id) = self.preemption.claims[node.index()].doubted.pop() {
            if self.apps.get(id).is_some_and(|app| app.preemption.has_claim_on(node)) && !self.may_keep_claims(id) {
                self.drop_claim(node, id);
            }
        }
    }

    fn may_keep_claims(&self, id: AppId) -> bool {
        let app = &self.apps[id];
        self.is_starved(app)
            && !(app.preemption.hunger.fair_share.is_zero() && app.preemption.hunger.min_share.is_zero())
    }

    /// Offers the node to each claimant, oldest first, whatever the order of queues and the limits of a heartbeat.
    #[inline]
    pub fn serve_claims(&mut self, cluster: &mut Cluster, node: NodeId, available: &Resource) {
        self.drop_invalid_claims(node);
        let mut position = 0;
        while position < self.claimants_of(node).len()
            && !self.is_of_no_use(cluster, cluster.node(node))
            && let Some(barred) = self.claimants_of(node)[position..].iter().position(|next| !self.is_barred(next))
        {
            position += barred;
            let app = self.claimants_of(node)[position].app;
            self.serve_claim(cluster, node, app, available);
            position += usize::from(self.claimants_of(node).get(position).is_some_and(|claimant| claimant.app == app));
        }
    }

    fn serve_claim(&mut self, cluster: &mut Cluster, node: NodeId, app: AppId, available: &Resource) {
        let mut owed = None;
        while !owed.as_ref().is_some_and(Resource::is_zero) {
            let choice = self.search(cluster, node, available).visit_app(app);
            self.act_on_findings(cluster, available);
            let Some(choice) = choice else { return };
            let before = owed.unwrap_or_else(|| self.preemption.owed[&(node, app)]);
            if !self.carry_out(cluster, node, &choice) {
                return;
            }
            owed = Some(what_is_left(before, cluster.size(choice.size)));
        }
    }

    /// Whether the node has run out of a type that every container needs, and offers do not count.
    #[inline]
    fn is_of_no_use(&self, cluster: &Cluster, node: &Node) -> bool {
        let least = &cluster.site.minimum_allocation;
        self.delay.is_off()
            && [Resource::MEMORY, Resource::VCORES].into_iter().any(|i| least[i] > 0 && node.free[i] <= 0)
    }

    /// Whether an offer to a claimant could have an effect, as long as none of them asks for anything new.
    #[inline]
    pub fn could_serve_claims(&self, cluster: &Cluster, node: &Node) -> bool {
        let claimants = self.claimants_of(node.id);
        if claimants.is_empty() || self.is_of_no_use(cluster, node) {
            return false;
        }
        claimants.iter().filter(|claimant| !self.is_barred(claimant)).any(|claimant| {
            let asks = &cluster.apps[claimant.app].attempt.asks;
            let could_fit = |slot: &KeySlot| {
                asks[*slot].has_mixed_sizes() || cluster.size(asks[*slot].any.size).fits_in(&node.free)
            };
            asks.active().iter().any(|slot| !self.delay.is_off() || could_fit(slot))
        })
    }

    /// Wakes the nodes that the application has claims on, if those have just become invalid.
    #[inline]
    pub fn review_claims(&mut self, cluster: &mut Cluster, id: AppId) {
        if !self.apps[id].preemption.claimed_nodes.is_empty() {
            let is_valid = self.may_keep_claims(id);
            if std::mem::replace(&mut self.apps[id].preemption.has_valid_claims, is_valid) && !is_valid {
                for &node in &self.apps[id].preemption.claimed_nodes {
                    self.preemption.claims[node.index()].doubted.push(id);
                    cluster.poke(node);
                }
            }
        }
    }

    /// For an application that may have a new use for the nodes that it has claims on.
    pub fn wake_claims(&self, cluster: &mut Cluster, id: AppId) {
        self.apps[id].preemption.claimed_nodes.iter().for_each(|node| self.wake_claims_on(cluster, *node));
    }

    /// A node that is of no use now is ranked again when it gets room.
    #[inline]
    fn wake_claims_on(&self, cluster: &mut Cluster, node: NodeId) {
        if !self.is_of_no_use(cluster, cluster.node(node)) {
            cluster.poke(node);
        }
    }

    /// Leaves the claims of an attempt that has ended to lapse.
    pub fn give_up_claims(&mut self, cluster: &mut Cluster, id: AppId) {
        for node in std::mem::take(&mut self.apps[id].preemption.claimed_nodes) {
            let owed = self.unlist_claim(node, id);
            let claims = &mut self.preemption.claims[node.index()];
            claims.lapsed += owed;
            claims.doubted.push(id);
            cluster.poke(node);
        }
    }

    pub fn forget_claims_on_lost(&mut self, cluster: &Cluster, node: NodeId) {
        if cluster.node(node).state == NodeState::Gone {
            self.drop_invalid_claims(node);
            while let Some(claimant) = self.claimants_of(node).last() {
                self.drop_claim(node, claimant.app);
            }
        }
    }
}
