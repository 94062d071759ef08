//! The state that all schedulers share: nodes, partitions, queues and applications.

use rustc_hash::FxHashMap;

use super::asks::Charge;
use super::heartbeats::Wheel;
use super::record::{Launch, Record};
use super::recovery::Recovery;
use super::timers::Timers;
use super::{App, Change, Container, Held, Names, Node, NodeState, Pace, QueueTree, Reservation, Tick, java_order};
use crate::conf::Site;
use crate::model::{
    AppId, AppTable, Arena, ContainerId, Exit, Millis, NodeId, PartitionId, PlaceId, Resource, SizeId, Slot, Spares,
    UserId,
};

/// The nodes that share a label.
#[derive(Clone, Debug, Default)]
pub struct Partition {
    /// False for a label that is only mentioned, in a configuration or an ask.
    pub is_declared: bool,
    pub is_exclusive: bool,
    pub total: Resource,
    pub node_count: usize,
}

/// A scheduler reads all of this, and changes containers and reservations only through the methods.
#[derive(Debug)]
pub struct Cluster {
    /// The time of the current call, or of the last one.
    pub now: Millis,
    pub site: Site,
    pub queues: QueueTree,
    pub apps: AppTable<App>,
    /// Every node that has ever registered, by id.
    pub nodes: Vec<Node>,
    /// By id.
    pub partitions: Vec<Partition>,
    /// The sum of the nodes that are there.
    pub total: Resource,
    pub node_count: usize,
    /// The sum of all live containers.
    pub used: Resource,
    pub(super) pace: Pace,
    pub(super) epoch: u32,
    pub(super) recovery: Recovery,
    /// Whether to note where each application has run, which only a graceful decommission asks.
    pub(super) remembers_runs: bool,
    /// The most of each type on any node; `None` without nodes.
    pub(super) largest_node: Option<Resource>,
    /// The node of each host, and the nodes of each rack in order of registration.
    pub(super) nodes_by_place: FxHashMap<PlaceId, Vec<NodeId>>,
    pub(super) changes: Vec<Change>,
    /// Attempts whose ApplicationMaster was granted (`None`) or ended during this call.
    pub(super) master_news: Vec<(AppId, Option<(NodeId, Exit)>)>,
    pub(super) store: Arena<Record>,
    /// For the attempts' lists of news.
    pub(super) spare_grants: Spares<(ContainerId, Charge)>,
    pub(super) spare_ends: Spares<(ContainerId, Exit)>,
    pub(super) wheel: Wheel,
    pub(super) timers: Timers,
    pub(super) master_turn: super::MasterTurn,
    /// Nodes whose rank must be worked out again when the call is over.
    pub(super) touched: Vec<NodeId>,
    places: Names,
    /// By place: Java's hash of its name.
    place_hashes: Vec<i32>,
    users: Names,
    labels: Names,
    sizes: Vec<Resource>,
    size_ids: FxHashMap<Resource, SizeId>,
}

impl Cluster {
    pub(super) fn new(site: Site, pace: Pace) -> Self {
        Self {
            now: 0,
            wheel: Wheel::new(site.node_heartbeat_ms),
            site,
            queues: QueueTree::default(),
            apps: AppTable::default(),
            nodes: Vec::new(),
            partitions: vec![Partition { is_declared: true, is_exclusive: true, ..Partition::default() }],
            total: Resource::ZERO,
            node_count: 0,
            used: Resource::ZERO,
            pace,
            epoch: 0,
            recovery: Recovery::default(),
            remembers_runs: true,
            largest_node: None,
            nodes_by_place: FxHashMap::default(),
            changes: Vec::new(),
            master_news: Vec::new(),
            store: Arena::default(),
            spare_grants: Spares::default(),
            spare_ends: Spares::default(),
            timers: Timers::default(),
            master_turn: (0, 0),
            touched: Vec::new(),
            places: Names::starting_with("*"),
            place_hashes: vec![java_order::string_hash("*")],
            users: Names::default(),
            labels: Names::starting_with(""),
            sizes: vec![Resource::ZERO],
            size_ids: [(Resource::ZERO, SizeId(0))].into_iter().collect(),
        }
    }

