//! The sharing of one parent's ideal among its children.
//!
//! This is not plain proportional filling. The neediest siblings are served first, a part of the pool at a time, and
//! the result depends on each of those steps.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::super::amount::Amount;
use super::super::calculator::Calculator;
use super::claims::Claims;
use super::ideal::Aim;
use crate::model::{PartitionId, QueueId, Resource};
use crate::rm::Cluster;
use crate::rm::java_order::Heap;

pub(super) struct Filling<'a> {
    pub calc: Calculator,
    pub cluster: &'a Cluster,
    pub claims: &'a mut Claims,
    pub partition: PartitionId,
    /// The parent's ideal, of which dominant shares are taken.
    pub total: Resource,
    pub aim: Aim,
}

/// A child that wants more than its ideal starts at.
struct Sibling<A> {
    queue: QueueId,
    ideal: A,
    guarantee: A,
    max: A,
    /// What it holds and asks for.
    wanted: A,
    /// The most that its ideal can be, if it is a leaf and queues above their guarantees are not being balanced.
    owed: Option<A>,
    fraction: f32,
    priority: i32,
    is_underserved: bool,
}

/// A sibling that may take more.
#[derive(Clone, Copy)]
struct Hungry {
    position: u32,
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
struct Weights<A> {
    count: i64,
    guarantees: A,
    with_fraction: i64,
    /// For each type, the queues that have a part of the partition, but too small for one unit of it.
    rounded_away: A,
}

impl<A: Amount> Weights<A> {
    #[inline]
    fn count(&mut self, sibling: &Sibling<A>, more: i64) {
        self.count += more;
        self.guarantees = self.guarantees + A::from_fn(|i| sibling.guarantee.at(i).wrapping_mul(more));
        if sibling.fraction != 0.0 {
            self.with_fraction += more;
            self.rounded_away = self.rounded_away + A::from_fn(|i| if sibling.guarantee.at(i) == 0 { more } else { 0 });
        }
    }

    #[inline]
    fn goes_by_fraction(&self, resource: usize) -> bool {
        self.rounded_away.at(resource) > 0 && self.guarantees.at(resource) != 0
    }

    #[inline]
    fn part(&self, sibling: &Sibling<A>, resource: usize, fractions: f32, evenly: bool) -> f32 {
        if !evenly && self.goes_by_fraction(resource) {
            sibling.fraction / fractions
        } else if evenly || self.with_fraction == 0 || self.guarantees.at(resource) == 0 {
            1.0 / self.count as f32
        } else {
            sibling.guarantee.at(resource) as f32 / self.guarantees.at(resource) as f32
        }
    }
}

/// The siblings of one filling, with the hungry ones in order.
struct Table<A> {
    siblings: SmallVec<Sibling<A>, 16>,
    hungry: Heap<Hungry>,
    weights: Weights<A>,
}

impl Filling<'_> {
    /// Sets the ideals of the children with a guarantee, and gives what they leave to the others.
    pub fn share<A: Amount>(mut self, children: &[QueueId]) {
        let is_guaranteed =
            |queue: &QueueId| self.less(A::default(), A::of(&self.claims[(*queue, self.partition)].guarantee));
        let (guaranteed, others): (SmallVec<QueueId, 32>, SmallVec<QueueId, 32>) =
            children.iter().copied().partition(is_guaranteed);
        let left = self.fill(&guaranteed, A::of(&self.total), false);
        if !others.is_empty() && self.less(A::default(), left) {
            self.fill(&others, left, true);
            self.claims.with_ideal.extend(others.iter().map(|queue| (*queue, self.partition)));
        }
    }

    #[inline]
    fn less<A: Amount>(&self, a: A, b: A) -> bool {
        a.less(b, &self.calc, &self.total)
    }

    /// Those without a guarantee share `evenly`. Returns what Hadoop takes to be left: it subtracts only the first
    /// helping.
    fn fill<A: Amount>(&mut self, children: &[QueueId], mut pool: A, evenly: bool) -> A {
        let nothing = A::default();
        let mut table = Table { siblings: SmallVec::new(), hungry: Heap::default(), weights: Weights::default() };
        for &queue in children {
            pool = pool - self.seat(queue, &mut table);
        }
        let (mut after_first_helping, mut neediest) = (None, SmallVec::new());
        while !table.hungry.is_empty() && self.less(nothing, pool) {
            let (start, start_weights, fractions) = (pool, table.weights, table.sum_of_fractions());
            self.take_neediest(&mut table, &mut neediest);
            for position in neediest.drain(..) {
                if pool.fits(nothing, &self.calc) {
                    break;
                }
                let sibling = &mut table.siblings[position as usize];
                let offer = self.part_of(start, |resource| start_weights.part(sibling, resource, fractions, evenly));
                let taken = self.accept(sibling, offer.each_min(pool));
                if self.less(nothing, taken) {
                    self.enqueue(position, &mut table);
                }
                after_first_helping.get_or_insert(pool - taken);
                pool = (pool - taken).each_max(nothing);
            }
        }
        while let Some(Hungry { position, .. }) = table.hungry.pop(Hungry::compare) {
            self.note_underserved(&mut table.siblings[position as usize]);
        }
        for sibling in &table.siblings {
            self.claims[(sibling.queue, self.partition)].ideal = sibling.ideal.whole();
        }
        after_first_helping.unwrap_or(pool)
    }

