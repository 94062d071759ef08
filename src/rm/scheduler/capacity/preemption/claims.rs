//! What each queue holds, wants and is entitled to at the start of a round.

use std::ops::{Index, IndexMut};

use super::super::Capacity;
use super::super::by_partition::grown_to;
use super::super::calculator::scale;
use super::super::users::{Among, UserSlot};
use crate::model::{PartitionId, QueueId, Resource, prefetch, prefetch_head};
use crate::rm::{Attempt, Cluster, java_order};

/// One queue in one partition.
// What sharing out an ideal reads comes first.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(super) struct Claim {
    /// The guarantee as a part of the partition.
    pub fraction: f32,
    /// Its rank among its siblings; 0 unless the parent orders by priority.
    pub priority: i32,
    /// The leaves at or below it that are far enough over their guarantees to lose containers.
    losers: i32,
    /// Whether it has been found to hold or want more than its ideal.
    pub is_underserved: bool,
    pub used: Resource,
    pub guarantee: Resource,
    /// What it ought to hold.
    pub ideal: Resource,
    /// The part of its excess over the guarantee that cannot be taken, because preemption is disabled there.
    pub locked: Resource,
    /// Up to date only in a round that works out ideals.
    pub demand: Demand,
    pub max: Resource,
    /// For a leaf: what this round is to take from it.
    pub target: Resource,
    /// An ideal with which nothing is to be taken from any leaf below it, as long as nothing changes there.
    pub calm_at: Option<Resource>,
    /// The part of its excess that can be taken, and the sum of that over its children.
    loose: Resource,
    loose_below: Resource,
    /// For a leaf that serves any application: the limit of a user of weight 1.
    user_limit: Option<Resource>,
}

/// What activated applications ask for, as far as their users' limits allow.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Demand {
    pub all: Resource,
    /// Without what is already reserved.
    pub unreserved: Resource,
}

#[derive(Debug, Default)]
pub(super) struct Claims {
    /// The declared partitions, in Hadoop's order.
    pub partitions: Vec<PartitionId>,
    /// By partition, then by queue.
    claims: Vec<Vec<Claim>>,
    /// By partition, in the order in which they were found.
    pub underserved: Vec<Vec<QueueId>>,
    /// The leaves that had changed when this round began.
    pub changed_leaves: Vec<QueueId>,
    /// The leaves that have had a target in this round, and the queues without a guarantee that have had an ideal.
    pub targeted: Vec<(QueueId, PartitionId)>,
    pub with_ideal: Vec<(QueueId, PartitionId)>,
    /// By queue: whether what it holds must be looked at again.
    usage_is_stale: Vec<bool>,
    /// Those whose demand has not been added up since.
    stale_demands: ChangedLeaves,
    /// The demand of one leaf's users while it is added up, and the users that have any.
    by_user: Vec<Option<Demand>>,
    asking_users: Vec<UserSlot>,
}

/// The leaves that have changed since the last round.
#[derive(Debug, Default)]
pub(super) struct ChangedLeaves {
    leaves: Vec<QueueId>,
    /// By queue.
    is_listed: Vec<bool>,
}

impl ChangedLeaves {
    #[inline]
    pub fn insert(&mut self, leaf: QueueId) {
        if !std::mem::replace(grown_to(&mut self.is_listed, leaf.index()), true) {
            self.leaves.push(leaf);
        }
    }

    pub fn take(&mut self) -> Vec<QueueId> {
        self.leaves.iter().for_each(|leaf| self.is_listed[leaf.index()] = false);
        std::mem::take(&mut self.leaves)
    }
}

impl Index<(QueueId, PartitionId)> for Claims {
    type Output = Claim;
    #[inline]
    fn index(&self, (queue, partition): (QueueId, PartitionId)) -> &Claim {
        &self.claims[partition.index()][queue.index()]
    }
}

impl IndexMut<(QueueId, PartitionId)> for Claims {
    #[inline]
    fn index_mut(&mut self, (queue, partition): (QueueId, PartitionId)) -> &mut Claim {
        &mut self.claims[partition.index()][queue.index()]
    }
}

impl Claims {
    pub fn partition_count(&self) -> usize {
        self.claims.len()
    }

