//! What the scheduler keeps for every application.

use smallvec::SmallVec;

use super::by_partition::ByPartition;
use super::leaf::Entry;
use super::reserved_nodes::ReservedNodes;
use super::users::UserSlot;
use crate::model::{AppId, Millis, PartitionId, QueueId, Resource};
use crate::rm::KeySlot;

/// How far an attempt has come in its leaf.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Stage {
    /// Between attempts, or between queues.
    #[default]
    Outside,
    /// Over a cap on running applications.
    Held,
    /// Over the limit on ApplicationMasters.
    Waiting,
    Activated,
}

// The fields are in order of use, so that most visits touch only the first cache line or two.
#[derive(Debug, Default)]
#[repr(C, align(64))]
pub(super) struct AppState {
    pub leaf: QueueId,
    /// Whether it makes its user count as asking. This outlives an attempt.
    pub counts_as_asking: bool,
    pub user: UserSlot,
    pub attempt: Standing,
    pub moved_at: Option<Millis>,
}

/// What lasts for one attempt.
#[derive(Debug, Default)]
#[repr(C)]
pub(super) struct Standing {
    pub reserved: Reserved,
    pub stage: Stage,
    /// Whether it is also in the leaf's list of those to visit.
    pub is_to_be_visited: bool,
    /// Whether the fair order must look at its usage again.
    pub is_dirty: bool,
    pub headroom_source: Option<HeadroomSource>,
    keys: SmallVec<KeyState, 3>,
    /// The partitions that it has ever asked for.
    pub asked_partitions: SmallVec<PartitionId, 4>,
    /// Its place in the leaf's order, if it is being served.
    pub entry: Option<Entry>,
    /// Counts the attempts of all applications.
    pub arrival: u64,
    /// The memory that it held, and that plus what it asked for, when the fair order last looked.
    pub seen_mb: (i64, i64),
}

/// The leaf and user from which an attempt's headroom is worked out: those of the last visit, even after a move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct HeadroomSource {
    pub leaf: QueueId,
    pub user: UserSlot,
    pub generation: u32,
}

/// The counters of one ask key. They outlive its rows.
#[derive(Clone, Debug, Default)]
pub(super) struct KeyState {
    /// The nodes that it has been offered since its last local container.
    pub chances: i64,
    /// The nodes that it has been offered since it last got one without a label.
    pub missed: i64,
    /// `None` without reservations.
    pub reserved: Option<Box<ReservedNodes>>,
}

/// The sum of an attempt's reservations. Most attempts never have one.
#[derive(Debug, Default)]
pub(super) struct Reserved(Option<Box<ByPartition<Resource>>>);

impl Reserved {
    pub fn add(&mut self, partition: PartitionId, size: Resource) {
        self.0.get_or_insert_default()[partition] += size;
    }
}

impl std::ops::Index<PartitionId> for Reserved {
    type Output = Resource;
    #[inline]
    fn index(&self, partition: PartitionId) -> &Resource {
        self.0.as_ref().map_or(&Resource::ZERO, |sums| &sums[partition])
    }
}

impl Standing {
    #[inline(always)]
    pub fn key(&mut self, slot: KeySlot) -> &mut KeyState {
        if self.keys.len() <= slot.index() {
            self.add_keys(slot);
        }
        &mut self.keys[slot.index()]
    }

    #[cold]
    fn add_keys(&mut self, last: KeySlot) {
        self.keys.resize_with(last.index() + 1, KeyState::default);
    }

    pub fn reserved_nodes(&self, slot: KeySlot) -> Option<&ReservedNodes> {
        self.keys.get(slot.index())?.reserved.as_deref()
    }
}

impl AppState {
    /// Its place in a leaf with the FIFO order, and among those that wait for activation.
    pub fn fifo_entry(app: AppId, priority: i32) -> Entry {
        Entry { rank: (i64::from(i32::MAX) - i64::from(priority)) as u64, age: app.0.into(), app }
    }

    /// Its place in a leaf with the fair order.
    pub fn fair_entry(&self, app: AppId, size_based_weight: bool) -> Entry {
        let (used_mb, demand_mb) = self.attempt.seen_mb;
        let mut magnitude = used_mb as f64;
        if size_based_weight && used_mb != 0 {
            magnitude /= (demand_mb as f64).ln_1p() / std::f64::consts::LN_2;
        }
        Entry { rank: magnitude.to_bits(), age: self.attempt.arrival, app }
    }
}
