//! Everything that can be said to the ResourceManager, and how it can say no.

use std::fmt;
use std::sync::Arc;

use super::{Container, StoredApp, Survivor, Tick};
use crate::conf::Conf;
use crate::model::{AppId, Ask, ContainerId, Exit, Millis, NodeId, PlaceId, Resource};

/// The highest application number. Tables are indexed by it.
pub const MAX_APP_NUMBER: u32 = 20_000_000;

/// One call. Those down to `Refresh` are the ones that the driver of real Hadoop also takes.
#[derive(Clone, Copy, Debug)]
pub enum Call<'a> {
    AddLabel {
        name: &'a str,
        exclusive: bool,
    },
    AddNode(NodeRegistration<'a>),
    /// The node is lost, unhealthy or decommissioned. Its containers end.
    RemoveNode(NodeId),
    /// What changed on a node since its last heartbeat. Scheduling happens here.
    Heartbeat {
        node: NodeId,
        launched: &'a [ContainerId],
        completed: &'a [(ContainerId, Exit)],
        /// Whether it came from [`super::ResourceManager::next_heartbeat`]. Any other restarts the node's interval.
        periodic: bool,
    },
    Submit(AppId, &'a Submission),
    Register(AppId),
    /// An ApplicationMaster's heartbeat. Its answer is [`super::ResourceManager::reply`].
    Allocate(AppId, &'a Request),
    /// The ApplicationMaster unregisters. The application ends when its container does.
    Finish(AppId),
    Kill(AppId),
    Move(AppId, &'a str),
    Tick(Tick),
    Refresh(&'a Conf),
    SetPriority(AppId, i32),
    /// The node takes no more work, and becomes [`super::Overdue`] once it has drained or its time is up.
    Decommission(NodeId),
    Recommission(NodeId),
    /// The ApplicationMaster fell silent: its attempt fails.
    ExpireMaster(AppId),
    /// The container was handed over and never launched, or was an ApplicationMaster's and is lost after a restart.
    ExpireContainer(ContainerId),
    /// The ResourceManager starts again, knowing only what it stored. Nodes and ApplicationMasters register anew.
    Restart {
        /// How many times it has restarted, this time included.
        epoch: u32,
        apps: &'a [StoredApp],
    },
}

/// A NodeManager introducing itself.
#[derive(Clone, Copy, Debug)]
pub struct NodeRegistration<'a> {
    pub name: &'a str,
    pub rack: &'a str,
    pub resource: Resource,
    pub label: Option<&'a str>,
    /// The containers that it kept running through a restart of the ResourceManager.
    pub survivors: &'a [Survivor],
}

/// A new application.
#[derive(Clone, Debug, PartialEq)]
pub struct Submission {
    pub user: Arc<str>,
    /// The queue asked for; placement rules may choose another.
    pub queue: Arc<str>,
    pub name: Arc<str>,
    /// The size of the ApplicationMaster's container, before rounding.
    pub master: Resource,
    pub priority: Option<i32>,
    pub label: Option<Arc<str>>,
    pub max_attempts: Option<u32>,
    pub lifetime_ms: Option<Millis>,
}

impl Submission {
    /// The name of an application that states none.
    pub const DEFAULT_NAME: &str = "app";

    pub fn new(user: Arc<str>, queue: Arc<str>, master: Resource) -> Self {
        let name = Self::DEFAULT_NAME.into();
        Self { user, queue, name, master, priority: None, label: None, max_attempts: None, lifetime_ms: None }
    }
}

/// What an ApplicationMaster sends with a heartbeat.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub asks: Vec<Ask>,
    pub release: Vec<ContainerId>,
    pub blacklist: Vec<PlaceId>,
    pub unblacklist: Vec<PlaceId>,
    /// Headroom costs time to work out, and most ApplicationMasters never read it.
    pub wants_headroom: bool,
}

impl Request {
    /// Empties the lists and keeps their memory.
    pub fn clear(&mut self) {
        self.asks.clear();
        self.release.clear();
        self.blacklist.clear();
        self.unblacklist.clear();
    }
}

/// What an ApplicationMaster gets back.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// In the order granted.
    pub granted: Vec<Container>,
    /// In the order ended.
    pub completed: Vec<(ContainerId, Exit)>,
    /// Containers that will be preempted unless they are given back.
    pub preempt: Vec<ContainerId>,
    /// Zero unless the request wanted it.
    pub headroom: Resource,
}

/// A call that the ResourceManager turned down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub reason: Reason,
    /// The cause in words, with the numbers.
    pub detail: String,
}

/// The kinds of refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// Unknown, ambiguous, not a leaf, or not creatable.
    Queue,
    Placement,
    Acl,
    Stopped,
    MaxApps,
    MaxShare,
    Resource,
    Label,
    Conf,
    /// The ApplicationMaster must register (again) first.
    NotRegistered,
    /// The call makes no sense, such as a heartbeat from an unknown node.
    Misuse,
}

impl Reason {
    /// The word used in transcripts.
    pub fn name(self) -> &'static str {
        match self {
            Self::Queue => "queue",
            Self::Placement => "placement",
            Self::Acl => "acl",
            Self::Stopped => "stopped",
            Self::MaxApps => "max_apps",
            Self::MaxShare => "max_share",
            Self::Resource => "resource",
            Self::Label => "label",
            Self::Conf => "conf",
            Self::NotRegistered => "not_registered",
            Self::Misuse => "misuse",
        }
    }

    pub fn because(self, detail: impl Into<String>) -> Refusal {
        Refusal { reason: self, detail: detail.into() }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Refusal {}
