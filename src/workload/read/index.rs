//! Finds a key in a growing list that is kept elsewhere, so that no key is stored twice.

use std::borrow::Cow;
use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// How many series of keys, such as `ingest1`, `ingest2` and so on, are told apart.
const SERIES: usize = 256;

/// Most files number their jobs and hosts upwards in a few series, and then need no table.
pub struct Index {
    /// For each series, the position of its longest key, and of those the last in alphabetical order.
    greatest: [Option<usize>; SERIES],
    /// The hash of each key, and its position, as far as it has been needed.
    positions: HashTable<(u32, u32)>,
}

impl Default for Index {
    fn default() -> Self {
        Self { greatest: [None; SERIES], positions: HashTable::new() }
    }
}

impl Index {
    /// The position in `list` of the item that has `key`. If there is none, such an item must be the next to join it.
    #[inline]
    pub fn find<T>(&mut self, key: &str, list: &[T], key_of: impl Fn(&T) -> Cow<str>) -> Option<usize> {
        let series = key.bytes().take_while(|byte| !byte.is_ascii_digit()).count();
        let greatest = &mut self.greatest[short_hash(&key[..series]) as usize % SERIES];
        if greatest.map(|position| key_of(&list[position])).is_none_or(|known| (key.len(), key) > (known.len(), &known))
        {
            *greatest = Some(list.len());
            return None;
        }
        for (position, item) in list.iter().enumerate().skip(self.positions.len()) {
            let hash = short_hash(&key_of(item));
            self.positions.insert_unique(widened(hash), (hash, position as u32), |&(hash, _)| widened(hash));
        }
        let hash = short_hash(key);
        let is_same = |&(known, position): &(u32, u32)| known == hash && key_of(&list[position as usize]) == key;
        self.positions.find(widened(hash), is_same).map(|&(_, position)| position as usize)
    }
}

/// Half the bits, because the table's cost is in cache misses.
#[inline]
fn short_hash(key: &str) -> u32 {
    FxBuildHasher.hash_one(key) as u32
}

/// The table uses both ends of a hash.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
