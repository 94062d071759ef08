//! Counts what a workload holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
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

/// A [`Tally`] in milliseconds, which add up exactly.
#[derive(Clone, Copy, Default)]
struct Work {
    apps: u64,
    tasks: u64,
    task_ms: f64,
    task_mb_ms: f64,
}

impl Work {
    fn of(job: &Job) -> Self {
        let mut work = Self { apps: 1, ..Self::default() };
        for (position, stage) in job.stages.iter().enumerate() {
            let waited_ms = if position + 1 == job.stages.len() { job.recorded.shuffle_wait_ms } else { 0 };
            let ms = stage.tasks.total_ms() as f64 + waited_ms as f64;
            let memory_mb = match &job.framework {
                Framework::Executors(pool) => pool.size.memory_mb as f64 / f64::from(pool.slots),
                _ => stage.size.memory_mb as f64,
            };
            work.add(&Self { apps: 0, tasks: stage.tasks.len() as u64, task_ms: ms, task_mb_ms: ms * memory_mb });
        }
        work
    }

    fn add(&mut self, other: &Self) {
        self.apps += other.apps;
        self.tasks += other.tasks;
        self.task_ms += other.task_ms;
        self.task_mb_ms += other.task_mb_ms;
    }

    fn add_under(&self, name: &Arc<str>, sums: &mut FxHashMap<Arc<str>, Self>) {
        match sums.get_mut(name) {
            Some(sum) => sum.add(self),
            None => _ = sums.insert(name.clone(), *self),
        }
    }

    fn tally(self) -> Tally {
        let (task_seconds, task_mb_seconds) = (self.task_ms / 1000.0, self.task_mb_ms.round() / 1000.0);
        Tally { apps: self.apps, tasks: self.tasks, task_seconds, task_mb_seconds }
    }
}

impl Census {
    pub fn of(stream: JobStream) -> Result<Self, InputError> {
        let (mut census, mut total, mut runtime_ms) = (Self::default(), Work::default(), 0.0);
        let (mut queues, mut users, mut frameworks) = (FxHashMap::default(), FxHashMap::default(), [0; 4]);
        for job in stream.jobs {
            let job = job?;
            if total.apps == 0 {
                census.first_submit_ms = job.submit_ms;
            }
            let work = Work::of(&job);
            total.add(&work);
            work.add_under(&job.queue, &mut queues);
            work.add_under(&job.user, &mut users);
            runtime_ms += job.recorded.runtime_ms.unwrap_or(0) as f64;
            frameworks[position_in_frameworks(&job.framework)] += 1;
            census.add(&job);
        }
        census.frameworks = FRAMEWORKS.into_iter().zip(frameworks).filter(|&(_, jobs)| jobs > 0).collect();
        let [queues, users] =
            [queues, users].map(|sums| sums.into_iter().map(|(name, work)| (name, work.tally())).collect());
        Ok(Self { total: total.tally(), recorded_runtime_seconds: runtime_ms / 1000.0, queues, users, ..census })
    }

    fn add(&mut self, job: &Job) {
        self.last_submit_ms = job.submit_ms;
        for tasks in job.stages.iter().map(|stage| &stage.tasks).filter(|tasks| tasks.has_hosts()) {
            self.tasks_with_hosts += (0..tasks.len()).filter(|&task| !tasks.hosts(task).is_empty()).count() as u64;
        }
        let recorded = &job.recorded;
        self.failed_apps += u64::from(recorded.failed);
        self.recorded_mb_seconds = self.recorded_mb_seconds.saturating_add(recorded.memory_mb_seconds.unwrap_or(0));
        self.recorded_vcore_seconds = self.recorded_vcore_seconds.saturating_add(recorded.vcore_seconds.unwrap_or(0));
    }
}

const FRAMEWORKS: [&str; 4] = ["stages", "mapreduce", "executors", "service"];

fn position_in_frameworks(framework: &Framework) -> usize {
    match framework {
        Framework::Stages => 0,
        Framework::MapReduce(_) => 1,
        Framework::Executors(_) => 2,
        Framework::Service => 3,
    }
}
