//! Something for each unfinished application, found by its number.

use std::ops::{Index, IndexMut};

use super::{AppId, Depth, prefetch};

/// A finished application costs one pointer here.
#[derive(Clone, Debug)]
pub struct AppTable<T> {
    slots: Vec<Option<Box<T>>>,
    /// No slot before this one is filled, so a walk need not pass over all that have finished.
    oldest: usize,
    len: usize,
}

impl<T> Default for AppTable<T> {
    fn default() -> Self {
        Self { slots: Vec::new(), oldest: 0, len: 0 }
    }
}

impl<T> AppTable<T> {
    /// Stores `value`, in place of any earlier one.
    pub fn insert(&mut self, app: AppId, value: T) {
        if self.slots.len() <= app.index() {
            self.slots.resize_with(app.index() + 1, || None);
        }
        self.oldest = self.oldest.min(app.index());
        self.len += usize::from(self.slots[app.index()].replace(Box::new(value)).is_none());
    }

    pub fn remove(&mut self, app: AppId) -> Option<Box<T>> {
        let removed = self.slots.get_mut(app.index())?.take()?;
        self.len -= 1;
        self.oldest += self.slots[self.oldest..].iter().take_while(|slot| slot.is_none()).count();
        Some(removed)
    }

    #[inline]
    pub fn get(&self, app: AppId) -> Option<&T> {
        self.slots.get(app.index())?.as_deref()
    }

    #[inline]
    pub fn get_mut(&mut self, app: AppId) -> Option<&mut T> {
        self.slots.get_mut(app.index())?.as_deref_mut()
    }

    /// Prefetches the application's entry or value. At the depths beyond, returns the value for the caller to go on.
    #[inline]
    pub fn prefetch(&self, app: AppId, depth: Depth) -> Option<&T> {
        match depth {
            Depth::Entry => prefetch(self.slots.get(app.index())?),
            Depth::Value => prefetch(self.get(app)?),
            Depth::Part | Depth::Detail => return self.get(app),
        }
        None
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// In order of number.
    pub fn iter(&self) -> impl Iterator<Item = (AppId, &T)> {
        let numbered = self.slots.iter().enumerate().skip(self.oldest);
        numbered.filter_map(|(number, slot)| Some((AppId(number as u32), slot.as_deref()?)))
    }
}

impl<T> Index<AppId> for AppTable<T> {
    type Output = T;
    #[inline]
    fn index(&self, app: AppId) -> &T {
        self.get(app).expect("the application is unfinished")
    }
}

impl<T> IndexMut<AppId> for AppTable<T> {
    #[inline]
    fn index_mut(&mut self, app: AppId) -> &mut T {
        self.get_mut(app).expect("the application is unfinished")
    }
}
