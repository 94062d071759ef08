//! `yarnsim schema` and `yarnsim completions`: help for editors and shells.

use std::process::ExitCode;

use clap::{Args, Command, ValueEnum};
use clap_complete::Shell;
use schemars::schema_for;

use super::CommandResult;
use super::output::print;
use crate::scenario::ScenarioFile;
use crate::workload::{Description, WorkloadFile};

/// Print the JSON Schema of one of yarnsim's own file formats
#[derive(Args)]
#[command(after_help = "Example:\n  yarnsim schema scenario > scenario.schema.json")]
pub(super) struct SchemaArgs {
    file: FileKind,
}

#[derive(Clone, Copy, ValueEnum)]
enum FileKind {
    /// A scenario (TOML)
    Scenario,
    /// A list of jobs (JSON)
    Workload,
    /// A workload described by distributions (TOML)
    Generator,
}

pub(super) fn schema(args: &SchemaArgs) -> CommandResult {
    let schema = match args.file {
        FileKind::Scenario => schema_for!(ScenarioFile),
        FileKind::Workload => schema_for!(WorkloadFile),
        FileKind::Generator => schema_for!(Description),
    };
    print(serde_json::to_string_pretty(&schema)?)?;
    Ok(ExitCode::SUCCESS)
}

/// Print a script with which a shell completes yarnsim's commands and flags
#[derive(Args)]
#[command(after_help = "Example:\n  yarnsim completions bash > ~/.local/share/bash-completion/completions/yarnsim")]
pub(super) struct CompletionsArgs {
    shell: Shell,
}

pub(super) fn completions(args: &CompletionsArgs, mut command: Command) -> CommandResult {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "yarnsim", &mut script);
    super::output::print_verbatim(&script)?;
    Ok(ExitCode::SUCCESS)
}