    pub fn start_afresh(&mut self, capacity: &Capacity, cluster: &Cluster) {
        let count = cluster.partitions.len();
        let labels_first = (1..count as u32).chain([0]).map(PartitionId);
        let mut partitions: Vec<_> = labels_first.filter(|id| cluster.partitions[id.index()].is_declared).collect();
        let buckets = java_order::map_buckets(partitions.len());
        java_order::sort_by_bucket(&mut partitions, buckets, |id| java_order::string_hash(cluster.label_name(*id)));
        let mut claims = vec![Vec::new(); count];
        partitions.iter().for_each(|id| claims[id.index()].resize_with(cluster.queues.id_count(), Claim::default));
        let (usage_is_stale, underserved) = (vec![false; cluster.queues.id_count()], vec![Vec::new(); count]);
        *self = Self { partitions, claims, usage_is_stale, underserved, ..Self::default() };
        for partition in self.partitions.clone() {
            cluster.queues.iter().for_each(|id| self[(id, partition)] = Claim::of(capacity, cluster, id, partition));
        }
    }

    /// Forgets the last round's results, and looks again at the leaves that have changed and at their ancestors.
    pub fn take_stock(&mut self, capacity: &mut Capacity, cluster: &Cluster, changed_leaves: Vec<QueueId>) {
        while let Some(place) = self.targeted.pop() {
            self[place].target = Resource::ZERO;
        }
        while let Some(place) = self.with_ideal.pop() {
            self[place].ideal = Resource::ZERO;
        }
        for position in 0..self.partitions.len() {
            let partition = self.partitions[position];
            while let Some(queue) = self.underserved[partition.index()].pop() {
                self[(queue, partition)].is_underserved = false;
            }
        }
        for &leaf in &changed_leaves {
            cluster.queues.lineage(leaf).for_each(|queue| self.usage_is_stale[queue.index()] = true);
            if cluster.queues.children(leaf).is_empty() {
                self.stale_demands.insert(leaf);
            }
        }
        self.changed_leaves = changed_leaves;
        self.note_usages(capacity, cluster, capacity.root);
        // Demand matters only to the ideals. It is dear to add up, and on an evenly loaded cluster none is needed.
        let within_queues = capacity.conf.preemption.is_some_and(|conf| conf.intra_queue.is_some());
        if within_queues || self.partitions.iter().any(|partition| self[(capacity.root, *partition)].may_lose()) {
            self.stale_demands.take().into_iter().for_each(|leaf| self.note_demand(capacity, cluster, leaf));
        }
    }

    fn note_usages(&mut self, capacity: &mut Capacity, cluster: &Cluster, id: QueueId) {
        if !std::mem::take(&mut self.usage_is_stale[id.index()]) {
            return;
        }
        cluster.queues.children(id).iter().for_each(|child| self.note_usages(capacity, cluster, *child));
        for position in 0..self.partitions.len() {
            let partition = self.partitions[position];
            self[(id, partition)].user_limit = capacity.user_limit_for_monitor(cluster, id, partition);
            self.note_usage(capacity, cluster, id, partition);
        }
    }

    /// Comes after the queue's children, which have passed their changes up.
    fn note_usage(&mut self, capacity: &Capacity, cluster: &Cluster, id: QueueId, partition: PartitionId) {
        let claim = &mut self[(id, partition)];
        let (old_loose, old_losers) = (claim.loose, claim.losers);
        (claim.used, claim.calm_at) = (capacity.usage(id, partition).used, None);
        let (calc, total) = (&capacity.calc, &cluster.partitions[partition.index()].total);
        let excess = calc.max(total, claim.used - claim.guarantee, Resource::ZERO);
        if !cluster.queues.children(id).is_empty() {
            let below = claim.loose_below;
            claim.locked = if calc.less(total, &below, &excess) { excess - below } else { Resource::ZERO };
            claim.loose = calc.min(total, below, excess);
        } else if capacity.queue(id).conf.preemption_disabled {
            claim.locked = excess;
        } else {
            let dead_zone = capacity.conf.preemption.as_ref().map_or(0.0, |conf| conf.dead_zone);
            claim.loose = excess;
            claim.losers = calc.less(&cluster.total, &scale(&claim.guarantee, 1.0 + dead_zone), &claim.used).into();
        }
        let (more_loose, more_losers) = (claim.loose - old_loose, claim.losers - old_losers);
        if let Some(parent) = cluster.queues.parent(id) {
            self[(parent, partition)].loose_below += more_loose;
        }
        if more_losers != 0 {
            cluster.queues.lineage(id).skip(1).for_each(|above| self[(above, partition)].losers += more_losers);
        }
    }

    fn note_demand(&mut self, capacity: &Capacity, cluster: &Cluster, leaf: QueueId) {
        for position in 0..self.partitions.len() {
            let partition = self.partitions[position];
            let (new, old) = (self.own_demand(capacity, cluster, leaf, partition), self[(leaf, partition)].demand);
            let more = Demand { all: new.all - old.all, unreserved: new.unreserved - old.unreserved };
            if !(more.all.is_zero() && more.unreserved.is_zero()) {
                cluster.queues.lineage(leaf).for_each(|queue| self[(queue, partition)].demand.add(&more));
            }
        }
    }

