//! `yarnsim size`: the fewest nodes that meet the SLOs, or the most load that a cluster holds.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::CommandResult;
use super::output::tell;
use super::studies::{StudyArgs, progress_bar};
use crate::plan::{self, Goal};
use crate::report::check_index_is_ours;
use crate::scenario::Factor;

/// Find the fewest nodes that meet a scenario's SLOs and deadlines, or the most load that its cluster holds
#[derive(Args)]
#[command(after_help = "Examples:
  yarnsim size scenarios/planning/sizing.toml
  yarnsim size cluster.toml --growth 1,1.5,2 --out reports/sizes
  yarnsim size cluster.toml --max-load

Exit status: 0 with an answer; 1 if no size helps; 2 for bad input.")]
pub(super) struct SizeArgs {
    /// A scenario file (TOML) with at least one [[slo]] or deadline
    scenario: PathBuf,
    /// Answer for each of these multiples of the load, in place of the scenario's [size] growth
    #[arg(long, value_name = "FACTORS", value_delimiter = ',', conflicts_with = "max_load")]
    growth: Vec<Factor>,
    /// Keep the nodes, and find the most load
    #[arg(long)]
    max_load: bool,
    /// Also write a page with the answers and a curve of the sizes tried
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    study: StudyArgs,
}

pub(super) fn size(args: &SizeArgs) -> CommandResult {
    let mut study = args.study.read_one(&args.scenario)?;
    if !args.growth.is_empty() {
        study.sizing.growth.clone_from(&args.growth);
    }
    args.out.iter().try_for_each(|out| check_index_is_ours(out))?;
    let bar = progress_bar(None);
    let sizes = plan::size(&study, if args.max_load { Goal::MostLoad } else { Goal::FewestNodes }, &|| bar.inc(1))?;
    drop(bar);
    if let Some(out) = &args.out {
        sizes.page().write(out)?;
        tell("reports", out.join("index.html").display());
    }
    args.study.format.print(&sizes, ToString::to_string)?;
    Ok(if sizes.nodes.is_some() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
