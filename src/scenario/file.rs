//! The scenario file as users write it. The doc comments here become the descriptions of its JSON Schema.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::Metric;
use super::entries::Entries;
use super::faults::FaultTable;
use crate::model::units::{DurationMs, MemoryMb};

/// A workload, a cluster and its configuration, with what to vary and what to require.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScenarioFile {
    /// A file, folder or glob, or a list of them. Paths are relative to this file.
    #[schemars(with = "Paths")]
    pub(super) workload: Spanned<Paths>,
    /// A folder of Hadoop XML files, or a list of files. Default: what Hadoop ships.
    #[schemars(with = "Option<Paths>")]
    pub(super) conf: Option<Spanned<Paths>>,
    /// A saved answer of /ws/v1/cluster/nodes, or an SLS or Rumen topology file.
    #[schemars(with = "Option<PathBuf>")]
    pub(super) cluster: Option<Spanned<PathBuf>>,
    /// fifo, capacity or fair. Default: the one that `conf` selects.
    #[schemars(with = "Option<String>")]
    pub(super) scheduler: Option<Spanned<String>>,
    /// Decides every random draw. Default: 1.
    pub(super) seed: Option<u64>,
    /// Repeats each run with this many seeds, counting up from `seed`.
    #[schemars(with = "Option<u32>")]
    pub(super) seeds: Option<Spanned<u32>>,
    /// Multiplies the number of jobs.
    pub(super) load: Option<Factor>,
    /// Groups of like nodes. Default: the hosts that the workload names.
    #[serde(default)]
    #[schemars(with = "Vec<NodeGroup>")]
    pub(super) nodes: Vec<Spanned<NodeGroup>>,
    /// Node labels by name. One that only a node names is exclusive.
    #[serde(default)]
    pub(super) labels: BTreeMap<String, Label>,
    /// Hadoop settings laid over `conf`. `fair.root.etl.weight` names an element of fair-scheduler.xml.
    #[serde(default)]
    pub(super) set: Entries,
    /// A list of values for each key; every combination runs. Keys as in `set`, or nodes, scheduler, load and seed.
    #[serde(default)]
    pub(super) sweep: Entries,
    /// Objectives. A run that misses one exits with 1.
    #[serde(default)]
    #[schemars(with = "Vec<Objective>")]
    pub(super) slo: Vec<Spanned<Objective>>,
    #[schemars(with = "Option<Delays>")]
    pub(super) timing: Option<Spanned<Delays>>,
    #[schemars(with = "Option<Window>")]
    pub(super) window: Option<Spanned<Window>>,
    /// Sends the jobs of one queue of the workload to another: `etl = "root.batch"`.
    #[serde(default)]
    pub(super) move_jobs: Entries,
    /// Multiplies the memory of the tasks and executors of one queue of the workload: `etl = 1.5`.
    #[serde(default)]
    pub(super) scale_containers: Entries,
    #[serde(default)]
    pub(super) faults: FaultTable,
    #[serde(default)]
    pub(super) size: Sizing,
    #[schemars(with = "Option<Tune>")]
    pub(super) tune: Option<Spanned<Tune>>,
}

/// One path or a list of them.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a path in quotes, or a list of them")]
pub(super) enum Paths {
    One(PathBuf),
    Many(Vec<PathBuf>),
}

impl Paths {
    pub(super) fn as_slice(&self) -> &[PathBuf] {
        match self {
            Self::One(path) => std::slice::from_ref(path),
            Self::Many(paths) => paths,
        }
    }
}

/// A multiplier from 0.001 to 1000.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Factor(f64);

impl Factor {
    /// Changes nothing.
    pub const ONE: Self = Self(1.0);
    /// The largest factor. Its inverse is the smallest.
    pub const MAX: f64 = 1000.0;

    /// The number itself.
    pub fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Factor {
    type Error = String;

    fn try_from(factor: f64) -> Result<Self, String> {
        let is_in_range = (1.0 / Self::MAX..=Self::MAX).contains(&factor);
        is_in_range.then_some(Self(factor)).ok_or_else(|| format!("the factor {factor:?} is not from 0.001 to 1000"))
    }
}

impl std::str::FromStr for Factor {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.trim().parse::<f64>().map_err(|_| format!("`{text}` is not a factor such as 1.5"))?.try_into()
    }
}

