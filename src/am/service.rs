//! A long-running service: each task is a container that is kept up for its duration, and replaced however often it
//! is lost. The durations of a stage count from the start of its first container.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::backlog::{Backlog, Ticket};
use super::by_container::ByContainer;
use super::graph::StageGraph;
use super::{Action, Assignment, Launch, Master, Plans, TaskRef, Topology};
use crate::model::{ContainerId, Exit, Locality, Millis, NEVER, NodeId, Rhythm};
use crate::rm::{Reply, Request};

pub(super) struct ServiceMaster {
    assignment: Assignment,
    rhythm: Rhythm,
    graph: StageGraph,
    backlog: Backlog<TaskRef>,
    running: ByContainer<TaskRef>,
    /// Each task whose time is not up.
    instances: FxHashMap<TaskRef, Instance>,
    /// By stage.
    started_at: Vec<Millis>,
    ends: BinaryHeap<Reverse<(Millis, TaskRef)>>,
}

enum Instance {
    Waiting(Ticket),
    Running(ContainerId, NodeId),
}

impl ServiceMaster {
    pub fn new(assignment: Assignment) -> Self {
        Self {
            rhythm: assignment.rhythm(0),
            graph: StageGraph::new(&assignment.job),
            backlog: Backlog::default(),
            running: ByContainer::default(),
            instances: FxHashMap::default(),
            started_at: vec![NEVER; assignment.stages.len()],
            ends: BinaryHeap::new(),
            assignment,
        }
    }

    fn ask(&mut self, tasks: (u32, std::ops::Range<u32>), topology: &Topology) {
        self.assignment.ask(&mut self.backlog, tasks, topology, |task, ticket| {
            self.instances.insert(task, Instance::Waiting(ticket));
        });
    }
}

impl Master for ServiceMaster {
    fn begin_attempt(&mut self, now: Millis, topology: &Topology, _: &[(ContainerId, Exit)]) {
        self.rhythm.since = now;
        self.graph.begin(now);
        self.running.take_all().for_each(|task| self.ask(task.alone(), topology));
        self.backlog.begin_attempt();
    }

    fn resync(&mut self) {
        self.backlog.resend();
    }

    fn request(&mut self, now: Millis, topology: &Topology, request: &mut Request) {
        while let Some(tasks) = self.graph.pop_due(now) {
            self.ask(tasks, topology);
        }
        self.backlog.send(request);
    }

    fn receive(&mut self, now: Millis, topology: &Topology, reply: &Reply, actions: &mut Vec<Action>) {
        for (container, _) in &reply.completed {
            self.running.remove(*container).into_iter().for_each(|task| self.ask(task.alone(), topology));
        }
        let start = now + self.assignment.launch_ms;
        self.backlog.assign(&reply.granted, topology, |container, task, _| {
            let started_at = &mut self.started_at[task.stage as usize];
            if *started_at == NEVER {
                *started_at = start;
                let durations_ms = self.assignment.stage(task.stage).tasks.durations_ms().zip(0..);
                self.ends.extend(durations_ms.map(|(ms, index)| Reverse((start + ms, TaskRef { index, ..task }))));
            }
            self.running.insert(container.id, task);
            self.instances.insert(task, Instance::Running(container.id, container.node));
            let launch = self.assignment.launch(container, task, Locality::Node);
            actions.push(Action::Start(Launch {
                duration_ms: (*started_at + launch.duration_ms - start).max(0),
                ..launch
            }));
        });
        if self.graph.is_done() {
            actions.push(Action::Finish(Ok(()), self.assignment.exit_ms));
        }
    }

    fn plans(&self) -> Plans {
        let has_news = self.backlog.has_news() || self.graph.is_done();
        Plans {
            alarm_at: self.ends.peek().map_or(NEVER, |Reverse((end, _))| *end),
            ..Plans::heartbeat(self.rhythm, if has_news { 0 } else { self.graph.next_due_at() })
        }
    }

    fn alarm(&mut self, now: Millis, _: &Topology, actions: &mut Vec<Action>) {
        while let Some(&Reverse((_, task))) = self.ends.peek().filter(|Reverse((end, _))| *end <= now) {
            self.ends.pop();
            match self.instances.remove(&task) {
                Some(Instance::Waiting(ticket)) => self.backlog.cancel(ticket),
                Some(Instance::Running(container, node)) => {
                    self.running.remove(container);
                    actions.push(Action::Stop(container, node, Exit::SUCCESS));
                }
                None => {}
            }
            self.graph.task_done(now, task.stage);
        }
    }
}
