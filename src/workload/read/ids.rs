//! Which ids the jobs so far have taken.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::workload::listing::Entry;

/// An index of a list of jobs. Most files number their jobs upwards, and then need no table.
#[derive(Default)]
pub struct Ids {
    /// The position of the longest id, and of those the last in alphabetical order.
    greatest: usize,
    /// The hash of each id, and its job's position, as far as it has been needed.
    positions: HashTable<(u32, u32)>,
}

impl Ids {
    /// Whether none of `jobs` has `id`. If so, its job must be the next to join them.
    pub fn claim(&mut self, id: &str, jobs: &[Entry]) -> bool {
        if jobs.get(self.greatest).map(Entry::id).is_none_or(|greatest| (id.len(), id) > (greatest.len(), greatest)) {
            self.greatest = jobs.len();
            return true;
        }
        for (position, job) in jobs.iter().enumerate().skip(self.positions.len()) {
            let hash = short_hash(job.id());
            self.positions.insert_unique(widened(hash), (hash, position as u32), |&(hash, _)| widened(hash));
        }
        let hash = short_hash(id);
        let is_same = |&(known, position): &(u32, u32)| known == hash && jobs[position as usize].id() == id;
        self.positions.find(widened(hash), is_same).is_none()
    }
}

/// Half the bits, because the table's cost is in cache misses.
fn short_hash(id: &str) -> u32 {
    FxBuildHasher.hash_one(id) as u32
}

/// The table uses both ends of a hash.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
