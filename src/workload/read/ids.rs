//! Which ids the jobs so far have taken.

use super::index::{Index, short_hash};
use crate::workload::listing::Entry;

/// How many series of ids, such as `ingest1`, `ingest2` and so on, are told apart.
const SERIES: usize = 256;

/// The ids of a list of jobs. Most files number their jobs upwards in a few series, and then need no table.
pub struct Ids {
    /// For each series, the position of its longest id, and of those the last in alphabetical order.
    greatest: [Option<usize>; SERIES],
    /// Filled as far as it has been needed.
    positions: Index,
}

impl Default for Ids {
    fn default() -> Self {
        Self { greatest: [None; SERIES], positions: Index::default() }
    }
}

impl Ids {
    /// Whether none of `jobs` has `id`. If so, its job must be the next to join them.
    pub fn claim(&mut self, id: &str, jobs: &[Entry]) -> bool {
        let digits = id.bytes().rev().take_while(u8::is_ascii_digit).count();
        let greatest = &mut self.greatest[short_hash(&id[..id.len() - digits]) as usize % SERIES];
        if greatest.map(|position| jobs[position].id()).is_none_or(|known| (id.len(), id) > (known.len(), known)) {
            *greatest = Some(jobs.len());
            return true;
        }
        jobs[self.positions.len()..].iter().for_each(|job| self.positions.push(job.id()));
        self.positions.find(id, |position| jobs[position].id() == id).is_none()
    }
}
