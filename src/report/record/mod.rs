//! The observer that turns a run into a [`RunReport`], at constant cost for each change.

mod containers;
mod gauge;
mod guarantees;
mod ideal;
mod ledger;
mod pace;
mod recorder;
mod usage;

use std::io::{self, Write};
use std::path::Path;

use self::containers::ContainerLog;
use self::recorder::Recorder;
use super::RunReport;
use crate::model::InputError;
use crate::output::{create_folder, write_atomically};
use crate::scenario::Scenario;
use crate::sim::{self, Observer, Options};

/// Simulates a scenario and measures it. If `containers_csv` names a file, every container is streamed into it.
pub fn measure(scenario: &Scenario, options: &Options, containers_csv: Option<&Path>) -> Result<RunReport, InputError> {
    measure_with(scenario, containers_csv, |observer| sim::run(scenario, options, observer))
}

/// The same for any way to run the scenario, such as [`sim::run_on`].
pub fn measure_with(
    scenario: &Scenario,
    containers_csv: Option<&Path>,
    run: impl FnOnce(&mut dyn Observer) -> Result<(), InputError>,
) -> Result<RunReport, InputError> {
    let Some(file) = containers_csv else { return record(scenario, None, run) };
    file.parent().map(create_folder).transpose()?;
    let mut outcome = Ok(RunReport::default());
    let written = write_atomically(file, |out: &mut dyn Write| {
        let mut log = ContainerLog::new(out)?;
        outcome = record(scenario, Some(&mut log), run);
        // A failed run must leave the earlier file in place.
        if outcome.is_ok() { log.finish() } else { Err(io::ErrorKind::Interrupted.into()) }
    });
    outcome.and_then(|report| written.map(|()| report))
}

fn record(
    scenario: &Scenario,
    log: Option<&mut ContainerLog<'_>>,
    run: impl FnOnce(&mut dyn Observer) -> Result<(), InputError>,
) -> Result<RunReport, InputError> {
    let mut recorder = Recorder::new(scenario, log)?;
    run(&mut recorder)?;
    Ok(recorder.report)
}
