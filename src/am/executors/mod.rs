//! An ApplicationMaster that runs its tasks in long-lived containers: Spark's executors, or Tez's reused containers.
//!
//! Executors tell it directly when a task ends, so tasks are handed out between its heartbeats.

mod pool;
mod target;

use std::collections::VecDeque;

use super::backlog::{Backlog, LineId, Shape};
use super::failures::{DEFAULT_MAX_FAILURES, Failures};
use super::graph::StageGraph;
use super::line::Line;
use super::{Action, Assignment, Launch, Master, Plans, TaskEnd, TaskRef, Topology};
use crate::model::{AskKey, ContainerId, Exit, Locality, Millis, NEVER, Resource};
use crate::rm::{Reply, Request};
use crate::workload::Executors;
use pool::Pool;
use target::{Beat, Target};

/// Spark's `spark.yarn.scheduler.heartbeat.interval-ms`.
const SPARK_HEARTBEAT_MS: Millis = 3000;
/// Spark's `spark.network.timeout`, after which a silent executor is given up.
const SILENCE_MS: Millis = 120_000;
const DEFAULT_PRIORITY: i32 = 1;

pub(super) struct ExecutorsMaster {
    pool: Pool,
    /// The tasks that wait for a slot. Their rows are never sent.
    queue: Line<TaskRef>,
    graph: StageGraph,
    target: Target,
    beat: Beat,
    asks: Backlog<()>,
    line: LineId,
    /// The task whose hosts the next ask for an executor will name.
    next_hint: TaskRef,
    /// The executors that have stopped answering, each with the time at which it is given up.
    silent: VecDeque<(Millis, ContainerId)>,
    /// When the driver's work after the last task is over.
    done_at: Millis,
    outcome: Option<Result<(), String>>,
    failures: Failures,
    settings: Executors,
    assignment: Assignment,
}

impl ExecutorsMaster {
    pub fn new(assignment: Assignment, settings: &Executors) -> Self {
        let first = assignment.job.stages.first();
        let shape = Shape {
            priority: first.and_then(|stage| stage.priority).unwrap_or(DEFAULT_PRIORITY),
            size: assignment.executor_size,
            label: assignment.stages.first().and_then(|(_, label)| *label),
            is_strict: false,
        };
        let mut asks = Backlog::default();
        let beat = match is_spark(settings) {
            true => Beat::backing_off(assignment.job.master.heartbeat_ms.unwrap_or(SPARK_HEARTBEAT_MS).max(1)),
            false => Beat::steady(assignment.heartbeat_ms),
        };
        Self {
            pool: Pool::new(settings),
            queue: empty_queue(),
            graph: StageGraph::new(&assignment.job),
            target: Target::new(settings),
            beat,
            line: asks.new_line(shape),
            asks,
            next_hint: TaskRef { stage: 0, index: u32::MAX },
            silent: VecDeque::new(),
            done_at: NEVER,
            outcome: None,
            failures: Failures::default(),
            settings: settings.clone(),
            assignment,
        }
    }

    #[inline]
    fn enqueue(&mut self, task: TaskRef, topology: &Topology) {
        self.queue.add(task, self.assignment.hosts(task), topology);
    }

    /// Takes an executor out of the pool, if it is there, and has its tasks run elsewhere.
    fn drop_executor(&mut self, container: ContainerId, topology: &Topology) -> bool {
        let Some(tasks) = self.pool.remove(container) else { return false };
        tasks.into_iter().flatten().for_each(|task| self.enqueue(task, topology));
        true
    }

    /// Does all that follows from a change: stages start, tasks get slots, idle executors go, and the target moves.
    #[inline]
    fn settle(&mut self, now: Millis, topology: &Topology, actions: &mut Vec<Action>) {
        if self.outcome.is_some() {
            return;
        }
        while let Some((stage, indexes)) = self.graph.pop_due(now) {
            if self.queue.waiting() == 0 {
                self.queue = empty_queue();
            }
            indexes.for_each(|index| self.enqueue(TaskRef { stage, index }, topology));
            self.next_hint = TaskRef { stage, index: 0 };
            self.target.thaw();
        }
        self.pool.fill(&mut self.queue, topology, |seat, task, distance| {
            let (container, node, slot) = (seat.container, seat.node, Some(seat.slot));
            let launch =
                Launch { container, node, task, slot, duration_ms: self.assignment.duration_ms(task), distance };
            actions.push(Action::Run(launch, (seat.ready_at - now).max(0)));
        });
        while let Some((container, node)) = self.pool.retire_idle(now) {
            actions.push(Action::Stop(container, node, Exit::SUCCESS));
            self.target.thaw();
        }
        let has_moved = self.target.follow(now, &self.settings, self.queue.waiting(), &self.pool);
        self.beat.follow(now, has_moved, self.target.count() > self.pool.count());
        if self.graph.is_done() {
            self.done_at = self.done_at.min(now + self.assignment.exit_ms);
        }
        if self.done_at <= now {
            self.conclude(now, Ok(()));
        }
    }

