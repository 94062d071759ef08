//! One line of `calls.jsonl`.

use serde::{Deserialize, Serialize};

use super::wire::{Amounts, Exit, Id, Text};
use crate::model::Millis;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    AddLabel,
    AddNode,
    RemoveNode,
    #[default]
    NodeHeartbeat,
    Submit,
    Register,
    Allocate,
    Finish,
    Kill,
    Move,
    Tick,
    RefreshQueues,
    SetPriority,
    Decommission,
    Recommission,
    ExpireMaster,
    ExpireContainer,
    Restart,
}

/// The fields of every kind of call side by side, which is read in one pass where a tagged enum would be buffered.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "'de: 'a"))]
pub struct Line<'a> {
    pub t: Millis,
    pub op: Op,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rack: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<Amounts<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exclusive: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_attempts: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lifetime_ms: Option<Millis>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub launched: Vec<Id>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub completed: Vec<Exit>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub asks: Vec<AskRow<'a>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub release: Vec<Id>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blacklist: Vec<Text<'a>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unblacklist: Vec<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conf: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stored: Vec<StoredRow<'a>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub survivors: Vec<SurvivorRow<'a>>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "'de: 'a"))]
pub struct AskRow<'a> {
    pub priority: i32,
    pub location: Text<'a>,
    pub resource: Amounts<'a>,
    pub count: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relax: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<Text<'a>>,
}

/// An application that a `restart` finds in the store.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "'de: 'a"))]
pub struct StoredRow<'a> {
    /// The call that would submit it again, at the time of its first submission.
    pub submit: Line<'a>,
    pub attempt: u32,
    pub failures: u32,
    pub master: Option<Id>,
    pub finishing: bool,
}

/// A container that a node reports in `add_node` after a restart.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "'de: 'a"))]
pub struct SurvivorRow<'a> {
    pub id: Id,
    pub priority: i32,
    pub request: i64,
    pub resource: Amounts<'a>,
    pub exit: Option<i32>,
}
