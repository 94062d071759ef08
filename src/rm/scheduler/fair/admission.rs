//! Applications coming, moving and going.

use super::Fair;
use super::order::Seniority;
use super::state::{Queue, Tenant};
use crate::conf::fair::{KnownQueue, Submitter, full_path};
use crate::model::{AppId, PartitionId, QueueId, Resource, UserId};
use crate::rm::scheduler::running_caps::Entrant;
use crate::rm::scheduler::{Admission, check_size, refuse_labels, round_amount};
use crate::rm::{Cluster, Reason, Refusal, Submission};

/// Where a recovered application goes when its own queue can no longer be had.
const RECOVERY_QUEUE: &str = "root.recovery";

impl Fair {
    /// Makes Hadoop's checks in Hadoop's order, which decides the reason given and whether a queue is left behind.
    pub(super) fn admit_new(&mut self, cluster: &mut Cluster, submission: &Submission) -> Result<Admission, Refusal> {
        let placed = self.place(cluster, submission);
        let named = cluster.queues.find(&full_path(placed.as_deref().unwrap_or(&submission.queue)));
        refuse_labels(
            submission.label.as_deref().is_some_and(|label| !label.is_empty()) && !cluster.site.labels_enabled,
        )?;
        let master = self.round(cluster, named, submission.master)?;
        let path = placed.map_err(|cause| Reason::Placement.because(format!("no queue is found for it: {cause}")))?;
        if cluster.site.acls_enabled {
            self.check_access(cluster, &path, &submission.user)?;
        }
        let queue = self.leaf_at(cluster, &path)?;
        self.check_access(cluster, &path, &submission.user)?;
        self.check_types(cluster, queue, &master)?;
        Ok(admission(queue, master, submission))
    }

    pub(super) fn admit_recovered(
        &mut self,
        cluster: &mut Cluster,
        submission: &Submission,
    ) -> Result<Admission, Refusal> {
        let queue = self.leaf_at(cluster, &submission.queue).or_else(|_| self.leaf_at(cluster, RECOVERY_QUEUE))?;
        let master = self.round(cluster, Some(queue), submission.master).unwrap_or(submission.master);
        Ok(admission(queue, master, submission))
    }

    fn place(&self, cluster: &Cluster, submission: &Submission) -> Result<String, String> {
        let allocations = &self.settings.allocations;
        let look_up = |path: &str| {
            let Queue { is_leaf, is_declared, .. } = self.queues[cluster.queues.find(path)?];
            Some(KnownQueue { is_leaf, is_declared })
        };
        let submitter = Submitter { user: &submission.user, groups: cluster.site.groups.of(&submission.user) };
        allocations.placement.place(&submission.queue, &submitter, &look_up).map(|path| allocations.leaf_for(path))
    }

    /// Finds or creates a leaf.
    fn leaf_at(&mut self, cluster: &mut Cluster, path: &str) -> Result<QueueId, Refusal> {
        match cluster.queues.find(path) {
            Some(id) if self.queues[id].is_leaf => Ok(id),
            Some(_) => {
                Err(Reason::Queue.because(format!("{path} is a parent queue, and only a leaf takes applications")))
            }
            None => self.create_queue(cluster, path, true).map_err(|cause| Reason::Queue.because(cause)),
        }
    }

    fn check_access(&self, cluster: &Cluster, path: &str, user: &str) -> Result<(), Refusal> {
        if self.settings.allocations.admits(path, &Submitter { user, groups: cluster.site.groups.of(user) }) {
            return Ok(());
        }
        Err(Reason::Acl.because(format!("no aclSubmitApps or aclAdministerApps of {path} or above it admits {user}")))
    }

    /// The largest container that may be asked for in a queue, or in one that does not exist yet.
    pub(super) fn maximum_allocation(&self, cluster: &Cluster, queue: Option<QueueId>) -> Resource {
        let own = queue.and_then(|queue| self.queues[queue].settings.max_container);
        own.map_or(cluster.maximum_allocation(), |own| own.each_min(cluster.maximum_allocation()))
    }

