//! Where every reader puts what it finds, and where several files become one workload.

use core::fmt::NumBuffer;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::hosts::Hosts;
use super::index::Index;
use super::{Format, ReadOptions, dependencies};
use crate::model::units::format_count;
use crate::model::{InputError, Millis, Origin, check_queue_depth, nearest, trimmed};
use crate::workload::generate::Generator;
use crate::workload::limits::{self, MAX_JOBS, MAX_REPLICAS, MAX_STAGES, MAX_TASKS, MAX_TASKS_PER_JOB};
use crate::workload::listing::{Entry, Listing};
use crate::workload::{About, Figures, HostRef, Job, Tasks, Workload};

/// A real trace has a handful of application types.
const TYPES_JUDGED: usize = 64;

/// The workload so far.
#[derive(Default)]
pub struct Collector {
    pub options: ReadOptions,
    pub hosts: Hosts,
    pub figures: Figures,
    pub generators: Vec<Arc<Generator>>,
    /// The position of each job that waits for any but the few just before it, and where it was stated.
    dependents: Vec<(usize, Origin)>,
    listed: Listing,
    /// For each job, whether its `submit_ms` is still Unix time.
    dated: Vec<bool>,
    ids: Index,
    /// For each id that was already taken, how many more jobs have claimed it.
    claims: FxHashMap<String, u32>,
    /// For each real application's number, its position in `listed`.
    applications: FxHashMap<(u64, u64), (usize, Detail)>,
    names: FxHashSet<Arc<str>>,
    /// The application types that have been compared with those that have a meaning.
    other_types: Vec<String>,
    formats: Vec<(Format, usize)>,
    assumptions: Vec<Assumption>,
    tasks: usize,
    replicas: usize,
    stages: usize,
}

/// How much a record tells of a real job.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    Totals,
    Containers,
    Tasks,
}

struct Assumption {
    text: String,
    /// How many of what it applies to.
    count: usize,
    unit: &'static str,
}

impl Collector {
    pub fn new(options: ReadOptions) -> Self {
        Self { options, ..Self::default() }
    }

    /// One shared copy of a name that many jobs repeat.
    pub fn name(&mut self, name: &str) -> Arc<str> {
        self.names.get(name).cloned().unwrap_or_else(|| {
            let shared: Arc<str> = name.into();
            self.names.insert(shared.clone());
            shared
        })
    }

    /// The queue that a trace states, or Hadoop's default.
    pub fn queue(&mut self, stated: Option<&str>) -> Arc<str> {
        self.name_or_default(stated, "no queue is stated, so `default` is used")
    }

    /// The user that a trace states, or SLS's default.
    pub fn user(&mut self, stated: Option<&str>) -> Arc<str> {
        self.name_or_default(stated, "no user is stated, so `default` is used")
    }

    fn name_or_default(&mut self, stated: Option<&str>, assumption: &str) -> Arc<str> {
        let stated = stated.map(trimmed).filter(|name| !name.is_empty());
        self.assume_for(usize::from(stated.is_none()), "job", assumption);
        self.name(stated.unwrap_or("default"))
    }

    /// Records an assumption about the whole workload.
    pub fn assume(&mut self, text: &str) {
        self.assume_for(1, "", text);
    }

    /// Records an assumption about `count` more of some `unit`, such as "job".
    #[inline]
    pub fn assume_for(&mut self, count: usize, unit: &'static str, text: &str) {
        if count > 0 {
            match self.assumptions.iter_mut().find(|known| known.text == text) {
                Some(known) => known.count += count,
                None => self.assumptions.push(Assumption { text: text.into(), count, unit }),
            }
        }
    }

    /// Records an assumption, naming the first `example` to which it applied.
    pub fn assume_of(&mut self, example: &str, text: &str) {
        if !self.assumptions.iter().any(|known| known.text.starts_with(text)) {
            self.assume(&format!("{text}, such as `{example}`"));
        }
    }

