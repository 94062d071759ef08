//! An application's way through the scheduler: attempts that begin and end, moves, and changes of priority.

use super::Capacity;
use super::app::{AppState, Stage, Standing};
use crate::model::{AppId, PartitionId, QueueId, Resource};
use crate::rm::scheduler::running_caps::Entrant;
use crate::rm::{Cluster, Reason, Refusal};

impl Capacity {
    pub(super) fn add_attempt(&mut self, cluster: &Cluster, id: AppId) {
        let app = &cluster.apps[id];
        if self.apps.get(id).is_none() {
            self.apps.insert(id, AppState::default());
            self.join_queue(cluster, id, app.queue);
        }
        self.arrivals += 1;
        let mut attempt = Standing::default();
        attempt.arrival = self.arrivals;
        self.apps[id].attempt = attempt;
        self.set_user_cap(cluster, id);
        let runs = self.caps.admit(Entrant { app: id, user: app.user, queue: app.queue, start: self.arrivals as i64 });
        self.enter_leaf_as(cluster, id, runs);
    }

    pub(super) fn remove_attempt(&mut self, cluster: &Cluster, id: AppId) {
        let (user, leaf) = (cluster.apps[id].user, self.apps[id].leaf);
        let was_held = self.apps[id].attempt.stage == Stage::Held;
        self.leave_leaf(cluster, id);
        if was_held {
            return self.caps.drop_held(id, user, leaf);
        }
        if self.caps.drop_if_disowned(id, leaf) {
            return;
        }
        self.caps.count(user, leaf, -1);
        for released in self.caps.release_after(user, leaf) {
            self.start_waiting(cluster, released);
        }
    }

    pub(super) fn remove_app(&mut self, cluster: &Cluster, id: AppId) {
        self.leave_queue(cluster, id);
        self.apps.remove(id);
    }

    /// Lets in the held attempts that new caps have room for.
    pub(super) fn release_all_held(&mut self, cluster: &Cluster) {
        cluster.apps.iter().for_each(|(app, _)| self.set_user_cap(cluster, app));
        for released in self.caps.release_all(self.root) {
            self.start_waiting(cluster, released);
        }
    }

    fn set_user_cap(&mut self, cluster: &Cluster, app: AppId) {
        let user = cluster.apps[app].user;
        let own = self.conf.max_parallel_apps_by_user.get(cluster.user_name(user));
        self.caps.set_user(user, *own.unwrap_or(&self.conf.max_parallel_apps_of_any_user));
    }

    fn join_queue(&mut self, cluster: &Cluster, app: AppId, leaf: QueueId) {
        let (queue, state) = (&mut self.queues[leaf.index()], &mut self.apps[app]);
        state.leaf = leaf;
        state.user = self.leaves[leaf.index()].users.slot(cluster, cluster.apps[app].user, &queue.conf.user_weights);
        queue.last_used_at = cluster.now;
        self.for_lineage(leaf, |queue| queue.apps += 1);
    }

    fn leave_queue(&mut self, cluster: &Cluster, app: AppId) {
        let leaf = self.apps[app].leaf;
        self.touch(leaf);
        self.stop_asking(cluster, app);
        self.for_lineage(leaf, |queue| queue.apps -= 1);
    }

    fn enter_leaf_as(&mut self, cluster: &Cluster, app: AppId, runs: bool) {
        let AppState { leaf, user, .. } = self.apps[app];
        self.touch(leaf);
        self.leaf_mut(leaf).attempts += 1;
        self.leaf_mut(leaf).users.admit(user);
        self.apps[app].attempt.stage = Stage::Held;
        if runs {
            self.start_waiting(cluster, app);
        } else {
            self.leaf_mut(leaf).users.may_miscount = true;
        }
    }

