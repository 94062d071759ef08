//! Attempts entering and leaving a leaf, and the limits on ApplicationMasters that decide when they are served.

use smallvec::SmallVec;

use super::Capacity;
use super::app::{AppState, Stage};
use super::leaf::Entry;
use super::users::UserSlot;
use crate::model::{AppId, PartitionId, QueueId, Resource, SizeId};
use crate::rm::Cluster;

/// An application that waits for activation, with all that is needed to pass over it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Waiter {
    pub entry: Entry,
    user: UserSlot,
    size: SizeId,
    partition: PartitionId,
    /// The attempt has left, and Hadoop has forgotten to take it out of the line.
    pub is_left_behind: bool,
}

/// A leaf's ApplicationMasters in one partition.
#[derive(Clone, Debug, Default)]
pub(super) struct MasterShare {
    pub used: Resource,
    /// The limits of the queue and of one user, as they were last worked out.
    pub limit: Resource,
    pub user_limit: Resource,
    /// No more than the size of any that waits.
    smallest_waiting: Resource,
    waiting: u32,
}

impl Capacity {
    /// Puts an attempt that no cap holds back in line for activation.
    pub(super) fn start_waiting(&mut self, cluster: &Cluster, app: AppId) {
        let AppState { leaf, user, .. } = self.apps[app];
        self.touch(leaf);
        self.apps[app].attempt.stage = Stage::Waiting;
        self.line_up(cluster, app);
        self.with_waiting_users(cluster, leaf, |this| {
            this.leaf_mut(leaf).users.count_apps(user, 1, 0);
            if !cluster.total.is_zero() {
                this.activate(cluster, leaf);
            }
        });
    }

    pub(super) fn line_up(&mut self, cluster: &Cluster, app: AppId) {
        let (AppState { leaf, user, .. }, ask) = (&self.apps[app], cluster.apps[app].master_ask);
        let entry = AppState::fifo_entry(app, cluster.apps[app].priority);
        let waiter = Waiter { entry, user: *user, size: ask.size, partition: ask.partition, is_left_behind: false };
        let leaf = &mut self.leaves[leaf.index()];
        leaf.waiting.insert(leaf.waiting.partition_point(|other| other.entry < entry), waiter);
        let (masters, size) = (&mut leaf.masters[ask.partition], cluster.size(ask.size));
        masters.smallest_waiting = if masters.waiting > 0 { masters.smallest_waiting.each_min(size) } else { size };
        masters.waiting += 1;
    }

    pub(super) fn leave_line(&mut self, cluster: &Cluster, app: AppId) {
        let entry = AppState::fifo_entry(app, cluster.apps[app].priority);
        let leaf = self.apps[app].leaf;
        let waiting = &self.leaf(leaf).waiting;
        let mut equals = (waiting.partition_point(|other| other.entry < entry)..waiting.len())
            .take_while(|position| waiting[*position].entry == entry);
        if let Some(position) = equals.find(|position| !waiting[*position].is_left_behind) {
            self.take_waiter(leaf, position);
        }
    }

    fn take_waiter(&mut self, leaf: QueueId, position: usize) -> Waiter {
        let leaf = self.leaf_mut(leaf);
        let waiter = leaf.waiting[position];
        leaf.waiting.remove(position);
        leaf.masters[waiter.partition].waiting -= 1;
        waiter
    }

    /// Takes an attempt out of its leaf, which may let others in.
    pub(super) fn leave_leaf(&mut self, cluster: &Cluster, app: AppId) {
        let AppState { leaf, user, .. } = self.apps[app];
        self.touch(leaf);
        self.with_waiting_users(cluster, leaf, |this| {
            this.leave_behind_if_served(app);
            this.unfile(app);
            this.leave_line(cluster, app);
            this.leaf_mut(leaf).attempts -= 1;
            this.uncount_attempt(cluster, app);
            this.leaf_mut(leaf).users.forget_if_idle(user);
            this.activate(cluster, leaf);
        });
    }

    /// A moved application can be served while it waits. When it leaves, Hadoop takes it for an activated one: it
    /// refunds a master that it never charged, and may later activate, and charge for good, what stayed in the line.
    fn leave_behind_if_served(&mut self, app: AppId) {
        let state = &mut self.apps[app];
        if state.attempt.stage == Stage::Waiting && state.attempt.entry.is_some() {
            state.attempt.stage = Stage::Activated;
            let waiters = self.leaves[state.leaf.index()].waiting.iter_mut();
            waiters.filter(|waiter| waiter.entry.app == app).for_each(|waiter| waiter.is_left_behind = true);
        }
    }

