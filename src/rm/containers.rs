//! Container accounting: the only code that grants, reserves and ends containers.

use super::record::{Launch, Record};
use super::{
    Attempt, AttemptState, Change, Cluster, Container, ContainerState, DemandChange, Held, KeySlot, Reservation, Row,
    Survivor, java_order,
};
use crate::model::{AppId, ContainerId, Exit, Locality, NodeId, PartitionId, SizeId, Slot};

impl Cluster {
    /// Grants a container and takes it off the asks. The scheduler has checked that it is wanted and fits.
    ///
    /// If the node is reserved for this key, the container takes the reservation's id and its place. The scheduler
    /// is not called back: it learns of the lower demand from the result.
    #[inline]
    pub fn grant(
        &mut self,
        app: AppId,
        slot: KeySlot,
        node: NodeId,
        locality: Locality,
        size: SizeId,
    ) -> (Container, DemandChange) {
        let fulfils = self.node(node).reservation.is_some_and(|held| held.id.app == app && held.slot == slot);
        let reserved = if fulfils { self.unreserve(node) } else { None };
        let (host, rack, partition) = (self.node(node).host, self.node(node).rack, self.node(node).partition);
        let owner = &mut self.apps[app];
        let attempt = &mut owner.attempt;
        let id = reserved.map_or_else(|| attempt.next_id(app), |reservation| reservation.id);
        let (charge, change) = attempt.asks.charge(slot, locality, host, rack);
        let is_master = attempt.state == AttemptState::Scheduled && attempt.granted.is_empty();
        self.spare_grants.push_to(&mut attempt.granted, (id, charge));
        let container = Container {
            id,
            key: attempt.asks[slot].key,
            slot,
            node,
            size,
            partition,
            queue: owner.queue,
            locality,
            state: ContainerState::Allocated,
            is_master,
            granted_at: self.now,
            is_borrowing: change.before.partition != partition,
        };
        if is_master {
            self.master_news.push((app, None));
        }
        self.place(container, Launch::Unreported);
        self.changes.push(Change::Allocated(container));
        self.note_demand(app, change);
        (container, change)
    }

    /// Keeps an unreserved node for a key. This takes a container number.
    pub fn reserve(&mut self, app: AppId, slot: KeySlot, node: NodeId, size: SizeId) -> Reservation {
        let owner = &mut self.apps[app];
        let (id, key) = (owner.attempt.next_id(app), owner.attempt.asks[slot].key);
        let reservation = Reservation { id, key, slot, node, size, queue: owner.queue, made_at: self.now };
        self.put_reservation(reservation);
        reservation
    }

    /// Puts a reservation that was taken off one node on the unreserved node that it now names.
    pub fn put_reservation(&mut self, reservation: Reservation) {
        self.apps[reservation.id.app].attempt.reserved_nodes.push(reservation.node);
        self.nodes[reservation.node.index()].reservation = Some(reservation);
        self.changes.push(Change::Reserved(reservation));
        self.rerank(reservation.node);
    }

    /// Drops the node's reservation, if it has one.
    pub fn unreserve(&mut self, node: NodeId) -> Option<Reservation> {
        let reservation = self.nodes[node.index()].reservation.take()?;
        let reserved = &mut self.apps[reservation.id.app].attempt.reserved_nodes;
        if let Some(position) = reserved.iter().position(|other| *other == node) {
            reserved.remove(position);
        }
        self.changes.push(Change::Unreserved(reservation));
        self.rerank(node);
        Some(reservation)
    }

    /// Records that a container has been chosen for preemption, and warns its ApplicationMaster.
    pub fn mark_for_preemption(&mut self, id: ContainerId) {
        self.changes.push(Change::Marked(id));
        if self.container(id).is_some() {
            let wanted_back = &mut self.apps[id.app].attempt.wanted_back;
            if let Err(position) = wanted_back.binary_search(&id) {
                wanted_back.insert(position, id);
            }
        }
    }

    /// The attempt's live containers, in the order in which Hadoop would walk them.
    pub fn containers_in_hadoop_order(&self, app: AppId) -> Vec<ContainerId> {
        let attempt = &self.apps[app].attempt;
        let mut ids: Vec<_> =
            attempt.containers.iter().map(|(number, _)| ContainerId { app, attempt: attempt.number, number }).collect();
        let buckets = java_order::concurrent_map_buckets(attempt.containers.most());
        java_order::sort_by_bucket(&mut ids, buckets, |id| java_order::container_hash(*id));
        ids
    }

    /// What takes up room on the node, in the order in which Hadoop would walk it.
    pub fn held_in_hadoop_order(&self, node: NodeId) -> Vec<Held> {
        let mut held: Vec<Held> = self.held_on(node).collect();
        self.sort_as_on(node, &mut held);
        held
    }

    /// Puts some of that, given oldest first, into the same order.
    pub(super) fn sort_as_on(&self, node: NodeId, held: &mut [Held]) {
        let buckets = java_order::map_buckets(self.node(node).most_held);
        java_order::sort_by_bucket(held, buckets, |held| java_order::container_hash(held.id));
    }

