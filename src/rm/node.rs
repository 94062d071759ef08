//! A node as the ResourceManager sees it.

use smallvec::SmallVec;

use super::Reservation;
use crate::model::{ContainerId, Millis, NodeId, PartitionId, PlaceId, Resource, SizeId, Slot};

/// Whether a node takes work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeState {
    Running,
    /// It finishes what it has. Its size follows its use down.
    Decommissioning,
    /// Removed. It may register again.
    Gone,
}

/// One NodeManager's machine.
#[derive(Clone, Debug)]
pub struct Node {
    /// Can be negative for a type that the scheduler does not count.
    pub free: Resource,
    pub id: NodeId,
    pub host: PlaceId,
    pub rack: PlaceId,
    pub partition: PartitionId,
    pub state: NodeState,
    /// The containers that take up room, oldest first. One that the ResourceManager ended while it ran stays here
    /// until the node reports it gone.
    pub(super) held: SmallVec<Slot, 36>,
    pub reservation: Option<Reservation>,
    pub total: Resource,
    /// The most containers held at once, which decides Hadoop's order of them.
    pub most_held: usize,
    /// What it registered with. `total` is less while it is decommissioning.
    pub registered: Resource,
    pub(super) drain_deadline: Millis,
}

/// A container's room on a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Held {
    pub id: ContainerId,
    pub size: SizeId,
    /// Whether the node has reported it running.
    pub is_launched: bool,
    /// Whether it is over for its application.
    pub has_ended: bool,
    pub is_master: bool,
}

impl Node {
    pub fn allocated(&self) -> Resource {
        self.total - self.free
    }

    /// How many containers take up room. [`super::Cluster::held_on`] lists them.
    pub fn held_count(&self) -> usize {
        self.held.len()
    }
}
