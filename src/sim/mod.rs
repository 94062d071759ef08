//! The virtual clock and the event loop that drive the ResourceManager, the ApplicationMasters and the nodes.
//!
//! Within one millisecond the order is: the scheduler's ticks; the `Event`s, in the order of that type; submissions
//! from the workload; periodic node heartbeats, by node. Nothing is ever scheduled for the current millisecond,
//! except an ApplicationMaster's heartbeat whose turn has not come.

mod arrivals;
#[doc(hidden)]
pub mod calendar;
mod engine;
mod faults;
mod jobs;
mod lookahead;
mod masters;
mod nodes;
mod tasks;

use std::path::PathBuf;
use std::sync::Arc;

use crate::am::Launch;
use crate::model::{AppId, ContainerId, Depth, Exit, InputError, Millis, NodeId};
use crate::rm::scheduler::PolicyBuilder;
use crate::rm::{Refusal, ResourceManager};
use crate::scenario::Scenario;
use crate::workload::Job;

/// How to run a scenario. Only `policy` changes the result.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Delivers the heartbeats and ticks that cannot change anything, too.
    pub every_heartbeat: bool,
    /// Saves the run as a case in this folder, with every heartbeat.
    pub transcript: Option<PathBuf>,
    /// A scheduler of the caller's own, in place of the configured one.
    pub policy: Option<PolicyBuilder>,
}

/// Simulates a scenario to its end, and tells the observer all that happens.
pub fn run(scenario: &Scenario, options: &Options, observer: &mut dyn Observer) -> Result<(), InputError> {
    engine::Engine::new(scenario, options, observer, None)?.run()
}

/// The same on a real machine: tasks are its processes, and time passes as it says.
#[doc(hidden)]
pub fn run_on(
    machine: &mut dyn Machine,
    scenario: &Scenario,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<(), InputError> {
    engine::Engine::new(scenario, options, observer, Some(machine))?.run()
}

/// What became of a job. Each but the first says why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Succeeded,
    Failed(String),
    Killed(String),
    Rejected(Refusal),
    Unfinished(String),
}

/// Watches a run. It sees the same whether or not heartbeats are skipped.
#[expect(unused_variables, reason = "the defaults name their parameters for implementers")]
pub trait Observer {
    /// The next moment at which it wants to look at the cluster.
    fn next_sample_ms(&self) -> Millis {
        crate::model::NEVER
    }

    /// Shows the cluster as it stands from [`next_sample_ms`](Self::next_sample_ms) up to, but not including, `until`.
    /// Every call up to that moment has been made, and no later one. The next sample must not be before `until`.
    fn sample(&mut self, until: Millis, rm: &ResourceManager) {}

    /// A job gets its number. Its submission, if it ever gets that far, follows at once.
    fn submitted(&mut self, now: Millis, app: AppId, job: &Arc<Job>) {}

    /// A call has caused [`ResourceManager::changes`], at the cluster's `now`.
    fn changed(&mut self, rm: &ResourceManager) {}

    /// A job's ApplicationMaster has unregistered, which YARN records as its finish. Its container ends later.
    fn unregistered(&mut self, now: Millis, app: AppId) {}

    /// A sentence for the user: one of the scenario's faults or changes came to nothing.
    fn remark(&mut self, text: String) {}

    /// Called once for each job, after the last change of its application.
    fn ended(&mut self, now: Millis, app: AppId, ending: Ending) {}

    /// A hint that a container of this application is about to end.
    fn prefetch(&self, app: AppId, depth: Depth) {}

    /// A hint that the node is about to heartbeat.
    fn prefetch_node(&self, node: NodeId) {}

    /// The run is over, and every job has ended.
    fn finished(&mut self, now: Millis, rm: &ResourceManager) {}
}

/// Real processes and a real clock, in place of the simulated ones. Times count from the start of the run.
#[doc(hidden)]
pub trait Machine {
    /// Starts a task after `delay_ms`. One without a command lasts the launch's duration. Tasks that have a slot share
    /// their container.
    fn start(&mut self, rm: &ResourceManager, job: &Job, launch: &Launch, delay_ms: Millis) -> Result<(), InputError>;

    /// Stops a container's processes, if it has any. The run takes it to have ended, and ignores its exit.
    fn stop(&mut self, container: ContainerId);

    /// Whether any task is running. A real one may outlast its duration by any time.
    fn is_busy(&self) -> bool;

    /// Blocks until `until`, or until a task ends first. An error, such as an interrupt, ends the run.
    fn wait(&mut self, until: Millis) -> Result<Option<TaskExit>, InputError>;
}

/// The end of a task's real process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct TaskExit {
    pub at: Millis,
    pub node: NodeId,
    pub container: ContainerId,
    /// That of its [`Launch`].
    pub slot: Option<u32>,
    pub exit: Exit,
}
