//! Restart that preserves work: what is stored, and how the rest is rebuilt from what the nodes report.

use rustc_hash::FxHashSet;

use super::timers::Timers;
use super::{
    App, AttemptState, Change, Cluster, FinalState, NodeState, Partition, Reason, Refusal, ResourceManager, Row,
    Submission,
};
use crate::model::{AppId, AppTable, AskKey, ContainerId, Exit, Millis, NEVER, NodeId, Resource};

/// All that must be kept of an unfinished application. Asks and containers are not part of it.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredApp {
    pub id: AppId,
    /// With the full path of the queue that it is in, and its priority now.
    pub submission: Submission,
    pub submitted_at: Millis,
    pub attempt: u32,
    /// Failed attempts that count against its limit.
    pub failures: u32,
    /// The container of the attempt's ApplicationMaster, once it has one.
    pub master: Option<ContainerId>,
    /// Whether the ApplicationMaster has unregistered.
    pub is_finishing: bool,
}

/// A container that a node reports when it registers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Survivor {
    pub id: ContainerId,
    pub key: AskKey,
    pub size: Resource,
    /// Set if it ended while no ResourceManager listened.
    pub exit: Option<Exit>,
}

/// Which nodes can still bring containers from before the last restart.
#[derive(Debug, Default)]
pub(super) struct Recovery {
    /// A node that is not back by then counts as lost, as it would have without the restart.
    until: Millis,
    /// Those that have had their say. One that leaves and returns has lost its containers meanwhile.
    rejoined: FxHashSet<NodeId>,
    /// Before this time the largest node may not be back, so it caps no ask.
    pub uncapped_until: Millis,
}

impl ResourceManager {
    /// Whether a container that was on `node` before a restart is not live and never will be. Its ApplicationMaster
    /// must be told so, or it would wait for ever.
    pub fn is_lost(&self, now: Millis, id: ContainerId, node: &str) -> bool {
        let cluster = &self.cluster;
        cluster.predates_restart(id)
            && cluster.container(id).is_none()
            && (now >= cluster.recovery.until || cluster.find_node(node).is_some())
    }

    /// What a restart needs of an unfinished application. It changes when the application is accepted, moved or given
    /// a new priority, when an ApplicationMaster is launched or unregisters, and when an attempt ends.
    pub fn stored(&self, app: &App) -> StoredApp {
        let queue = self.cluster.queues.path(app.queue).into();
        StoredApp {
            id: app.id,
            submission: Submission { queue, priority: Some(app.priority), ..*app.submission.clone() },
            submitted_at: app.submitted_at,
            attempt: app.attempt.number,
            failures: app.failures,
            master: app.attempt.master,
            is_finishing: app.attempt.state == AttemptState::Finishing,
        }
    }

    pub(super) fn restart(&mut self, epoch: u32, stored: &[StoredApp]) -> Result<(), Refusal> {
        let forgotten = self.forget_everything();
        let cluster = &mut self.cluster;
        (cluster.epoch, cluster.timers) = (epoch, Timers::default());
        self.policy =
            (self.build_policy)(&self.conf, cluster).map_err(|error| Reason::Conf.because(error.to_string()))?;
        cluster.timers.set(cluster.now, &self.policy.ticks());
        if !stored.is_empty() {
            self.paused_until = cluster.now + cluster.site.recovery_wait_ms;
        }
        let until = cluster.now + cluster.site.node_expiry_ms;
        cluster.recovery = Recovery { until, rejoined: FxHashSet::default(), uncapped_until: self.paused_until };
        let mut lost: Vec<AppId> = forgotten.iter().map(|(id, _)| id).collect();
        for app in stored {
            if self.recover(app).is_err() {
                lost.push(app.id);
            }
        }
        lost.sort_unstable();
        lost.dedup();
        lost.retain(|app| self.cluster.apps.get(*app).is_none());
        self.cluster.changes.extend(lost.into_iter().map(|app| Change::Done { app, state: FinalState::Failed }));
        Ok(())
    }

    fn forget_everything(&mut self) -> AppTable<App> {
        let ids: Vec<AppId> = self.cluster.apps.iter().map(|(id, _)| id).collect();
        for id in ids {
            let cluster = &mut self.cluster;
            for container in cluster.containers_in_hadoop_order(id) {
                cluster.changes.extend(cluster.container(container).copied().map(Change::Forgotten));
            }
            while let Some(&node) = cluster.apps[id].attempt.reserved_nodes.last() {
                cluster.unreserve(node);
            }
            while let Some(&slot) = cluster.apps[id].attempt.asks.active().last() {
                let key = &cluster.apps[id].attempt.asks[slot];
                cluster.set_demand(id, slot, Row { count: 0, ..key.any }, key.partition);
            }
        }
        for id in (0..self.cluster.nodes.len() as u32).map(NodeId) {
            if self.cluster.node(id).state != NodeState::Gone {
                self.forget_node(id);
            }
        }
        let cluster = &mut self.cluster;
        for partition in &mut cluster.partitions {
            *partition = Partition { total: Resource::ZERO, node_count: 0, ..*partition };
        }
        (cluster.used, cluster.largest_node) = (Resource::ZERO, None);
        cluster.queues.clear();
        std::mem::take(&mut cluster.apps)
    }

    fn recover(&mut self, stored: &StoredApp) -> Result<(), Refusal> {
        self.accept(stored.id, &stored.submission, true)?;
        let cluster = &mut self.cluster;
        let app = &mut cluster.apps[stored.id];
        if app.deadline < NEVER {
            app.deadline += stored.submitted_at - app.submitted_at;
        }
        (app.submitted_at, app.failures) = (stored.submitted_at, stored.failures);
        let attempt = &mut app.attempt;
        (attempt.number, attempt.master, attempt.is_recovered) =
            (stored.attempt, stored.master, stored.master.is_some());
        if stored.master.is_some() {
            attempt.state = if stored.is_finishing { AttemptState::Finishing } else { AttemptState::Launched };
        }
        self.policy.attempt_added(cluster, stored.id);
        if stored.master.is_none() {
            self.ask_for_master(stored.id);
        }
        Ok(())
    }

    /// Takes in the containers of recovered attempts. The node must stop any other, which [`super::Cluster::container`]
    /// will not know.
    pub(super) fn adopt_survivors(&mut self, node: NodeId, survivors: &[Survivor]) {
        let cluster = &mut self.cluster;
        if cluster.now >= cluster.recovery.until || !cluster.recovery.rejoined.insert(node) {
            return;
        }
        for survivor in survivors {
            let id = survivor.id;
            let Some(attempt) = cluster.apps.get(id.app).map(|app| &app.attempt) else { continue };
            let is_older = cluster.predates_restart(id);
            if !attempt.is_recovered || attempt.number != id.attempt || !is_older || cluster.container(id).is_some() {
                continue;
            }
            let was_released = attempt.early_releases.contains(&id);
            let container = cluster.adopt(node, survivor);
            self.policy.container_recovered(cluster, &container);
            if let Some(exit) = survivor.exit.or(was_released.then_some(Exit::ABORTED)) {
                self.policy.end_container(cluster, id, exit);
            }
        }
    }
}

impl Cluster {
    pub(super) fn predates_restart(&self, id: ContainerId) -> bool {
        id.number >> ContainerId::COUNTER_BITS < u64::from(self.epoch)
    }
}