    #[inline]
    pub fn node(&self, node: NodeId) -> &Node {
        &self.nodes[node.index()]
    }

    /// The nodes that are there, in order of id.
    pub fn live_nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.state != NodeState::Gone)
    }

    /// The node of a host, or the nodes of a rack in order of registration. Only those that are there.
    pub fn nodes_at(&self, place: PlaceId) -> &[NodeId] {
        self.nodes_by_place.get(&place).map_or(&[], Vec::as_slice)
    }

    /// The node of that name, if it is there.
    pub fn find_node(&self, name: &str) -> Option<NodeId> {
        let host = PlaceId(self.places.find(name)?);
        self.nodes_at(host).iter().copied().find(|node| self.node(*node).host == host)
    }

    pub fn node_name(&self, node: NodeId) -> &str {
        self.place_name(self.node(node).host)
    }

    /// A container that has not ended.
    #[inline]
    pub fn container(&self, id: ContainerId) -> Option<&Container> {
        self.slot_of(id).map(|slot| &self.store[slot].container)
    }

    /// The live containers of an application, in order of number.
    pub fn containers_of(&self, app: AppId) -> impl Iterator<Item = &Container> {
        self.slots_of(app).map(|slot| self.container_in(slot))
    }

    #[inline]
    pub(super) fn slots_of(&self, app: AppId) -> impl Iterator<Item = Slot> {
        self.apps[app].attempt.containers.iter().map(|(_, slot)| slot)
    }

    #[inline]
    pub(super) fn slots_on(&self, node: NodeId) -> &[Slot] {
        &self.node(node).held
    }

    #[inline]
    pub(super) fn container_in(&self, slot: Slot) -> &Container {
        &self.store[slot].container
    }

    /// The application's newest live container with a number below `end`.
    pub(super) fn container_before(&self, app: AppId, end: u64) -> Option<&Container> {
        self.apps[app].attempt.containers.last_below(end).map(|slot| &self.store[slot].container)
    }

    /// The reservations of an application, oldest first.
    pub fn reservations_of(&self, app: AppId) -> impl Iterator<Item = &Reservation> {
        self.apps[app].attempt.reserved_nodes.iter().filter_map(|node| self.node(*node).reservation.as_ref())
    }

    /// The containers that take up room on a node, oldest first. Some may have ended.
    pub fn containers_on(&self, node: NodeId) -> impl Iterator<Item = &Container> {
        self.node(node).held.iter().map(|slot| &self.store[*slot].container)
    }

    /// What takes up room on a node, oldest first.
    #[inline]
    pub fn held_on(&self, node: NodeId) -> impl DoubleEndedIterator<Item = Held> + ExactSizeIterator {
        self.slots_on(node).iter().map(|slot| self.held(*slot))
    }

    #[inline]
    pub(super) fn held(&self, slot: Slot) -> Held {
        let record = &self.store[slot];
        let Container { id, size, is_master, .. } = record.container;
        Held { id, size, is_master, has_ended: record.has_ended, is_launched: self.is_launched(record) }
    }

    #[inline(always)]
    pub(super) fn is_launched(&self, record: &Record) -> bool {
        match record.launch {
            Launch::Unreported => false,
            Launch::Reported => true,
            Launch::AfterHeartbeats(count) => self.wheel.count(record.container.node) != count,
        }
    }

    #[inline(always)]
    pub(super) fn slot_of(&self, id: ContainerId) -> Option<Slot> {
        let attempt = &self.apps.get(id.app)?.attempt;
        attempt.containers.get(id.number).filter(|_| attempt.number == id.attempt)
    }

    /// The slot of a container that takes up room on this node, live or not.
    #[inline(always)]
    pub(super) fn slot_on(&self, node: NodeId, id: ContainerId) -> Option<Slot> {
        match self.slot_of(id) {
            Some(slot) => Some(slot).filter(|slot| self.store[*slot].container.node == node),
            None => self.node(node).held.iter().copied().find(|slot| self.store[*slot].container.id == id),
        }
    }

    /// The configured maximum allocation, capped by the largest node.
    pub fn maximum_allocation(&self) -> Resource {
        self.cap_by_largest_node(self.site.maximum_allocation)
    }

    pub fn cap_by_largest_node(&self, maximum: Resource) -> Resource {
        let largest = self.largest_node.filter(|_| self.now >= self.recovery.uncapped_until);
        largest.map_or(maximum, |largest| maximum.each_min(largest))
    }

    #[inline]
    pub fn size(&self, size: SizeId) -> Resource {
        self.sizes[size.index()]
    }

    pub fn intern_size(&mut self, size: Resource) -> SizeId {
        *self.size_ids.entry(size).or_insert_with(|| {
            self.sizes.push(size);
            SizeId(self.sizes.len() as u32 - 1)
        })
    }

    pub fn intern_place(&mut self, name: &str) -> PlaceId {
        let place = PlaceId(self.places.intern(name));
        if place.index() == self.place_hashes.len() {
            self.place_hashes.push(java_order::string_hash(name));
        }
        place
    }

    #[inline]
    pub(super) fn place_hash(&self, place: PlaceId) -> i32 {
        self.place_hashes[place.index()]
    }

    pub fn place_name(&self, place: PlaceId) -> &str {
        self.places.name(place.0)
    }

    pub fn intern_user(&mut self, name: &str) -> UserId {
        UserId(self.users.intern(name))
    }

    pub fn user_name(&self, user: UserId) -> &str {
        self.users.name(user.0)
    }

    /// The id of a label, declared or not. The empty name is the default partition.
    pub fn intern_label(&mut self, name: &str) -> PartitionId {
        let partition = PartitionId(self.labels.intern(name));
        self.partitions.resize_with(self.partitions.len().max(partition.index() + 1), Partition::default);
        partition
    }

    pub fn label_name(&self, partition: PartitionId) -> &str {
        self.labels.name(partition.0)
    }

    /// Whether heartbeats and ticks that the scheduler calls useless are left out.
    #[inline]
    pub fn is_skipping(&self) -> bool {
        self.pace == Pace::Skipping
    }

    /// Has the node ranked again when this call is over. Changes to its room or reservation do so by themselves.
    #[inline(always)]
    pub fn rerank(&mut self, node: NodeId) {
        if self.is_skipping() && self.touched.last() != Some(&node) {
            self.touched.push(node);
        }
    }

    /// Makes sure that the node's next periodic heartbeat is delivered, whatever its rank.
    #[inline]
    pub fn poke(&mut self, node: NodeId) {
        self.wheel.poke(node);
    }

    /// The same for each node that the application has reserved.
    pub(super) fn poke_reserved_nodes(&mut self, app: AppId) {
        self.wheel.poke_all(&self.apps[app].attempt.reserved_nodes);
    }

    /// How many periodic heartbeats of this node have been left out so far, in all. Always 0 unless skipping.
    #[inline]
    pub fn skipped_heartbeats(&self, node: NodeId) -> u64 {
        self.wheel.skipped(node)
    }

    /// Periodic heartbeats come by time and then by node. All before this point have been delivered or left out.
    #[inline]
    pub fn next_beat(&self) -> (Millis, NodeId) {
        self.wheel.cursor()
    }

    /// The time of the node's latest heartbeat, delivered or left out.
    pub fn last_heartbeat(&self, node: NodeId) -> Millis {
        self.wheel.latest(node)
    }

    /// The time of the latest tick of this kind before the current call, delivered or left out.
    pub fn last_tick(&self, tick: Tick) -> Option<Millis> {
        self.timers.latest(tick)
    }
}
