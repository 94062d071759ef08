//! A user's TOML text, and the way from a byte position in it to a line.

use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;

use super::{InputError, Origin};

/// Serde's terms, and a user's.
const PLAIN_WORDS: [(&str, &str); 7] = [
    ("unknown field", "unknown key"),
    ("missing field", "missing key"),
    ("expected a nonzero u32", "expected a whole number from 1 to 4294967295"),
    ("expected u32", "expected a whole number from 0 to 4294967295"),
    ("expected u64", "expected a whole number from 0 up"),
    ("expected i64", "expected a whole number"),
    ("expected f64", "expected a number"),
];

/// The text of a TOML file, with its name.
#[derive(Debug)]
pub struct TomlFile<'a> {
    origin: Origin,
    text: &'a str,
    line_ends: Vec<usize>,
}

impl<'a> TomlFile<'a> {
    pub fn new(path: &Path, text: &'a str) -> Self {
        let line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        Self { origin: Origin::file(path), text, line_ends }
    }

    /// The line on which `span` starts.
    pub fn origin(&self, span: Range<usize>) -> Origin {
        self.origin.at_line(self.line_ends.partition_point(|&end| end < span.start) + 1)
    }

    /// Reads the whole file. An error names the line and, for a misspelt key or word, the nearest valid one.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, InputError> {
        toml::from_str(self.text).map_err(|error| {
            let origin = error.span().map_or_else(|| self.origin.clone(), |span| self.origin(span));
            InputError::from_serde(error.message()).at(origin)
        })
    }
}

impl InputError {
    /// Rewords serde's complaint about a file and, for a misspelt key or word, suggests the nearest valid one.
    pub fn from_serde(message: &str) -> Self {
        let message = PLAIN_WORDS.iter().fold(message.to_owned(), |text, (rust, plain)| text.replacen(rust, plain, 1));
        // Serde quotes the unknown word and then the valid ones.
        let mut quoted = message.split('`').skip(1).step_by(2);
        let meant = quoted.next().filter(|_| message.starts_with("unknown")).and_then(|word| nearest(word, quoted));
        let help = meant.map(|word| format!("did you mean `{word}`?"));
        Self { origin: None, cause: message, help }
    }
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let distances = candidates.into_iter().map(|known| (strsim::osa_distance(&word, &known.to_lowercase()), known));
    distances.min().filter(|(distance, _)| *distance <= word.len().div_ceil(4).min(4)).map(|(_, known)| known)
}
