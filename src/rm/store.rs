//! Where containers are kept: one dense arena, with small indexes into it from each node and each attempt.
//!
//! A freed slot is the next to be used, so on a busy cluster a new container lands in memory that is still cached.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use super::Container;
use crate::model::ContainerId;

/// A position in the arena.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot(u32);

impl Slot {
    const NONE: Self = Self(u32::MAX);
}

/// A container that takes up room on a node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Record {
    pub container: Container,
    pub launch: Launch,
}

/// Whether a container's node has reported it running, and not yet reported its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Launch {
    Unreported,
    Reported,
    /// It is reported by the node's next heartbeat, delivered or not, after this many (modulo 2^32).
    AfterHeartbeats(u32),
}

#[derive(Debug, Default)]
pub(super) struct Store {
    records: Vec<Record>,
    free: Vec<Slot>,
}

impl Store {
    #[inline]
    pub fn insert(&mut self, record: Record) -> Slot {
        let Some(slot) = self.free.pop() else {
            self.records.push(record);
            return Slot(self.records.len() as u32 - 1);
        };
        self[slot] = record;
        slot
    }

    #[inline]
    pub fn release(&mut self, slot: Slot) {
        self.free.push(slot);
    }
}

impl Index<Slot> for Store {
    type Output = Record;
    #[inline]
    fn index(&self, slot: Slot) -> &Record {
        &self.records[slot.0 as usize]
    }
}

impl IndexMut<Slot> for Store {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut Record {
        &mut self.records[slot.0 as usize]
    }
}

/// The live containers of one attempt, by number.
#[derive(Clone, Debug, Default)]
pub(super) struct Roll {
    /// The slot of each number from `first_number` on. Numbers are given out in order, so this has few gaps.
    slots: Vec<Slot>,
    first_number: u64,
    len: u32,
    /// The most at once, which decides Hadoop's order of them.
    most: u32,
    /// Those with lower numbers: survivors of a restart, and the few that outlived the rest of their time.
    stragglers: Option<Box<FxHashMap<u64, Slot>>>,
}

impl Roll {
    pub fn starting_at(first_number: u64) -> Self {
        Self { first_number, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    pub fn most(&self) -> usize {
        self.most as usize
    }

    #[inline]
    pub fn get(&self, id: ContainerId) -> Option<Slot> {
        self.entry(id).copied().filter(|slot| *slot != Slot::NONE)
    }

    #[inline]
    pub fn entry(&self, id: ContainerId) -> Option<&Slot> {
        match id.number.checked_sub(self.first_number) {
            Some(position) => self.slots.get(position as usize),
            None => self.stragglers.as_ref()?.get(&id.number),
        }
    }

    #[inline]
    pub fn insert(&mut self, id: ContainerId, slot: Slot) {
        if self.slots.len() > 1024 + 16 * self.len() {
            self.drop_older_half();
        }
        match id.number.checked_sub(self.first_number).map(|position| position as usize) {
            Some(position) if position < self.slots.len() => self.slots[position] = slot,
            Some(position) => {
                self.slots.resize(position, Slot::NONE);
                self.slots.push(slot);
            }
            None => _ = self.stragglers.get_or_insert_default().insert(id.number, slot),
        }
        self.len += 1;
        self.most = self.most.max(self.len);
    }

    /// Takes out a container that is on the roll.
    #[inline]
    pub fn remove(&mut self, id: ContainerId) {
        match id.number.checked_sub(self.first_number) {
            Some(position) => self.slots[position as usize] = Slot::NONE,
            None => _ = self.stragglers.get_or_insert_default().remove(&id.number),
        }
        self.len -= 1;
    }

    /// In order of number.
    pub fn iter(&self) -> impl Iterator<Item = Slot> {
        let mut stragglers: Vec<_> = self.stragglers.iter().flat_map(|by_number| by_number.iter()).collect();
        stragglers.sort_unstable_by_key(|(number, _)| **number);
        stragglers.into_iter().map(|(_, slot)| slot).chain(&self.slots).copied().filter(|slot| *slot != Slot::NONE)
    }

    /// Keeps the length in proportion to the live containers, however many have come and gone.
    fn drop_older_half(&mut self) {
        let half = self.slots.len() / 2;
        let live = (self.first_number..).zip(self.slots.drain(..half)).filter(|(_, slot)| *slot != Slot::NONE);
        self.stragglers.get_or_insert_default().extend(live);
        self.first_number += half as u64;
    }
}
