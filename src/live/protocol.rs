//! The messages under `/yarnsim/v1`: those of ApplicationMasters, which `docs/protocol.md` describes, and those that
//! pass between the daemons.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::access::Signed;
use super::{AppName, ContainerName};
use crate::model::{Millis, Size};

/// The most text in a command and its environment together. Linux passes no more than 128 KB in one string.
const MAX_LAUNCH_BYTES: usize = 100 << 10;
const MAX_DIAGNOSTICS_BYTES: usize = 4096;

/// The variables from which an ApplicationMaster learns how to call.
pub mod variables {
    pub const TOKEN: &str = "YARNSIM_TOKEN";
    pub const MANAGERS: &str = "YARNSIM_RESOURCEMANAGERS";
    pub const AUTHORITY: &str = "YARNSIM_CA_FILE";
}

/// An amount of each resource type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Amounts {
    pub memory_mb: i64,
    #[serde(default = "one")]
    pub vcores: i64,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub custom: BTreeMap<String, i64>,
}

fn one() -> i64 {
    1
}

impl From<Size> for Amounts {
    fn from(Size { memory_mb, vcores, custom }: Size) -> Self {
        Self { memory_mb, vcores, custom: custom.iter().map(|(name, amount)| (name.to_string(), *amount)).collect() }
    }
}

impl Amounts {
    pub fn size(&self) -> Size {
        let custom = self.custom.iter().map(|(name, amount)| (name.as_str().into(), *amount)).collect();
        Size { memory_mb: self.memory_mb, vcores: self.vcores, custom }
    }
}

/// What to run in a container.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// A line for bash.
    pub command: String,
    #[serde(default)]
    pub environment: BTreeMap<String, String>,
}

impl Program {
    pub(super) fn check(&self) -> Result<(), String> {
        let texts = || self.environment.iter().flat_map(|(name, value)| [name, value]).chain([&self.command]);
        if self.command.trim().is_empty() {
            Err("the command is empty".into())
        } else if texts().map(|text| text.len() + 1).sum::<usize>() > MAX_LAUNCH_BYTES {
            Err(format!("the command and its environment are above the limit of {} KB", MAX_LAUNCH_BYTES >> 10))
        } else if texts().any(|text| text.contains('\0')) {
            Err("the command or its environment holds a NUL character".into())
        } else if self.environment.keys().any(|name| name.is_empty() || name.contains('=')) {
            Err("the name of an environment variable is empty or holds `=`".into())
        } else {
            Ok(())
        }
    }
}

/// Cuts a text about a failure to the size that is kept.
pub(super) fn shortened(mut diagnostics: String) -> String {
    diagnostics.truncate(diagnostics.floor_char_boundary(MAX_DIAGNOSTICS_BYTES));
    diagnostics
}

/// `POST master/register`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Register {
    /// After a restart: the containers whose end the ApplicationMaster still waits for.
    pub containers: Vec<Placed>,
}

/// A container and its node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placed {
    pub id: ContainerName,
    pub node: String,
}

/// The answer to [`Register`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Registered {
    /// To be quoted in the first [`Allocate`].
    pub response_id: u64,
    pub queue: String,
    pub maximum_allocation: Amounts,
    /// A good pause between allocate calls.
    pub heartbeat_ms: Millis,
}

/// `POST master/allocate`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allocate {
    pub response_id: u64,
    #[serde(default)]
    pub progress: f32,
    #[serde(default)]
    pub asks: Vec<AskRow>,
    #[serde(default)]
    pub release: Vec<ContainerName>,
    #[serde(default)]
    pub blacklist: Vec<String>,
    #[serde(default)]
    pub unblacklist: Vec<String>,
}

/// One row of the ask table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AskRow {
    pub resource: Amounts,
    pub count: i32,
    #[serde(default)]
    pub priority: i32,
    pub request: Option<i64>,
    /// A node or a rack. `None` is `*`.
    pub location: Option<String>,
    pub relax: Option<bool>,
    pub label: Option<String>,
}

/// The answer to [`Allocate`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Allocated {
    pub response_id: u64,
    pub granted: Vec<Granted>,
    pub completed: Vec<Ended>,
    pub preempt: Vec<ContainerName>,
    pub headroom: Amounts,
    pub nodes: usize,
}

/// A container that is ready to be started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Granted {
    pub id: ContainerName,
    pub node: String,
    /// Where its NodeManager listens.
    pub node_url: String,
    pub priority: i32,
    pub request: i64,
    pub resource: Amounts,
    /// Shows the node that the ResourceManager granted it.
    pub grant: String,
}

/// How a container ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ended {
    pub id: ContainerName,
    pub exit: i32,
    pub diagnostics: String,
}

/// `POST master/finish`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Finish {
    pub status: FinalStatus,
    #[serde(default)]
    pub diagnostics: String,
}

/// What an application thinks of its own work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum FinalStatus {
    Undefined,
    Succeeded,
    Failed,
    Killed,
}

/// `PUT containers/ID`, on a node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    pub grant: String,
    #[serde(flatten)]
    pub program: Program,
}

/// A node's answer about one container.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ContainerStatus {
    pub id: ContainerName,
    /// `RUNNING` or `COMPLETE`.
    pub state: String,
    pub exit: Option<i32>,
    pub diagnostics: String,
}

/// The ResourceManager's permission to run one container.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grant {
    pub id: ContainerName,
    /// Of the node. A grant is void on any other node, and once its own has had to register again.
    pub registration: u64,
    pub user: String,
    pub priority: i32,
    pub request: i64,
    pub resource: Amounts,
    pub has_files: bool,
    pub expires_at: Millis,
}

impl Signed for Grant {
    const PURPOSE: &str = "grant";
}

/// `POST node/register`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RegisterNode {
    pub name: String,
    /// Drawn anew each time that the node has to register, so that a repeated request can be told from a new one.
    pub registration: u64,
    pub url: String,
    pub rack: String,
    pub label: Option<String>,
    pub resource: Amounts,
    /// Its containers that run, or whose end may not have reached their ApplicationMaster.
    pub containers: Vec<(Grant, Option<Ended>)>,
    /// The applications that it has folders for.
    pub apps: Vec<AppName>,
}

/// The answer to [`RegisterNode`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeRegistered {
    pub cluster: i64,
    pub heartbeat_ms: Millis,
}

/// `POST node/heartbeat` and `POST node/unregister`. What it reports is repeated until it is answered.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Heartbeat {
    pub name: String,
    pub registration: u64,
    pub launched: Vec<ContainerName>,
    pub completed: Vec<Ended>,
    pub apps: Vec<AppName>,
}

/// The answer to a [`Heartbeat`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Orders {
    /// ApplicationMasters.
    pub start: Vec<(Grant, Program)>,
    pub stop: Vec<ContainerName>,
    /// Containers whose end has reached their ApplicationMaster.
    pub settled: Vec<ContainerName>,
    pub finished_apps: Vec<AppName>,
}

/// A file that was uploaded with an application.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upload {
    /// Its name in each container's work folder.
    pub name: String,
    pub is_archive: bool,
    pub base64: String,
}

/// The logs of an application.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Logs {
    pub files: Vec<LogFile>,
    /// A sentence for each node that ran its containers and did not answer.
    pub missing: Vec<String>,
}

/// One file in a container's log folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LogFile {
    pub container: ContainerName,
    pub name: String,
    pub node: String,
    pub bytes: u64,
}

/// The query of a request for a log: the answer holds a piece of the file from here on.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct LogOffset {
    pub offset: u64,
}
