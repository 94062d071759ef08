//! Something for each of an attempt's running containers, found by its number.

use rustc_hash::FxHashMap;

use crate::model::{AppId, ContainerId};

/// Reservations use up numbers, and a restart skips 2^40 of them. After a gap longer than this the list starts anew.
const MAX_GAP: u64 = 64;

/// Numbers mostly come in order, so a list serves, and costs fewer cache misses than a hash map.
#[derive(Debug)]
pub(super) struct ByContainer<T> {
    /// The attempt's own application and number.
    owner: (AppId, u32),
    first_number: u64,
    recent: Vec<Option<T>>,
    older: FxHashMap<u64, T>,
}

impl<T> Default for ByContainer<T> {
    fn default() -> Self {
        Self { owner: Default::default(), first_number: 0, recent: Vec::new(), older: FxHashMap::default() }
    }
}

impl<T> ByContainer<T> {
    #[inline]
    pub fn insert(&mut self, ContainerId { app, attempt, number }: ContainerId, value: T) {
        self.owner = (app, attempt);
        if number < self.first_number {
            self.older.insert(number, value);
            return;
        }
        if number - self.first_number > self.recent.len() as u64 + MAX_GAP {
            let numbered = (self.first_number..).zip(self.recent.drain(..));
            self.older.extend(numbered.filter_map(|(number, value)| Some((number, value?))));
            self.first_number = number;
        }
        let position = (number - self.first_number) as usize;
        if position >= self.recent.len() {
            self.recent.resize_with(position + 1, || None);
        }
        self.recent[position] = Some(value);
    }

    #[inline]
    pub fn get_mut(&mut self, ContainerId { number, .. }: ContainerId) -> Option<&mut T> {
        match number.checked_sub(self.first_number) {
            Some(position) => self.recent.get_mut(position as usize)?.as_mut(),
            None => self.older.get_mut(&number),
        }
    }

    #[inline]
    pub fn remove(&mut self, ContainerId { number, .. }: ContainerId) -> Option<T> {
        match number.checked_sub(self.first_number) {
            Some(position) => self.recent.get_mut(position as usize)?.take(),
            None => self.older.remove(&number),
        }
    }

    /// In order of number.
    pub fn iter(&self) -> impl Iterator<Item = (ContainerId, &T)> {
        let (app, attempt) = self.owner;
        let mut older: Vec<_> = self.older.iter().map(|(number, value)| (*number, value)).collect();
        older.sort_unstable_by_key(|(number, _)| *number);
        let recent =
            (self.first_number..).zip(&self.recent).filter_map(|(number, value)| Some((number, value.as_ref()?)));
        older.into_iter().chain(recent).map(move |(number, value)| (ContainerId { app, attempt, number }, value))
    }

    /// Empties it, and returns what it held in order of number.
    pub fn take_all(&mut self) -> impl Iterator<Item = T> + use<T> {
        let Self { recent, older, .. } = std::mem::take(self);
        let mut older: Vec<_> = older.into_iter().collect();
        older.sort_unstable_by_key(|(number, _)| *number);
        older.into_iter().map(|(_, value)| value).chain(recent.into_iter().flatten())
    }
}
