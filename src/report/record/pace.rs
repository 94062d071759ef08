//! When to sample. The choice follows from the run's own history, so skipping heartbeats cannot move a sample.

use crate::model::{Millis, NEVER, next_on_grid};

/// Samples fall on multiples of this.
const GRID_MS: Millis = 1000;
/// With more groups of waiting applications than this, samples are spaced out in proportion, up to the next limit.
const GROUPS_PER_GRID_STEP: usize = 16;
const MAX_BUSY_INTERVAL_MS: Millis = 30_000;
/// While nothing waits, there is only stranded memory to look at.
const IDLE_INTERVAL_MS: Millis = 10_000;

pub(super) struct SamplePace {
    pub next_ms: Millis,
    last_change_ms: Millis,
}

impl SamplePace {
    pub(super) fn new() -> Self {
        Self { next_ms: NEVER, last_change_ms: 0 }
    }

    /// Brings the next sample forward, if it was put off.
    #[inline]
    pub(super) fn changed(&mut self, now: Millis, groups: usize) {
        self.last_change_ms = now;
        let interval_ms = interval_ms(groups);
        if self.next_ms > now + interval_ms {
            self.next_ms = next_on_grid(0, GRID_MS, now) + interval_ms - GRID_MS;
        }
    }

    pub(super) fn sampled(&mut self, groups: usize) {
        // Limits can shift without a change, at a tick or a refresh, so a quiet cluster is still looked at.
        let quiet_ms = (self.next_ms - self.last_change_ms) / 4 / GRID_MS * GRID_MS;
        self.next_ms += interval_ms(groups).max(quiet_ms);
    }
}

#[inline]
fn interval_ms(groups: usize) -> Millis {
    match groups.div_ceil(GROUPS_PER_GRID_STEP) {
        0 => IDLE_INTERVAL_MS,
        steps => (steps as Millis * GRID_MS).min(MAX_BUSY_INTERVAL_MS),
    }
}
