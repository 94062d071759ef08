//! Which stages of a job wait for others, which are due, and which are done.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::model::{Millis, NEVER, prefetch_head};
use crate::workload::Job;

/// With more stages under way than this, finding the one nearest its end costs more than it saves.
const MAX_WATCHED_STAGES: usize = 8;

#[derive(Debug)]
pub(super) struct StageGraph {
    stages: Vec<Progress>,
    unfinished_stages: usize,
    /// The stages that no longer wait for others, each with the end of its delay.
    ready: BinaryHeap<Reverse<(Millis, u32)>>,
    /// The stages that have been handed out and are not done, in no particular order.
    under_way: Vec<u32>,
    has_begun: bool,
}

#[derive(Debug)]
struct Progress {
    unfinished_tasks: u32,
    unfinished_before: u32,
    /// Its position in `under_way`.
    position: u32,
    delay_ms: Millis,
    followers: Vec<u32>,
}

impl StageGraph {
    pub fn new(job: &Job) -> Self {
        let mut stages: Vec<_> = (job.stages.iter())
            .map(|stage| Progress {
                unfinished_tasks: stage.tasks.len() as u32,
                unfinished_before: stage.after.len() as u32,
                position: 0,
                delay_ms: stage.delay_ms,
                followers: Vec::new(),
            })
            .collect();
        for (stage, position) in job.stages.iter().zip(0..) {
            stage.after.iter().for_each(|before| stages[*before].followers.push(position));
        }
        let (ready, under_way) = (BinaryHeap::new(), Vec::new());
        Self { unfinished_stages: stages.len(), stages, ready, under_way, has_begun: false }
    }

    /// Starts the delays of the stages that wait for no other, unless an earlier attempt did.
    pub fn begin(&mut self, now: Millis) {
        if !std::mem::replace(&mut self.has_begun, true) {
            let first = self.stages.iter().zip(0..).filter(|(stage, _)| stage.unfinished_before == 0);
            self.ready.extend(first.map(|(stage, position)| Reverse((now + stage.delay_ms, position))));
        }
    }

    /// Hands out a stage whose time has come, with the indexes of its tasks.
    #[inline]
    pub fn pop_due(&mut self, now: Millis) -> Option<(u32, Range<u32>)> {
        while self.next_due_at() <= now {
            let Reverse((_, stage)) = self.ready.pop()?;
            let progress = &mut self.stages[stage as usize];
            if progress.unfinished_tasks > 0 {
                progress.position = self.under_way.len() as u32;
                self.under_way.push(stage);
                return Some((stage, 0..progress.unfinished_tasks));
            }
            self.finish_stage(now, stage);
        }
        None
    }

    #[inline]
    pub fn next_due_at(&self) -> Millis {
        self.ready.peek().map_or(NEVER, |Reverse((from, _))| *from)
    }

    #[inline]
    pub fn task_done(&mut self, now: Millis, stage: u32) {
        let progress = &mut self.stages[stage as usize];
        progress.unfinished_tasks -= 1;
        if progress.unfinished_tasks == 0 {
            let position = progress.position;
            self.under_way.swap_remove(position as usize);
            if let Some(moved) = self.under_way.get(position as usize) {
                self.stages[*moved as usize].position = position;
            }
            self.finish_stage(now, stage);
        }
    }

    /// A number of tasks that can be done without finishing any stage.
    #[inline]
    pub fn slack(&self) -> u32 {
        if self.under_way.len() > MAX_WATCHED_STAGES {
            return 0;
        }
        self.under_way.iter().map(|stage| self.stages[*stage as usize].unfinished_tasks - 1).min().unwrap_or(0)
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch_head(self.under_way.as_slice(), 1);
        prefetch_head(self.stages.as_slice(), 1);
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.unfinished_stages == 0
    }

    fn finish_stage(&mut self, now: Millis, stage: u32) {
        self.unfinished_stages -= 1;
        for follower in std::mem::take(&mut self.stages[stage as usize].followers) {
            let progress = &mut self.stages[follower as usize];
            progress.unfinished_before -= 1;
            if progress.unfinished_before == 0 {
                self.ready.push(Reverse((now + progress.delay_ms, follower)));
            }
        }
    }
}
