//! The containers that a round has picked, and the test that each must pass.

use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Abandoned, Round};
use crate::model::{AppId, AskKey, ContainerId, Millis, NodeId, PartitionId, QueueId, Resource};
use crate::rm::{Cluster, Container, Reservation, java_order};

/// A container or a reservation that could be picked.
#[derive(Clone, Copy, Debug)]
pub(super) struct Victim {
    pub id: ContainerId,
    pub node: NodeId,
    pub size: Resource,
    pub queue: QueueId,
    /// The partition of its node, and the one that was asked for.
    pub partition: PartitionId,
    pub asked_partition: PartitionId,
    pub made_at: Millis,
    /// See [`super::borrowed`].
    pub is_stand_in: bool,
}

impl Victim {
    pub fn of_container(cluster: &Cluster, container: &Container) -> Self {
        let Container { id, node, queue, partition, size, granted_at: made_at, .. } = *container;
        Self {
            id,
            node,
            queue,
            partition,
            made_at,
            is_stand_in: false,
            size: cluster.size(size),
            asked_partition: container.asked_partition(),
        }
    }

    pub fn of_reservation(cluster: &Cluster, reservation: &Reservation) -> Self {
        let Reservation { id, node, queue, size, slot, made_at, .. } = *reservation;
        let asked_partition = cluster.apps[id.app].attempt.asks[slot].partition;
        Self {
            id,
            node,
            queue,
            made_at,
            is_stand_in: false,
            partition: cluster.node(node).partition,
            size: cluster.size(size),
            asked_partition,
        }
    }
}

/// What is still to be taken from one leaf. A partition is dropped once it has given enough.
pub(super) type Targets = SmallVec<(PartitionId, Resource), 2>;

#[derive(Debug, Default)]
pub(super) struct Picks {
    /// What the round may still pick.
    pub budget: Resource,
    pub victims: Vec<Victim>,
    ids: FxHashSet<ContainerId>,
    /// For each kind of preemption: where its victims end, and how long they have after a warning.
    batches: Vec<(usize, Millis)>,
}

impl Picks {
    pub fn within(budget: Resource) -> Self {
        Self { budget, ..Self::default() }
    }

    pub fn contains(&self, id: ContainerId) -> bool {
        self.ids.contains(&id)
    }

    /// Leaves the budget to the caller.
    pub fn add(&mut self, victim: Victim) {
        self.ids.insert(victim.id);
        self.victims.push(victim);
    }

    pub fn close_batch(&mut self, wait_ms: Millis) {
        self.batches.push((self.victims.len(), wait_ms));
    }

    /// Each victim with its wait.
    pub fn in_order_of_notice(&self) -> impl Iterator<Item = (Victim, Millis)> {
        let mut start = 0;
        self.batches.iter().flat_map(move |&(end, wait_ms)| {
            let batch = &self.victims[std::mem::replace(&mut start, end)..end];
            in_hadoop_order(batch).into_iter().map(move |victim| (victim, wait_ms))
        })
    }
}

/// Hadoop keeps a hash map from each attempt to a hash set of its victims.
fn in_hadoop_order(victims: &[Victim]) -> Vec<Victim> {
    let mut positions: Vec<usize> = (0..victims.len()).collect();
    let attempt_at = |position: &usize| (victims[*position].id.app, victims[*position].id.attempt);
    positions.sort_by_key(attempt_at);
    let mut attempts: Vec<&mut [usize]> = positions.chunk_by_mut(|a, b| attempt_at(a) == attempt_at(b)).collect();
    attempts.sort_unstable_by_key(|of_attempt| of_attempt[0]);
    let buckets = java_order::map_buckets(attempts.len());
    java_order::sort_by_bucket(&mut attempts, buckets, |of_attempt| {
        let (app, attempt) = attempt_at(&of_attempt[0]);
        java_order::attempt_hash(app, attempt)
    });
    let mut ordered = Vec::with_capacity(victims.len());
    for of_attempt in attempts {
        let buckets = java_order::map_buckets(of_attempt.len());
        java_order::sort_by_bucket(of_attempt, buckets, |position| java_order::container_hash(victims[*position].id));
        ordered.extend(of_attempt.iter().map(|position| victims[*position]));
    }
    ordered
}

/// An application's containers in the order in which they are given up: the least urgent, then the newest.
pub(super) struct Expendable {
    app: AppId,
    /// Those with lower numbers have not been looked at. A round mostly takes a few of the newest.
    seen_from: u64,
    least_urgent: Option<AskKey>,
    passed_over: BinaryHeap<(AskKey, ContainerId)>,
}

