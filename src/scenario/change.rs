//! The ways in which a sweep or a search varies a scenario.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::entries::Entry;
use super::{Factor, MAX_NODES};
use crate::conf::SchedulerKind;
use crate::model::{InputError, Origin};

/// The most values that a range may hold.
const MAX_RANGE_VALUES: f64 = 10_000.0;
const MAX_VALUES_OF_RANGES: usize = 1_000_000;
/// A range without a `step` gets a round one that gives at most this many.
const DEFAULT_RANGE_STEPS: f64 = 20.0;

/// One Hadoop setting, laid over the configuration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    /// A whole Hadoop key, or a `fair.` key as in [`Conf::set`](crate::conf::Conf::set).
    pub key: String,
    /// An empty one removes the setting.
    pub value: String,
    /// The line to name in an error.
    pub origin: Option<Origin>,
}

impl Override {
    /// A setting that no file states.
    pub fn new(key: impl Into<String>, value: impl ToString) -> Self {
        Self { key: key.into(), value: value.to_string(), origin: None }
    }
}

/// One difference from what the scenario file says. It displays as the new value.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// The number of nodes in all. The groups that are not fixed share the change.
    Nodes(u32),
    /// Another scheduler than the one that the settings select.
    Scheduler(SchedulerKind),
    /// Multiplies the number of jobs in the workload.
    Load(Factor),
    /// Decides every random draw.
    Seed(u64),
    /// Lays one setting over the rest.
    Set(Override),
}

impl Change {
    /// The line of a scenario file that makes this change.
    pub(crate) fn as_toml(&self) -> String {
        match self {
            Self::Nodes(count) => format!("nodes = {count}"),
            Self::Scheduler(kind) => format!("scheduler = \"{kind}\""),
            Self::Load(_) => format!("load = {self}"),
            Self::Seed(seed) => format!("seed = {seed}"),
            Self::Set(Override { key, value, .. }) => {
                let bare =
                    value.parse().ok().filter(|it: &toml::Value| it.is_integer() || it.is_float() || it.is_bool());
                format!("{} = {}", toml::Value::from(key.as_str()), bare.unwrap_or_else(|| value.as_str().into()))
            }
        }
    }

    fn parse(entry: &Entry, text: &str) -> Result<Self, String> {
        Ok(match entry.key.as_str() {
            "nodes" => {
                let count = text.parse().ok().filter(|count| (1..=MAX_NODES).contains(count));
                Self::Nodes(count.ok_or_else(|| format!("`{text}` is not a number from 1 to {MAX_NODES}"))?)
            }
            "scheduler" => Self::Scheduler(text.parse()?),
            "load" => Self::Load(text.parse()?),
            "seed" => Self::Seed(text.parse().map_err(|_| format!("`{text}` is not a whole number from 0 up"))?),
            key if !key.contains('.') => {
                return Err("only nodes, scheduler, load, seed and whole Hadoop keys can be varied".into());
            }
            key => Self::Set(Override { key: key.into(), value: text.into(), origin: Some(entry.origin.clone()) }),
        })
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nodes(count) => count.fmt(f),
            Self::Scheduler(kind) => kind.fmt(f),
            Self::Load(factor) => factor.get().fmt(f),
            Self::Seed(seed) => seed.fmt(f),
            Self::Set(setting) => setting.value.fmt(f),
        }
    }
}

/// One key, and the values that it may take. There is at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    /// As the file writes it.
    pub key: String,
    /// In the order of the file.
    pub values: Vec<Change>,
    /// The line of the key.
    pub origin: Origin,
}

impl Axis {
    /// Reads keys with lists of values, and ranges, which arrive as the keys `KEY.min`, `KEY.max` and `KEY.step`.
    pub(super) fn read_all(entries: Vec<Entry>) -> Result<Vec<Self>, InputError> {
        let mut lists = Vec::new();
        let mut ranges: BTreeMap<String, BTreeMap<String, Entry>> = BTreeMap::new();
        for entry in entries {
            match entry.key.rsplit_once('.') {
                Some((key, bound @ ("min" | "max" | "step"))) => {
                    ranges.entry(key.into()).or_default().insert(bound.into(), entry);
                }
                _ => lists.push(entry),
            }
        }
        let mut values = 0;
        for (key, bounds) in ranges {
            let Some(range) = expand_range(key, &bounds)? else { continue };
            values += range.values.len();
            if values > MAX_VALUES_OF_RANGES {
                return Err(range.error(format!("the limit is {MAX_VALUES_OF_RANGES} values in all ranges together")));
            }
            lists.push(range);
        }
        lists.sort_by_key(|entry| entry.origin.line);
        lists.iter().map(Self::read).collect()
    }

    fn read(entry: &Entry) -> Result<Self, InputError> {
        let mut seen = BTreeSet::new();
        if let Some(repeat) = entry.values.iter().find(|value| !seen.insert(*value)) {
            return Err(entry.error(format!("the value `{repeat}` is listed twice")));
        } else if entry.values.is_empty() {
            return Err(entry.error("the list of values is empty"));
        }
        let values = entry.values.iter().map(|text| Change::parse(entry, text).map_err(|cause| entry.error(cause)));
        Ok(Self { key: entry.key.clone(), values: values.collect::<Result<_, _>>()?, origin: entry.origin.clone() })
    }
}

fn expand_range(key: String, bounds: &BTreeMap<String, Entry>) -> Result<Option<Entry>, InputError> {
    let Some(first) = bounds.values().next() else { return Ok(None) };
    let mut range = Entry { key, values: Vec::new(), origin: first.origin.clone() };
    let number = |name: &str| {
        let parse = |entry: &Entry| entry.text().parse().ok().filter(|number: &f64| number.is_finite());
        bounds.get(name).map(|entry| parse(entry).ok_or_else(|| entry.error("expected a number"))).transpose()
    };
    let (Some(min), Some(max)) = (number("min")?, number("max")?) else {
        return Err(range.error("a range needs both `min` and `max`"));
    };
    let step = number("step")?.unwrap_or_else(|| round_step(min, max));
    let steps = ((max - min) / step + 1e-9).floor();
    if !(min < max && step > 0.0 && steps < MAX_RANGE_VALUES) {
        return Err(range.error(format!("a range needs min < max, step > 0 and at most {MAX_RANGE_VALUES} values")));
    }
    let value = |position: u32| (((min + f64::from(position) * step) * 1e9).round() / 1e9).to_string();
    range.values = (0..=steps as u32).map(value).collect();
    Ok(Some(range))
}

/// 1, 2 or 5 times a power of ten. Whole bounds get whole values, which every numeric setting accepts, unless there
/// is none between them.
fn round_step(min: f64, max: f64) -> f64 {
    let is_whole = min.fract() == 0.0 && max.fract() == 0.0 && max - min > 1.0;
    let least = ((max - min) / DEFAULT_RANGE_STEPS).max(if is_whole { 1.0 } else { 0.0 });
    let mut steps = (-6..12).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
    steps.find(|step| *step >= least * (1.0 - 1e-9)).unwrap_or(least)
}
