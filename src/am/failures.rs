//! How often each task has failed by its own fault.

use rustc_hash::FxHashMap;

use super::TaskRef;
use crate::model::Exit;

/// The failures of one task that fail the job, by default, in MapReduce, Spark and Tez.
pub(super) const DEFAULT_MAX_FAILURES: u32 = 4;

#[derive(Debug, Default)]
pub(super) struct Failures(FxHashMap<TaskRef, u32>);

impl Failures {
    /// Notes an attempt that did not succeed. The error says why the job has failed.
    pub fn count(&mut self, task: TaskRef, exit: Exit, limit: u32) -> Result<(), String> {
        if exit.is_blameless() {
            return Ok(());
        }
        let failures = self.0.entry(task).or_default();
        *failures += 1;
        if *failures < limit {
            return Ok(());
        }
        Err(format!("a task failed {failures} times, last with exit status {}", exit.0))
    }

    pub fn has_failed(&self, task: TaskRef) -> bool {
        self.0.contains_key(&task)
    }
}