impl Expendable {
    pub fn of(cluster: &Cluster, app: AppId) -> Self {
        let attempt = &cluster.apps[app].attempt;
        let least_urgent = attempt.asks.tables().iter().map(|table| table.key).max();
        Self { app, seen_from: u64::MAX, least_urgent, passed_over: BinaryHeap::new() }
    }

    fn next(&mut self, cluster: &Cluster) -> Option<ContainerId> {
        while let Some(&Container { id, key, .. }) = cluster.container_before(self.app, self.seen_from) {
            self.seen_from = id.number;
            if Some(key) == self.least_urgent {
                return Some(id);
            }
            self.passed_over.push((key, id));
        }
        self.seen_from = 0;
        self.passed_over.pop().map(|(_, id)| id)
    }
}

impl Round<'_> {
    /// The next container that has been neither picked nor condemned.
    pub(super) fn next_candidate(&self, order: &mut Expendable) -> Option<Container> {
        std::iter::from_fn(|| order.next(self.cluster))
            .filter(|id| !self.picks.contains(*id) && !self.capacity.monitor.condemned.contains(*id))
            .find_map(|id| self.cluster.container(id).copied())
    }

    /// What is to be taken from a leaf, as the last call of `set_targets` and any credit have left it.
    pub(super) fn targets_of(&self, leaf: QueueId) -> Targets {
        let all = self.claims.partitions.iter().map(|&partition| (partition, self.claims[(leaf, partition)].target));
        all.filter(|(_, target)| self.capacity.calc.less(&self.cluster.total, &Resource::ZERO, target)).collect()
    }

    /// Picks a victim if that brings its partition closer to the target, and the budget allows.
    pub(super) fn try_pick(&mut self, victim: Victim, targets: &mut Targets, conservative: bool) -> bool {
        let Some(position) = targets.iter().position(|(partition, _)| *partition == victim.partition) else {
            return false;
        };
        let (calc, total, target) = (&self.capacity.calc, &self.cluster.total, &mut targets[position].1);
        if self.picks.contains(victim.id) {
            return false;
        }
        let types = self.cluster.site.resource_types.count();
        target.0[..types].iter_mut().filter(|amount| **amount == 0).for_each(|amount| *amount = -1);
        let after = *target - victim.size;
        let helps = match conservative {
            true => self.is_all_positive(target),
            false => calc.less(total, &after.each_max(Resource::ZERO), &target.each_max(Resource::ZERO)),
        };
        if !helps || !calc.fits(&victim.size, &self.picks.budget) {
            return false;
        }
        *target = after;
        if !calc.less(total, &Resource::ZERO, &after) {
            targets.remove(position);
        }
        self.picks.budget -= victim.size;
        self.picks.add(victim);
        true
    }

    /// Whether some container could still pass `try_pick`. It saves sorting those of a large application in vain.
    pub(super) fn could_pick(&self, targets: &Targets, conservative: bool) -> bool {
        self.picks.budget.memory_mb() >= self.cluster.site.minimum_allocation.memory_mb()
            && targets.iter().any(|(_, target)| !conservative || self.is_all_positive(target))
    }

    /// Whether every type that counts is above zero.
    pub(super) fn is_all_positive(&self, amount: &Resource) -> bool {
        let types = if self.capacity.calc.dominant { self.cluster.site.resource_types.count() } else { 1 };
        amount.0[..types].iter().all(|amount| *amount > 0)
    }

    /// The queue that Hadoop can trace a victim to. It notes only the last name, if another queue has that too.
    pub(super) fn traced_queue(&self, victim: &Victim) -> Option<QueueId> {
        let moved_at = self.capacity.apps.get(victim.id.app).and_then(|state| state.moved_at);
        let is_known = victim.made_at < self.capacity.queue(victim.queue).name_shared_since;
        (is_known || moved_at.is_some_and(|moved_at| victim.made_at <= moved_at)).then_some(victim.queue)
    }

    /// The picks so far, which count toward the targets of the next kind of preemption.
    pub(super) fn earlier_picks(&self) -> Result<Vec<Victim>, Abandoned> {
        let are_traced = self.picks.victims.iter().all(|victim| self.traced_queue(victim).is_some());
        if are_traced { Ok(in_hadoop_order(&self.picks.victims)) } else { Err(Abandoned) }
    }

    /// What is left of a target once an earlier pick is counted toward it. One that the pick would meet stays whole.
    pub(super) fn credited(&self, target: Resource, victim: &Victim) -> Resource {
        let total = &self.cluster.partitions[victim.partition.index()].total;
        if self.capacity.calc.less(total, &victim.size, &target) { target - victim.size } else { target }
    }
}
