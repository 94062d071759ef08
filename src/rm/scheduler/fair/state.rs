//! What the scheduler keeps for each queue and each attempt.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::iter;
use std::ops::{Index, IndexMut};

use super::appetite::{ALL_SIZES, Appetite, SizeMask};
use super::delay::Delays;
use super::line::{Line, Ticket};
use super::order::{Contender, Scale, Seniority};
use super::preemption::{AppPreemption, LeafPreemption};
use super::reservable::ReservationCounts;
use crate::conf::fair::{QueueSettings, SharingPolicy};
use crate::model::{AppId, Millis, NodeId, QueueId, Resource, SizeId, UserId};

/// A queue.
#[derive(Debug)]
pub(super) struct Queue {
    pub parent: Option<QueueId>,
    pub is_leaf: bool,
    /// Whether the allocation file names it.
    pub is_declared: bool,
    /// The policy in force. A refresh that would break the rules for children leaves the old one.
    pub policy: SharingPolicy,
    pub usage: Resource,
    pub max: Resource,
    pub is_bounded: bool,
    /// The sizes that fit between its usage and its maximum.
    pub allowed: SizeMask,
    pub appetite: Appetite,
    /// Its seat in its parent's line, while it has an appetite.
    pub ticket: Option<Ticket>,
    pub seniority: Seniority,
    pub children: Line<QueueId>,
    /// Whether a child has the weight 0. Under drf, the children then have no order that a line could keep.
    pub has_weightless_child: bool,
    /// The offers that passed over it whole and count towards locality delays. A search adds to this as it reads.
    pub passed_over: Cell<u64>,
    /// The sum of its members' demands at the last tick, and that sum capped at the maximum.
    pub members_demand: Resource,
    pub demand: Resource,
    /// Its instantaneous fair share at the last tick.
    pub share: Resource,
    /// Whether the next tick must split its share again.
    pub split_is_stale: bool,
    pub settings: QueueSettings,
    /// Empty for a parent.
    pub leaf: Leaf,
}

/// The part of a queue that holds applications.
#[derive(Debug, Default)]
pub(super) struct Leaf {
    /// The applications that wait for their ApplicationMaster. They stand apart because one limit can bar them all.
    pub masters: Line<Member>,
    /// The other applications that want something.
    pub workers: Line<Member>,
    pub master_usage: Resource,
    /// By start, then by arrival in this map.
    pub runnable: BTreeMap<(Millis, u64), AppId>,
    /// Runnable or not.
    pub app_count: usize,
    /// The share of each application when all weigh the same.
    pub even_share: Resource,
    /// The applications with reserved nodes whose heartbeats are being skipped.
    pub sleepers: Vec<AppId>,
    pub preemption: LeafPreemption,
}

/// An application in one of its leaf's lines.
#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    pub app: AppId,
    /// A copy, so that a scan for starvation can pass over it without touching the application.
    pub cools_until: Millis,
}

impl Leaf {
    pub fn line_mut(&mut self, of_masters: bool) -> &mut Line<Member> {
        if of_masters { &mut self.masters } else { &mut self.workers }
    }
}

impl Queue {
    pub fn new(parent: Option<QueueId>, is_leaf: bool, settings: QueueSettings) -> Self {
        Self {
            parent,
            is_leaf,
            is_declared: false,
            policy: settings.policy,
            usage: Resource::ZERO,
            max: Resource::ZERO,
            is_bounded: false,
            allowed: ALL_SIZES,
            appetite: Appetite::default(),
            ticket: None,
            seniority: Seniority::default(),
            children: Line::default(),
            has_weightless_child: false,
            passed_over: Cell::new(0),
            members_demand: Resource::ZERO,
            demand: Resource::ZERO,
            share: Resource::ZERO,
            split_is_stale: false,
            settings,
            leaf: Leaf::default(),
        }
    }

