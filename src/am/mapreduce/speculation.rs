//! Second attempts for the tasks that will end later than a fresh one would.

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::{MAP, MapReduceMaster, REDUCE};
use crate::am::backlog::Ticket;
use crate::am::{Action, TaskRef, Topology};
use crate::model::{ContainerId, Millis, NEVER};

/// The pause after a scan that started a copy.
const PAUSE_MS: Millis = 15_000;
/// A task first reports its progress this long after its start.
const FIRST_REPORT_MS: Millis = 6000;
/// Nothing is copied before one task in this many of its kind has succeeded.
const SAMPLE_DIVISOR: u32 = 20;
/// This many tasks of a kind may have copies at once, or one in 100 of all, or one in 10 of those that run.
const MIN_TWINS_ALLOWED: u32 = 10;

/// What a copy would gain only falls with time, so a scan that finds nothing is repeated only when a task starts, a
/// race ends, or the number of successes behind the mean duration has doubled.
pub(super) struct Speculator {
    samples: [Sample; 2],
    twins: FxHashMap<TaskRef, Twins>,
    twin_counts: [u32; 2],
    /// From a kind's first scan on, the ends of its attempts. One that is over or has had a copy may still be listed.
    ends: [Option<BinaryHeap<(Millis, ContainerId)>>; 2],
    scan_at: Millis,
    paused_until: Millis,
}

/// The successful attempts of one kind.
#[derive(Clone, Copy)]
struct Sample {
    count: u32,
    total_ms: f64,
    least_count: u32,
    next_scan_count: u32,
}

/// The two attempts of a task.
#[derive(Clone, Copy)]
pub(super) struct Twins {
    original: ContainerId,
    copy: Duplicate,
}

#[derive(Clone, Copy)]
enum Duplicate {
    Waiting(Ticket),
    Running(ContainerId),
}

impl Speculator {
    pub fn new(is_enabled: bool, totals: [u32; 2]) -> Self {
        let samples = totals.map(|total| {
            let least_count = if is_enabled { total.div_ceil(SAMPLE_DIVISOR).max(1) } else { u32::MAX };
            Sample { count: 0, total_ms: 0.0, least_count, next_scan_count: least_count }
        });
        Self {
            samples,
            twins: FxHashMap::default(),
            twin_counts: [0; 2],
            ends: [None, None],
            scan_at: NEVER,
            paused_until: 0,
        }
    }

    /// The containers of an earlier attempt of the job mean nothing to the next.
    pub fn forget_containers(&mut self) {
        self.ends = [None, None];
    }

    #[inline]
    pub fn scan_at(&self) -> Millis {
        self.scan_at
    }

    #[inline]
    pub fn has_twins(&self) -> bool {
        !self.twins.is_empty()
    }

    #[inline]
    pub fn successes_until_scan(&self, stage: usize) -> u32 {
        self.samples[stage].next_scan_count - self.samples[stage].count
    }

    #[inline]
    pub fn note_success(&mut self, stage: usize, duration_ms: Millis) {
        let sample = &mut self.samples[stage];
        (sample.count, sample.total_ms) = (sample.count + 1, sample.total_ms + duration_ms as f64);
        if sample.count == sample.next_scan_count {
            sample.next_scan_count = sample.count.saturating_mul(2);
            self.scan_soon();
        }
    }

    #[inline]
    pub fn note_launch(&mut self, task: TaskRef, container: ContainerId) {
        if let Some(twins) = self.twins.get_mut(&task) {
            twins.copy = Duplicate::Running(container);
        }
    }

    /// An attempt of this kind has a new end, which matters once none waits for a container.
    #[inline]
    pub fn note_end(&mut self, stage: usize, container: ContainerId, end: Millis, still_waiting: u32) {
        if let Some(ends) = self.ends[stage].as_mut().filter(|_| end < NEVER) {
            ends.push((end, container));
        }
        if still_waiting == 0 && self.samples[stage].mean_ms().is_some() {
            self.scan_soon();
        }
    }

    /// The task no longer has two attempts. Returns them, if it had.
    #[inline]
    pub fn part_twins(&mut self, task: TaskRef) -> Option<Twins> {
        let twins = self.has_twins().then(|| self.twins.remove(&task)).flatten()?;
        self.twin_counts[task.stage as usize] -= 1;
        self.scan_soon();
        Some(twins)
    }

    fn scan_soon(&mut self) {
        self.scan_at = self.scan_at.min(self.paused_until);
    }
}

impl Sample {
    fn mean_ms(&self) -> Option<Millis> {
        (self.count >= self.least_count).then(|| (self.total_ms / f64::from(self.count)) as Millis)
    }
}

impl MapReduceMaster {
    /// One attempt of the task has succeeded, so any other is stopped or withdrawn.
    #[inline]
    pub(super) fn end_race(&mut self, task: TaskRef, winner: ContainerId, actions: &mut Vec<Action>) {
        let Some(Twins { original, copy }) = self.speculator.part_twins(task) else { return };
        match copy {
            Duplicate::Running(copy) => _ = self.stop(if winner == copy { original } else { copy }, actions),
            Duplicate::Waiting(ticket) => {
                self.backlog.cancel(ticket);
                self.phases[task.stage as usize].waiting -= 1;
            }
        }
    }

    /// Asks for a copy of at most one map and one reduce.
    #[inline]
    pub(super) fn speculate(&mut self, now: Millis, topology: &Topology) {
        if now < self.speculator.scan_at {
            return;
        }
        self.speculator.scan_at = NEVER;
        for stage in [MAP, REDUCE] {
            let Some((start, original, task)) = self.worst_laggard(now, stage) else { continue };
            if now < start + FIRST_REPORT_MS {
                self.speculator.scan_at = self.speculator.scan_at.min(start + FIRST_REPORT_MS);
                continue;
            }
            let copy = Duplicate::Waiting(self.ask(now, task, false, topology));
            self.speculator.twins.insert(task, Twins { original, copy });
            self.speculator.twin_counts[stage] += 1;
            self.speculator.paused_until = now + PAUSE_MS;
            self.speculator.scan_soon();
            self.look_at = self.look_at.min(now + 1);
        }
        self.speculator.scan_at = self.speculator.scan_at.max(self.speculator.paused_until);
    }

    /// The start, container and task of the attempt that a copy would beat by most, if one may be started.
    fn worst_laggard(&mut self, now: Millis, stage: usize) -> Option<(Millis, ContainerId, TaskRef)> {
        let (phase, Speculator { samples, twins, twin_counts, ends, .. }) = (&self.phases[stage], &mut self.speculator);
        let copy_end = now + samples[stage].mean_ms().filter(|_| phase.waiting == 0)?;
        if phase.assigned == 0
            || twin_counts[stage] >= MIN_TWINS_ALLOWED.max(phase.total / 100).max(phase.assigned / 10)
        {
            return None;
        }
        let ends = ends[stage].get_or_insert_with(|| {
            let at_work = self.running.iter().filter(|(_, it)| it.task.stage as usize == stage && it.end < NEVER);
            at_work.map(|(container, attempt)| (attempt.end, container)).collect()
        });
        while let Some(&(end, container)) = ends.peek().filter(|(end, _)| *end > copy_end) {
            match self.running.get_mut(container) {
                Some(it) if it.end == end && !twins.contains_key(&it.task) => {
                    return Some((it.start, container, it.task));
                }
                _ => ends.pop(),
            };
        }
        None
    }
}
