//! The `[faults]` table as users write it. The doc comments here become the descriptions of its JSON Schema.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use crate::model::units::DurationMs;
use crate::scenario::Factor;
use crate::scenario::entries::Entries;
use crate::scenario::file::Paths;

/// What goes wrong or changes in the course of a run. Times count from its start.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(in crate::scenario) struct FaultTable {
    /// Outages of single nodes.
    #[schemars(with = "Vec<Outage>")]
    pub(super) node: Vec<Spanned<Outage>>,
    /// Outages of whole racks.
    #[schemars(with = "Vec<Outage>")]
    pub(super) rack: Vec<Spanned<Outage>>,
    #[schemars(with = "Vec<JobFault>")]
    pub(super) job: Vec<Spanned<JobFault>>,
    #[schemars(with = "Vec<Failover>")]
    pub(super) failover: Vec<Spanned<Failover>>,
    #[schemars(with = "Vec<Reconfigure>")]
    pub(super) reconfigure: Vec<Spanned<Reconfigure>>,
    /// The chance that an attempt of a task fails part of the way through.
    pub(super) task_failure: Option<Chance>,
    /// The chance that an attempt of a task is killed for using too much memory.
    pub(super) task_memory_kill: Option<Chance>,
    /// The chance that an attempt of a task runs slowly.
    pub(super) straggler: Option<Chance>,
    /// Multiplies a straggler's duration. Default: 5.
    pub(super) straggler_slowdown: Option<Factor>,
    /// The mean time that an ApplicationMaster runs before it crashes.
    pub(super) am_crash_every: Option<Gap>,
    /// The mean time that an ApplicationMaster runs before it falls silent.
    pub(super) am_hang_every: Option<Gap>,
    /// The most containers that the ResourceManager can grant in a second. Default: no limit.
    pub(super) allocations_per_second: Option<NonZeroU32>,
}

/// Nodes or racks that go away: once, `at` a time, or each on its own at random, on average `every` so often.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Outage {
    pub at: Option<DurationMs>,
    pub every: Option<Gap>,
    /// Default: all.
    pub names: Option<Vec<String>>,
    /// With `at`: only this many of them, drawn from the seed.
    pub count: Option<NonZeroU32>,
    /// How long until they return. Default: they never do.
    #[serde(rename = "for")]
    pub lasts: Option<DurationMs>,
    pub kind: Option<OutageKind>,
}

/// How a node goes away. Default: crash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OutageKind {
    /// It falls silent, and the ResourceManager finds out when it expires.
    #[default]
    Crash,
    /// The ResourceManager removes it at once.
    Unhealthy,
    /// It takes no more work, and leaves when the applications that ran there have ended.
    Decommission,
}

/// Something that befalls one job.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct JobFault {
    pub at: DurationMs,
    /// The job's id in the workload.
    pub id: String,
    pub kind: JobFaultKind,
    /// With `move`: where to.
    pub queue: Option<String>,
    /// With `priority`: the new one.
    pub priority: Option<i32>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum JobFaultKind {
    Kill,
    Move,
    Priority,
    AmCrash,
    AmHang,
}

/// Another ResourceManager takes over: once, `at` a time, or at random, on average `every` so often.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Failover {
    pub at: Option<DurationMs>,
    pub every: Option<Gap>,
    /// How long none answers. Default: 10s.
    #[serde(rename = "for")]
    pub lasts: Option<DurationMs>,
}

/// The queues are refreshed, as by `yarn rmadmin -refreshQueues`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Reconfigure {
    pub at: DurationMs,
    /// Takes the place of the scenario's `conf`.
    #[schemars(with = "Option<Paths>")]
    pub conf: Option<Spanned<Paths>>,
    /// Laid over the scenario's `set`, and over that of each earlier change.
    #[serde(default)]
    pub set: Entries,
}

/// A number from 0 to 1.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub(super) struct Chance(pub f64);

impl TryFrom<f64> for Chance {
    type Error = String;

    fn try_from(chance: f64) -> Result<Self, String> {
        let is_in_range = (0.0..=1.0).contains(&chance);
        is_in_range.then_some(Self(chance)).ok_or_else(|| format!("the chance {chance:?} is not from 0 to 1"))
    }
}

/// The mean time between faults, at least 1s.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "DurationMs")]
pub(super) struct Gap(pub i64);

impl Gap {
    const MIN_MS: i64 = 1000;
}

impl TryFrom<DurationMs> for Gap {
    type Error = &'static str;

    fn try_from(DurationMs(mean_ms): DurationMs) -> Result<Self, &'static str> {
        (mean_ms >= Self::MIN_MS).then_some(Self(mean_ms)).ok_or("the mean time between faults must be at least 1s")
    }
}
