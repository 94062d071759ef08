//! Putting a configuration in force, at the start or over running applications.

use std::sync::Arc;

use super::Capacity;
use super::queue::Creation;
use crate::conf::capacity::{CapacityConf, PREFIX, QueueConf, QueueState, Role};
use crate::conf::{Conf, Site};
use crate::model::{InputError, QueueId};
use crate::rm::{Cluster, java_order};

/// A queue as it will be, with the auto-created queues that live on below it.
struct Plan {
    conf: Arc<QueueConf>,
    creation: Creation,
    children: Vec<Plan>,
}

impl Capacity {
    /// Takes on new settings. If they are refused, Hadoop loads the old ones again, which is not without effect.
    pub(super) fn reload(&mut self, cluster: &mut Cluster, conf: &Conf) -> Result<(), InputError> {
        let site = Site { maximum_allocation: Site::read(conf)?.maximum_allocation, ..cluster.site.clone() };
        let outcome = CapacityConf::read(conf, &site).and_then(|new| {
            // These are read only when the ResourceManager starts.
            let CapacityConf { dominant_resources, asynchronous, multi_node, .. } = self.conf;
            self.put_in_force(cluster, new)?;
            (self.conf.dominant_resources, self.conf.asynchronous, self.conf.multi_node) =
                (dominant_resources, asynchronous, multi_node);
            Ok(())
        });
        match outcome {
            Ok(()) => {
                cluster.site = site;
                self.release_all_held(cluster);
            }
            Err(_) => self.put_in_force(cluster, self.conf.clone())?,
        }
        outcome
    }

    /// Changes nothing if it fails, but for what [`Self::check_allocations`] does.
    pub(super) fn put_in_force(&mut self, cluster: &mut Cluster, conf: CapacityConf) -> Result<(), InputError> {
        self.catch_up(cluster);
        let plan = self.plan(cluster, &conf, conf.root.clone(), Creation::Declared, false)?;
        self.check_allocations(cluster, &conf, &plan)?;
        self.close_lanes();
        self.conf = conf;
        self.root = self.apply(cluster, plan);
        self.recompute(cluster, self.root);
        Ok(())
    }

    /// The queue with this path, unless it is about to change between leaf and parent.
    fn continued(&self, cluster: &Cluster, conf: &QueueConf) -> Option<QueueId> {
        let id = cluster.queues.find(&conf.path)?;
        (self.queues.get(id.index())?.is_leaf == conf.leaf.is_some()).then_some(id)
    }

    fn plan(
        &self,
        cluster: &Cluster,
        new: &CapacityConf,
        conf: Arc<QueueConf>,
        creation: Creation,
        under_stopped: bool,
    ) -> Result<Plan, InputError> {
        let old = cluster.queues.find(&conf.path);
        let mut is_stopped = conf.starts_stopped;
        if let Some(old) = old {
            self.check_change(new, old, &conf, under_stopped)?;
            is_stopped =
                conf.state.map_or(self.queue(old).is_stopped || under_stopped, |state| state == QueueState::Stopped);
        }
        let mut children: Vec<_> = conf.children.iter().map(|child| (child.clone(), Creation::Declared)).collect();
        for &id in old.map_or(&[][..], |old| cluster.queues.children(old)) {
            let child = self.queue(id);
            match child.creation {
                _ if conf.children.iter().any(|declared| declared.path == child.conf.path) => {}
                Creation::Declared => self.check_deletion(cluster, new, id)?,
                _ if conf.leaf.is_some() => {}
                Creation::Managed => children.push((new.managed_leaf(&conf, child.conf.name())?, child.creation)),
                Creation::Flexible => {
                    children.push((new.flexible_queue(&conf, child.conf.name(), child.is_leaf)?, child.creation))
                }
            }
        }
        if children.len() > conf.children.len() && conf.role() != Role::ManagedParent {
            new.check_siblings(&conf, &children.iter().map(|(child, _)| &**child).collect::<Vec<_>>())?;
        }
        let plan_child = |(child, creation)| self.plan(cluster, new, child, creation, is_stopped);
        Ok(Plan { children: children.into_iter().map(plan_child).collect::<Result<_, _>>()?, conf, creation })
    }

    fn check_change(
        &self,
        new: &CapacityConf,
        id: QueueId,
        conf: &QueueConf,
        under_stopped: bool,
    ) -> Result<(), InputError> {
        let old = self.queue(id);
        let refuse = |setting, cause: &str| Err(new.table().error(&format!("{PREFIX}{}.{setting}", conf.path), cause));
        let is_leaf = conf.leaf.is_some();
        if old.is_leaf != is_leaf && old.apps > 0 {
            return refuse("queues", "a queue cannot change between leaf and parent while it has applications");
        }
        if old.is_leaf && !is_leaf && !old.is_stopped && !conf.starts_stopped {
            return refuse("queues", "a leaf must be stopped before it can become a parent");
        }
        if !old.is_leaf && (old.conf.role() == Role::ManagedParent) != (conf.role() == Role::ManagedParent) {
            return refuse(
                "auto-create-child-queue.enabled",
                "this cannot be switched on or off for an existing parent",
            );
        }
        if under_stopped && conf.state == Some(QueueState::Running) {
            return refuse("state", "the queue cannot run while its parent is stopped");
        }
        Ok(())
    }

