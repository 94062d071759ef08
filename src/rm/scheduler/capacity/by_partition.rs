//! One value for each partition, with the default partition's at hand.

use std::ops::{Index, IndexMut};
use std::sync::OnceLock;

use crate::model::PartitionId;

/// A partition that was never written to reads as `T::default()`.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(super) struct ByPartition<T> {
    unlabelled: T,
    labelled: Vec<T>,
    blank: OnceLock<Box<T>>,
}

impl<T> ByPartition<T> {
    /// The values that may have been written to.
    pub fn iter(&self) -> impl Iterator<Item = (PartitionId, &T)> {
        (0..).map(PartitionId).zip(std::iter::once(&self.unlabelled).chain(&self.labelled))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        std::iter::once(&mut self.unlabelled).chain(&mut self.labelled)
    }
}

// Out of line, because the hottest code indexes by partition at every step and most clusters have no labels.
impl<T: Default> ByPartition<T> {
    #[cold]
    #[inline(never)]
    fn of_label(&self, label: usize) -> &T {
        self.labelled.get(label - 1).unwrap_or_else(|| self.blank.get_or_init(Box::default))
    }

    #[cold]
    #[inline(never)]
    fn of_label_mut(&mut self, label: usize) -> &mut T {
        grown_to(&mut self.labelled, label - 1)
    }
}

impl<T: Default> Index<PartitionId> for ByPartition<T> {
    type Output = T;
    #[inline]
    fn index(&self, partition: PartitionId) -> &T {
        match partition.index() {
            0 => &self.unlabelled,
            label => self.of_label(label),
        }
    }
}

impl<T: Default> IndexMut<PartitionId> for ByPartition<T> {
    #[inline]
    fn index_mut(&mut self, partition: PartitionId) -> &mut T {
        match partition.index() {
            0 => &mut self.unlabelled,
            label => self.of_label_mut(label),
        }
    }
}

/// The item at `position`, after filling the list up to there with defaults.
#[inline]
pub(super) fn grown_to<T: Default>(list: &mut Vec<T>, position: usize) -> &mut T {
    #[cold]
    fn grow<T: Default>(list: &mut Vec<T>, len: usize) {
        list.resize_with(len, T::default);
    }
    if position >= list.len() {
        grow(list, position + 1);
    }
    &mut list[position]
}
