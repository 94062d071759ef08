//! Objectives, judged on a run's applications. One that did not succeed counts as an endless wait.

use super::{AppRow, AppState, SloResult, Summary, Times};
use crate::model::{Millis, NEVER};
use crate::scenario::{Measure, Metric, Slo, Statistic};

/// The value of a measure: [`NEVER`] if it is endless, and `None` if it covers no application.
pub fn measure_ms(measure: &Measure, apps: &[AppRow]) -> Option<Millis> {
    let covered = || apps.iter().filter(|app| !app.is_warmup && measure.covers(&app.queue, &app.user));
    let times = |time_ms: fn(&AppRow) -> Option<Millis>| {
        Times::of(covered().map(|app| time_ms(app).filter(|_| app.state == AppState::Succeeded).unwrap_or(NEVER)))
    };
    let (times, statistic) = match measure.metric {
        Metric::Wait(statistic) => (times(|app| app.wait_ms)?, statistic),
        Metric::Runtime(statistic) => (times(AppRow::runtime_ms)?, statistic),
        Metric::Makespan => (times(|app| app.finish_ms)?, Statistic::Max),
    };
    Some(match (measure.metric, statistic) {
        (_, Statistic::Mean | Statistic::Max) if times.max_ms == NEVER => NEVER,
        (Metric::Makespan, _) => times.max_ms - covered().map(|app| app.submit_ms).min()?,
        _ => times.get(statistic),
    })
}

impl SloResult {
    /// An objective that covers no application is missed, so that a misspelt name cannot pass a gate.
    pub(super) fn of(slo: &Slo, apps: &[AppRow]) -> Self {
        let actual_ms = measure_ms(&slo.measure, apps);
        Self {
            measure: slo.measure.to_string(),
            max_ms: slo.max_ms,
            actual_ms: actual_ms.filter(|ms| *ms != NEVER),
            is_endless: actual_ms == Some(NEVER),
            met: actual_ms.is_some_and(|ms| ms <= slo.max_ms),
        }
    }
}

impl Summary {
    /// Whether every SLO and deadline was met.
    pub fn meets_objectives(&self) -> bool {
        self.slos.iter().all(|slo| slo.met) && self.measures.deadlines.missed == 0
    }

    /// Whether every application succeeded too. Otherwise the exit status is 1.
    pub fn is_success(&self) -> bool {
        self.meets_objectives() && self.measures.apps.undone() == 0
    }
}
