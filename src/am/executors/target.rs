//! How many executors a job wants, and how often it asks.

use super::pool::Pool;
use crate::model::{Millis, NEVER, Rhythm};
use crate::workload::Executors;

/// Spark's `spark.yarn.scheduler.initial-allocation.interval`.
const FIRST_SLEEP_MS: Millis = 200;

/// Spark's dynamic allocation. Static allocation is the case in which the minimum is the maximum.
pub(super) struct Target {
    count: u32,
    step: u32,
    grows_at: Millis,
    /// The initial number holds until the first stage or idle timeout.
    is_frozen: bool,
}

impl Target {
    pub fn new(settings: &Executors) -> Self {
        Self { count: settings.initial, step: 1, grows_at: NEVER, is_frozen: true }
    }

    #[inline]
    pub fn count(&self) -> u32 {
        self.count
    }

    #[inline]
    pub fn grows_at(&self) -> Millis {
        self.grows_at
    }

    pub fn thaw(&mut self) {
        self.is_frozen = false;
    }

    /// Falls at once to what the tasks need, and rises by doubling steps while they wait. Says whether it moved.
    #[inline]
    pub fn follow(&mut self, now: Millis, settings: &Executors, waiting_tasks: u32, pool: &Pool) -> bool {
        let before = self.count;
        let needed = (waiting_tasks + pool.running_tasks()).div_ceil(settings.slots).clamp(settings.min, settings.max);
        if !self.is_frozen && (needed < before || settings.backlog_ms == 0) {
            self.count = needed;
        }
        if waiting_tasks == 0 || self.count >= needed {
            (self.step, self.grows_at) = (1, NEVER);
        } else if self.grows_at == NEVER {
            self.grows_at = now + settings.backlog_ms;
        } else if self.grows_at <= now {
            self.count = (before.max(pool.count()) + self.step).min(needed);
            self.step = if self.count - before == self.step { 2 * self.step } else { 1 };
            self.grows_at = now + settings.backlog_ms;
        }
        self.count != before
    }
}

/// The rhythm of heartbeats. Spark's starts fast whenever it wants executors, and slows down while none come.
pub(super) struct Beat {
    since: Millis,
    interval_ms: Millis,
    backs_off: bool,
    is_eager: bool,
}

impl Beat {
    pub fn steady(interval_ms: Millis) -> Self {
        Self { since: 0, interval_ms, backs_off: false, is_eager: false }
    }

    pub fn backing_off(interval_ms: Millis) -> Self {
        Self { backs_off: true, ..Self::steady(interval_ms) }
    }

    /// The next heartbeat is now, if its turn has not passed.
    pub fn restart(&mut self, now: Millis) {
        self.since = now;
    }

    #[inline]
    pub fn follow(&mut self, now: Millis, has_target_moved: bool, wants_executors: bool) {
        if self.backs_off && (has_target_moved || wants_executors != self.is_eager) {
            (self.since, self.is_eager) = (now, wants_executors);
        }
    }

    #[inline]
    pub fn rhythm(&self) -> Rhythm {
        let first_sleep_ms = if self.is_eager { FIRST_SLEEP_MS } else { self.interval_ms };
        Rhythm { since: self.since, first_sleep_ms, interval_ms: self.interval_ms }
    }
}