    /// Nothing, unless the queue is a leaf.
    fn own_demand(&mut self, capacity: &Capacity, cluster: &Cluster, id: QueueId, partition: PartitionId) -> Demand {
        let mut sum = Demand::default();
        let Some(limit) = self[(id, partition)].user_limit.filter(|_| capacity.usage(id, partition).asking_keys > 0)
        else {
            return sum;
        };
        let leaf = capacity.leaf(id);
        // On a large cluster these are all out of the cache, so they are fetched together.
        for entry in &leaf.to_visit {
            prefetch(&cluster.apps[entry.app].attempt.pending);
            prefetch_head(&capacity.apps[entry.app], 1);
        }
        for entry in &leaf.to_visit {
            let (state, all) =
                (&capacity.apps[entry.app], pending_in(cluster, &cluster.apps[entry.app].attempt, partition));
            let of_user = grown_to(&mut self.by_user, state.user).get_or_insert_with(|| {
                self.asking_users.push(state.user);
                Demand::default()
            });
            of_user
                .add(&Demand { all, unreserved: (all - state.attempt.reserved[partition]).each_max(Resource::ZERO) });
        }
        for user in self.asking_users.drain(..) {
            let room = leaf.users.weighted(&capacity.calc, user, limit) - leaf.users[user].usage[partition].used;
            let (room, asked) = (room.each_max(Resource::ZERO), self.by_user[user].take().unwrap_or_default());
            sum.add(&Demand { all: asked.all.each_min(room), unreserved: asked.unreserved.each_min(room) });
        }
        sum
    }

    /// Adds a queue to those in which preemption among applications is considered.
    #[inline]
    pub fn note_underserved(&mut self, queue: QueueId, partition: PartitionId) {
        if !std::mem::replace(&mut self[(queue, partition)].is_underserved, true) {
            self.underserved[partition.index()].push(queue);
        }
    }
}

impl Capacity {
    /// Hadoop fills its cache of the limit even if nobody asks, and later activations depend on when it does.
    fn user_limit_for_monitor(&mut self, cluster: &Cluster, id: QueueId, partition: PartitionId) -> Option<Resource> {
        if !self.queue(id).is_leaf || self.leaf(id).served.is_empty() {
            return None;
        }
        if self.leaf(id).users.may_miscount {
            self.recall_users(id, self.leaf(id).served.len());
        }
        Some(self.cached_user_limit(cluster, id, partition, Among::Active))
    }

    /// Looking at the users of a leaf's first applications brings back any that Hadoop has forgotten by mistake.
    pub(super) fn recall_users(&mut self, leaf: QueueId, apps: usize) {
        let users = self.leaf(leaf).apps().take(apps).map(|app| self.apps[app].user);
        for user in users.filter(|user| !self.leaf(leaf).users[*user].exists).collect::<Vec<_>>() {
            self.touch(leaf);
            self.leaf_mut(leaf).users.admit(user);
        }
    }
}

impl Claim {
    /// Whether it is, or has below it, a leaf that may lose containers.
    #[inline]
    pub fn may_lose(&self) -> bool {
        self.losers > 0
    }

    /// The part that changes only with the tree.
    fn of(capacity: &Capacity, cluster: &Cluster, id: QueueId, partition: PartitionId) -> Self {
        let (queue, share) = (capacity.queue(id), &capacity.shares[(id, partition)]);
        let whole = &cluster.partitions[partition.index()];
        let or_part =
            |amount: Resource, part: f32| if amount.is_zero() { scale(&whole.total, part.into()) } else { amount };
        let is_ranked = queue.parent.is_some_and(|parent| capacity.queue(parent).orders_by_priority);
        Self {
            guarantee: or_part(share.min, share.absolute),
            max: or_part(share.max, if whole.is_exclusive { share.absolute_max } else { 1.0 }),
            fraction: share.absolute,
            priority: if is_ranked { queue.conf.priority } else { 0 },
            ..Self::default()
        }
    }
}

impl Demand {
    #[inline]
    fn add(&mut self, other: &Self) {
        self.all += other.all;
        self.unreserved += other.unreserved;
    }
}

/// The sum of an attempt's asks for one partition.
#[inline]
pub(super) fn pending_in(cluster: &Cluster, attempt: &Attempt, partition: PartitionId) -> Resource {
    if cluster.partitions.len() == 1 {
        return attempt.pending;
    }
    let asks = attempt.asks.active().iter().map(|slot| attempt.asks[*slot].demand());
    asks.filter(|ask| ask.partition == partition).map(|ask| cluster.size(ask.size) * ask.count.into()).sum()
}