    pub(super) fn round(&self, cluster: &Cluster, queue: Option<QueueId>, size: Resource) -> Result<Resource, Refusal> {
        let (least, step, most) =
            (cluster.site.minimum_allocation, self.settings.increment, self.maximum_allocation(cluster, queue));
        check_size(cluster, &size, &most)?;
        let mut rounded = Resource::ZERO;
        (0..self.scale.types).for_each(|i| rounded[i] = round_amount(size[i], least[i], step[i], most[i]));
        Ok(rounded)
    }

    /// Refuses a size that needs a type of which the leaf's maximum is 0.
    pub(super) fn check_types(&self, cluster: &Cluster, leaf: QueueId, size: &Resource) -> Result<(), Refusal> {
        let max = self.max_of(cluster, &self.queues[leaf]);
        let Some(i) = (0..self.scale.types).find(|&i| max[i] == 0 && size[i] > 0) else { return Ok(()) };
        let (name, path) = (&cluster.site.resource_types.names()[i], cluster.queues.path(leaf));
        Err(Reason::Resource
            .because(format!("a container asks for {name}, and the maxResources of {path} allows none")))
    }

    pub(super) fn add_attempt(&mut self, cluster: &mut Cluster, id: AppId) {
        let (user, queue, now) = (cluster.apps[id].user, cluster.apps[id].queue, cluster.now);
        let preemption = self.new_app_preemption(cluster, queue);
        let (seniority, weight) = (Seniority::of_app(id, now), self.weight_for(0));
        self.apps.insert(id, Tenant { queue, user, weight, seniority, preemption, ..Tenant::default() });
        self.queues[queue].leaf.app_count += 1;
        self.caps.set_user(user, self.settings.allocations.max_running_apps_of(cluster.user_name(user)));
        if self.caps.admit(Entrant { app: id, user, queue, start: now }) {
            self.start_running(cluster, id);
        }
    }

    pub(super) fn remove_attempt(&mut self, cluster: &mut Cluster, id: AppId) {
        let Tenant { user, queue, runnable_as, .. } = self.apps[id];
        self.leave_leaf(cluster, id);
        self.give_up_claims(cluster, id);
        self.apps.remove(id);
        match runnable_as {
            Some(_) => self.release_after(cluster, user, queue),
            None => self.caps.drop_held(id, user, queue),
        }
    }

    /// Enters an application that the caps already count among its leaf's runnable ones.
    pub(super) fn start_running(&mut self, cluster: &mut Cluster, id: AppId) {
        self.arrivals += 1;
        let (app, key) = (&mut self.apps[id], (cluster.apps[id].attempt.started_at, self.arrivals));
        let leaf = app.queue;
        app.runnable_as = Some(key);
        self.queues[leaf].leaf.runnable.insert(key, id);
        self.note_runnable_changed(leaf);
        self.note_leaf_changed(leaf);
        self.mark_demand_stale(id);
        self.reseat(cluster, id);
    }

    fn release_after(&mut self, cluster: &mut Cluster, user: UserId, leaf: QueueId) {
        for app in self.caps.release_after(user, leaf) {
            self.start_running(cluster, app);
        }
    }

    /// Takes all that an application holds and wants out of its leaf's accounts.
    fn leave_leaf(&mut self, cluster: &mut Cluster, id: AppId) {
        self.wake_reservations(cluster, id);
        self.wake_claims(cluster, id);
        self.unseat_app(id);
        self.stop_watching(cluster, id);
        self.pin_share(id);
        self.withdraw_demand(id);
        self.withdraw_from_scans(cluster, id);
        let Tenant { user, queue, usage, master, .. } = self.apps[id];
        let leaf = &mut self.queues[queue].leaf;
        leaf.app_count -= 1;
        if let Some(key) = self.apps[id].runnable_as.take() {
            leaf.runnable.remove(&key);
            leaf.master_usage -= master.map_or(Resource::ZERO, |size| cluster.size(size));
            self.caps.count(user, queue, -1);
            self.note_runnable_changed(queue);
            self.unbar_masters(cluster, queue);
        }
        self.rest.disturb();
        self.add_usage(cluster, queue, Resource::ZERO - usage);
    }

