//! Comparing and rounding resources by memory alone or by dominant share, with Hadoop's floating-point precision.

use std::cmp::Ordering;

use crate::model::{MAX_RESOURCE_TYPES, Resource};

/// The arithmetic that `resource-calculator` selects.
///
/// Comparisons by dominant share need a `total` to take the shares of. When only memory counts, every rounded result
/// has one vcore, or none if it has no memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct Calculator {
    pub dominant: bool,
    /// The minimum allocation, to whose multiples amounts are rounded.
    pub step: Resource,
}

impl Calculator {
    #[inline(always)]
    pub fn compare(&self, total: &Resource, a: &Resource, b: &Resource) -> Ordering {
        if self.dominant { compare_shares(total, a, b) } else { a.memory_mb().cmp(&b.memory_mb()) }
    }

    #[inline(always)]
    pub fn less(&self, total: &Resource, a: &Resource, b: &Resource) -> bool {
        self.compare(total, a, b).is_lt()
    }

    /// The smaller operand, whole; the first on a tie.
    #[inline(always)]
    pub fn min(&self, total: &Resource, a: Resource, b: Resource) -> Resource {
        if self.less(total, &b, &a) { b } else { a }
    }

    /// The larger operand, whole; the first on a tie.
    #[inline(always)]
    pub fn max(&self, total: &Resource, a: Resource, b: Resource) -> Resource {
        if self.less(total, &a, &b) { b } else { a }
    }

    /// Whether no type that counts exceeds `room`.
    #[inline]
    pub fn fits(&self, size: &Resource, room: &Resource) -> bool {
        if self.dominant { size.fits_in(room) } else { size.memory_mb() <= room.memory_mb() }
    }

    /// Whether `room` holds a container of this size. Unlike `fits`, it ignores the types that the size lacks.
    #[inline]
    pub fn holds(&self, room: &Resource, size: &Resource) -> bool {
        if self.dominant {
            size.0.iter().zip(&room.0).all(|(need, have)| *need == 0 || need <= have)
        } else {
            size.memory_mb() <= room.memory_mb()
        }
    }

    /// Whether some type that counts is above zero.
    #[inline]
    pub fn any_positive(&self, amount: &Resource) -> bool {
        !self.fits(amount, &Resource::ZERO)
    }

    #[inline(always)]
    pub fn round_up(&self, amount: Resource) -> Resource {
        self.each(&amount, round_up)
    }

    #[inline(always)]
    pub fn round_down(&self, amount: Resource) -> Resource {
        self.each(&amount, round_down)
    }

    /// Multiplies, then rounds up to the step.
    #[inline(always)]
    pub fn mul_up(&self, amount: &Resource, factor: f64) -> Resource {
        let whole = |product: f64| if self.dominant { ceil(product as f32) } else { (product + 0.5) as i64 };
        self.round_up(self.each(amount, |value, _| whole(value as f64 * factor)))
    }

    /// Multiplies, then rounds down to the step.
    #[inline]
    pub fn mul_down(&self, amount: &Resource, factor: f64) -> Resource {
        self.each(amount, |value, step| round_down((value as f64 * factor) as i64, step))
    }

    /// Divides in `f32` and rounds up to whole units. A divisor of 0 gives 0.
    #[inline(always)]
    pub fn ceil_div(&self, amount: &Resource, divisor: f32) -> Resource {
        self.each(amount, |value, _| if divisor == 0.0 { 0 } else { ceil(value as f32 / divisor) })
    }

    /// The largest quotient of any type that counts, with 0/0 as 0.
    #[inline(always)]
    pub fn ratio(&self, a: &Resource, b: &Resource) -> f32 {
        if self.dominant { largest_quotient(a, b) } else { quotient(a.memory_mb(), b.memory_mb()) }
    }

    /// The quotient of the dominant shares, which is not a number if both are 0.
    #[inline(always)]
    pub fn div(&self, total: &Resource, a: &Resource, b: &Resource) -> f32 {
        if self.dominant { quotient_of_shares(total, a, b) } else { self.ratio(a, b) }
    }

