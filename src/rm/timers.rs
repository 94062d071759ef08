//! The schedulers' background work, as ticks on a fixed grid.

use crate::model::{Millis, NEVER, next_on_grid};

/// One round of work that Hadoop does on a thread of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tick {
    /// Recomputes demand, fair shares and starvation.
    FairUpdate,
    /// Picks victims for starved applications, and kills those whose wait is over.
    FairPreempt,
    /// One round of the Capacity preemption monitor.
    CapacityPreempt,
    /// Hands the capacity of a managed parent to its auto-created leaves.
    ManageQueues,
    /// Deletes queues that were created on demand and have stood empty.
    DeleteQueues,
    /// Offers nodes to the scheduler apart from their heartbeats.
    Sweep,
}

impl Tick {
    pub const ALL: [Self; 6] = [
        Self::FairUpdate,
        Self::FairPreempt,
        Self::CapacityPreempt,
        Self::ManageQueues,
        Self::DeleteQueues,
        Self::Sweep,
    ];

    /// The word used in transcripts.
    pub fn name(self) -> &'static str {
        match self {
            Self::FairUpdate => "fair_update",
            Self::FairPreempt => "fair_preempt",
            Self::CapacityPreempt => "capacity_preempt",
            Self::ManageQueues => "manage_queues",
            Self::DeleteQueues => "delete_queues",
            Self::Sweep => "sweep",
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Timer {
    tick: Tick,
    interval: Millis,
    /// The first multiple of the interval that has not passed.
    next: Millis,
    latest: Option<Millis>,
}

/// In one millisecond, ticks come before every other call, in the order in which the scheduler lists them.
#[derive(Debug, Default)]
pub(super) struct Timers {
    timers: Vec<Timer>,
    soonest: Millis,
}

impl Timers {
    pub fn set(&mut self, now: Millis, ticks: &[(Tick, Millis)]) {
        let timer = |&(tick, interval): &(Tick, Millis)| Timer {
            tick,
            interval,
            next: next_on_grid(0, interval, now + 1),
            latest: self.latest(tick),
        };
        self.timers = ticks.iter().map(timer).collect();
        self.soonest = 0;
    }

    pub fn has(&self, tick: Tick) -> bool {
        self.timers.iter().any(|timer| timer.tick == tick)
    }

    pub fn latest(&self, tick: Tick) -> Option<Millis> {
        self.timers.iter().find(|timer| timer.tick == tick)?.latest
    }

    /// Lets all ticks pass that come before the call being made, which may itself be a tick.
    #[inline]
    pub fn advance(&mut self, now: Millis, call: Option<Tick>) {
        if now < self.soonest {
            return;
        }
        let mut passed_until = now;
        for timer in &mut self.timers {
            if call == Some(timer.tick) {
                passed_until = now - 1;
            }
            if timer.next <= passed_until {
                timer.next = next_on_grid(0, timer.interval, passed_until + 1);
                timer.latest = Some(timer.next - timer.interval);
            }
        }
        self.soonest = self.timers.iter().map(|timer| timer.next).min().unwrap_or(NEVER);
    }

    pub fn note_delivered(&mut self, now: Millis, tick: Tick) {
        for timer in self.timers.iter_mut().filter(|timer| timer.tick == tick) {
            (timer.next, timer.latest) = (next_on_grid(0, timer.interval, now + 1), Some(now));
        }
    }

    /// The next tick up to `until` that is not before the time from which it is useful.
    #[inline]
    pub fn next(&self, until: Millis, useful_from: impl Fn(Tick) -> Millis) -> Option<(Millis, Tick)> {
        if until < self.soonest {
            return None;
        }
        let due = self.timers.iter().filter(|timer| timer.next <= until).filter_map(|timer| {
            let from = useful_from(timer.tick).max(timer.next);
            (from < NEVER).then(|| (next_on_grid(0, timer.interval, from), timer.tick))
        });
        due.filter(|(time, _)| *time <= until).min_by_key(|(time, _)| *time)
    }
}
