//! The ResourceManager: calls in, changes out. It reads no clock, file, socket or random source.
//!
//! Give [`ResourceManager::handle`] a [`Call`] and the time, then read the [`Change`]s that it caused. The manager
//! keeps the life cycles; the [`Cluster`] holds what all schedulers share; a [`scheduler::Policy`] decides who gets what.

mod allocate;
mod app;
mod asks;
mod call;
mod change;
mod cluster;
mod containers;
mod expiry;
mod heartbeats;
mod idle_calls;
mod java_order;
mod lifecycle;
mod manager;
mod membership;
mod names;
mod node;
mod prefetch;
mod queue_tree;
mod record;
mod recovery;
pub mod scheduler;
mod timers;

pub use app::{App, Attempt, AttemptState, Container, ContainerState, Reservation};
pub use asks::{AskTable, Demand, DemandChange, KeySlot, KeyTable, Row};
pub use call::{Call, MAX_APP_NUMBER, NodeRegistration, Reason, Refusal, Reply, Request, Submission};
pub use change::{Change, FinalState};
pub use cluster::{Cluster, Partition};
pub use expiry::Overdue;
pub use heartbeats::Rank;
pub use idle_calls::MasterTurn;
pub use manager::{Pace, ResourceManager};
pub(crate) use names::Names;
pub use node::{Held, Node, NodeState};
pub use queue_tree::QueueTree;
pub use recovery::{StoredApp, Survivor};
pub use timers::Tick;
