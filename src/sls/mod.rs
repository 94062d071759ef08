//! A stand-in for Hadoop's Scheduler Load Simulator: its inputs, its timing and its output files.

mod setup;
mod track;
mod typical;

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

pub use setup::{Inputs, Setup};

use crate::model::{AppId, InputError, Millis, NEVER};
use crate::output::{Mark, create_folder, write_atomically};
use crate::rm::ResourceManager;
use crate::scenario::Scenario;
use crate::sim::{self, Ending, Observer, Options};
use crate::workload::Job;
use track::Track;

const RUNTIMES_HEADER: &str = "JobID,real_start_time,real_end_time,simulate_start_time,simulate_end_time";

/// What became of the jobs.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// In order of finishing.
    pub finished: Vec<JobTimes>,
    /// The id of each other job, and what happened to it.
    pub unfinished: Vec<(String, String)>,
    /// What the user should know about the output, a sentence each.
    pub notes: Vec<String>,
}

impl Outcome {
    /// Of the jobs that finished, if any did.
    pub fn mean_runtime_ms(&self) -> Option<Millis> {
        let total_ms: i128 = self.finished.iter().map(|job| i128::from(job.finished_at - job.submitted_at)).sum();
        Some(total_ms.checked_div(self.finished.len() as i128)? as Millis)
    }

    /// From the first submission to the last finish, of the same jobs.
    pub fn makespan_ms(&self) -> Option<Millis> {
        Some(self.finished.last()?.finished_at - self.finished.iter().map(|job| job.submitted_at).min()?)
    }
}

/// A row of `jobruntime.csv`. Times count from the start of the trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobTimes {
    pub app: AppId,
    pub submitted_at: Millis,
    /// What the trace says; 0 if it does not.
    pub recorded_end: Millis,
    /// When its ApplicationMaster unregistered.
    pub finished_at: Millis,
}

/// Simulates, and writes `jobruntime.csv` and `realtimetrack.json` into a folder, which is created if need be.
pub fn run(setup: &Setup, folder: &Path) -> Result<Outcome, InputError> {
    Mark(RUNTIMES_HEADER).check_replaceable(&folder.join("jobruntime.csv"))?;
    create_folder(folder)?;
    let (seed, tries) = setup.seed.map_or_else(|| typical::seed(&setup.scenario), |seed| Ok((seed, 1)))?;
    let scenario = Scenario { seed, ..setup.scenario.clone() };
    let track = setup.writes_track.then(|| Track::create(&folder.join("realtimetrack.json"), &scenario));
    let (mut outcome, track) = Recorder { track: track.transpose()?, ..Recorder::default() }.simulate(&scenario)?;
    outcome.notes.extend((tries > 1).then(|| format!("This is the most typical of {tries} runs: --seed {seed}.")));
    outcome.notes.extend(track.map(Track::finish).transpose()?.flatten());
    write_atomically(&folder.join("jobruntime.csv"), |out| write_runtimes(out, &outcome.finished))?;
    Ok(outcome)
}

fn write_runtimes(out: &mut dyn Write, jobs: &[JobTimes]) -> io::Result<()> {
    writeln!(out, "{RUNTIMES_HEADER}")?;
    jobs.iter().try_for_each(|JobTimes { app, submitted_at, recorded_end, finished_at }| {
        writeln!(out, "application_0_{:04},{submitted_at},{recorded_end},{submitted_at},{finished_at}", app.0)
    })
}

#[derive(Default)]
struct Recorder {
    /// The id and times of each job, by its number less one.
    jobs: Vec<(String, JobTimes)>,
    outcome: Outcome,
    track: Option<Track>,
}

impl Recorder {
    fn simulate(mut self, scenario: &Scenario) -> Result<(Outcome, Option<Track>), InputError> {
        sim::run(scenario, &Options::default(), &mut self)?;
        self.outcome.finished.sort_by_key(|job| (job.finished_at, job.app));
        Ok((self.outcome, self.track))
    }
}

impl Observer for Recorder {
    fn next_sample_ms(&self) -> Millis {
        self.track.as_ref().map_or(NEVER, Track::next_ms)
    }

    fn sample(&mut self, until: Millis, rm: &ResourceManager) {
        self.track.iter_mut().for_each(|track| track.sample(until, rm));
    }

    fn submitted(&mut self, now: Millis, app: AppId, job: &Arc<Job>) {
        let recorded_end = job.recorded.runtime_ms.map_or(0, |runtime_ms| job.submit_ms + runtime_ms);
        self.jobs.push((job.id.clone(), JobTimes { app, submitted_at: now, recorded_end, finished_at: now }));
    }

    fn unregistered(&mut self, now: Millis, app: AppId) {
        self.jobs[app.index() - 1].1.finished_at = now;
    }

    fn ended(&mut self, _: Millis, app: AppId, ending: Ending) {
        let (id, times) = &mut self.jobs[app.index() - 1];
        let fate = match ending {
            Ending::Succeeded => return self.outcome.finished.push(*times),
            Ending::Failed(cause) => format!("failed: {cause}"),
            Ending::Killed(cause) => format!("was killed: {cause}"),
            Ending::Rejected(refusal) => format!("was rejected: {}", refusal.detail),
            Ending::Unfinished(cause) => format!("did not finish: {cause}"),
        };
        self.outcome.unfinished.push((std::mem::take(id), fate));
    }
}