    /// Makes an application's present share its own, until a tick gives it another.
    pub(super) fn pin_share(&mut self, id: AppId) {
        let app = &mut self.apps[id];
        (app.own_share, app.shares_evenly) = (self.queues[app.queue].share_of(app), false);
    }

    /// Hadoop refunds the ApplicationMaster to the old leaf without charging the new one, and refunds it again there.
    pub(super) fn move_to(&mut self, cluster: &mut Cluster, id: AppId, name: &str) -> Result<QueueId, Refusal> {
        self.follow_cluster(cluster);
        let Tenant { user, queue: from, usage, runnable_as, .. } = self.apps[id];
        let to = self.destination(cluster, id, name)?;
        if to == from {
            return Ok(to);
        }
        if runnable_as.is_some() {
            self.check_move(cluster, id, to)?;
        }
        let runs = self.caps.full_cap(user, to).is_none();
        self.leave_leaf(cluster, id);
        self.apps[id].queue = to;
        self.queues[to].leaf.app_count += 1;
        self.enter_scans(id);
        self.restate_claims(cluster, id);
        self.add_usage(cluster, to, usage);
        self.mark_demand_stale(id);
        if runs {
            self.caps.drop_held(id, user, from);
            self.caps.count(user, to, 1);
            self.start_running(cluster, id);
        } else {
            self.caps.move_held(id, user, to);
        }
        if runnable_as.is_some() {
            self.release_after(cluster, user, from);
        }
        Ok(to)
    }

    fn destination(&self, cluster: &Cluster, id: AppId, name: &str) -> Result<QueueId, Refusal> {
        let path = self.settings.allocations.leaf_for(full_path(name));
        let found = cluster.queues.find(&path);
        if cluster.site.acls_enabled {
            found.ok_or_else(|| Reason::Acl.because(format!("there is no queue {path}")))?;
            self.check_access(cluster, &path, cluster.user_name(self.apps[id].user))?;
        }
        found
            .filter(|id| self.queues[*id].is_leaf)
            .ok_or_else(|| Reason::Queue.because(format!("there is no leaf queue {path}")))
    }

    /// Whether a running application fits in each queue that it would newly be in.
    fn check_move(&self, cluster: &Cluster, id: AppId, to: QueueId) -> Result<(), Refusal> {
        let app = &self.apps[id];
        let is_new = |(id, _): &(QueueId, &Queue)| self.queues.lineage(app.queue).all(|(old, _)| old != *id);
        for (id, queue) in self.queues.lineage(to).take_while(is_new) {
            let path = cluster.queues.path(id);
            if self.caps.running_in(id) == queue.settings.max_running_apps {
                return Err(Reason::MaxApps.because(format!("{path} is at its maxRunningApps")));
            } else if !queue.has_room_for(&app.usage) {
                return Err(Reason::MaxShare.because(format!("the move would take {path} above its maxResources")));
            }
        }
        // Hadoop still counts the application where it is, so a full cap over both leaves refuses it too.
        match self.caps.full_cap(app.user, to) {
            Some(_) => Err(Reason::MaxApps.because("its user or a queue is at its maxRunningApps")),
            None => Ok(()),
        }
    }
}

/// Priorities and labels play no part in this scheduler.
fn admission(queue: QueueId, master: Resource, submission: &Submission) -> Admission {
    Admission {
        queue,
        priority: 0,
        master,
        master_partition: PartitionId::DEFAULT,
        lifetime_ms: submission.lifetime_ms,
    }
}
