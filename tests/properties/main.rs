//! Properties of whole runs, over seeded random scenarios.
//!
//! `YARNSIM_SEEDS=1000..3000` tries other seeds. A failure names its seed and leaves its scenario on disk.

mod ledger;
mod random;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use ledger::Ledger;
use rayon::prelude::*;
use yarnsim::scenario::Loader;
use yarnsim::sim::{self, Options};

fn seeds() -> Range<u64> {
    let range = std::env::var("YARNSIM_SEEDS").unwrap_or("0..40".into());
    let (from, to) = range.split_once("..").unwrap();
    from.parse().unwrap()..to.parse().unwrap()
}

/// Returns the number of containers granted.
fn skipping_changes_nothing(scenario: &Path) -> usize {
    let scenario = Loader::default().read(scenario).unwrap().recipe.build().unwrap();
    let [skipping, every] = [false, true].map(|every_heartbeat| {
        let mut ledger = Ledger::default();
        sim::run(&scenario, &Options { every_heartbeat, ..Options::default() }, &mut ledger).unwrap();
        ledger
    });
    for (i, expected) in every.story.iter().enumerate() {
        assert_eq!(skipping.story.get(i), Some(expected), "skipping (left) departs from every heartbeat (right)");
    }
    assert_eq!(skipping.story.len(), every.story.len());
    every.granted
}

fn holds_under(scheduler: &str) {
    let outcomes: Vec<Result<usize, String>> = seeds()
        .into_par_iter()
        .map(|seed| {
            let folder = tempfile::tempdir().unwrap();
            let scenario = random::write_scenario(folder.path(), scheduler, seed);
            catch_unwind(AssertUnwindSafe(|| skipping_changes_nothing(&scenario)))
                .map_err(|_| format!("seed {seed}, kept in {}", folder.keep().display()))
        })
        .collect();
    let failures: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    assert!(failures.is_empty(), "{failures:#?}");
    let granted: usize = outcomes.iter().flatten().sum();
    assert!(outcomes.len() < 10 || granted > 50 * outcomes.len(), "the scenarios are too idle to show anything");
}

#[test]
fn fifo_runs_are_sound_and_the_same_without_skipping() {
    holds_under("fifo");
}

#[test]
fn capacity_runs_are_sound_and_the_same_without_skipping() {
    holds_under("capacity");
}

#[test]
fn fair_runs_are_sound_and_the_same_without_skipping() {
    holds_under("fair");
}
