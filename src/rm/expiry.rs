//! What has been silent, unlaunched, alive or draining for too long.
//!
//! The ResourceManager only works out the deadlines. Its driver makes the call that ends each thing, so a transcript
//! holds no hidden timers.

use super::{AttemptState, Call, ContainerState, NodeState, Refusal, ResourceManager};
use crate::model::{AppId, ContainerId, Exit, Millis, NEVER, NodeId, next_on_grid};

/// How often Hadoop looks at lifetimes.
const LIFETIME_CHECK_MS: Millis = 3000;

/// Something that has a deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overdue {
    /// A node that sends no heartbeats.
    SilentNode(NodeId),
    /// A decommissioning node that is out of time, or on which no unfinished application has run.
    DrainedNode(NodeId),
    SilentMaster(AppId),
    /// A container that was handed over and never launched.
    Unlaunched(ContainerId),
    Lifetime(AppId),
}

impl Overdue {
    /// The call that ends it.
    pub fn call(self) -> Call<'static> {
        match self {
            Self::SilentNode(node) | Self::DrainedNode(node) => Call::RemoveNode(node),
            Self::SilentMaster(app) => Call::ExpireMaster(app),
            Self::Unlaunched(container) => Call::ExpireContainer(container),
            Self::Lifetime(app) => Call::Kill(app),
        }
    }
}

impl ResourceManager {
    /// When the thing becomes overdue if nothing more is heard of it; [`NEVER`] if it does not apply.
    pub fn deadline(&self, of: Overdue) -> Millis {
        let (cluster, site) = (&self.cluster, &self.cluster.site);
        let deadline = match of {
            Overdue::SilentNode(id) => (cluster.node(id).state != NodeState::Gone)
                .then(|| noticed_at(cluster.last_heartbeat(id), site.node_expiry_ms)),
            Overdue::DrainedNode(id) => Some(cluster.node(id))
                .filter(|node| node.state == NodeState::Decommissioning)
                .map(|node| match node.held.is_empty() && self.app_that_ran_on(id).is_none() {
                    true => cluster.now,
                    false => node.drain_deadline,
                }),
            Overdue::SilentMaster(id) => (cluster.apps.get(id).map(|app| &app.attempt))
                .filter(|attempt| attempt.master.is_some())
                .map(|attempt| self.master_expires_at(attempt.last_heard_at)),
            Overdue::Unlaunched(id) => cluster
                .container(id)
                .filter(|container| container.state == ContainerState::Acquired)
                .filter(|container| cluster.held_on(container.node).any(|held| held.id == id && !held.is_launched))
                .map(|container| noticed_at(container.granted_at, site.container_expiry_ms)),
            Overdue::Lifetime(id) => (cluster.apps.get(id))
                .filter(|app| app.deadline < NEVER && app.attempt.state != AttemptState::Finishing)
                .map(|app| next_on_grid(0, LIFETIME_CHECK_MS, app.deadline + 1)),
        };
        deadline.unwrap_or(NEVER)
    }

    /// When an ApplicationMaster that makes no further call is given up.
    pub fn master_expires_at(&self, last_heard_at: Millis) -> Millis {
        noticed_at(last_heard_at, self.cluster.site.am_expiry_ms)
    }

    /// The oldest unfinished application that has had a container on the node, which may still serve its output.
    pub fn app_that_ran_on(&self, node: NodeId) -> Option<AppId> {
        self.cluster.apps.iter().find(|(_, app)| app.has_run_on(node)).map(|(id, _)| id)
    }

    /// A promise that saves time: no node will be decommissioned, so nobody will ask where applications have run.
    pub fn rule_out_decommissioning(&mut self) {
        self.cluster.remembers_runs = false;
    }

    /// All that is overdue. It looks at everything, so a simulation asks for single deadlines instead.
    pub fn overdue(&self, now: Millis) -> Vec<Overdue> {
        let of_nodes = self.cluster.live_nodes().flat_map(|node| {
            let unlaunched =
                self.cluster.held_on(node.id).filter(|held| !held.is_launched).map(|held| Overdue::Unlaunched(held.id));
            unlaunched.chain([Overdue::DrainedNode(node.id), Overdue::SilentNode(node.id)])
        });
        let of_apps =
            self.cluster.apps.iter().flat_map(|(app, _)| [Overdue::Lifetime(app), Overdue::SilentMaster(app)]);
        of_nodes.chain(of_apps).filter(|thing| self.deadline(*thing) <= now).collect()
    }

    pub(super) fn expire_master(&mut self, id: AppId) -> Result<(), Refusal> {
        self.known_app(id)?;
        self.master_ended(id, None, Exit::INVALID);
        Ok(())
    }

    pub(super) fn expire_container(&mut self, id: ContainerId) -> Result<(), Refusal> {
        let is_master = self.known_app(id.app)?.attempt.master == Some(id);
        if is_master && self.cluster.container(id).is_none() {
            self.master_ended(id.app, None, Exit::ABORTED);
        }
        self.policy.end_container(&mut self.cluster, id, Exit::ABORTED);
        Ok(())
    }
}

/// Hadoop's monitors wake three times in each timeout, and expire what is past it.
fn noticed_at(last_heard: Millis, timeout: Millis) -> Millis {
    next_on_grid(0, (timeout / 3).max(1), last_heard + timeout + 1)
}