    fn uncount_attempt(&mut self, cluster: &Cluster, app: AppId) {
        let AppState { leaf, user, .. } = self.apps[app];
        if std::mem::take(&mut self.apps[app].attempt.stage) == Stage::Activated {
            let ask = cluster.apps[app].master_ask;
            self.leaf_mut(leaf).users.count_apps(user, 0, -1);
            self.charge_master(leaf, user, ask.partition, Resource::ZERO - cluster.size(ask.size));
        } else {
            // Hadoop does this even for a held attempt, which it never counted.
            self.leaf_mut(leaf).users.count_apps(user, -1, 0);
        }
    }

    /// Activates, in order, each waiting application whose ApplicationMaster fits. The leaf must have been touched.
    pub(super) fn activate(&mut self, cluster: &Cluster, id: QueueId) {
        let waited_for = self.leaf(id).masters.iter().filter(|(_, masters)| masters.waiting > 0);
        let partitions: SmallVec<PartitionId, 4> = waited_for.map(|(partition, _)| partition).collect();
        for &partition in &partitions {
            let (guarantee, reach) = (&self.shares[(id, partition)].min, &self.leaf(id).published_limit);
            let limit = self.queue(id).master_limit(&self.calc, partition, guarantee, reach);
            self.leaf_mut(id).masters[partition].limit = limit;
        }
        // One user limit serves the whole pass: that of the first user to be tested.
        let mut has_user_limit: SmallVec<PartitionId, 4> = SmallVec::new();
        let mut position = 0;
        let mut has_room = self.may_activate_any(id);
        while has_room && let Some(&waiter) = self.leaf(id).waiting.get(position) {
            position += 1;
            let Waiter { user, partition, .. } = waiter;
            let size = cluster.size(waiter.size);
            if !self.master_fits(id, partition, size) {
                continue;
            }
            self.leaf_mut(id).users.admit(user);
            if !has_user_limit.contains(&partition) {
                has_user_limit.push(partition);
                self.leaf_mut(id).masters[partition].user_limit = self.user_master_limit(cluster, id, waiter);
            }
            let leaf = self.leaf(id);
            let with_it = leaf.users[user].usage[partition].masters + size;
            if self.calc.fits(&with_it, &leaf.masters[partition].user_limit) || self.is_first_master(id, partition) {
                position -= 1;
                self.let_in(cluster, id, position);
                has_room = self.may_activate_any(id);
            }
        }
    }

    fn let_in(&mut self, cluster: &Cluster, leaf: QueueId, position: usize) {
        let waiter = self.take_waiter(leaf, position);
        self.leaf_mut(leaf).users.count_apps(waiter.user, -1, 1);
        self.charge_master(leaf, waiter.user, waiter.partition, cluster.size(waiter.size));
        if !waiter.is_left_behind {
            self.apps[waiter.entry.app].attempt.stage = Stage::Activated;
            self.refile(cluster, waiter.entry.app);
        }
    }

    fn charge_master(&mut self, leaf: QueueId, user: UserSlot, partition: PartitionId, size: Resource) {
        let leaf = self.leaf_mut(leaf);
        leaf.masters[partition].used += size;
        leaf.users.add_master(user, partition, size);
    }

    /// Whether the smallest that waits would fit. If not, a long line need not be looked at.
    fn may_activate_any(&self, leaf: QueueId) -> bool {
        self.leaf(leaf).masters.iter().any(|(partition, masters)| {
            masters.waiting > 0 && self.master_fits(leaf, partition, masters.smallest_waiting)
        })
    }

    #[inline]
    pub(super) fn master_fits(&self, leaf: QueueId, partition: PartitionId, size: Resource) -> bool {
        let masters = &self.leaf(leaf).masters[partition];
        self.calc.fits(&(masters.used + size), &masters.limit) || self.is_first_master(leaf, partition)
    }

    /// One ApplicationMaster is always let in, so that a small queue can run anything at all.
    #[inline]
    fn is_first_master(&self, leaf: QueueId, partition: PartitionId) -> bool {
        self.leaf(leaf).served.is_empty() || !self.calc.any_positive(&self.leaf(leaf).masters[partition].used)
    }

    fn user_master_limit(&self, cluster: &Cluster, id: QueueId, waiter: Waiter) -> Resource {
        let (queue, leaf) = (self.queue(id), self.leaf(id));
        let conf = queue.leaf_conf();
        let even_part = (conf.min_user_limit_percent / 100.0).max(1.0 / leaf.users.contenders().max(1) as f32);
        let user_part = (even_part * leaf.users[waiter.user].weight).min(1.0);
        let fraction = queue.master_fraction(waiter.partition);
        let fraction = conf.user_limit_factor.map_or(fraction, |factor| fraction * user_part * factor);
        let limit = self.calc.mul_up(&self.shares[(id, waiter.partition)].min, fraction.into());
        self.calc.min(&cluster.total, limit, leaf.masters[waiter.partition].limit)
    }
}
