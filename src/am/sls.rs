//! The ApplicationMaster of Hadoop's Scheduler Load Simulator, for all of its job types.
//!
//! It steps at a fixed rate from the submission, and each step acts on the reply that the step before it fetched. It
//! sends its asks only when tasks become ready, and gives each container to the oldest task, wherever that wanted to
//! run. A container that no task needs stays unused until the job ends.

use super::backlog::Backlog;
use super::by_container::ByContainer;
use super::graph::StageGraph;
use super::{Action, Assignment, Launch, Master, Plans, TaskRef, Topology};
use crate::model::{ContainerId, Exit, Locality, Millis, NEVER, Rhythm};
use crate::rm::{Reply, Request};
use crate::workload::Framework;

pub(super) struct SlsMaster {
    assignment: Assignment,
    rhythm: Rhythm,
    graph: StageGraph,
    backlog: Backlog<TaskRef>,
    running: ByContainer<TaskRef>,
    fetched: Reply,
    /// What the current step has decided before its call.
    launches: Vec<Action>,
    has_new_asks: bool,
    /// The end of a stream job's lifetime.
    stops_at: Millis,
}

impl SlsMaster {
    pub fn new(assignment: Assignment) -> Self {
        let durations_ms = assignment.job.stages.iter().flat_map(|stage| stage.tasks.durations_ms());
        let lifetime_ms = (assignment.job.framework == Framework::Service).then(|| durations_ms.max()).flatten();
        Self {
            rhythm: assignment.rhythm(assignment.submitted_at),
            graph: StageGraph::new(&assignment.job),
            backlog: Backlog::default(),
            running: ByContainer::default(),
            fetched: Reply::default(),
            launches: Vec::new(),
            has_new_asks: false,
            stops_at: lifetime_ms.map_or(NEVER, |lifetime_ms| assignment.submitted_at + lifetime_ms),
            assignment,
        }
    }

    fn ask(&mut self, tasks: (u32, std::ops::Range<u32>), topology: &Topology) {
        self.assignment.ask(&mut self.backlog, tasks, topology, |_, _| {});
        self.has_new_asks = true;
    }

    /// A task that does not succeed is tried again without limit.
    fn act_on_fetched(&mut self, now: Millis, topology: &Topology) {
        let mut failed = Vec::new();
        for (container, exit) in self.fetched.completed.drain(..) {
            match self.running.remove(container) {
                Some(task) if exit == Exit::SUCCESS => self.graph.task_done(now, task.stage),
                task => failed.extend(task),
            }
        }
        for container in self.fetched.granted.drain(..) {
            let Some(task) = self.backlog.take_oldest_for(container.key) else { continue };
            self.running.insert(container.id, task);
            let launch = self.assignment.launch(&container, task, Locality::Node);
            let duration_ms = launch.duration_ms.min(self.stops_at - now).max(0);
            self.launches.push(Action::Start(Launch { duration_ms, ..launch }));
        }
        failed.into_iter().for_each(|task| self.ask(task.alone(), topology));
    }

    /// The call with which it registers falls between steps.
    fn is_step(&self, now: Millis) -> bool {
        self.rhythm.next(now) == now
    }

    /// A stream job finishes one step after it has stopped its tasks.
    fn finishes_from(&self) -> Millis {
        if self.graph.is_done() { 0 } else { (self.stops_at + self.rhythm.interval_ms).min(NEVER) }
    }
}

impl Master for SlsMaster {
    fn begin_attempt(&mut self, _: Millis, topology: &Topology, _: &[(ContainerId, Exit)]) {
        self.graph.begin(self.assignment.submitted_at);
        self.fetched = Reply::default();
        self.running.take_all().for_each(|task| self.ask(task.alone(), topology));
        self.resync();
    }

    fn resync(&mut self) {
        self.backlog.resend();
        self.has_new_asks = true;
    }

    fn request(&mut self, now: Millis, topology: &Topology, request: &mut Request) {
        if !self.is_step(now) {
            return;
        }
        self.act_on_fetched(now, topology);
        while let Some(tasks) = self.graph.pop_due(now) {
            self.ask(tasks, topology);
        }
        if std::mem::take(&mut self.has_new_asks) {
            self.backlog.send(request);
        }
    }

    fn receive(&mut self, now: Millis, _: &Topology, reply: &Reply, actions: &mut Vec<Action>) {
        self.fetched.granted.extend(&reply.granted);
        self.fetched.completed.extend(&reply.completed);
        actions.append(&mut self.launches);
        if self.is_step(now) && self.finishes_from() <= now {
            actions.push(Action::Finish(Ok(()), 0));
        }
    }

    fn plans(&self) -> Plans {
        let has_news = self.has_new_asks || !self.fetched.granted.is_empty() || !self.fetched.completed.is_empty();
        let heartbeat_from = if has_news { 0 } else { self.graph.next_due_at().min(self.finishes_from()) };
        Plans::heartbeat(self.rhythm, heartbeat_from)
    }
}