    /// Hadoop finds a lowered maximum allocation only on its way through the tree. The queues that it has stopped or
    /// started by then stay so.
    fn check_allocations(&mut self, cluster: &Cluster, new: &CapacityConf, plan: &Plan) -> Result<(), InputError> {
        let (mut unvisited, mut reached) = (vec![plan], Vec::new());
        while let Some(Plan { conf, children, .. }) = unvisited.pop() {
            let Some(id) = self.continued(cluster, conf) else { continue };
            if self.queue(id).is_leaf && !self.queue(id).conf.max_allocation.fits_in(&conf.max_allocation) {
                reached.into_iter().for_each(|(id, state)| self.take_state(cluster, id, state));
                let key = format!("{PREFIX}{}.maximum-allocation-mb", conf.path);
                return Err(new.table().error(&key, "a refresh cannot lower the maximum allocation of a leaf"));
            }
            reached.push((id, conf.state));
            let mut children: Vec<_> = children.iter().collect();
            let buckets = java_order::map_buckets(children.len());
            java_order::sort_by_bucket(&mut children, buckets, |child| java_order::string_hash(&child.conf.path));
            unvisited.extend(children.into_iter().rev());
        }
        Ok(())
    }

    fn take_state(&mut self, cluster: &Cluster, id: QueueId, state: Option<QueueState>) {
        match state {
            Some(QueueState::Stopped) if !self.queue(id).is_stopped => self.stop(cluster, id),
            Some(QueueState::Running) => self.queues[id.index()].is_stopped = false,
            _ => {}
        }
    }

    /// A declared queue, and each below it, must have been stopped and have drained, or be stopped by the new file.
    fn check_deletion(&self, cluster: &Cluster, new: &CapacityConf, id: QueueId) -> Result<(), InputError> {
        let queue = self.queue(id);
        let key = format!("{PREFIX}{}.state", queue.conf.path);
        let has_drained = queue.is_stopped && queue.apps == 0;
        if queue.creation == Creation::Declared && !has_drained && new.table().get(&key)?.as_deref() != Some("STOPPED")
        {
            let error = InputError::new(format!("{} cannot be deleted before it has stopped", queue.conf.path));
            return Err(error.help(format!("set {key} to STOPPED")));
        }
        cluster.queues.children(id).iter().try_for_each(|child| self.check_deletion(cluster, new, *child))
    }

    fn apply(&mut self, cluster: &mut Cluster, plan: Plan) -> QueueId {
        let is_continued = self.continued(cluster, &plan.conf).is_some();
        let id = self.install(cluster, plan.conf.clone(), plan.creation);
        self.queues[id.index()].is_registered = true;
        if is_continued {
            self.take_state(cluster, id, plan.conf.state);
        }
        let old_children = cluster.queues.children(id).to_vec();
        let mut children: Vec<QueueId> = plan.children.into_iter().map(|child| self.apply(cluster, child)).collect();
        if plan.conf.role() == Role::ManagedParent {
            self.fund_after_refresh(cluster, id);
        } else if is_continued {
            reorder_children(cluster, id, old_children.len(), plan.conf.children.len());
        }
        children.sort_unstable();
        for old in old_children.into_iter().filter(|old| children.binary_search(old).is_err()) {
            self.uninstall(cluster, old);
        }
        id
    }

    fn stop(&mut self, cluster: &Cluster, queue: QueueId) {
        self.queues[queue.index()].is_stopped = true;
        cluster.queues.children(queue).iter().for_each(|child| self.stop(cluster, *child));
    }
}

/// Hadoop passes a parent's children through a hash map: first the old ones, then the new from a map of their own.
fn reorder_children(cluster: &mut Cluster, parent: QueueId, old_count: usize, declared_count: usize) {
    let mut children = cluster.queues.children(parent).to_vec();
    let hash = |child: &QueueId| java_order::string_hash(cluster.queues.path(*child));
    java_order::sort_by_bucket(&mut children[old_count..], java_order::map_buckets(declared_count), hash);
    let buckets = java_order::map_buckets(children.len());
    java_order::sort_by_bucket(&mut children, buckets, hash);
    cluster.queues.children_mut(parent).copy_from_slice(&children);
}
