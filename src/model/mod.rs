//! Plain data that every other module shares: ids, time, resources, asks and input errors.

mod app_table;
mod arena;
mod ask;
mod error;
mod ids;
mod prefetch;
mod queue_limits;
#[doc(hidden)]
pub mod random;
mod resource;
mod rhythm;
mod spares;
mod toml_file;
#[doc(hidden)]
pub mod units;

pub use app_table::AppTable;
pub(crate) use arena::{Arena, Roll, Slot};
pub use ask::{Ask, AskKey, Exit, Locality};
pub use error::{InputError, Origin};
pub use ids::{AppId, ContainerId, NodeId, PartitionId, PlaceId, QueueId, SizeId, UserId};
pub use prefetch::Depth;
pub(crate) use prefetch::{prefetch, prefetch_end, prefetch_head};
pub(crate) use queue_limits::{MAX_QUEUE_DEPTH, check_queue_count, check_queue_depth};
pub use resource::{MAX_RESOURCE_TYPES, Resource, ResourceTypes, Size};
pub use rhythm::Rhythm;
pub(crate) use spares::Spares;
pub(crate) use toml_file::{TomlFile, nearest};

/// A moment or a duration, in milliseconds.
pub type Millis = i64;

/// A moment that never comes. It is far enough from overflow that a duration can be added to it.
pub const NEVER: Millis = Millis::MAX / 4;

/// The first moment `phase + k * interval` that is not before `from`.
pub fn next_on_grid(phase: Millis, interval: Millis, from: Millis) -> Millis {
    from + (phase - from).rem_euclid(interval)
}

/// As `str::trim`, which decodes both ends even where there is nothing to trim.
#[inline(always)]
pub(crate) fn trimmed(text: &str) -> &str {
    match text.as_bytes() {
        [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~'] => text,
        _ => text.trim(),
    }
}
