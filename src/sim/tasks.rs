//! Carries out what ApplicationMasters do on nodes: starting containers, running tasks in them, and stopping them.

use super::engine::{Engine, Event};
use super::faults::Fate;
use crate::am::{Action, Launch, TaskEnd};
use crate::model::{AppId, ContainerId, Exit, Locality, Millis, NodeId};

impl Engine<'_> {
    #[inline]
    pub(super) fn carry_out_actions(&mut self, app: AppId) {
        if self.actions.is_empty() {
            return;
        }
        let mut actions = std::mem::take(&mut self.actions);
        for action in actions.drain(..) {
            match action {
                Action::Start(launch) => {
                    self.start_container(launch.node, launch.container);
                    self.run_task(&launch, self.jobs[app].launch_ms);
                }
                Action::Open(container, node) => self.start_container(node, container),
                Action::Run(launch, delay_ms) => self.run_task(&launch, delay_ms),
                Action::Stop(container, node, exit) => {
                    self.jobs[app].last_task_end = self.now + 1;
                    self.stop_process(node, container, exit);
                }
                Action::Finish(outcome, exit_ms) => self.finish(app, outcome, exit_ms),
            }
        }
        self.actions = actions;
    }

    #[inline(always)]
    fn run_task(&mut self, launch: &Launch, delay_ms: Millis) {
        let (app, timing) = (launch.container.app, &self.scenario.timing);
        let duration_ms = match launch.distance {
            Locality::Node => launch.duration_ms,
            Locality::Rack => (launch.duration_ms as f64 * timing.rack_local_slowdown) as Millis,
            Locality::Any => (launch.duration_ms as f64 * timing.remote_slowdown) as Millis,
        };
        let job = &mut self.jobs[app];
        let fate = match &mut job.dice {
            None => Fate::plain(duration_ms),
            Some(dice) => dice.roll(&self.scenario.faults.tasks, launch.task, duration_ms),
        };
        if fate.duration_ms != launch.duration_ms {
            job.master.revise_end(launch.container, self.now + delay_ms + fate.duration_ms);
        }
        // An attempt that a fault has doomed is only simulated, even on a real machine.
        let is_real = |_: &_| fate.exit == Exit::SUCCESS && !self.node_managers[launch.node.index()].is_down();
        if let Some(machine) = self.machine.as_mut().filter(is_real) {
            let launch = Launch { duration_ms: fate.duration_ms, ..*launch };
            self.failure = self.failure.take().or(machine.start(&self.rm, &job.job, &launch, delay_ms).err());
        } else {
            let end = Event::task_end(launch.node, launch.container, launch.slot, fate.exit);
            self.schedule(delay_ms + fate.lasts_ms, end);
        }
        self.hope_for(app, self.now + delay_ms + fate.lasts_ms);
    }

    /// A task has ended inside an executor. If that is gone, or its ApplicationMaster is, nobody hears of it.
    #[inline]
    pub(super) fn task_ends(&mut self, node: NodeId, end: TaskEnd) {
        let ContainerId { app, attempt, .. } = end.container;
        let Some(job) = self.jobs.get_mut(app) else { return };
        let is_heard = job.process.is_some_and(|process| process.container.attempt == attempt);
        if is_heard && self.node_managers[node.index()].running().contains(&end.container) {
            job.note_outcome(end.exit);
            let now = self.now;
            self.tell_master(app, |master, topology, actions| master.task_ended(now, topology, end, actions));
        }
    }
}
