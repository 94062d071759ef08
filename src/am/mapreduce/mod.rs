//! MapReduce's ApplicationMaster: all maps at once, reduces as the maps get done, retries and speculative copies.

mod blacklist;
mod outputs;
mod reduces;
mod speculation;

use std::collections::VecDeque;

use super::backlog::{Backlog, LineId, Shape, Ticket};
use super::by_container::ByContainer;
use super::failures::Failures;
use super::{Action, Assignment, Master, Plans, TaskRef, Topology};
use crate::model::{ContainerId, Exit, Locality, Millis, NEVER, NodeId, Resource, Rhythm, prefetch};
use crate::rm::{Container, Reply, Request};
use crate::workload::MapReduce;
use blacklist::Blacklist;
use outputs::Outputs;
use speculation::Speculator;

/// The stages, as positions in [`MapReduceMaster::phases`] too.
const MAP: usize = 0;
const REDUCE: usize = 1;

const RETRIED_MAP_PRIORITY: i32 = 5;
const REDUCE_PRIORITY: i32 = 10;

pub(super) struct MapReduceMaster {
    phases: [Phase; 2],
    running: ByContainer<Attempt>,
    backlog: Backlog<TaskRef>,
    rhythm: Rhythm,
    /// When the maps will be asked for; [`NEVER`] once they have been.
    ask_maps_at: Millis,
    /// The reduces that are held back, the next to be asked for first.
    pending: VecDeque<u32>,
    /// The maps that must be done before any reduce is asked for; 0 once they have been.
    slow_start_maps: u32,
    /// The containers of reduces that wait for the last map, oldest first. Some may have ended.
    shuffling: VecDeque<ContainerId>,
    /// When reduces can begin their own work; [`NEVER`] until each map has been done.
    reduce_from: Millis,
    maps_waiting_since: Millis,
    /// When to look at the headroom even without news.
    look_at: Millis,
    has_asked_headroom: bool,
    /// Empty unless there are reduces.
    outputs: Outputs,
    retried_maps: LineId,
    speculator: Speculator,
    blacklist: Blacklist,
    failures: Failures,
    max_failures: u32,
    has_begun: bool,
    assignment: Assignment,
}

/// The maps or the reduces. A task with a speculative copy counts twice in `waiting` and `assigned`.
struct Phase {
    total: u32,
    done: u32,
    waiting: u32,
    assigned: u32,
    size: Resource,
    /// The lines for tasks without hosts and with them.
    lines: [LineId; 2],
}

/// A task in a container.
#[derive(Clone, Copy)]
struct Attempt {
    task: TaskRef,
    node: NodeId,
    distance: Locality,
    start: Millis,
    /// [`NEVER`] for a reduce that waits for maps.
    end: Millis,
}

impl Phase {
    fn new(assignment: &Assignment, stage: usize, backlog: &mut Backlog<TaskRef>) -> Self {
        let Some(spec) = assignment.job.stages.get(stage) else {
            return Self { total: 0, ..Self::new(assignment, MAP, backlog) };
        };
        let mut shape = assignment.shape(stage as u32);
        if stage == REDUCE {
            shape.priority = spec.priority.unwrap_or(REDUCE_PRIORITY);
        }
        let relaxed = backlog.new_line(shape);
        let local = if spec.strict_locality { backlog.new_line(Shape { is_strict: true, ..shape }) } else { relaxed };
        let total = spec.tasks.len() as u32;
        Self { total, done: 0, waiting: 0, assigned: 0, size: shape.size, lines: [relaxed, local] }
    }
}

impl MapReduceMaster {
    pub fn new(assignment: Assignment, settings: &MapReduce) -> Self {
        let mut backlog = Backlog::default();
        let phases = [MAP, REDUCE].map(|stage| Phase::new(&assignment, stage, &mut backlog));
        let [maps, reduces] = phases.each_ref().map(|phase| phase.total);
        let stages = &assignment.job.stages;
        // The duration of a real command says nothing of its progress.
        let speculates = settings.speculation && stages.iter().all(|stage| stage.command.is_none());
        Self {
            retried_maps: backlog.new_line(Shape { priority: RETRIED_MAP_PRIORITY, ..assignment.shape(MAP as u32) }),
            phases,
            running: ByContainer::default(),
            backlog,
            rhythm: assignment.rhythm(0),
            ask_maps_at: 0,
            pending: (0..reduces).collect(),
            slow_start_maps: if reduces > 0 {
                ((settings.slow_start * maps as f32).ceil() as u32).min(maps)
            } else {
                0
            },
            shuffling: VecDeque::new(),
            reduce_from: NEVER,
            maps_waiting_since: 0,
            look_at: NEVER,
            has_asked_headroom: false,
            outputs: Outputs::default(),
            speculator: Speculator::new(speculates, [maps, reduces]),
            blacklist: Blacklist::new(&assignment),
            failures: Failures::default(),
            max_failures: settings.max_task_attempts,
            has_begun: false,
            assignment,
        }
    }

