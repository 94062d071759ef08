//! Has the data of the next few events fetched while the current one is handled.

use super::engine::{Engine, Event};
use crate::model::{AppId, ContainerId, Depth, prefetch};

impl Engine<'_> {
    /// Takes each of the next events one pointer deeper, so that the nearest has all that it needs.
    #[inline]
    pub(super) fn look_ahead(&self) {
        self.prepare(1, Depth::Detail);
        self.prepare(3, Depth::Part);
        self.prepare(5, Depth::Value);
        self.prepare(7, Depth::Entry);
    }

    #[inline(always)]
    fn prepare(&self, distance: usize, depth: Depth) {
        match self.calendar.upcoming(distance) {
            Some(&Event::Exit(node, container, ..)) => {
                self.rm.prefetch_exit(node, container, depth);
                self.node_managers[node.index()].prefetch(depth);
                self.observer.prefetch(container.app, depth);
                self.jobs.prefetch(container.app, depth);
            }
            Some(&Event::MasterCall(app)) => {
                self.rm.prefetch_app(app, depth);
                self.prepare_master(app, depth);
            }
            Some(&(Event::TaskEnd(_, ContainerId { app, .. }, ..) | Event::Alarm(app))) => {
                self.prepare_master(app, depth)
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn prepare_master(&self, app: AppId, depth: Depth) {
        if let Some(job) = self.jobs.prefetch(app, depth).filter(|_| depth == Depth::Part) {
            prefetch(job.master.as_ref());
        }
    }
}
