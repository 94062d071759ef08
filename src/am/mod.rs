//! ApplicationMaster behaviour: what to ask for, which task goes in which container, and when the job is over.
//!
//! A [`Master`] reads no clock and starts no process. Its driver makes its calls and carries out its [`Action`]s.

mod backlog;
mod stages;
mod topology;

use std::sync::Arc;

pub use topology::{Spot, Topology};

use crate::model::{ContainerId, Locality, Millis, NodeId, PartitionId, Resource, next_on_grid};
use crate::rm::{Reply, Request};
use crate::workload::Job;

/// A job whose sizes and labels have been put into the ResourceManager's terms.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub job: Arc<Job>,
    /// For each of the job's stages.
    pub stages: Vec<(Resource, Option<PartitionId>)>,
    pub heartbeat_ms: Millis,
}

/// The ApplicationMaster of a job's framework.
pub fn master_for(assignment: Assignment) -> Box<dyn Master> {
    Box::new(stages::StagesMaster::new(assignment))
}

/// One task of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TaskRef {
    pub stage: u32,
    pub index: u32,
}

/// What an ApplicationMaster does besides calling the ResourceManager.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Start(Launch),
    /// Unregisters and exits. The error says why the job failed.
    Finish(Result<(), String>),
}

/// Work to start in a granted container.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Launch {
    pub container: ContainerId,
    pub node: NodeId,
    pub task: TaskRef,
    /// How long the work takes beside its input.
    pub duration_ms: Millis,
    /// How far it runs from its input. `Node` for a task that prefers no host.
    pub distance: Locality,
}

/// The logic of one job, over all of its attempts.
///
/// Each heartbeat is [`request`](Self::request), the allocate call, then [`receive`](Self::receive). One that comes
/// before [`needs_heartbeat_from`](Self::needs_heartbeat_from) and brings no news must change nothing, because a
/// simulation leaves it out.
pub trait Master: Send {
    /// An attempt has registered. All containers of an earlier attempt are gone.
    fn begin_attempt(&mut self, now: Millis);

    /// The ResourceManager has restarted and forgotten the asks, so all must be sent again.
    fn resync(&mut self);

    /// Fills in the empty `request`.
    fn request(&mut self, now: Millis, topology: &Topology, request: &mut Request);

    fn receive(&mut self, now: Millis, topology: &Topology, reply: &Reply, actions: &mut Vec<Action>);

    /// The time from which it has something to say even if it hears nothing; [`crate::model::NEVER`] if there is none.
    fn needs_heartbeat_from(&self) -> Millis;

    /// The time of its first heartbeat that is not before `from`.
    fn next_heartbeat(&self, from: Millis) -> Millis;
}

/// Heartbeats at a fixed rate from the moment of registration.
#[derive(Clone, Copy, Debug)]
struct Rhythm {
    since: Millis,
    interval_ms: Millis,
}

impl Rhythm {
    fn next(self, from: Millis) -> Millis {
        next_on_grid(self.since, self.interval_ms, from)
    }
}
