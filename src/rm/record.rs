//! What the cluster keeps for each container. Nodes and attempts hold only its slot in the arena.

use super::Container;

/// A container that takes up room on a node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Record {
    pub container: Container,
    pub launch: Launch,
    /// Whether it is over for its application.
    pub has_ended: bool,
}

/// Whether a container's node has reported it running, and not yet reported its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Launch {
    Unreported,
    Reported,
    /// It is reported by the node's next heartbeat, delivered or not, after this many (modulo 2^32).
    AfterHeartbeats(u32),
}