    /// Whether an application's `stated` type is one of `types`, in any letter case. A near miss is an assumption.
    pub fn has_type(&mut self, stated: &str, types: &[&str]) -> bool {
        let has_type = types.iter().any(|known| stated.trim().eq_ignore_ascii_case(known));
        if !has_type && self.other_types.len() < TYPES_JUDGED && !self.other_types.iter().any(|other| other == stated) {
            self.other_types.push(stated.into());
            if let Some(known) = nearest(stated, types.iter().copied()) {
                self.assume(&format!("the application type `{stated}` is taken as another framework than `{known}`"));
            }
        }
        has_type
    }

    pub fn count_file(&mut self, format: Format) {
        match self.formats.iter_mut().find(|(known, _)| *known == format) {
            Some((_, files)) => *files += 1,
            None => self.formats.push((format, 1)),
        }
    }

    /// The id of the next job, if its file gives it none.
    pub fn unstated_id(&self) -> String {
        ["job_", self.listed.entries.len().format_into(&mut NumBuffer::new())].concat()
    }

    /// Returns the position by which rows name it.
    pub fn add_template(&mut self, template: Job) -> u32 {
        self.listed.templates.push(Arc::new(template));
        self.listed.templates.len() as u32 - 1
    }

    /// Adds `count` equal tasks to a stage, unless the workload would grow past its limits.
    #[inline]
    pub fn push_tasks(
        &mut self,
        tasks: &mut Tasks,
        count: usize,
        duration_ms: Millis,
        hosts: &[HostRef],
    ) -> Result<(), InputError> {
        self.check_tasks(tasks.len(), count, duration_ms, hosts.len())?;
        tasks.push_equal(count, duration_ms, hosts);
        Ok(())
    }

    /// Makes room for `count` equal tasks, each with that many `hosts`, in a stage that has `before` already.
    #[inline]
    pub fn check_tasks(&mut self, before: usize, count: usize, ms: Millis, hosts: usize) -> Result<(), InputError> {
        limits::time_ms("a task's duration in ms", ms)?;
        limits::at_most(before.saturating_add(count), MAX_TASKS_PER_JOB, "tasks in one job")?;
        self.make_room(count, count.saturating_mul(hosts))
    }

    /// Counts tasks and their hosts against the limits, before any memory is spent on them.
    #[inline]
    pub fn make_room(&mut self, tasks: usize, replicas: usize) -> Result<(), InputError> {
        self.tasks = self.tasks.saturating_add(tasks);
        self.replicas = self.replicas.saturating_add(replicas);
        limits::at_most(self.tasks, MAX_TASKS, "tasks in a trace")?;
        limits::at_most(self.replicas, MAX_REPLICAS, "preferred hosts in a trace")
    }

    /// Adds a job whose `submit_ms` should count from the start of the workload.
    pub fn add(&mut self, job: impl Into<Entry>) -> Result<(), InputError> {
        let job = job.into();
        let dated = is_unix_time(job.submit_ms());
        self.assume_for(usize::from(dated), "job", "a start after decades is taken as a Unix time, and the first as 0");
        self.insert(job, dated)
    }

    /// Adds a job that ran on a real cluster. Its `submit_ms` is Unix time; the earliest is submitted at time 0.
    ///
    /// If another file holds the same application, the more detailed record is replayed.
    pub fn add_real(&mut self, mut job: Job, detail: Detail) -> Result<(), InputError> {
        if job.recorded.runtime_ms.is_some_and(is_unix_time) {
            let error = InputError::new(format!("the job `{}` ends decades after it starts", job.id));
            return Err(error.help("all times must be Unix times in milliseconds"));
        }
        let Some(number) = application_number(&job.id) else { return self.insert(job.into(), true) };
        let (position, known_detail) = self.applications.entry(number).or_insert((self.listed.entries.len(), detail));
        let known = match self.listed.entries.get_mut(*position) {
            Some(Entry::Whole(known)) if *known_detail != detail || known.submit_ms == job.submit_ms => {
                Arc::make_mut(known)
            }
            _ => return self.insert(job.into(), true),
        };
        if detail > *known_detail {
            limits::unix_ms("the submission time", job.submit_ms)?;
            std::mem::swap(known, &mut job);
            known.id = job.id;
            *known_detail = detail;
        }
        if known.recorded.memory_mb_seconds.is_none() && job.recorded.memory_mb_seconds.is_some() {
            // The ResourceManager knows where the job was placed, and what it held.
            known.queue = job.queue;
            known.recorded.memory_mb_seconds = job.recorded.memory_mb_seconds;
            known.recorded.vcore_seconds = job.recorded.vcore_seconds;
        }
        self.assume_for(1, "job", "a job that several files hold is replayed once, from the most detailed");
        Ok(())
    }

