//! Flags in, text out. One module for each command.

mod convert;
mod generate;
mod inspect;
mod output;
mod replay;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// What a command returns: its exit status, or the error to print before exiting with 2.
type CommandResult = Result<ExitCode, Box<dyn std::error::Error>>;

/// Simulates Hadoop YARN's FIFO, Capacity and Fair schedulers, decision for decision.
#[derive(Parser)]
#[command(name = "yarnsim", version, after_help = "Example:\n  yarnsim run scenarios/*.toml")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Replay(replay::Args),
    Inspect(inspect::Args),
    Convert(convert::Args),
    Generate(generate::Args),
}

/// Runs the command named on the command line.
pub fn main() -> ExitCode {
    dispatch(Cli::parse().command).unwrap_or_else(|error| {
        output::tell("error", error);
        ExitCode::from(2)
    })
}

fn dispatch(command: Command) -> CommandResult {
    match command {
        Command::Replay(args) => replay::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Convert(args) => convert::run(&args),
        Command::Generate(args) => generate::run(&args),
    }
}
