//! Applications, their attempts and their containers.

use rustc_hash::FxHashSet;

use super::asks::Charge;
use super::idle_calls::IdleCalls;
use super::{AskTable, Demand, KeySlot, Node, Submission};
use crate::model::{
    AppId, AskKey, ContainerId, Exit, Locality, Millis, NodeId, PartitionId, PlaceId, QueueId, Resource, Roll, SizeId,
    UserId,
};

/// An accepted application that has not ended.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct App {
    pub id: AppId,
    pub user: UserId,
    pub queue: QueueId,
    /// After the scheduler's defaults and caps. Higher is more urgent.
    pub priority: i32,
    pub attempt: Attempt,
    /// The ask for each attempt's ApplicationMaster.
    pub master_ask: Demand,
    /// The label that it was submitted with.
    pub label: Option<PartitionId>,
    pub submission: Box<Submission>,
    pub submitted_at: Millis,
    /// When its lifetime is over.
    pub deadline: Millis,
    /// The ends of containers that the attempt before this one never fetched.
    pub unheard_by_last_attempt: Vec<(ContainerId, Exit)>,
    /// A bit for each node on which it has had a container.
    pub(super) ran_on: Vec<u64>,
    /// Failed attempts that count against its limit.
    pub(super) failures: u32,
    /// Hosts where its ApplicationMaster has crashed.
    pub(super) master_crashes: Vec<PlaceId>,
}

impl App {
    #[inline]
    pub(super) fn note_run_on(&mut self, node: NodeId) {
        if self.ran_on.len() <= node.index() / 64 {
            self.ran_on.resize(node.index() / 64 + 1, 0);
        }
        self.ran_on[node.index() / 64] |= 1 << (node.0 % 64);
    }

    pub(super) fn has_run_on(&self, node: NodeId) -> bool {
        self.ran_on.get(node.index() / 64).is_some_and(|bits| bits >> (node.0 % 64) & 1 == 1)
    }
}

/// Where an attempt is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttemptState {
    /// Waiting for its ApplicationMaster's container.
    Scheduled,
    /// The ApplicationMaster has a container, and has not registered.
    Launched,
    Running,
    /// The ApplicationMaster has unregistered. All that the attempt holds and asks for stays until its container ends.
    Finishing,
    /// Its fate is settled, and it is about to be removed.
    Ended,
}

/// One try at running an application.
// What the end of a container touches comes first, up to `asks`, so that it can be prefetched alone.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Attempt {
    /// Counts from 1.
    pub number: u32,
    pub state: AttemptState,
    /// Whether it was restored after a restart.
    pub is_recovered: bool,
    pub(super) containers: Roll,
    /// The sum of its containers, without reservations.
    pub used: Resource,
    /// The sum of its asks, over all partitions.
    pub pending: Resource,
    /// News for the ApplicationMaster's next heartbeat, as `granted` is.
    pub(super) completed: Vec<(ContainerId, Exit)>,
    pub(super) wanted_back: Vec<ContainerId>,
    pub asks: AskTable,
    pub(super) blacklist: FxHashSet<PlaceId>,
    pub(super) granted: Vec<(ContainerId, Charge)>,
    pub(super) last_number: u64,
    /// The nodes that it has reserved, oldest first.
    pub reserved_nodes: Vec<NodeId>,
    /// `None` until the heartbeat that granted it is over.
    pub master: Option<ContainerId>,
    pub(super) last_heard_at: Millis,
    pub(super) idle_calls: IdleCalls,
    pub started_at: Millis,
    /// Releases of containers that a restarted ResourceManager has not yet heard of.
    pub(super) early_releases: Vec<ContainerId>,
}

impl Attempt {
    pub(super) fn new(number: u32, epoch: u32, now: Millis) -> Self {
        Self {
            number,
            state: AttemptState::Scheduled,
            asks: AskTable::default(),
            used: Resource::ZERO,
            pending: Resource::ZERO,
            master: None,
            reserved_nodes: Vec::new(),
            started_at: now,
            is_recovered: false,
            containers: Roll::default(),
            last_number: u64::from(epoch) << ContainerId::COUNTER_BITS,
            blacklist: FxHashSet::default(),
            last_heard_at: now,
            idle_calls: IdleCalls::default(),
            granted: Vec::new(),
            completed: Vec::new(),
            wanted_back: Vec::new(),
            early_releases: Vec::new(),
        }
    }

    /// How many live containers it has. [`super::Cluster::containers_of`] lists them.
    pub fn container_count(&self) -> usize {
        self.containers.len()
    }

    /// The ends of containers that its ApplicationMaster has yet to fetch.
    pub fn unheard_ends(&self) -> &[(ContainerId, Exit)] {
        &self.completed
    }

    /// The hosts and racks that it avoids: the ResourceManager's choice until it has an ApplicationMaster, then its own.
    pub fn blacklist(&self) -> &FxHashSet<PlaceId> {
        &self.blacklist
    }

    #[inline]
    pub fn avoids(&self, node: &Node) -> bool {
        !self.blacklist.is_empty() && (self.blacklist.contains(&node.host) || self.blacklist.contains(&node.rack))
    }
}

/// Where a live container is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContainerState {
    /// Granted; its ApplicationMaster does not know yet.
    Allocated,
    /// Handed over. Whether its node has reported it running is in [`super::Held`].
    Acquired,
}

/// A granted container.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Container {
    pub id: ContainerId,
    pub key: AskKey,
    pub slot: KeySlot,
    pub node: NodeId,
    pub size: SizeId,
    /// The partition of its node.
    pub partition: PartitionId,
    pub queue: QueueId,
    pub locality: Locality,
    pub state: ContainerState,
    pub is_master: bool,
    pub granted_at: Millis,
    /// Whether it was asked for without a label, and runs on a shared one.
    pub is_borrowing: bool,
}

impl Container {
    /// The partition that was asked for. It differs from `partition` when the container borrows a shared label.
    pub fn asked_partition(&self) -> PartitionId {
        if self.is_borrowing { PartitionId::DEFAULT } else { self.partition }
    }
}

/// A node kept for a container that does not fit yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reservation {
    /// The id that the container will have.
    pub id: ContainerId,
    pub key: AskKey,
    pub slot: KeySlot,
    pub node: NodeId,
    pub size: SizeId,
    pub queue: QueueId,
    pub made_at: Millis,
}
