//! The one model that every reader and the generator produce.

use std::sync::Arc;

use crate::model::{Millis, Size};

/// A host that a trace names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    pub name: String,
    /// With its leading slash; `None` when the trace does not say.
    pub rack: Option<String>,
}

/// The rack of a host whose rack nobody states, as in Hadoop.
pub const DEFAULT_RACK: &str = "/default-rack";

/// A node that a trace or a cluster file describes. What is `None` comes from the configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    pub name: String,
    /// With its leading slash.
    pub rack: String,
    pub memory_mb: Option<i64>,
    pub vcores: Option<i64>,
    pub custom: Vec<(Arc<str>, i64)>,
    pub label: Option<String>,
    /// Whether the label lends its idle room to asks that name no label.
    pub label_is_shared: bool,
}

impl Node {
    /// Its size, with `default` for whatever the source leaves out.
    pub fn size_or(&self, default: &Size) -> Size {
        let unstated = default.custom.iter().filter(|(name, _)| self.custom.iter().all(|(own, _)| own != name));
        Size {
            memory_mb: self.memory_mb.unwrap_or(default.memory_mb),
            vcores: self.vcores.unwrap_or(default.vcores),
            custom: self.custom.iter().chain(unstated).cloned().collect(),
        }
    }
}

/// A position in the workload's list of hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HostRef(pub u32);

/// One application, as its user would submit it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    /// The trace's own id, unique in the workload.
    pub id: String,
    pub name: Option<String>,
    pub user: Arc<str>,
    pub queue: Arc<str>,
    /// From the start of the workload.
    pub submit_ms: Millis,
    pub priority: Option<i32>,
    /// The node label of the ApplicationMaster, and of stages that name none.
    pub label: Option<Arc<str>>,
    /// Ids of the jobs that must succeed before this one is submitted.
    pub after: Vec<String>,
    /// When the job should be done, counted from `submit_ms`.
    pub deadline_ms: Option<Millis>,
    pub master: Master,
    pub framework: Framework,
    pub stages: Vec<Stage>,
    /// What happened on the real cluster, where the trace says.
    pub recorded: Recorded,
}

impl Job {
    pub fn task_count(&self) -> usize {
        self.stages.iter().map(|stage| stage.tasks.len()).sum()
    }

    /// The size of each kind of container that it asks for, its ApplicationMaster's first.
    pub fn container_sizes(&self) -> impl Iterator<Item = &Size> {
        let (executor, stages) = match &self.framework {
            Framework::Executors(pool) => (Some(&pool.size), &[][..]),
            _ => (None, &self.stages[..]),
        };
        [&self.master.size].into_iter().chain(executor).chain(stages.iter().map(|stage| &stage.size))
    }
}

/// A job's ApplicationMaster. Times that are `None` come from the scenario.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Master {
    pub size: Size,
    /// From its grant to its first ask.
    pub startup_ms: Option<Millis>,
    /// From its last task's end to the end of its own container.
    pub exit_ms: Option<Millis>,
    pub heartbeat_ms: Option<Millis>,
    /// From starting a task's container to the start of its work: 0 where durations are the containers' own.
    pub task_launch_ms: Option<Millis>,
    pub max_attempts: Option<u32>,
}

/// How the ApplicationMaster turns tasks into containers.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Framework {
    /// A container for each task; a stage is asked for once those before it are done.
    #[default]
    Stages,
    /// The first stage holds the maps and the second, if any, the reduces. A reduce's duration is the work that
    /// remains once the last map is done: one that starts earlier holds its container until then.
    MapReduce(MapReduce),
    /// Tasks run in long-lived containers.
    Executors(Executors),
    /// Each task is a container that is kept running until its duration has passed since the service started.
    Service,
}

/// The settings of MapReduce's ApplicationMaster.
#[derive(Clone, Debug, PartialEq)]
pub struct MapReduce {
    /// The fraction of maps that must be done before reduces are asked for.
    pub slow_start: f32,
    pub speculation: bool,
    /// The failures of one task that fail the job.
    pub max_task_attempts: u32,
}

impl Default for MapReduce {
    fn default() -> Self {
        Self { slow_start: 0.05, speculation: true, max_task_attempts: 4 }
    }
}

/// A pool of executors: Spark with `min == max` (static) or not (dynamic), or Tez's reused containers.
#[derive(Clone, Debug, PartialEq)]
pub struct Executors {
    /// The container's size, overhead included. The stages' own sizes play no part.
    pub size: Size,
    /// The tasks that one executor runs at once.
    pub slots: u32,
    pub initial: u32,
    pub min: u32,
    pub max: u32,
    /// How long an executor above `min` may be idle before it is released.
    pub idle_ms: Millis,
    /// Spark doubles its target each time tasks have waited this long. With 0, as in Tez, all are asked for at once.
    pub backlog_ms: Millis,
}

/// Tasks of one size that become ready together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stage {
    pub name: Arc<str>,
    /// Positions of the stages that must finish first. Each is smaller than this stage's own.
    pub after: Vec<usize>,
    /// A pause between becoming ready and asking.
    pub delay_ms: Millis,
    pub size: Size,
    /// The priority of its asks; smaller is more urgent. `None` means 20, as for maps.
    pub priority: Option<i32>,
    pub label: Option<Arc<str>>,
    /// Whether tasks may run only on the hosts that they name.
    pub strict_locality: bool,
    /// Run for each task, and only in a live run.
    pub command: Option<String>,
    pub tasks: Tasks,
}

