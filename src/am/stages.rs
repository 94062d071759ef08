//! The plain ApplicationMaster: a container for each task, and a stage asked for once those before it are done.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::backlog::{Backlog, Shape};
use super::{Action, Assignment, Launch, Master, Rhythm, TaskRef, Topology};
use crate::model::{Exit, Millis, NEVER};
use crate::rm::{Reply, Request};

/// The priority of MapReduce's maps, for a stage that states none.
const DEFAULT_PRIORITY: i32 = 20;
/// The failures of one task that fail the job, as in MapReduce and Spark.
const MAX_TASK_FAILURES: u32 = 4;

pub(super) struct StagesMaster {
    assignment: Assignment,
    rhythm: Rhythm,
    progress: Vec<Progress>,
    unfinished_stages: usize,
    /// The stages that no longer wait for others, each with the end of its delay.
    ready: BinaryHeap<Reverse<(Millis, u32)>>,
    backlog: Backlog<TaskRef>,
    /// Tasks whose container was lost, to be asked for again.
    lost: Vec<TaskRef>,
    /// By container number.
    running: FxHashMap<u64, TaskRef>,
    failures: FxHashMap<(u32, u32), u32>,
    has_begun: bool,
}

struct Progress {
    unfinished_tasks: usize,
    unfinished_before: usize,
    followers: Vec<u32>,
}

impl StagesMaster {
    pub fn new(assignment: Assignment) -> Self {
        let stages = &assignment.job.stages;
        let mut progress: Vec<_> = (stages.iter())
            .map(|stage| Progress {
                unfinished_tasks: stage.tasks.len(),
                unfinished_before: stage.after.len(),
                followers: Vec::new(),
            })
            .collect();
        for (position, stage) in stages.iter().enumerate() {
            stage.after.iter().for_each(|before| progress[*before].followers.push(position as u32));
        }
        Self {
            rhythm: Rhythm { since: 0, interval_ms: assignment.heartbeat_ms },
            unfinished_stages: stages.len(),
            progress,
            assignment,
            ready: BinaryHeap::new(),
            backlog: Backlog::default(),
            lost: Vec::new(),
            running: FxHashMap::default(),
            failures: FxHashMap::default(),
            has_begun: false,
        }
    }

    /// Asks for some tasks of one stage.
    fn ask(&mut self, stage: u32, indexes: impl Iterator<Item = u32>, topology: &Topology) {
        let spec = &self.assignment.job.stages[stage as usize];
        let (size, label) = self.assignment.stages[stage as usize];
        let shape = Shape { priority: spec.priority.unwrap_or(DEFAULT_PRIORITY), size, label, is_strict: false };
        let relaxed = self.backlog.line(shape);
        let local = if spec.strict_locality { self.backlog.line(Shape { is_strict: true, ..shape }) } else { relaxed };
        for index in indexes {
            let hosts = spec.tasks.hosts(index as usize);
            self.backlog.add(if hosts.is_empty() { relaxed } else { local }, TaskRef { stage, index }, hosts, topology);
        }
    }

    fn make_ready(&mut self, now: Millis, stage: u32) {
        self.ready.push(Reverse((now + self.assignment.job.stages[stage as usize].delay_ms, stage)));
    }

    fn finish_stage(&mut self, now: Millis, stage: u32) {
        self.unfinished_stages -= 1;
        for follower in std::mem::take(&mut self.progress[stage as usize].followers) {
            self.progress[follower as usize].unfinished_before -= 1;
            if self.progress[follower as usize].unfinished_before == 0 {
                self.make_ready(now, follower);
            }
        }
    }

    fn task_ended(&mut self, now: Millis, task: TaskRef, exit: Exit) -> Result<(), String> {
        if exit == Exit::SUCCESS {
            self.progress[task.stage as usize].unfinished_tasks -= 1;
            if self.progress[task.stage as usize].unfinished_tasks == 0 {
                self.finish_stage(now, task.stage);
            }
            return Ok(());
        }
        if !exit.is_blameless() {
            let failures = self.failures.entry((task.stage, task.index)).or_default();
            *failures += 1;
            if *failures == MAX_TASK_FAILURES {
                return Err(format!("a task failed {MAX_TASK_FAILURES} times, last with exit status {}", exit.0));
            }
        }
        self.lost.push(task);
        Ok(())
    }
}

impl Master for StagesMaster {
    /// A later attempt keeps the tasks that are done, as MapReduce and Tez do.
    fn begin_attempt(&mut self, now: Millis) {
        self.rhythm.since = now;
        if !std::mem::replace(&mut self.has_begun, true) {
            for stage in 0..self.progress.len() as u32 {
                if self.progress[stage as usize].unfinished_before == 0 {
                    self.make_ready(now, stage);
                }
            }
        }
        self.lost.extend(self.running.drain().map(|(_, task)| task));
        self.lost.sort_unstable_by_key(|task| (task.stage, task.index));
        self.backlog.begin_attempt();
    }

    fn resync(&mut self) {
        self.backlog.resend();
    }

    fn request(&mut self, now: Millis, topology: &Topology, request: &mut Request) {
        for task in std::mem::take(&mut self.lost) {
            self.ask(task.stage, [task.index].into_iter(), topology);
        }
        while let Some(&Reverse((_, stage))) = self.ready.peek().filter(|Reverse((from, _))| *from <= now) {
            self.ready.pop();
            match self.progress[stage as usize].unfinished_tasks {
                0 => self.finish_stage(now, stage),
                tasks => self.ask(stage, 0..tasks as u32, topology),
            }
        }
        self.backlog.send(request);
    }

    fn receive(&mut self, now: Millis, topology: &Topology, reply: &Reply, actions: &mut Vec<Action>) {
        for &(container, exit) in &reply.completed {
            if let Some(task) = self.running.remove(&container.number)
                && let Err(cause) = self.task_ended(now, task, exit)
            {
                return actions.push(Action::Finish(Err(cause)));
            }
        }
        let stages = &self.assignment.job.stages;
        self.backlog.assign(&reply.granted, topology, |container, task, distance| {
            self.running.insert(container.id.number, task);
            let duration_ms = stages[task.stage as usize].tasks.durations_ms()[task.index as usize];
            actions.push(Action::Start(Launch {
                container: container.id,
                node: container.node,
                task,
                duration_ms,
                distance,
            }));
        });
        if self.unfinished_stages == 0 {
            actions.push(Action::Finish(Ok(())));
        }
    }

    fn needs_heartbeat_from(&self) -> Millis {
        if self.backlog.has_news() || !self.lost.is_empty() {
            return 0;
        }
        self.ready.peek().map_or(NEVER, |Reverse((from, _))| *from)
    }

    fn next_heartbeat(&self, from: Millis) -> Millis {
        self.rhythm.next(from)
    }
}
