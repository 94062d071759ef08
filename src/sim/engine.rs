//! The event loop.

use super::arrivals::Arrivals;
use super::calendar::Calendar;
use super::faults::{Fault, FaultState};
use super::jobs::RunningJob;
use super::{Ending, Machine, Observer, Options};
use crate::am::{Action, TaskEnd, Topology};
use crate::model::{AppId, AppTable, ContainerId, Exit, InputError, Millis, NEVER, NodeId};
use crate::nm::{NodeManager, Report};
use crate::rm::{Call, Change, Container, Overdue, Pace, Refusal, Request, ResourceManager};
use crate::scenario::{NodeSpec, Scenario};
use crate::transcript::Recorder;

/// A run is given up this long after the last thing that could still have got a job moving.
const STALL_MS: Millis = 3_600_000;

/// All that is scheduled ahead, in the order that it takes within one millisecond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Event {
    Exit(NodeId, ContainerId, Exit),
    /// A task ends inside an executor, in this slot.
    TaskEnd(NodeId, ContainerId, u32, Exit),
    /// The time that an ApplicationMaster was waiting for has come.
    Alarm(AppId),
    /// An ApplicationMaster's heartbeat, which is its registration too if it is the first.
    MasterCall(AppId),
    /// An application's lifetime may be over.
    Lifetime(AppId),
    /// The jobs that a job was waiting for have succeeded.
    Release,
    Fault(Fault),
}

impl Event {
    #[inline(always)]
    pub fn task_end(node: NodeId, container: ContainerId, slot: Option<u32>, exit: Exit) -> Self {
        slot.map_or(Self::Exit(node, container, exit), |slot| Self::TaskEnd(node, container, slot, exit))
    }
}

pub(super) struct Engine<'a> {
    pub scenario: &'a Scenario,
    pub rm: ResourceManager,
    pub now: Millis,
    pub calendar: Calendar<Event>,
    pub arrivals: Arrivals,
    pub jobs: AppTable<RunningJob>,
    /// By node.
    pub node_managers: Vec<NodeManager>,
    /// By node.
    pub node_specs: Vec<&'a NodeSpec>,
    pub topology: Topology,
    pub faults: FaultState,
    pub observer: &'a mut dyn Observer,
    pub machine: Option<&'a mut dyn Machine>,
    pub recorder: Option<Recorder>,
    /// The ApplicationMasters with lower numbers have had their turn in this millisecond.
    pub masters_passed: u32,
    /// The latest moment at which something is known to happen that could get a job moving.
    pub hope_until: Millis,
    /// The first error of the recorder or the machine. It ends the run.
    pub failure: Option<InputError>,
    next_sample_ms: Millis,
    /// Kept between calls for their memory.
    pub request: Request,
    pub report: Report,
    pub kill_orders: Vec<ContainerId>,
    pub actions: Vec<Action>,
}

