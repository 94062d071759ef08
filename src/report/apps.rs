//! What is kept of each application.

use std::cmp::Reverse;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cause, Obstacle, ratio};
use crate::model::Millis;
use crate::rm::Reason;

/// How an application ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AppState {
    Succeeded,
    Failed,
    Killed,
    Rejected,
    #[default]
    Unfinished,
}

impl AppState {
    /// The word used in every output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Killed => "killed",
            Self::Rejected => "rejected",
            Self::Unfinished => "unfinished",
        }
    }
}

/// One application. Moments count from the start of the simulation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AppRow {
    /// The trace's id.
    pub app: String,
    pub user: Arc<str>,
    /// The path of the queue that it ran in or, if rejected, the name that it asked for.
    pub queue: Arc<str>,
    pub state: AppState,
    /// Why it did not succeed.
    pub reason: Option<String>,
    /// The kind of refusal, if it was rejected.
    #[serde(skip)]
    pub rejection: Option<Reason>,
    /// Submitted during the warm-up, and so left out of the times.
    pub is_warmup: bool,
    pub submit_ms: Millis,
    /// When its first ApplicationMaster was granted.
    pub start_ms: Option<Millis>,
    pub finish_ms: Option<Millis>,
    /// From submission to the first task container or, if it needed none, to its ApplicationMaster.
    pub wait_ms: Option<Millis>,
    /// Its runtime if every container were granted at once.
    pub ideal_runtime_ms: Millis,
    /// The moment by which it should have succeeded.
    pub deadline_ms: Option<Millis>,
    pub containers: u64,
    pub memory_mb_seconds: i64,
    pub vcore_seconds: i64,
    pub preempted_containers: u64,
    /// What its preempted, lost and failed containers had held.
    pub lost_mb_seconds: i64,
    pub locality: Locality,
    /// The time that it was held back, for each cause that had any, in the order of [`Cause::ALL`].
    pub waits: Vec<Wait>,
    pub recorded_runtime_ms: Option<Millis>,
    pub recorded_memory_mb_seconds: Option<i64>,
}

/// The time lost to one cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub ms: Millis,
    pub obstacle: Arc<Obstacle>,
}

/// Where the containers ran, of the asks that preferred hosts or racks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Locality {
    pub node: u64,
    pub rack: u64,
    pub any: u64,
}

impl Locality {
    /// The fraction that ran on a preferred host, unless no ask had a preference.
    pub fn node_share(&self) -> Option<f64> {
        let total = self.node + self.rack + self.any;
        (total > 0).then(|| ratio(self.node as f64, total as f64))
    }
}

impl AppRow {
    /// From submission to finish, if it succeeded.
    pub fn runtime_ms(&self) -> Option<Millis> {
        self.finish_ms.filter(|_| self.state == AppState::Succeeded).map(|finish_ms| finish_ms - self.submit_ms)
    }

    /// Its runtime over its ideal runtime, and at least 1.
    pub fn slowdown(&self) -> Option<f64> {
        self.runtime_ms().map(|runtime_ms| ratio(runtime_ms as f64, self.ideal_runtime_ms as f64).max(1.0))
    }

    /// All the time during which it had an unmet ask.
    pub fn held_ms(&self) -> Millis {
        self.waits.iter().map(|wait| wait.ms).sum()
    }

    /// The cause with the most time.
    pub fn main_wait_cause(&self) -> Option<Cause> {
        self.main_obstacle().map(|obstacle| obstacle.cause)
    }

    pub(crate) fn main_obstacle(&self) -> Option<&Obstacle> {
        self.waits.iter().min_by_key(|wait| Reverse(wait.ms)).map(|wait| &*wait.obstacle)
    }

    /// Whether it succeeded in time, if it has a deadline.
    pub fn met_deadline(&self) -> Option<bool> {
        self.deadline_ms.map(|deadline_ms| self.state == AppState::Succeeded && self.finish_ms <= Some(deadline_ms))
    }

    /// How far the simulated runtime is above the recorded one, as a fraction of the recorded one.
    pub fn runtime_error(&self) -> Option<f64> {
        let recorded_ms = self.recorded_runtime_ms.filter(|ms| *ms > 0)?;
        Some(ratio((self.runtime_ms()? - recorded_ms) as f64, recorded_ms as f64))
    }
}
