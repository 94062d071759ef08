//! What an ApplicationMaster asks for, and how a container ends.

use super::{PartitionId, PlaceId, Resource};

/// Identifies a group of asks. Keys are served in ascending order, so a smaller priority is more urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AskKey {
    pub priority: i32,
    /// YARN's allocation request id; -1 when the ApplicationMaster gives none.
    pub request: i64,
}

impl AskKey {
    /// The key under which the ResourceManager asks for an ApplicationMaster.
    pub const MASTER: Self = Self::of(0);

    /// A key without an allocation request id.
    pub const fn of(priority: i32) -> Self {
        Self { priority, request: -1 }
    }
}

/// One row of the ask table. It replaces the earlier row with the same key and place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ask {
    pub key: AskKey,
    pub place: PlaceId,
    pub size: Resource,
    pub count: i32,
    /// When false on a rack or `*` row, nothing is granted at that level.
    pub relax: bool,
    /// `None` leaves the choice to the queue's default label.
    pub label: Option<PartitionId>,
}

/// The most specific ask that a container was charged to. The more local sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Locality {
    Node,
    Rack,
    Any,
}

impl Locality {
    /// The word used in transcripts and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Rack => "rack",
            Self::Any => "any",
        }
    }
}

/// YARN's container exit status: the process's own code, or one of the negative ones here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Exit(pub i32);

impl Exit {
    pub const SUCCESS: Self = Self(0);
    /// Released, expired, lost with its node, or left over when its attempt ended.
    pub const ABORTED: Self = Self(-100);
    pub const DISKS_FAILED: Self = Self(-101);
    pub const PREEMPTED: Self = Self(-102);
    pub const OVER_VIRTUAL_MEMORY: Self = Self(-103);
    pub const OVER_PHYSICAL_MEMORY: Self = Self(-104);
    pub const STOPPED_BY_MASTER: Self = Self(-105);
    pub const KILLED_BY_RESOURCE_MANAGER: Self = Self(-106);
    pub const KILLED_AFTER_APP: Self = Self(-107);
    /// No status was recorded, as after a failure before launch.
    pub const INVALID: Self = Self(-1000);

    /// Whether the cluster, and not the application, is to blame. Such an exit uses up no attempt.
    pub fn is_blameless(self) -> bool {
        matches!(self, Self::ABORTED | Self::DISKS_FAILED | Self::PREEMPTED | Self::KILLED_BY_RESOURCE_MANAGER)
    }
}
