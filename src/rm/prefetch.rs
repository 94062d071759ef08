//! Which memory a coming call will need. See [`crate::model::prefetch`].

use super::ResourceManager;
use crate::model::{AppId, ContainerId, Depth, NodeId, prefetch, prefetch_end};

impl ResourceManager {
    /// A heartbeat will soon report this container's end.
    #[inline(always)]
    pub(crate) fn prefetch_exit(&self, node: NodeId, container: ContainerId, depth: Depth) {
        let cluster = &self.cluster;
        self.policy.prefetch(container.app, depth);
        if depth == Depth::Value {
            prefetch(cluster.node(node));
        }
        cluster.wheel.prefetch(node, depth);
        let Some(app) = cluster.apps.prefetch(container.app, depth) else { return };
        if depth == Depth::Part {
            app.attempt.containers.entry(container).inspect(|entry| prefetch(*entry));
            prefetch_end(&app.attempt.completed);
        } else if let Some(slot) = app.attempt.containers.get(container) {
            prefetch(&cluster.store[slot]);
        }
    }

    /// The application will soon call.
    #[inline(always)]
    pub(crate) fn prefetch_app(&self, app: AppId, depth: Depth) {
        self.policy.prefetch(app, depth);
        self.cluster.apps.prefetch(app, depth);
    }
}