/// Nodes of one size. They are named node0, node1, ... across the groups.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NodeGroup {
    pub count: u32,
    /// Node i of the group is in /rack(i mod racks). Default: 1.
    pub racks: Option<u32>,
    /// Default: yarn.nodemanager.resource.memory-mb.
    pub memory: Option<MemoryMb>,
    /// Default: yarn.nodemanager.resource.cpu-vcores.
    pub vcores: Option<u32>,
    /// Custom resources, such as `"yarn.io/gpu" = 4`.
    #[serde(default)]
    pub resources: BTreeMap<String, u32>,
    pub label: Option<String>,
    /// Keeps the group's count when a sweep or `yarnsim size` changes the number of nodes.
    #[serde(default)]
    pub fixed: bool,
    /// Adds the group at this time of the run. No sweep changes its count. Default: it is there from the start.
    pub joins_at: Option<DurationMs>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Label {
    /// When false, idle room is lent to asks that name no label.
    pub exclusive: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Objective {
    /// A leaf or parent queue. Default: the whole cluster.
    pub queue: Option<String>,
    /// Default: all users.
    pub user: Option<String>,
    pub metric: Metric,
    pub max: DurationMs,
}

/// The delays of what surrounds the scheduler. A job's own values win over these.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Delays {
    /// From an ApplicationMaster's grant to its first ask. Default: 3s.
    pub am_startup: Option<DurationMs>,
    /// From the end of the last task to the end of the ApplicationMaster. Default: 0s.
    pub am_exit: Option<DurationMs>,
    /// Default: 1s.
    pub am_heartbeat: Option<DurationMs>,
    /// From starting a container to the start of its work. Default: 1s.
    pub task_launch: Option<DurationMs>,
    /// Multiplies the duration of a task that runs on the rack, but not on a host, that holds its input.
    pub rack_local_slowdown: Option<Factor>,
    /// Multiplies the duration of a task that runs on another rack than its input.
    pub remote_slowdown: Option<Factor>,
    /// Whether a node also heartbeats when one of its containers ends. Default: true.
    pub heartbeat_on_exit: Option<bool>,
}

/// The part of the workload to replay, counted from its start.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Window {
    #[serde(default)]
    #[schemars(with = "Option<DurationMs>")]
    pub from: DurationMs,
    pub to: Option<DurationMs>,
    /// Jobs submitted in this first part of the window run, but are left out of the measures.
    #[serde(default)]
    #[schemars(with = "Option<DurationMs>")]
    pub warmup: DurationMs,
}

/// The alternatives that `yarnsim size` answers for.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sizing {
    /// Multiples of the scenario's load. Default: [1].
    #[serde(default)]
    pub growth: Vec<Factor>,
    /// The machines on offer. Default: the scenario's own nodes.
    #[serde(default)]
    pub shapes: Vec<Shape>,
}

/// A machine that could be bought.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    pub name: String,
    pub memory: MemoryMb,
    pub vcores: u32,
    /// Of one node, in any currency and for any period.
    pub price: Option<Price>,
}

/// An amount of money above 0.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Price(pub f64);

impl TryFrom<f64> for Price {
    type Error = String;

    fn try_from(price: f64) -> Result<Self, String> {
        (price > 0.0 && price <= 1e12).then_some(Self(price)).ok_or_else(|| "a price is above 0, up to 1e12".into())
    }
}

/// What `yarnsim tune` may change, and to what end.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Tune {
    /// The metric to make small. Default: wait_p95.
    #[serde(alias = "minimize")]
    pub minimise: Option<Metric>,
    /// Default: the whole cluster.
    pub queue: Option<String>,
    /// Default: all users.
    pub user: Option<String>,
    /// For each key as in `set`, a list of values or a range such as `{ min = 1, max = 4, step = 0.5 }`.
    pub settings: Entries,
    /// Confirms the winner on this part of the workload. Give it one that `window` leaves out.
    pub confirm_window: Option<Window>,
}
