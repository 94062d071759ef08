//! Divides an amount of one resource type by weight, within minimums and maximums.
//!
//! Hadoop searches for the amount per unit of weight in a fixed number of halvings and rounds each part down. The
//! parts can therefore add up to more than the whole, and only the same search gives the same parts.

const HALVINGS: usize = 25;

/// What one sibling may claim of one type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Claim {
    pub weight: f32,
    pub min: i64,
    pub max: i64,
}

impl Claim {
    /// An application's claim: it has neither a minimum nor a maximum.
    pub fn of_app(weight: f32) -> Self {
        Self { weight, min: 0, max: i64::MAX }
    }

    /// The part that the claim gets when a unit of weight is worth `rate`.
    pub fn part(&self, rate: f64) -> i64 {
        self.fixed_part().unwrap_or_else(|| self.weighted_part(rate))
    }

    fn fixed_part(&self) -> Option<i64> {
        if self.max <= 0 { Some(0) } else { (self.weight <= 0.0).then_some(self.min) }
    }

    fn weighted_part(&self, rate: f64) -> i64 {
        ((f64::from(self.weight) * rate) as i64).max(self.min).min(self.max)
    }
}

/// Finds the worth of a unit of weight. It keeps its buffer between uses.
#[derive(Debug, Default)]
pub(super) struct Splitter {
    /// Runs of equal claims, and their lengths.
    weighted: Vec<(Claim, i64)>,
}

impl Splitter {
    /// The rate at which the claims, each made by a number of siblings, use up `whole`.
    pub fn rate(&mut self, whole: i64, claims: impl Iterator<Item = (Claim, i64)>) -> f64 {
        let (mut fixed, mut most, mut weight) = (0_i64, 0_i64, 0.0);
        self.weighted.clear();
        for (claim, siblings) in claims {
            if let Some(part) = claim.fixed_part() {
                fixed = fixed.saturating_add(part.saturating_mul(siblings));
                continue;
            }
            most = most.saturating_add(claim.max.saturating_mul(siblings));
            weight += f64::from(claim.weight) * siblings as f64;
            match self.weighted.last_mut() {
                Some((last, run)) if *last == claim => *run += siblings,
                _ => self.weighted.push((claim, siblings)),
            }
        }
        if weight == 0.0 { 0.0 } else { self.search(whole.saturating_sub(fixed).clamp(0, most), weight) }
    }

    fn search(&self, target: i64, total_weight: f64) -> f64 {
        // The smallest power of two that is enough, approached from a guess instead of from 1.
        let mut high = ((target as f64 / total_weight) as u64).clamp(1, 1 << 62).next_power_of_two() as f64;
        while high > 1.0 && self.used(high / 2.0) >= target {
            high /= 2.0;
        }
        while self.used(high) < target {
            high *= 2.0;
        }
        let mut low = 0.0;
        for _ in 0..HALVINGS {
            let middle = f64::midpoint(low, high);
            let used = self.used(middle);
            if used == target {
                return middle;
            }
            (low, high) = if used < target { (middle, high) } else { (low, middle) };
        }
        high
    }

    fn used(&self, rate: f64) -> i64 {
        let parts = self.weighted.iter().map(|(claim, run)| claim.weighted_part(rate).saturating_mul(*run));
        parts.fold(0, i64::saturating_add)
    }
}
