//! Taking one node down the tree, to the first application that has a use for it.

use super::Capacity;
use super::lane::Route;
use super::placement::{Answer, Proposal, Room};
use super::users::Among;
use crate::model::{AppId, NodeId, PartitionId, QueueId, Resource};
use crate::rm::{Cluster, Node};

/// One offer of one node.
#[derive(Clone, Copy)]
pub(super) struct Walk<'a> {
    pub cluster: &'a Cluster,
    pub node: &'a Node,
    /// What is free on the node, or could be freed at once.
    pub room: Resource,
    pub route: Route,
    pub lane: usize,
}

/// What a queue's gate found.
struct Gate {
    used: Resource,
    ceiling: Resource,
    is_open: bool,
}

impl Route {
    #[inline]
    pub fn among(self) -> Among {
        if self.borrows { Among::Borrowers } else { Among::Active }
    }
}

impl Capacity {
    /// Offers a node to the queues in order. What comes of it is only proposed.
    #[inline]
    pub(super) fn walk(&mut self, cluster: &Cluster, node: NodeId, route: Route) -> Option<Proposal> {
        if self.usage(self.root, route.wanted()).asking_keys == 0 {
            return None;
        }
        let node = cluster.node(node);
        let walk =
            Walk { cluster, node, room: self.room_on(cluster, node), route, lane: self.open_lane(cluster, route) };
        self.walks += 1;
        let slack = cluster.partitions[route.wanted().index()].total - self.usage(self.root, route.partition).used;
        self.visit(&walk, self.root, &slack)
    }

    /// `slack` is the room that the queue's ancestors have left.
    #[inline(always)]
    fn visit(&mut self, walk: &Walk, queue: QueueId, slack: &Resource) -> Option<Proposal> {
        let memo = &mut self.lanes[walk.lane].stops[queue.index()].memo;
        if memo.holds(&self.calc, walk, slack) {
            memo.repeat(1, self.walks, slack);
            return None;
        }
        self.visit_in_full(walk, queue, slack)
    }

    #[inline(never)]
    fn visit_in_full(&mut self, walk: &Walk, queue: QueueId, slack: &Resource) -> Option<Proposal> {
        self.drop_memo(walk.lane, queue);
        self.lanes[walk.lane].stops[queue.index()].memo.begin(self.walks, slack);
        let limit = self.limit_of(queue, walk.route.partition, slack);
        let proposal = if self.queue(queue).is_leaf {
            self.visit_leaf(walk, queue, limit)
        } else {
            self.visit_parent(walk, queue, limit)
        };
        if proposal.is_some() {
            self.memo(walk.lane, queue).patience = 0;
        }
        proposal
    }

    fn visit_parent(&mut self, walk: &Walk, parent: QueueId, limit: Resource) -> Option<Proposal> {
        let (lane, partition) = (walk.lane, walk.route.partition);
        let gate = self.gate(walk, parent, limit);
        let mut needed = gate.used + self.calc.step;
        if gate.is_open || self.opens_without(&gate, &self.usage(parent, PartitionId::DEFAULT).reserved) {
            let mut slack = self.slack(parent, partition, limit);
            for position in 0..self.lanes[lane].stops[parent.index()].order.len() {
                let child = self.lanes[lane].stops[parent.index()].order[position].queue;
                if let Some(proposal) = self.visit(walk, child, &slack) {
                    return Some(proposal);
                }
                if let Some(blocked) = &self.memo(lane, child).blocked {
                    slack -= *blocked;
                }
            }
            let ample_slack = self.sum_up_children(walk, parent);
            self.calc.raise(&mut needed, &(gate.used + ample_slack));
        }
        self.finish_memo(walk, parent, needed);
        None
    }

    /// Makes a parent's memo from its children's. Returns the room with which none of them would feel its limit.
    fn sum_up_children(&mut self, walk: &Walk, parent: QueueId) -> Resource {
        let stops = &mut self.lanes[walk.lane].stops;
        let (mut ample_slack, mut blocked, mut is_blocked) = (Resource::ZERO, Resource::ZERO, false);
        for position in 0..stops[parent.index()].order.len() {
            let id = stops[parent.index()].order[position].queue;
            let [above, child] =
                stops.get_disjoint_mut([parent.index(), id.index()]).expect("a child is not its parent");
            above.memo.include(&child.memo);
            self.calc.raise(&mut ample_slack, &(child.memo.ample_slack + blocked));
            if let Some(more) = &child.memo.blocked {
                (blocked, is_blocked) = (blocked + *more, true);
            }
        }
        let memo = &mut stops[parent.index()].memo;
        (memo.entered, memo.blocked) = (true, is_blocked.then_some(blocked));
        ample_slack
    }

