//! The content of summary.json: all that is needed to compare a run with others.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measures::{percentile, sorted};
use super::{AppRow, Measures, Obstacle, ratio};
use crate::model::Millis;

/// One run in figures. Shares are fractions from 0 to 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub scenario: String,
    pub scheduler: String,
    pub seed: u64,
    /// The nodes at the start, and their resources.
    pub nodes: u64,
    pub cluster_memory_mb: i64,
    pub cluster_vcores: i64,
    pub warmup_ms: Millis,
    #[serde(flatten)]
    pub measures: Measures,
    /// The most containers held at once.
    pub peak_containers: u64,
    /// The most containers granted within one second of the clock.
    pub peak_grants_per_second: u64,
    pub utilisation: Utilisation,
    /// Jain's index of the users' mean slowdowns: 1 when all are slowed alike.
    pub fairness: Option<f64>,
    pub lost_work: LostWork,
    /// The simulation against the trace, where the trace records what happened.
    pub replay: Option<Replay>,
    pub slos: Vec<SloResult>,
    /// What was assumed, approximated or not modelled, a sentence each.
    pub notes: Vec<String>,
    /// The queues that were given an application, by path.
    pub queues: Vec<QueueSummary>,
    pub users: Vec<UserSummary>,
}

/// Shares of the cluster, averaged from the first submission after the warm-up to the end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Utilisation {
    pub memory: f64,
    /// Above 1 when the scheduler hands out vcores without counting them.
    pub vcores: f64,
    /// Memory that is free on nodes closed by a reservation.
    pub reserved: f64,
    /// Memory that is free on nodes without room for the smallest container.
    pub stranded: f64,
}

/// Containers that ended before their work was done, and what they had held until then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LostWork {
    pub containers: u64,
    pub preempted_mb_seconds: i64,
    /// Lost with a node or an ApplicationMaster, failed, or killed for memory.
    pub failed_mb_seconds: i64,
}

/// Errors as fractions of the recorded figure; a positive one means that the simulation is higher.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Replay {
    pub apps: u64,
    pub runtime_error_p50: f64,
    pub runtime_absolute_error_p50: f64,
    pub runtime_absolute_error_p95: f64,
    /// Of the total over the applications that record it.
    pub memory_mb_seconds_error: Option<f64>,
}

/// One objective, and how the run did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SloResult {
    /// Such as `wait_p95 in root.etl`.
    pub measure: String,
    pub max_ms: Millis,
    /// `None` when it is endless or covers no application. Either is a miss.
    pub actual_ms: Option<Millis>,
    pub is_endless: bool,
    pub met: bool,
}

/// One leaf queue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct QueueSummary {
    pub queue: String,
    #[serde(flatten)]
    pub measures: Measures,
    /// Its share of the cluster's memory, averaged as in [`Utilisation`].
    pub memory_share: f64,
    pub peak_memory_mb: i64,
    /// The time during which it had an unmet ask that would have fitted within its guarantee.
    pub below_guarantee_ms: Millis,
    /// For each cause, the numbers seen by the application that lost most to it.
    pub obstacles: Vec<Obstacle>,
}

/// One user.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UserSummary {
    pub user: String,
    #[serde(flatten)]
    pub measures: Measures,
}

impl Summary {
    /// The part of a summary that follows from the applications alone.
    pub fn of(apps: &[AppRow]) -> Self {
        let user = |(user, apps): (&str, Vec<_>)| UserSummary { user: user.into(), measures: Measures::of(&apps) };
        let users: Vec<UserSummary> = grouped(apps, |app| &app.user).into_iter().map(user).collect();
        let queues = grouped(apps, |app| &app.queue).into_iter().map(|(queue, apps)| QueueSummary {
            queue: queue.into(),
            measures: Measures::of(&apps),
            obstacles: worst_obstacles(&apps),
            ..QueueSummary::default()
        });
        Self {
            measures: Measures::of(&apps.iter().collect::<Vec<_>>()),
            fairness: jain_index(&users.iter().filter_map(|user| user.measures.slowdown_mean).collect::<Vec<_>>()),
            replay: Replay::of(apps),
            queues: queues.collect(),
            users,
            ..Self::default()
        }
    }
}

pub(super) fn grouped(apps: &[AppRow], key: impl Fn(&AppRow) -> &str) -> BTreeMap<&str, Vec<&AppRow>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    apps.iter().for_each(|app| groups.entry(key(app)).or_default().push(app));
    groups
}

fn worst_obstacles(apps: &[&AppRow]) -> Vec<Obstacle> {
    let mut worst = BTreeMap::new();
    for wait in apps.iter().filter(|app| !app.is_warmup).flat_map(|app| &app.waits) {
        let so_far = worst.entry(wait.obstacle.cause).or_insert(wait);
        if wait.ms > so_far.ms {
            *so_far = wait;
        }
    }
    worst.into_values().map(|wait| (*wait.obstacle).clone()).collect()
}

fn jain_index(values: &[f64]) -> Option<f64> {
    let (sum, squares) = (values.iter().sum::<f64>(), values.iter().map(|value| value * value).sum::<f64>());
    (!values.is_empty()).then(|| ratio(sum * sum, values.len() as f64 * squares))
}

impl Replay {
    fn of(apps: &[AppRow]) -> Option<Self> {
        let compared = || apps.iter().filter(|app| !app.is_warmup && app.runtime_error().is_some());
        let errors = sorted(compared().filter_map(AppRow::runtime_error));
        let absolute = sorted(errors.iter().map(|error| error.abs()));
        let memory = compared().filter_map(|app| Some((app.memory_mb_seconds, app.recorded_memory_mb_seconds?)));
        let (simulated, recorded) =
            memory.fold((0.0, 0.0), |sums, each| (sums.0 + each.0 as f64, sums.1 + each.1 as f64));
        Some(Self {
            apps: errors.len() as u64,
            runtime_error_p50: percentile(&errors, 50)?,
            runtime_absolute_error_p50: percentile(&absolute, 50)?,
            runtime_absolute_error_p95: percentile(&absolute, 95)?,
            memory_mb_seconds_error: (recorded > 0.0).then(|| ratio(simulated - recorded, recorded)),
        })
    }
}
