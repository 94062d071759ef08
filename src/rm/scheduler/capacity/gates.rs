//! The limits that a node meets on its way down the tree: each queue's maximum, and the user's limit.

use super::Capacity;
use super::amount::Amount;
use crate::model::{AppId, PartitionId, QueueId, Resource};

/// Where a queue stands against its limits.
#[derive(Clone, Copy)]
pub(super) struct Gate<A> {
    pub used: A,
    /// What it holds as its gate counts it: for a parent, without what lazy preemption has condemned.
    pub kept: A,
    pub max: A,
    /// What it could hold if it took all the room that its ancestors have left.
    pub limit: A,
    /// The lower of `max` and `limit`. A walk that borrows puts the size of the partition here.
    pub ceiling: A,
}

impl Capacity {
    /// `slack` is the room that the queue's ancestors have left.
    #[inline(always)]
    pub(super) fn gate<A: Amount>(&self, id: QueueId, partition: PartitionId, slack: A) -> Gate<A> {
        let queue = self.queue(id);
        let used = A::of(&queue.usage[partition].used);
        let kept = if self.conf.lazy_preemption && !queue.is_leaf { A::of(&self.kept_by(id, partition)) } else { used };
        let limit = if id == self.root { slack + used } else { (slack + used).round_down(&self.calc) };
        let max = A::of(&self.shares[(id, partition)].max);
        Gate { used, kept, max, limit, ceiling: max.smaller(limit, &self.calc, &self.total) }
    }

    /// The room that a parent has left for its children.
    #[inline(always)]
    pub(super) fn slack<A: Amount>(&self, gate: &Gate<A>) -> A {
        gate.limit.smaller(gate.max, &self.calc, &self.total) - gate.kept
    }

    /// What a queue holds, less what lazy preemption has condemned.
    #[inline]
    pub(super) fn kept_by(&self, queue: QueueId, partition: PartitionId) -> Resource {
        let usage = self.usage(queue, partition);
        if self.conf.lazy_preemption { usage.used - usage.condemned } else { usage.used }
    }

    /// Whether a queue that has reached its ceiling would be below it without these reservations.
    #[inline(always)]
    pub(super) fn opens_without<A: Amount>(&self, kept: A, ceiling: A, reserved: &Resource) -> bool {
        self.conf.continue_looking
            && reserved.memory_mb() > 0
            && (kept - A::of(reserved)).less(ceiling, &self.calc, &self.total)
    }

    /// Records the limit that a walk brought to a leaf, unless a later walk has done so.
    #[inline]
    pub(super) fn publish<A: Amount>(&mut self, leaf: QueueId, limit: A, walk: u64) {
        let max = A::of(&self.shares[(leaf, PartitionId::DEFAULT)].max).round_down(&self.calc);
        let leaf = &mut self.leaves[leaf.index()];
        if walk >= leaf.published_by {
            (leaf.published_limit, leaf.published_by) = (max.smaller(limit, &self.calc, &self.total).whole(), walk);
        }
    }

    /// Lets an application pass if its user is within the limit, or would be without its reservations. Returns by how
    /// much the user is over. The new container is not counted, so a user can pass the limit by one.
    #[inline(always)]
    pub(super) fn user_gate<A: Amount>(&self, app: AppId, partition: PartitionId, shared_limit: A) -> Option<A> {
        let (state, calc) = (&self.apps[app], &self.calc);
        let users = &self.leaf(state.leaf).users;
        let (usage, limit) = (&users[state.user].usage, users.weighted(calc, state.user, shared_limit));
        let used = A::of(&usage[partition].used);
        if !limit.less(used, calc, &self.total) {
            return Some(A::default());
        }
        // Hadoop looks at the default partition here, whichever the node is in.
        let unreserved =
            A::of(&usage[PartitionId::DEFAULT].used) - A::of(&state.attempt.reserved[PartitionId::DEFAULT]);
        (self.conf.continue_looking && !limit.less(unreserved, calc, &self.total)).then(|| used - limit)
    }
}
