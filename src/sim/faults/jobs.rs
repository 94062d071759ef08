//! What befalls single jobs and their ApplicationMasters.

use super::{Fault, draw_gap};
use crate::model::{AppId, ContainerId, Exit, random};
use crate::rm::Call;
use crate::scenario::JobFate;
use crate::sim::engine::{Engine, Event};

/// The exit status of a process that gives up.
pub(super) const CRASHED: Exit = Exit(1);

impl Engine<'_> {
    /// Carries out one of the scenario's orders, or says why it came to nothing.
    pub(super) fn befall(&mut self, id: &str, fate: &JobFate) {
        let Some((app, _)) = self.jobs.iter().find(|(_, running)| running.job.id == id) else {
            return self.remark(format!("no job `{id}` was waiting or running, so its fault did nothing"));
        };
        let has_no_master = || "its ApplicationMaster was not running".to_owned();
        let outcome = match fate {
            JobFate::Kill => {
                self.kill(app, "the scenario killed it");
                Ok(())
            }
            JobFate::Move(queue) => self.call(Call::Move(app, queue)).map_err(|refusal| refusal.detail),
            JobFate::Priority(to) => self.call(Call::SetPriority(app, *to)).map_err(|refusal| refusal.detail),
            JobFate::MasterCrash => self.crash_master(app).ok_or_else(has_no_master),
            JobFate::MasterHang => self.silence_master(app).ok_or_else(has_no_master),
        };
        if let Err(cause) = outcome {
            self.remark(format!("the fault of the job `{id}` did nothing: {cause}"));
        }
    }

    /// Draws when the ApplicationMaster in this container will crash or hang, if it runs that long.
    #[inline]
    pub(in crate::sim) fn doom_master(&mut self, ContainerId { app, attempt, .. }: ContainerId) {
        let faults = &self.scenario.faults;
        for (kind, mean_ms, fault) in [
            ("master crash", faults.master_crash_every_ms, Fault::MasterCrash(app, attempt)),
            ("master hang", faults.master_hang_every_ms, Fault::MasterHang(app, attempt)),
        ] {
            if let Some(mean_ms) = mean_ms {
                let mut stream = random::stream(self.scenario.seed, kind, u64::from(app.0) << 32 | u64::from(attempt));
                self.schedule(draw_gap(&mut stream, mean_ms), Event::Fault(fault));
            }
        }
    }

    /// `None` if there is no ApplicationMaster at work.
    pub(super) fn crash_master(&mut self, app: AppId) -> Option<()> {
        let process = self.jobs[app].end_process()?;
        self.rm.change_idle_calls(app, None, (self.now, self.masters_passed));
        self.stop_process(process.node, process.container, CRASHED);
        self.hope(self.now);
        Some(())
    }

    /// The ApplicationMaster keeps its container and makes no more calls. `None` if there is none at work.
    pub(in crate::sim) fn silence_master(&mut self, app: AppId) -> Option<()> {
        let process = self.jobs[app].end_process()?;
        self.rm.change_idle_calls(app, None, (self.now, self.masters_passed));
        let expiry = Event::Fault(Fault::MasterExpiry(app, process.container.attempt));
        let at = self.schedule(self.rm.master_expires_at(self.now) - self.now, expiry);
        self.hope(at);
        Some(())
    }

    /// A container has vanished with its node, and the ResourceManager does not know.
    pub(super) fn lose_contact(&mut self, container: ContainerId) {
        let Some(job) = self.jobs.get(container.app) else { return };
        if job.process.is_some_and(|process| process.container == container) {
            self.silence_master(container.app);
        } else if self.is_current(container.app, container.attempt) {
            let now = self.now;
            self.tell_master(container.app, |master, _, _| master.lose_contact(now, container));
        }
    }
}
