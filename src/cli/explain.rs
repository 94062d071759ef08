//! `yarnsim explain`: why applications wait, and whether the obvious fix works.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::CommandResult;
use super::studies::{StudyArgs, progress_bar};
use crate::plan::{self, Focus};

/// Say why applications wait and which setting is behind it, then try changing that setting
#[derive(Args)]
#[command(after_help = "Examples:
  yarnsim explain cluster.toml
  yarnsim explain cluster.toml --queue root.etl
  yarnsim explain cluster.toml --app application_1700000000000_0042")]
pub(super) struct ExplainArgs {
    /// A scenario file (TOML)
    scenario: PathBuf,
    /// Explain one application, by its id in the workload
    #[arg(long, value_name = "ID", conflicts_with = "queue")]
    app: Option<String>,
    /// Explain the applications of one queue and those below it
    #[arg(long)]
    queue: Option<String>,
    #[command(flatten)]
    study: StudyArgs,
}

pub(super) fn explain(args: &ExplainArgs) -> CommandResult {
    let study = args.study.read_one(&args.scenario)?;
    let focus = args.app.clone().map(Focus::App).or(args.queue.clone().map(Focus::Queue)).unwrap_or(Focus::Cluster);
    let bar = progress_bar(None);
    let explanation = plan::explain(&study, &focus, &|| bar.inc(1))?;
    drop(bar);
    args.study.format.print(&explanation, ToString::to_string)?;
    Ok(ExitCode::SUCCESS)
}
