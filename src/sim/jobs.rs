//! Simulated clients: a job from its submission to its end.

use std::sync::Arc;

use super::Ending;
use super::engine::{Engine, Event};
use super::faults::TaskDice;
use super::masters::MasterProcess;
use crate::am::{self, Assignment, Master};
use crate::model::{AppId, ContainerId, Exit, Millis, NEVER, Resource, Rhythm};
use crate::rm::{Call, FinalState, Overdue, Reason, Submission};
use crate::workload::{Framework, Job};

/// A job that loses this many containers for each of its tasks, with no success in between, is going round in circles.
const MAX_SETBACKS_PER_TASK: usize = 100;

/// An accepted job.
pub(super) struct RunningJob {
    pub master: Box<dyn Master>,
    pub process: Option<MasterProcess>,
    /// That of its latest plans.
    pub rhythm: Rhythm,
    /// The time of its scheduled `MasterCall`. Any other in the calendar is out of date.
    pub next_call: Millis,
    /// The same for its `Alarm`.
    pub next_alarm: Millis,
    /// How many more containers may succeed before its ApplicationMaster must hear of them.
    pub successes_to_ignore: u32,
    pub last_task_end: Millis,
    pub launch_ms: Millis,
    setbacks_left: usize,
    max_setbacks: usize,
    /// The ends of containers that an earlier attempt or ResourceManager never passed on.
    pub unheard: Vec<(ContainerId, Exit)>,
    /// Only in a scenario whose tasks have faults.
    pub dice: Option<Box<TaskDice>>,
    pub job: Arc<Job>,
    /// What it will be reported as, once that is known.
    pub ending: Option<Ending>,
}

impl RunningJob {
    #[inline]
    pub fn note_outcome(&mut self, exit: Exit) {
        let is_progress = exit == Exit::SUCCESS;
        self.setbacks_left = if is_progress { self.max_setbacks } else { self.setbacks_left.saturating_sub(1) };
    }

    /// The ApplicationMaster will make no more calls. Returns it, if it was at work.
    pub fn end_process(&mut self) -> Option<MasterProcess> {
        (self.next_call, self.next_alarm) = (NEVER, NEVER);
        self.process.take()
    }
}

impl Engine<'_> {
    pub(super) fn submit(&mut self, app: AppId, job: Arc<Job>) {
        if self.faults.takeover_at.is_some() {
            return self.arrivals.deferred.push((app, job));
        }
        let accepted = self
            .translate(&job)
            .map_err(|cause| Reason::Resource.because(cause))
            .and_then(|(submission, assignment)| self.call(Call::Submit(app, &submission)).map(|()| assignment));
        let assignment = match accepted {
            Ok(assignment) => assignment,
            Err(refusal) => return self.end_job(app, &job, Ending::Rejected(refusal)),
        };
        let max_setbacks = MAX_SETBACKS_PER_TASK * (job.task_count() + 1);
        let running = RunningJob {
            launch_ms: assignment.launch_ms,
            rhythm: assignment.rhythm(self.now),
            master: am::master_for(assignment),
            process: None,
            next_call: NEVER,
            next_alarm: NEVER,
            successes_to_ignore: 0,
            last_task_end: 0,
            setbacks_left: max_setbacks,
            max_setbacks,
            unheard: Vec::new(),
            dice: self.scenario.faults.tasks.can_happen().then(|| TaskDice::new(self.scenario.seed, app).into()),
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

    /// Submits the jobs whose clients have been waiting for a ResourceManager.
    pub(super) fn submit_deferred(&mut self) {
        for (app, job) in std::mem::take(&mut self.arrivals.deferred) {
            self.hope(self.now);
            self.submit(app, job);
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
        let timing = &self.scenario.timing;
        let assignment = Assignment {
            job: job.clone(),
            stages,
            executor_size: match &job.framework {
                Framework::Executors(pool) => self.rm.cluster().site.resource_types.resolve(&pool.size)?,
                _ => Resource::ZERO,
            },
            submitted_at: self.now,
            heartbeat_ms: job.master.heartbeat_ms.unwrap_or(timing.master_heartbeat_ms).max(1),
            launch_ms: job.master.task_launch_ms.unwrap_or(timing.task_launch_ms),
            exit_ms: am::exit_ms(job, timing.master_exit_ms, timing.masters_as_sls),
            counts_vcores: !self.rm.policy().fits(&Resource::new(0, 1), &Resource::ZERO),
            acts_as_sls: timing.masters_as_sls,
        };
        Ok((submission, assignment))
    }

    pub(super) fn kill(&mut self, app: AppId, cause: &str) {
        if let Some(job) = self.jobs.get_mut(app) {
            job.ending.get_or_insert_with(|| Ending::Killed(cause.into()));
            _ = self.call(Call::Kill(app));
        }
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
        self.release_draining_nodes(app);
        self.end_job(app, &done.job, ending);
    }

    /// The jobs that have been accepted and have not ended.
    pub(super) fn job_numbers(&self) -> Vec<AppId> {
        self.jobs.iter().map(|(app, _)| app).collect()
    }

    /// Keeps the run going for something that a job does, unless the job is going round in circles.
    #[inline]
    pub(super) fn hope_for(&mut self, app: AppId, until: Millis) {
        if self.jobs[app].setbacks_left > 0 {
            self.hope(until);
        }
    }
}
