//! Simulated clients and ApplicationMaster processes: from submission to the end of the job.

use std::sync::Arc;

use super::Ending;
use super::engine::{Engine, Event};
use crate::am::{self, Action, Assignment, Launch, Master};
use crate::model::{AppId, ContainerId, Exit, Locality, Millis, NEVER, NodeId};
use crate::rm::{Call, Container, FinalState, Overdue, Submission};
use crate::workload::Job;

/// A job that loses this many containers for each of its tasks, with no success in between, is going round in circles.
const MAX_SETBACKS_PER_TASK: usize = 100;

/// An accepted job.
pub(super) struct RunningJob {
    master: Box<dyn Master>,
    process: Option<MasterProcess>,
    /// The time of its scheduled `MasterCall`. Any other in the calendar is out of date.
    next_call: Millis,
    last_task_end: Millis,
    setbacks_left: usize,
    max_setbacks: usize,
    job: Arc<Job>,
    /// What it will be reported as, once that is known.
    ending: Option<Ending>,
}

#[derive(Clone, Copy)]
struct MasterProcess {
    container: ContainerId,
    node: NodeId,
    is_registered: bool,
}

impl RunningJob {
    pub fn master(&self) -> &dyn Master {
        self.master.as_ref()
    }
}

impl Engine<'_> {
    pub(super) fn submit(&mut self, app: AppId, job: Arc<Job>) {
        let accepted = self.translate(&job).and_then(|(submission, assignment)| {
            self.call(Call::Submit(app, &submission)).map(|()| assignment).map_err(|refusal| refusal.detail)
        });
        let assignment = match accepted {
            Ok(assignment) => assignment,
            Err(cause) => return self.end_job(app, &job, Ending::Rejected(cause)),
        };
        let max_setbacks = MAX_SETBACKS_PER_TASK * (job.task_count() + 1);
        let running = RunningJob {
            master: am::master_for(assignment),
            process: None,
            next_call: NEVER,
            last_task_end: 0,
            setbacks_left: max_setbacks,
            max_setbacks,
            job,
            ending: None,
        };
        self.jobs.insert(app, running);
        let end_of_life = self.rm.deadline(Overdue::Lifetime(app));
        if end_of_life < NEVER {
            self.schedule(end_of_life - self.now, Event::Lifetime(app));
            self.hope(end_of_life);
        }
    }

    /// Puts a job's names into the ResourceManager's terms.
    fn translate(&mut self, job: &Arc<Job>) -> Result<(Submission, Assignment), String> {
        let mut stages = Vec::with_capacity(job.stages.len());
        for stage in &job.stages {
            let size = self.rm.cluster().site.resource_types.resolve(&stage.size)?;
            stages.push((size, stage.label.as_deref().map(|label| self.rm.label(label))));
        }
        let master = self.rm.cluster().site.resource_types.resolve(&job.master.size)?;
        let mut submission = Submission {
            priority: job.priority,
            label: job.label.clone(),
            max_attempts: job.master.max_attempts,
            ..Submission::new(job.user.clone(), job.queue.clone(), master)
        };
        if let Some(name) = &job.name {
            submission.name = name.as_str().into();
        }
        let heartbeat_ms = job.master.heartbeat_ms.unwrap_or(self.scenario.timing.master_heartbeat_ms).max(1);
        Ok((submission, Assignment { job: job.clone(), stages, heartbeat_ms }))
    }

    pub(super) fn launch_master(&mut self, container: &Container) {
        let app = container.id.app;
        self.start_container(container.node, container.id);
        let startup_ms = self.jobs[app].job.master.startup_ms.unwrap_or(self.scenario.timing.master_startup_ms);
        let first_call = self.schedule(startup_ms, Event::MasterCall(app));
        let job = &mut self.jobs[app];
        job.process = Some(MasterProcess { container: container.id, node: container.node, is_registered: false });
        job.next_call = first_call;
        self.hope_for(app, first_call);
    }

    /// There is news for the ApplicationMaster, so its next heartbeat must happen.
    #[inline]
    pub(super) fn wake_master(&mut self, app: AppId) {
        self.call_master_from(app, self.now + Millis::from(app.0 < self.masters_passed));
    }

    #[inline]
    fn call_master_from(&mut self, app: AppId, from: Millis) {
        let Some(job) = self.jobs.get_mut(app) else { return };
        if job.next_call > from && job.process.is_some_and(|process| process.is_registered) {
            let time = job.master.next_heartbeat(from);
            if time < job.next_call {
                job.next_call = time;
                self.calendar.push(time, Event::MasterCall(app));
            }
        }
    }

    pub(super) fn master_calls(&mut self, app: AppId) {
        let Some(job) = self.jobs.get_mut(app).filter(|job| job.next_call == self.now) else { return };
        let Some(process) = &mut job.process else { return };
        job.next_call = NEVER;
        if !std::mem::replace(&mut process.is_registered, true) {
            job.master.begin_attempt(self.now);
            _ = self.call(Call::Register(app));
        }
        let mut actions = std::mem::take(&mut self.actions);
        self.allocate(app, &mut actions);
        for action in actions.drain(..) {
            match action {
                Action::Start(launch) => self.start_task(&launch),
                Action::Finish(outcome) => self.finish(app, outcome),
            }
        }
        self.actions = actions;

        let needed_from = self.jobs[app].master.needs_heartbeat_from();
        if needed_from > self.now && needed_from < NEVER {
            self.hope_for(app, needed_from);
        }
        let from = if self.rm.cluster().is_skipping() { needed_from } else { 0 };
        if from < NEVER {
            self.call_master_from(app, from.max(self.now + 1));
        }
    }

    fn allocate(&mut self, app: AppId, actions: &mut Vec<Action>) {
        let mut request = std::mem::take(&mut self.request);
        request.clear();
        request.wants_headroom = self.recorder.is_some();
        self.jobs[app].master.request(self.now, &self.topology, &mut request);
        match self.call(Call::Allocate(app, &request)) {
            Ok(()) => self.jobs[app].master.receive(self.now, &self.topology, self.rm.reply(), actions),
            Err(refusal) => actions.push(Action::Finish(Err(format!("its ask was refused: {refusal}")))),
        }
        self.request = request;
    }

    #[inline]
    fn start_task(&mut self, launch: &Launch) {
        let timing = &self.scenario.timing;
        let duration_ms = match launch.distance {
            Locality::Node => launch.duration_ms,
            Locality::Rack => (launch.duration_ms as f64 * timing.rack_local_slowdown) as Millis,
            Locality::Any => (launch.duration_ms as f64 * timing.remote_slowdown) as Millis,
        };
        let (app, delay_ms) = (
            launch.container.app,
            self.jobs[launch.container.app].job.master.task_launch_ms.unwrap_or(timing.task_launch_ms),
        );
        self.start_container(launch.node, launch.container);
        let end = match &mut self.machine {
            None => self.schedule(delay_ms + duration_ms, Event::Exit(launch.node, launch.container, Exit::SUCCESS)),
            Some(machine) => {
                let started =
                    machine.start(&self.rm, &self.jobs[app].job, &Launch { duration_ms, ..*launch }, delay_ms);
                self.failure = self.failure.take().or(started.err());
                self.now + delay_ms + duration_ms
            }
        };
        self.hope_for(app, end);
    }

    fn finish(&mut self, app: AppId, outcome: Result<(), String>) {
        let job = &mut self.jobs[app];
        let Some(process) = job.process.take() else { return };
        job.ending = Some(outcome.map_or_else(Ending::Failed, |()| Ending::Succeeded));
        job.next_call = NEVER;
        // The exit time runs from the last task's end, which the ApplicationMaster hears of a moment later.
        let worked_until = if job.last_task_end > 0 { job.last_task_end } else { self.now };
        let exit_at = worked_until + job.job.master.exit_ms.unwrap_or(self.scenario.timing.master_exit_ms);
        _ = self.call(Call::Finish(app));
        let exit_at = self.schedule(exit_at - self.now, Event::Exit(process.node, process.container, Exit::SUCCESS));
        self.hope(exit_at);
    }

    pub(super) fn kill(&mut self, app: AppId, cause: &str) {
        if let Some(job) = self.jobs.get_mut(app) {
            job.ending.get_or_insert_with(|| Ending::Killed(cause.into()));
            _ = self.call(Call::Kill(app));
        }
    }

    #[inline]
    pub(super) fn container_ended(&mut self, app: AppId, is_master: bool, exit: Exit) {
        let job = &mut self.jobs[app];
        if exit != Exit::SUCCESS {
            job.setbacks_left = job.setbacks_left.saturating_sub(1);
        } else if !is_master {
            (job.last_task_end, job.setbacks_left) = (self.now, job.max_setbacks);
        }
        self.wake_master(app);
    }

    pub(super) fn attempt_ended(&mut self, app: AppId) {
        (self.jobs[app].process, self.jobs[app].next_call) = (None, NEVER);
    }

    pub(super) fn app_done(&mut self, app: AppId, state: FinalState) {
        let Some(done) = self.jobs.remove(app) else { return };
        let ending = done.ending.unwrap_or_else(|| match state {
            FinalState::Killed => Ending::Killed("it was killed".into()),
            FinalState::Failed | FinalState::Finished => {
                Ending::Failed("its ApplicationMaster failed too often".into())
            }
        });
        self.hope(self.now);
        self.end_job(app, &done.job, ending);
    }

    /// Keeps the run going for something that a job does, unless the job is going round in circles.
    #[inline]
    fn hope_for(&mut self, app: AppId, until: Millis) {
        if self.jobs[app].setbacks_left > 0 {
            self.hope(until);
        }
    }
}
