//! The merged properties: last definition wins, `final` freezes, and `${name}` expands at lookup.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::ops::{Bound, Range};
use std::sync::Arc;

use super::element::NOT_UNICODE;
use super::java;
use crate::model::{InputError, Origin};

/// Hadoop gives up on a value after this many replacements.
const MAX_REPLACEMENTS: usize = 20;
const MAX_EXPANDED_BYTES: usize = 1 << 20;

/// Hadoop's properties, with the place where each was set.
#[derive(Clone, Debug, Default)]
pub struct Table {
    entries: BTreeMap<Arc<str>, Entry>,
    finals: BTreeSet<Arc<str>>,
    /// Definitions that a later one in the same file replaced, or that a `final` one shut out.
    losers: Vec<(Arc<str>, Entry)>,
}

/// A definition that has no effect, because another of the same key wins.
pub(crate) struct Overruled<'a> {
    pub key: &'a str,
    pub origin: &'a Option<Origin>,
    /// Whether the winner has another value.
    pub differs: bool,
}

#[derive(Clone, Debug)]
struct Entry {
    value: Arc<str>,
    origin: Option<Origin>,
}

impl Table {
    /// The value after `${}` expansion, not trimmed.
    pub fn get(&self, key: &str) -> Result<Option<String>, InputError> {
        match self.raw(key) {
            Some(value) if value.contains(char::REPLACEMENT_CHARACTER) => Err(self.error(key, NOT_UNICODE)),
            raw => raw.map(|value| self.expand(key, value)).transpose(),
        }
    }

    /// The value without the blanks around it.
    pub fn trimmed(&self, key: &str) -> Result<Option<String>, InputError> {
        Ok(self.get(key)?.map(|value| java::trim(&value).to_owned()))
    }

    /// The pieces of a value between commas or line ends, trimmed, without the empty ones.
    pub fn list(&self, key: &str) -> Result<Vec<String>, InputError> {
        Ok(java::list(&self.get(key)?.unwrap_or_default()).map(str::to_owned).collect())
    }

    /// Whether the key has a value.
    pub fn contains(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    /// Where the value in force was set.
    pub fn origin(&self, key: &str) -> Option<Origin> {
        self.entries.get(key)?.origin.clone()
    }

    /// The whole keys that start with `prefix`, in ascending order.
    pub fn keys_under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let from_prefix = self.entries.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        from_prefix.map(|(key, _)| &**key).take_while(move |key| key.starts_with(prefix))
    }

    /// The value as a Java `int`, or else `default`.
    pub fn int(&self, key: &str, default: i32) -> Result<i32, InputError> {
        Ok(self.parsed(key, "a whole number that fits in 32 bits", java::integer)?.unwrap_or(default))
    }

    /// The value as a Java `long`, or else `default`.
    pub fn long(&self, key: &str, default: i64) -> Result<i64, InputError> {
        Ok(self.parsed(key, "a whole number", java::integer)?.unwrap_or(default))
    }

    /// The value as a Java `float`, or else `default`.
    pub fn float(&self, key: &str, default: f32) -> Result<f32, InputError> {
        Ok(self.parsed(key, "a number", java::real)?.unwrap_or(default))
    }

    /// The value as a Java `double`, or else `default`.
    pub fn double(&self, key: &str, default: f64) -> Result<f64, InputError> {
        Ok(self.parsed(key, "a number", java::real)?.unwrap_or(default))
    }

    /// As in Hadoop, any text but `true` or `false` gives the default.
    pub fn bool(&self, key: &str, default: bool) -> Result<bool, InputError> {
        Ok(self.get(key)?.and_then(|value| java::boolean(&value)).unwrap_or(default))
    }

