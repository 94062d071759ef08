//! Which memory a coming call will need. See [`crate::model::prefetch`].

use std::mem::offset_of;

use super::{App, Attempt, ResourceManager};
use crate::model::{AppId, ContainerId, Depth, NodeId, prefetch, prefetch_end, prefetch_head};

/// The part of an application that the end of a container touches.
const EXIT_BYTES: usize = offset_of!(App, attempt) + offset_of!(Attempt, asks);

impl ResourceManager {
    /// A heartbeat will soon report this container's end.
    #[inline(always)]
    pub(crate) fn prefetch_exit(&self, node: NodeId, container: ContainerId, depth: Depth) {
        let cluster = &self.cluster;
        self.policy.prefetch(container.app, depth);
        if depth == Depth::Entry {
            cluster.apps.prefetch(container.app, depth);
            return;
        }
        let Some(app) = cluster.apps.get(container.app) else { return };
        if depth == Depth::Value {
            prefetch_head(app, EXIT_BYTES);
        } else if depth == Depth::Part {
            cluster.wheel.prefetch_slot(node);
            app.attempt.containers.entry(container.number).inspect(|entry| prefetch(*entry));
            prefetch_end(&app.attempt.completed);
        } else if let Some(slot) = app.attempt.containers.get(container.number) {
            prefetch(&cluster.store[slot]);
        }
    }

    /// The node will soon heartbeat.
    #[inline(always)]
    pub(crate) fn prefetch_node(&self, node: NodeId) {
        prefetch(self.cluster.node(node));
        self.cluster.wheel.prefetch_pulse(node);
        self.policy.prefetch_node(node);
    }

    /// A guess at the periodic heartbeat after this node's, which is about to be delivered.
    #[inline]
    pub(crate) fn heartbeat_after(&self, node: NodeId) -> Option<NodeId> {
        self.cluster.wheel.after(node, |partition| self.wanted_rank(partition))
    }

    /// The scheduler will soon be asked what limits the application.
    #[inline]
    pub(crate) fn prefetch_standing(&self, app: AppId, depth: Depth) {
        self.policy.prefetch(app, depth);
        match depth {
            Depth::Entry => _ = self.cluster.apps.prefetch(app, depth),
            Depth::Value => _ = self.cluster.apps.get(app).inspect(|app| prefetch_head(*app, 1)),
            Depth::Part | Depth::Detail => {}
        }
    }

    /// The application will soon call.
    #[inline(always)]
    pub(crate) fn prefetch_app(&self, app: AppId, depth: Depth) {
        self.policy.prefetch(app, depth);
        if let Some(app) = self.cluster.apps.prefetch(app, depth) {
            let attempt = &app.attempt;
            if depth == Depth::Part {
                attempt.granted.first().inspect(|first| prefetch(*first));
                attempt.completed.first().inspect(|first| prefetch(*first));
                attempt.asks.active().first().inspect(|slot| prefetch(&attempt.asks[**slot]));
            }
        }
    }
}
