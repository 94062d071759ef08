//! Checks that jobs wait only for jobs that exist, and not in a circle.

use rustc_hash::FxHashMap;

use crate::model::{InputError, Origin, nearest};
use crate::workload::listing::Entry;

/// `dependents` says where each job that waits was stated.
pub fn check(jobs: &[Entry], dependents: &[(String, Origin)]) -> Result<(), InputError> {
    if dependents.is_empty() {
        return Ok(());
    }
    let error = |job: &Entry, cause: &str| {
        let origin = dependents.iter().find(|(id, _)| *id == job.id()).map(|(_, origin)| origin.clone());
        InputError::new(format!("the job `{}` {cause}", job.id())).at(origin)
    };
    let positions: FxHashMap<&str, usize> = jobs.iter().enumerate().map(|(i, job)| (job.id(), i)).collect();
    let mut followers = vec![Vec::new(); jobs.len()];
    for (position, job) in jobs.iter().enumerate() {
        for id in job.after() {
            let Some(&awaited) = positions.get(id.as_str()) else {
                let meant = nearest(id, jobs.iter().map(Entry::id));
                let help = meant.map(|id| format!("did you mean `{id}`?"));
                return Err(InputError { help, ..error(job, &format!("waits for `{id}`, but no job has that id")) });
            };
            followers[awaited].push(position);
        }
    }
    let mut awaiting: Vec<usize> = jobs.iter().map(|job| job.after().len()).collect();
    let mut ready: Vec<usize> = (0..jobs.len()).filter(|&position| awaiting[position] == 0).collect();
    while let Some(done) = ready.pop() {
        for &follower in &followers[done] {
            awaiting[follower] -= 1;
            ready.extend((awaiting[follower] == 0).then_some(follower));
        }
    }
    match awaiting.iter().position(|&count| count > 0) {
        Some(stuck) => Err(error(&jobs[stuck], "can never start: the jobs that it waits for form a circle")),
        None => Ok(()),
    }
}
