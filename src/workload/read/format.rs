//! Tells a file's format from its first bytes.

use std::fmt;

use crate::model::InputError;

pub const KNOWN_FORMATS: &str = "docs/sources.md lists the files that yarnsim reads, and how to get them";

/// The kinds of file that hold jobs or nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Native,
    Description,
    Sls,
}

/// For each JSON format, keys that only it has. The first such key in a file decides.
const JSON_KEYS: &[(Format, &[&str])] = &[
    (Format::Native, &["yarnsim_workload", "jobs"]),
    (Format::Sls, &["job.tasks", "job.start.ms", "job.id", "job.queue.name", "am.type", "num.nodes"]),
];

impl Format {
    pub(super) fn of(head: &[u8]) -> Result<Self, InputError> {
        let text = head.trim_ascii_start();
        let known = match text {
            [] => return Err(InputError::new("the file is empty")),
            _ if is_json(text) => json_keys(text).find_map(format_with_key),
            _ => lines(text).any(|line| line.starts_with(b"[[kind")).then_some(Self::Description),
        };
        known.ok_or_else(|| InputError::new("not a workload in any format that yarnsim reads").help(KNOWN_FORMATS))
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii)
}

fn is_json(text: &[u8]) -> bool {
    text.strip_prefix(b"[").unwrap_or(text).trim_ascii_start().starts_with(b"{")
}

/// Every string that a colon follows.
fn json_keys(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memchr_iter(b':', text).filter_map(|colon| {
        let key = text[..colon].trim_ascii_end().strip_suffix(b"\"")?;
        Some(&key[memchr::memrchr(b'"', key)? + 1..])
    })
}

fn format_with_key(key: &[u8]) -> Option<Format> {
    JSON_KEYS.iter().find(|(_, keys)| keys.iter().any(|known| known.as_bytes() == key)).map(|(format, _)| *format)
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Native => "yarnsim workload",
            Self::Description => "generator description",
            Self::Sls => "SLS JSON",
        })
    }
}
