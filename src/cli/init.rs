//! `yarnsim init`: a project to start from.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::CommandResult;
use super::check::MachineArgs;
use super::output::{print, tell};
use crate::plan::{Ingredients, Starter};

/// Write a starter project: the examples, or scenarios for your own configuration and trace
#[derive(clap::Args)]
#[command(after_help = "Examples:
  yarnsim init
  yarnsim init plan --conf /etc/hadoop/conf --trace resourcemanager.log --nodes 40 --memory 128g")]
pub(super) struct Args {
    /// Where to write. No file is ever replaced
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Your Hadoop configuration: a folder, or files
    #[arg(long, value_name = "PATH", num_args = 1..)]
    conf: Vec<PathBuf>,
    /// Your jobs: files, folders or globs in any format that yarnsim reads
    #[arg(long, visible_alias = "workload", value_name = "PATH", num_args = 1..)]
    trace: Vec<PathBuf>,
    #[command(flatten)]
    machines: MachineArgs,
}

pub(super) fn run(args: &Args) -> CommandResult {
    let given = Ingredients { conf: &args.conf, traces: &args.trace, machines: args.machines.get() };
    let starter = Starter::new(given, &args.folder)?;
    starter.write(&args.folder)?;
    starter.notes.iter().for_each(|note| tell("note", note));
    let files: String = starter.files.iter().map(|(path, _)| format!("  {path}\n")).collect();
    let place = if args.folder == Path::new(".") { "this folder".into() } else { args.folder.display().to_string() };
    print(format_args!(
        "Wrote in {place}:\n{files}\nNext, there:\n  yarnsim check scenarios/*.toml\n  yarnsim run scenarios/*.toml"
    ))?;
    Ok(ExitCode::SUCCESS)
}