/// The durations and preferred hosts of a stage's tasks, stored flat because a stage can hold millions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tasks {
    durations: Durations,
    /// Where each task's hosts end in `hosts`; empty while no task has any.
    host_ends: Vec<u32>,
    hosts: Vec<HostRef>,
}

#[derive(Clone, Debug)]
enum Durations {
    /// That many of one duration, in no memory of their own.
    Equal(usize, Millis),
    Listed(Vec<Millis>),
}

impl Default for Durations {
    fn default() -> Self {
        Self::Equal(0, 0)
    }
}

impl PartialEq for Durations {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Durations {
    fn iter(&self) -> impl Iterator<Item = Millis> + Clone {
        let (count, each_ms, listed) = match self {
            Self::Equal(count, each_ms) => (*count, *each_ms, &[][..]),
            Self::Listed(listed) => (0, 0, &listed[..]),
        };
        std::iter::repeat_n(each_ms, count).chain(listed.iter().copied())
    }

    #[inline]
    fn push(&mut self, more: usize, ms: Millis) {
        match self {
            Self::Listed(listed) => listed.extend(std::iter::repeat_n(ms, more)),
            Self::Equal(count, each_ms) if *count == 0 || *each_ms == ms => *self = Self::Equal(*count + more, ms),
            Self::Equal(..) => *self = Self::Listed(self.iter().chain(std::iter::repeat_n(ms, more)).collect()),
        }
    }
}

impl Tasks {
    pub(super) fn equal(count: usize, duration_ms: Millis) -> Self {
        Self { durations: Durations::Equal(count, duration_ms), ..Self::default() }
    }

    /// Room for `tasks` tasks that name `hosts` hosts between them.
    pub(super) fn with_capacity(tasks: usize, hosts: usize) -> Self {
        Self {
            durations: Durations::Listed(Vec::with_capacity(tasks)),
            host_ends: Vec::with_capacity(if hosts > 0 { tasks } else { 0 }),
            hosts: Vec::with_capacity(hosts),
        }
    }

    #[inline]
    pub fn push(&mut self, duration_ms: Millis, hosts: &[HostRef]) {
        if !hosts.is_empty() || !self.hosts.is_empty() {
            self.host_ends.resize(self.len(), 0);
            self.hosts.extend_from_slice(hosts);
            self.host_ends.push(self.hosts.len() as u32);
        }
        self.durations.push(1, duration_ms);
    }

    /// Adds `count` tasks that are all alike.
    #[inline]
    pub(super) fn push_equal(&mut self, count: usize, duration_ms: Millis, hosts: &[HostRef]) {
        if hosts.is_empty() && self.hosts.is_empty() {
            self.durations.push(count, duration_ms);
        } else {
            // Growth by doubling could take twice what millions of them need.
            self.hosts.reserve(count * hosts.len());
            self.host_ends.reserve(count);
            (0..count).for_each(|_| self.push(duration_ms, hosts));
        }
    }

    pub fn len(&self) -> usize {
        match &self.durations {
            Durations::Equal(count, _) => *count,
            Durations::Listed(listed) => listed.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn duration_ms(&self, task: usize) -> Millis {
        match &self.durations {
            Durations::Equal(_, each_ms) => *each_ms,
            Durations::Listed(listed) => listed[task],
        }
    }

    pub fn durations_ms(&self) -> impl Iterator<Item = Millis> + Clone {
        self.durations.iter()
    }

    /// The sum of the durations, which can be beyond [`Millis`].
    pub fn total_ms(&self) -> i128 {
        match &self.durations {
            Durations::Equal(count, each_ms) => *count as i128 * i128::from(*each_ms),
            Durations::Listed(listed) => listed.iter().copied().map(i128::from).sum(),
        }
    }

    /// Whether any task prefers a host.
    pub fn has_hosts(&self) -> bool {
        !self.hosts.is_empty()
    }

    /// The hosts that hold a task's input.
    pub fn hosts(&self, task: usize) -> &[HostRef] {
        let Some(&end) = self.host_ends.get(task) else { return &[] };
        let start = task.checked_sub(1).map_or(0, |before| self.host_ends[before]);
        &self.hosts[start as usize..end as usize]
    }
}

/// What a trace recorded about the real run of a job. It never steers the simulation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recorded {
    /// From submission to finish.
    pub runtime_ms: Option<Millis>,
    /// How long its ApplicationMaster's container outlived that finish. A simulated job ends with that container.
    pub linger_ms: Millis,
    pub memory_mb_seconds: Option<i64>,
    pub vcore_seconds: Option<i64>,
    /// The application type, such as `SPARK`, or SLS's `am.type`.
    pub kind: Option<Arc<str>>,
    /// Whether it failed or was killed.
    pub failed: bool,
    /// The time that its reduces held containers before the last map ended, which their durations leave out.
    pub shuffle_wait_ms: Millis,
}
