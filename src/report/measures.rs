//! The figures that sum up any set of applications: a run's, a queue's or a user's.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AppRow, AppState, Cause, Locality, ratio};
use crate::model::Millis;
use crate::scenario::Statistic;

/// Counts and resources cover every application. Times, slowdown and deadlines leave out the warm-up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Measures {
    pub apps: AppCounts,
    /// Granted, ApplicationMasters included.
    pub containers: u64,
    pub preempted_containers: u64,
    pub memory_mb_seconds: i64,
    /// From the first submission to the last finish.
    pub makespan_ms: Millis,
    /// From submission to the first task container, of the applications that got one.
    pub wait: Option<Times>,
    /// From submission to finish, of the applications that succeeded.
    pub runtime: Option<Times>,
    pub slowdown_mean: Option<f64>,
    pub slowdown_p95: Option<f64>,
    /// The time during which applications had an unmet ask, summed, by cause.
    pub held_ms: BTreeMap<Cause, Millis>,
    pub main_wait_cause: Option<Cause>,
    pub locality: Locality,
    pub deadlines: Deadlines,
}

/// Applications by how they ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AppCounts {
    pub submitted: u64,
    pub succeeded: u64,
    pub failed: u64,
    pub killed: u64,
    pub rejected: u64,
    pub unfinished: u64,
}

impl AppCounts {
    /// Those that did not succeed.
    pub fn undone(&self) -> u64 {
        self.submitted - self.succeeded
    }
}

/// Of the applications that have a deadline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Deadlines {
    pub met: u64,
    pub missed: u64,
}

/// A distribution of durations. Percentiles are exact, by nearest rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Times {
    pub mean_ms: Millis,
    pub p50_ms: Millis,
    pub p95_ms: Millis,
    pub p99_ms: Millis,
    pub max_ms: Millis,
}

impl Times {
    /// Sums up the durations, unless there are none.
    pub fn of(durations_ms: impl IntoIterator<Item = Millis>) -> Option<Self> {
        let mut sorted: Vec<Millis> = durations_ms.into_iter().collect();
        sorted.sort_unstable();
        let (total, count) = (sorted.iter().map(|&ms| i128::from(ms)).sum::<i128>(), sorted.len() as i128);
        Some(Self {
            p50_ms: percentile(&sorted, 50)?,
            p95_ms: percentile(&sorted, 95)?,
            p99_ms: percentile(&sorted, 99)?,
            max_ms: percentile(&sorted, 100)?,
            mean_ms: ((total + count / 2) / count) as Millis,
        })
    }

    pub fn get(&self, statistic: Statistic) -> Millis {
        match statistic {
            Statistic::Mean => self.mean_ms,
            Statistic::P50 => self.p50_ms,
            Statistic::P95 => self.p95_ms,
            Statistic::P99 => self.p99_ms,
            Statistic::Max => self.max_ms,
        }
    }
}

/// The smallest value that `percent` of the values do not exceed.
pub(super) fn percentile<T: Copy>(sorted: &[T], percent: usize) -> Option<T> {
    sorted.get((sorted.len() * percent).div_ceil(100).saturating_sub(1)).copied()
}

pub(super) fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

impl Measures {
    /// Measures a set of applications.
    pub fn of(apps: &[&AppRow]) -> Self {
        let timed = || apps.iter().filter(|app| !app.is_warmup);
        let slowdowns = sorted(timed().filter_map(|app| app.slowdown()));
        let span = timed().map(|app| app.submit_ms).min().zip(timed().filter_map(|app| app.finish_ms).max());
        let mut measures = Self {
            makespan_ms: span.map_or(0, |(first_ms, last_ms)| last_ms - first_ms),
            wait: Times::of(timed().filter_map(|app| app.wait_ms)),
            runtime: Times::of(timed().filter_map(|app| app.runtime_ms())),
            slowdown_mean: (!slowdowns.is_empty()).then(|| ratio(slowdowns.iter().sum(), slowdowns.len() as f64)),
            slowdown_p95: percentile(&slowdowns, 95),
            ..Self::default()
        };
        apps.iter().for_each(|app| measures.count(app));
        for app in timed() {
            app.waits.iter().for_each(|wait| *measures.held_ms.entry(wait.obstacle.cause).or_default() += wait.ms);
            measures.deadlines.met += u64::from(app.met_deadline() == Some(true));
            measures.deadlines.missed += u64::from(app.met_deadline() == Some(false));
        }
        measures.main_wait_cause = measures.held_ms.iter().min_by_key(|(_, ms)| Reverse(**ms)).map(|(cause, _)| *cause);
        measures
    }

    fn count(&mut self, app: &AppRow) {
        self.apps.submitted += 1;
        *match app.state {
            AppState::Succeeded => &mut self.apps.succeeded,
            AppState::Failed => &mut self.apps.failed,
            AppState::Killed => &mut self.apps.killed,
            AppState::Rejected => &mut self.apps.rejected,
            AppState::Unfinished => &mut self.apps.unfinished,
        } += 1;
        self.containers += app.containers;
        self.preempted_containers += app.preempted_containers;
        self.memory_mb_seconds += app.memory_mb_seconds;
        self.locality.node += app.locality.node;
        self.locality.rack += app.locality.rack;
        self.locality.any += app.locality.any;
    }

    /// The time held back, over all causes.
    pub fn total_held_ms(&self) -> Millis {
        self.held_ms.values().sum()
    }
}
