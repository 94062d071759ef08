//! Mistakes in what users give us: where, what, and what to do.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// A place in a user's file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub file: Arc<Path>,
    /// Counted from 1; `None` when the whole file is meant.
    pub line: Option<usize>,
}

impl Origin {
    /// A whole file.
    pub fn file(file: &Path) -> Self {
        Self { file: file.into(), line: None }
    }

    /// One line of the same file.
    pub fn at_line(&self, line: usize) -> Self {
        Self { file: self.file.clone(), line: Some(line) }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// Bad input. The command line prints it and exits with 2.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputError {
    pub origin: Option<Origin>,
    pub cause: String,
    /// What to do about it.
    pub help: Option<String>,
}

impl InputError {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { origin: None, cause: abridged(cause.into()), help: None }
    }

    /// A file that cannot be read or written.
    pub fn io(file: &Path, error: &std::io::Error) -> Self {
        Self::new(error.to_string()).at(Origin::file(file))
    }

    /// Says where, unless a more exact place is already known.
    pub fn at(mut self, origin: impl Into<Option<Origin>>) -> Self {
        self.origin = self.origin.or(origin.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(abridged(help.into()));
        self
    }
}

/// A message quotes the user's value, which can be megabytes long.
fn abridged(mut text: String) -> String {
    const KEPT_AT_EACH_END: usize = 1000;
    if text.len() > 3 * KEPT_AT_EACH_END {
        let (from, to) = (KEPT_AT_EACH_END, text.len() - KEPT_AT_EACH_END);
        text.replace_range(text.floor_char_boundary(from)..text.floor_char_boundary(to), " [...] ");
    }
    text
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(origin) = &self.origin {
            write!(f, "{origin}: ")?;
        }
        f.write_str(&self.cause)?;
        self.help.as_ref().map_or(Ok(()), |help| write!(f, "\n  help: {help}"))
    }
}

impl std::error::Error for InputError {}
