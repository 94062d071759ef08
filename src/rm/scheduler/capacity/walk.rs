//! Taking one node down the tree, to the first application that has a use for it.

use super::Capacity;
use super::amount::Amount;
use super::gates::Gate;
use super::lane::{Route, Stop};
use super::placement::{Answer, Proposal, Room};
use super::users::{Among, Bar};
use crate::model::{AppId, NodeId, PartitionId, QueueId, Resource};
use crate::rm::{Cluster, Node};

/// One offer of one node.
#[derive(Clone, Copy)]
pub(super) struct Walk<'a, A> {
    pub cluster: &'a Cluster,
    pub node: &'a Node,
    /// What is free on the node, or could be freed at once.
    pub room: A,
    pub route: Route,
    pub lane: usize,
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
    pub(super) fn walk<A: Amount>(&mut self, cluster: &Cluster, node: NodeId, route: Route) -> Option<Proposal> {
        if self.usage(self.root, route.wanted()).asking_keys == 0 {
            return None;
        }
        let node = cluster.node(node);
        let room = A::of(&self.room_on(cluster, node));
        let walk = Walk { cluster, node, room, route, lane: self.open_lane(cluster, route) };
        self.walks += 1;
        let total = A::of(&cluster.partitions[route.wanted().index()].total);
        let slack = total - A::of(&self.usage(self.root, route.partition).used);
        let memo = &mut self.lanes[walk.lane].stops[self.root.index()].memo;
        if memo.answers(&self.calc, &walk, slack, self.walks) { None } else { self.visit(&walk, self.root, slack) }
    }

    /// A visit that no memo answers. `slack` is the room that the queue's ancestors have left.
    #[inline(never)]
    fn visit<A: Amount>(&mut self, walk: &Walk<A>, queue: QueueId, slack: A) -> Option<Proposal> {
        self.pass_down(walk.lane, queue);
        self.lanes[walk.lane].stops[queue.index()].memo.begin(self.walks, slack);
        let mut gate = self.gate(queue, walk.route.partition, slack);
        if walk.route.borrows {
            gate.ceiling = A::of(&walk.cluster.partitions[walk.route.partition.index()].total);
        }
        let mut ample_room = A::of(&self.calc.step);
        let proposal = if self.queue(queue).is_leaf {
            self.visit_leaf(walk, queue, &gate, &mut ample_room)
        } else {
            self.visit_parent(walk, queue, &gate, &mut ample_room)
        };
        let memo = &mut self.lanes[walk.lane].stops[queue.index()].memo;
        match proposal {
            Some(_) => memo.patience = 0,
            None => memo.finish(&self.calc, &gate, ample_room),
        }
        proposal
    }

    /// Raises `ample_room` to what the queue needs below its ceiling for no child to feel that.
    #[inline(always)]
    fn visit_parent<A: Amount>(
        &mut self,
        walk: &Walk<A>,
        parent: QueueId,
        gate: &Gate<A>,
        ample_room: &mut A,
    ) -> Option<Proposal> {
        if !gate.kept.less(gate.ceiling, &self.calc, &self.total) {
            // Hadoop takes a parent's reservations from its metrics, which lack the custom types.
            let reserved = &self.usage(parent, PartitionId::DEFAULT).reserved;
            if !self.opens_without(gate.kept, gate.ceiling, &Resource::new(reserved.memory_mb(), reserved.vcores())) {
                return None;
            }
        }
        let mut slack = self.slack(gate);
        let mut position = 0;
        while let Some(child) = self.next_unanswered(walk, parent, &mut position, &mut slack) {
            if let Some(proposal) = self.visit(walk, child, slack) {
                return Some(proposal);
            }
            slack = self.memo(walk.lane, child).left_of(slack);
        }
        *ample_room = ample_room.each_max(self.sum_up_children(walk.lane, parent));
        None
    }

    /// Goes through a parent's children from `position`, up to the first whose memo does not answer.
    #[inline(always)]
    fn next_unanswered<A: Amount>(
        &mut self,
        walk: &Walk<A>,
        parent: QueueId,
        position: &mut usize,
        slack: &mut A,
    ) -> Option<QueueId> {
        let stops = &mut self.lanes[walk.lane].stops[..];
        loop {
            let child = stops[parent.index()].order.get(*position)?.queue();
            *position += 1;
            let memo = &mut stops[child.index()].memo;
            if !memo.answers(&self.calc, walk, *slack, self.walks) {
                return Some(child);
            }
            *slack = memo.left_of(*slack);
        }
    }

    /// Makes a parent's memo from its children's. Returns the room with which none of them would feel its limit.
    #[inline]
    fn sum_up_children<A: Amount>(&mut self, lane: usize, parent: QueueId) -> A {
        let stops = &mut self.lanes[lane].stops[..];
        // A queue has a higher id than its parent.
        let (up_to_parent, later) = stops.split_at_mut(parent.index() + 1);
        let Stop { memo, order, .. } = &mut up_to_parent[parent.index()];
        memo.include(order.iter().map(|turn| &later[turn.queue().index() - parent.index() - 1].memo))
    }

    #[inline(never)]
    fn visit_leaf<A: Amount>(
        &mut self,
        walk: &Walk<A>,
        leaf: QueueId,
        gate: &Gate<A>,
        ample_room: &mut A,
    ) -> Option<Proposal> {
        self.refresh_order(walk.cluster, leaf);
        if walk.cluster.partitions.len() > 1 && self.is_contested(walk.cluster, leaf) {
            self.settle(leaf);
            self.memo(walk.lane, leaf).is_contested = true;
        }
        let mut room =
            Room { headroom: gate.ceiling - gate.used, over_user_limit: A::default(), largest_ask: *ample_room };
        let proposal = if gate.used.less(gate.ceiling, &self.calc, &self.total) {
            self.visit_asking_apps(walk, leaf, gate, &mut room)
        } else {
            self.visit_reserving_apps(walk, leaf, gate, &mut room)
        };
        *ample_room = room.largest_ask;
        proposal
    }

    /// Hadoop visits every application. One that asks for nothing only has the leaf publish its limit.
    #[inline(always)]
    fn visit_asking_apps<A: Amount>(
        &mut self,
        walk: &Walk<A>,
        id: QueueId,
        gate: &Gate<A>,
        room: &mut Room<A>,
    ) -> Option<Proposal> {
        if !self.leaf(id).served.iter().any(|entry| self.is_offered(walk, id, entry.app)) {
            self.bar_refused_users(walk, id, None, None);
            return None;
        }
        let user_limit = self.enter_leaf(walk, id, gate);
        if self.leaf(id).users.may_miscount {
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
                self.bar_refused_users(walk, id, Some(user_limit), Some(app));
                return outcome;
            }
        }
        self.bar_refused_users(walk, id, Some(user_limit), None);
        None
    }

    /// Bars the users, forgotten or over `limit`, of the applications that a visit passed before it ended, at `last` or
    /// after all. A bar shows only once its user has been forgotten, so a leaf whose counts are right needs none.
    #[inline]
    fn bar_refused_users<A: Amount>(&mut self, walk: &Walk<A>, id: QueueId, limit: Option<A>, last: Option<AppId>) {
        let (cluster, route) = (walk.cluster, walk.route);
        if !self.leaf(id).users.may_miscount {
            return;
        }
        for position in 0..self.leaf(id).served.len() {
            let (leaf, app) = (self.leaf(id), self.leaf(id).served[position].app);
            if Some(app) == last {
                break;
            }
            let bar = self.bar_on(app, route);
            let is_over = |limit| self.user_gate(app, route.partition, limit).is_none();
            if (!leaf.users[bar.user].exists || limit.is_some_and(is_over))
                && leaf.offers(route.partition, cluster.apps[app].label)
            {
                self.leaf_mut(id).users.bar(bar);
            }
        }
    }

    fn bar_on(&self, app: AppId, route: Route) -> Bar {
        let state = &self.apps[app];
        let reserved = state.attempt.reserved[PartitionId::DEFAULT];
        Bar { user: state.user, partition: route.partition, among: route.among(), reserved }
    }

    /// In a full leaf, applications are visited only for as long as each has reservations that it could give up.
    #[inline(always)]
    fn visit_reserving_apps<A: Amount>(
        &mut self,
        walk: &Walk<A>,
        id: QueueId,
        gate: &Gate<A>,
        room: &mut Room<A>,
    ) -> Option<Proposal> {
        if self.usage(id, PartitionId::DEFAULT).reserved.memory_mb() == 0 {
            return None;
        }
        for position in 0..self.leaf(id).served.len() {
            let app = self.leaf(id).served[position].app;
            if !self.is_offered(walk, id, app) {
                continue;
            }
            let reserved = &self.apps[app].attempt.reserved[PartitionId::DEFAULT];
            if !self.opens_without(gate.used, gate.used + room.headroom, reserved) {
                break;
            }
            let user_limit = self.enter_leaf(walk, id, gate);
            self.bind_headroom(app);
            if let Some(outcome) = self.visit_app(walk, app, user_limit, room) {
                return outcome;
            }
        }
        None
    }

    #[inline(always)]
    fn is_offered<A>(&self, walk: &Walk<A>, leaf: QueueId, app: AppId) -> bool {
        let leaf = self.leaf(leaf);
        (!leaf.users.may_miscount || leaf.users[self.apps[app].user].exists)
            && (leaf.enforced.is_empty() || leaf.offers(walk.route.partition, walk.cluster.apps[app].label))
    }

    /// What happens once a visit reaches an application. Returns the limit of a user of weight 1.
    #[inline(always)]
    fn enter_leaf<A: Amount>(&mut self, walk: &Walk<A>, leaf: QueueId, gate: &Gate<A>) -> A {
        self.memo(walk.lane, leaf).entered = true;
        self.publish(leaf, gate.limit, self.walks);
        A::of(&self.cached_user_limit(walk.cluster, leaf, walk.route.partition, walk.route.among()))
    }

    /// `Some` ends the visit to the leaf.
    #[inline(always)]
    fn visit_app<A: Amount>(
        &mut self,
        walk: &Walk<A>,
        app: AppId,
        user_limit: A,
        room: &mut Room<A>,
    ) -> Option<Option<Proposal>> {
        let users = &self.leaf(self.apps[app].leaf).users;
        if users.may_miscount && users.is_barred(&self.bar_on(app, walk.route)) {
            return None;
        }
        room.over_user_limit = self.user_gate(app, walk.route.partition, user_limit)?;
        for &slot in walk.cluster.apps[app].attempt.asks.active() {
            match self.offer_to_key(walk, app, slot, room) {
                Answer::Takes(proposal) => return Some(Some(proposal)),
                Answer::NextKey => {}
                Answer::NextApp => break,
                Answer::QueueFull => {
                    let blocked = room.headroom.larger(A::default(), &self.calc, &self.total);
                    A::bounds_mut(self.memo(walk.lane, self.apps[app].leaf)).blocked = blocked;
                    return Some(None);
                }
            }
        }
        None
    }

    /// Whether walks of more than one route can reach a leaf.
    fn is_contested(&self, cluster: &Cluster, leaf: QueueId) -> bool {
        let mut lenders =
            cluster.partitions.iter().filter(|partition| partition.node_count > 0 && !partition.is_exclusive);
        let asked = self.queue(leaf).usage.iter().filter(|(_, usage)| usage.asking_keys > 0);
        (self.usage(leaf, PartitionId::DEFAULT).asking_keys > 0 && lenders.next().is_some()) || asked.count() > 1
    }
}
