//! The changes that a scenario can make to a workload, applied as its jobs stream by.

use std::sync::Arc;

use rand::RngExt;
use rustc_hash::FxHashSet;

use super::{Framework, Job, Jobs};
use crate::model::units::MAX_MEMORY_MB;
use crate::model::{Millis, Size, random};

/// The largest factor by which the load can be scaled.
const MAX_LOAD: f64 = 1000.0;

/// Changes to a workload. The default changes nothing. A queue is matched with or without its leading `root.`.
#[derive(Clone, Debug, PartialEq)]
pub struct Reshape {
    /// Jobs submitted earlier are left out, and this moment becomes time 0.
    pub from_ms: Millis,
    /// Jobs submitted at this moment or later are left out.
    pub to_ms: Option<Millis>,
    /// Multiplies the number of jobs, by leaving some out or adding copies, so the day keeps its length and shape.
    pub load: f64,
    /// Sends the jobs of the first queue to the second.
    pub queue_map: Vec<(String, Arc<str>)>,
    /// Multiplies the memory of the tasks and executors of a queue, named as in the trace.
    pub size_factors: Vec<(String, f64)>,
}

impl Default for Reshape {
    fn default() -> Self {
        Self { from_ms: 0, to_ms: None, load: 1.0, queue_map: Vec::new(), size_factors: Vec::new() }
    }
}

impl Reshape {
    /// Whether two names mean one queue.
    fn same_queue(one: &str, other: &str) -> bool {
        one.trim_prefix("root.") == other.trim_prefix("root.")
    }

    pub(super) fn destination(&self, queue: &str) -> Option<&Arc<str>> {
        self.queue_map.iter().find(|(from, _)| Self::same_queue(from, queue)).map(|(_, to)| to)
    }

    fn size_factor(&self, queue: &str) -> Option<f64> {
        self.size_factors.iter().find(|(name, _)| Self::same_queue(name, queue)).map(|(_, factor)| *factor)
    }

    pub(super) fn resize(&self, queue: &str, size: &mut Size) {
        if let Some(factor) = self.size_factor(queue) {
            size.memory_mb = ((size.memory_mb as f64 * factor).round() as i64).clamp(1, MAX_MEMORY_MB);
        }
    }

    pub(super) fn apply(&self, jobs: Jobs, seed: u64, has_dependencies: bool) -> Jobs {
        if *self == Self::default() {
            return jobs;
        }
        let (from_ms, to_ms, reshape) = (self.from_ms, self.to_ms.unwrap_or(Millis::MAX), self.clone());
        let window = jobs.skip_while(move |job| job.submit_ms < from_ms).take_while(move |job| job.submit_ms < to_ms);
        let mut jobs: Jobs = Box::new(window.map(move |job| reshape.changed(job)));
        if self.load != 1.0 {
            jobs = scaled(jobs, self.load.clamp(0.0, MAX_LOAD), seed);
        }
        if has_dependencies { without_lost_dependencies(jobs) } else { jobs }
    }

    fn changed(&self, mut shared: Arc<Job>) -> Arc<Job> {
        let queue = shared.queue.clone();
        if self.from_ms == 0 && self.destination(&queue).is_none() && self.size_factor(&queue).is_none() {
            return shared;
        }
        let job = Arc::make_mut(&mut shared);
        job.submit_ms -= self.from_ms;
        job.queue = self.destination(&queue).unwrap_or(&queue).clone();
        match &mut job.framework {
            Framework::Executors(pool) => self.resize(&queue, &mut pool.size),
            _ => job.stages.iter_mut().for_each(|stage| self.resize(&queue, &mut stage.size)),
        }
        shared
    }
}

/// Runs each job `load` times on average, its copies spread over the gap before the next job.
///
/// Which jobs get the fractional run follows the golden-ratio sequence: the count stays near exact in every stretch of
/// time, no periodic job is always hit, and a higher load keeps every job of a lower one.
fn scaled(jobs: Jobs, load: f64, seed: u64) -> Jobs {
    const GOLDEN: f64 = 0.618_033_988_749_894_9;
    let mut draw: f64 = random::stream(seed, "load", 0).random();
    let mut jobs = jobs.peekable();
    let with_gaps = std::iter::from_fn(move || {
        let job = jobs.next()?;
        let gap_ms = jobs.peek().map_or(0, |next| next.submit_ms - job.submit_ms);
        Some((job, gap_ms))
    });
    Box::new(with_gaps.flat_map(move |(job, gap_ms)| {
        draw = (draw + GOLDEN).fract();
        let runs = (load + draw) as i64;
        (0..runs).map(move |run| if run == 0 { job.clone() } else { copy(&job, run, gap_ms * run / runs) })
    }))
}

/// A copy waits for the same jobs as its original.
fn copy(job: &Job, number: i64, delay_ms: Millis) -> Arc<Job> {
    let (id, submit_ms) = (format!("{}+{number}", job.id), job.submit_ms + delay_ms);
    Arc::new(Job { id, submit_ms, recorded: Default::default(), ..job.clone() })
}

/// A job does not wait for one that has been left out.
fn without_lost_dependencies(jobs: Jobs) -> Jobs {
    let jobs: Vec<_> = jobs.collect();
    let kept: FxHashSet<String> = jobs.iter().map(|job| job.id.clone()).collect();
    Box::new(jobs.into_iter().map(move |mut job| {
        if !job.after.iter().all(|id| kept.contains(id)) {
            Arc::make_mut(&mut job).after.retain(|id| kept.contains(id));
        }
        job
    }))
}
