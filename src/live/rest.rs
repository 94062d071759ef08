//! The bodies of YARN's REST API, with Hadoop's field names. A field that Hadoop lacks says so.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

use super::protocol::{Amounts, FinalStatus};
use super::{AppName, AttemptName, ContainerName};
use crate::model::Millis;
use crate::report::Obstacle;

/// The most in all the files of one submission.
pub const MAX_UPLOAD_BYTES: usize = 64 << 20;
/// What the `resource` of an uploaded file starts with.
pub const DATA_URI: &str = "data:;base64,";

/// Hadoop's states of an application. Ours pass through the first three within one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum AppState {
    New,
    NewSaving,
    Submitted,
    Accepted,
    Running,
    Finished,
    Failed,
    Killed,
}

impl AppState {
    pub const ALL: [Self; 8] = [
        Self::New,
        Self::NewSaving,
        Self::Submitted,
        Self::Accepted,
        Self::Running,
        Self::Finished,
        Self::Failed,
        Self::Killed,
    ];

    pub fn is_final(self) -> bool {
        matches!(self, Self::Finished | Self::Failed | Self::Killed)
    }
}

/// Hadoop's states of a node. Ours are never `New`, `Unhealthy` or `Rebooted`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum NodeState {
    New,
    Running,
    Unhealthy,
    Decommissioning,
    Decommissioned,
    Lost,
    Rebooted,
    Shutdown,
}

macro_rules! as_word {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let word = text.trim().to_uppercase();
                Self::deserialize(StrDeserializer::<Error>::new(&word)).map_err(|error| error.to_string())
            }
        }
    )*};
}

as_word!(AppState, NodeState, FinalStatus);

/// `POST apps`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct SubmissionContext {
    pub application_id: AppName,
    pub application_name: Option<String>,
    pub application_type: Option<String>,
    pub queue: Option<String>,
    pub priority: Option<i32>,
    pub am_container_spec: ContainerSpec,
    pub resource: ResourceInfo,
    pub max_app_attempts: Option<u32>,
    #[serde(default)]
    pub application_tags: Tags,
    pub app_node_label_expression: Option<String>,
    /// Among them those that yarnsim refuses, because ignoring them would change how the application runs.
    #[serde(flatten)]
    pub others: BTreeMap<String, serde_json::Value>,
}

/// An application's tags.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tags {
    #[serde(default)]
    pub tag: OneOrMany<String>,
}

/// How to run the ApplicationMaster.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct ContainerSpec {
    pub commands: Commands,
    #[serde(default)]
    pub environment: Entries<String>,
    #[serde(default)]
    pub local_resources: Entries<LocalResource>,
}

/// Pieces of one command line.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Commands {
    pub command: OneOrMany<String>,
}

/// A map, as Hadoop writes one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entries<T> {
    #[serde(default = "OneOrMany::default")]
    pub entry: OneOrMany<Entry<T>>,
}

/// One of [`Entries`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry<T> {
    pub key: String,
    pub value: T,
}

/// A file for the work folders.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LocalResource {
    /// A `data:` URI.
    pub resource: String,
    /// `FILE` or `ARCHIVE`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

/// Hadoop takes a lone item in place of a list of one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a list, or one of its items")]
pub enum OneOrMany<T> {
    Many(Vec<T>),
    One(T),
}

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl<T> OneOrMany<T> {
    pub fn into_vec(self) -> Vec<T> {
        match self {
            Self::Many(items) => items,
            Self::One(item) => vec![item],
        }
    }
}

impl<T> FromIterator<(String, T)> for Entries<T> {
    fn from_iter<I: IntoIterator<Item = (String, T)>>(pairs: I) -> Self {
        Self { entry: OneOrMany::Many(pairs.into_iter().map(|(key, value)| Entry { key, value }).collect()) }
    }
}

/// Memory in MB, and vcores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResourceInfo {
    pub memory: i64,
    #[serde(rename = "vCores", default)]
    pub vcores: i64,
}

impl From<crate::model::Resource> for ResourceInfo {
    fn from(resource: crate::model::Resource) -> Self {
        Self { memory: resource.memory_mb(), vcores: resource.vcores() }
    }
}

impl From<ResourceInfo> for Amounts {
    fn from(ResourceInfo { memory, vcores }: ResourceInfo) -> Self {
        Self { memory_mb: memory, vcores, ..Self::default() }
    }
}

/// The answer to `POST apps/new-application`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct NewApplication {
    pub application_id: AppName,
    pub maximum_resource_capability: ResourceInfo,
}

/// `PUT apps/ID/state`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StateChange {
    pub state: AppState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnostics: Option<String>,
}

