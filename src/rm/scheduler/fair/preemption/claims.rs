//! Claims: the room that victims free on a node goes first to the application that they were chosen for.

use super::what_is_left;
use crate::model::{AppId, NodeId, Resource};
use crate::rm::scheduler::fair::Fair;
use crate::rm::{Cluster, KeySlot, Node, NodeState};

/// The claims on one node. The remainders of old claims can pile up, so most heartbeats must not go through them.
#[derive(Debug, Default)]
pub(super) struct NodeClaims {
    /// Oldest first.
    list: Vec<Claim>,
    total: Resource,
    /// Whether any may have become invalid since the node's last heartbeat.
    is_in_doubt: bool,
}

/// What is still owed to an attempt on one node.
#[derive(Clone, Copy, Debug)]
struct Claim {
    /// `None` once the attempt has ended. The room counts as claimed until the node's next heartbeat.
    app: Option<AppId>,
    amount: Resource,
}

impl Fair {
    #[inline]
    fn claims_on(&self, node: NodeId) -> &[Claim] {
        self.preemption.claims.get(node.index()).map_or(&[], |claims| &claims.list)
    }

    pub(super) fn claimed_on(&self, node: NodeId) -> Resource {
        self.preemption.claims.get(node.index()).map_or(Resource::ZERO, |claims| claims.total)
    }

    pub(super) fn add_claim(&mut self, cluster: &mut Cluster, node: NodeId, id: AppId, amount: Resource) {
        self.preemption.claims.resize_with(cluster.nodes.len(), NodeClaims::default);
        let (claims, app) = (&mut self.preemption.claims[node.index()], &mut self.apps[id]);
        claims.total += amount;
        match claims.list.iter_mut().find(|claim| claim.app == Some(id)) {
            Some(claim) => claim.amount += amount,
            None => claims.list.push(Claim { app: Some(id), amount }),
        }
        if app.preemption.claimed_nodes.is_empty() {
            self.queues[app.queue].leaf.preemption.claimants.push(id);
        }
        app.preemption.claimed_nodes.insert(node);
        app.preemption.has_valid_claims = true;
        cluster.poke(node);
        self.review_claims(cluster, id);
    }

    /// Takes a grant off the application's claim on the node, if it has one.
    #[inline]
    pub(super) fn settle_claim(&mut self, node: NodeId, id: AppId, granted: Resource) {
        if self.apps[id].preemption.has_claim_on(node) {
            let claims = &mut self.preemption.claims[node.index()];
            if let Some(claim) = claims.list.iter_mut().find(|claim| claim.app == Some(id)) {
                let settled = claim.amount.each_min(granted);
                claim.amount -= settled;
                claims.total -= settled;
            }
            self.drop_claims(node, |_, claim| claim.amount.is_zero());
        }
    }

    fn drop_claims(&mut self, node: NodeId, should_go: impl Fn(&Self, &Claim) -> bool) {
        for position in (0..self.claims_on(node).len()).rev() {
            if !should_go(self, &self.claims_on(node)[position]) {
                continue;
            }
            self.rest.disturb();
            let claims = &mut self.preemption.claims[node.index()];
            let claim = claims.list.remove(position);
            claims.total -= claim.amount;
            let Some(id) = claim.app else { continue };
            let app = &mut self.apps[id];
            app.preemption.claimed_nodes.remove(&node);
            if app.preemption.claimed_nodes.is_empty() {
                self.queues[app.queue].leaf.preemption.claimants.retain(|claimant| *claimant != id);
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
        if self.claims_on(node).is_empty() {
            return;
        }
        if std::mem::take(&mut self.preemption.claims[node.index()].is_in_doubt) {
            self.drop_claims(node, |fair, claim| !claim.app.is_some_and(|app| fair.may_keep_claims(app)));
        }
        let mut position = 0;
        while let Some(&Claim { app, mut amount }) = self.claims_on(node).get(position)
            && !self.is_of_no_use(cluster, cluster.node(node))
        {
            while let Some(app) = app.filter(|app| !amount.is_zero() && !self.is_barred(cluster, *app)) {
                let choice = self.search(cluster, node, available).visit_app(app);
                self.act_on_findings(cluster, available);
                let Some(choice) = choice.filter(|choice| self.carry_out(cluster, node, choice)) else { break };
                amount = what_is_left(amount, cluster.size(choice.size));
            }
            position += usize::from(self.claims_on(node).get(position).is_some_and(|claim| claim.app == app));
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
        let claims = self.claims_on(node.id);
        if claims.is_empty() || self.is_of_no_use(cluster, node) {
            return false;
        }
        claims.iter().filter_map(|claim| claim.app).filter(|app| !self.is_barred(cluster, *app)).any(|app| {
            let asks = &cluster.apps[app].attempt.asks;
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
                self.wake_claims(cluster, id);
                for node in &self.apps[id].preemption.claimed_nodes {
                    self.preemption.claims[node.index()].is_in_doubt = true;
                }
            }
        }
    }

    pub fn wake_claims(&self, cluster: &mut Cluster, id: AppId) {
        self.apps[id].preemption.claimed_nodes.iter().for_each(|node| cluster.poke(*node));
    }

    /// Leaves the claims of an attempt that has ended to lapse.
    pub fn give_up_claims(&mut self, id: AppId) {
        for node in &self.apps[id].preemption.claimed_nodes {
            let claims = &mut self.preemption.claims[node.index()];
            claims.list.iter_mut().for_each(|claim| claim.app = claim.app.filter(|app| *app != id));
            claims.is_in_doubt = true;
        }
    }

    pub fn forget_claims_on_lost(&mut self, cluster: &Cluster, node: NodeId) {
        if cluster.node(node).state == NodeState::Gone {
            self.drop_claims(node, |_, _| true);
        }
    }
}
