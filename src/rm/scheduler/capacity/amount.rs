//! The amounts that the hottest code computes with.
//!
//! Most clusters count only memory. So walks and the sharing of ideals are compiled twice: for whole
//! resources, and for plain megabytes, which stay in registers.

use std::ops::{Add, Sub};

use super::calculator::{Calculator, quotient, round_down, round_up};
use super::memo::{Bounds, Memo};
use crate::model::{MAX_RESOURCE_TYPES, Resource};

/// The operations are those of [`Calculator`], which [`Resource`] follows under either setting.
pub(super) trait Amount: Copy + Default + Add<Output = Self> + Sub<Output = Self> {
    /// How many resource types it has.
    const TYPES: usize;

    fn of(resource: &Resource) -> Self;
    fn at(&self, position: usize) -> i64;
    fn from_fn(amount_at: impl FnMut(usize) -> i64) -> Self;
    /// Undoes `of` for an amount that has been rounded.
    fn whole(self) -> Resource;
    fn bounds(memo: &Memo) -> &Bounds<Self>;
    fn bounds_mut(memo: &mut Memo) -> &mut Bounds<Self>;

    fn less(self, other: Self, calc: &Calculator, total: &Resource) -> bool;
    fn div(self, other: Self, calc: &Calculator, total: &Resource) -> f32;
    fn equals(self, other: Self) -> bool;
    fn fits(self, room: Self, calc: &Calculator) -> bool;
    fn holds(self, size: Self, calc: &Calculator) -> bool;
    fn each_min(self, other: Self) -> Self;
    fn each_max(self, other: Self) -> Self;
    fn round_up(self, calc: &Calculator) -> Self;
    fn round_down(self, calc: &Calculator) -> Self;

    #[inline]
    fn smaller(self, other: Self, calc: &Calculator, total: &Resource) -> Self {
        if other.less(self, calc, total) { other } else { self }
    }

    #[inline]
    fn larger(self, other: Self, calc: &Calculator, total: &Resource) -> Self {
        if self.less(other, calc, total) { other } else { self }
    }
}

/// Only for a calculator that counts nothing but memory.
pub(super) type Megabytes = i64;

#[rustfmt::skip]
impl Amount for Megabytes {
    const TYPES: usize = 1;
    #[inline] fn of(resource: &Resource) -> Self { resource.memory_mb() }
    #[inline] fn at(&self, _: usize) -> i64 { *self }
    #[inline] fn from_fn(mut amount_at: impl FnMut(usize) -> i64) -> Self { amount_at(Resource::MEMORY) }
    #[inline] fn div(self, other: Self, _: &Calculator, _: &Resource) -> f32 { quotient(self, other) }
    #[inline] fn whole(self) -> Resource { Resource::new(self, (self > 0).into()) }
    #[inline] fn bounds(memo: &Memo) -> &Bounds<Self> { &memo.by_memory }
    #[inline] fn bounds_mut(memo: &mut Memo) -> &mut Bounds<Self> { &mut memo.by_memory }
    #[inline] fn less(self, other: Self, _: &Calculator, _: &Resource) -> bool { self < other }
    #[inline] fn equals(self, other: Self) -> bool { self == other }
    #[inline] fn fits(self, room: Self, _: &Calculator) -> bool { self <= room }
    #[inline] fn holds(self, size: Self, _: &Calculator) -> bool { size <= self }
    #[inline] fn each_min(self, other: Self) -> Self { self.min(other) }
    #[inline] fn each_max(self, other: Self) -> Self { self.max(other) }
    #[inline] fn round_up(self, calc: &Calculator) -> Self { round_up(self, calc.step.memory_mb()) }
    #[inline] fn round_down(self, calc: &Calculator) -> Self { round_down(self, calc.step.memory_mb()) }
}

#[rustfmt::skip]
impl Amount for Resource {
    const TYPES: usize = MAX_RESOURCE_TYPES;
    #[inline] fn of(resource: &Resource) -> Self { *resource }
    #[inline] fn at(&self, position: usize) -> i64 { self[position] }
    #[inline] fn from_fn(amount_at: impl FnMut(usize) -> i64) -> Self { Resource(std::array::from_fn(amount_at)) }
    #[inline] fn div(self, other: Self, calc: &Calculator, total: &Resource) -> f32 { calc.div(total, &self, &other) }
    #[inline] fn whole(self) -> Resource { self }
    #[inline] fn bounds(memo: &Memo) -> &Bounds<Self> { &memo.by_type }
    #[inline] fn bounds_mut(memo: &mut Memo) -> &mut Bounds<Self> { &mut memo.by_type }
    #[inline] fn less(self, other: Self, calc: &Calculator, total: &Resource) -> bool { calc.less(total, &self, &other) }
    #[inline] fn equals(self, other: Self) -> bool { (self - other).is_zero() }
    #[inline] fn fits(self, room: Self, calc: &Calculator) -> bool { calc.fits(&self, &room) }
    #[inline] fn holds(self, size: Self, calc: &Calculator) -> bool { calc.holds(&self, &size) }
    #[inline] fn each_min(self, other: Self) -> Self { Resource::each_min(self, other) }
    #[inline] fn each_max(self, other: Self) -> Self { Resource::each_max(self, other) }
    #[inline] fn round_up(self, calc: &Calculator) -> Self { calc.round_up(self) }
    #[inline] fn round_down(self, calc: &Calculator) -> Self { calc.round_down(self) }
}
