//! What each queue ought to hold, and so what a round is to take from each leaf.
//!
//! This is not plain proportional filling. The neediest siblings are served first, a part of the pool at a time, and
//! the result depends on each of those steps.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::super::calculator::{Calculator, scale};
use super::Round;
use super::claims::{Claim, Claims};
use crate::model::{MAX_RESOURCE_TYPES, PartitionId, QueueId, Resource};
use crate::rm::java_order::Heap;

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

type Siblings = SmallVec<[QueueId; 16]>;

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

    fn share_below(&mut self, parent: QueueId, partition: PartitionId, aim: Aim) {
        let Claim { ideal: total, may_lose, .. } = self.claims[(parent, partition)];
        let children = self.cluster.queues.children(parent);
        if children.is_empty() || !(may_lose || self.conf.intra_queue.is_some()) {
            return;
        }
        let calc = self.capacity.calc;
        let is_guaranteed =
            |child: &QueueId| calc.less(&total, &Resource::ZERO, &self.claims[(*child, partition)].guarantee);
        let (guaranteed, others): (Siblings, Siblings) = children.iter().copied().partition(is_guaranteed);
        let is_leaf = |queue| self.cluster.queues.children(queue).is_empty();
        let mut filling = Filling { calc, claims: &mut self.claims, partition, total, aim };
        let left = filling.fill(&guaranteed, total, false, is_leaf);
        if calc.less(&total, &Resource::ZERO, &left) {
            filling.fill(&others, left, true, is_leaf);
        }
        self.claims.with_ideal.extend(children.iter().map(|child| (*child, partition)));
        self.set_targets_among(parent, partition, aim);
        for position in 0..guaranteed.len() + others.len() {
            self.share_below(self.cluster.queues.children(parent)[position], partition, aim);
        }
    }

    /// If siblings hold more beyond their ideals than the budget, each gives up the same fraction of that.
    fn set_targets_among(&mut self, parent: QueueId, partition: PartitionId, aim: Aim) {
        let (calc, total, budget) = (self.capacity.calc, self.claims[(parent, partition)].ideal, &self.picks.budget);
        let children = self.cluster.queues.children(parent);
        let claims = children.iter().map(|child| &self.claims[(*child, partition)]);
        let above = claims.filter(|claim| calc.less(&total, &claim.ideal, &claim.used));
        let needed: Resource = above.map(|claim| claim.used - claim.ideal).sum();
        let fraction = if calc.less(&total, budget, &needed) { calc.div(&total, budget, &needed) } else { 1.0 };
        for &child in children {
            let claim = &mut self.claims[(child, partition)];
            if !claim.may_lose || !self.capacity.queue(child).is_leaf {
                continue;
            }
            let held = self.capacity.kept_by(child, partition);
            let kept = calc.max(&total, calc.min(&total, claim.used + claim.demand.all, claim.guarantee), claim.ideal);
            claim.target =
                if calc.less(&total, &kept, &held) { scale(&(held - kept), fraction.into()) } else { Resource::ZERO };
            if aim != Aim::Reservations && calc.less(&self.cluster.total, &Resource::ZERO, &claim.target) {
                let by_units = Calculator { step: Resource::ZERO, ..calc };
                claim.target = by_units.mul_up(&claim.target, self.conf.natural_termination);
            }
            if !claim.target.is_zero() {
                self.claims.targeted.push((child, partition));
            }
        }
    }
}

/// The sharing of one parent's ideal among its children.
struct Filling<'a> {
    calc: Calculator,
    claims: &'a mut Claims,
    partition: PartitionId,
    /// The parent's ideal, of which dominant shares are taken.
    total: Resource,
    aim: Aim,
}

/// A queue that may take more.
#[derive(Clone, Copy)]
struct Hungry {
    queue: QueueId,
    /// Its ideal as a part of its guarantee.
    fullness: f32,
    priority: i32,
}

impl Hungry {
    /// The needier goes first. Priority counts between queues on the same side of their guarantees.
    #[inline]
    fn compare(&self, other: &Self) -> Ordering {
        let (a, b) = (self.fullness, other.fullness);
        if self.priority != other.priority && ((a < 1.0 && b < 1.0) || (a >= 1.0 && b >= 1.0)) {
            other.priority.cmp(&self.priority)
        } else {
            a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
        }
    }
}

/// Sums over the hungry queues, from which each one's part of the pool follows.
#[derive(Clone, Copy, Default)]
struct Weights {
    count: i64,
    guarantees: Resource,
    with_fraction: i64,
    /// For each type, the queues that have a part of the partition, but too small for one unit of it.
    rounded_away: Resource,
}

impl Weights {
    #[inline]
    fn count(&mut self, claim: &Claim, more: i64) {
        self.count += more;
        self.guarantees += claim.guarantee * more;
        if claim.fraction != 0.0 {
            self.with_fraction += more;
            self.rounded_away += claim.guarantee.map(|amount| if amount == 0 { more } else { 0 });
        }
    }

    #[inline]
    fn goes_by_fraction(&self, resource: usize) -> bool {
        self.rounded_away[resource] > 0 && self.guarantees[resource] != 0
    }

    #[inline]
    fn part(&self, claim: &Claim, resource: usize, fractions: f32, evenly: bool) -> f32 {
        if !evenly && self.goes_by_fraction(resource) {
            claim.fraction / fractions
        } else if evenly || self.with_fraction == 0 || self.guarantees[resource] == 0 {
            1.0 / self.count as f32
        } else {
            claim.guarantee[resource] as f32 / self.guarantees[resource] as f32
        }
    }
}

