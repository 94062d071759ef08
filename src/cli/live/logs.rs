//! `yarnsim logs`.

use std::io::{self, ErrorKind, IsTerminal, Write};

use clap::{ArgGroup, Args};

use super::{ClientArgs, Done};
use crate::cli::output::tell;
use crate::live::protocol::{LogFile, Logs};
use crate::live::{AppName, Client, ContainerName};
use crate::report::printable;

/// Print the logs of a live application's containers
#[derive(Args)]
#[command(group = ArgGroup::new("whose").required(true).multiple(true).args(["app", "container"]))]
#[command(after_help = "Example:\n  yarnsim logs -applicationId application_1767225600000_0001 -log_files stdout")]
pub(in crate::cli) struct LogsArgs {
    /// The application
    #[arg(long = "applicationId", value_name = "ID")]
    app: Option<AppName>,
    /// Only this container
    #[arg(long = "containerId", value_name = "ID")]
    container: Option<ContainerName>,
    /// Only these files, such as stdout
    #[arg(long = "log_files", alias = "logFiles", value_name = "NAMES", num_args = 1.., value_delimiter = ',')]
    files: Vec<String>,
    /// Only the first so many bytes of each file, or if negative the last
    #[arg(long, value_name = "BYTES", allow_negative_numbers = true)]
    size: Option<i64>,
    #[command(flatten)]
    cluster: ClientArgs,
}

pub(super) fn run(args: &LogsArgs) -> Done {
    let app = args.app.or(args.container.map(ContainerName::app)).ok_or("give -applicationId")?;
    let client = args.cluster.connect()?.unhurried();
    let Logs { mut files, missing } = client.get(&format!("/yarnsim/v1/logs/{app}"))?;
    missing.iter().for_each(|sentence| tell("warning", sentence));
    let wants_all = args.files.is_empty() || args.files.iter().any(|name| name == "ALL");
    files.retain(|file| args.container.is_none_or(|only| only == file.container));
    files.retain(|file| wants_all || args.files.contains(&file.name));
    if files.is_empty() {
        return Err(format!("{app} has no such logs: nothing has started, or their retention time is over").into());
    }
    match files.iter().filter(|file| file.bytes > 0).try_for_each(|file| print_file(&client, file, args.size)) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => Ok(outcome?),
    }
}

/// A pipe or a file gets the bytes as they are, and a terminal gets no control codes.
fn print_file(client: &Client, file: &LogFile, size: Option<i64>) -> io::Result<()> {
    let LogFile { container, name, node, bytes } = file;
    let (mut offset, end) = match size {
        None => (0, *bytes),
        Some(first @ 0..) => (0, first.unsigned_abs().min(*bytes)),
        Some(last) => (bytes.saturating_sub(last.unsigned_abs()), *bytes),
    };
    let mut out = io::stdout().lock();
    writeln!(out, "Container: {container} on {node}\nLogType:{name}\nLogLength:{bytes}\nLogContents:")?;
    while offset < end {
        let path = format!("/yarnsim/v1/log/{node}/{container}/{name}?offset={offset}");
        let mut piece = client.get_bytes(&path).map_err(io::Error::other)?;
        piece.truncate((end - offset) as usize);
        // The container may have cut the file short meanwhile.
        offset = if piece.is_empty() { end } else { offset + piece.len() as u64 };
        if out.is_terminal() {
            for stretch in String::from_utf8_lossy(&piece).split_inclusive(['\n', '\t']) {
                let text = stretch.trim_end_matches(['\n', '\t']);
                write!(out, "{}{}", printable(text), &stretch[text.len()..])?;
            }
        } else {
            out.write_all(&piece)?;
        }
    }
    writeln!(out, "\nEnd of LogType:{name}\n")
}
