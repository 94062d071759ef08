//! `yarnsim run` and `yarnsim merge`: simulate scenarios, write their reports and print a comparison.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;

use super::CommandResult;
use super::output::tell;
use super::player::Player;
use super::studies::{StudyArgs, progress_bar};
use crate::model::InputError;
use crate::plan::{Batch, Contrast, Extras, Grid, Outcome, Shard};
use crate::report::{self, Comparison, Entry, RunReport, Tone, counted};
use crate::scenario::Scenario;
use crate::sim;

/// The most failing runs whose problems are spelt out in the terminal.
const PROBLEM_RUNS_SHOWN: usize = 5;

/// Simulate scenarios, print a comparison and write reports
#[derive(Args)]
#[command(after_help = "Examples:
  yarnsim run scenarios/*.toml
  yarnsim run today.toml proposal.toml --seeds 5

Exit status: 0 if all is well; 1 if an SLO or deadline is missed or an application does not succeed; 2 for bad input.")]
pub(super) struct RunArgs {
    #[command(flatten)]
    grid: GridArgs,
    /// Play every heartbeat, even those that can change nothing: slower, with the same results
    #[arg(long)]
    every_heartbeat: bool,
    /// Also save the calls to the ResourceManager and its answers, to be put to real Hadoop
    #[arg(long, value_name = "DIR", conflicts_with = "shard")]
    transcript: Option<PathBuf>,
    /// Run each task as a real process, in real time. Only this runs the commands that a workload holds
    #[arg(long, hide = !cfg!(feature = "executor"), conflicts_with = "shard")]
    live: bool,
    /// Do only every Nth run, starting with the Ith; `yarnsim merge` puts the shards together
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

/// Put together the shards of `run --shard`, giving the same reports as one whole run
#[derive(Args)]
#[command(after_help = "Example:
  yarnsim run sweep.toml --shard 1/2 --out first
  yarnsim run sweep.toml --shard 2/2 --out second
  yarnsim merge sweep.toml --from first second")]
pub(super) struct MergeArgs {
    #[command(flatten)]
    grid: GridArgs,
    /// The output folders of the shards
    #[arg(long, value_name = "DIR", required = true, num_args = 1..)]
    from: Vec<PathBuf>,
}

#[derive(Args)]
struct GridArgs {
    /// Scenario files (TOML)
    #[arg(value_name = "SCENARIO", required = true)]
    scenarios: Vec<PathBuf>,
    /// The folder for the reports
    #[arg(long, short, value_name = "DIR", default_value = "reports")]
    out: PathBuf,
    /// Compare every scenario with this one [default: the first that has the same workload]
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,
    /// Also write containers.csv, with a row for each container
    #[arg(long)]
    containers: bool,
    #[command(flatten)]
    study: StudyArgs,
}

pub(super) fn run(args: &RunArgs) -> CommandResult {
    let (grid, baselines) = args.grid.read()?;
    let extras = Extras { transcript: args.transcript.is_some(), live: args.live, ..args.grid.extras() };
    let player = if args.live { Some(Player::prepare(&grid)?) } else { None };
    let batch = Batch::new(&grid, &args.grid.out, args.shard, extras)?;
    let (total, finished) = (batch.runs().len(), batch.finished_count());
    if finished > 0 {
        tell("note", format!("Resuming: an earlier attempt finished {finished} of the {total} runs."));
    }
    let bar = progress_bar(Some(total));
    let outcomes =
        batch.run(|scenario, folder| args.measure(scenario, folder, total, player.as_ref()), &|| bar.inc(1))?;
    drop(bar);
    match args.shard {
        Some(_) => args.grid.show_shard(&outcomes),
        None => args.grid.conclude(&grid, &baselines, &batch, &outcomes),
    }
}

pub(super) fn merge(args: &MergeArgs) -> CommandResult {
    let (grid, baselines) = args.grid.read()?;
    let batch = Batch::of_shards(&grid, &args.grid.out, args.grid.extras())?;
    args.grid.conclude(&grid, &baselines, &batch, &batch.merge(&args.from)?)
}

impl RunArgs {
    /// One of `total` runs. The transcript of an only run is the folder itself.
    fn measure(
        &self,
        scenario: &Scenario,
        folder: &Path,
        total: usize,
        player: Option<&Player>,
    ) -> Result<RunReport, InputError> {
        let case = |folder: &PathBuf| if total == 1 { folder.clone() } else { folder.join(&scenario.name) };
        let options = sim::Options {
            every_heartbeat: self.every_heartbeat,
            transcript: self.transcript.as_ref().map(case),
            policy: None,
        };
        let containers = self.grid.containers.then(|| folder.join(report::CONTAINERS_FILE));
        match player {
            None => report::measure(scenario, &options, containers.as_deref()),
            Some(player) => report::measure_with(scenario, containers.as_deref(), |observer| {
                player.play(scenario, &options, folder, observer)
            }),
        }
    }
}

impl GridArgs {
    /// Reads and checks everything. Returns the runs to do, and each variant's baseline.
    fn read(&self) -> Result<(Grid, Vec<usize>), Box<dyn Error>> {
        let grid = Grid::new(self.study.read(&self.scenarios)?)?;
        let (notes, baselines) = (grid.check()?, grid.baselines(self.baseline.as_deref())?);
        notes.iter().for_each(|note| tell("note", note));
        Ok((grid, baselines))
    }

    fn extras(&self) -> Extras {
        Extras { containers: self.containers, ..Extras::default() }
    }

    /// Writes the index of a finished grid, and prints the comparison.
    fn conclude(&self, grid: &Grid, baselines: &[usize], batch: &Batch<'_>, outcomes: &[Outcome]) -> CommandResult {
        let contrast = Contrast::new(grid, outcomes, baselines);
        let comparison = contrast.comparison()?;
        comparison.write(&self.out)?;
        batch.finish()?;
        self.study.format.print(&contrast, |contrast| {
            let table = if contrast.has_intervals() { contrast.table() } else { comparison.table() };
            let findings = comparison.findings.iter().map(|finding| finding.text.clone());
            [table.to_string()].into_iter().chain(findings).chain(remarks(outcomes)).collect::<Vec<_>>().join("\n\n")
        })?;
        tell("reports", self.out.join("index.html").display());
        Ok(exit_status(outcomes))
    }

    fn show_shard(&self, outcomes: &[Outcome]) -> CommandResult {
        let summaries: Vec<_> = outcomes.iter().map(|outcome| &outcome.summary).collect();
        self.study.format.print(&summaries, |summaries| {
            let entry = |summary: &&report::Summary| Entry {
                name: summary.scenario.clone(),
                summary: (*summary).clone(),
                ..Entry::default()
            };
            Comparison { entries: summaries.iter().map(entry).collect(), ..Comparison::default() }.table().to_string()
        })?;
        let runs = counted(outcomes.len() as i64, "run");
        tell("reports", format!("{runs} in {}, ready for `yarnsim merge`", self.out.display()));
        Ok(exit_status(outcomes))
    }
}

/// All the findings of an only run, or else what went wrong in the first few that failed.
fn remarks(outcomes: &[Outcome]) -> Vec<String> {
    if let [only] = outcomes {
        return vec![only.findings.iter().map(|finding| finding.text.as_str()).collect::<Vec<_>>().join("\n")];
    }
    let problems = |outcome: &Outcome| {
        let bad = outcome.findings.iter().filter(|finding| finding.tone == Tone::Bad);
        bad.fold(format!("{}:", outcome.summary.scenario), |text, finding| format!("{text}\n  {}", finding.text))
    };
    let mut failed = outcomes.iter().filter(|outcome| !outcome.summary.is_success());
    let mut remarks: Vec<String> = failed.by_ref().take(PROBLEM_RUNS_SHOWN).map(problems).collect();
    let more = failed.count();
    remarks
        .extend((more > 0).then(|| format!("The reports give the problems of {}.", counted(more as i64, "more run"))));
    remarks
}

fn exit_status(outcomes: &[Outcome]) -> ExitCode {
    if outcomes.iter().all(|outcome| outcome.summary.is_success()) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
