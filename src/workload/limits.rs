//! The most that a workload may hold. `docs/limits.md` lists these.

use crate::model::units::{MAX_DURATION_MS, MAX_MEMORY_MB, format_count};
use crate::model::{InputError, MAX_RESOURCE_TYPES};

pub const MAX_FILES: usize = 1_000_000;
/// Of one file, after decompression.
pub const MAX_FILE_BYTES: u64 = 64 << 30;
/// How many times the bytes read so far a compressed file may grow, once past the free bytes or the free lines.
pub const MAX_EXPANSION: u64 = 200;
pub const FREE_EXPANSION_BYTES: u64 = 256 << 20;
pub const FREE_EXPANSION_LINES: usize = 10_000_000;
pub const MAX_LINE_BYTES: usize = 128 << 20;
pub const MAX_ROW_BYTES: usize = 1 << 20;
/// One job of a JSON file.
pub const MAX_RECORD_BYTES: usize = 256 << 20;
pub const MAX_JSON_OBJECTS: usize = 3_000_000;
pub const MAX_JSON_COMMAS: usize = 20_000_000;
/// A file that is read whole: a description or a job's configuration.
pub const MAX_DOCUMENT_BYTES: u64 = 16 << 20;
/// Held in memory. A generated workload holds only the current job.
pub const MAX_JOBS: usize = 1_500_000;
pub const MAX_TASKS: usize = 50_000_000;
pub const MAX_STAGES: usize = 3_000_000;
/// A job's sizes of map times its sizes of reduce: each stage of reduces lists every stage of maps.
pub const MAX_STAGE_PAIRS: usize = 10_000;
pub const MAX_REPLICAS_PER_TASK: usize = 10;
pub const MAX_ATTEMPTS: i64 = 10_000;
pub const MAX_SLOTS: u32 = 100_000;
pub const MAX_HEARTBEAT_MS: i64 = 600_000;
pub const MAX_AVRO_SCHEMA_BYTES: usize = 1 << 20;
pub const MAX_REPLICAS: usize = 150_000_000;
pub const MAX_TASKS_PER_JOB: usize = 10_000_000;
pub const MAX_LOGGED_CONTAINERS: usize = 15_000_000;
pub const MAX_EXECUTORS: u32 = 1_000_000;
/// How deep Avro values nest, and how many parts they have for each of their bytes.
pub const MAX_AVRO_DEPTH: usize = 32;
pub const MAX_AVRO_PARTS: usize = 16;
pub const MAX_HOSTS: usize = 1_000_000;
pub const MAX_GENERATED_JOBS: i64 = 1_000_000_000;
/// The queues or users that one key of a description stands for.
pub const MAX_NAMES: usize = 20_000;
pub const MAX_NAME_BYTES: usize = 256;
/// The kinds in a description, and the stages of one kind.
pub const MAX_KINDS: usize = 100;
/// Vcores, or a custom resource.
pub const MAX_AMOUNT: i64 = 1 << 40;

/// Refuses a `count` of `things` above `limit`.
#[inline]
pub fn at_most(count: usize, limit: usize, things: &str) -> Result<(), InputError> {
    if count <= limit { Ok(()) } else { Err(too_many(limit, things)) }
}

#[cold]
fn too_many(limit: usize, things: &str) -> InputError {
    InputError::new(format!("more than the limit of {} {things}", format_count(limit as i64)))
}

/// Refuses a `value` of `what` outside `least..=most`.
#[inline]
pub fn within(what: &str, value: i64, least: i64, most: i64) -> Result<i64, InputError> {
    if (least..=most).contains(&value) { Ok(value) } else { Err(outside(what, value, least, most)) }
}

#[cold]
fn outside(what: &str, value: i64, least: i64, most: i64) -> InputError {
    let (least, most) = (format_count(least), format_count(most));
    InputError::new(format!("{what} is {value}, but must be between {least} and {most}"))
}

/// Refuses a duration or moment that is negative or absurd.
#[inline]
pub fn time_ms(what: &str, value: i64) -> Result<i64, InputError> {
    within(what, value, 0, MAX_DURATION_MS)
}

/// Refuses a Unix time, in ms, outside 1970 to 2069. Any two such times are then a valid duration apart.
#[inline]
pub fn unix_ms(what: &str, value: i64) -> Result<i64, InputError> {
    time_ms(what, value).map_err(|_| InputError::new(format!("{what} is {value} ms, which is not in 1970 to 2069")))
}

/// Refuses an amount of memory that no container can have.
#[inline]
pub fn memory_mb(what: &str, value: i64) -> Result<i64, InputError> {
    within(what, value, 1, MAX_MEMORY_MB)
}

/// Refuses an amount of vcores or of a custom resource that no container can have.
#[inline]
pub fn amount(what: &str, value: i64) -> Result<i64, InputError> {
    within(what, value, 0, MAX_AMOUNT)
}

/// Refuses more custom resource types than a cluster can have.
pub fn custom_types(count: usize) -> Result<(), InputError> {
    at_most(count, MAX_RESOURCE_TYPES - 2, "custom resource types")
}
