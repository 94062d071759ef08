//! Workloads: the trace model, one reader for each format, and the generator.
//!
//! [`Workload::read`] recognises each file by its content and hands it to a reader in `read`. Readers put what they
//! find into one collector, which merges the files. The simulator sees only [`Workload::stream`].

mod about;
mod anonymise;
mod census;
mod figures;
mod generate;
mod limits;
mod listing;
mod native;
mod read;
mod reshape;
mod trace;

use std::path::PathBuf;
use std::sync::Arc;

pub use about::About;
pub(crate) use anonymise::anonymised;
#[doc(hidden)]
pub use census::Census;
pub(crate) use census::Tally;
pub(crate) use figures::Figures;
pub(crate) use generate::Description;
#[doc(hidden)]
pub use native::write_workload;
pub(crate) use native::{WRITTEN_WORKLOAD, WorkloadFile};
#[doc(hidden)]
pub use read::ReadOptions;
pub(crate) use read::{Format, is_among};
#[doc(hidden)]
pub use reshape::Reshape;
pub use trace::{
    DEFAULT_RACK, Executors, Framework, Host, HostRef, Job, MapReduce, Master, Node, Recorded, Stage, Tasks,
};

use crate::model::{InputError, Millis, Size};
use about::Demands;
use generate::Generator;
use listing::{Entry, Listing};

/// Jobs, read once and replayed any number of times. Cloning is cheap.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    hosts: Arc<[Host]>,
    listed: Arc<Listing>,
    generators: Vec<Arc<Generator>>,
    reshapes: Vec<Reshape>,
    demands: Arc<Demands>,
    about: Arc<About>,
}

/// One pass over a workload.
pub struct JobStream {
    /// What the jobs' [`HostRef`]s point into.
    pub hosts: Arc<[Host]>,
    /// In order of `submit_ms`.
    pub jobs: Box<dyn Iterator<Item = Result<Arc<Job>, InputError>> + Send>,
}

/// Jobs in order of `submit_ms`.
type Jobs = Box<dyn Iterator<Item = Arc<Job>> + Send>;

impl Workload {
    /// Reads files, folders and globs, in any mix of formats, as one workload.
    pub fn read(paths: &[PathBuf]) -> Result<Self, InputError> {
        Self::read_with(paths, &ReadOptions::default())
    }

    /// The same, with other assumptions for SLS's formats.
    pub fn read_with(paths: &[PathBuf], options: &ReadOptions) -> Result<Self, InputError> {
        read::workload(paths, options)
    }

    /// As [`Self::read`], but files that describe only a cluster will do.
    pub(crate) fn read_jobs_or_nodes(paths: &[PathBuf]) -> Result<Self, InputError> {
        read::jobs_or_nodes(paths, &ReadOptions::default())
    }

    /// A workload held in memory.
    pub fn from_jobs(hosts: Vec<Host>, jobs: Vec<Job>) -> Self {
        let listed = Listing { entries: jobs.into_iter().map(Entry::from).collect(), templates: Vec::new() };
        Self::new(hosts, listed, Vec::new(), About::default())
    }

    fn new(hosts: Vec<Host>, mut listed: Listing, generators: Vec<Arc<Generator>>, mut about: About) -> Self {
        let mut demands = Demands::default();
        listed.add_demands(&mut demands);
        generators.iter().for_each(|generator| generator.add_demands(&mut demands));
        about.assumptions.extend(demands.lookalikes());
        listed.sort();
        let (demands, about) = (Arc::new(demands), Arc::new(about));
        Self { hosts: hosts.into(), listed: listed.into(), generators, reshapes: Vec::new(), demands, about }
    }

    /// Where it came from, and what its files say besides jobs.
    pub fn about(&self) -> &About {
        &self.about
    }

    /// What had to be assumed in reading it, each said once.
    pub fn assumptions(&self) -> &[String] {
        &self.about.assumptions
    }

    /// The hosts that its files name, one for each name however it is spelt.
    pub fn hosts(&self) -> &[Host] {
        &self.hosts
    }

    /// The nodes that its files describe, and the hosts that its tasks name unless a cluster file lists the nodes.
    pub fn cluster(&self) -> &[Node] {
        &self.about.nodes
    }

    /// The queues that its jobs name, in alphabetical order.
    pub fn queues(&self) -> Vec<Arc<str>> {
        self.demands.queues().cloned().collect()
    }

    /// The most of each resource that any of its containers needs.
    pub fn largest_container(&self) -> Size {
        self.demands.largest_container()
    }

    /// Whether its jobs depend on the seed.
    pub(crate) fn is_generated(&self) -> bool {
        !self.generators.is_empty()
    }

    /// About how many jobs a pass gives, without making one.
    pub fn expected_jobs(&self) -> f64 {
        let (mut from_ms, mut to_ms, mut load) = (0, Millis::MAX, 1.0);
        for reshape in &self.reshapes {
            to_ms = reshape.to_ms.map_or(to_ms, |end_ms| to_ms.min(from_ms + end_ms));
            from_ms += reshape.from_ms;
            load *= reshape.load;
        }
        let before = |ms| {
            let listed = self.listed.entries.partition_point(|job| job.submit_ms() < ms);
            listed as f64 + self.generators.iter().map(|generator| generator.expected_before(ms)).sum::<f64>()
        };
        (before(to_ms) - before(from_ms)).max(0.0) * load
    }

    fn has_jobs(&self) -> bool {
        !self.listed.entries.is_empty() || self.is_generated()
    }

    /// A view of the same jobs, changed as they are streamed.
    pub fn reshaped(&self, reshape: &Reshape) -> Self {
        let mut view = self.clone();
        view.demands = Arc::new(self.demands.reshaped(reshape));
        view.reshapes.push(reshape.clone());
        view
    }

    /// Starts a pass. A generated workload draws from `seed`, and puts its replicas on `cluster`.
    pub fn stream(&self, seed: u64, cluster: &Arc<[Host]>) -> Result<JobStream, InputError> {
        let mut jobs = self.listed.clone().jobs();
        let mut hosts = self.hosts.clone();
        if self.is_generated() {
            hosts = self.hosts.iter().chain(cluster.iter()).cloned().collect();
            for generator in &self.generators {
                jobs = merged(jobs, generator.jobs(seed, self.hosts.len() as u32..hosts.len() as u32));
            }
        }
        let has_dependencies = || self.listed.entries.iter().any(|job| job.after().next().is_some());
        for reshape in &self.reshapes {
            jobs = reshape.apply(jobs, seed, has_dependencies());
        }
        Ok(JobStream { hosts, jobs: Box::new(jobs.map(Ok)) })
    }
}

/// Interleaves two streams by submission time. The first wins ties.
fn merged(first: Jobs, second: Jobs) -> Jobs {
    let (mut first, mut second) = (first.peekable(), second.peekable());
    Box::new(std::iter::from_fn(move || match (first.peek(), second.peek()) {
        (Some(a), Some(b)) if b.submit_ms < a.submit_ms => second.next(),
        (Some(_), _) => first.next(),
        (None, _) => second.next(),
    }))
}

/// The files that `paths` stand for, in the order in which they are read.
pub(crate) fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, InputError> {
    Ok(read::find(paths)?.into_iter().map(|found| found.path).collect())
}

/// Reads the nodes of a cluster file: a saved `/ws/v1/cluster/nodes` answer, or an SLS or Rumen topology.
#[doc(hidden)]
pub fn read_cluster(path: &std::path::Path) -> Result<About, InputError> {
    read::cluster(path)
}
