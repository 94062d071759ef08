//! Chooses the phases of the nodes' heartbeats.
//!
//! SLS draws them without a seed, and on a small trace they can decide which task is preempted, and so move the
//! makespan by a fifth. One draw in several is therefore a better stand-in for "an SLS run" if it is the middle one.

use rayon::prelude::*;

use super::{Outcome, Recorder};
use crate::model::InputError;
use crate::scenario::{DEFAULT_SEED, Scenario};

const MAX_TRIES: usize = 15;
/// The tasks of all tries together. The chance events of a larger trace even out within one run.
const TASK_BUDGET: usize = 100_000;

/// The seed whose mean runtime and makespan are nearest to the medians, and how many seeds were tried.
pub(super) fn seed(scenario: &Scenario) -> Result<(u64, usize), InputError> {
    let tries = affordable_tries(scenario)?;
    if tries < 3 {
        return Ok((DEFAULT_SEED, 1));
    }
    let try_seed = |offset: usize| {
        let seed = DEFAULT_SEED + offset as u64;
        let outcome = Recorder::default().simulate(&Scenario { seed, ..scenario.clone() })?.0;
        Ok((seed, [Outcome::mean_runtime_ms, Outcome::makespan_ms].map(|of| of(&outcome).unwrap_or(0))))
    };
    let mut runs = (0..tries).into_par_iter().map(try_seed).collect::<Result<Vec<_>, InputError>>()?;
    let medians = [0, 1].map(|measure| {
        runs.sort_by_key(|(_, measures)| measures[measure]);
        runs[tries / 2].1[measure]
    });
    let parts_per_million =
        |(value, median): (&i64, i64)| i128::from((value - median).abs()) * 1_000_000 / i128::from(median.max(1));
    let nearest = runs
        .iter()
        .min_by_key(|(seed, measures)| (measures.iter().zip(medians).map(parts_per_million).sum::<i128>(), *seed));
    Ok((nearest.map_or(DEFAULT_SEED, |(seed, _)| *seed), tries))
}

/// Another seed would give a generated workload other jobs, so that has one try.
fn affordable_tries(scenario: &Scenario) -> Result<usize, InputError> {
    if scenario.workload.is_generated() {
        return Ok(1);
    }
    let jobs = scenario.workload.stream(scenario.seed, &Default::default())?.jobs;
    let tasks = jobs.map(|job| job.map(|job| job.task_count() + 1)).sum::<Result<usize, _>>()?;
    Ok((TASK_BUDGET / tasks.max(1)).min(MAX_TRIES))
}