    #[inline]
    pub fn contender(&self) -> Contender<'_> {
        let Self { usage, settings, demand, seniority, .. } = self;
        Contender {
            usage,
            min: &settings.min,
            demand_mb: demand.memory_mb(),
            weight: settings.weight,
            seniority: *seniority,
        }
    }

    /// The fair share of one of this leaf's applications, as of the last tick.
    #[inline]
    pub fn share_of(&self, app: &Tenant) -> Resource {
        let mut share = app.own_share;
        match (app.shares_evenly, self.policy) {
            (false, _) => {}
            (true, SharingPolicy::Drf) => share = self.leaf.even_share,
            (true, _) => share[Resource::MEMORY] = self.leaf.even_share.memory_mb(),
        }
        share
    }

    /// Whether one of this leaf's applications may reserve nodes and keep its claims.
    #[inline]
    pub fn starves(&self, app: &Tenant, scale: &Scale) -> bool {
        scale.is_below(self.policy, &app.usage, &self.share_of(app)) || app.preemption.lacks_min_share()
    }

    /// Whether one more container stays within the maximum.
    #[inline]
    pub fn has_room_for(&self, size: &Resource) -> bool {
        !self.is_bounded || (self.usage + *size).fits_in(&self.max)
    }
}

/// The queues, by id. One that a refresh deleted keeps its entry, empty.
#[derive(Debug, Default)]
pub(super) struct Queues {
    by_id: Vec<Queue>,
    /// By id: the sizes that are known to break a leaf's limit on ApplicationMasters. A heartbeat can read hundreds.
    pub barred_masters: Vec<SizeMask>,
}

impl Queues {
    /// Stores a queue whose id is the next one, or one used before.
    pub fn put(&mut self, id: QueueId, queue: Queue) {
        // After a restart, the cluster still knows the ids of queues that are gone.
        while self.by_id.len() <= id.index() {
            self.by_id.push(Queue::new(None, false, QueueSettings::default()));
            self.barred_masters.push(0);
        }
        (self.by_id[id.index()], self.barred_masters[id.index()]) = (queue, 0);
    }

    /// The queue itself, then each ancestor up to the root.
    #[inline]
    pub fn lineage(&self, id: QueueId) -> impl Iterator<Item = (QueueId, &Queue)> {
        iter::successors(Some((id, &self[id])), |(_, queue)| queue.parent.map(|parent| (parent, &self[parent])))
    }

    /// How many offers have passed over a leaf or any of its ancestors.
    #[inline]
    pub fn passed_over(&self, leaf: QueueId) -> u64 {
        self.lineage(leaf).map(|(_, queue)| queue.passed_over.get()).sum()
    }
}

impl Index<QueueId> for Queues {
    type Output = Queue;
    #[inline]
    fn index(&self, id: QueueId) -> &Queue {
        &self.by_id[id.index()]
    }
}

impl IndexMut<QueueId> for Queues {
    #[inline]
    fn index_mut(&mut self, id: QueueId) -> &mut Queue {
        &mut self.by_id[id.index()]
    }
}

/// An application's current attempt, as a member of its leaf.
// What a search for victims reads comes first, and fits in `SURVEYED_BYTES`.
#[derive(Debug, Default)]
#[repr(C, align(64))]
pub(super) struct Tenant {
    pub queue: QueueId,
    /// Whether its share is its leaf's even share. That spares a tick from visiting every application.
    pub shares_evenly: bool,
    /// Which of the leaf's lines the ticket is for.
    pub waits_for_master: bool,
    /// Whether it was starved when it was last seated.
    pub was_starved: bool,
    /// Whether it is among its leaf's sleepers.
    pub is_sleeper: bool,
    /// What is charged to the leaf as its ApplicationMaster: its first container.
    pub master: Option<SizeId>,
    pub usage: Resource,
    pub own_share: Resource,
    pub preemption: AppPreemption,
    /// Its usage and asks at the last tick.
    pub demand: Resource,
    /// Whether the next tick must look at its demand, and whether its leaf's sum includes that demand.
    pub demand_is_stale: bool,
    pub demand_is_counted: bool,
    pub weight: f32,
    pub ticket: Option<Ticket>,
    pub reservations: ReservationCounts,
    /// Its key in the leaf's runnable applications; `None` while a cap holds it back.
    pub runnable_as: Option<(Millis, u64)>,
    pub seniority: Seniority,
    pub user: UserId,
    pub delays: Delays,
    /// The nodes that its blacklist named when it last changed.
    pub avoided_nodes: Vec<AvoidedNode>,
}

pub(super) const SURVEYED_BYTES: usize = 256;

/// A node that does not count towards an application's headroom.
#[derive(Clone, Copy, Debug)]
pub(super) struct AvoidedNode {
    pub id: NodeId,
    /// Tells it from a later registration of the same host.
    pub registration: u64,
    pub total: Resource,
}
