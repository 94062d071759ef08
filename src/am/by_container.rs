//! Something for each of an attempt's running containers, found by its number.

use crate::model::{AppId, Arena, ContainerId, Exit, Roll, prefetch};

#[derive(Debug)]
pub(super) struct ByContainer<T> {
    /// The attempt's own application and number.
    owner: (AppId, u32),
    roll: Roll,
    values: Arena<Option<T>>,
}

impl<T> Default for ByContainer<T> {
    fn default() -> Self {
        Self { owner: Default::default(), roll: Roll::default(), values: Arena::default() }
    }
}

impl<T> ByContainer<T> {
    #[inline]
    pub fn insert(&mut self, ContainerId { app, attempt, number }: ContainerId, value: T) {
        self.owner = (app, attempt);
        self.roll.insert(number, self.values.insert(Some(value)));
    }

    #[inline]
    pub fn get_mut(&mut self, container: ContainerId) -> Option<&mut T> {
        self.values[self.roll.get(container.number)?].as_mut()
    }

    #[inline]
    pub fn remove(&mut self, container: ContainerId) -> Option<T> {
        let slot = self.roll.remove(container.number)?;
        self.values.release(slot);
        self.values[slot].take()
    }

    /// Starts fetching all that is kept for ended containers, so that their cache misses overlap.
    #[inline]
    pub fn prefetch(&self, ended: &[(ContainerId, Exit)]) {
        let numbers = ended.iter().map(|(container, _)| container.number);
        numbers.clone().filter_map(|number| self.roll.entry(number)).for_each(prefetch);
        numbers.filter_map(|number| self.roll.get(number)).for_each(|slot| prefetch(&self.values[slot]));
    }

    /// In order of number.
    pub fn iter(&self) -> impl Iterator<Item = (ContainerId, &T)> {
        let (app, attempt) = self.owner;
        let with_id = move |(number, slot)| Some((ContainerId { app, attempt, number }, self.values[slot].as_ref()?));
        self.roll.iter().filter_map(with_id)
    }

    /// Empties it, and returns what it held in order of number.
    pub fn take_all(&mut self) -> impl Iterator<Item = T> + use<T> {
        let Self { roll, mut values, .. } = std::mem::take(self);
        roll.iter().filter_map(|(_, slot)| values[slot].take()).collect::<Vec<_>>().into_iter()
    }
}