    /// Checks a move as the application's owner would have it checked.
    pub(super) fn check_move(&mut self, cluster: &mut Cluster, id: AppId, name: &str) -> Result<QueueId, Refusal> {
        let user = cluster.apps[id].submission.user.clone();
        if cluster.site.acls_enabled && self.directory.role(name).is_none() {
            return Err(Reason::Acl.because(format!("there is no queue {name} that {user} may submit to")));
        }
        self.check_acl(cluster, name, &user)?;
        let target = self.find_leaf(cluster, name)?;
        if cluster.site.labels_enabled {
            // Hadoop's check takes the default partition out of the set for good, which changes the headroom.
            let asked = &mut self.apps[id].attempt.asked_partitions;
            asked.retain(|partition| *partition != PartitionId::DEFAULT);
            if let Some(&closed) = asked.iter().find(|partition| !self.queues[target.index()].may_use(**partition)) {
                return Err(
                    Reason::Label.because(format!("{name} may not use the label {}", cluster.label_name(closed)))
                );
            }
        }
        self.check_leaf(cluster, target, &user).map(|()| target)
    }

    /// Moves all that an application holds and asks for, whatever the limits. It must then be activated again.
    pub(super) fn move_to(&mut self, cluster: &Cluster, id: AppId, target: QueueId) {
        let app = &cluster.apps[id];
        let (source, source_user) = (self.apps[id].leaf, self.apps[id].user);
        let runs = self.apps[id].attempt.stage != Stage::Held;
        let target_user =
            self.leaves[target.index()].users.slot(cluster, app.user, &self.queues[target.index()].conf.user_weights);
        for (partition, size, is_reserved) in holdings(cluster, id) {
            for (leaf, user, size) in [(source, source_user, Resource::ZERO - size), (target, target_user, size)] {
                self.charge_user(cluster, leaf, user, partition, size);
                if is_reserved {
                    self.count_reserved(leaf, partition, size);
                }
            }
        }
        let count_keys = |this: &mut Self, more| {
            let asks = &app.attempt.asks;
            asks.active().iter().for_each(|slot| this.count_asking_key(id, asks[*slot].demand(), more));
        };
        self.apps[id].moved_at = Some(cluster.now);
        self.leave_leaf(cluster, id);
        count_keys(self, -1);
        // Hadoop activates in the target before the user stops asking in the source, which shows if they are the same.
        let was_asking = std::mem::take(&mut self.apps[id].counts_as_asking);
        self.leave_queue(cluster, id);
        self.join_queue(cluster, id, target);
        self.enter_leaf_as(cluster, id, runs);
        count_keys(self, 1);
        if was_asking {
            self.change_users(cluster, source, |users, _| users.stop_asking(source_user));
        }
        if !app.attempt.asks.active().is_empty() {
            self.start_asking(cluster, id);
        }
        if runs { self.caps.move_between_leaves(source, target) } else { self.caps.move_held(id, app.user, target) }
    }

    /// Gives an application another priority. That activates nothing.
    pub(super) fn reprioritise(&mut self, cluster: &mut Cluster, id: AppId, priority: i32) {
        let Standing { stage, entry, .. } = self.apps[id].attempt;
        self.touch(self.apps[id].leaf);
        self.leave_line(cluster, id);
        cluster.apps[id].priority = priority;
        if stage == Stage::Waiting {
            self.line_up(cluster, id);
        }
        if entry.is_some() {
            self.refile(cluster, id);
        }
    }
}

/// The partition and size of each container and then each reservation, and whether it is a reservation.
fn holdings(cluster: &Cluster, app: AppId) -> impl Iterator<Item = (PartitionId, Resource, bool)> {
    let containers = cluster.containers_in_hadoop_order(app).into_iter().filter_map(|id| cluster.container(id));
    let reservations =
        cluster.reservations_of(app).map(|held| (cluster.node(held.node).partition, cluster.size(held.size), true));
    containers.map(|container| (container.partition, cluster.size(container.size), false)).chain(reservations)
}
