//! Counts what a workload holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::{Framework, Job, JobStream};
use crate::model::{InputError, Millis};

/// The work of some jobs. ApplicationMasters and idle executors are not counted.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    pub apps: u64,
    pub tasks: u64,
    /// As recorded, so with the time that reduces waited for maps.
    pub task_seconds: f64,
    /// A task in an executor counts for its slot's part of that executor.
    pub task_mb_seconds: f64,
}

/// What one pass over a workload finds.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Census {
    #[serde(flatten)]
    pub total: Tally,
    pub tasks_with_hosts: u64,
    pub first_submit_ms: Millis,
    pub last_submit_ms: Millis,
    pub failed_apps: u64,
    /// These three are sums over the jobs for which the trace records them.
    pub recorded_runtime_seconds: f64,
    pub recorded_mb_seconds: i64,
    pub recorded_vcore_seconds: i64,
    pub frameworks: BTreeMap<&'static str, u64>,
    pub queues: BTreeMap<Arc<str>, Tally>,
    pub users: BTreeMap<Arc<str>, Tally>,
}

impl Tally {
    fn of(job: &Job) -> Self {
        let mut tally = Self { apps: 1, tasks: job.task_count() as u64, ..Self::default() };
        for (position, stage) in job.stages.iter().enumerate() {
            let waited_ms = if position + 1 == job.stages.len() { job.recorded.shuffle_wait_ms } else { 0 };
            let ms = (stage.tasks.total_ms() + i128::from(waited_ms)) as f64;
            let memory_mb = match &job.framework {
                Framework::Executors(pool) => pool.size.memory_mb as f64 / f64::from(pool.slots),
                _ => stage.size.memory_mb as f64,
            };
            tally.task_seconds += ms / 1000.0;
            tally.task_mb_seconds += ms / 1000.0 * memory_mb;
        }
        tally
    }

    fn add(&mut self, other: &Self) {
        self.apps += other.apps;
        self.tasks += other.tasks;
        self.task_seconds = sum_of_seconds(self.task_seconds, other.task_seconds);
        self.task_mb_seconds = sum_of_seconds(self.task_mb_seconds, other.task_mb_seconds);
    }
}

/// Rounds to milliseconds, so that sums print as the trace would.
fn sum_of_seconds(one: f64, other: f64) -> f64 {
    ((one + other) * 1000.0).round() / 1000.0
}

impl Census {
    pub fn of(stream: JobStream) -> Result<Self, InputError> {
        let mut census = Self::default();
        for job in stream.jobs {
            census.add(&*job?);
        }
        Ok(census)
    }

    fn add(&mut self, job: &Job) {
        if self.total.apps == 0 {
            self.first_submit_ms = job.submit_ms;
        }
        self.last_submit_ms = job.submit_ms;
        let tally = Tally::of(job);
        self.total.add(&tally);
        self.queues.entry(job.queue.clone()).or_default().add(&tally);
        self.users.entry(job.user.clone()).or_default().add(&tally);
        for tasks in job.stages.iter().map(|stage| &stage.tasks).filter(|tasks| tasks.has_hosts()) {
            self.tasks_with_hosts += (0..tasks.len()).filter(|&task| !tasks.hosts(task).is_empty()).count() as u64;
        }
        let framework = match job.framework {
            Framework::Stages => "stages",
            Framework::MapReduce(_) => "mapreduce",
            Framework::Executors(_) => "executors",
            Framework::Service => "service",
        };
        *self.frameworks.entry(framework).or_default() += 1;
        let recorded = &job.recorded;
        let runtime_seconds = recorded.runtime_ms.unwrap_or(0) as f64 / 1000.0;
        self.failed_apps += u64::from(recorded.failed);
        self.recorded_runtime_seconds = sum_of_seconds(self.recorded_runtime_seconds, runtime_seconds);
        self.recorded_mb_seconds = self.recorded_mb_seconds.saturating_add(recorded.memory_mb_seconds.unwrap_or(0));
        self.recorded_vcore_seconds = self.recorded_vcore_seconds.saturating_add(recorded.vcore_seconds.unwrap_or(0));
    }
}