/// An application. Times are milliseconds since 1970, and 0 if they have not come.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AppInfo {
    pub id: AppName,
    pub user: String,
    pub name: String,
    pub queue: String,
    pub state: AppState,
    pub final_status: FinalStatus,
    /// In percent.
    pub progress: f32,
    #[serde(rename = "trackingUI")]
    pub tracking_ui: String,
    pub tracking_url: String,
    pub diagnostics: String,
    pub cluster_id: i64,
    pub application_type: String,
    pub application_tags: String,
    pub priority: i32,
    pub started_time: Millis,
    pub launch_time: Millis,
    pub finished_time: Millis,
    pub elapsed_time: Millis,
    pub am_container_logs: String,
    pub am_host_http_address: String,
    pub master_node_id: String,
    /// This and the next four are -1 once it has ended.
    #[serde(rename = "allocatedMB")]
    pub allocated_mb: i64,
    #[serde(rename = "allocatedVCores")]
    pub allocated_vcores: i64,
    #[serde(rename = "reservedMB")]
    pub reserved_mb: i64,
    #[serde(rename = "reservedVCores")]
    pub reserved_vcores: i64,
    pub running_containers: i64,
    pub memory_seconds: i64,
    pub vcore_seconds: i64,
    pub queue_usage_percentage: f64,
    pub cluster_usage_percentage: f64,
    #[serde(rename = "preemptedResourceMB")]
    pub preempted_resource_mb: i64,
    #[serde(rename = "preemptedResourceVCores")]
    pub preempted_resource_vcores: i64,
    #[serde(rename = "numNonAMContainerPreempted")]
    pub preempted_tasks: u64,
    #[serde(rename = "numAMContainerPreempted")]
    pub preempted_masters: u64,
    pub log_aggregation_status: String,
    pub unmanaged_application: bool,
    pub app_node_label_expression: String,
    /// Not Hadoop's: what holds its most urgent unmet ask back now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<Obstacle>,
}

/// One attempt of an application.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AttemptInfo {
    pub id: u32,
    pub app_attempt_id: AttemptName,
    pub app_attempt_state: String,
    pub start_time: Millis,
    pub finished_time: Millis,
    /// Of its ApplicationMaster. This and the next three are empty until it has one.
    pub container_id: String,
    pub node_id: String,
    pub node_http_address: String,
    pub logs_link: String,
    /// Not Hadoop's.
    pub diagnostics: String,
}

/// A container that has not ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ContainerInfo {
    pub container_id: ContainerName,
    #[serde(rename = "allocatedMB")]
    pub allocated_mb: i64,
    #[serde(rename = "allocatedVCores")]
    pub allocated_vcores: i64,
    pub assigned_node_id: String,
    pub node_id: String,
    pub node_http_address: String,
    pub priority: i32,
    pub started_time: Millis,
    pub finished_time: Millis,
    pub elapsed_time: Millis,
    pub container_exit_status: i32,
    pub container_state: String,
    pub log_url: String,
}

/// A node.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeInfo {
    /// `name:port`.
    pub id: String,
    pub rack: String,
    pub state: NodeState,
    pub node_host_name: String,
    #[serde(rename = "nodeHTTPAddress")]
    pub node_http_address: String,
    pub last_health_update: Millis,
    pub version: String,
    pub health_report: String,
    pub num_containers: usize,
    #[serde(rename = "usedMemoryMB")]
    pub used_memory_mb: i64,
    #[serde(rename = "availMemoryMB")]
    pub avail_memory_mb: i64,
    pub used_virtual_cores: i64,
    pub available_virtual_cores: i64,
    pub node_labels: Vec<String>,
    pub used_resource: ResourceInfo,
    pub available_resource: ResourceInfo,
    pub total_resource: ResourceInfo,
}

/// `GET metrics`, by Hadoop's names.
pub type Metrics = BTreeMap<String, i64>;

/// Not Hadoop's: a queue in one shape for all schedulers, in the default partition. Use includes its children's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct QueueInfo {
    pub path: String,
    pub is_leaf: bool,
    pub is_stopped: bool,
    /// This and the next two are in percent of the cluster.
    pub guaranteed_percent: f64,
    pub max_percent: f64,
    pub used_percent: f64,
    pub guaranteed: ResourceInfo,
    pub maximum: ResourceInfo,
    pub used: ResourceInfo,
    pub pending: ResourceInfo,
    pub containers: usize,
    pub pending_containers: i64,
    pub active_apps: usize,
    /// Those that wait for their ApplicationMaster.
    pub pending_apps: usize,
    pub max_apps: Option<u32>,
    pub max_running_apps: Option<u32>,
}

impl QueueInfo {
    /// The last part of its path.
    pub fn name(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }

    pub fn state(&self) -> &'static str {
        if self.is_stopped { "STOPPED" } else { "RUNNING" }
    }

    /// In percent of its guarantee.
    pub fn used_capacity(&self) -> f64 {
        percent(self.used_percent, self.guaranteed_percent)
    }
}

/// To two decimals, and 0 when there is no whole.
pub(super) fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole * 1e4).round() / 100.0 } else { 0.0 }
}

/// `POST /yarnsim/v1/admin/transition`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Transition {
    pub to_active: bool,
    /// Whether to do it although failover is automatic.
    pub is_forced: bool,
}
