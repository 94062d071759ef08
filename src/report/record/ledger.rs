//! The running totals of one application that has not ended.

use super::gauge::Gauge;
use super::usage::{QueueUsage, Usage};
use crate::model::{self, Millis, QueueId, Resource};
use crate::report::AppRow;
use crate::rm::{Container, KeySlot};

#[derive(Debug, Default)]
pub(super) struct Ledger {
    queue: QueueId,
    memory_mb: Gauge,
    vcores: Gauge,
    containers: i64,
    pending_mb: i64,
    is_held_back: bool,
    /// A bit for each key that prefers hosts or racks. Keys past the 64th share the bits.
    preferring_keys: u64,
    lost_mb_ms: i128,
}

impl Ledger {
    pub(super) fn new(queue: QueueId) -> Self {
        Self { queue, ..Self::default() }
    }

    /// Takes on one container of this size, or with a `count` of -1 gives it up.
    #[inline]
    pub(super) fn hold(&mut self, now: Millis, size: &Resource, count: i64, usage: &mut Usage) {
        let (memory_mb, vcores) = (size.memory_mb() * count, size.vcores() * count);
        self.memory_mb.add(now, memory_mb);
        self.vcores.add(now, vcores);
        self.containers += count;
        hold(usage.queue(self.queue), now, memory_mb, vcores, count);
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

    pub(super) fn move_to(&mut self, now: Millis, queue: QueueId, usage: &mut Usage) {
        let pending_mb = self.is_held_back.then_some(self.pending_mb);
        self.want(now, None, usage);
        hold(usage.queue(self.queue), now, -self.memory_mb.level, -self.vcores.level, -self.containers);
        self.queue = queue;
        hold(usage.queue(self.queue), now, self.memory_mb.level, self.vcores.level, self.containers);
        self.want(now, pending_mb, usage);
    }

    pub(super) fn note_preference(&mut self, slot: KeySlot, prefers: bool) {
        self.preferring_keys = self.preferring_keys & !bit(slot) | if prefers { bit(slot) } else { 0 };
    }

    /// Counts a grant in the application's row.
    #[inline]
    pub(super) fn count_grant(&self, container: &Container, row: &mut AppRow) {
        row.containers += 1;
        if container.is_master {
            row.start_ms.get_or_insert(container.granted_at);
            return;
        }
        row.wait_ms.get_or_insert(container.granted_at - row.submit_ms);
        match container.locality {
            model::Locality::Node => row.locality.node += 1,
            model::Locality::Rack => row.locality.rack += 1,
            model::Locality::Any => row.locality.any += u64::from(self.preferring_keys & bit(container.slot) != 0),
        }
    }

    pub(super) fn lose(&mut self, mb_ms: i128) {
        self.lost_mb_ms += mb_ms;
    }

    /// Writes the totals into the application's row.
    pub(super) fn close(&self, now: Millis, row: &mut AppRow) {
        row.memory_mb_seconds = self.memory_mb.seconds(now);
        row.vcore_seconds = self.vcores.seconds(now);
        row.lost_mb_seconds = (self.lost_mb_ms / 1000) as i64;
    }
}

fn bit(slot: KeySlot) -> u64 {
    1 << (slot.0 % u64::BITS)
}

#[inline]
fn hold(queue: &mut QueueUsage, now: Millis, memory_mb: i64, vcores: i64, containers: i64) {
    queue.memory_mb.add(now, memory_mb);
    queue.vcores.add(now, vcores);
    queue.containers.add(now, containers);
    queue.peak_memory_mb = queue.peak_memory_mb.max(queue.memory_mb.level);
}
