//! Why an application is held back.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::units::format_count;

/// A reason to wait. A moment goes to the first that applies, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    ClusterFull,
    Fragmentation,
    MaxRunningApps,
    AmLimit,
    UserLimit,
    QueueMax,
    Reserved,
    Locality,
    Heartbeat,
}

impl Cause {
    pub const ALL: [Self; 9] = [
        Self::ClusterFull,
        Self::Fragmentation,
        Self::MaxRunningApps,
        Self::AmLimit,
        Self::UserLimit,
        Self::QueueMax,
        Self::Reserved,
        Self::Locality,
        Self::Heartbeat,
    ];

    /// The word used in every output.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// A clause that can follow "because".
    pub fn meaning(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::ClusterFull => ("cluster-full", "the cluster was full"),
            Self::Fragmentation => ("fragmentation", "the free room was in pieces too small for the container"),
            Self::MaxRunningApps => ("max-running-apps", "a cap on running applications was reached"),
            Self::AmLimit => ("am-limit", "the share for ApplicationMasters was used up"),
            Self::UserLimit => ("user-limit", "the user held all that one user may"),
            Self::QueueMax => ("queue-max", "the queue, or one above it, was at its maximum"),
            Self::Reserved => ("reserved", "the room was reserved for other applications"),
            Self::Locality => ("locality", "tasks were waiting for the nodes that hold their data"),
            Self::Heartbeat => ("heartbeat", "others had their turn first, or heartbeats set the pace"),
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The numbers behind a cause, at one moment when it applied.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Obstacle {
    pub cause: Cause,
    /// One container of the most urgent unmet ask.
    pub ask: Amount,
    /// The queue whose limit it is, which can be an ancestor of the application's.
    pub queue: Option<String>,
    /// For `cluster-full` and `fragmentation`, the partition's label, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The key behind the limit, as a scenario's `[set]` writes it.
    pub setting: Option<String>,
    /// What is allowed. For `cluster-full` and `fragmentation`, the partition's size.
    pub limit: Option<Amount>,
    /// What counts against the limit.
    pub held: Option<Amount>,
}

impl Obstacle {
    /// Whether the partition that was asked for had no nodes at all.
    pub fn lacks_nodes(&self) -> bool {
        self.cause == Cause::ClusterFull && matches!(self.limit, Some(Amount::Resources { memory_mb: 0, .. }))
    }

    /// A clause that can follow "because". It is more exact than the cause's where only a partition lacked room.
    pub fn meaning(&self) -> String {
        match (&self.label, self.lacks_nodes()) {
            (Some(label), true) => format!("no node had the label `{label}`"),
            (None, true) => "no node without a label was in service".into(),
            (Some(label), _) if self.cause == Cause::ClusterFull => {
                format!("the nodes with the label `{label}` were full")
            }
            _ => self.cause.meaning().into(),
        }
    }
}

/// What a limit counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Amount {
    /// `vcores` is there only where the scheduler counts them.
    Resources {
        memory_mb: i64,
        vcores: Option<i64>,
    },
    Vcores {
        vcores: i64,
    },
    /// Of a custom resource type.
    Custom {
        units: i64,
    },
    Apps {
        apps: i64,
    },
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Resources { memory_mb, vcores: None } => write!(f, "{} MB", format_count(memory_mb)),
            Self::Resources { memory_mb, vcores: Some(vcores) } => {
                write!(f, "{} MB and {}", format_count(memory_mb), counted(vcores, "vcore"))
            }
            Self::Vcores { vcores } => f.write_str(&counted(vcores, "vcore")),
            Self::Custom { units } => write!(f, "{} of a custom resource", counted(units, "unit")),
            Self::Apps { apps } => f.write_str(&counted(apps, "application")),
        }
    }
}

/// `1 node` or `1,200 nodes`.
pub(crate) fn counted(count: i64, noun: &str) -> String {
    format!("{} {noun}{}", format_count(count), if count == 1 { "" } else { "s" })
}
