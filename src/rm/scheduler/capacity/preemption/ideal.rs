//! What each queue ought to hold, and so what a round is to take from each leaf.

use super::super::amount::Megabytes;
use super::super::calculator::{Calculator, scale};
use super::Round;
use super::filling::Filling;
use crate::conf::capacity::Preemption;
use crate::model::{PartitionId, QueueId, Resource};

/// For whose sake queues give up containers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Aim {
    /// Queues below their guarantees, for the asks that have no reservation.
    Guarantees,
    /// The same for all asks, and with no allowance for containers that end by themselves.
    Reservations,
    /// Also queues that are above their guarantees, but less so than others.
    Balance,
}

impl Round<'_> {
    /// Sets the ideal and the target of every leaf that may lose containers.
    pub(super) fn set_targets(&mut self, aim: Aim) {
        let root = self.capacity.root;
        for position in 0..self.claims.partitions.len() {
            let partition = self.claims.partitions[position];
            let claim = &mut self.claims[(root, partition)];
            claim.ideal = claim.guarantee;
            self.share_below(root, partition, aim);
        }
    }

    /// Says whether any leaf below holds more than it may keep.
    fn share_below(&mut self, parent: QueueId, partition: PartitionId, aim: Aim) -> bool {
        let (claim, children) = (&self.claims[(parent, partition)], self.cluster.queues.children(parent));
        let total = claim.ideal;
        if children.is_empty() || !(claim.may_lose() || self.conf.intra_queue.is_some()) || claim.calm_at == Some(total)
        {
            return false;
        }
        let (calc, cluster) = (self.capacity.calc, &*self.cluster);
        let filling = Filling { calc, cluster, claims: &mut self.claims, partition, total, aim };
        if calc.dominant {
            filling.share::<Resource>(children)
        } else {
            filling.share::<Megabytes>(children)
        }
        let mut has_excess = self.set_targets_among(parent, partition, aim);
        for position in 0..self.cluster.queues.children(parent).len() {
            let child = self.cluster.queues.children(parent)[position];
            if !self.capacity.queue(child).is_leaf {
                has_excess |= self.share_below(child, partition, aim);
            }
        }
        // Other kinds of preemption in a round need the ideals themselves, or set targets with another aim.
        let Preemption { intra_queue, balancing_wait_ms, serves_reservations, .. } = &self.conf;
        let is_only_kind = intra_queue.is_none() && balancing_wait_ms.is_none() && !serves_reservations;
        self.claims[(parent, partition)].calm_at = (is_only_kind && !has_excess).then_some(total);
        has_excess
    }

    /// If siblings hold more beyond their ideals than the budget, each gives up the same fraction of that. Says
    /// whether any leaf among them holds more than it may keep.
    fn set_targets_among(&mut self, parent: QueueId, partition: PartitionId, aim: Aim) -> bool {
        let (calc, total, budget) = (self.capacity.calc, self.claims[(parent, partition)].ideal, &self.picks.budget);
        let children = self.cluster.queues.children(parent);
        let claims = children.iter().map(|child| &self.claims[(*child, partition)]);
        let above = claims.filter(|claim| calc.less(&total, &claim.ideal, &claim.used));
        let needed: Resource = above.map(|claim| claim.used - claim.ideal).sum();
        let fraction = if calc.less(&total, budget, &needed) { calc.div(&total, budget, &needed) } else { 1.0 };
        let mut has_excess = false;
        for &child in children {
            let claim = &mut self.claims[(child, partition)];
            if !claim.may_lose() || !self.capacity.queue(child).is_leaf {
                continue;
            }
            let held = self.capacity.kept_by(child, partition);
            let kept = calc.max(&total, calc.min(&total, claim.used + claim.demand.all, claim.guarantee), claim.ideal);
            let is_over = calc.less(&total, &kept, &held);
            has_excess |= is_over;
            claim.target = if is_over { scale(&(held - kept), fraction.into()) } else { Resource::ZERO };
            if aim != Aim::Reservations && calc.less(&self.cluster.total, &Resource::ZERO, &claim.target) {
                let by_units = Calculator { step: Resource::ZERO, ..calc };
                claim.target = by_units.mul_up(&claim.target, self.conf.natural_termination);
            }
            if !claim.target.is_zero() {
                self.claims.targeted.push((child, partition));
            }
        }
        has_excess
    }
}
