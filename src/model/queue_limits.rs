//! How large a tree of queues may be, whether a configuration declares it or jobs create it.

use super::InputError;
use super::units::format_count;

/// The most levels of queues, the root included.
pub const MAX_QUEUE_DEPTH: usize = 64;
/// The most queues that a configuration or a workload may name.
const MAX_QUEUES: usize = 20_000;

/// Refuses a queue's path, or a key that holds one, with too many levels.
pub fn check_queue_depth(path: &str) -> Result<(), InputError> {
    if path.len() < MAX_QUEUE_DEPTH || path.matches('.').count() < MAX_QUEUE_DEPTH {
        return Ok(());
    }
    let start: String = path.chars().take(40).collect();
    Err(InputError::new(format!("`{start}...` is too deep: queues can be nested at most {MAX_QUEUE_DEPTH} deep")))
}

/// Refuses too many queues.
pub fn check_queue_count(count: usize) -> Result<(), InputError> {
    if count <= MAX_QUEUES {
        return Ok(());
    }
    Err(InputError::new(format!("more than the limit of {} queues", format_count(MAX_QUEUES as i64))))
}
