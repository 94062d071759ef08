//! What goes wrong or changes in the course of a run.
//!
//! `wire` is the `[faults]` table as users write it, `read` checks what can be checked without a cluster, and
//! `resolve` names the nodes of one run.

mod read;
mod resolve;
mod wire;

pub(super) use read::FaultPlan;
pub(super) use wire::FaultTable;
pub use wire::OutageKind;

use super::NodeSpec;
use crate::conf::Conf;
use crate::model::{Millis, NodeId};

/// The faults and changes of one run. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// Those of one millisecond happen in this order.
    pub incidents: Vec<Incident>,
    pub tasks: TaskFaults,
    /// The mean time that an ApplicationMaster runs before it crashes.
    pub master_crash_every_ms: Option<Millis>,
    /// The same, before it falls silent.
    pub master_hang_every_ms: Option<Millis>,
    /// The most containers that the ResourceManager can grant in a second.
    pub allocations_per_second: Option<u32>,
}

/// The chances, from 0 to 1, that befall each attempt of each task.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TaskFaults {
    pub failure: f64,
    pub memory_kill: f64,
    pub straggler: f64,
    /// Multiplies a straggler's duration.
    pub straggler_slowdown: f64,
}

impl TaskFaults {
    #[inline]
    pub fn can_happen(&self) -> bool {
        self.failure + self.memory_kill + self.straggler > 0.0
    }
}

/// One thing that happens once, or again and again.
#[derive(Clone, Debug)]
pub struct Incident {
    pub when: When,
    pub what: Happening,
}

/// The time of an incident.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    At(Millis),
    /// At random, with this mean gap from the end of one to the start of the next, drawn from the stream of `entity`.
    Every {
        mean_ms: Millis,
        entity: u64,
    },
}

/// What an incident does.
#[derive(Clone, Debug)]
pub enum Happening {
    /// The nodes go away, and return after `for_ms`, which may be [`crate::model::NEVER`].
    Outage {
        nodes: Vec<NodeId>,
        kind: OutageKind,
        for_ms: Millis,
    },
    Join(Vec<NodeSpec>),
    /// Befalls the job with this id.
    Job(String, JobFate),
    /// No ResourceManager answers for `for_ms`. Then a new one recovers what the old one stored.
    Failover {
        for_ms: Millis,
    },
    /// The queues are refreshed from this configuration.
    Reconfigure(Conf),
}

/// What can be done to one job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobFate {
    Kill,
    Move(String),
    Priority(i32),
    MasterCrash,
    MasterHang,
}
