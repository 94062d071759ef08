//! Creating queues for the applications that need them, and deleting those that have gone unused.

use super::Capacity;
use super::queue::Creation;
use crate::conf::capacity::{AutoCreation, Mode, QueueConf, QueueState};
use crate::model::{Millis, NEVER, QueueId};
use crate::rm::Cluster;

impl Capacity {
    /// Creates the leaf at `path`, and any parents between it and the nearest queue that exists.
    pub(super) fn create_leaf(&mut self, cluster: &mut Cluster, path: &str) -> Result<QueueId, String> {
        let (mut parent, missing) = self.nearest_ancestor(cluster, path)?;
        self.close_lanes();
        if let (AutoCreation::Managed(_), [name]) = (&self.queue(parent).conf.auto_creation, &missing[..]) {
            return self.create_managed_leaf(cluster, parent, name);
        }
        self.check_depth(cluster, parent, missing.len())?;
        for (position, name) in missing.iter().enumerate() {
            parent = self.create_flexible(cluster, parent, name, position + 1 == missing.len())?;
        }
        Ok(parent)
    }

    /// The deepest queue above `path` that exists, and the names below it.
    pub(super) fn nearest_ancestor<'a>(
        &self,
        cluster: &Cluster,
        path: &'a str,
    ) -> Result<(QueueId, Vec<&'a str>), String> {
        let split = |(dot, _)| Some((self.find_queue(cluster, &path[..dot])?, path[dot + 1..].split('.').collect()));
        let found = path.rmatch_indices('.').find_map(split).filter(|_| !path.split('.').any(str::is_empty));
        found.ok_or_else(|| "no parent creates it".into())
    }

    /// Whether this many levels may be created below an existing queue.
    pub(super) fn check_depth(&self, cluster: &Cluster, parent: QueueId, levels: usize) -> Result<(), String> {
        let is_declared = |queue: &QueueId| self.queue(*queue).creation == Creation::Declared;
        let created_levels = cluster.queues.lineage(parent).take_while(|queue| !is_declared(queue)).count();
        let declared = &self.queue(cluster.queues.lineage(parent).find(is_declared).unwrap_or(parent)).conf;
        let own = &self.queue(parent).conf;
        match (&own.auto_creation, &declared.auto_creation) {
            (AutoCreation::Off | AutoCreation::Managed(_), _) => Err(format!("{} does not create queues", own.path)),
            (_, AutoCreation::Flexible { max_depth, .. }) if (created_levels + levels) as i32 > *max_depth => {
                Err(format!("{} creates at most {max_depth} levels (maximum-queue-depth)", declared.path))
            }
            _ => Ok(()),
        }
    }

    fn create_flexible(
        &mut self,
        cluster: &mut Cluster,
        parent: QueueId,
        name: &str,
        is_leaf: bool,
    ) -> Result<QueueId, String> {
        let above = self.queue(parent).conf.clone();
        if let AutoCreation::Flexible { max_children, .. } = above.auto_creation {
            check_room(cluster, parent, max_children)?;
        }
        let conf = self.conf.flexible_queue(&above, name, is_leaf).map_err(|error| error.to_string())?;
        let siblings = cluster.queues.children(parent).iter().map(|child| &*self.queue(*child).conf);
        let has_weights = |queues: &mut dyn Iterator<Item = &QueueConf>| Mode::of(&above, queues) == Some(Mode::Weight);
        if self.conf.legacy_mode && !(has_weights(&mut siblings.clone()) && has_weights(&mut siblings.chain([&*conf])))
        {
            return Err(format!("the children of {} do not all have weights", above.path));
        }
        let id = self.install(cluster, conf, Creation::Flexible);
        self.inherit_state(id, parent);
        self.queues[parent.index()].last_used_at = cluster.now;
        self.recompute(cluster, parent);
        Ok(id)
    }

    /// A new queue is stopped if its parent is now, whatever the parent was configured to be.
    pub(super) fn inherit_state(&mut self, queue: QueueId, parent: QueueId) {
        let is_stopped = self.queue(parent).is_stopped || self.queue(queue).conf.state == Some(QueueState::Stopped);
        self.queues[queue.index()].is_stopped = is_stopped;
    }

    fn is_unused(&self, cluster: &Cluster, id: QueueId) -> bool {
        let queue = self.queue(id);
        queue.creation == Creation::Flexible
            && queue.conf.expires
            && queue.apps == 0
            && cluster.queues.children(id).is_empty()
    }

    /// Deletes the queues that are found empty for the second time running and have expired.
    pub(super) fn delete_unused_queues(&mut self, cluster: &mut Cluster) {
        self.catch_up(cluster);
        let expiry_ms = self.conf.queue_expiry_ms.unwrap_or(NEVER);
        let mut expired = Vec::new();
        for id in cluster.queues.iter() {
            let is_unused = self.is_unused(cluster, id);
            let queue = &mut self.queues[id.index()];
            let idle_ms = (cluster.now - queue.last_used_at) / 1000 * 1000;
            expired.extend((is_unused && queue.is_marked_unused && idle_ms > expiry_ms).then_some(id));
            queue.is_marked_unused = is_unused && !queue.is_marked_unused;
        }
        for id in expired {
            self.close_lanes();
            self.uninstall(cluster, id);
            self.recompute(cluster, self.queue(id).parent.unwrap_or(self.root));
        }
    }

    pub(super) fn deletion_useful_from(&self, cluster: &Cluster) -> Millis {
        let matters = |id| self.queue(id).is_marked_unused || self.is_unused(cluster, id);
        if cluster.queues.iter().any(matters) { 0 } else { NEVER }
    }
}

pub(super) fn check_room(cluster: &Cluster, parent: QueueId, max_children: i32) -> Result<(), String> {
    if cluster.queues.children(parent).len() as i64 >= max_children.into() {
        return Err(format!("{} has its most children, {max_children} (max-queues)", cluster.queues.path(parent)));
    }
    Ok(())
}