    /// The value as `parse` reads it. If it gives `None`, the error says that the value is not `expected`.
    pub fn parsed<T>(
        &self,
        key: &str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, InputError> {
        let Some(value) = self.get(key)? else { return Ok(None) };
        parse(&value).map(Some).ok_or_else(|| {
            let error = self.error(key, format!("`{}` is not {expected}", java::trim(&value).escape_debug()));
            match find_reference(&value) {
                Some(name) if self.contains(&value[name.clone()]) => {
                    error.help(format!("`{}` refers to itself: write its value", &value[name]))
                }
                Some(name) => {
                    error.help(format!("no file defines `{}`: add it, or write its value here", &value[name]))
                }
                None => error,
            }
        })
    }

    /// An error that names the key and the place where it was set.
    pub fn error(&self, key: &str, cause: impl Display) -> InputError {
        InputError::new(format!("{key}: {cause}")).at(self.origin(key))
    }

    /// The definitions that lost to another in their own file, or to a `final` one.
    pub(crate) fn overruled(&self) -> impl Iterator<Item = Overruled<'_>> {
        self.losers.iter().filter_map(|(key, loser)| {
            let winner = self.entries.get(key)?;
            let differs = java::trim(&winner.value) != java::trim(&loser.value);
            // Some files are read twice, and so lose to themselves.
            (differs || winner.origin != loser.origin).then_some(Overruled { key, origin: &loser.origin, differs })
        })
    }

    /// Takes in one `property` of a file.
    pub(super) fn define(&mut self, key: &str, value: &str, is_final: bool, origin: Option<Origin>) {
        if !value.is_empty() {
            let entry = Entry { value: value.into(), origin };
            let file = |entry: &Entry| entry.origin.as_ref().map(|origin| origin.file.clone());
            let loser = match self.finals.contains(key) {
                true => Some(entry),
                false => self.entries.insert(key.into(), entry.clone()).filter(|old| file(old) == file(&entry)),
            };
            self.losers.extend(loser.map(|loser| (key.into(), loser)));
        }
        if is_final {
            self.finals.insert(key.into());
        }
    }

    /// Replaces a value, final or not. An empty value removes the key.
    pub(super) fn set(&mut self, key: &str, value: &str, origin: Option<Origin>) {
        self.losers.retain(|(lost, _)| **lost != *key);
        if value.is_empty() {
            self.entries.remove(key);
        } else {
            self.entries.insert(key.into(), Entry { value: value.into(), origin });
        }
    }

    fn raw(&self, key: &str) -> Option<&str> {
        self.entries.get(key).map(|entry| &*entry.value)
    }

    fn expand(&self, key: &str, original: &str) -> Result<String, InputError> {
        let mut text = original.to_owned();
        for _ in 0..MAX_REPLACEMENTS {
            let Some(name) = find_reference(&text) else { return Ok(text) };
            let reference = name.start - 2..name.end + 1;
            let name = &text[name];
            let Some(value) = environment_default(name).or_else(|| self.raw(name)) else { return Ok(text) };
            if value.contains(&text[reference.clone()]) {
                return Ok(original.to_owned());
            }
            if text.len() + value.len() > MAX_EXPANDED_BYTES {
                return Err(self.error(key, format!("`${{}}` expands past the limit of {MAX_EXPANDED_BYTES} bytes")));
            }
            text = [&text[..reference.start], value, &text[reference.end..]].concat();
        }
        Err(self
            .error(key, format!("the value needs {MAX_REPLACEMENTS} or more `${{}}` replacements"))
            .help("look for settings that refer to each other in a circle"))
    }
}

/// The name within the leftmost, innermost `${name}`.
fn find_reference(text: &str) -> Option<Range<usize>> {
    text.match_indices("${").find_map(|(dollar, _)| {
        let start = dollar + 2;
        let end = start + text[start..].find([' ', '$', '}'])?;
        (end > start && text[end..].starts_with('}')).then_some(start..end)
    })
}

/// The `d` of `env.V:-d` or `env.V-d`. Our environment is not the cluster's, so every variable counts as unset.
fn environment_default(name: &str) -> Option<&str> {
    Some(name.strip_prefix("env.")?.split_once('-')?.1)
}
