//! What is stored of an application. Times count from the creation of the cluster.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::live::AppName;
use crate::live::protocol::{Amounts, FinalStatus, Placed, Program};
use crate::live::rest::AppState;
use crate::model::{Millis, ResourceTypes};
use crate::rm::{StoredApp, Submission};

/// Earlier attempts are dropped from the record.
const MAX_ATTEMPTS_KEPT: usize = 50;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    pub id: AppName,
    pub asked: Asked,
    pub submitted_at: Millis,
    /// The last is the current one. A rejected application has none.
    pub attempts: Vec<AttemptRecord>,
    pub failures: u32,
    /// Known from the moment when its ApplicationMaster unregisters.
    pub outcome: Option<Outcome>,
    /// Whether the scheduler has let go of it.
    pub is_done: bool,
    /// Where its logs are.
    pub nodes: BTreeSet<String>,
    pub usage: Usage,
    /// How many pieces each of its blobs has in the store.
    pub file_pieces: usize,
    pub work_pieces: usize,
}

/// The submission, with the queue and priority that the application has now.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Asked {
    pub user: String,
    pub name: String,
    pub kind: String,
    pub tags: BTreeSet<String>,
    pub queue: String,
    pub priority: Option<i32>,
    pub label: Option<String>,
    pub master: Amounts,
    pub max_attempts: Option<u32>,
    /// Emptied when it is done: it may hold passwords.
    pub program: Program,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct AttemptRecord {
    pub number: u32,
    pub started_at: Millis,
    pub launched_at: Option<Millis>,
    pub ended_at: Option<Millis>,
    pub master: Option<Placed>,
    pub diagnostics: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Outcome {
    pub state: AppState,
    pub status: FinalStatus,
    pub at: Millis,
    pub diagnostics: String,
}

/// Sums over the containers that have ended.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Usage {
    pub memory_mb_ms: i64,
    pub vcore_ms: i64,
    pub preempted_mb: i64,
    pub preempted_vcores: i64,
    pub preempted_tasks: u64,
    pub preempted_masters: u64,
}

impl Asked {
    pub fn submission(&self, types: &ResourceTypes) -> Result<Submission, String> {
        Ok(Submission {
            name: self.name.as_str().into(),
            priority: self.priority,
            label: self.label.as_deref().map(Into::into),
            max_attempts: self.max_attempts,
            ..Submission::new(
                self.user.as_str().into(),
                self.queue.as_str().into(),
                types.resolve(&self.master.size())?,
            )
        })
    }
}

impl Record {
    pub fn new(id: AppName, asked: Asked, submitted_at: Millis) -> Self {
        Self {
            id,
            asked,
            submitted_at,
            attempts: Vec::new(),
            failures: 0,
            outcome: None,
            is_done: false,
            nodes: BTreeSet::new(),
            usage: Usage::default(),
            file_pieces: 0,
            work_pieces: 0,
        }
    }

    /// The container of the current attempt's ApplicationMaster.
    pub fn master(&self) -> Option<&Placed> {
        self.attempts.last()?.master.as_ref()
    }

    /// Takes in what the ResourceManager wants kept.
    pub fn follow(&mut self, stored: &StoredApp, now: Millis) {
        self.asked.queue = stored.submission.queue.to_string();
        (self.asked.priority, self.failures) = (stored.submission.priority, stored.failures);
        if self.attempts.last().is_none_or(|attempt| attempt.number < stored.attempt) {
            self.attempts.push(AttemptRecord { number: stored.attempt, started_at: now, ..AttemptRecord::default() });
            self.attempts.drain(..self.attempts.len().saturating_sub(MAX_ATTEMPTS_KEPT));
        }
    }

    /// Gives it back, for a restart.
    pub fn stored(&self, types: &ResourceTypes) -> Result<StoredApp, String> {
        Ok(StoredApp {
            id: self.id.id,
            submission: self.asked.submission(types)?,
            submitted_at: self.submitted_at,
            attempt: self.attempts.last().map_or(1, |attempt| attempt.number),
            failures: self.failures,
            master: self.master().map(|master| master.id.id),
            is_finishing: self.outcome.is_some(),
        })
    }
}
