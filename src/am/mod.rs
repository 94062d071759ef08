//! ApplicationMaster behaviour: what to ask for, which task goes in which container, and when the job is over.
//!
//! A [`Master`] reads no clock and starts no process. Its driver makes its calls and carries out its [`Action`]s.

mod assignment;
mod backlog;
mod by_container;
mod executors;
mod failures;
mod graph;
mod line;
mod mapreduce;
mod service;
mod sls;
mod stages;
mod topology;

pub use assignment::Assignment;
pub use topology::{Spot, Topology};

use crate::model::{ContainerId, Exit, Locality, Millis, NEVER, NodeId, Rhythm};
use crate::rm::{Reply, Request};
use crate::workload::{Framework, Job, MapReduce};

/// MapReduce's ApplicationMaster sleeps this long before it exits, so that clients can fetch the job's final state.
const LINGER_MS: Millis = 5000;

/// From the end of a job's last task to the end of its ApplicationMaster, where others take `usual_ms`.
pub fn exit_ms(job: &Job, usual_ms: Millis, acts_as_sls: bool) -> Millis {
    let lingers = mapreduce_settings(job).is_some() && !acts_as_sls;
    job.master.exit_ms.unwrap_or(if lingers { usual_ms.max(LINGER_MS) } else { usual_ms })
}

/// A job with more stages than maps and reduces runs as plain stages.
fn mapreduce_settings(job: &Job) -> Option<&MapReduce> {
    let Framework::MapReduce(settings) = &job.framework else { return None };
    (1..=2).contains(&job.stages.len()).then_some(settings)
}

/// The ApplicationMaster of a job's framework.
pub fn master_for(assignment: Assignment) -> Box<dyn Master> {
    let job = assignment.job.clone();
    match &job.framework {
        _ if assignment.acts_as_sls => Box::new(sls::SlsMaster::new(assignment)),
        _ if let Some(settings) = mapreduce_settings(&job) => {
            Box::new(mapreduce::MapReduceMaster::new(assignment, settings))
        }
        Framework::Executors(settings) => Box::new(executors::ExecutorsMaster::new(assignment, settings)),
        Framework::Service => Box::new(service::ServiceMaster::new(assignment)),
        Framework::Stages | Framework::MapReduce(_) => Box::new(stages::StagesMaster::new(assignment)),
    }
}

/// One task of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskRef {
    pub stage: u32,
    pub index: u32,
}

/// What an ApplicationMaster does besides calling the ResourceManager.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Starts a container for one task.
    Start(Launch),
    /// Starts a container that has no work yet.
    Open(ContainerId, NodeId),
    /// Starts work in an open container, after a delay.
    Run(Launch, Millis),
    /// Ends a container's processes with this status.
    Stop(ContainerId, NodeId, Exit),
    /// Unregisters, and exits this long after the end of its last task's container. The error says why the job failed.
    Finish(Result<(), String>, Millis),
}

/// Work to start in a granted container.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Launch {
    pub container: ContainerId,
    pub node: NodeId,
    pub task: TaskRef,
    /// Which of an executor's tasks this is. Without one, the container ends when the task does.
    pub slot: Option<u32>,
    /// How long the work takes beside its input.
    pub duration_ms: Millis,
    /// How far it runs from its input. `Node` for a task that prefers no host.
    pub distance: Locality,
}

/// What an ApplicationMaster needs of its driver if nothing else happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plans {
    /// When its heartbeats fall.
    pub rhythm: Rhythm,
    /// The time from which it has something to say or to look at.
    pub heartbeat_from: Millis,
    /// Whether it will only be looking at its headroom then, which it may go on doing for ever.
    pub is_polling: bool,
    /// When to call [`Master::alarm`].
    pub alarm_at: Millis,
    /// How many containers may succeed without changing what it does, so that it can hear of them later.
    pub successes_to_ignore: u32,
}

impl Plans {
    /// It needs a heartbeat from that time, and nothing else.
    fn heartbeat(rhythm: Rhythm, heartbeat_from: Millis) -> Self {
        Self { rhythm, heartbeat_from, is_polling: false, alarm_at: NEVER, successes_to_ignore: 0 }
    }
}

/// The logic of one job, over all of its attempts.
///
/// Each heartbeat is [`request`](Self::request), the allocate call, then [`receive`](Self::receive). One that its
/// [`plans`](Self::plans) do not ask for and that brings no news must change nothing, because a simulation leaves it
/// out.
#[expect(unused_variables, reason = "the defaults name their parameters for implementers")]
pub trait Master: Send {
    /// An attempt has registered. All containers of an earlier attempt are gone; `unheard` are the ends that it missed.
    fn begin_attempt(&mut self, now: Millis, topology: &Topology, unheard: &[(ContainerId, Exit)]);

    /// The ResourceManager has restarted and forgotten the asks, so all must be sent again.
    fn resync(&mut self);

    /// Fills in the empty `request`.
    fn request(&mut self, now: Millis, topology: &Topology, request: &mut Request);

    fn receive(&mut self, now: Millis, topology: &Topology, reply: &Reply, actions: &mut Vec<Action>);

    fn plans(&self) -> Plans;

    /// Its heartbeat is next, and its own fields are in the cache. It must change nothing but speed.
    fn prefetch(&self) {}

    /// The time that its plans named has come. Only a heartbeat can finish the job.
    fn alarm(&mut self, now: Millis, topology: &Topology, actions: &mut Vec<Action>) {}

    /// A task that has a slot has ended, which its executor says directly.
    fn task_ended(&mut self, now: Millis, topology: &Topology, end: TaskEnd, actions: &mut Vec<Action>) {}

    /// A task's progress shows that it will not end when its duration says, but at `end`.
    fn revise_end(&mut self, container: ContainerId, end: Millis) {}

    /// A container has stopped answering, and the ResourceManager has not noticed.
    fn lose_contact(&mut self, now: Millis, container: ContainerId) {}

    /// The ResourceManager has removed a node.
    fn node_lost(&mut self, node: NodeId) {}
}

/// The end of a task inside an executor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskEnd {
    pub container: ContainerId,
    pub slot: u32,
    pub exit: Exit,
}
