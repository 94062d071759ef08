//! Lists that are filled and emptied all the time, each by another owner.

/// A longer list is freed, so that the spares stay small.
const MOST_KEPT: usize = 16;

/// Emptied lists. The last one given back is still in the cache, which an allocator does not promise.
#[derive(Debug)]
pub(crate) struct Spares<T>(Vec<Vec<T>>);

impl<T> Default for Spares<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Spares<T> {
    /// Adds to a list, which gets a spare's memory if it has none.
    #[inline]
    pub fn push_to(&mut self, list: &mut Vec<T>, item: T) {
        if list.capacity() == 0 {
            *list = self.0.pop().unwrap_or_default();
        }
        list.push(item);
    }

    #[inline]
    pub fn take_back(&mut self, mut list: Vec<T>) {
        if (1..=MOST_KEPT).contains(&list.capacity()) {
            list.clear();
            self.0.push(list);
        }
    }
}
