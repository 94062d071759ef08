//! Where things are kept for containers: a dense arena, and indexes into it by container number.
//!
//! A freed slot is the next to be used, so on a busy cluster a new container lands in memory that is still cached.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

/// A restart skips 2^40 container numbers. After a gap longer than this a roll starts anew.
const MAX_GAP: u64 = 1 << 16;

/// A position in an arena.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot(u32);

impl Slot {
    const NONE: Self = Self(u32::MAX);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug)]
pub(crate) struct Arena<T> {
    values: Vec<T>,
    free: Vec<Slot>,
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self { values: Vec::new(), free: Vec::new() }
    }
}

impl<T> Arena<T> {
    #[inline]
    pub fn insert(&mut self, value: T) -> Slot {
        let Some(slot) = self.free.pop() else {
            self.values.push(value);
            return Slot(self.values.len() as u32 - 1);
        };
        self[slot] = value;
        slot
    }

    #[inline]
    pub fn release(&mut self, slot: Slot) {
        self.free.push(slot);
    }
}

impl<T> Index<Slot> for Arena<T> {
    type Output = T;
    #[inline]
    fn index(&self, slot: Slot) -> &T {
        &self.values[slot.index()]
    }
}

impl<T> IndexMut<Slot> for Arena<T> {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut T {
        &mut self.values[slot.index()]
    }
}

/// The slots of one attempt's live containers, by number.
#[derive(Clone, Debug, Default)]
pub(crate) struct Roll {
    /// The slot of each number from `first_number` on. Numbers are given out in order, so a list serves.
    slots: Vec<Slot>,
    first_number: u64,
    len: u32,
    /// The most at once, which decides Hadoop's order of them.
    most: u32,
    /// Those with lower numbers: survivors of a restart, and the few that outlived the rest of their time.
    stragglers: BTreeMap<u64, Slot>,
}

impl Roll {
    pub fn len(&self) -> usize {
        self.len as usize
    }

    pub fn most(&self) -> usize {
        self.most as usize
    }

    #[inline(always)]
    pub fn get(&self, number: u64) -> Option<Slot> {
        self.entry(number).copied().filter(|slot| *slot != Slot::NONE)
    }

    #[inline(always)]
    pub fn entry(&self, number: u64) -> Option<&Slot> {
        match number.checked_sub(self.first_number) {
            Some(position) => self.slots.get(position as usize),
            None => self.stragglers.get(&number),
        }
    }

    /// Adds a number that is not on the roll.
    #[inline]
    pub fn insert(&mut self, number: u64, slot: Slot) {
        if number > self.first_number + self.slots.len() as u64 + MAX_GAP {
            self.start_from(number);
        } else if self.slots.len() > 1024 + 16 * self.len() {
            // This keeps the length in proportion to the live containers, however many have come and gone.
            self.start_from(self.first_number + self.slots.len() as u64 / 2);
        }
        match number.checked_sub(self.first_number).map(|position| position as usize) {
            Some(position) if position < self.slots.len() => self.slots[position] = slot,
            Some(position) => {
                self.slots.resize(position, Slot::NONE);
                self.slots.push(slot);
            }
            None => _ = self.stragglers.insert(number, slot),
        }
        self.len += 1;
        self.most = self.most.max(self.len);
    }

    #[inline]
    pub fn remove(&mut self, number: u64) -> Option<Slot> {
        let slot = match number.checked_sub(self.first_number) {
            Some(position) => std::mem::replace(self.slots.get_mut(position as usize)?, Slot::NONE),
            None => self.stragglers.remove(&number)?,
        };
        self.len -= u32::from(slot != Slot::NONE);
        Some(slot).filter(|slot| *slot != Slot::NONE)
    }

    /// In order of number.
    pub fn iter(&self) -> impl Iterator<Item = (u64, Slot)> {
        let listed = (self.first_number..).zip(self.slots.iter().copied()).filter(|(_, slot)| *slot != Slot::NONE);
        self.stragglers.iter().map(|(number, slot)| (*number, *slot)).chain(listed)
    }

    /// The one with the highest number below `end`.
    pub fn last_below(&self, end: u64) -> Option<Slot> {
        let listed = &self.slots[..self.slots.len().min(end.saturating_sub(self.first_number) as usize)];
        let straggler = || self.stragglers.range(..end).next_back().map(|(_, slot)| slot);
        listed.iter().rfind(|slot| **slot != Slot::NONE).or_else(straggler).copied()
    }

    #[cold]
    fn start_from(&mut self, number: u64) {
        let dropped = self.slots.len().min((number - self.first_number) as usize);
        let live = (self.first_number..).zip(self.slots.drain(..dropped)).filter(|(_, slot)| *slot != Slot::NONE);
        self.stragglers.extend(live);
        self.first_number = number;
    }
}
