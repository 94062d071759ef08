//! `yarnsim tune`: better settings, as XML that is ready to deploy.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, value_parser};

use super::CommandResult;
use super::output::tell;
use super::studies::{StudyArgs, progress_bar};
use crate::output::{Mark, write_atomically};
use crate::plan;

const MAX_CANDIDATES: i64 = 100_000;
const DIFF_MARK: Mark = Mark("# Written by yarnsim tune.");

/// Search the settings that a scenario's [tune.settings] allows, and write the best as Hadoop's XML files
#[derive(Args)]
#[command(after_help = "Example:
  yarnsim tune scenarios/planning/tuning.toml

Exit status: 0 if the settings to use pass every confirming run; 1 if they miss an SLO or leave applications undone; 2 for bad input.")]
pub(super) struct TuneArgs {
    /// A scenario file (TOML) with [tune.settings]
    scenario: PathBuf,
    /// The most combinations of settings to judge
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = value_parser!(u32).range(1..=MAX_CANDIDATES))]
    candidates: u32,
    /// The XML files and changes.diff go to DIR/SCENARIO-tuned
    #[arg(long, short, value_name = "DIR", default_value = "reports")]
    out: PathBuf,
    #[command(flatten)]
    study: StudyArgs,
}

pub(super) fn tune(args: &TuneArgs) -> CommandResult {
    let study = args.study.read_one(&args.scenario)?;
    let bar = progress_bar(None);
    let tuned = plan::tune(&study, args.candidates as usize, &|| bar.inc(1))?;
    drop(bar);
    args.study.format.print(&tuned, ToString::to_string)?;
    if let Some(conf) = &tuned.conf {
        let folder = args.out.join(format!("{}-tuned", study.recipe.name));
        let diff = folder.join("changes.diff");
        DIFF_MARK.check_replaceable(&diff)?;
        conf.write(&folder)?;
        write_atomically(&diff, |out| write!(out, "{}\n{}", DIFF_MARK.0, tuned.diff()))?;
        tell("settings", folder.display());
    }
    Ok(if tuned.confirmation.is_clean() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