    /// Ends a live container for its application. Its node gets the room back only if it never ran there.
    #[inline(always)]
    pub(super) fn end(&mut self, id: ContainerId, exit: Exit) -> Option<Container> {
        let slot = self.slot_of(id)?;
        let (container, is_launched) = (self.store[slot].container, self.is_launched(&self.store[slot]));
        self.store[slot].has_ended = true;
        let size = self.size(container.size);
        let attempt = &mut self.apps[id.app].attempt;
        attempt.containers.remove(id.number);
        if container.is_master {
            self.master_news.push((id.app, Some((container.node, exit))));
        } else {
            self.spare_ends.push_to(&mut attempt.completed, (id, exit));
        }
        if let Ok(position) = attempt.wanted_back.binary_search(&id) {
            attempt.wanted_back.remove(position);
        }
        attempt.used -= size;
        self.used -= size;
        self.changes.push(Change::Ended(container, exit));
        if !is_launched {
            self.vacate(slot);
        }
        Some(container)
    }

    /// Puts back the asks that an ended container used, because its ApplicationMaster never saw it.
    pub(super) fn ask_again(&mut self, container: &Container) -> DemandChange {
        let (app, node) = (container.id.app, &self.nodes[container.node.index()]);
        let Attempt { asks, granted, .. } = &mut self.apps[app].attempt;
        let (_, charge) = granted.iter().rfind(|(id, _)| *id == container.id).expect("it has not been handed over");
        let change = asks.refund(container.slot, container.locality, node.host, node.rack, charge);
        self.note_demand(app, change);
        change
    }

    /// Replaces a key's `*` row.
    pub(super) fn set_demand(&mut self, app: AppId, slot: KeySlot, row: Row, partition: PartitionId) -> DemandChange {
        let change = self.apps[app].attempt.asks.set_any(slot, row, partition);
        self.note_demand(app, change);
        change
    }

    /// Gives a node back the room of a container that has ended.
    #[inline(always)]
    pub(super) fn vacate(&mut self, slot: Slot) {
        let Container { node: id, size, .. } = self.store[slot].container;
        let size = self.size(size);
        let node = &mut self.nodes[id.index()];
        let position = node.held.iter().position(|held| *held == slot).expect("the container is on its node");
        node.held.remove(position);
        node.free += size;
        self.store.release(slot);
        self.rerank(id);
    }

    /// Tells the ApplicationMaster, through `take`, of the live containers granted since it was last told.
    #[inline(always)]
    pub(super) fn hand_over(&mut self, app: AppId, mut take: impl FnMut(&Container)) {
        let attempt = &mut self.apps[app].attempt;
        let granted = std::mem::take(&mut attempt.granted);
        for slot in granted.iter().filter_map(|(id, _)| attempt.containers.get(id.number)) {
            let container = &mut self.store[slot].container;
            container.state = ContainerState::Acquired;
            take(container);
        }
        self.spare_grants.take_back(granted);
    }

    /// Takes in a container that outlived the last ResourceManager.
    pub(super) fn adopt(&mut self, node: NodeId, survivor: &Survivor) -> Container {
        let size = self.intern_size(survivor.size);
        let app = &mut self.apps[survivor.id.app];
        let container = Container {
            id: survivor.id,
            key: survivor.key,
            slot: app.attempt.asks.slot(survivor.key),
            node,
            size,
            partition: self.nodes[node.index()].partition,
            queue: app.queue,
            locality: Locality::Any,
            state: ContainerState::Acquired,
            is_master: app.attempt.master == Some(survivor.id),
            granted_at: self.now,
            is_borrowing: false,
        };
        self.place(container, if survivor.exit.is_none() { Launch::Reported } else { Launch::Unreported });
        self.changes.push(Change::Recovered(container));
        container
    }

    #[inline(always)]
    fn place(&mut self, container: Container, launch: Launch) {
        let size = self.size(container.size);
        if self.remembers_runs {
            self.apps[container.id.app].note_run_on(container.node);
        }
        let attempt = &mut self.apps[container.id.app].attempt;
        let slot = self.store.insert(Record { container, launch, has_ended: false });
        attempt.containers.insert(container.id.number, slot);
        attempt.used += size;
        self.used += size;
        let node = &mut self.nodes[container.node.index()];
        node.free -= size;
        node.held.push(slot);
        node.most_held = node.most_held.max(node.held.len());
        self.rerank(container.node);
    }

    #[inline(always)]
    fn note_demand(&mut self, app: AppId, change: DemandChange) {
        let DemandChange { before, after, .. } = change;
        let more = self.size(after.size) * after.count.into() - self.size(before.size) * before.count.into();
        let owner = &mut self.apps[app];
        owner.attempt.pending += more;
        if before != after {
            self.changes.push(Change::Demand { app, queue: owner.queue, change });
        }
    }
}

impl Attempt {
    #[inline(always)]
    fn next_id(&mut self, app: AppId) -> ContainerId {
        self.last_number += 1;
        ContainerId { app, attempt: self.number, number: self.last_number }
    }
}