impl<'a> Engine<'a> {
    pub fn new<'m: 'a>(
        scenario: &'a Scenario,
        options: &Options,
        observer: &'a mut dyn Observer,
        machine: Option<&'a mut (dyn Machine + 'm)>,
    ) -> Result<Self, InputError> {
        // Under a ceiling, a heartbeat that would have changed nothing may be delayed until it does.
        let has_ceiling = scenario.faults.allocations_per_second.is_some();
        let skips = !options.every_heartbeat && options.transcript.is_none() && !has_ceiling;
        let pace = if skips { Pace::Skipping } else { Pace::Every };
        let mut rm = match options.policy {
            Some(policy) => ResourceManager::with_policy(&scenario.conf, pace, policy)?,
            None => ResourceManager::new(&scenario.conf, pace)?,
        };
        let (arrivals, hosts) = Arrivals::open(scenario, &mut rm)?;
        Ok(Self {
            scenario,
            rm,
            now: 0,
            calendar: Calendar::default(),
            arrivals,
            jobs: AppTable::default(),
            node_managers: Vec::new(),
            node_specs: Vec::new(),
            faults: FaultState::default(),
            topology: Topology { hosts, nodes: Vec::new() },
            next_sample_ms: observer.next_sample_ms(),
            observer,
            machine: machine.map(|machine| machine as &mut dyn Machine),
            recorder: options
                .transcript
                .as_deref()
                .map(|folder| Recorder::create(folder, &scenario.conf))
                .transpose()?,
            masters_passed: 0,
            hope_until: 0,
            failure: None,
            request: Request::default(),
            report: Report::default(),
            kill_orders: Vec::new(),
            actions: Vec::new(),
        })
    }

    pub fn run(mut self) -> Result<(), InputError> {
        self.build_cluster()?;
        self.plan_faults()?;
        while !(self.jobs.is_empty() && self.arrivals.is_exhausted()) && self.step()? {
            if let Some(failure) = self.failure {
                return Err(failure);
            }
        }
        let deferred = self.arrivals.deferred.iter().map(|(app, _)| *app);
        for app in self.job_numbers().into_iter().chain(deferred) {
            let cause = "nothing that was still to happen could let it finish";
            self.observer.ended(self.now, app, Ending::Unfinished(cause.into()));
        }
        self.abandon_dependents();
        self.observer.finished(self.now, &self.rm);
        self.recorder.as_mut().map_or(Ok(()), Recorder::flush)
    }

    /// Does the next thing, and says whether there was one.
    #[inline]
    fn step(&mut self) -> Result<bool, InputError> {
        let event_at = self.calendar.next_at();
        let arrival_at = self.arrivals.next_at();
        let hope_until = self.hope_until.max(self.faults.repaired_at);
        let is_busy = self.machine.as_ref().is_some_and(|machine| machine.is_busy());
        let give_up_at = if arrival_at < NEVER || is_busy { NEVER } else { hope_until + self.stall_ms() };
        let own_at = event_at.min(arrival_at).min(give_up_at);
        let heartbeat = self.rm.next_heartbeat(own_at);
        let tick = self.rm.next_tick(heartbeat.map_or(own_at, |(time, _)| time));
        let tick = tick.filter(|_| self.faults.takeover_at.is_none());
        let next_at = tick.map(|(time, _)| time).or(heartbeat.map(|(time, _)| time)).unwrap_or(own_at);
        if self.machine.is_some() && self.wait_for_machine(next_at)? {
            return Ok(true);
        }
        self.advance(next_at);
        if let Some((_, tick)) = tick {
            _ = self.call(Call::Tick(tick));
        } else if let Some((_, node)) = heartbeat {
            self.masters_passed = u32::MAX;
            self.look_past(node);
            self.heartbeat(node, true);
        } else if let Some(event) = (event_at == own_at).then(|| self.pop_and_look_ahead()).flatten() {
            self.handle(event)?;
        } else if arrival_at == own_at {
            self.masters_passed = u32::MAX;
            self.admit_next()?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub fn stall_ms(&self) -> Millis {
        // Delay scheduling counts heartbeats, so slow ones need longer.
        STALL_MS.max(1000 * self.rm.cluster().site.node_heartbeat_ms)
    }

    /// Lets real time pass, and says whether a task ended before `until`.
    fn wait_for_machine(&mut self, until: Millis) -> Result<bool, InputError> {
        let Some(machine) = &mut self.machine else { return Ok(false) };
        let Some(ended) = machine.wait(until)? else { return Ok(false) };
        let event = Event::task_end(ended.node, ended.container, ended.slot, ended.exit);
        self.calendar.push(ended.at.max(self.now + 1), event);
        Ok(true)
    }

    #[inline]
    fn advance(&mut self, to: Millis) {
        if to > self.now {
            if self.next_sample_ms < to {
                self.observer.sample(to, &self.rm);
                self.next_sample_ms = self.observer.next_sample_ms();
            }
            (self.now, self.masters_passed) = (to, 0);
        }
    }

    #[inline]
    fn handle(&mut self, event: Event) -> Result<(), InputError> {
        self.masters_passed = match event {
            Event::Exit(..) | Event::TaskEnd(..) | Event::Alarm(_) => 0,
            Event::MasterCall(app) => app.0 + 1,
            Event::Lifetime(_) | Event::Release | Event::Fault(_) => u32::MAX,
        };
        match event {
            Event::Exit(node, container, exit) => self.container_exits(node, container, exit),
            Event::TaskEnd(node, container, slot, exit) => self.task_ends(node, TaskEnd { container, slot, exit }),
            Event::Alarm(app) => self.alarm_rings(app),
            Event::MasterCall(app) => self.master_calls(app),
            Event::Lifetime(_) | Event::Fault(_) if self.postpone_past_failover(event) => {}
            Event::Lifetime(app) if self.rm.deadline(Overdue::Lifetime(app)) <= self.now => {
                self.kill(app, "it outlived the lifetime of its queue");
            }
            Event::Lifetime(_) => {}
            Event::Release => self.submit_released(),
            Event::Fault(fault) => self.handle_fault(fault)?,
        }
        Ok(())
    }

    /// Makes a call, and lets the recorder, the observer, the nodes and the ApplicationMasters see what it caused.
    #[inline]
    pub fn call(&mut self, call: Call<'_>) -> Result<(), Refusal> {
        self.rm.pass_masters((self.now, self.masters_passed));
        let outcome = self.rm.handle(self.now, call);
        if let Some(recorder) = &mut self.recorder
            && let Err(failure) = recorder.record(&call, &outcome, &self.rm)
        {
            self.failure.get_or_insert(failure);
        }
        if !self.rm.changes().is_empty() {
            self.observer.changed(&self.rm);
            self.next_sample_ms = self.observer.next_sample_ms();
            let reported = if let Call::Heartbeat { completed, .. } = call { completed } else { &[] };
            for position in 0..self.rm.changes().len() {
                self.react(position, reported);
            }
        }
        outcome
    }

    /// Acts on one change. It makes no call, so the list of changes stays as it is.
    #[inline]
    fn react(&mut self, position: usize, reported: &[(ContainerId, Exit)]) {
        match self.rm.changes()[position] {
            Change::Allocated(ref container) if !container.is_master => self.wake_master(container.id.app),
            Change::Marked(ContainerId { app, .. }) => self.wake_master(app),
            Change::LaunchMaster(container) => self.launch_master(&container),
            Change::Ended(Container { id, node, is_master, .. }, exit) => {
                if !reported.iter().any(|(ended, _)| *ended == id) {
                    self.order_kill(node, id);
                }
                self.container_ended(id.app, is_master, exit);
            }
            Change::AttemptEnded { app, .. } => self.attempt_ended(app),
            Change::Done { app, state } => self.app_done(app, state),
            _ => {}
        }
    }

    /// Schedules an event for a later millisecond.
    #[inline(always)]
    pub fn schedule(&mut self, delay_ms: Millis, event: Event) -> Millis {
        let time = self.now + delay_ms.max(1);
        self.calendar.push(time, event);
        time
    }

    #[inline]
    pub fn hope(&mut self, until: Millis) {
        self.hope_until = self.hope_until.max(until);
    }
}
