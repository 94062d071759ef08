//! What a scheduler tells reports and operators about itself.

use crate::model::{QueueId, Resource};

/// The limits that can hold an application back, in the order in which they are blamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LimitKind {
    MaxRunningApps,
    AmLimit,
    UserLimit,
    QueueMax,
    /// The queue would have room, but for the reservations of other applications.
    Reserved,
}

/// A limit that has been reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub kind: LimitKind,
    /// The queue that has the limit; `None` for one that a user has across all queues.
    pub queue: Option<QueueId>,
    /// The last part of the setting's name, such as `user-limit-factor` or `maxAMShare`.
    pub setting: &'static str,
    /// The position of the resource type that `limit` and `held` measure; `None` when they count applications.
    pub resource: Option<usize>,
    pub limit: i64,
    pub held: i64,
}

/// A queue as it stands now.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueueView {
    pub is_leaf: bool,
    /// False for a queue that was created on demand.
    pub is_declared: bool,
    pub is_stopped: bool,
    /// In percent of the partition. For Fair, the share by weight alone among the declared queues.
    pub guaranteed_percent: f64,
    pub max_percent: f64,
    /// What it is owed when every queue is busy. For Fair, the steady fair share.
    pub guaranteed: Resource,
    /// Never more than the partition.
    pub maximum: Resource,
    /// The most that one user of weight 1 can hold when alone.
    pub user_limit: Resource,
    /// The most that its ApplicationMasters may hold when the queue is alone in being busy; `None` if there is no limit.
    pub master_limit: Option<Resource>,
    /// Further applications wait.
    pub max_running_apps: Option<u32>,
    /// Further applications are rejected.
    pub max_apps: Option<u32>,
    /// The largest container that it may ask for.
    pub maximum_allocation: Resource,
}