impl Filling<'_> {
    /// Sets the ideals of some siblings. Returns what Hadoop takes to be left: it subtracts only the first helping.
    fn fill(
        &mut self,
        siblings: &[QueueId],
        mut pool: Resource,
        evenly: bool,
        is_leaf: impl Fn(QueueId) -> bool,
    ) -> Resource {
        let (calc, total, partition) = (self.calc, self.total, self.partition);
        let (mut hungry, mut weights) = (Heap::default(), Weights::default());
        for &queue in siblings {
            let claim = &mut self.claims[(queue, partition)];
            let is_over = calc.less(&total, &claim.guarantee, &claim.used);
            claim.ideal = if is_over { claim.guarantee.each_min(claim.used) + claim.locked } else { claim.used };
            pool -= claim.ideal;
            if calc.less(&total, &claim.ideal, &(claim.used + claim.demand.all)) {
                self.enqueue(queue, &mut hungry, &mut weights);
            }
        }
        let mut after_first_helping = None;
        while !hungry.is_empty() && calc.less(&total, &Resource::ZERO, &pool) {
            let (start, start_weights, fractions) = (pool, weights, self.sum_of_fractions(&hungry, &weights));
            for queue in self.take_neediest(&mut hungry, &mut weights) {
                if !calc.any_positive(&pool) {
                    break;
                }
                let claim = &self.claims[(queue, partition)];
                let offer = self.part_of(&start, |resource| start_weights.part(claim, resource, fractions, evenly));
                let taken = self.accept(queue, offer.each_min(pool), is_leaf(queue));
                if calc.less(&total, &Resource::ZERO, &taken) {
                    self.enqueue(queue, &mut hungry, &mut weights);
                }
                after_first_helping.get_or_insert(pool - taken);
                pool = (pool - taken).each_max(Resource::ZERO);
            }
        }
        while let Some(Hungry { queue, .. }) = hungry.pop(Hungry::compare) {
            self.claims.note_underserved(queue, partition);
        }
        after_first_helping.unwrap_or(pool)
    }

    #[inline]
    fn enqueue(&self, queue: QueueId, hungry: &mut Heap<Hungry>, weights: &mut Weights) {
        let (calc, claim) = (&self.calc, &self.claims[(queue, self.partition)]);
        let is_guaranteed = calc.less(&self.total, &Resource::ZERO, &claim.guarantee);
        let fullness =
            if is_guaranteed { calc.div(&self.total, &claim.ideal, &claim.guarantee) } else { i32::MAX as f32 };
        hungry.push(Hungry { queue, fullness, priority: claim.priority }, Hungry::compare);
        weights.count(claim, 1);
    }

    /// The neediest queue, and those that tie with it.
    #[inline]
    fn take_neediest(&mut self, hungry: &mut Heap<Hungry>, weights: &mut Weights) -> Siblings {
        let mut neediest = Siblings::new();
        while let Some(first) = hungry.pop(Hungry::compare) {
            neediest.push(first.queue);
            weights.count(&self.claims[(first.queue, self.partition)], -1);
            self.claims.note_underserved(first.queue, self.partition);
            if let Some(next) = hungry.items().first().filter(|next| first.compare(next).is_lt()) {
                self.claims.note_underserved(next.queue, self.partition);
                break;
            }
        }
        neediest
    }

    #[inline]
    fn sum_of_fractions(&self, hungry: &Heap<Hungry>, weights: &Weights) -> f32 {
        let types = if self.calc.dominant { MAX_RESOURCE_TYPES } else { 1 };
        if !(0..types).any(|resource| weights.goes_by_fraction(resource)) {
            return 0.0;
        }
        hungry.items().iter().map(|hungry| self.claims[(hungry.queue, self.partition)].fraction).sum()
    }

    #[inline]
    fn part_of(&self, pool: &Resource, part: impl Fn(usize) -> f32) -> Resource {
        let product = |resource: usize| pool[resource] as f64 * f64::from(part(resource));
        if self.calc.dominant {
            Resource(std::array::from_fn(
                |resource| if pool[resource] == 0 { 0 } else { product(resource).ceil() as i64 },
            ))
        } else {
            let memory_mb = (product(Resource::MEMORY) + 0.5) as i64;
            Resource::new(memory_mb, (memory_mb > 0).into())
        }
    }

    /// Adds to a queue's ideal as much of an offer as it has a use for, and returns that.
    #[inline]
    fn accept(&mut self, queue: QueueId, offer: Resource, is_leaf: bool) -> Resource {
        let (calc, total, claim) = (&self.calc, &self.total, &mut self.claims[(queue, self.partition)]);
        let demand = if self.aim == Aim::Reservations { claim.demand.all } else { claim.demand.unreserved };
        let wanted = calc.min(total, offer, claim.used + demand - claim.ideal);
        let mut taken = (claim.max - claim.ideal).each_max(Resource::ZERO).each_min(wanted);
        if is_leaf && self.aim != Aim::Balance {
            let owed = calc.max(total, claim.used, claim.guarantee) - claim.ideal;
            taken = calc.min(total, taken, calc.max(total, owed, Resource::ZERO));
        }
        taken = taken.each_max(Resource::ZERO).each_min(offer);
        claim.ideal += taken;
        taken
    }
}
