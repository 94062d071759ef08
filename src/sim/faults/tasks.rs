//! Tasks that fail, straggle or are killed for their memory.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashMap;

use super::jobs::CRASHED;
use crate::am::TaskRef;
use crate::model::{AppId, Exit, Millis, random};
use crate::scenario::TaskFaults;

/// One job's draws. Each attempt of each task has its own place in the stream, so its fate does not depend on the
/// order in which a scheduler lets the tasks start.
pub(in crate::sim) struct TaskDice {
    stream: ChaCha8Rng,
    attempts: FxHashMap<TaskRef, u16>,
}

/// What becomes of one attempt.
#[derive(Clone, Copy)]
pub(in crate::sim) struct Fate {
    /// How long the whole of its work would take.
    pub duration_ms: Millis,
    /// How long it runs: less if it fails.
    pub lasts_ms: Millis,
    pub exit: Exit,
}

impl TaskDice {
    pub fn new(seed: u64, app: AppId) -> Self {
        Self { stream: random::stream(seed, "task fate", app.0.into()), attempts: FxHashMap::default() }
    }

    pub fn roll(&mut self, chances: &TaskFaults, task: TaskRef, duration_ms: Millis) -> Fate {
        let attempt = self.attempts.entry(task).or_default();
        let place = u64::from(task.stage) << 44 | u64::from(task.index) << 16 | u64::from(*attempt);
        *attempt = attempt.wrapping_add(1);
        self.stream.set_word_pos(u128::from(place) * 8);
        let [straggles, fails, overflows, progress]: [f64; 4] = std::array::from_fn(|_| self.stream.random());
        let slowdown = if straggles < chances.straggler { chances.straggler_slowdown } else { 1.0 };
        let duration_ms = (duration_ms as f64 * slowdown) as Millis;
        let exit = match (fails < chances.failure, overflows < chances.memory_kill) {
            (true, _) => CRASHED,
            (false, true) => Exit::OVER_PHYSICAL_MEMORY,
            (false, false) => return Fate::plain(duration_ms),
        };
        Fate { duration_ms, lasts_ms: (duration_ms as f64 * progress) as Millis, exit }
    }
}

impl Fate {
    #[inline]
    pub fn plain(duration_ms: Millis) -> Self {
        Self { duration_ms, lasts_ms: duration_ms, exit: Exit::SUCCESS }
    }
}