    /// An urgent map has no locality, and goes before the reduces.
    #[inline]
    fn ask(&mut self, now: Millis, task: TaskRef, is_urgent: bool, topology: &Topology) -> Ticket {
        let (phase, hosts) = (&mut self.phases[task.stage as usize], self.assignment.hosts(task));
        if task.stage as usize == MAP && phase.waiting == 0 {
            self.maps_waiting_since = now;
        }
        phase.waiting += 1;
        let may_run_anywhere = hosts.is_empty() || phase.lines[0] == phase.lines[1];
        if is_urgent && may_run_anywhere {
            return self.backlog.add(self.retried_maps, task, &[], topology);
        }
        self.backlog.add(phase.lines[usize::from(!hosts.is_empty())], task, hosts, topology)
    }

    /// The task has lost an attempt, and needs another unless it has a copy.
    fn retry(&mut self, now: Millis, task: TaskRef, topology: &Topology) {
        if self.speculator.part_twins(task).is_some() {
            return;
        }
        match (task.stage as usize, self.failures.has_failed(task)) {
            (MAP, has_failed) => _ = self.ask(now, task, has_failed, topology),
            (_, true) => self.pending.push_front(task.index),
            (_, false) => self.pending.push_back(task.index),
        }
    }

    #[inline]
    fn forget(&mut self, container: ContainerId) -> Option<Attempt> {
        let attempt = self.running.remove(container)?;
        self.phases[attempt.task.stage as usize].assigned -= 1;
        Some(attempt)
    }

    fn stop(&mut self, container: ContainerId, actions: &mut Vec<Action>) -> Option<Attempt> {
        let attempt = self.forget(container)?;
        actions.push(Action::Stop(container, attempt.node, Exit::STOPPED_BY_MASTER));
        Some(attempt)
    }

    #[inline]
    fn succeed(&mut self, container: ContainerId, actions: &mut Vec<Action>) {
        let Some(attempt) = self.forget(container) else { return };
        let stage = attempt.task.stage as usize;
        self.phases[stage].done += 1;
        if stage == MAP && self.phases[REDUCE].total > 0 {
            self.outputs.add(attempt.task.index, attempt.node);
        }
        self.speculator.note_success(stage, attempt.end - attempt.start);
        self.end_race(attempt.task, container, actions);
    }

    fn fail(&mut self, now: Millis, container: ContainerId, exit: Exit, topology: &Topology) -> Result<(), String> {
        let Some(attempt) = self.forget(container) else { return Ok(()) };
        self.failures.count(attempt.task, exit, self.max_failures)?;
        if !exit.is_blameless() {
            self.blacklist.note_failure(topology.node(attempt.node).host, topology.nodes.len());
        }
        self.retry(now, attempt.task, topology);
        Ok(())
    }

    /// Runs the maps again whose output went with a node.
    fn redo_lost_maps(&mut self, now: Millis, topology: &Topology) {
        for index in self.outputs.take_lost(now) {
            self.phases[MAP].done -= 1;
            self.look_at = now;
            self.ask(now, TaskRef { stage: MAP as u32, index }, true, topology);
        }
    }

    #[inline]
    fn assign(&mut self, now: Millis, granted: &[Container], topology: &Topology, actions: &mut Vec<Action>) {
        let granted = self.blacklist.screen(granted, topology, |barred| self.backlog.turn_down(barred));
        let start = now + self.assignment.launch_ms;
        self.backlog.assign(&granted, topology, |container, task, mut distance| {
            if container.key.priority == RETRIED_MAP_PRIORITY {
                distance = topology.distance(self.assignment.hosts(task), container.node);
            }
            let (launch, stage) = (self.assignment.launch(container, task, distance), task.stage as usize);
            let phase = &mut self.phases[stage];
            (phase.waiting, phase.assigned) = (phase.waiting - 1, phase.assigned + 1);
            self.speculator.note_launch(task, container.id);
            let mut attempt = Attempt { task, node: container.node, distance, start, end: NEVER };
            if stage == MAP {
                attempt.end = start + launch.duration_ms;
                actions.push(Action::Start(launch));
            } else {
                self.shuffling.push_back(container.id);
                actions.push(Action::Open(container.id, container.node));
            }
            self.speculator.note_end(stage, container.id, attempt.end, phase.waiting);
            self.running.insert(container.id, attempt);
        });
    }

    /// Once the reduces are done, no map is needed any more.
    fn is_done(&self) -> bool {
        let last = &self.phases[if self.phases[REDUCE].total > 0 { REDUCE } else { MAP }];
        last.done == last.total && self.ask_maps_at == NEVER
    }

