//! What `run --live` has in place of the simulated machine, or why a build has none.

use std::path::Path;

use crate::model::InputError;
use crate::plan::Grid;
use crate::scenario::Scenario;
use crate::sim::{Observer, Options};

#[cfg(feature = "executor")]
pub(super) use with_executor::Player;

#[cfg(feature = "executor")]
mod with_executor {
    use std::sync::Mutex;

    use super::{Grid, InputError, Observer, Options, Path, Scenario};
    use crate::cli::output::tell;
    use crate::live::{Forecast, LiveRun, Stop};
    use crate::model::units::{format_count, format_duration};
    use crate::report::counted;
    use crate::sim;

    /// Plays runs on real processes, one run at a time so that they do not slow each other.
    pub(in crate::cli) struct Player(Mutex<Stop>);

    impl Player {
        /// Says how long the runs will take, or refuses them.
        pub fn prepare(grid: &Grid) -> Result<Self, InputError> {
            let mut all = Forecast::default();
            for (variant, run) in grid.runs() {
                let one = Forecast::of(&grid.recipe(variant, run).build()?)?;
                all.duration_ms += one.duration_ms;
                all.commands += one.commands;
                all.most_processes = all.most_processes.max(one.most_processes);
            }
            let (time, most) = (format_duration(all.duration_ms), counted(all.most_processes as i64, "task"));
            tell("live", format_args!("This will take about {time}, with up to {most} at once. Ctrl-C stops it."));
            if all.commands > 0 {
                let count = format_count(all.commands as i64);
                tell(
                    "live",
                    format_args!("The workload's own commands run as you, and set the time, in {count} of the tasks."),
                );
            }
            Ok(Self(Stop::on_signals().map_err(|error| InputError::new(error.to_string()))?.into()))
        }

        pub fn play(
            &self,
            scenario: &Scenario,
            options: &Options,
            folder: &Path,
            observer: &mut dyn Observer,
        ) -> Result<(), InputError> {
            let stop = self.0.lock().unwrap();
            sim::run_on(&mut LiveRun::new(scenario, &folder.join("live"), &stop)?, scenario, options, observer)
        }
    }
}

#[cfg(not(feature = "executor"))]
pub(super) fn not_built() -> InputError {
    InputError::new("this yarnsim cannot run real processes").help("build it with `--features executor`")
}

#[cfg(not(feature = "executor"))]
pub(super) enum Player {}

#[cfg(not(feature = "executor"))]
impl Player {
    pub fn prepare(_: &Grid) -> Result<Self, InputError> {
        Err(not_built())
    }

    pub fn play(&self, _: &Scenario, _: &Options, _: &Path, _: &mut dyn Observer) -> Result<(), InputError> {
        match *self {}
    }
}
