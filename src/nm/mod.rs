//! What a NodeManager decides: which containers run, what it has to report, and which it has been told to stop.
//!
//! It starts no process and reads no clock. Its driver, simulated or live, does both.

#[cfg(feature = "executor")]
mod memory;

#[cfg(feature = "executor")]
pub use memory::{MemoryChecks, ProcessMemory};

use crate::model::{ContainerId, Exit, prefetch, prefetch_end};

/// One node's containers. A container counts as running from the moment it is accepted.
#[derive(Clone, Debug, Default)]
pub struct NodeManager {
    running: Vec<ContainerId>,
    report: Report,
    kill_orders: Vec<ContainerId>,
    is_down: bool,
}

/// What has changed since the last heartbeat that the ResourceManager answered.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub launched: Vec<ContainerId>,
    pub completed: Vec<(ContainerId, Exit)>,
}

impl NodeManager {
    pub fn running(&self) -> &[ContainerId] {
        &self.running
    }

    #[inline(always)]
    pub(crate) fn prefetch_exit(&self) {
        prefetch(self.running.as_slice());
        prefetch_end(&self.report.completed);
    }

    /// A node that is down starts nothing, and nobody is told.
    #[inline]
    pub fn start(&mut self, id: ContainerId) {
        if self.start_unreported(id) {
            self.report.launched.push(id);
        }
    }

    /// The same, for a driver that tells the ResourceManager of the launch itself. Says whether it started.
    #[inline]
    pub fn start_unreported(&mut self, id: ContainerId) -> bool {
        if !self.is_down {
            self.running.push(id);
        }
        !self.is_down
    }

    #[inline]
    pub fn is_down(&self) -> bool {
        self.is_down
    }

    /// Loses all that it knew, for good. Returns the containers that were running.
    pub fn shut_down(&mut self) -> Vec<ContainerId> {
        std::mem::replace(self, Self { is_down: true, ..Self::default() }).running
    }

    /// How a container ended, if no heartbeat has reported that yet.
    pub fn unreported_exit(&self, id: ContainerId) -> Option<Exit> {
        self.report.completed.iter().find(|(ended, _)| *ended == id).map(|(_, exit)| *exit)
    }

    /// Drops what was meant for or came from the last ResourceManager. Registering with the next says it all.
    pub fn begin_resync(&mut self) {
        (self.report, self.kill_orders) = Default::default();
    }

    /// Notes that a container's processes are gone, and says whether that is news. Hadoop then heartbeats at once.
    #[inline(always)]
    pub fn exited(&mut self, id: ContainerId, exit: Exit) -> bool {
        let Some(position) = self.running.iter().position(|running| *running == id) else { return false };
        self.running.swap_remove(position);
        self.report.launched.retain(|launched| *launched != id);
        self.report.completed.push((id, exit));
        true
    }

    /// The ResourceManager has ended a container. Says whether it runs here, in which case the order to stop it
    /// travels with the answer to the next heartbeat.
    pub fn order_kill(&mut self, id: ContainerId) -> bool {
        let is_running = self.running.contains(&id);
        if is_running {
            self.kill_orders.push(id);
        }
        is_running
    }

    /// Starts a heartbeat: moves what there is to report into `report`, and the orders that will come back into
    /// `kill_orders`. Both are emptied first; the caller keeps them so that no heartbeat allocates.
    #[inline]
    pub fn heartbeat(&mut self, report: &mut Report, kill_orders: &mut Vec<ContainerId>) {
        report.launched.clear();
        report.completed.clear();
        kill_orders.clear();
        std::mem::swap(report, &mut self.report);
        std::mem::swap(kill_orders, &mut self.kill_orders);
    }
}
