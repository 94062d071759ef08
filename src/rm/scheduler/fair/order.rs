//! The order of siblings under each sharing policy, as a value that can be kept and compared cheaply.

use std::cmp::Ordering;

use crate::conf::fair::SharingPolicy;
use crate::model::{AppId, MAX_RESOURCE_TYPES, Millis, Resource};

/// A place in the order of siblings: the smaller is offered a node first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Precedence {
    standing: [u64; 4],
    pub seniority: Seniority,
}

impl Precedence {
    /// Compares without a branch: which part decides is hard to predict.
    #[inline(always)]
    pub fn is_before(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.seniority, &other.seniority);
        let mut is_less = (ours.start_ms as u64).borrowing_sub(theirs.start_ms as u64, ours.name < theirs.name).1;
        for part in [3, 2, 1, 0] {
            is_less = self.standing[part].borrowing_sub(other.standing[part], is_less).1;
        }
        is_less
    }
}

/// What breaks ties under every policy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Seniority {
    start_ms: Millis,
    /// Sorts as the name does.
    name: u64,
}

impl Seniority {
    /// Hadoop compares application ids as text, so 10000 comes before 9999.
    pub fn of_app(app: AppId, start_ms: Millis) -> Self {
        let digits = app.0.max(1000).ilog10() + 1;
        let left_aligned = u64::from(app.0) * 10_u64.pow(10 - digits);
        Self { start_ms, name: left_aligned << 4 | u64::from(digits) }
    }

    /// That of the sibling queue whose name comes next.
    pub fn next(self) -> Self {
        Self { name: self.name + 1, ..self }
    }
}

/// What the order of a queue or application depends on.
pub(super) struct Contender<'a> {
    pub usage: &'a Resource,
    pub min: &'a Resource,
    pub demand_mb: i64,
    pub weight: f32,
    pub seniority: Seniority,
}

/// Where a contender stands under drf.
pub(super) struct Dominance {
    is_needy: bool,
    ratios: [f64; MAX_RESOURCE_TYPES],
    seniority: Seniority,
}

/// The cluster, against which policies measure resources.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Scale {
    pub total: Resource,
    /// How many resource types are in use.
    pub types: usize,
}

impl Scale {
    #[inline]
    pub fn precedence(&self, policy: SharingPolicy, contender: &Contender<'_>) -> Precedence {
        let standing = match policy {
            SharingPolicy::Fifo => [0; 4],
            SharingPolicy::Fair => by_memory(contender),
            SharingPolicy::Drf => self.by_dominance(contender),
        };
        Precedence { standing, seniority: contender.seniority }
    }

    /// Whether `usage` is below `share`: in memory, or under drf in the largest part of the cluster.
    #[inline]
    pub fn is_below(&self, policy: SharingPolicy, usage: &Resource, share: &Resource) -> bool {
        if policy != SharingPolicy::Drf {
            return usage.memory_mb() < share.memory_mb();
        }
        let largest = |amount| self.parts(amount).fold(0.0, f64::max);
        largest(usage) < largest(share)
    }

    /// Compares memory, or under drf the parts of the cluster from the largest down.
    #[inline]
    pub fn compare(&self, policy: SharingPolicy, left: &Resource, right: &Resource) -> Ordering {
        match policy {
            SharingPolicy::Drf => self.compare_parts(left, right),
            SharingPolicy::Fair | SharingPolicy::Fifo => left.memory_mb().cmp(&right.memory_mb()),
        }
    }

    fn compare_parts(&self, left: &Resource, right: &Resource) -> Ordering {
        let falling = |amount| {
            let mut parts = [f64::NEG_INFINITY; MAX_RESOURCE_TYPES];
            parts.iter_mut().zip(self.parts(amount)).for_each(|(slot, part)| *slot = part);
            parts[..self.types].sort_unstable_by(|a, b| b.total_cmp(a));
            parts
        };
        falling(left).partial_cmp(&falling(right)).unwrap_or(Ordering::Equal)
    }

    /// An amount's part of each type that the cluster has.
    fn parts(&self, amount: &Resource) -> impl Iterator<Item = f64> {
        let present = (0..self.types).filter(|&i| self.total[i] != 0);
        present.map(move |i| amount[i] as f64 / self.total[i] as f64)
    }

    /// What drf compares, from the dominant type down. With custom types Hadoop works in `f32`.
    #[inline]
    pub fn dominance(&self, contender: &Contender<'_>) -> Dominance {
        let Contender { usage, min, weight, seniority, .. } = *contender;
        let divide = |a: f64, b: f64| if self.types == 2 { a / b } else { f64::from(a as f32 / b as f32) };
        let mut falling = [(0.0, 0); MAX_RESOURCE_TYPES];
        for i in 0..self.types {
            let part = divide(usage[i] as f64, self.total[i] as f64);
            let place = falling[..i].iter().position(|(earlier, _)| part > *earlier).unwrap_or(i);
            (place..i).rev().for_each(|from| falling[from + 1] = falling[from]);
            falling[place] = (part, i);
        }
        let is_needy = usage[falling[0].1] < min[falling[0].1];
        let mut ratios = [0.0; MAX_RESOURCE_TYPES];
        for (ratio, &(part, i)) in ratios.iter_mut().zip(&falling[..self.types]) {
            *ratio = if is_needy { divide(usage[i] as f64, min[i] as f64) } else { divide(part, weight.into()) };
        }
        Dominance { is_needy, ratios, seniority }
    }

    fn by_dominance(&self, contender: &Contender<'_>) -> [u64; 4] {
        let Dominance { is_needy, ratios, .. } = self.dominance(contender);
        let pair =
            |i: usize| u64::from(sortable_f32(ratios[i] as f32)) << 32 | u64::from(sortable_f32(ratios[i + 1] as f32));
        match self.types {
            2 => [u64::from(!is_needy), sortable(ratios[0]), sortable(ratios[1]), 0],
            _ => [u64::from(!is_needy), pair(0), pair(2), pair(4)],
        }
    }
}

impl Dominance {
    /// Hadoop's own comparison. It is no order when a ratio is 0/0, which ties with everything.
    pub fn compare(&self, other: &Self) -> Ordering {
        let ratios = self.ratios.iter().zip(&other.ratios).filter_map(|(ours, theirs)| ours.partial_cmp(theirs));
        ratios.fold(other.is_needy.cmp(&self.is_needy), Ordering::then).then(self.seniority.cmp(&other.seniority))
    }
}

#[inline]
fn by_memory(contender: &Contender<'_>) -> [u64; 4] {
    let usage_mb = contender.usage.memory_mb();
    let min_mb = contender.min.memory_mb().min(contender.demand_mb);
    let need = match contender.demand_mb {
        0 => u64::MAX,
        _ if usage_mb < min_mb => (usage_mb as f64 / min_mb as f64).to_bits(),
        _ => 1.0_f64.to_bits(),
    };
    // Those without a positive weight come last: the larger weight first, then the smaller usage.
    let weight = f64::from(contender.weight);
    if weight > 0.0 {
        [need, (usage_mb as f64 / weight).to_bits(), 0, 0]
    } else {
        [need, sortable(-weight), usage_mb as u64, 0]
    }
}

/// Bits that sort as the number does. 0/0 counts as 0.
fn sortable(number: f64) -> u64 {
    let bits = if number.is_nan() { 0 } else { (number + 0.0).to_bits() };
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}

fn sortable_f32(number: f32) -> u32 {
    let bits = if number.is_nan() { 0 } else { (number + 0.0).to_bits() };
    if bits >> 31 == 0 { bits | 1 << 31 } else { !bits }
}
