//! A node's heartbeat: claims first, then its reservation, then offers to the tree.

use super::Fair;
use super::search::Choice;
use crate::conf::fair::GrantsPerHeartbeat;
use crate::model::{AppId, ContainerId, NodeId, Resource, SizeId};
use crate::rm::{Cluster, Container, Reservation};

impl Fair {
    pub(super) fn heartbeat(&mut self, cluster: &mut Cluster, node: NodeId) {
        self.rest.note_heartbeat(cluster);
        // Hadoop refreshes this figure after a heartbeat, not after each grant.
        let available = cluster.total - cluster.used;
        self.serve_claims(cluster, node, &available);
        let is_kept =
            cluster.node(node).reservation.is_some_and(|held| self.serve_reservation(cluster, held, &available));
        if !is_kept {
            self.fill(cluster, node, &available);
        }
        self.note_room(cluster, node);
    }

    /// Offers an unreserved node to the tree, as often as one heartbeat may.
    pub(super) fn fill(&mut self, cluster: &mut Cluster, node: NodeId, available: &Resource) {
        self.rest.note_offer();
        if self.queues[self.root].appetite.is_empty() {
            return;
        }
        let (root, half) = (self.root, cluster.node(node).free.map(|amount| amount / 2));
        let (mut count, mut given) = (0, Resource::ZERO);
        loop {
            let choice = self.search(cluster, node, available).visit_tree(root);
            self.act_on_findings(cluster, available);
            let Some(choice) = choice.filter(|choice| self.carry_out(cluster, node, choice)) else { return };
            count += 1;
            given += cluster.size(choice.size);
            let goes_on = match self.settings.grants_per_heartbeat {
                GrantsPerHeartbeat::Count(most) => count < most,
                GrantsPerHeartbeat::HalfOfFree => given.fits_in(&half),
            };
            if !goes_on {
                return;
            }
        }
    }

    /// Fulfils, keeps or cancels the node's reservation. False if it was cancelled, which frees the node for others.
    fn serve_reservation(&mut self, cluster: &mut Cluster, reservation: Reservation, available: &Resource) -> bool {
        let Reservation { id, slot, node, size, .. } = reservation;
        let mut search = self.search(cluster, node, available);
        if !search.is_eligible(id.app, slot) || search.is_over_master_limit(id.app) {
            self.drop_reservation(cluster, node);
            return false;
        }
        let has_room = cluster.size(size).fits_in(&cluster.node(node).free);
        let choice = if has_room { search.try_key(id.app, slot) } else { None };
        self.act_on_findings(cluster, available);
        match choice.filter(|choice| choice.fits) {
            Some(choice) => {
                self.count_reservation(cluster, id.app, node, -1);
                let (container, _) = cluster.grant(id.app, slot, node, choice.locality, size);
                self.note_grant(cluster, &container, choice.size);
            }
            None => self.let_reservations_sleep(id.app),
        }
        true
    }

    /// Grants or reserves, and says whether it granted.
    #[inline]
    pub(super) fn carry_out(&mut self, cluster: &mut Cluster, node: NodeId, choice: &Choice) -> bool {
        let Choice { app, slot, locality, size, fits } = *choice;
        if fits {
            // A claim can be served on a node that the same key has reserved, and Hadoop then keeps the reservation.
            let reservation = cluster.nodes[node.index()].reservation.take();
            let (container, _) = cluster.grant(app, slot, node, locality, size);
            cluster.nodes[node.index()].reservation = reservation;
            self.note_grant(cluster, &container, size);
        } else {
            // A claimant's new reservation takes the place of one that it already has there.
            self.drop_reservation(cluster, node);
            cluster.reserve(app, slot, node, size);
            self.count_reservation(cluster, app, node, 1);
            self.let_reservations_sleep(app);
        }
        fits
    }

    pub(super) fn drop_reservation(&mut self, cluster: &mut Cluster, node: NodeId) {
        let Some(app) = cluster.unreserve(node).map(|reservation| reservation.id.app) else { return };
        self.count_reservation(cluster, app, node, -1);
    }

    #[inline]
    fn count_reservation(&mut self, cluster: &mut Cluster, app: AppId, node: NodeId, change: i32) {
        self.rest.disturb();
        let (caps, counts) = (&self.reservation_caps, &mut self.apps[app].reservations);
        let was_below_cap = counts.in_cluster < caps.in_cluster;
        caps.count(counts, node, change);
        if was_below_cap != (counts.in_cluster < caps.in_cluster) {
            self.reseat(cluster, app);
        }
    }

    /// Does the scheduler's side of a grant that the cluster has just recorded.
    #[inline]
    fn note_grant(&mut self, cluster: &mut Cluster, container: &Container, asked_size: SizeId) {
        let Container { id: ContainerId { app, .. }, slot, locality, size, .. } = *container;
        if !self.delay.is_off() {
            self.apps[app].delays.of_mut(slot).tighten(locality);
        }
        let key = &cluster.apps[app].attempt.asks[slot];
        if key.any.count == 0 || key.may_be_strict() {
            self.wake_reservations(cluster, app);
        }
        self.charge_master(cluster, app, asked_size);
        self.change_usage(cluster, app, cluster.size(size));
        self.note_grant_for_preemption(cluster, container);
    }

    #[inline]
    pub(super) fn act_on_findings(&mut self, cluster: &mut Cluster, available: &Resource) {
        if std::mem::take(&mut self.findings.is_any_waiting) {
            self.rest.disturb();
        }
        while let Some(app) = self.findings.loosened.pop() {
            self.reseat(cluster, app);
        }
        while let Some(app) = self.findings.over_master_limit.pop() {
            self.bar_masters_like(cluster, app, available);
        }
    }
}
