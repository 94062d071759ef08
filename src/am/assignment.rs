//! What an ApplicationMaster is given to do.

use std::sync::Arc;

use super::backlog::{Backlog, Shape, Ticket};
use super::{Launch, TaskRef, Topology};
use crate::model::{Locality, Millis, PartitionId, Resource, Rhythm};
use crate::rm::Container;
use crate::workload::{HostRef, Job, Stage};

/// The priority of MapReduce's maps, for a stage that states none.
const DEFAULT_PRIORITY: i32 = 20;

/// A job whose sizes and labels have been put into the ResourceManager's terms, and whose times have been filled in.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub job: Arc<Job>,
    /// For each of the job's stages, its size and label.
    pub stages: Vec<(Resource, Option<PartitionId>)>,
    /// Zero unless the job runs executors.
    pub executor_size: Resource,
    pub submitted_at: Millis,
    pub heartbeat_ms: Millis,
    /// From starting a container to the start of its work.
    pub launch_ms: Millis,
    /// From the end of the last task to the end of the ApplicationMaster.
    pub exit_ms: Millis,
    /// Whether the scheduler counts vcores as well as memory.
    pub counts_vcores: bool,
    /// Whether to behave as the Scheduler Load Simulator's ApplicationMasters do, whatever the framework.
    pub acts_as_sls: bool,
}

impl Assignment {
    /// Heartbeats at the job's own rate.
    pub fn rhythm(&self, since: Millis) -> Rhythm {
        Rhythm::steady(since, self.heartbeat_ms)
    }

    #[inline]
    pub(super) fn stage(&self, stage: u32) -> &Stage {
        &self.job.stages[stage as usize]
    }

    #[inline]
    pub(super) fn hosts(&self, task: TaskRef) -> &[HostRef] {
        self.stage(task.stage).tasks.hosts(task.index as usize)
    }

    #[inline]
    pub(super) fn duration_ms(&self, task: TaskRef) -> Millis {
        self.stage(task.stage).tasks.duration_ms(task.index as usize)
    }

    /// How a task of the stage asks if it names no host.
    pub(super) fn shape(&self, stage: u32) -> Shape {
        let (size, label) = self.stages[stage as usize];
        Shape { priority: self.stage(stage).priority.unwrap_or(DEFAULT_PRIORITY), size, label, is_strict: false }
    }

    /// Asks for a container for each of some tasks of one stage, and hands out their tickets.
    pub(super) fn ask(
        &self,
        backlog: &mut Backlog<TaskRef>,
        (stage, indexes): (u32, std::ops::Range<u32>),
        topology: &Topology,
        mut keep: impl FnMut(TaskRef, Ticket),
    ) {
        let (spec, shape) = (self.stage(stage), self.shape(stage));
        let relaxed = backlog.line(shape);
        let local = if spec.strict_locality { backlog.line(Shape { is_strict: true, ..shape }) } else { relaxed };
        if indexes.len() == spec.tasks.len() {
            backlog.reserve(local, &spec.tasks, topology);
        }
        for index in indexes {
            let (task, hosts) = (TaskRef { stage, index }, spec.tasks.hosts(index as usize));
            keep(task, backlog.add(if hosts.is_empty() { relaxed } else { local }, task, hosts, topology));
        }
    }

    /// A task in a container of its own.
    #[inline]
    pub(super) fn launch(&self, container: &Container, task: TaskRef, distance: Locality) -> Launch {
        let duration_ms = self.duration_ms(task);
        Launch { container: container.id, node: container.node, task, slot: None, duration_ms, distance }
    }
}

impl TaskRef {
    /// This task alone, as [`Assignment::ask`] takes it.
    pub(super) fn alone(self) -> (u32, std::ops::Range<u32>) {
        (self.stage, self.index..self.index + 1)
    }
}
