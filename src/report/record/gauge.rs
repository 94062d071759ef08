//! A level and its exact integral over time, at constant cost for each change.

use crate::model::Millis;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Gauge {
    pub level: i64,
    /// The sum of each change times the moment of that change.
    moment: i128,
}

impl Gauge {
    #[inline]
    pub(super) fn add(&mut self, now: Millis, change: i64) {
        self.level += change;
        self.moment += i128::from(change) * i128::from(now);
    }

    pub(super) fn set(&mut self, now: Millis, level: i64) {
        self.add(now, level - self.level);
    }

    /// The level times milliseconds, up to a moment that is not before the last change.
    pub(super) fn area(&self, now: Millis) -> i128 {
        i128::from(self.level) * i128::from(now) - self.moment
    }

    #[inline]
    pub(super) fn rough_area(&self, now: Millis) -> f64 {
        // Kept apart, or the compiler takes this slow way for every area.
        #[inline(never)]
        fn slowly(area: i128) -> f64 {
            area as f64
        }
        i64::try_from(self.area(now)).map_or_else(|_| slowly(self.area(now)), |area| area as f64)
    }
}