    fn visit_leaf(&mut self, walk: &Walk, leaf: QueueId, limit: Resource) -> Option<Proposal> {
        self.refresh_order(walk.cluster, leaf);
        let is_contested = walk.cluster.partitions.len() > 1 && self.is_contested(walk.cluster, leaf);
        if is_contested {
            self.settle(leaf);
        }
        self.memo(walk.lane, leaf).is_contested = is_contested;
        let gate = self.gate(walk, leaf, limit);
        let mut room =
            Room { headroom: gate.ceiling - gate.used, over_user_limit: Resource::ZERO, largest_ask: self.calc.step };
        let proposal = if gate.is_open {
            self.visit_asking_apps(walk, leaf, limit, &mut room)
        } else {
            self.visit_reserving_apps(walk, leaf, limit, &gate, &mut room)
        };
        if proposal.is_none() {
            self.finish_memo(walk, leaf, gate.used + room.largest_ask);
        }
        proposal
    }

    /// Hadoop visits every application. One that asks for nothing only has the leaf publish its limit.
    fn visit_asking_apps(&mut self, walk: &Walk, id: QueueId, limit: Resource, room: &mut Room) -> Option<Proposal> {
        self.leaf(id).served.iter().find(|entry| self.is_offered(walk, id, entry.app))?;
        let user_limit = self.enter_leaf(walk, id, limit);
        if self.leaf(id).users.is_miscounted {
            self.visit_again_if_user_returned(id);
        }
        let mut position = 0;
        while let Some(app) = self.leaf(id).to_visit.get(position).map(|entry| entry.app) {
            position += 1;
            if !self.is_offered(walk, id, app) {
                continue;
            }
            self.bind_headroom(app);
            if walk.cluster.apps[app].attempt.asks.active().is_empty() {
                position -= 1;
                self.leaf_mut(id).to_visit.remove(position);
                self.apps[app].attempt.is_to_be_visited = false;
            } else if let Some(outcome) = self.visit_app(walk, app, user_limit, room) {
                return outcome;
            }
        }
        None
    }

    /// In a full leaf, applications are visited only for as long as each has reservations that it could give up.
    fn visit_reserving_apps(
        &mut self,
        walk: &Walk,
        id: QueueId,
        limit: Resource,
        gate: &Gate,
        room: &mut Room,
    ) -> Option<Proposal> {
        for position in 0..self.leaf(id).served.len() {
            let app = self.leaf(id).served[position].app;
            if !self.is_offered(walk, id, app) {
                continue;
            }
            if !self.opens_without(gate, &self.apps[app].attempt.reserved[PartitionId::DEFAULT]) {
                break;
            }
            let user_limit = self.enter_leaf(walk, id, limit);
            self.bind_headroom(app);
            if let Some(outcome) = self.visit_app(walk, app, user_limit, room) {
                return outcome;
            }
        }
        None
    }

    #[inline(always)]
    fn is_offered(&self, walk: &Walk, leaf: QueueId, app: AppId) -> bool {
        let leaf = self.leaf(leaf);
        (!leaf.users.is_miscounted || leaf.users[self.apps[app].user].exists)
            && (leaf.enforced.is_empty() || leaf.offers(walk.route.partition, walk.cluster.apps[app].label))
    }

    /// What happens once a visit reaches an application. Returns the limit of a user of weight 1.
    #[inline]
    fn enter_leaf(&mut self, walk: &Walk, leaf: QueueId, limit: Resource) -> Resource {
        self.memo(walk.lane, leaf).entered = true;
        self.publish(leaf, limit, self.walks);
        self.cached_user_limit(walk.cluster, leaf, walk.route.partition, walk.route.among())
    }

    /// `Some` ends the visit to the leaf.
    #[inline]
    fn visit_app(
        &mut self,
        walk: &Walk,
        app: AppId,
        user_limit: Resource,
        room: &mut Room,
    ) -> Option<Option<Proposal>> {
        room.over_user_limit = self.user_gate(app, walk.route.partition, user_limit)?;
        for &slot in walk.cluster.apps[app].attempt.asks.active() {
            match self.offer_to_key(walk, app, slot, room) {
                Answer::Takes(proposal) => return Some(Some(proposal)),
                Answer::NextKey => {}
                Answer::NextApp => break,
                Answer::QueueFull => {
                    let blocked = self.calc.max(&self.total, room.headroom, Resource::ZERO);
                    self.memo(walk.lane, self.apps[app].leaf).blocked = Some(blocked);
                    return Some(None);
                }
            }
        }
        None
    }

