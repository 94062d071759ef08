//! Checks that jobs wait only for jobs that exist, and not in a circle.

use rustc_hash::FxHashMap;

use crate::model::{InputError, Origin, nearest};
use crate::workload::listing::Entry;

/// How many jobs before its follower an awaited job is sought one by one.
const NEAR: usize = 8;

/// The steps of a pipeline are usually listed together, and then no table is needed to find one.
#[inline]
pub fn among_latest(id: &str, jobs: &[Entry]) -> Option<usize> {
    (jobs.len().saturating_sub(NEAR)..jobs.len()).rfind(|&position| jobs[position].id() == id)
}

/// `dependents` holds the position of each job that waits for one that is not [`among_latest`] before it, and where it
/// was stated. Only such a job can name an unknown id or close a circle.
pub fn check(jobs: &[Entry], dependents: &[(usize, Origin)]) -> Result<(), InputError> {
    if dependents.is_empty() {
        return Ok(());
    }
    let error = |position: usize, cause: &str| {
        let origin = dependents.iter().find(|(known, _)| *known == position).map(|(_, origin)| origin.clone());
        InputError::new(format!("the job `{}` {cause}", jobs[position].id())).at(origin)
    };
    let positions: FxHashMap<&str, usize> = jobs.iter().map(Entry::id).zip(0..).collect();
    let mut waits = Vec::new();
    for (follower, job) in jobs.iter().enumerate() {
        for id in job.after() {
            let awaited = among_latest(id, &jobs[..follower]).or_else(|| positions.get(id).copied());
            let awaited = awaited.ok_or_else(|| InputError {
                help: nearest(id, jobs.iter().map(Entry::id)).map(|id| format!("did you mean `{id}`?")),
                ..error(follower, &format!("waits for `{id}`, but no job has that id"))
            })?;
            waits.push((awaited, follower));
        }
    }
    let stuck = first_stuck(jobs, waits);
    stuck.map_or(Ok(()), |stuck| Err(error(stuck, "can never start: the jobs that it waits for form a circle")))
}

/// `waits` pairs each awaited job with its follower.
fn first_stuck(jobs: &[Entry], mut waits: Vec<(usize, usize)>) -> Option<usize> {
    if waits.iter().all(|(awaited, follower)| awaited < follower) {
        return None;
    }
    waits.sort_unstable();
    let mut awaiting: Vec<usize> = jobs.iter().map(|job| job.after().count()).collect();
    let mut ready: Vec<usize> = (0..jobs.len()).filter(|&position| awaiting[position] == 0).collect();
    while let Some(done) = ready.pop() {
        let first = waits.partition_point(|&(awaited, _)| awaited < done);
        for &(_, follower) in waits[first..].iter().take_while(|&&(awaited, _)| awaited == done) {
            awaiting[follower] -= 1;
            ready.extend((awaiting[follower] == 0).then_some(follower));
        }
    }
    awaiting.iter().position(|&count| count > 0)
}