    /// Applies `f` to the amount and the step of each type that counts. `f` must keep 0 as 0.
    #[inline(always)]
    pub fn each(&self, amount: &Resource, f: impl Fn(i64, i64) -> i64) -> Resource {
        if self.dominant {
            self.each_type(amount, f)
        } else {
            let memory_mb = f(amount.memory_mb(), self.step.memory_mb());
            Resource::new(memory_mb, (memory_mb > 0).into())
        }
    }

    /// Kept apart, so that the arithmetic of memory alone stays small enough to be inlined.
    #[inline(never)]
    fn each_type(&self, amount: &Resource, f: impl Fn(i64, i64) -> i64) -> Resource {
        amount.zip(self.step, |value, step| if value == 0 { 0 } else { f(value, step) })
    }
}

/// Multiplies every type, whichever calculator is in use, and drops the fractions.
#[inline]
pub(super) fn scale(amount: &Resource, factor: f64) -> Resource {
    amount.map(|value| if value == 0 { 0 } else { (value as f64 * factor) as i64 })
}

#[inline]
pub(super) fn quotient(a: i64, b: i64) -> f32 {
    if a == 0 { 0.0 } else { a as f32 / b as f32 }
}

#[inline(never)]
fn largest_quotient(a: &Resource, b: &Resource) -> f32 {
    a.0.iter().zip(&b.0).fold(0.0, |largest, (&a, &b)| quotient(a, b).max(largest))
}

#[inline(never)]
fn quotient_of_shares(total: &Resource, a: &Resource, b: &Resource) -> f32 {
    (top_share(total, a).max(0.0) / top_share(total, b).max(0.0)) as f32
}

#[inline]
pub(super) fn round_up(value: i64, step: i64) -> i64 {
    round_down(value.saturating_add((step - 1).max(0)), step)
}

/// Rounds toward zero. A step of 0 leaves the value alone.
#[inline]
pub(super) fn round_down(value: i64, step: i64) -> i64 {
    match step {
        0 | 1 => value,
        // A division costs as much as the rest of a visit to a queue, and the step is nearly always a power of two.
        _ if value >= 0 && step & (step - 1) == 0 => value & -step,
        _ => value / step * step,
    }
}

/// `f32::ceil` is a library call on the baseline x86-64.
#[inline]
fn ceil(value: f32) -> i64 {
    let whole = value as i64;
    whole.saturating_add(((whole as f32) < value).into())
}

/// Each type's share of `total`. A type that the total lacks sorts below all others.
fn shares(total: &Resource, amount: &Resource) -> [f64; MAX_RESOURCE_TYPES] {
    std::array::from_fn(|i| if total[i] == 0 { f64::NEG_INFINITY } else { amount[i] as f64 / total[i] as f64 })
}

#[inline]
fn top_share(total: &Resource, amount: &Resource) -> f64 {
    let mut top = f64::NEG_INFINITY;
    for i in 0..MAX_RESOURCE_TYPES {
        if total[i] != 0 {
            top = top.max(amount[i] as f64 / total[i] as f64);
        }
    }
    top
}

fn compare_shares(total: &Resource, a: &Resource, b: &Resource) -> Ordering {
    let is_empty = total.is_zero();
    let (mut some_less, mut some_more) = (false, false);
    for i in 0..MAX_RESOURCE_TYPES {
        let counts = is_empty | (total[i] != 0);
        // The preemption monitor can arrive at a negative total, of which more is the smaller share.
        let (a, b) = if total[i] < 0 { (b[i], a[i]) } else { (a[i], b[i]) };
        some_less |= counts & (a < b);
        some_more |= counts & (a > b);
    }
    if is_empty || !(some_less && some_more) {
        return some_more.cmp(&some_less);
    }
    if let Some(order @ (Ordering::Less | Ordering::Greater)) = top_share(total, a).partial_cmp(&top_share(total, b)) {
        return order;
    }
    let largest_first = |amount| {
        let mut shares = shares(total, amount);
        shares.sort_unstable_by(|a, b| b.total_cmp(a));
        shares
    };
    largest_first(a).partial_cmp(&largest_first(b)).unwrap_or(Ordering::Equal)
}
