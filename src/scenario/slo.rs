//! Service-level objectives: what is measured, over which applications, and the most that is acceptable.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::model::Millis;

/// A limit on one measure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slo {
    /// What is limited.
    pub measure: Measure,
    /// The most that meets it.
    pub max_ms: Millis,
}

/// A metric over some of the applications.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Measure {
    /// What is measured.
    pub metric: Metric,
    /// A leaf or a parent, by its path or the end of its path; `None` is the whole cluster.
    pub queue: Option<String>,
    /// `None` is everybody.
    pub user: Option<String>,
}

impl Measure {
    /// Whether an application of `user` in `queue` counts.
    pub fn covers(&self, queue: &str, user: &str) -> bool {
        self.user.as_deref().is_none_or(|wanted| wanted == user)
            && self.queue.as_deref().is_none_or(|wanted| is_within(queue, wanted))
    }
}

/// Whether the queue at `path` is the one named `wanted`, or lies below it. Either may leave out `root.`.
pub fn is_within(path: &str, wanted: &str) -> bool {
    let below_root = path.trim_prefix("root.");
    let starts_with =
        |path: &str, name| path.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    match wanted.strip_prefix("root.") {
        Some(name) => starts_with(below_root, name),
        None if wanted == "root" => true,
        None => {
            starts_with(below_root, wanted)
                || below_root.match_indices('.').any(|(dot, _)| starts_with(&below_root[dot + 1..], wanted))
        }
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.metric)?;
        self.queue.as_ref().map_or(Ok(()), |queue| write!(f, " in {queue}"))?;
        self.user.as_ref().map_or(Ok(()), |user| write!(f, " for {user}"))
    }
}

/// A time that sums up a set of applications.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Metric {
    /// From submission to the first task container.
    Wait(Statistic),
    /// From submission to finish.
    Runtime(Statistic),
    /// From the first submission to the last finish.
    Makespan,
}

/// One figure for many times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    /// The arithmetic mean.
    Mean,
    /// The median.
    P50,
    /// The 95th percentile.
    P95,
    /// The 99th percentile.
    P99,
    /// The longest.
    Max,
}

impl Statistic {
    const ALL: [Self; 5] = [Self::Mean, Self::P50, Self::P95, Self::P99, Self::Max];

    fn name(self) -> &'static str {
        match self {
            Self::Mean => "mean",
            Self::P50 => "p50",
            Self::P95 => "p95",
            Self::P99 => "p99",
            Self::Max => "max",
        }
    }
}

impl Metric {
    fn all() -> impl Iterator<Item = Self> {
        let (waits, runtimes) = (Statistic::ALL.map(Self::Wait), Statistic::ALL.map(Self::Runtime));
        waits.into_iter().chain(runtimes).chain([Self::Makespan])
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wait(statistic) => write!(f, "wait_{}", statistic.name()),
            Self::Runtime(statistic) => write!(f, "runtime_{}", statistic.name()),
            Self::Makespan => f.write_str("makespan"),
        }
    }
}

impl FromStr for Metric {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::all().find(|metric| metric.to_string().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            format!("`{text}` is not a metric: write makespan, or wait_ or runtime_ with mean, p50, p95, p99 or max")
        })
    }
}

impl TryFrom<String> for Metric {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Metric> for String {
    fn from(metric: Metric) -> Self {
        metric.to_string()
    }
}

impl JsonSchema for Metric {
    fn schema_name() -> Cow<'static, str> {
        "Metric".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "enum": Self::all().collect::<Vec<_>>() })
    }
}
