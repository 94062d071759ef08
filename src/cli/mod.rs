//! Flags in, text out. One module for each command.

mod check;
mod convert;
mod editors;
mod explain;
mod generate;
mod init;
mod inspect;
#[cfg(feature = "executor")]
mod live;
mod output;
mod player;
mod replay;
mod run;
mod size;
mod sls;
mod studies;
mod tune;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// What a command returns: its exit status, or the error to print before exiting with 2.
type CommandResult = Result<ExitCode, Box<dyn std::error::Error>>;

/// Simulates Hadoop YARN's FIFO, Capacity and Fair schedulers, decision for decision.
#[derive(Parser)]
#[command(name = "yarnsim", version, after_help = "Example:\n  yarnsim init\n  yarnsim run scenarios/*.toml")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Run(run::RunArgs),
    Check(check::Args),
    Explain(explain::ExplainArgs),
    Size(size::SizeArgs),
    Tune(tune::TuneArgs),
    Merge(run::MergeArgs),
    Sls(sls::Args),
    Replay(replay::Args),
    Inspect(inspect::Args),
    Convert(convert::Args),
    Generate(generate::Args),
    Schema(editors::SchemaArgs),
    Completions(editors::CompletionsArgs),
    #[cfg(feature = "executor")]
    #[command(flatten)]
    Live(live::Command),
    /// The commands of the live cluster, which this build lacks
    #[cfg(not(feature = "executor"))]
    #[command(hide = true, aliases = ["resourcemanager", "nodemanager", "submit", "application", "app", "logs"])]
    #[command(after_help = "Example:\n  yarnsim cluster")]
    Cluster {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

/// Runs the command named on the command line.
pub fn main() -> ExitCode {
    let arguments = std::env::args_os();
    #[cfg(feature = "executor")]
    let arguments = live::with_double_dashes(arguments);
    dispatch(Cli::parse_from(arguments).command).unwrap_or_else(|error| {
        output::tell("error", error);
        ExitCode::from(2)
    })
}

fn dispatch(command: Command) -> CommandResult {
    match command {
        Command::Init(args) => init::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Explain(args) => explain::explain(&args),
        Command::Size(args) => size::size(&args),
        Command::Tune(args) => tune::tune(&args),
        Command::Merge(args) => run::merge(&args),
        Command::Sls(args) => sls::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Convert(args) => convert::run(&args),
        Command::Generate(args) => generate::run(&args),
        Command::Schema(args) => editors::schema(&args),
        Command::Completions(args) => editors::completions(&args, Cli::command()),
        #[cfg(feature = "executor")]
        Command::Live(command) => live::run(command),
        #[cfg(not(feature = "executor"))]
        Command::Cluster { .. } => Err(player::not_built().into()),
    }
}
