//! The running totals of one application that has not ended.

use super::usage::Usage;
use crate::model::{Millis, QueueId, Resource};
use crate::report::{AppRow, Locality};
use crate::rm::{Attempt, Container, KeySlot};

/// Every grant and every end touches this, so it is kept to one cache line.
#[derive(Debug, Default)]
#[repr(align(64))]
pub(super) struct Ledger {
    pub queue: QueueId,
    /// A bit for each key that prefers hosts or racks. Keys past the 32nd share the bits.
    preferring_keys: u32,
    pending_mb: i64,
    is_held_back: bool,
    has_had_task: bool,
    containers: u32,
    /// Indexed by [`crate::model::Locality`].
    placed: [u32; 3],
    /// What the ended containers had held.
    memory_mb_ms: i64,
    vcore_ms: i64,
    lost_mb_ms: i64,
}

impl Ledger {
    pub(super) fn new(queue: QueueId) -> Self {
        Self { queue, ..Self::default() }
    }

    #[inline]
    pub(super) fn count_grant(&mut self, container: &Container, row: &mut AppRow) {
        self.containers = self.containers.saturating_add(1);
        if container.is_master {
            row.start_ms.get_or_insert(container.granted_at);
            return;
        }
        if !std::mem::replace(&mut self.has_had_task, true) {
            row.wait_ms = Some(container.granted_at - row.submit_ms);
        }
        self.placed[container.locality as usize] += u32::from(self.preferring_keys & bit(container.slot) != 0);
    }

    /// Adds the time for which a container was held, and returns that in MB-milliseconds.
    #[inline]
    pub(super) fn charge(&mut self, size: &Resource, held_ms: Millis) -> i64 {
        let mb_ms = size.memory_mb().saturating_mul(held_ms);
        self.memory_mb_ms = self.memory_mb_ms.saturating_add(mb_ms);
        self.vcore_ms = self.vcore_ms.saturating_add(size.vcores().saturating_mul(held_ms));
        mb_ms
    }

    pub(super) fn lose(&mut self, mb_ms: i64) {
        self.lost_mb_ms = self.lost_mb_ms.saturating_add(mb_ms);
    }

    /// States what is still asked for, if anything.
    #[inline]
    pub(super) fn want(&mut self, now: Millis, pending_mb: Option<i64>, usage: &mut Usage) {
        let queue = usage.queue(self.queue);
        queue.pending_mb.add(now, pending_mb.unwrap_or(0) - self.pending_mb);
        self.pending_mb = pending_mb.unwrap_or(0);
        if self.is_held_back != pending_mb.is_some() {
            self.is_held_back = pending_mb.is_some();
            queue.held_apps.add(now, if self.is_held_back { 1 } else { -1 });
            if queue.held_apps.level == 0 {
                queue.below_guarantee.set(now, 0);
            }
        }
    }

    pub(super) fn move_to(&mut self, now: Millis, queue: QueueId, attempt: &Attempt, usage: &mut Usage) {
        let (pending_mb, containers) = (self.is_held_back.then_some(self.pending_mb), attempt.container_count() as i64);
        self.want(now, None, usage);
        usage.queue(self.queue).hold(now, -1, &attempt.used, containers);
        self.queue = queue;
        usage.queue(self.queue).hold(now, 1, &attempt.used, containers);
        self.want(now, pending_mb, usage);
    }

    pub(super) fn note_preference(&mut self, slot: KeySlot, prefers: bool) {
        self.preferring_keys = self.preferring_keys & !bit(slot) | if prefers { bit(slot) } else { 0 };
    }

    /// Writes the totals into the application's row.
    pub(super) fn close(&self, row: &mut AppRow) {
        let [node, rack, any] = self.placed.map(u64::from);
        row.containers = self.containers.into();
        row.locality = Locality { node, rack, any };
        row.memory_mb_seconds = self.memory_mb_ms / 1000;
        row.vcore_seconds = self.vcore_ms / 1000;
        row.lost_mb_seconds = self.lost_mb_ms / 1000;
    }
}

fn bit(slot: KeySlot) -> u32 {
    1 << (slot.0 % u32::BITS)
}