    /// Adds a job that a person wrote down at `origin`. Others may wait for it, so its id must be its own.
    pub fn add_stated(&mut self, job: impl Into<Entry>, dated: bool, origin: &Origin) -> Result<(), InputError> {
        let job = job.into();
        if self.is_taken(job.id()) {
            return Err(InputError::new(format!("another job already has the id `{}`", job.id())));
        }
        if !job.after().all(|id| dependencies::among_latest(id, &self.listed.entries).is_some()) {
            self.dependents.push((self.listed.entries.len(), origin.clone()));
        }
        self.push(job, dated)
    }

    /// If it is not, its job must be the next to be pushed.
    fn is_taken(&mut self, id: &str) -> bool {
        self.ids.find(id, &self.listed.entries, |job| job.id().into()).is_some()
    }

    fn insert(&mut self, mut job: Entry, dated: bool) -> Result<(), InputError> {
        while self.is_taken(job.id()) {
            let claims = self.claims.entry(job.id().into()).or_insert(1);
            *claims += 1;
            job.rename(format!("{}#{claims}", job.id()));
            self.assume_for(1, "job", "an id that is already taken gets `#2`, `#3` and so on");
        }
        self.push(job, dated)
    }

    fn push(&mut self, job: Entry, dated: bool) -> Result<(), InputError> {
        self.stages += self.listed.stage_count(&job);
        limits::at_most(self.listed.entries.len() + 1, MAX_JOBS, "jobs in a trace")?;
        limits::at_most(self.stages, MAX_STAGES, "stages in a trace")?;
        limits::at_most(job.task_count(), MAX_TASKS_PER_JOB, "tasks in one job")?;
        limits::unix_ms("the submission time", job.submit_ms())?;
        check_queue_depth(job.queue())?;
        self.listed.entries.push(job);
        self.dated.push(dated);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Workload, InputError> {
        dependencies::check(&self.listed.entries, &self.dependents)?;
        let jobs = &mut self.listed.entries;
        let dated = || self.dated.iter().zip(0..).filter_map(|(dated, position)| dated.then_some(position));
        let epoch_ms = dated().map(|position: usize| jobs[position].submit_ms()).min();
        dated().for_each(|position| jobs[position].submit_earlier(epoch_ms.unwrap_or(0)));
        let (hosts, nodes) = self.hosts.finish();
        let assumptions = self.assumptions.iter().map(Assumption::sentence).collect();
        let about = About { formats: self.formats, assumptions, figures: self.figures, nodes, epoch_ms };
        Ok(Workload::new(hosts, self.listed, self.generators, about))
    }
}

/// Whether a number that should be an offset can only be a date.
pub fn is_unix_time(ms: Millis) -> bool {
    ms > 1_000_000_000_000
}

/// What `application_1700000000000_0042` and `job_1700000000000_0042` have in common.
fn application_number(id: &str) -> Option<(u64, u64)> {
    let (cluster, serial) = id.strip_prefix("application_").or(id.strip_prefix("job_"))?.split_once('_')?;
    cluster.parse().ok().zip(serial.parse().ok())
}

impl Assumption {
    fn sentence(&self) -> String {
        match (self.unit, self.count) {
            ("", _) => self.text.clone(),
            (unit, 1) => format!("{} (1 {unit})", self.text),
            (unit, count) => format!("{} ({} {unit}s)", self.text, format_count(count as i64)),
        }
    }
}
