//! `yarnsim replay`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use super::CommandResult;
use crate::transcript;

/// Feeds a recorded conversation to yarnsim's ResourceManager and prints its answers
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim replay conformance/cases/fair-drf")]
pub struct Args {
    /// A folder that holds conf/ and calls.jsonl, such as `run --transcript` writes
    case: PathBuf,
}

pub fn run(args: &Args) -> CommandResult {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    transcript::replay(&args.case, &mut out)?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}
