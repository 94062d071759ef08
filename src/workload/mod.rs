//! Workloads: the trace model, one reader for each format, and the generator.

mod trace;

use std::sync::Arc;

pub use trace::{Executors, Framework, Host, HostRef, Job, MapReduce, Master, Recorded, Stage, Tasks};

use crate::model::InputError;

/// Jobs, read once and replayed any number of times. Cloning is cheap.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    hosts: Arc<[Host]>,
    jobs: Arc<[Arc<Job>]>,
}

/// One pass over a workload.
pub struct JobStream {
    /// What the jobs' [`HostRef`]s point into.
    pub hosts: Arc<[Host]>,
    /// In order of `submit_ms`.
    pub jobs: Box<dyn Iterator<Item = Result<Arc<Job>, InputError>> + Send>,
}

impl Workload {
    /// A workload held in memory.
    pub fn from_jobs(hosts: Vec<Host>, mut jobs: Vec<Job>) -> Self {
        jobs.sort_by_key(|job| job.submit_ms);
        Self { hosts: hosts.into(), jobs: jobs.into_iter().map(Arc::new).collect() }
    }

    /// Starts a pass. A generated workload draws from `seed`, and puts its replicas on `cluster`.
    pub fn stream(&self, _seed: u64, _cluster: &Arc<[Host]>) -> Result<JobStream, InputError> {
        let jobs = self.jobs.clone();
        Ok(JobStream { hosts: self.hosts.clone(), jobs: Box::new((0..jobs.len()).map(move |i| Ok(jobs[i].clone()))) })
    }
}
