//! The times of an ApplicationMaster's heartbeats.

use super::{Millis, next_on_grid};

/// A beat at `since`, then sleeps that double from `first_sleep_ms` until they reach `interval_ms`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rhythm {
    pub since: Millis,
    pub first_sleep_ms: Millis,
    pub interval_ms: Millis,
}

impl Rhythm {
    /// At a fixed rate.
    pub fn steady(since: Millis, interval_ms: Millis) -> Self {
        Self { since, first_sleep_ms: interval_ms, interval_ms }
    }

    /// The first beat that is not before `from`.
    #[inline]
    pub fn next(self, from: Millis) -> Millis {
        let (mut time, mut sleep_ms) = (self.since, self.first_sleep_ms);
        while sleep_ms < self.interval_ms && time < from {
            (time, sleep_ms) = (time + sleep_ms, 2 * sleep_ms);
        }
        next_on_grid(time, self.interval_ms, from.max(time))
    }

    /// The last beat that is not after `until`.
    pub fn latest(self, until: Millis) -> Option<Millis> {
        let (mut time, mut sleep_ms) = (self.since, self.first_sleep_ms);
        while sleep_ms < self.interval_ms && time + sleep_ms <= until {
            (time, sleep_ms) = (time + sleep_ms, 2 * sleep_ms);
        }
        (time <= until).then(|| until - (until - time) % self.interval_ms)
    }
}
