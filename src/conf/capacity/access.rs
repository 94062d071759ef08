//! What a queue lets applications use: node labels, and priorities.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::conf::{Acl, java};

/// The labels that a queue may use, beside the nodes without one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LabelAccess {
    All,
    Only(BTreeSet<String>),
}

impl LabelAccess {
    pub(super) fn parse(text: &str) -> Self {
        let labels: BTreeSet<String> = java::list(text).map(str::to_owned).collect();
        if labels.contains("*") { Self::All } else { Self::Only(labels) }
    }

    /// Whether the queue may use the nodes with this label. The empty label is open to all.
    pub fn admits(&self, label: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(labels) => label.is_empty() || labels.contains(label),
        }
    }

    pub(super) fn covers(&self, other: &Self) -> bool {
        match other {
            Self::All => *self == Self::All,
            Self::Only(labels) => labels.iter().all(|label| self.admits(label)),
        }
    }
}

/// Who may submit at which priority. Without entries, anyone may use any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PriorityAcls(Vec<PriorityAcl>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct PriorityAcl {
    who: Acl,
    max: i32,
    default: i32,
}

impl PriorityAcls {
    /// Reads entries such as `[user=ann group=eng max_priority=5 default_priority=2]`.
    pub(super) fn parse(text: &str, cluster_max: i32) -> Option<Self> {
        let entries = text.split('[').skip(1).filter_map(|entry| entry.split(']').next());
        let mut entries: Vec<PriorityAcl> = entries
            .filter(|entry| !java::trim(entry).is_empty())
            .map(|entry| PriorityAcl::parse(entry, cluster_max))
            .collect::<Option<_>>()?;
        entries.sort_by_key(|entry| Reverse(entry.max));
        Some(Self(entries))
    }

    /// The priority of a user who states none: that of their lowest entry.
    pub fn default_for(&self, user: &str, groups: &[String]) -> Option<i32> {
        self.0.iter().rfind(|entry| entry.who.admits(user, groups)).map(|entry| entry.default)
    }

    pub fn admits(&self, user: &str, groups: &[String], priority: i32) -> bool {
        self.0.is_empty() || self.0.iter().any(|entry| priority <= entry.max && entry.who.admits(user, groups))
    }
}

impl PriorityAcl {
    fn parse(entry: &str, cluster_max: i32) -> Option<Self> {
        // Hadoop takes the first list for users and the second for groups, whatever they are called.
        let (mut lists, mut max, mut default) = (Vec::new(), None, 0);
        for (name, value) in entry.split_whitespace().filter_map(|pair| pair.split_once('=')) {
            match name.to_ascii_lowercase().as_str() {
                "user" | "group" => lists.push(value),
                "max_priority" => max = Some(value.parse::<i32>().ok()?),
                "default_priority" => default = value.parse::<i32>().ok()?.max(0),
                _ => return None,
            }
        }
        let who = Acl::parse(&format!("{} {}", lists.first()?, lists.get(1).unwrap_or(&"")));
        Some(Self { who, max: max?.min(cluster_max), default })
    }
}