    fn successes_to_ignore(&self) -> u32 {
        let [maps, reduces] = &self.phases;
        if self.watches_headroom() || self.speculator.has_twins() || self.outputs.lost_count() > 0 {
            return 0;
        }
        let of_phase = |stage: usize| {
            let phase = &self.phases[stage];
            let until_news = (phase.total - phase.done).min(self.speculator.successes_until_scan(stage));
            if phase.assigned > 0 { until_news } else { u32::MAX }
        };
        let until_slow_start =
            if self.slow_start_maps > 0 { self.slow_start_maps.saturating_sub(maps.done) } else { u32::MAX };
        let could_starve = maps.waiting > 0 && reduces.waiting + reduces.assigned > 0;
        let until_starved = if could_starve { maps.assigned } else { u32::MAX };
        of_phase(MAP).min(of_phase(REDUCE)).min(until_slow_start).min(until_starved).saturating_sub(1)
    }
}

impl Master for MapReduceMaster {
    /// A later attempt keeps the tasks that are done.
    fn begin_attempt(&mut self, now: Millis, topology: &Topology, unheard: &[(ContainerId, Exit)]) {
        (self.rhythm.since, self.look_at) = (now, now);
        if !std::mem::replace(&mut self.has_begun, true) {
            self.ask_maps_at = now + self.assignment.stage(MAP as u32).delay_ms;
        }
        for (container, _) in unheard.iter().filter(|(_, exit)| *exit == Exit::SUCCESS) {
            self.succeed(*container, &mut Vec::new());
        }
        for attempt in self.running.take_all() {
            self.phases[attempt.task.stage as usize].assigned -= 1;
            self.retry(now, attempt.task, topology);
        }
        self.shuffling.clear();
        self.speculator.forget_containers();
        self.blacklist = Blacklist::new(&self.assignment);
        self.backlog.begin_attempt();
    }

    fn resync(&mut self) {
        self.backlog.resend();
        self.blacklist.resend();
    }

    fn request(&mut self, now: Millis, topology: &Topology, request: &mut Request) {
        if self.ask_maps_at <= now {
            (self.ask_maps_at, self.look_at) = (NEVER, now);
            self.backlog.reserve(self.phases[MAP].lines[1], &self.assignment.stage(MAP as u32).tasks, topology);
            for index in 0..self.phases[MAP].total {
                self.ask(now, TaskRef { stage: MAP as u32, index }, false, topology);
            }
        }
        self.has_asked_headroom = self.watches_headroom();
        request.wants_headroom |= self.has_asked_headroom;
        self.backlog.send(request);
        self.blacklist.send(request);
    }

    fn receive(&mut self, now: Millis, topology: &Topology, reply: &Reply, actions: &mut Vec<Action>) {
        self.running.prefetch(&reply.completed);
        for &(container, exit) in &reply.completed {
            if exit == Exit::SUCCESS {
                self.succeed(container, actions);
            } else if let Err(cause) = self.fail(now, container, exit, topology) {
                return actions.push(Action::Finish(Err(cause), self.assignment.exit_ms));
            }
        }
        if self.is_done() {
            return actions.push(Action::Finish(Ok(()), self.assignment.exit_ms));
        }
        if self.outputs.has_lost_nodes() {
            self.redo_lost_maps(now, topology);
        }
        self.assign(now, &reply.granted, topology, actions);
        if self.look_at <= now || !reply.granted.is_empty() || !reply.completed.is_empty() {
            self.steer_reduces(now, reply.headroom, topology, actions);
        }
        self.speculate(now, topology);
    }

    fn prefetch(&self) {
        self.backlog.prefetch();
        prefetch(&self.assignment.job.stages);
    }

    fn plans(&self) -> Plans {
        let has_news = self.backlog.has_news() || self.blacklist.has_news() || self.outputs.has_lost_nodes();
        let acts_from = if has_news { 0 } else { self.ask_maps_at.min(self.speculator.scan_at()) };
        Plans {
            is_polling: self.look_at < acts_from,
            successes_to_ignore: self.successes_to_ignore(),
            ..Plans::heartbeat(self.rhythm, acts_from.min(self.look_at))
        }
    }

    fn revise_end(&mut self, container: ContainerId, end: Millis) {
        if let Some(attempt) = self.running.get_mut(container) {
            attempt.end = end;
            let stage = attempt.task.stage as usize;
            self.speculator.note_end(stage, container, end, self.phases[stage].waiting);
        }
    }

    fn node_lost(&mut self, node: NodeId) {
        if self.has_begun && self.phases[REDUCE].total > 0 {
            self.outputs.lose(node);
        }
    }
}
