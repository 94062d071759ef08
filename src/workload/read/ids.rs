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
    positions: HashTable<(u64, usize)>,
}

impl Ids {
    /// Whether none of `jobs` has `id`. If so, its job must be the next to join them.
    pub fn claim(&mut self, id: &str, jobs: &[Entry]) -> bool {
        if jobs.get(self.greatest).map(Entry::id).is_none_or(|greatest| (id.len(), id) > (greatest.len(), greatest)) {
            self.greatest = jobs.len();
            return true;
        }
        for (position, job) in jobs.iter().enumerate().skip(self.positions.len()) {
            let hash = FxBuildHasher.hash_one(job.id());
            self.positions.insert_unique(hash, (hash, position), |&(hash, _)| hash);
        }
        let hash = FxBuildHasher.hash_one(id);
        self.positions.find(hash, |&(known, position)| known == hash && jobs[position].id() == id).is_none()
    }
}
