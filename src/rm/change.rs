//! Everything that a call can cause.

use super::{Container, DemandChange, Reservation};
use crate::model::{AppId, ContainerId, Exit, NodeId, QueueId};

/// One effect of a call. They come in the order in which they happened.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    NodeAdded(NodeId),
    NodeRemoved(NodeId),
    Accepted {
        app: AppId,
        queue: QueueId,
    },
    /// Its containers, reservations and demand now count in the other queue.
    Moved {
        app: AppId,
        from: QueueId,
        to: QueueId,
    },
    /// The `*` row of a key changed: by an ask, a grant, or the end of the attempt.
    Demand {
        app: AppId,
        queue: QueueId,
        change: DemandChange,
    },
    Allocated(Container),
    /// The container of an ApplicationMaster is ready to be started.
    LaunchMaster(Container),
    Reserved(Reservation),
    /// Dropped or fulfilled.
    Unreserved(Reservation),
    /// Chosen for preemption.
    Marked(ContainerId),
    /// The container is over for its application and queue. If it is running, its node must still stop it.
    Ended(Container, Exit),
    /// A restart forgot the container. If it is running, its node will report it and it will be `Recovered`.
    Forgotten(Container),
    Recovered(Container),
    /// The attempt holds and wants nothing any more. A new attempt or `Done` follows.
    AttemptEnded {
        app: AppId,
        attempt: u32,
    },
    /// The ResourceManager has dropped the application.
    Done {
        app: AppId,
        state: FinalState,
    },
}

/// How an application ended, as YARN sees it: one that unregistered is `Finished`, whatever it thought of its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FinalState {
    Finished,
    Killed,
    Failed,
}

impl FinalState {
    /// Hadoop's word.
    pub fn name(self) -> &'static str {
        match self {
            Self::Finished => "FINISHED",
            Self::Killed => "KILLED",
            Self::Failed => "FAILED",
        }
    }
}
