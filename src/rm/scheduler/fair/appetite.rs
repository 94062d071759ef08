//! What an application or a whole queue could do with a node, in a few words of bits.
//!
//! An offer passes over all whose appetite rules the node out, and a node that the root's rules out is not offered at
//! all. An appetite may claim too much, which only costs time. It never claims too little.

use std::collections::BTreeMap;
use std::ops::BitOr;

use crate::model::{Resource, SizeId};

/// A set of size classes. A higher bit is a larger size.
pub(super) type SizeMask = u64;
pub(super) const ALL_SIZES: SizeMask = SizeMask::MAX;
/// The class that fits in any room. It stands for a size that is not known in advance.
pub(super) const ANY_SIZE: SizeMask = 1;

/// The classes of the sizes that have been asked for.
#[derive(Debug)]
pub(super) struct SizeClasses {
    /// Ascending, with those that need a custom type last. The first is zero.
    classes: Vec<Resource>,
    /// For each type in use: the amounts that classes need, falling, each with the classes that need it.
    by_type: Vec<Vec<(i64, SizeMask)>>,
    by_id: Vec<Option<SizeClass>>,
}

/// The class of one size.
#[derive(Clone, Copy, Debug)]
pub(super) struct SizeClass {
    pub bit: SizeMask,
    /// Once all bits are taken, a new size shares the class of a smaller one.
    pub is_exact: bool,
}

impl SizeClass {
    /// Its bit, if all that have the bit are at least this large.
    pub fn own_bit(self) -> SizeMask {
        if self.is_exact { self.bit } else { 0 }
    }
}

impl SizeClasses {
    pub fn new(types: usize) -> Self {
        Self { classes: vec![Resource::ZERO], by_type: vec![Vec::new(); types], by_id: Vec::new() }
    }

    #[inline]
    pub fn of(&self, size: SizeId) -> SizeClass {
        self.by_id.get(size.index()).copied().flatten().unwrap_or(SizeClass { bit: ANY_SIZE, is_exact: false })
    }

    /// Takes note of a size. True if that has moved the bits, so that every mask must be made again.
    #[inline]
    pub fn learn(&mut self, id: SizeId, size: Resource) -> bool {
        self.by_id.get(id.index()).is_none_or(Option::is_none) && self.add(id, size)
    }

    fn add(&mut self, id: SizeId, size: Resource) -> bool {
        self.by_id.resize(self.by_id.len().max(id.index() + 1), None);
        if self.classes.len() == SizeMask::BITS as usize || size.is_zero() {
            self.by_id[id.index()] = Some(SizeClass { bit: 1 << self.largest_fitting(&size), is_exact: false });
            return false;
        }
        let order = |size: &Resource| (size.0[2..].iter().any(|amount| *amount > 0), size.0);
        let position = self.classes.partition_point(|class| order(class) < order(&size));
        self.classes.insert(position, size);
        for (resource, needs) in self.by_type.iter_mut().enumerate() {
            let mut by_amount = BTreeMap::<i64, SizeMask>::new();
            for (bit, class) in self.classes.iter().enumerate().skip(1) {
                *by_amount.entry(class[resource]).or_default() |= 1 << bit;
            }
            *needs = by_amount.into_iter().rev().collect();
        }
        for class in self.by_id.iter_mut().flatten().filter(|class| class.bit >= 1 << position) {
            class.bit <<= 1;
        }
        self.by_id[id.index()] = Some(SizeClass { bit: 1 << position, is_exact: true });
        true
    }

    /// The classes that fit in `room`.
    #[inline]
    pub fn fitting(&self, room: &Resource) -> SizeMask {
        let mut too_large = 0;
        for (needs, free) in self.by_type.iter().zip(&room.0) {
            needs.iter().take_while(|(amount, _)| amount > free).for_each(|(_, classes)| too_large |= classes);
        }
        !too_large
    }

    /// The number of the highest bit among the classes that fit in `room`.
    #[inline]
    pub fn largest_fitting(&self, room: &Resource) -> u32 {
        (self.fitting(room) & ALL_SIZES >> (SizeMask::BITS as usize - self.classes.len())).ilog2()
    }
}

/// The sizes for which an offer may have an effect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Wants {
    /// On a node that has room for the size: a grant.
    pub with_room: SizeMask,
    /// On any node that is large enough: a reservation, or one more offer counted towards a locality delay.
    pub anywhere: SizeMask,
}

/// What an offer may lead to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Appetite {
    pub now: Wants,
    /// Of keys that are reached only when a queue's maximum bars a more urgent one.
    pub next: Wants,
}

impl Wants {
    #[inline]
    fn only(self, sizes: SizeMask) -> Self {
        Self { with_room: self.with_room & sizes, anywhere: self.anywhere & sizes }
    }
}

impl Appetite {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.now.with_room | self.now.anywhere == 0
    }

    /// Whether it wants a size that is not `allowed`.
    #[inline]
    pub fn exceeds(&self, allowed: SizeMask) -> bool {
        self.now.with_room & !allowed != 0
    }

    /// What is left when only these sizes are allowed.
    #[inline]
    pub fn within(self, allowed: SizeMask) -> Self {
        let now = if self.exceeds(allowed) { self.now | self.next } else { self.now };
        Self { now: now.only(allowed), next: self.next.only(allowed) }
    }
}

impl BitOr for Wants {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self { with_room: self.with_room | other.with_room, anywhere: self.anywhere | other.anywhere }
    }
}

impl BitOr for Appetite {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self { now: self.now | other.now, next: self.next | other.next }
    }
}
