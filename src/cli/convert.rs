//! `yarnsim convert`: any workload, written in our own format.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use super::generate::Drawing;
use super::{CommandResult, output};
use crate::model::{InputError, Origin};
use crate::output::write_atomically;
use crate::report::counted;
use crate::workload::{JobStream, Node, WRITTEN_WORKLOAD, Workload, anonymised, write_workload};

/// Write traces as one workload in yarnsim's own JSON, to edit or to share
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim convert resourcemanager.log nodes.json --anonymise --out day.json")]
pub(super) struct Args {
    /// Files, folders or globs in any format that yarnsim reads, taken together
    #[arg(value_name = "TRACE", required = true)]
    traces: Vec<PathBuf>,
    #[command(flatten)]
    destination: Destination,
    /// Number the jobs, users, queues, hosts, racks and labels, and leave out jobs' names and commands
    #[arg(long, alias = "anonymize")]
    anonymise: bool,
    /// With --anonymise, keep the names of queues and labels, so that your configuration still fits
    #[arg(long, requires = "anonymise")]
    keep_queues: bool,
    #[command(flatten)]
    drawing: Drawing,
}

#[derive(clap::Args)]
pub(super) struct Destination {
    /// The file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub(super) fn run(args: &Args) -> CommandResult {
    let workload = Workload::read(&args.traces)?;
    workload.assumptions().iter().for_each(|assumption| output::tell("note", assumption));
    let (mut nodes, mut stream) = (workload.cluster().to_vec(), args.drawing.stream(&workload)?);
    if args.anonymise {
        (nodes, stream) = anonymised(&nodes, stream, args.keep_queues);
    }
    args.destination.write(&args.traces, &nodes, stream)
}

impl Destination {
    /// Writes a workload, but never over a user's own file or one of the `sources` that it came from.
    pub(super) fn write(&self, sources: &[PathBuf], nodes: &[Node], stream: JobStream) -> CommandResult {
        let Some(file) = &self.out else {
            let mut out = BufWriter::new(io::stdout().lock());
            return match write_workload(&mut out, nodes, stream).and_then(|_| out.flush()) {
                Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
                _ => Ok(ExitCode::SUCCESS),
            };
        };
        if crate::workload::is_among(file, sources) {
            let error = InputError::new("this file is one of the inputs").at(Origin::file(file));
            return Err(error.help("give --out another name, or another folder").into());
        }
        WRITTEN_WORKLOAD.check_replaceable(file)?;
        let mut jobs = 0;
        write_atomically(file, |out| write_workload(out, nodes, stream).map(|written| jobs = written))?;
        output::tell("wrote", format_args!("{} to {}", counted(jobs as i64, "job"), file.display()));
        Ok(ExitCode::SUCCESS)
    }
}
