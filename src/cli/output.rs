//! Results to standard output, and notes to standard error.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use clap::ValueEnum;
use serde::Serialize;

use crate::report::printable;

/// The values of `--format`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    /// For people
    #[default]
    Text,
    /// For programs
    Json,
}

impl Format {
    /// Prints a result as its `text`, or as JSON.
    pub(super) fn print<T: Serialize>(self, result: &T, text: impl FnOnce(&T) -> String) -> io::Result<()> {
        match self {
            Self::Text => print(text(result)),
            Self::Json => print(serde_json::to_string_pretty(result)?),
        }
    }
}

/// Prints lines of text. A reader that has gone away, as `head` does, is no error.
pub(super) fn print(text: impl Display) -> io::Result<()> {
    unless_reader_left(write_lines(&mut io::stdout().lock(), text))
}

/// The same for text of our own, whose tabs must stay.
pub(super) fn print_verbatim(text: &[u8]) -> io::Result<()> {
    unless_reader_left(io::stdout().write_all(text))
}

fn unless_reader_left(outcome: io::Result<()>) -> io::Result<()> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

/// Tells the user something that is not the result, after a label such as `note` or `error`.
pub(super) fn tell(label: &str, text: impl Display) {
    // If standard error is closed, there is nobody left to tell.
    let _ = write_lines(&mut io::stderr().lock(), format_args!("{label}: {text}"));
}

/// Control characters are escaped, because the text holds names from users' files.
fn write_lines(out: &mut impl Write, text: impl Display) -> io::Result<()> {
    text.to_string().lines().try_for_each(|line| writeln!(out, "{}", printable(line)))
}
