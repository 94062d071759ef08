//! Many runs, one answer: sweeps, comparisons, sizing, tuning and explanations.
//!
//! Everything here varies a [`Recipe`] and simulates it again. Runs go in parallel, and no answer depends on the
//! number of threads.

mod batch;
mod boundary;
pub mod check;
mod compare;
mod curves;
mod effect;
mod explain;
mod grid;
mod holdup;
mod remedy;
mod search;
mod settings;
mod size;
mod starter;
mod statistics;
mod tune;

pub use batch::{Batch, Extras, Outcome, Shard};
pub use compare::Contrast;
pub use explain::{Focus, explain};
pub use grid::Grid;
pub use size::{Goal, size};
pub use starter::{Ingredients, Starter};
pub use tune::tune;

use boundary::Boundary;
use effect::{Difference, Effect, GroupEffect, Verdict};
use grid::{Run, Variant};
use statistics::Estimate;

use rayon::prelude::*;

use crate::model::InputError;
use crate::report::{self, RunReport};
use crate::scenario::{Change, Recipe};
use crate::sim;

/// Called after each simulation, from any thread.
pub type Progress<'a> = &'a (dyn Fn() + Sync);

/// Simulates a recipe with each seed, and keeps only what `keep` takes from each report.
fn simulate_seeds<T: Send>(
    recipe: &Recipe,
    seeds: &[u64],
    progress: Progress<'_>,
    keep: impl Fn(RunReport) -> T + Sync,
) -> Result<Vec<T>, InputError> {
    in_parallel(seeds, |seed| {
        let report = report::measure(&recipe.with(&[Change::Seed(*seed)]).build()?, &sim::Options::default(), None)?;
        progress();
        Ok(keep(report))
    })
}

/// Maps in parallel. Of several errors it returns the first in the list, whichever happened first.
fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R, InputError> + Sync + Send,
) -> Result<Vec<R>, InputError> {
    items.par_iter().with_max_len(1).map(work).collect::<Vec<_>>().into_iter().collect()
}