    fn conclude(&mut self, now: Millis, outcome: Result<(), String>) {
        self.outcome.get_or_insert(outcome);
        self.beat.restart(now);
    }

    /// How many more executors to ask for. If negative, how many asks to withdraw.
    #[inline]
    fn missing(&self) -> i64 {
        i64::from(self.target.count().saturating_sub(self.pool.count())) - i64::from(self.asks.waiting(self.line))
    }
}

impl Master for ExecutorsMaster {
    /// Spark starts again from the beginning. Tez keeps the tasks that are done.
    fn begin_attempt(&mut self, now: Millis, topology: &Topology, _: &[(ContainerId, Exit)]) {
        let lost = std::mem::replace(&mut self.pool, Pool::new(&self.settings));
        if is_spark(&self.settings) {
            (self.graph, self.queue) = (StageGraph::new(&self.assignment.job), empty_queue());
            (self.target, self.failures) = (Target::new(&self.settings), Failures::default());
            (self.done_at, self.outcome) = (NEVER, None);
        } else {
            lost.tasks().for_each(|task| self.enqueue(task, topology));
        }
        self.silent.clear();
        self.asks.begin_attempt();
        self.graph.begin(now);
        self.beat.restart(now);
        // An empty pool has nothing to start or stop.
        self.settle(now, topology, &mut Vec::new());
    }

    fn resync(&mut self) {
        self.asks.resend();
    }

    fn request(&mut self, _: Millis, topology: &Topology, request: &mut Request) {
        let missing = self.missing();
        for _ in 0..missing {
            let TaskRef { stage, index } = self.next_hint;
            let stage = self.assignment.job.stages.get(stage as usize);
            self.asks.add(self.line, (), stage.map_or(&[], |stage| stage.tasks.hosts(index as usize)), topology);
            self.next_hint.index = index.saturating_add(self.settings.slots);
        }
        for _ in missing..0 {
            self.asks.take_oldest(self.line);
        }
        self.asks.send(request);
    }

    fn receive(&mut self, now: Millis, topology: &Topology, reply: &Reply, actions: &mut Vec<Action>) {
        let mut has_news = !reply.granted.is_empty();
        for (container, _) in &reply.completed {
            has_news |= self.drop_executor(*container, topology);
        }
        self.asks.assign(&reply.granted, topology, |container, (), _: Locality| {
            self.pool.add(container, now, now + self.assignment.launch_ms);
            actions.push(Action::Open(container.id, container.node));
        });
        if has_news {
            self.settle(now, topology, actions);
        }
        if let Some(outcome) = self.outcome.clone() {
            actions
                .extend(self.pool.containers().map(|(container, node)| Action::Stop(container, node, Exit::SUCCESS)));
            // It outlasts its executors, whose end would otherwise look like a loss.
            actions.push(Action::Finish(outcome, 1));
        }
    }

    fn plans(&self) -> Plans {
        let has_news = self.outcome.is_some() || self.missing() != 0 || self.asks.has_news();
        let gives_up_at = self.silent.front().map_or(NEVER, |(at, _)| *at);
        let alarms =
            [self.graph.next_due_at(), self.target.grows_at(), self.pool.retires_at(), gives_up_at, self.done_at];
        Plans {
            alarm_at: alarms.into_iter().min().filter(|_| self.outcome.is_none()).unwrap_or(NEVER),
            // An executor succeeds only when it is told to stop.
            successes_to_ignore: u32::MAX,
            ..Plans::heartbeat(self.beat.rhythm(), if has_news { 0 } else { NEVER })
        }
    }

    fn alarm(&mut self, now: Millis, topology: &Topology, actions: &mut Vec<Action>) {
        while let Some((_, container)) = self.silent.pop_front_if(|(at, _)| *at <= now) {
            if self.drop_executor(container, topology) {
                self.asks.release(container);
            }
        }
        self.settle(now, topology, actions);
    }

    fn task_ended(&mut self, now: Millis, topology: &Topology, end: TaskEnd, actions: &mut Vec<Action>) {
        let Some((task, node)) = self.pool.vacate(now, end.container, end.slot) else { return };
        if end.exit == Exit::SUCCESS {
            self.graph.task_done(now, task.stage);
        } else if let Err(cause) = self.failures.count(task, end.exit, DEFAULT_MAX_FAILURES) {
            self.conclude(now, Err(cause));
        } else {
            self.enqueue(task, topology);
        }
        // The memory limit is the container's, so the whole executor is killed.
        if end.exit == Exit::OVER_PHYSICAL_MEMORY && self.drop_executor(end.container, topology) {
            actions.push(Action::Stop(end.container, node, end.exit));
        }
        self.settle(now, topology, actions);
    }

    fn lose_contact(&mut self, now: Millis, container: ContainerId) {
        self.silent.push_back((now + SILENCE_MS, container));
    }
}

/// Tez asks for all that it needs at once.
fn is_spark(settings: &Executors) -> bool {
    settings.backlog_ms > 0
}

fn empty_queue() -> Line<TaskRef> {
    Line::new(AskKey::of(0), Shape { priority: 0, size: Resource::ZERO, label: None, is_strict: false })
}
