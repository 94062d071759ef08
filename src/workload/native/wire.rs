//! The shapes in a workload file. They are apart from the model, so that changing that cannot break users' files.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::units::{DurationMs, MemoryMb};

/// The version that we read and write.
pub const VERSION: u32 = 1;

/// Amounts of custom resources, such as `{"yarn.io/gpu": 1}`.
pub type Resources = BTreeMap<String, i64>;

/// A yarnsim workload.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used: the file is read a job at a time")]
#[schemars(deny_unknown_fields)]
pub struct WorkloadFile {
    /// The version of the format: 1.
    pub yarnsim_workload: u32,
    /// For people and editors.
    pub description: Option<String>,
    #[schemars(rename = "$schema")]
    pub schema: Option<String>,
    /// The cluster, for a scenario that has no nodes of its own.
    pub nodes: Option<Vec<Node>>,
    pub jobs: Vec<Job>,
}

/// Leaves out of a file what has its default value, without an attribute on each field.
macro_rules! wire {
    ($(#[$doc:meta])* pub struct $name:ident { $($(#[$field_doc:meta])* pub $field:ident: $kind:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
        #[serde(deny_unknown_fields, default)]
        pub struct $name {
            $($(#[$field_doc])* #[serde(skip_serializing_if = "is_default")] pub $field: $kind,)*
        }
    };
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

wire! {
    /// A NodeManager. A size that is left out comes from the configuration.
    pub struct Node {
        pub name: String,
        pub rack: String,
        pub memory: Option<MemoryMb>,
        pub vcores: Option<i64>,
        pub resources: Resources,
        pub label: Option<String>,
        /// Whether the label lends its idle room to asks that name no label.
        pub label_is_shared: bool,
    }
}

wire! {
    /// One application.
    pub struct Job {
        /// Unique in the workload. Default: `job_` and its position.
        pub id: Option<String>,
        pub name: Option<String>,
        pub user: Option<String>,
        pub queue: Option<String>,
        /// From the start of the workload.
        pub submit: DurationMs,
        /// The application's priority; larger is more urgent.
        pub priority: Option<i32>,
        /// The node label of the ApplicationMaster, and of stages that name none.
        pub label: Option<String>,
        /// Ids of the jobs that must succeed before this one is submitted.
        pub after: Vec<String>,
        /// When the job should be done, counted from `submit`.
        pub deadline: Option<DurationMs>,
        pub master: Master,
        /// Default: `mapreduce` or `executors` if that key is present, else `stages`.
        pub framework: Option<Framework>,
        pub mapreduce: Option<MapReduce>,
        pub executors: Option<Executors>,
        pub recorded: Recorded,
        pub stages: Vec<Stage>,
    }
}

wire! {
    /// A job's ApplicationMaster. Times that are left out come from the scenario.
    pub struct Master {
        /// Default: 1g.
        pub memory: Option<MemoryMb>,
        /// Default: 1.
        pub vcores: Option<i64>,
        pub resources: Resources,
        /// From its grant to its first ask.
        pub startup: Option<DurationMs>,
        /// From its last task's end to the end of its own container.
        pub exit: Option<DurationMs>,
        pub heartbeat: Option<DurationMs>,
        /// From starting a task's container to the start of its work.
        pub task_launch: Option<DurationMs>,
        pub max_attempts: Option<u32>,
    }
}

/// How the ApplicationMaster turns tasks into containers.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Framework {
    /// A container for each task.
    Stages,
    /// Maps, and reduces that start before the maps end.
    MapReduce,
    /// Tasks run in long-lived containers, as in Spark and Tez.
    Executors,
    /// Containers that are kept running until their time is up.
    Service,
}

wire! {
    /// The settings of MapReduce's ApplicationMaster.
    pub struct MapReduce {
        /// The fraction of maps that must be done before reduces are asked for. Default: 0.05.
        pub slow_start: Option<f32>,
        /// Default: true.
        pub speculation: Option<bool>,
        /// The failures of one task that fail the job. Default: 4.
        pub max_task_attempts: Option<u32>,
    }
}

wire! {
    /// A pool of executors: a fixed `count`, or between `min` and `max` as the tasks need.
    pub struct Executors {
        /// The container's size, overhead included. Default: 1g.
        pub memory: Option<MemoryMb>,
        /// Default: 1.
        pub vcores: Option<i64>,
        pub resources: Resources,
        /// The tasks that one executor runs at once. Default: its vcores.
        pub slots: Option<u32>,
        pub count: Option<u32>,
        /// Default: `min`.
        pub initial: Option<u32>,
        /// Default: 0.
        pub min: Option<u32>,
        /// Default: as many as the tasks need.
        pub max: Option<u32>,
        /// How long an executor above `min` may be idle. Default: 60s.
        pub idle: Option<DurationMs>,
        /// The pool doubles each time tasks have waited this long; with 0 it grows at once. Default: 1s.
        pub backlog: Option<DurationMs>,
    }
}

wire! {
    /// Tasks of one size that become ready together.
    pub struct Stage {
        pub name: Option<String>,
        /// The earlier stages that must finish first. Default: the one before.
        pub after: Option<Vec<StageRef>>,
        /// A pause between becoming ready and asking.
        pub delay: DurationMs,
        /// Default: 1g.
        pub memory: Option<MemoryMb>,
        /// Default: 1.
        pub vcores: Option<i64>,
        pub resources: Resources,
        /// The priority of its asks; smaller is more urgent. Default: 20.
        pub priority: Option<i32>,
        pub label: Option<String>,
        /// Whether tasks may run only on the hosts that they name.
        pub strict_locality: bool,
        /// Run for each task, and only in a live run.
        pub command: Option<String>,
        /// The number of equal tasks, in place of `tasks`. Default: 1.
        pub count: Option<usize>,
        /// How long each of those equal tasks runs.
        pub duration: Option<DurationMs>,
        /// The hosts that those equal tasks prefer.
        pub hosts: Vec<String>,
        pub tasks: Option<Vec<Task>>,
    }
}

/// An earlier stage of the same job.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "expected a stage's name, or its position counted from 0")]
pub enum StageRef {
    Position(usize),
    Name(String),
}

/// One task, or several equal ones.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// Default: 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<usize>,
    pub duration: DurationMs,
    /// The hosts that hold its input, as `name` or `/rack/name`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
}

wire! {
    /// What happened on a real cluster. It is shown beside the results, and never steers them.
    pub struct Recorded {
        /// From submission to finish.
        pub runtime: Option<DurationMs>,
        /// How long the ApplicationMaster's container outlived that finish.
        pub linger: DurationMs,
        pub memory_mb_seconds: Option<i64>,
        pub vcore_seconds: Option<i64>,
        /// The application type, such as `SPARK`.
        pub kind: Option<String>,
        pub failed: bool,
        /// The time that reduces held containers before the last map ended, in all.
        pub shuffle_wait: DurationMs,
    }
}
