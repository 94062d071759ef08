//! The shapes in a generator description, which `docs/workloads.md` describes.

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::distribution::{Number, Stated};
use crate::model::units::{DurationMs, MemoryMb};
use crate::workload::native::wire;

/// A workload described by distributions.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Description {
    /// How many jobs are submitted in all.
    #[schemars(with = "i64")]
    pub(super) jobs: Spanned<i64>,
    /// The time over which they are submitted.
    #[schemars(with = "DurationMs")]
    pub(super) duration: Spanned<DurationMs>,
    /// Relative arrival rates for equal parts of each day, from midnight. Default: an even rate.
    #[schemars(with = "Option<Vec<f64>>")]
    pub(super) daily_curve: Option<Spanned<Vec<f64>>>,
    /// The queues of kinds that name none. Default: `default`.
    #[schemars(with = "Option<Names>")]
    pub(super) queues: Option<Spanned<Names>>,
    /// The users of kinds that name none. Default: `default`.
    #[schemars(with = "Option<Names>")]
    pub(super) users: Option<Spanned<Names>>,
    #[schemars(with = "Vec<Kind>")]
    pub(super) kind: Vec<Spanned<Kind>>,
}

/// Names to choose from. `{0..9}` and `{a,b}` within a name stand for each of those in turn.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "expected a name, a list of names, or a table of `names` with `weights` or `skew`")]
pub enum Names {
    One(String),
    Many(Vec<String>),
    /// Each entry of `names` has a weight, which the names that it stands for share.
    Weighted {
        names: Vec<String>,
        weights: Vec<f64>,
    },
    /// The nth name is chosen in proportion to 1 / n to the power `skew`.
    Skewed {
        names: Vec<String>,
        skew: f64,
    },
}

/// One kind of job.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Kind {
    /// Starts the ids of its jobs.
    pub name: String,
    /// Its part of the jobs, relative to other kinds. Default: 1.
    pub share: Option<f64>,
    pub queues: Option<Names>,
    pub users: Option<Names>,
    /// The application's priority; larger is more urgent.
    pub priority: Option<i32>,
    pub label: Option<String>,
    /// When a job should be done, counted from its submission.
    pub deadline: Option<DurationMs>,
    #[serde(default)]
    pub master: wire::Master,
    pub framework: Option<wire::Framework>,
    pub mapreduce: Option<wire::MapReduce>,
    pub executors: Option<wire::Executors>,
    #[schemars(with = "Vec<Stage>")]
    pub stage: Vec<Spanned<Stage>>,
}

/// One stage of a kind of job.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    pub name: Option<String>,
    /// The earlier stages that must finish first. Default: the one before.
    pub after: Option<Vec<wire::StageRef>>,
    /// A pause between becoming ready and asking.
    pub delay: Option<DurationMs>,
    /// How many tasks, drawn for each job.
    pub tasks: Option<Stated<Number>>,
    /// In place of `tasks`: a multiple of the first stage's tasks, rounded up.
    pub tasks_ratio: Option<f64>,
    /// Drawn for each task.
    pub duration: Stated<DurationMs>,
    /// Drawn for each job; multiplies the durations of all its tasks in this stage.
    pub duration_factor: Option<Stated<Number>>,
    /// Drawn for each job. Default: 1g.
    pub memory: Option<Stated<MemoryMb>>,
    /// Drawn for each job. Default: 1.
    pub vcores: Option<Stated<Number>>,
    #[serde(default)]
    pub resources: wire::Resources,
    /// The priority of its asks; smaller is more urgent. Default: 20.
    pub priority: Option<i32>,
    pub label: Option<String>,
    /// How many hosts a task prefers. Default: none.
    #[serde(default)]
    pub replicas: u8,
    /// The fraction of tasks that prefer hosts. Default: 1.
    pub local_fraction: Option<f64>,
    /// Whether tasks may run only on those hosts.
    #[serde(default)]
    pub strict_locality: bool,
    /// Run for each task, and only in a live run.
    pub command: Option<String>,
}
