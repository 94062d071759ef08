//! The plain ApplicationMaster: a container for each task, and a stage asked for once those before it are done.

use super::backlog::Backlog;
use super::by_container::ByContainer;
use super::failures::{DEFAULT_MAX_FAILURES, Failures};
use super::graph::StageGraph;
use super::{Action, Assignment, Master, Plans, TaskRef, Topology};
use crate::model::{ContainerId, Exit, Millis, Rhythm, prefetch};
use crate::rm::{Reply, Request};

pub(super) struct StagesMaster {
    assignment: Assignment,
    rhythm: Rhythm,
    graph: StageGraph,
    backlog: Backlog<TaskRef>,
    running: ByContainer<TaskRef>,
    failures: Failures,
}

impl StagesMaster {
    pub fn new(assignment: Assignment) -> Self {
        Self {
            rhythm: assignment.rhythm(0),
            graph: StageGraph::new(&assignment.job),
            assignment,
            backlog: Backlog::default(),
            running: ByContainer::default(),
            failures: Failures::default(),
        }
    }
}

impl Master for StagesMaster {
    /// A later attempt keeps the tasks that are done, as MapReduce and Tez do.
    fn begin_attempt(&mut self, now: Millis, topology: &Topology, unheard: &[(ContainerId, Exit)]) {
        self.rhythm.since = now;
        self.graph.begin(now);
        for (container, _) in unheard.iter().filter(|(_, exit)| *exit == Exit::SUCCESS) {
            self.running.remove(*container).into_iter().for_each(|task| self.graph.task_done(now, task.stage));
        }
        for task in self.running.take_all() {
            self.assignment.ask(&mut self.backlog, task.alone(), topology, |_, _| {});
        }
        self.backlog.begin_attempt();
    }

    fn resync(&mut self) {
        self.backlog.resend();
    }

    fn request(&mut self, now: Millis, topology: &Topology, request: &mut Request) {
        while let Some(tasks) = self.graph.pop_due(now) {
            self.assignment.ask(&mut self.backlog, tasks, topology, |_, _| {});
        }
        self.backlog.send(request);
    }

    fn receive(&mut self, now: Millis, topology: &Topology, reply: &Reply, actions: &mut Vec<Action>) {
        self.running.prefetch(&reply.completed);
        for &(container, exit) in &reply.completed {
            let Some(task) = self.running.remove(container) else { continue };
            if exit == Exit::SUCCESS {
                self.graph.task_done(now, task.stage);
            } else if let Err(cause) = self.failures.count(task, exit, DEFAULT_MAX_FAILURES) {
                return actions.push(Action::Finish(Err(cause), self.assignment.exit_ms));
            } else {
                self.assignment.ask(&mut self.backlog, task.alone(), topology, |_, _| {});
            }
        }
        self.backlog.assign(&reply.granted, topology, |container, task, distance| {
            self.running.insert(container.id, task);
            actions.push(Action::Start(self.assignment.launch(container, task, distance)));
        });
        if self.graph.is_done() {
            actions.push(Action::Finish(Ok(()), self.assignment.exit_ms));
        }
    }

    fn prefetch(&self) {
        self.backlog.prefetch();
        self.graph.prefetch();
        prefetch(&self.assignment.job.stages);
    }

    fn plans(&self) -> Plans {
        let heartbeat_from = if self.backlog.has_news() { 0 } else { self.graph.next_due_at() };
        Plans { successes_to_ignore: self.graph.slack(), ..Plans::heartbeat(self.rhythm, heartbeat_from) }
    }
}
