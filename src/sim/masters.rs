//! Simulated ApplicationMaster processes: when each makes its calls, and what it hears.

use super::Ending;
use super::engine::{Engine, Event};
use crate::am::{Action, Master, Plans, Topology};
use crate::model::{AppId, ContainerId, Exit, Millis, NEVER, NodeId};
use crate::rm::{Call, Container, Reply};

/// An ApplicationMaster that is starting or at work.
#[derive(Clone, Copy)]
pub(super) struct MasterProcess {
    pub container: ContainerId,
    pub node: NodeId,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting,
    Registered,
    /// The ResourceManager that it registered with is gone.
    Forgotten,
}

impl MasterProcess {
    #[inline]
    pub fn has_begun(self) -> bool {
        self.phase != Phase::Starting
    }
}

impl Engine<'_> {
    pub(super) fn launch_master(&mut self, &Container { id: container, node, .. }: &Container) {
        let app = container.app;
        self.start_container(node, container);
        let startup_ms = self.jobs[app].job.master.startup_ms.unwrap_or(self.scenario.timing.master_startup_ms);
        let first_call = self.schedule(startup_ms, Event::MasterCall(app));
        let job = &mut self.jobs[app];
        (job.process, job.next_call) = (Some(MasterProcess { container, node, phase: Phase::Starting }), first_call);
        self.hope_for(app, first_call);
        self.doom_master(container);
        if self.node_managers[node.index()].is_down() {
            self.silence_master(app);
        }
    }

    /// There is news for the ApplicationMaster, so its next heartbeat must happen.
    #[inline]
    pub(super) fn wake_master(&mut self, app: AppId) {
        self.call_master_from(app, 0);
    }

    /// Makes sure of the first heartbeat that is not before `from`, and whose turn has not passed.
    #[inline]
    fn call_master_from(&mut self, app: AppId, from: Millis) {
        let from = from.max(self.now + Millis::from(app.0 < self.masters_passed));
        let Some(job) = self.jobs.get_mut(app) else { return };
        if job.next_call > from && job.process.is_some_and(MasterProcess::has_begun) {
            let time = job.rhythm.next(from);
            if time < job.next_call {
                job.next_call = time;
                self.calendar.push(time, Event::MasterCall(app));
            }
        }
    }

    /// A call that finds no ResourceManager is made up for by [`Self::resync_master`].
    pub(super) fn master_calls(&mut self, app: AppId) {
        let is_answered = self.faults.takeover_at.is_none();
        let Some(job) = self.jobs.get_mut(app).filter(|job| job.next_call == self.now && is_answered) else { return };
        let Some(process) = &mut job.process else { return };
        job.next_call = NEVER;
        let phase = std::mem::replace(&mut process.phase, Phase::Registered);
        match phase {
            Phase::Starting => job.master.begin_attempt(self.now, &self.topology, &std::mem::take(&mut job.unheard)),
            Phase::Forgotten => job.master.resync(),
            Phase::Registered => {}
        }
        if phase != Phase::Registered {
            _ = self.call(Call::Register(app));
        }
        self.allocate(app, phase == Phase::Forgotten);
        self.carry_out_actions(app);
        let plans = self.follow_plans(app);
        self.jobs[app].successes_to_ignore = plans.successes_to_ignore;
        if self.rm.cluster().is_skipping() {
            self.rm.expect_idle_calls(app, plans.rhythm);
        } else {
            self.wake_master(app);
        }
    }

    #[inline]
    fn allocate(&mut self, app: AppId, is_resync: bool) {
        let mut request = std::mem::take(&mut self.request);
        request.clear();
        request.wants_headroom = self.recorder.is_some();
        self.jobs[app].master.request(self.now, &self.topology, &mut request);
        let outcome = self.call(Call::Allocate(app, &request));
        self.request = request;
        let (job, reply, actions) = (&mut self.jobs[app], self.rm.reply(), &mut self.actions);
        match outcome {
            Err(refusal) => actions.push(Action::Finish(Err(format!("its ask was refused: {refusal}")), 0)),
            Ok(()) if is_resync => {
                let completed = job.unheard.drain(..).chain(reply.completed.iter().copied()).collect();
                job.master.receive(self.now, &self.topology, &Reply { completed, ..reply.clone() }, actions);
            }
            Ok(()) => job.master.receive(self.now, &self.topology, reply, actions),
        }
    }

    /// Tells an ApplicationMaster something between its heartbeats, and does what it then wants.
    #[inline]
    pub(super) fn tell_master(&mut self, app: AppId, tell: impl FnOnce(&mut dyn Master, &Topology, &mut Vec<Action>)) {
        let job = &mut self.jobs[app];
        tell(job.master.as_mut(), &self.topology, &mut self.actions);
        self.carry_out_actions(app);
        self.follow_plans(app);
    }

    pub(super) fn alarm_rings(&mut self, app: AppId) {
        if let Some(job) = self.jobs.get_mut(app).filter(|job| job.next_alarm == self.now) {
            job.next_alarm = NEVER;
            let now = self.now;
            self.tell_master(app, |master, topology, actions| master.alarm(now, topology, actions));
        }
    }

    /// Schedules the heartbeat and the alarm that the ApplicationMaster wants.
    #[inline]
    fn follow_plans(&mut self, app: AppId) -> Plans {
        let job = &mut self.jobs[app];
        let plans = job.master.plans();
        if !job.process.is_some_and(MasterProcess::has_begun) {
            return plans;
        }
        if std::mem::replace(&mut job.rhythm, plans.rhythm) != plans.rhythm {
            self.change_rhythm(app);
        }
        let job = &mut self.jobs[app];
        let alarm_at = plans.alarm_at.max(self.now + 1);
        if alarm_at < job.next_alarm {
            job.next_alarm = alarm_at;
            self.calendar.push(alarm_at, Event::Alarm(app));
            self.hope_for(app, alarm_at);
        }
        if plans.heartbeat_from < NEVER {
            self.call_master_from(app, plans.heartbeat_from);
            if plans.heartbeat_from > self.now && !plans.is_polling {
                self.hope_for(app, plans.heartbeat_from);
            }
        }
        plans
    }

    /// A heartbeat that was due moves to the new rhythm.
    fn change_rhythm(&mut self, app: AppId) {
        let job = &mut self.jobs[app];
        self.rm.change_idle_calls(app, Some(job.rhythm), (self.now, self.masters_passed));
        if std::mem::replace(&mut job.next_call, NEVER) < NEVER {
            self.wake_master(app);
        }
    }

    /// A new ResourceManager has taken over, so the ApplicationMaster must register with it.
    pub(super) fn resync_master(&mut self, app: AppId) {
        let job = &mut self.jobs[app];
        match &mut job.process {
            Some(process) if process.has_begun() => {
                (process.phase, job.next_call) = (Phase::Forgotten, NEVER);
                self.wake_master(app);
            }
            Some(_) if job.next_call <= self.now => self.jobs[app].next_call = self.schedule(1, Event::MasterCall(app)),
            _ => {}
        }
    }

    pub(super) fn finish(&mut self, app: AppId, outcome: Result<(), String>, exit_ms: Millis) {
        let job = &mut self.jobs[app];
        let Some(process) = job.end_process() else { return };
        job.ending = Some(outcome.map_or_else(Ending::Failed, |()| Ending::Succeeded));
        // The exit time runs from the last task's end, which the ApplicationMaster hears of a moment later.
        let exit_at = exit_ms + if job.last_task_end > 0 { job.last_task_end } else { self.now };
        _ = self.call(Call::Finish(app));
        self.observer.unregistered(self.now, app);
        let exit_at = self.schedule(exit_at - self.now, Event::Exit(process.node, process.container, Exit::SUCCESS));
        self.hope(exit_at);
    }

    #[inline]
    pub(super) fn container_ended(&mut self, app: AppId, is_master: bool, exit: Exit) {
        let job = &mut self.jobs[app];
        job.note_outcome(exit);
        if exit == Exit::SUCCESS && !is_master {
            job.last_task_end = self.now;
            if job.successes_to_ignore > 0 {
                job.successes_to_ignore -= 1;
                return;
            }
        }
        self.wake_master(app);
    }

    pub(super) fn attempt_ended(&mut self, app: AppId) {
        let job = &mut self.jobs[app];
        job.end_process();
        job.unheard.extend(self.rm.cluster().apps.get(app).into_iter().flat_map(|app| &app.unheard_by_last_attempt));
    }
}