    /// Gives a queue what it holds within its guarantee, which it returns, and a seat if it wants more.
    #[inline]
    fn seat<A: Amount>(&mut self, queue: QueueId, table: &mut Table<A>) -> A {
        let claim = &self.claims[(queue, self.partition)];
        let (used, guarantee) = (A::of(&claim.used), A::of(&claim.guarantee));
        let ideal = if self.less(guarantee, used) { guarantee.each_min(used) + A::of(&claim.locked) } else { used };
        if self.less(ideal, used + A::of(&claim.demand.all)) {
            let demand = if self.aim == Aim::Reservations { &claim.demand.all } else { &claim.demand.unreserved };
            let is_capped = self.aim != Aim::Balance && self.cluster.queues.children(queue).is_empty();
            table.siblings.push(Sibling {
                queue,
                ideal,
                guarantee,
                max: A::of(&claim.max),
                wanted: used + A::of(demand),
                owed: is_capped.then(|| used.larger(guarantee, &self.calc, &self.total)),
                fraction: claim.fraction,
                priority: claim.priority,
                is_underserved: false,
            });
            self.enqueue(table.siblings.len() as u32 - 1, table);
        } else {
            self.claims[(queue, self.partition)].ideal = ideal.whole();
        }
        ideal
    }

    #[inline]
    fn enqueue<A: Amount>(&self, position: u32, table: &mut Table<A>) {
        let sibling = &table.siblings[position as usize];
        let fullness = match self.less(A::default(), sibling.guarantee) {
            true => sibling.ideal.div(sibling.guarantee, &self.calc, &self.total),
            false => i32::MAX as f32,
        };
        table.hungry.push(Hungry { position, fullness, priority: sibling.priority }, Hungry::compare);
        table.weights.count(sibling, 1);
    }

    /// Lists the neediest queue, and those that tie with it.
    #[inline]
    fn take_neediest<A: Amount>(&mut self, table: &mut Table<A>, neediest: &mut SmallVec<u32, 16>) {
        while let Some(first) = table.hungry.pop(Hungry::compare) {
            let sibling = &mut table.siblings[first.position as usize];
            neediest.push(first.position);
            table.weights.count(sibling, -1);
            self.note_underserved(sibling);
            if let Some(next) = table.hungry.items().first().filter(|next| first.compare(next).is_lt()) {
                return self.note_underserved(&mut table.siblings[next.position as usize]);
            }
        }
    }

    #[inline]
    fn note_underserved<A>(&mut self, sibling: &mut Sibling<A>) {
        if !std::mem::replace(&mut sibling.is_underserved, true) {
            self.claims.note_underserved(sibling.queue, self.partition);
        }
    }

    #[inline]
    fn part_of<A: Amount>(&self, pool: A, part: impl Fn(usize) -> f32) -> A {
        A::from_fn(|resource| match pool.at(resource) {
            0 => 0,
            amount if self.calc.dominant => (amount as f64 * f64::from(part(resource))).ceil() as i64,
            amount => (amount as f64 * f64::from(part(resource)) + 0.5) as i64,
        })
    }

    /// Adds to a queue's ideal as much of an offer as it has a use for, and returns that.
    #[inline]
    fn accept<A: Amount>(&self, sibling: &mut Sibling<A>, offer: A) -> A {
        let (calc, total, nothing) = (&self.calc, &self.total, A::default());
        let wanted = offer.smaller(sibling.wanted - sibling.ideal, calc, total);
        let mut taken = (sibling.max - sibling.ideal).each_max(nothing).each_min(wanted);
        if let Some(owed) = sibling.owed {
            taken = taken.smaller((owed - sibling.ideal).larger(nothing, calc, total), calc, total);
        }
        taken = taken.each_max(nothing).each_min(offer);
        sibling.ideal = sibling.ideal + taken;
        taken
    }
}

impl<A: Amount> Table<A> {
    #[inline]
    fn sum_of_fractions(&self) -> f32 {
        if !(0..A::TYPES).any(|resource| self.weights.goes_by_fraction(resource)) {
            return 0.0;
        }
        self.hungry.items().iter().map(|hungry| self.siblings[hungry.position as usize].fraction).sum()
    }
}
