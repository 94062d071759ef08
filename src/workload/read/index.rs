//! A table of positions in a list that is kept elsewhere, so that no key is stored twice.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// Holds half of each hash beside its position, because the table's cost is in cache misses.
#[derive(Default)]
pub struct Index(HashTable<(u32, u32)>);

impl Index {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Notes that the next position of the list has `key`.
    #[inline]
    pub fn push(&mut self, key: &str) {
        let (hash, position) = (short_hash(key), self.len() as u32);
        self.0.insert_unique(widened(hash), (hash, position), |&(hash, _)| widened(hash));
    }

    #[inline]
    pub fn find(&self, key: &str, is_at: impl Fn(usize) -> bool) -> Option<usize> {
        let hash = short_hash(key);
        let found = self.0.find(widened(hash), |&(known, position)| known == hash && is_at(position as usize));
        found.map(|&(_, position)| position as usize)
    }
}

#[inline]
pub fn short_hash(key: &str) -> u32 {
    FxBuildHasher.hash_one(key.as_bytes()) as u32
}

/// The table uses both ends of a hash.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