    /// Lets an application pass if its user is within the limit, or would be without its reservations. Returns by how
    /// much the user is over. The new container is not counted, so a user can pass the limit by one.
    #[inline]
    pub(super) fn user_gate(&self, app: AppId, partition: PartitionId, limit: Resource) -> Option<Resource> {
        let (state, calc) = (&self.apps[app], &self.calc);
        let users = &self.leaf(state.leaf).users;
        let (usage, limit) = (&users[state.user].usage, users.weighted(calc, state.user, limit));
        if !calc.less(&self.total, &limit, &usage[partition].used) {
            return Some(Resource::ZERO);
        }
        // Hadoop looks at the default partition here, whichever the node is in.
        let unreserved = usage[PartitionId::DEFAULT].used - state.attempt.reserved[PartitionId::DEFAULT];
        (self.conf.continue_looking && !calc.less(&self.total, &limit, &unreserved))
            .then(|| usage[partition].used - limit)
    }

    #[inline]
    fn gate(&self, walk: &Walk, queue: QueueId, limit: Resource) -> Gate {
        let partition = walk.route.partition;
        let ceiling = match walk.route.borrows {
            true => walk.cluster.partitions[partition.index()].total,
            false => self.calc.min(&self.total, self.shares[(queue, partition)].max, limit),
        };
        let used =
            if self.queue(queue).is_leaf { self.usage(queue, partition).used } else { self.kept_by(queue, partition) };
        Gate { used, ceiling, is_open: self.calc.less(&self.total, &used, &ceiling) }
    }

    /// Whether a closed gate would open if these reservations were given up.
    #[inline]
    fn opens_without(&self, gate: &Gate, reserved: &Resource) -> bool {
        self.conf.continue_looking
            && reserved.memory_mb() > 0
            && self.calc.less(&self.total, &(gate.used - *reserved), &gate.ceiling)
    }

    /// The room that a parent has left for its children.
    #[inline]
    pub(super) fn slack(&self, parent: QueueId, partition: PartitionId, limit: Resource) -> Resource {
        self.calc.min(&self.total, limit, self.shares[(parent, partition)].max) - self.kept_by(parent, partition)
    }

    /// What a queue holds, less what lazy preemption has condemned.
    #[inline]
    pub(super) fn kept_by(&self, queue: QueueId, partition: PartitionId) -> Resource {
        let usage = self.usage(queue, partition);
        if self.conf.lazy_preemption { usage.used - usage.condemned } else { usage.used }
    }

    /// What a queue could hold if it took all the room that its ancestors have left.
    #[inline]
    pub(super) fn limit_of(&self, queue: QueueId, partition: PartitionId, slack: &Resource) -> Resource {
        let limit = *slack + self.usage(queue, partition).used;
        if queue == self.root { limit } else { self.calc.round_down(limit) }
    }

    /// Records the limit that a walk brought to a leaf, unless a later walk has done so.
    #[inline]
    pub(super) fn publish(&mut self, leaf: QueueId, limit: Resource, walk: u64) {
        let max = self.calc.round_down(self.shares[(leaf, PartitionId::DEFAULT)].max);
        let leaf = &mut self.leaves[leaf.index()];
        if walk >= leaf.published_by {
            (leaf.published_limit, leaf.published_by) = (self.calc.min(&self.total, max, limit), walk);
        }
    }

    #[inline]
    fn finish_memo(&mut self, walk: &Walk, queue: QueueId, needed: Resource) {
        let max = &self.shares[(queue, walk.route.partition)].max;
        let used = &self.queues[queue.index()].usage[walk.route.partition].used;
        self.lanes[walk.lane].stops[queue.index()].memo.finish(&self.calc, &needed, max, used);
    }

    /// Whether walks of more than one route can reach a leaf.
    fn is_contested(&self, cluster: &Cluster, leaf: QueueId) -> bool {
        let lenders = cluster.partitions.iter().filter(|partition| partition.node_count > 0 && !partition.is_exclusive);
        let asked = self.queue(leaf).usage.iter().filter(|(_, usage)| usage.asking_keys > 0);
        asked.count() > 1 || (self.usage(leaf, PartitionId::DEFAULT).asking_keys > 0 && lenders.count() > 0)
    }
}
