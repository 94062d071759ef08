//! Where one queue's settings are looked up: under its own path, and for an auto-created queue in templates too.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::PREFIX;
use crate::conf::Table;
use crate::model::InputError;

const LABELS: &str = "accessible-node-labels";

/// The settings of one queue, by the part of the key that follows its path.
pub(super) struct Keys<'a> {
    pub table: &'a Table,
    /// The first prefix under which a key is set wins.
    prefixes: Vec<String>,
}

impl<'a> Keys<'a> {
    /// Looks under each of `paths` in turn.
    pub fn under(table: &'a Table, paths: impl IntoIterator<Item = impl Display>) -> Self {
        Self { table, prefixes: paths.into_iter().map(|path| format!("{PREFIX}{path}.")).collect() }
    }

    /// The whole key that is in force, or the first candidate if none is set.
    pub fn key(&self, name: &str) -> String {
        let mut candidates = self.prefixes.iter().map(|prefix| [prefix, name].concat());
        let first = candidates.next().unwrap_or_default();
        candidates.find(|key| !self.table.contains(&first) && self.table.contains(key)).unwrap_or(first)
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.table.contains(&self.key(name))
    }

    pub fn get(&self, name: &str) -> Result<Option<String>, InputError> {
        self.table.get(&self.key(name))
    }

    pub fn trimmed(&self, name: &str) -> Result<Option<String>, InputError> {
        self.table.trimmed(&self.key(name))
    }

    pub fn int(&self, name: &str, default: i32) -> Result<i32, InputError> {
        self.table.int(&self.key(name), default)
    }

    pub fn long(&self, name: &str, default: i64) -> Result<i64, InputError> {
        self.table.long(&self.key(name), default)
    }

    pub fn float(&self, name: &str, default: f32) -> Result<f32, InputError> {
        self.table.float(&self.key(name), default)
    }

    pub fn bool(&self, name: &str, default: bool) -> Result<bool, InputError> {
        self.table.bool(&self.key(name), default)
    }

    pub fn error(&self, name: &str, cause: impl Display) -> InputError {
        self.table.error(&self.key(name), cause)
    }
}

/// The name of a setting for one label: `capacity`, or `accessible-node-labels.gpu.capacity`.
pub(super) fn labelled(label: &str, name: &str) -> String {
    if label.is_empty() { name.to_owned() } else { format!("{LABELS}.{label}.{name}") }
}

/// The labels that have a setting under `path`, and the empty one. For `root`, those of any queue or template.
pub(super) fn configured_labels(table: &Table, path: &str) -> BTreeSet<String> {
    let marker = format!("{LABELS}.");
    let prefix = if path == super::ROOT { PREFIX.to_owned() } else { format!("{PREFIX}{path}.{marker}") };
    let labels = table.keys_under(&prefix).filter_map(|key| Some(key.split_once(&marker)?.1.split_once('.')?.0));
    labels.chain([""]).map(str::to_owned).collect()
}
